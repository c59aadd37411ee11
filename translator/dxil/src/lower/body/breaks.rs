//! Keeps the code before a `break` or `return` inside a loop that has wave operations.
//!
//! LLVM treats a block that cannot return to the loop's header as code after the loop, where the
//! lanes of all iterations meet. So, as in DXC's output, the block gets a false back edge: a branch
//! to the header that is never taken, on a condition that drivers know by name.
//!
//! ```text
//! if (c) { wave(); break; }  ->  if (c) { wave(); if (dx.break.cond[0] == 0) break; }
//! ```

use rspirv::dr::Block;

use super::Lowering;
use crate::llvm::{BlockId, Constant, Global};
use crate::lower::prelude::*;

/// A loop with wave operations that needs false back edges. Blocks are given by their labels.
pub struct WaveLoop {
    pub header: Id,
    /// The block that really goes back to the header.
    pub back: Id,
    /// The last block of each path out of the loop, which gets a false back edge.
    pub exit_blocks: FxHashSet<Id>,
}

type Edges = FxHashMap<Id, Vec<Id>>;

/// Each loop comes before the loops around it. `labels` has the label of each block.
pub fn wave_loops(function: &[Block], labels: &[Id]) -> Vec<WaveLoop> {
    let has_waves = |block: &Block| block.instructions.iter().any(|it| it.is_wave());
    if !function.iter().any(has_waves) {
        return Vec::new();
    }
    let labelled = || labels.iter().copied().zip(function);
    let blocks: FxHashMap<_, _> = labelled().collect();
    let mut forward: Edges = labelled().map(|(label, block)| (label, successors(block))).collect();
    let mut backward = Edges::default();
    for (&from, targets) in &forward {
        targets.iter().for_each(|&to| backward.entry(to).or_default().push(from));
    }

    let mut loops = Vec::new();
    for (header, block) in labelled().rev() {
        let Some(merge) = block.instructions.iter().rfind(|it| it.op() == Op::LoopMerge) else {
            continue;
        };
        let inside = reach(&forward, [header], |it| Ok(it) != merge.id_at(0));
        let back = inside.iter().copied().filter(|it| forward[it].contains(&header)).min();
        let Some(back) = back.filter(|_| inside.iter().any(|it| has_waves(blocks[it]))) else {
            continue;
        };
        let repeated = reach(&backward, [header], |it| inside.contains(&it));
        let at_risk = inside.difference(&repeated).copied().filter(|it| does_work(blocks[it]));
        let mut exit_blocks = reach(&forward, at_risk, |it| inside.contains(&it));
        exit_blocks.retain(|it| forward[it].iter().all(|next| !inside.contains(next)));
        // The loops around this one need no back edge of their own from these blocks.
        for &exit_block in &exit_blocks {
            forward.entry(exit_block).or_default().push(header);
            backward.entry(header).or_default().push(exit_block);
        }
        if !exit_blocks.is_empty() {
            loops.push(WaveLoop { header, back, exit_blocks });
        }
    }
    loops
}

/// `starts`, and all that `edges` lead to from them through allowed blocks.
fn reach(
    edges: &Edges,
    starts: impl IntoIterator<Item = Id>,
    allows: impl Fn(Id) -> bool,
) -> FxHashSet<Id> {
    let mut pending = Vec::from_iter(starts);
    let mut seen: FxHashSet<_> = pending.iter().copied().collect();
    while let Some(block) = pending.pop() {
        let next = edges.get(&block).into_iter().flatten().copied();
        pending.extend(next.filter(|&it| allows(it) && seen.insert(it)));
    }
    seen
}

/// Any work counts, since it may rely on a wave's result being the same in all its lanes.
fn does_work(block: &Block) -> bool {
    let idle = |op| matches!(op, Op::Phi | Op::Line | Op::NoLine | Op::SelectionMerge);
    block.instructions.iter().rev().skip(1).any(|it| !idle(it.op()))
}

impl Lowering<'_> {
    /// Goes on in a new block, past a branch to `latch` that is never taken.
    pub(super) fn add_false_back_edge(&mut self, latch: BlockId) {
        let code = self.cx.code;
        let table = *self.break_condition.get_or_insert_with(|| {
            let mut module = code.module();
            let ty = module.types.array(Type::I32, 1);
            let contents = Some(module.constant(ty, Constant::Array(vec![0])));
            module.global(ty, 0, Global { name: "dx.break.cond".into(), contents })
        });
        let leaves = code.in_entry(|| code.equals(code.load(code.element(table, code.int(0))), 0));
        let next = code.new_block();
        code.exit(Exit::Branch(leaves, [next, latch]));
        code.move_to(next);
    }
}

/// The labels that a block may go to.
pub fn successors(block: &Block) -> Vec<Id> {
    let Some(exit) = block.instructions.last() else { return Vec::new() };
    match exit.op() {
        Op::Branch => exit.ids().collect(),
        Op::BranchConditional | Op::Switch => exit.ids().skip(1).collect(),
        _ => Vec::new(),
    }
}
