//! The bytes that a published bake relies on, so that a later one can check them all at once.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Store, journal, publish};
use crate::format::blob::pack_path;
use crate::format::{HEADER_SIZE, index};

/// Spans this close are joined, since reading the gap costs less than a second read.
const MAX_GAP: u64 = 8 << 10;
/// Longer spans are split, so that each extent fits a CPU core's cache.
const LONGEST: u64 = 256 << 10;

/// A byte range of a cache file. It may reach past the end, so that appended bytes are noticed.
#[derive(Serialize, Deserialize)]
pub struct Extent {
    pub file: PathBuf,
    pub start: u64,
    pub length: u64,
}

impl Store {
    /// The index, the blobs that it names with their packs' headers, and both ends of the journal.
    pub fn extents(&self) -> Vec<Extent> {
        let blobs = publish::current(&self.folder).map_or(Vec::new(), |index| index.blobs);
        let spans = blobs.iter().flat_map(|blob| {
            [
                (blob.pack, 0, HEADER_SIZE as u64),
                (blob.pack, blob.offset, blob.offset + u64::from(blob.stored_size)),
            ]
        });
        let mut spans = Vec::from_iter(spans);
        spans.sort_unstable();
        spans.dedup_by(|(pack, start, end), earlier| {
            let joins = *pack == earlier.0 && *start <= earlier.2 + MAX_GAP;
            earlier.2 = if joins { earlier.2.max(*end) } else { earlier.2 };
            joins
        });
        let packs = spans
            .into_iter()
            .map(|(pack, start, end)| (pack_path(Path::new(""), pack), start, end));
        let past_end = |file| self.folder.join(file).metadata().map_or(0, |found| found.len()) + 1;
        let journal_end = past_end(journal::FILE);
        let others = [
            (index::FILE.into(), 0, past_end(index::FILE)),
            (journal::FILE.into(), 0, MAX_GAP),
            (journal::FILE.into(), journal_end.saturating_sub(MAX_GAP), journal_end),
        ];
        let pieces = |(file, start, end): (PathBuf, u64, u64)| {
            let piece =
                move |start| Extent { file: file.clone(), start, length: LONGEST.min(end - start) };
            (start..end).step_by(LONGEST as usize).map(piece)
        };
        packs.chain(others).flat_map(pieces).collect()
    }
}
