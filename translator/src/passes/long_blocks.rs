//! Splits blocks that hold many calls, since the inliner copies a whole block for each of its calls.

use hashbrown::HashMap;
use rspirv::dr::{Block, Instruction};
use rspirv::spirv::Op;

use crate::spirv::{HasId, Id, Inst, Lookup, Missing, Spirv, effect, ids, label};

const MOST_CALLS: usize = 64;

pub fn split(spirv: &mut Spirv) -> Result<(), Missing> {
    let mut functions = std::mem::take(spirv.functions_mut());
    for function in &mut functions {
        // Maps a split block's label to the label of its last piece, which phis must now name.
        let mut exits = HashMap::<Id, Id>::new();
        let mut blocks = Vec::new();
        for mut block in std::mem::take(&mut function.blocks) {
            let (first, mut pieces) = (block.id()?, Vec::new());
            let mut branch = None;
            for cut in cuts(&block.instructions).into_iter().rev() {
                let (id, mut instructions) = (spirv.new_id(), block.instructions.split_off(cut));
                instructions.extend(branch.replace(effect(Op::Branch, ids([id]))));
                exits.entry(first).or_insert(id);
                pieces.push(Block { label: Some(label(id)), instructions });
            }
            block.instructions.extend(branch);
            blocks.extend([block].into_iter().chain(pieces.into_iter().rev()));
        }
        let all = blocks.iter_mut().flat_map(|block| &mut block.instructions);
        for phi in all.filter(|inst| inst.op() == Op::Phi) {
            phi.replace_ids(|id| exits.get(&id).copied().unwrap_or(id));
        }
        function.blocks = blocks;
    }
    *spirv.functions_mut() = functions;
    Ok(())
}

/// The indices of the calls at which a new block starts.
fn cuts(block: &[Instruction]) -> Vec<usize> {
    let is_call = |inst: &&Instruction| inst.op() == Op::FunctionCall;
    // The back edge must lead to the block that declares the loop.
    if block.iter().filter(is_call).count() <= MOST_CALLS
        || block.iter().any(|inst| inst.op() == Op::LoopMerge)
    {
        return Vec::new();
    }
    let uses = block.iter().enumerate().flat_map(|(at, inst)| inst.ids().map(move |id| (id, at)));
    let last_uses: HashMap<Id, usize> = uses.collect();
    let (mut cuts, mut calls, mut whole_until) = (Vec::new(), 0, 0);
    for (at, inst) in block.iter().enumerate() {
        calls += usize::from(is_call(&inst));
        if is_call(&inst) && calls > MOST_CALLS && at > whole_until {
            cuts.push(at);
            calls = 1;
        }
        // A sampled image may be used only in its own block.
        if inst.op() == Op::SampledImage {
            whole_until = whole_until.max(inst.id().look_up(&last_uses).copied().unwrap_or(at));
        }
    }
    cuts
}
