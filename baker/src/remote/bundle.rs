//! The results of up to a few hundred jobs, compressed together.

use std::collections::HashSet;
use std::time::{Duration, SystemTime};

use bake_cache::write::Hash;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::blob::{self, Blob};
use super::shelf::NameTag;
use crate::job::{Blobs, Chain, Made};

/// A bundle is full at this many jobs, or this many bytes before compression.
pub const MOST_JOBS: usize = 256;
const MOST_BYTES: usize = 16 << 20;

/// What a job was made from, as JSON, for `bake explain`.
pub type Note = (NameTag, String);

/// The notes come first, so that any build of bake can read them. Only a build with the same
/// keys reads the rest.
#[derive(Default, Serialize, Deserialize)]
struct Contents {
    notes: Vec<Note>,
    made: Vec<Made>,
    blobs: Vec<ByteBuf>,
    /// The time gives a new digest to a bundle that replaces a damaged one, which a server would keep.
    finished: Duration,
}

#[derive(Default)]
pub struct Builder {
    contents: Contents,
    hashes: HashSet<Hash>,
    size: usize,
}

impl Builder {
    /// Adds nothing if one of the job's blobs is no longer in the cache.
    pub fn add(&mut self, chain: &Chain, made: Made, note: Option<Note>) -> bool {
        let new = made.blobs().filter(|hash| !self.hashes.contains(*hash));
        let new = new.map(|hash| Some((*hash, chain.blob(hash)?)));
        let Some(new) = new.collect::<Option<Vec<_>>>() else { return false };
        for (_, bytes) in new.into_iter().filter(|(hash, _)| self.hashes.insert(*hash)) {
            self.size += bytes.len();
            self.contents.blobs.push(bytes.into());
        }
        self.contents.made.push(made);
        self.contents.notes.extend(note);
        true
    }

    pub fn is_full(&self) -> bool {
        self.size >= MOST_BYTES
    }

    pub fn finish(mut self) -> Blob {
        self.contents.finished = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        blob::pack(&self.contents)
    }
}

pub struct Bundle {
    made: Vec<Made>,
    pub blobs: Blobs,
}

impl Bundle {
    pub fn open(packed: &[u8]) -> Option<Self> {
        let Contents { made, blobs, .. } = blob::unpack(packed)?;
        let hashed = |bytes: ByteBuf| (blake3::hash(&bytes).into(), bytes.into_vec());
        Some(Self { made, blobs: blobs.into_iter().map(hashed).collect() })
    }

    pub fn notes(packed: &[u8]) -> Option<Vec<Note>> {
        blob::unpack(packed)
    }

    /// There are several if shaders have the same code and differ in their outputs.
    pub fn find(&self, keys: [Hash; 2]) -> impl Iterator<Item = &Made> {
        self.made.iter().filter(move |made| keys.contains(&made.key))
    }
}
