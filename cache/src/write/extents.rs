//! The bytes that a published bake relies on, so that a later one can check them all at once.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Store, journal, publish};
use crate::format::blob::pack_path;
use crate::format::{HEADER_SIZE, index};

/// Reading so many needless bytes costs less than another read.
const GAP: u64 = 8 << 10;
/// An extent fits a core's cache.
const LONGEST: u64 = 256 << 10;

/// A part of a file in the cache's folder. It may reach past the end, to show that nothing is there.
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
            let joins = *pack == earlier.0 && *start <= earlier.2 + GAP;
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
            (journal::FILE.into(), 0, GAP),
            (journal::FILE.into(), journal_end.saturating_sub(GAP), journal_end),
        ];
        let pieces = |(file, start, end): (PathBuf, u64, u64)| {
            let piece =
                move |start| Extent { file: file.clone(), start, length: LONGEST.min(end - start) };
            (start..end).step_by(LONGEST as usize).map(piece)
        };
        packs.chain(others).flat_map(pieces).collect()
    }
}
