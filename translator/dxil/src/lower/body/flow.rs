//! Blocks, branches and phis.
//!
//! Block 0 sets up variables and handles, each when it is first used. Every `OpReturn` goes to one
//! last block, which writes the outputs. A hull shader is lowered in spans, from barrier to barrier.

use super::breaks::{successors, wave_loops};
use super::choice::is_pointer;
use super::hints::{branch_hint, loop_hint};
use super::{Lowering, StageOps};
use crate::llvm::BlockId;
use crate::lower::context::{Context, Item, ScalarExt, blocks_of};
use crate::lower::prelude::*;

/// The index of a block, and of an instruction in it.
pub type Position = (usize, usize);

impl Lowering<'_> {
    pub fn function_body(&mut self, stage_ops: &mut StageOps) -> Result<()> {
        self.span((0, 0), None, &[], stage_ops)
    }

    /// Lowers all that runs from `from` until `to` or the end, and leaves the builder after it.
    /// Every path must lead to `to`, and none to another of the `stops`.
    pub fn span(
        &mut self,
        from: Position,
        to: Option<Position>,
        stops: &[Position],
        stage_ops: &mut StageOps,
    ) -> Result<()> {
        let (code, spirv, blocks) = (self.cx.code, self.cx.spirv, self.cx.blocks);
        let labels = blocks.iter().map(|block| Ok(block.id()?)).collect::<Result<Vec<_>>>()?;
        let by_label: FxHashMap<_, _> = labels.iter().copied().zip(0..).collect();
        let first = *labels.get(from.0).ok_or(Missing("a function's body"))?;
        let end_in = |block: usize| to.filter(|to| to.0 == block).map(|to| to.1);
        let stray = || unsupported("a tessellation control shader's barrier in a branch or a loop");

        let mut starts = FxHashMap::from_iter([(first, code.new_block())]);
        let mut pending = vec![from.0];
        while let Some(block) = pending.pop() {
            if end_in(block).is_some() {
                continue;
            }
            let exit = blocks[block].instructions.last().map(Inst::op);
            if to.is_some() && exit == Some(Op::Return) {
                return stray();
            }
            for next in successors(&blocks[block]) {
                let index = *by_label.get(&next).ok_or(Missing("a branch's target"))?;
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
        code.exit(Exit::Jump(starts[&first]));

        // All back edges of a wave loop meet in one latch block, or LLVM would see several loops.
        let mut loops = wave_loops(blocks, &labels);
        loops.retain(|it| starts.contains_key(&it.header));
        let latches: Vec<_> = loops.iter().map(|_| code.new_block()).collect();
        for (wave_loop, &latch) in loops.iter().zip(&latches) {
            code.move_to(latch);
            code.exit(Exit::Jump(starts[&wave_loop.header]));
        }

        let all_precise = spirv.mode(ExecutionMode::SignedZeroInfNanPreserve).is_some();
        let mut labels_by_end = FxHashMap::default();
        let mut phis = Vec::new();
        for (index, block) in blocks.iter().enumerate() {
            let Some(&start) = starts.get(&labels[index]) else { continue };
            let Some((exit, body)) = block.instructions.split_last() else { continue };
            code.move_to(start);
            let begin = if index == from.0 { from.1 } else { 0 };
            for inst in &body[begin..end_in(index).unwrap_or(body.len())] {
                if inst.op() == Op::Phi && is_pointer(&self.cx, inst.ty()) {
                    phis.push((inst, start, self.start_pointer_phi(inst)?));
                } else if inst.op() == Op::Phi {
                    let zeros = self.cx.zero(inst.ty())?;
                    let values: Values =
                        zeros.iter().map(|&it| code.phi(code.type_of(it))).collect();
                    self.cx.define(inst, Item::Scalars(values.clone()))?;
                    phis.push((inst, start, values));
                } else {
                    code.precise
                        .set(all_precise || spirv.has(inst.id(), Decoration::NoContraction));
                    self.instruction(inst, stage_ops)?;
                }
            }
            let latched = || loops.iter().zip(latches.iter().copied());
            for (_, latch) in latched().filter(|(it, _)| it.exit_blocks.contains(&labels[index])) {
                self.add_false_back_edge(latch);
            }
            let target = |to: Id| {
                let closed = latched().find(|(it, _)| (it.back, it.header) == (labels[index], to));
                closed.map_or(starts[&to], |(_, latch)| latch)
            };
            match body.iter().rfind(|it| matches!(it.op(), Op::LoopMerge | Op::SelectionMerge)) {
                Some(merge) if merge.op() == Op::LoopMerge => {
                    code.hint_loop(start, loop_hint(merge))
                }
                merge => code.hint_branch(merge.and_then(branch_hint)),
            }
            labels_by_end.insert(code.current_block(), labels[index]);
            // Values from before a barrier are used after it, so no other path may lead there.
            code.exit(match end_in(index) {
                Some(_) => Exit::Jump(last),
                None if to.is_some() && exit.op() == Op::Unreachable => Exit::Return,
                None => self.block_exit(exit, target, last, stage_ops)?,
            });
        }
        for (phi, block, values) in phis {
            self.complete_phi(phi, &values, block, &labels_by_end, &latches)?;
        }
        code.move_to(last);
        code.line.set(None);
        Ok(())
    }

    fn block_exit(
        &mut self,
        inst: &Instruction,
        block_of: impl Fn(Id) -> BlockId,
        last: BlockId,
        stage_ops: &mut StageOps,
    ) -> Result<Exit> {
        let code = self.cx.code;
        let target = |at: usize| inst.id_at(at).map(&block_of);
        Ok(match inst.op() {
            Op::Branch => Exit::Jump(target(0)?),
            Op::BranchConditional => {
                Exit::Branch(self.cx.scalar(inst.id_at(0))?, [target(1)?, target(2)?])
            }
            Op::Switch => {
                let selector = self.cx.scalar(inst.id_at(0))?;
                let scalar = self.cx.types.scalar(self.cx.type_of(inst.id_at(0)))?;
                let case =
                    |bits| code.scalar(scalar.in_code(), bits & Type::int(scalar.bits()).mask());
                let cases = inst.operands.iter().filter_map(|operand| match *operand {
                    Operand::LiteralBit32(bits) => Some(case(bits.into())),
                    Operand::LiteralBit64(bits) => Some(case(bits)),
                    _ => None,
                });
                let targets = inst.ids().skip(1).map(block_of).collect();
                Exit::Switch { selector, cases: cases.collect(), targets }
            }
            Op::Return | Op::Unreachable => Exit::Jump(last),
            // DXIL's discard only demotes, so a kill must also leave.
            Op::Kill | Op::TerminateInvocation => {
                demote(&self.cx);
                Exit::Jump(last)
            }
            Op::EmitMeshTasksEXT => {
                stage_ops(self, inst)?;
                Exit::Jump(last)
            }
            Op::IgnoreIntersectionKHR | Op::TerminateRayKHR => {
                stage_ops(self, inst)?;
                Exit::Unreachable
            }
            _ => return refuse(inst),
        })
    }

    fn complete_phi(
        &mut self,
        phi: &Instruction,
        values: &[Value],
        block: BlockId,
        labels: &FxHashMap<BlockId, Id>,
        latches: &[BlockId],
    ) -> Result<()> {
        let code = self.cx.code;
        let incoming: FxHashMap<_, _> =
            phi.ids().skip(1).step_by(2).zip(phi.ids().step_by(2)).collect();
        for from in code.predecessors(block) {
            code.move_to(from);
            let types = values.iter().map(|&it| code.type_of(it));
            let given: Values = match labels.get(&from) {
                None if latches.contains(&from) => {
                    let joined: Values = types.map(|ty| code.phi(ty)).collect();
                    self.complete_phi(phi, &joined, from, labels, latches)?;
                    joined
                }
                // A false back edge is never taken, so any value will do.
                None if latches.contains(&block) => types.map(|ty| code.scalar(ty, 0)).collect(),
                label => {
                    let id = label.and_then(|label| incoming.get(label));
                    self.incoming(phi.id()?, *id.ok_or(Missing("a phi's value"))?)?
                }
            };
            for (&phi, value) in values.iter().zip(given) {
                code.add_incoming(phi, value);
            }
        }
        self.cx.check_size()
    }
}

pub fn demote(cx: &Context) {
    cx.code.call(Intrinsic::Discard, Type::VOID, &[cx.code.boolean(true)]);
}

/// The inliner leaves one kind of call: that of a function which only kills.
pub fn call_function(cx: &Context, inst: &Instruction) -> Result<()> {
    let first_block = blocks_of(cx.spirv, inst.id_at(0)?)?.iter().take(1);
    let mut ops = first_block.flat_map(|block| &block.instructions).map(Inst::op);
    match ops.find(|op| !matches!(op, Op::Line | Op::NoLine | Op::ExtInst)) {
        Some(Op::Kill | Op::TerminateInvocation) => {
            demote(cx);
            cx.code.exit(Exit::Return);
            cx.code.move_to(cx.code.new_block());
            Ok(())
        }
        _ => unsupported("a call to a function that cannot be inlined"),
    }
}
