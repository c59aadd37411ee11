//! Gathers the blobs of an index in memory, and gives a bake once it has them all.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::path::PathBuf;
use std::sync::{Arc, Weak};

use bake_interface::Target;

use super::dial::NOT_A_WATCHER;
use crate::Error;
use crate::format::Hash;
use crate::format::blob::{self, Blob};
use crate::format::index::{Axis, EntryPoint, Index};
use crate::live::{Bake, Blobs};

/// The most that one bake's blobs may take, and the most that its list of changes may.
const MAX_BAKE_SIZE: u64 = 1 << 30;

/// A blob as it was sent, which was seen to unpack to its hash.
struct Held {
    stored: Box<[u8]>,
    blob: Blob,
}

#[derive(Clone, Default)]
struct HeldBlobs(HashMap<Hash, Arc<Held>>);

pub struct Downloads {
    address: PathBuf,
    targets: Vec<Target>,
    /// Every blob that one of the game's bakes still holds.
    known: HashMap<Hash, Weak<Held>>,
    /// The index that is being downloaded, with the blobs that have come and those that will.
    index: Option<Index>,
    held: HeldBlobs,
    awaited: VecDeque<Blob>,
}

impl Downloads {
    pub fn new(address: &str, targets: &[Target]) -> Self {
        let (known, index, held, awaited) = Default::default();
        Self { address: address.into(), targets: targets.into(), known, index, held, awaited }
    }

    /// Gives the index and the places of the blobs to fetch. What a broken download brought is kept.
    pub fn begin(&mut self, bytes: &[u8]) -> Result<(&Index, Vec<u32>), String> {
        let mut index = Index::decode(bytes, &self.address).map_err(|error| match error {
            Error::NewerFormat { .. } => "its bake is newer than this game's; use the same release",
            _ => "it sent a damaged index",
        })?;
        let is_wanted = |name: &str| self.targets.iter().any(|target| target.name() == name);
        for entry in index.entries.iter_mut().filter(|_| !self.targets.is_empty()) {
            entry.targets.retain(|list| is_wanted(&list.target));
        }
        let places = BTreeSet::from_iter(index.entries.iter().flat_map(EntryPoint::blobs));
        let blobs = places.into_iter().map(|place| (place, index.blobs[place as usize]));
        let blobs = Vec::from_iter(blobs);
        let names = index.entries.iter().map(size_of_names).fold(0, u64::saturating_add);
        let (mut held, mut missing, mut seen) = (HeldBlobs::default(), Vec::new(), HashSet::new());
        let mut size = 0;
        for (place, blob) in blobs.into_iter().filter(|(_, blob)| seen.insert(blob.hash)) {
            let known = self.known.get(&blob.hash).and_then(Weak::upgrade);
            size += u64::from(known.as_ref().map_or(blob.stored_size, |it| it.blob.stored_size));
            match known {
                Some(known) => drop(held.0.insert(blob.hash, known)),
                None => missing.push((place, blob)),
            }
        }
        if size.max(names) > MAX_BAKE_SIZE {
            return Err("its bake would take more than 1 GiB; start it with `--on-demand`".into());
        }
        let places;
        ((places, self.awaited), self.held) = (missing.into_iter().unzip(), held);
        self.known.retain(|_, blob| blob.strong_count() > 0);
        Ok((self.index.insert(index), places))
    }

    pub fn add(&mut self, stored: &[u8]) -> Result<(), String> {
        let blob = self.awaited.pop_front().ok_or(NOT_A_WATCHER)?;
        if stored.len() != blob.stored_size as usize || blob::unpack(&blob, stored).is_none() {
            return Err("it sent a damaged shader".into());
        }
        let held = Arc::new(Held { stored: stored.into(), blob });
        self.known.insert(blob.hash, Arc::downgrade(&held));
        self.held.0.insert(blob.hash, held);
        Ok(())
    }

    /// The bake, once, when its last blob has come.
    pub fn finished(&mut self) -> Option<Bake> {
        let index = self.index.take_if(|_| self.awaited.is_empty())?;
        Some(Bake { index, blobs: Box::new(self.held.clone()), path: self.address.clone() })
    }

    /// Forgets what a connection that has ended was to bring.
    pub fn interrupt(&mut self) {
        self.index = None;
        self.awaited.clear();
    }
}

/// About what it takes to name each output in a list of changes. A small index can make that huge.
fn size_of_names(entry: &EntryPoint<u32>) -> u64 {
    const PAIR: usize = size_of::<(String, String)>();
    let longest = |axis: &Axis| axis.values.iter().map(String::len).max().unwrap_or(0);
    let axes: usize = entry.axes.iter().map(|axis| PAIR + axis.name.len() + longest(axis)).sum();
    let outputs: usize = entry.targets.iter().map(|list| list.variants.len()).sum();
    ((PAIR + entry.name.len() + entry.entry.len() + axes) as u64).saturating_mul(outputs as u64)
}

impl Blobs for HeldBlobs {
    fn read(&self, blob: &Blob) -> Result<Vec<u8>, Error> {
        let held = self.0.get(&blob.hash).and_then(|it| blob::unpack(&it.blob, &it.stored));
        held.ok_or_else(|| Error::damaged("a shader in memory".as_ref()))
    }

    /// Each was checked when it came.
    fn check(&self, _: &Blob) -> Result<(), Error> {
        Ok(())
    }
}
