//! One published index, as a watcher offers it to games. Nothing else of the cache can be reached.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::Error;
use crate::format::HEADER_SIZE;
use crate::format::blob::Pack;
use crate::format::index::{self, Index, VariantNumber, choices, variant_number};
use crate::used::Use;

pub struct Offer {
    /// The index file.
    pub bytes: Vec<u8>,
    index: Index,
    /// They are held open, so that a later bake cannot take them from under a slow game.
    packs: BTreeMap<u32, Pack>,
}

impl Offer {
    /// The index in `folder`, unless it is `last`, or cannot be used.
    pub fn read(folder: &Path, last: Option<&Self>) -> Option<Self> {
        let path = folder.join(index::FILE);
        // The header and the hash differ whenever the contents do.
        let (mut file, mut bytes) = (File::open(&path).ok()?, vec![0; HEADER_SIZE + 32]);
        file.read_exact(&mut bytes).ok()?;
        if last.is_some_and(|last| last.bytes.starts_with(&bytes)) {
            return None;
        }
        file.read_to_end(&mut bytes).ok()?;
        let index = Index::decode(&bytes, &path).ok()?;
        let numbers = BTreeSet::from_iter(index.blobs.iter().map(|blob| blob.pack)).into_iter();
        let packs = numbers.map(|number| Some((number, Pack::open(folder, number).ok()?)));
        Some(Self { packs: packs.collect::<Option<_>>()?, bytes, index })
    }

    /// One of the index's blobs, as it is stored.
    pub fn blob(&self, place: u32) -> Option<Result<Vec<u8>, Error>> {
        let blob = self.index.blobs.get(place as usize)?;
        Some(self.packs[&blob.pack].stored(blob))
    }

    /// A request in the index's own words, if it has that entry point and variant.
    pub fn request(&self, place: u32, variant: VariantNumber) -> Option<Use> {
        let entry = self.index.entries.get(place as usize)?;
        let chosen = Vec::from_iter(choices(&entry.axes, variant));
        (variant_number(&entry.axes, chosen.into_iter()) == variant)
            .then(|| Use::of(entry, variant))
    }
}
