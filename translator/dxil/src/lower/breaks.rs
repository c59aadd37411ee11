//! Keeps the code before a `break` or `return` inside a loop that has wave operations.
//!
//! To LLVM a block that cannot come round again is after its loop, where the lanes of every turn
//! meet. So, as in DXC's output, it gets a way back that is never taken, on a condition that
//! drivers know by name.
//!
//! ```text
//! if (c) { wave(); break; }  ->  if (c) { wave(); if (dx.break.cond[0] == 0) break; }
//! ```

use rspirv::dr;
use rspirv::spirv::{Op, Word};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Lowering;
use super::flow::successors;
use super::source::Inst;
use crate::llvm::{BlockId, Constant, Exit, Global, Type};

/// A loop that needs ways back. Blocks are given by their labels.
pub struct Held {
    pub header: Word,
    /// The block that really goes back to the header.
    pub back: Word,
    /// The last blocks on the ways out.
    pub leavers: FxHashSet<Word>,
}

type Edges = FxHashMap<Word, Vec<Word>>;

/// Each loop comes before those around it.
pub fn held_loops(function: &dr::Function) -> Vec<Held> {
    let has_waves = |block: &dr::Block| block.instructions.iter().any(|it| Inst(it).is_wave());
    if !function.blocks.iter().any(has_waves) {
        return Vec::new();
    }
    let label = |block: &dr::Block| block.label_id().unwrap_or(0);
    let blocks: FxHashMap<_, _> = function.blocks.iter().map(|it| (label(it), it)).collect();
    let mut forward: Edges = function.blocks.iter().map(|it| (label(it), successors(it))).collect();
    let mut backward = Edges::default();
    for (&from, targets) in &forward {
        targets.iter().for_each(|&to| backward.entry(to).or_default().push(from));
    }

    let mut held = Vec::new();
    for block in function.blocks.iter().rev() {
        let mut insts = block.instructions.iter().map(Inst);
        let Some(merge) = insts.rfind(|it| it.op() == Op::LoopMerge) else { continue };
        let header = label(block);
        let inside = reach(&forward, [header], |it| it != merge.word(0));
        let back = inside.iter().copied().filter(|it| forward[it].contains(&header)).min();
        let Some(back) = back.filter(|_| inside.iter().any(|it| has_waves(blocks[it]))) else {
            continue;
        };
        let repeated = reach(&backward, [header], |it| inside.contains(&it));
        let at_risk = inside.difference(&repeated).copied().filter(|it| does_work(blocks[it]));
        let mut leavers = reach(&forward, at_risk, |it| inside.contains(&it));
        leavers.retain(|it| forward[it].iter().all(|next| !inside.contains(next)));
        // The loops around this one need no way of their own from these blocks.
        for &leaver in &leavers {
            forward.entry(leaver).or_default().push(header);
            backward.entry(header).or_default().push(leaver);
        }
        if !leavers.is_empty() {
            held.push(Held { header, back, leavers });
        }
    }
    held
}

/// `starts`, and all that `edges` lead to from them through allowed blocks.
fn reach(
    edges: &Edges,
    starts: impl IntoIterator<Item = Word>,
    allows: impl Fn(Word) -> bool,
) -> FxHashSet<Word> {
    let mut pending = Vec::from_iter(starts);
    let mut seen: FxHashSet<_> = pending.iter().copied().collect();
    while let Some(block) = pending.pop() {
        let next = edges.get(&block).into_iter().flatten().copied();
        pending.extend(next.filter(|&it| allows(it) && seen.insert(it)));
    }
    seen
}

/// Any work counts, since it may rely on a wave's result being the same in all its lanes.
fn does_work(block: &dr::Block) -> bool {
    let idle = |op| matches!(op, Op::Phi | Op::Line | Op::NoLine | Op::SelectionMerge);
    block.instructions.iter().rev().skip(1).any(|it| !idle(Inst(it).op()))
}

impl Lowering<'_> {
    /// Goes on in a new block, past a branch to `latch` that is never taken.
    pub fn seem_to_repeat(&mut self, latch: BlockId) {
        let code = self.code;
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
