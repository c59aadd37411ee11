//! A blob as it is given to zstd, and a sketch that tells how like another it is.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

use crate::transform::Transform;

pub struct Form {
    pub bytes: Vec<u8>,
    pub transform: Transform,
    /// The size of the code that it stands for.
    pub size: u32,
    /// The hashes of one in 16 of its runs of eight bytes, sorted. The hash picks which, so two forms
    /// that share a run both have it or both lack it.
    pub marks: Vec<u32>,
}

impl Form {
    /// Code that no transform restores to the byte stays as it is.
    pub fn new(code: Vec<u8>, transforms: bool) -> Self {
        let size = code.len() as u32;
        let transformed = transforms.then(|| Transform::apply(&code)).flatten();
        let (transform, mut bytes) = transformed.unwrap_or((Transform::None, code));
        // zstd gives other bytes if a sibling ends in memory just where a form starts.
        bytes.reserve_exact(1);
        let hashes = bytes.array_windows().map(|&run| u64::from_le_bytes(run).wrapping_mul(ODD));
        let picked = hashes.filter(|hash| hash >> 60 == 1);
        let mut marks = Vec::from_iter(picked.map(|hash| (hash >> 28) as u32));
        marks.sort_unstable();
        marks.dedup();
        Self { bytes, transform, size, marks }
    }

    /// How many of its marks `other` lacks.
    pub fn lacking_in(&self, other: &Self) -> usize {
        self.marks.iter().filter(|mark| other.marks.binary_search(mark).is_err()).count()
    }
}

const ODD: u64 = 0x9e37_79b9_7f4a_7c15;

/// Marks are hashes already, and there are millions of them.
pub type ByMark<T> = HashMap<u32, T, BuildHasherDefault<MarkHasher>>;

#[derive(Default)]
pub struct MarkHasher(u64);

impl Hasher for MarkHasher {
    fn write(&mut self, bytes: &[u8]) {
        let number = bytes.iter().fold(self.0, |number, &byte| number << 8 | u64::from(byte));
        self.0 = number.wrapping_mul(ODD).rotate_left(32);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
