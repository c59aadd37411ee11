//! Finds for each form an earlier one that is more like it than the dictionary is.

use std::cmp::Reverse;

use super::form::{ByMark, Form};
use crate::format::archive::MAX_SIBLINGS;
use crate::transform::MAX_FORM_SIZE;

/// How many of the forms that share most marks with one are compared with it in full.
const CANDIDATES: usize = 4;
/// zstd would take a sibling that starts like this for a trained dictionary.
const TRAINED: [u8; 4] = zstd::zstd_safe::MAGIC_DICTIONARY.to_le_bytes();

/// The place in `forms` of each one's sibling. The time is linear in their size.
pub fn choose(forms: &[Form], in_dictionary: &ByMark<()>) -> Vec<Option<usize>> {
    // The last form that has each mark, among those that may be a sibling.
    let mut last = ByMark::<usize>::default();
    let (mut siblings, mut depths) = (Vec::new(), Vec::new());
    for (at, form) in forms.iter().enumerate() {
        let new = Vec::from_iter(form.marks.iter().filter(|it| !in_dictionary.contains_key(it)));
        let mut votes = Vec::from_iter(new.iter().filter_map(|mark| last.get(mark).copied()));
        votes.sort_unstable();
        let mut candidates = Vec::from_iter(votes.chunk_by(usize::eq).map(|it| (it.len(), it[0])));
        candidates.sort_unstable_by_key(|&candidate| Reverse(candidate));

        let candidates = candidates.into_iter().take(CANDIDATES);
        let nearest = candidates.map(|(_, other)| (form.lacking_in(&forms[other]), other)).min();
        // A sibling costs time to unpack, so it must be clearly better.
        let sibling = nearest.filter(|&(lacking, _)| lacking + 2 < new.len()).map(|it| it.1);
        let depth = sibling.map_or(0, |sibling| depths[sibling] + 1);
        let may_serve =
            form.bytes.len() <= MAX_FORM_SIZE as usize && !form.bytes.starts_with(&TRAINED);
        if depth < MAX_SIBLINGS && may_serve {
            last.extend(new.into_iter().map(|&mark| (mark, at)));
        }
        siblings.push(sibling);
        depths.push(depth);
    }
    siblings
}
