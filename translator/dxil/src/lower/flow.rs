//! Blocks, branches and phis.
//!
//! Block 0 sets up what is shared, and grows as things are first used. Every `OpReturn` goes to one
//! last block, which writes the outputs. A hull shader is lowered in spans, from barrier to barrier.

use rspirv::dr;
use rspirv::spirv::{ExecutionMode, Op, Word};
use rustc_hash::FxHashMap;

use super::breaks::held_loops;
use super::source::{Inst, find_function};
use super::{Item, Lowering, Result, internal, unsupported};
use crate::llvm::{BlockId, Exit, Intrinsic, Type, Value, Values};

/// The labels that a block may go to.
pub fn successors(block: &dr::Block) -> Vec<Word> {
    let Some(exit) = block.instructions.last().map(Inst) else { return Vec::new() };
    match exit.op() {
        Op::Branch => vec![exit.word(0)],
        Op::BranchConditional => vec![exit.word(1), exit.word(2)],
        Op::Switch => exit.words(1).step_by(2).collect(),
        _ => Vec::new(),
    }
}

/// The index of a block, and of an instruction in it.
pub type Position = (usize, usize);

impl Lowering<'_> {
    pub fn function_body(&mut self) -> Result<()> {
        self.span((0, 0), None, &[])
    }

    /// Lowers all that runs from `from` until `to` or the end, and leaves the builder after it.
    /// Every way must lead to `to`, and none to another of the `stops`.
    pub fn span(&mut self, from: Position, to: Option<Position>, stops: &[Position]) -> Result<()> {
        let code = self.code;
        let blocks = &self.source.function.blocks;
        let label = |block: &dr::Block| block.label_id().unwrap_or(0);
        let by_label: FxHashMap<_, _> = blocks.iter().map(label).zip(0..).collect();
        let Some(first) = blocks.get(from.0) else {
            return internal("the entry point has no body");
        };
        let end_in = |block: usize| to.filter(|to| to.0 == block).map(|to| to.1);
        let stray = || unsupported("a tessellation control shader's barrier in a branch or a loop");

        let mut starts = FxHashMap::from_iter([(label(first), code.new_block())]);
        let mut pending = vec![from.0];
        while let Some(block) = pending.pop() {
            if end_in(block).is_some() {
                continue;
            }
            let exit = blocks[block].instructions.last().map(|exit| Inst(exit).op());
            if to.is_some() && exit == Some(Op::Return) {
                return stray();
            }
            for next in successors(&blocks[block]) {
                let index = by_label.get(&next).copied().unwrap_or(0);
                if stops.iter().any(|stop| stop.0 == index) && end_in(index).is_none() {
                    return stray();
                }
                starts.entry(next).or_insert_with(|| {
                    pending.push(index);
                    code.new_block()
                });
            }
        }
        let last = code.new_block();
        code.exit(Exit::Jump(starts[&label(first)]));

        // All of a held loop's ways back meet in one latch, or LLVM would see several loops.
        let mut held = held_loops(self.source.function);
        held.retain(|it| starts.contains_key(&it.header));
        let latches: Vec<_> = held.iter().map(|_| code.new_block()).collect();
        for (held, &latch) in held.iter().zip(&latches) {
            code.move_to(latch);
            code.exit(Exit::Jump(starts[&held.header]));
        }

        let all_precise = self.source.has_mode(ExecutionMode::SignedZeroInfNanPreserve);
        let mut labels_by_end = FxHashMap::default();
        let mut phis = Vec::new();
        for (index, block) in blocks.iter().enumerate() {
            let Some(&start) = starts.get(&label(block)) else { continue };
            let Some((exit, body)) = block.instructions.split_last() else { continue };
            code.move_to(start);
            let begin = if index == from.0 { from.1 } else { 0 };
            for inst in body[begin..end_in(index).unwrap_or(body.len())].iter().map(Inst) {
                if inst.op() == Op::Phi && self.is_pointer(inst.ty()) {
                    phis.push((inst, start, self.start_pointer_phi(inst)?));
                } else if inst.op() == Op::Phi {
                    let zeros = self.zero(inst.ty())?;
                    let values: Values =
                        zeros.iter().map(|&it| code.phi(code.type_of(it))).collect();
                    self.define(inst.id(), inst.ty(), Item::Scalars(values.clone()))?;
                    phis.push((inst, start, values));
                } else {
                    self.instruction(inst, all_precise)?;
                }
            }
            let loops = || held.iter().zip(latches.iter().copied());
            for (_, latch) in loops().filter(|(it, _)| it.leavers.contains(&label(block))) {
                self.seem_to_repeat(latch);
            }
            let target = |to: Word| {
                let closed = loops().find(|(it, _)| (it.back, it.header) == (label(block), to));
                closed.map_or(starts[&to], |(_, latch)| latch)
            };
            labels_by_end.insert(code.current_block(), label(block));
            // Values from before a barrier are used after it, so no other way may lead there.
            code.exit(match end_in(index) {
                Some(_) => Exit::Jump(last),
                None if to.is_some() && Inst(exit).op() == Op::Unreachable => Exit::Return,
                None => self.block_exit(Inst(exit), target, last)?,
            });
        }
        for (phi, block, values) in phis {
            self.complete_phi(phi, &values, block, &labels_by_end, &latches)?;
        }
        code.move_to(last);
        self.line = None;
        Ok(())
    }

    fn block_exit(
        &mut self,
        inst: Inst,
        block_of: impl Fn(Word) -> BlockId,
        last: BlockId,
    ) -> Result<Exit> {
        let code = self.code;
        let target = |at: usize| block_of(inst.word(at));
        Ok(match inst.op() {
            Op::Branch => Exit::Jump(target(0)),
            Op::BranchConditional => {
                Exit::Branch(self.scalar(inst.word(0))?, [target(1), target(2)])
            }
            Op::Switch => {
                let selector = self.scalar(inst.word(0))?;
                let mask = Type::int(self.types.scalar(self.type_of(inst.word(0)))?.bits).mask();
                let case = |at| code.scalar(code.type_of(selector), inst.literal(at) & mask);
                let cases = (2..inst.len()).step_by(2).map(case).collect();
                Exit::Switch {
                    selector,
                    cases,
                    targets: (1..inst.len()).step_by(2).map(target).collect(),
                }
            }
            Op::Return | Op::Unreachable => Exit::Jump(last),
            // DXIL's discard only demotes, so a kill must also leave.
            Op::Kill | Op::TerminateInvocation => {
                self.demote();
                Exit::Jump(last)
            }
            Op::EmitMeshTasksEXT => {
                self.keep_group_counts(inst, 3)?;
                Exit::Jump(last)
            }
            Op::IgnoreIntersectionKHR | Op::TerminateRayKHR => {
                self.end_hit(inst);
                Exit::Unreachable
            }
            _ => return inst.refuse(),
        })
    }

    fn complete_phi(
        &mut self,
        phi: Inst,
        values: &[Value],
        block: BlockId,
        labels: &FxHashMap<BlockId, Word>,
        latches: &[BlockId],
    ) -> Result<()> {
        let code = self.code;
        let pairs = (0..phi.len()).step_by(2).map(|at| (phi.word(at + 1), phi.word(at)));
        let incoming: FxHashMap<_, _> = pairs.collect();
        for from in code.predecessors(block) {
            code.move_to(from);
            let types = values.iter().map(|&it| code.type_of(it));
            let given: Values = match labels.get(&from) {
                None if latches.contains(&from) => {
                    let joined: Values = types.map(|ty| code.phi(ty)).collect();
                    self.complete_phi(phi, &joined, from, labels, latches)?;
                    joined
                }
                // This way is never taken.
                None if latches.contains(&block) => types.map(|ty| code.scalar(ty, 0)).collect(),
                label => {
                    let id = label.and_then(|label| incoming.get(label)).copied().unwrap_or(0);
                    self.incoming(phi.id(), id)?
                }
            };
            for (&phi, value) in values.iter().zip(given) {
                code.add_incoming(phi, value);
            }
        }
        self.check_size()
    }

    pub fn demote(&self) {
        self.code.call(Intrinsic::Discard, Type::VOID, &[self.code.boolean(true)]);
    }

    /// The inliner leaves one kind of call: that of a function which only kills.
    pub fn call_function(&self, inst: Inst) -> Result<()> {
        let callee = find_function(self.source.module, inst.word(0));
        let first_block = callee.and_then(|callee| callee.blocks.first());
        let mut ops =
            first_block.iter().flat_map(|block| &block.instructions).map(|it| Inst(it).op());
        match ops.find(|op| !matches!(op, Op::Line | Op::NoLine | Op::ExtInst)) {
            Some(Op::Kill | Op::TerminateInvocation) => {
                self.demote();
                self.code.exit(Exit::Return);
                self.code.move_to(self.code.new_block());
                Ok(())
            }
            _ => unsupported("a call to a function that cannot be inlined"),
        }
    }
}
