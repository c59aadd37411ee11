//! Axes that change nothing.

use std::collections::HashMap;
use std::hash::Hash;

/// Each item is what tells an output from others, apart from one axis; whether that axis has its
/// first value; and the output. This says whether the axis has outputs at other values, and each is
/// the same as one at the first. Where that one is excluded, nothing shows that the axis is needless.
pub fn changes_nothing<K: Hash + Eq, V: Eq>(outputs: impl Iterator<Item = (K, bool, V)>) -> bool {
    let (firsts, others): (Vec<_>, Vec<_>) = outputs.partition(|&(_, is_first, _)| is_first);
    let firsts = HashMap::<_, _>::from_iter(firsts.into_iter().map(|(key, _, it)| (key, it)));
    !others.is_empty() && others.iter().all(|(key, _, output)| firsts.get(key) == Some(output))
}
