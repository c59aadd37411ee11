//! Renumbers descriptor sets, since an HLSL space may be far above what any device can bind.

use rspirv::spirv::{Decoration, Op};

use crate::job::Pass;

/// The sets that lavapipe can bind.
const MOST_SETS: u32 = 8;
const WORDS_IN_HEADER: usize = 5;

/// Closes the gaps between a pass's sets, in its code and its bindings, if one is too high.
pub fn close_gaps(pass: &mut Pass) {
    let mut sets = Vec::from_iter(pass.bindings.keys().map(|&(set, _)| set));
    sets.dedup();
    if sets.last().is_none_or(|&last| last < MOST_SETS) {
        return;
    }
    // A set that nothing is bound in goes past the others, where the validation layer reports it.
    let renumber = |set| sets.binary_search(&set).unwrap_or(sets.len()) as u32;
    let bindings = std::mem::take(&mut pass.bindings).into_iter();
    pass.bindings = bindings.map(|((set, binding), all)| ((renumber(set), binding), all)).collect();
    for stage in &mut pass.stages {
        let mut at = WORDS_IN_HEADER;
        while let Some(&first) = stage.words.get(at) {
            if first & 0xffff == Op::Decorate as u32
                && let Some([decoration, set]) = stage.words.get_mut(at + 2..at + 4)
                && *decoration == Decoration::DescriptorSet as u32
            {
                *set = renumber(*set);
            }
            at += (first as usize >> 16).max(1);
        }
    }
}
