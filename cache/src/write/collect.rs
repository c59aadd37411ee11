//! Garbage collection, which drops the records and blobs that were used least recently.
//!
//! 1. The blobs that stay are copied to new packs, which are synced.
//! 2. The index is replaced by one that names the copies, and then the journal.
//! 3. The old packs are removed.
//!
//! Until 3 both copies of a blob are valid, so a kill anywhere loses nothing. A game that read the
//! old index before 2 and finds a pack gone after 3 reads the index again.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::{fs, io};

use super::journal::{Batch, Journal, LastUse};
use super::{Contents, Hash, Store, disk};
use crate::Error;
use crate::format::blob::{self, Blob};
use crate::format::index::{self, Index};

/// An upper bound on the journal's bytes for a blob, or for a record beside its value and blobs.
const OVERHEAD: u64 = 80;

/// A folder's size in bytes, before and after.
#[derive(Clone, Copy, Debug)]
pub struct Collected {
    /// Before the collection.
    pub before: u64,
    /// After the collection.
    pub after: u64,
}

/// What a collection keeps, and its estimated size in bytes.
#[derive(Default)]
struct Kept {
    index: Option<Index>,
    blobs: HashMap<Hash, Blob>,
    records: Vec<Hash>,
    size: u64,
}

impl Store {
    /// The bytes that the folder's files hold.
    pub fn size(&self) -> u64 {
        let contents = self.contents();
        let index = self.folder.join(index::FILE).metadata().map_or(0, |found| found.len());
        contents.packs.size() + contents.journal.length() + index
    }

    /// Collects if the folder is above `limit`. Every collection frees a quarter or more, so that
    /// the copying stays in proportion to the baking.
    pub fn hold_to(&self, limit: u64) -> Result<Option<Collected>, Error> {
        let size = self.size();
        if size <= limit {
            return Ok(None);
        }
        let kept = self.choose(limit / 4 * 3)?;
        (kept.size <= size / 4 * 3).then(|| self.keep_only(kept)).transpose()
    }

    /// Keeps what the index names and the last bake used, and then the most recent of the rest
    /// that fits in `room` with them.
    pub fn collect(&self, room: u64) -> Result<Collected, Error> {
        self.keep_only(self.choose(room)?)
    }

    /// The index and its size, if there is one.
    pub(super) fn read_index(&self) -> Result<Option<(Index, u64)>, Error> {
        let path = self.folder.join(index::FILE);
        match fs::read(&path) {
            Ok(bytes) => Ok(Some((Index::decode(&bytes, &path)?, bytes.len() as u64))),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(source) => Err(Error::Io { path, source }),
        }
    }

    fn choose(&self, room: u64) -> Result<Kept, Error> {
        self.recall()?;
        let cost = |blob: &Blob| u64::from(blob.stored_size) + OVERHEAD;
        let mut kept = Kept::default();
        if let Some((index, size)) = self.read_index()? {
            kept.blobs.extend(index.blobs.iter().map(|blob| (blob.hash, *blob)));
            kept.size = size + index.blobs.iter().map(cost).sum::<u64>();
            kept.index = Some(index);
        }
        let contents = self.contents();
        let mut records: Vec<_> = contents.records.iter().collect();
        records.sort_unstable_by_key(|&(key, info)| std::cmp::Reverse((info.last_use, key)));
        for (key, info) in records {
            let new = info.record.blobs.iter().filter(|hash| !kept.blobs.contains_key(*hash));
            let new: Vec<_> =
                new.filter_map(|hash| Some(contents.blobs.get(hash)?.place)).collect();
            let own = info.record.value.len() + size_of_val(&*info.record.blobs);
            let size = kept.size + own as u64 + OVERHEAD + new.iter().map(cost).sum::<u64>();
            if size > room && info.last_use != LastUse::LatestBake {
                break;
            }
            kept.size = size;
            kept.records.push(*key);
            kept.blobs.extend(new.into_iter().map(|blob| (blob.hash, blob)));
        }
        Ok(kept)
    }

    fn keep_only(&self, mut kept: Kept) -> Result<Collected, Error> {
        let before = self.size();
        let mut contents = self.contents();
        let mut index = kept.index.take();
        let first = contents.packs.start()?;
        let mut copy = || -> Result<_, Error> {
            let copies = contents.copy(&kept)?;
            if let Some(index) = &mut index {
                for blob in &mut index.blobs {
                    let damaged = || Error::damaged(&blob::pack_path(&self.folder, blob.pack));
                    *blob = *copies.get(&blob.hash).ok_or_else(damaged)?;
                }
                disk::replace(&self.folder.join(index::FILE), &index.encode())?;
            }
            Ok(copies)
        };
        let copies = copy().inspect_err(|_| contents.packs.remove(first..))?;

        let info = kept.records.iter().map(|key| (*key, &contents.records[key]));
        let earlier = info.clone().filter(|(_, info)| info.last_use != LastUse::LatestBake);
        let batch = Batch {
            blobs: copies.into_values().collect(),
            records: info.map(|(key, info)| (key, info.record.clone())).collect(),
            uses: earlier.map(|(key, info)| (key, info.last_use)).collect(),
        };
        Journal::replace(&self.folder, &batch)?;
        disk::sync_folder(&self.folder);
        contents.packs.remove(..first);
        contents.blobs = batch.blobs.iter().map(|&place| (place.hash, place.into())).collect();
        contents.journal = Journal::open(&self.folder, drop)?.0;
        let stay: HashSet<_> = kept.records.iter().collect();
        contents.records.retain(|key, _| stay.contains(key));
        contents.pending = Batch::default();
        drop(contents);
        Ok(Collected { before, after: self.size() })
    }
}

impl Contents {
    /// Appends each undamaged blob to the last pack, and gives the copies' locations.
    fn copy(&mut self, kept: &Kept) -> Result<BTreeMap<Hash, Blob>, Error> {
        let mut blobs: Vec<_> = kept.blobs.values().collect();
        blobs.sort_unstable_by_key(|blob| (blob.pack, blob.offset));
        let mut copies = BTreeMap::new();
        for blob in blobs {
            let stored = match self.packs.get(blob.pack).map(|pack| pack.stored(blob)) {
                Some(Err(Error::Damaged { .. })) | None => continue,
                Some(read) => read?,
            };
            let (pack, offset) = self.packs.append(&stored)?;
            copies.insert(blob.hash, Blob { pack, offset, ..*blob });
        }
        self.packs.sync(copies.values())?;
        Ok(copies)
    }
}
