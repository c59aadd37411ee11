//! Axes that change nothing.

use std::collections::HashMap;
use std::hash::Hash;

/// Each item is what tells an output from others, apart from one axis, and then the output. This
/// says whether outputs that differ only in that axis exist, and are always the same.
pub fn changes_nothing<K: Hash + Eq, V: Copy + Eq>(
    mut outputs: impl Iterator<Item = (K, V)>,
) -> bool {
    let (mut seen, mut count) = (HashMap::new(), 0);
    let agree = outputs.all(|(others, output)| {
        count += 1;
        *seen.entry(others).or_insert(output) == output
    });
    agree && seen.len() < count
}
