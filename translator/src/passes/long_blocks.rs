//! Splits blocks that hold many calls, since the inliner copies a whole block for each of its calls.

use hashbrown::HashMap;
use rspirv::dr::{Block, Instruction, Operand};
use rspirv::spirv::{Op, Word};

use crate::spirv::{Inst, Spirv, ids};

const MOST_CALLS: usize = 64;

pub fn split(spirv: &mut Spirv) {
    let mut functions = std::mem::take(&mut spirv.module.functions);
    for function in &mut functions {
        // By a block's label, that of its last piece.
        let mut exits = HashMap::<Word, Word>::new();
        let mut blocks = Vec::new();
        for mut block in std::mem::take(&mut function.blocks) {
            let (first, mut pieces) = (block.label_id().unwrap_or(0), Vec::new());
            let mut branch = None;
            for cut in cuts(&block.instructions).into_iter().rev() {
                let (label, mut instructions) = (spirv.new_id(), block.instructions.split_off(cut));
                instructions.extend(branch.replace(Instruction::new(
                    Op::Branch,
                    None,
                    None,
                    ids([label]),
                )));
                exits.entry(first).or_insert(label);
                let label = Some(Instruction::new(Op::Label, None, Some(label), Vec::new()));
                pieces.push(Block { label, instructions });
            }
            block.instructions.extend(branch);
            blocks.extend([block].into_iter().chain(pieces.into_iter().rev()));
        }
        let all = blocks.iter_mut().flat_map(|block| &mut block.instructions);
        let operands = all.filter(|inst| inst.op() == Op::Phi).flat_map(|phi| &mut phi.operands);
        for id in operands.filter_map(Operand::id_ref_any_mut) {
            *id = exits.get(id).copied().unwrap_or(*id);
        }
        function.blocks = blocks;
    }
    spirv.module.functions = functions;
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
    let last_uses: HashMap<Word, usize> = block
        .iter()
        .enumerate()
        .flat_map(|(at, inst)| inst.ids().map(move |id| (id, at)))
        .collect();
    let (mut cuts, mut calls, mut whole_until) = (Vec::new(), 0, 0);
    for (at, inst) in block.iter().enumerate() {
        calls += usize::from(is_call(&inst));
        if is_call(&inst) && calls > MOST_CALLS && at > whole_until {
            cuts.push(at);
            calls = 1;
        }
        // A sampled image may be used only in its own block.
        if inst.op() == Op::SampledImage {
            whole_until = whole_until.max(last_uses.get(&inst.id()).copied().unwrap_or(at));
        }
    }
    cuts
}
