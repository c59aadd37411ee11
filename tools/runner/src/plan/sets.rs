//! Renumbers sets and bindings, since HLSL's spaces and registers go far beyond any device's.

use std::collections::BTreeSet;

use rspirv::spirv::{Decoration, Op};

use crate::job::Pass;

/// The sets that lavapipe can bind.
const MOST_SETS: u32 = 8;
/// Drivers keep a table as long as the highest binding.
const MOST_BINDINGS: u32 = 1 << 16;
const WORDS_IN_HEADER: usize = 5;

/// Closes the gaps between a pass's numbers, in its code and its bindings, if one is too high.
pub fn close_gaps(pass: &mut Pass) {
    if pass.bindings.keys().all(|&(set, binding)| set < MOST_SETS && binding < MOST_BINDINGS) {
        return;
    }
    let (sets, bindings): (BTreeSet<u32>, BTreeSet<u32>) = pass.bindings.keys().copied().unzip();
    let renumber = |((set, binding), all)| ((rank(&sets, set), rank(&bindings, binding)), all);
    pass.bindings = std::mem::take(&mut pass.bindings).into_iter().map(renumber).collect();
    for stage in &mut pass.stages {
        let mut at = WORDS_IN_HEADER;
        while let Some(&first) = stage.words.get(at) {
            if first & 0xffff == Op::Decorate as u32
                && let Some([decoration, number]) = stage.words.get_mut(at + 2..at + 4)
            {
                match Decoration::from_u32(*decoration) {
                    Some(Decoration::DescriptorSet) => *number = rank(&sets, *number),
                    Some(Decoration::Binding) => *number = rank(&bindings, *number),
                    _ => {}
                }
            }
            at += (first as usize >> 16).max(1);
        }
    }
}

/// A number that nothing is bound at goes past the others, where the validation layer reports it.
fn rank(all: &BTreeSet<u32>, number: u32) -> u32 {
    all.iter().position(|&it| it == number).unwrap_or(all.len()) as u32
}
