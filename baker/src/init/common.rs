//! What many items have in common.

use std::cmp::Reverse;
use std::hash::Hash;

use indexmap::IndexMap;

/// The item that comes most often, or the first of those, and its count.
pub fn most_common<T: Hash + Eq>(items: impl Iterator<Item = T>) -> Option<(T, usize)> {
    let mut counts = IndexMap::<T, usize>::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    counts.into_iter().min_by_key(|&(_, count)| Reverse(count))
}

pub fn common_start<'a>(texts: impl Iterator<Item = &'a str>) -> &'a str {
    let shared = |start: &'a str, text: &'a str| {
        let same = start.bytes().zip(text.bytes()).take_while(|(a, b)| a == b).count();
        &start[..start.floor_char_boundary(same)]
    };
    texts.reduce(shared).unwrap_or_default()
}

/// With its last `/`.
pub fn common_folder<'a>(paths: impl Iterator<Item = &'a str>) -> &'a str {
    let start = common_start(paths);
    &start[..start.rfind('/').map_or(0, |at| at + 1)]
}
