//! Walks a function's blocks. Each call is inlined.

use bake_spirv::effect;
use rspirv::spirv::{LoopControl, SelectionControl};

use super::prelude::*;
use crate::read::bitcode::{Definition, Function, Instruction, Module, Operation};
use crate::read::structure::{Exit, NodeId};

/// Inlining can double the code at each level of calls.
const MAX_INSTRUCTIONS: usize = 4_000_000;
const MAX_CALL_DEPTH: u32 = 64;

pub(super) struct Flow {
    has_waves: bool,
    depth: u32,
    instructions: usize,
    /// The line of the instruction in hand, and the node that has been told it.
    line: (u32, NodeId),
    /// The name of the file in `OpLine`.
    pub file: Option<Id>,
}

impl Flow {
    pub fn new(module: &Module) -> Self {
        let is_wave =
            |name: &String| name.starts_with("dx.op.wave") || name.starts_with("dx.op.quad");
        let has_waves = module.names.values().any(is_wave);
        Self { has_waves, depth: 0, instructions: 0, line: (0, 0), file: None }
    }

    pub fn line(&self) -> Option<u32> {
        Some(self.line.0).filter(|&line| line > 0)
    }
}

/// A phi of LLVM's, whose operands may not be translated yet.
struct Pending<'a> {
    instruction: &'a Instruction,
    node: NodeId,
    /// Where its SPIR-V phis start among the node's.
    first: usize,
    held: Held,
}

impl<'a> Translator<'a> {
    pub(super) fn inline(&mut self, callee: Value, arguments: Vec<Held>) -> Result<Held> {
        let Some(function) = self.module.function(callee) else {
            let name = crate::read::declared::plain_name(self.module.name(callee));
            return unsupported(format!("a call of `{name}`, which has no body"));
        };
        self.flow.depth += 1;
        if self.flow.depth > MAX_CALL_DEPTH {
            return unsupported(format!("calls that nest over {MAX_CALL_DEPTH} deep"));
        }
        for (parameter, argument) in function.parameters.iter().zip(arguments) {
            self.values[parameter.0 as usize] = Some(argument);
        }
        let result = self.body(function)?;
        self.flow.depth -= 1;
        Ok(result)
    }

    fn body(&mut self, function: &'a Function) -> Result<Held> {
        let module = self.module;
        let starts = Vec::from_iter(function.blocks.iter().map(|_| self.graph.add()));
        let (mut ends, after) = (vec![None; starts.len()], self.graph.add());
        let (mut phis, mut returned) = (Vec::new(), Vec::new());
        self.leave(Exit::Jump(starts[0]), starts[0]);
        for block in module.block_order(function) {
            self.node = starts[block];
            self.flow.instructions += function.blocks[block].len();
            if self.flow.instructions > MAX_INSTRUCTIONS {
                return unsupported(format!("over {MAX_INSTRUCTIONS} instructions"));
            }
            for instruction in &module.instructions[function.blocks[block].clone()] {
                let held = match &instruction.operation {
                    Operation::Phi(sources) => {
                        let mut known = instruction
                            .operands
                            .iter()
                            .zip(sources)
                            .filter(|(_, it)| ends[**it].is_some());
                        let like =
                            known.find(|(it, _)| !module.is_undefined(**it)).map(|(&it, _)| it);
                        let (node, first) = (self.node, self.graph.nodes[self.node].phis.len());
                        let held = self.phi(instruction.result.or_damaged("a phi")?, like)?;
                        phis.push(Pending { instruction, node, first, held: held.clone() });
                        held
                    }
                    Operation::Return => {
                        returned
                            .extend(instruction.operands.first().map(|&value| (self.node, value)));
                        self.graph.nodes[self.node].exit = Exit::Jump(after);
                        continue;
                    }
                    operation if operation.ends_block() => {
                        self.branch(instruction, &starts)?;
                        continue;
                    }
                    _ => {
                        self.note_line(instruction.line);
                        self.instruction(instruction)?
                    }
                };
                if let Some(result) = instruction.result {
                    self.values[result.0 as usize] = Some(held);
                }
            }
            ends[block] = Some(self.node);
        }
        for Pending { instruction, node, first, held } in phis {
            let Operation::Phi(sources) = &instruction.operation else { continue };
            let incoming = sources.iter().zip(&instruction.operands);
            let incoming = incoming.filter_map(|(&block, &value)| Some((ends[block]?, value)));
            self.fill_phi((node, first), &held, incoming)?;
        }
        self.node = after;
        let Some(&(_, value)) = returned.first() else { return Ok(Held::Nothing) };
        let held = self.phi(value, Some(value))?;
        self.fill_phi((after, 0), &held, returned.into_iter()).map(|()| held)
    }

    /// A value of new phis. A pointer or handle is `like` one of those that it will be given.
    fn phi(&mut self, result: Value, like: Option<Value>) -> Result<Held> {
        let ty = self.module.type_of(result);
        let mut held = match like.map(|it| self.held(it)).transpose()? {
            Some(held @ (Held::Pointer(_) | Held::Handle(_) | Held::Query(..))) => held,
            _ if self.is_opaque(ty) => {
                return unsupported("a resource that may not have been assigned");
            }
            _ => self.filled(ty, &mut |_, _| Ok(Id(0)))?,
        };
        let is_relaxed = ty == Type::F16 && !self.module.has_native_halves;
        self.slots(&mut held, ty, &mut |this, id, scalar| {
            let ty = this.scalar_type(scalar);
            *id = this.add_phi(ty);
            this.notes.extend(is_relaxed.then_some((*id, Decoration::RelaxedPrecision)));
        })?;
        Ok(held)
    }

    fn fill_phi(
        &mut self,
        (node, first): (NodeId, usize),
        phi: &Held,
        incoming: impl Iterator<Item = (NodeId, Value)>,
    ) -> Result<()> {
        for (source, value) in incoming.filter(|&(_, value)| !self.module.is_undefined(value)) {
            // A constant pointer's index is a constant, so no instruction is written here.
            let (mut held, mut next) = (self.held_whole(value)?, first);
            if !held.is_like(phi) {
                return unsupported("a choice between resources or arrays at run time");
            }
            self.slots(&mut held, self.module.type_of(value), &mut |this, id, _| {
                let phi = this.graph.nodes[node].phis.get_mut(next);
                phi.into_iter().for_each(|phi| phi.incoming.push((source, *id)));
                next += 1;
            })?;
        }
        Ok(())
    }

    fn branch(&mut self, instruction: &Instruction, starts: &[NodeId]) -> Result<()> {
        let targets = Vec::from_iter(instruction.operation.targets().iter().map(|&it| starts[it]));
        let exit = match (&instruction.operation, &instruction.operands[..], &targets[..]) {
            (Operation::Switch(_), [selector, cases @ ..], _) => {
                self.switch(*selector, cases, targets)?
            }
            (_, &[condition], &[yes, no]) => {
                Exit::Branch(self.number_as(condition, Scalar::Bool)?, [yes, no])
            }
            (.., &[target]) => Exit::Jump(target),
            _ => Exit::End(effect(Op::Unreachable, Vec::new())),
        };
        let truth = instruction.operands.first().and_then(|&it| self.constant_truth(it));
        let node = &mut self.graph.nodes[self.node];
        node.taken = truth.filter(|_| matches!(exit, Exit::Branch(..))).map(|it| usize::from(!it));
        node.exit = exit;
        // The node names itself, and then the kind of attachment.
        node.selection_control =
            match self.module.attached(instruction, "dx.controlflow.hints").at(2).number() {
                Some(1) => SelectionControl::DONT_FLATTEN,
                Some(2) => SelectionControl::FLATTEN,
                _ => SelectionControl::NONE,
            };
        let mut hints = self.module.attached(instruction, "llvm.loop").items().skip(1);
        node.loop_control = match hints.find_map(|hint| hint.at(0).text()) {
            Some("llvm.loop.unroll.disable") => LoopControl::DONT_UNROLL,
            Some("llvm.loop.unroll.full" | "llvm.loop.unroll.count") => LoopControl::UNROLL,
            _ => LoopControl::NONE,
        };
        Ok(())
    }

    /// The value of a condition that only hides it from LLVM: `dx.break`, or a vote on `true`.
    fn constant_truth(&self, condition: Value) -> Option<bool> {
        const IS_EQUAL: u32 = 32;
        let module = self.module;
        let Some(own) = module.instruction(condition) else {
            // Without its optimiser, DXC leaves the branch of a `dx.break` that it found needless.
            return module.bits(condition).map(|it| it != 0);
        };
        match (&own.operation, &own.operands[..]) {
            (&Operation::Compare(predicate @ (IS_EQUAL | 33)), &[loaded, zero]) => {
                let load =
                    module.instruction(loaded).filter(|it| it.operation == Operation::Load)?;
                let Definition::Expression(_, address) = module.definition(load.operands[0]) else {
                    return None;
                };
                let is_tie = module.name(*address.first()?) == "dx.break.cond";
                (is_tie && module.bits(zero) == Some(0)).then_some(predicate == IS_EQUAL)
            }
            (&Operation::Call(callee), &[_, vote])
                if module.name(callee) == "dx.op.waveAnyTrue" =>
            {
                module.bits(vote).map(|vote| vote != 0)
            }
            _ => None,
        }
    }

    fn switch(&mut self, value: Value, cases: &[Value], mut targets: Vec<NodeId>) -> Result<Exit> {
        let bits = cases.iter().map(|&case| self.module.bits(case).or_damaged("a case"));
        let bits = bits.collect::<Result<Vec<_>>>()?;
        let scalar = if self.module.width(self.module.type_of(value)) > 32 {
            Scalar::U64
        } else {
            Scalar::U32
        };
        let number = self.number_as(value, scalar)?;
        if scalar == Scalar::U32 && !self.flow.has_waves {
            let cases = bits.iter().map(|&case| case as u32).collect();
            return Ok(Exit::Switch { selector: number, cases, targets });
        }
        // Vulkan keeps lanes together only if their selectors are equal, so each target gets one.
        let (mut selector, mut numbers) = (self.uint(0), FxHashMap::from_iter([(targets[0], 0)]));
        for (case, target) in bits.into_iter().zip(targets.split_off(1)) {
            let own = *numbers.entry(target).or_insert_with(|| {
                targets.push(target);
                targets.len() as u32 - 1
            });
            let (case, own) = (self.constant(scalar, case), self.uint(own));
            let is_chosen = self.op(Op::IEqual, Scalar::Bool, &[number, case]);
            selector = self.op(Op::Select, Scalar::U32, &[is_chosen, own, selector]);
        }
        Ok(Exit::Switch { selector, cases: (1..targets.len() as u32).collect(), targets })
    }

    fn note_line(&mut self, line: u32) {
        if line > 0
            && std::mem::replace(&mut self.flow.line, (line, self.node)) != (line, self.node)
        {
            let file = *self.flow.file.get_or_insert_with(|| self.spirv.new_id());
            self.effect_with(Op::Line, vec![file.into(), literal(line), literal(0)]);
        }
    }
}
