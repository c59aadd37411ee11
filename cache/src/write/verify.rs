//! Checking everything in a folder.

use std::collections::{BTreeMap, BTreeSet};

use super::{Store, journal};
use crate::Error;
use crate::format::blob::pack_path;

/// What a check of a folder found.
#[derive(Debug)]
pub struct Verified {
    /// How many blobs were unpacked and hashed.
    pub blobs: usize,
    /// One for each file that is damaged, missing or unreadable.
    pub faults: Vec<Error>,
}

impl Store {
    /// Unpacks and hashes every blob that the index or the journal names.
    pub fn verify(&self) -> Verified {
        let mut faults = Vec::new();
        if self.take_damage() > 0 {
            faults.push(Error::damaged(&self.folder.join(journal::FILE)));
        }
        let named = match self.read_index() {
            Ok(Some((index, _))) => index.blobs,
            other => {
                faults.push(other.err().unwrap_or(Error::NoCache { path: self.folder.clone() }));
                Vec::new()
            }
        };
        let mut contents = self.contents();
        faults.extend(contents.packs.write_out().err());
        let all = contents.blobs.values().map(|info| info.place).chain(named);
        let all: BTreeMap<_, _> =
            all.map(|blob| ((blob.pack, blob.offset, blob.hash), blob)).collect();
        let mut faulty = BTreeSet::new();
        for blob in all.values() {
            let missing = || Error::damaged(&pack_path(&self.folder, blob.pack));
            let read =
                contents.packs.get(blob.pack).ok_or_else(missing).and_then(|pack| pack.read(blob));
            faults.extend(read.err().filter(|_| faulty.insert(blob.pack)));
        }
        for number in contents.packs.with_damaged_header().filter(|&pack| faulty.insert(pack)) {
            faults.push(Error::damaged(&pack_path(&self.folder, number)));
        }
        Verified { blobs: all.len(), faults }
    }
}
