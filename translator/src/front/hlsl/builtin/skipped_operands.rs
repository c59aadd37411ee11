//! `?:`, `&&` and `||` skip an operand in HLSL 2021, but glslang evaluates all of them.
//! That changes the result if the operand writes something or counts the active lanes.
//!
//! glslang writes an expression from left to right and keeps every variable in memory. So the
//! instructions between a condition and the instruction that tests it are the other operands.

use std::ops::Range;

use bake_interface::Scalar;
use hashbrown::{HashMap, HashSet};
use rspirv::dr::{Function, Instruction};
use rspirv::spirv::{Op, StorageClass};

use super::needs_dxc_or;
use super::probe::Probe;
use crate::diagnostic::Result;
use crate::spirv::{HasId, Id, Inst, Lookup, Shape, Spirv, callees, reachable};

pub(super) fn check(probe: &Probe) -> Result<()> {
    let Some(line) = first_fault(probe.spirv) else { return Ok(()) };
    let line = line.or_else(|| first_fault(&probe.with_lines()?)?).unwrap_or(1);
    let what = "a write or a wave operation in an operand that `?:`, `&&` or `||` may skip";
    let error = probe.preprocessed.place(needs_dxc_or(what, "use an `if`"), line, |tokens| {
        let is_doubled =
            |at: usize| tokens.get(at + 1).is_some_and(|it| it.text == tokens[at].text);
        (0..tokens.len()).find(|&at| match tokens[at].text {
            "&" | "|" => is_doubled(at),
            text => text == "?",
        })
    });
    Err(error.into())
}

/// The line of the first such effect, which is known only if the module has `OpLine`s.
fn first_fault(spirv: &Spirv) -> Option<Option<u32>> {
    let bodies = Vec::from_iter(spirv.functions.iter().map(|it| Body::new(spirv, it)));
    let mut callers = HashMap::<Id, Vec<Id>>::new();
    for function in &spirv.functions {
        callees(function).for_each(|id| callers.entry(id).or_default().extend(function.id()));
    }
    let direct = spirv.functions.iter().zip(&bodies).filter(|(_, body)| body.has_effects());
    let with_effects = reachable(direct.flat_map(|(function, _)| function.id()), |id| {
        Some(callers.get(&id)?.iter().copied())
    });
    bodies.iter().find_map(|body| {
        let at = (0..body.code.len()).find_map(|at| body.unskipped_effect(at, &with_effects))?;
        let line = body.code[..at].iter().rfind(|inst| inst.op() == Op::Line);
        Some(line.and_then(|line| line.literal_at(1).ok()))
    })
}

/// A function's instructions in one list. Every position here is an index into `code`.
struct Body<'a> {
    spirv: &'a Spirv,
    code: Vec<&'a Instruction>,
    definitions: HashMap<Id, usize>,
    /// The first and last instruction that has each id as an operand.
    uses: HashMap<Id, (usize, usize)>,
}

impl<'a> Body<'a> {
    fn new(spirv: &'a Spirv, function: &'a Function) -> Self {
        let code = Vec::from_iter(function.all_inst_iter());
        let (mut definitions, mut uses) = (HashMap::new(), HashMap::new());
        for (at, inst) in code.iter().enumerate() {
            definitions.extend(inst.id().map(|id| (id, at)));
            inst.ids().for_each(|id| uses.entry(id).or_insert((at, at)).1 = at);
        }
        Self { spirv, code, definitions, uses }
    }

    fn definition(&self, id: Id) -> Option<&'a Instruction> {
        self.definitions.get(&id).map(|&at| self.code[at]).or_else(|| self.spirv.global(id))
    }

    /// The variable or parameter that a store writes to.
    fn written(&self, store: &Instruction) -> Option<&'a Instruction> {
        let mut pointer =
            self.definition(store.id_at(0).ok().filter(|_| store.op() == Op::Store)?)?;
        while pointer.is_access_chain() {
            pointer = self.definition(pointer.id_at(0).ok()?)?;
        }
        Some(pointer)
    }

    /// Whether a caller could tell that this function ran, other than by its `out` parameters.
    /// glslang passes those as copies, and the caller stores them.
    fn has_effects(&self) -> bool {
        self.code.iter().any(|inst| self.is_seen_outside(inst))
    }

    fn is_seen_outside(&self, inst: &Instruction) -> bool {
        if let Some(variable) = self.written(inst) {
            let shape = self.spirv.shape(variable.ty());
            return !matches!(shape, Shape::Pointer { class: StorageClass::Function, .. })
                || self.spirv.name(variable.id()) == "@this";
        }
        match inst.op() {
            // These read a lane that they name, whichever others are active.
            Op::GroupNonUniformShuffle
            | Op::GroupNonUniformBroadcast
            | Op::GroupNonUniformQuadBroadcast
            | Op::GroupNonUniformQuadSwap => false,
            Op::ImageWrite
            | Op::Kill
            | Op::TerminateInvocation
            | Op::DemoteToHelperInvocation
            | Op::EmitVertex
            | Op::EmitStreamVertex
            | Op::EndPrimitive
            | Op::EndStreamPrimitive => true,
            _ => inst.is_wave() || inst.is_atomic(),
        }
    }

    /// If the instruction at `test` should have skipped an effect, where that effect is.
    fn unskipped_effect(&self, test: usize, with_effects: &HashSet<Id>) -> Option<usize> {
        let condition = self.condition(self.code[test])?;
        let operands = match self.definitions.get(&condition) {
            Some(&at) => at + 1..test,
            None => self.skipped_by_constant(test, condition)?,
        };
        operands.clone().find(|&at| {
            let inst = self.code[at];
            if inst.op() == Op::FunctionCall {
                return inst.id_at(0).is_in(with_effects);
            }
            // glslang's own temporaries, such as arguments, are used in one expression only.
            let is_live = |variable: &Instruction| {
                let uses = variable.id().look_up(&self.uses);
                variable.op() == Op::FunctionParameter
                    || uses.is_some_and(|&(first, last)| first < operands.start || last > test)
            };
            (self.is_seen_outside(inst) || self.written(inst).is_some_and(is_live))
                && !self.completes(inst, condition)
        })
    }

    /// The scalar that `inst` tests.
    fn condition(&self, inst: &Instruction) -> Option<Id> {
        // Before SPIR-V 1.4 a choice between structures is a branch, after both were evaluated.
        if !matches!(inst.op(), Op::Select | Op::LogicalAnd | Op::LogicalOr | Op::BranchConditional)
        {
            return None;
        }
        let mut condition = self.definition(inst.id_at(0).ok()?)?;
        // There a choice between vectors also needs its condition repeated for each component.
        if inst.op() == Op::Select
            && matches!(condition.op(), Op::CompositeConstruct | Op::ConstantComposite)
            && condition.ids().all(|part| Ok(part) == condition.id_at(0))
        {
            condition = self.definition(condition.id_at(0).ok()?)?;
        }
        condition
            .id()
            .ok()
            .filter(|_| self.spirv.shape(condition.ty()) == Shape::Scalar(Scalar::Bool))
    }

    /// A constant condition has no position, so the operands are found from their values.
    fn skipped_by_constant(&self, test: usize, condition: Id) -> Option<Range<usize>> {
        let inst = self.code[test];
        let start = |operand| {
            let parts = self.parts(inst.id_at(operand).ok()?);
            parts.iter().filter_map(|part| self.computed_at(*part)).min()
        };
        let range = match (inst.op(), self.spirv.fixed_value(condition)) {
            (Op::BranchConditional, _) | (Op::LogicalAnd, Some(1)) | (Op::LogicalOr, Some(0)) => {
                return None;
            }
            (Op::Select, Some(0)) => start(1)?..start(2).unwrap_or(test),
            (Op::Select, Some(_)) => start(2)?..test,
            _ => start(1).or_else(|| start(2))?..test,
        };
        Some(range)
    }

    /// Where a value is computed. Variables and parameters are declared far from their uses.
    fn computed_at(&self, id: Id) -> Option<usize> {
        let at = *self.definitions.get(&id)?;
        (!matches!(self.code[at].op(), Op::Variable | Op::FunctionParameter)).then_some(at)
    }

    /// `value`, and every id of the expression that gives it.
    fn parts(&self, value: Id) -> HashSet<Id> {
        reachable([value], |id| Some(self.code[self.computed_at(id)?].ids()))
    }

    /// Whether `inst` is a store that belongs to the condition though it follows its value, as in
    /// `(hit = t > 0) && …`, or for an `out` argument in `intersect(ray, t) && …`.
    fn completes(&self, inst: &Instruction, condition: Id) -> bool {
        let (Op::Store, Ok(value)) = (inst.op(), inst.id_at(1)) else { return false };
        let call = self.definition(condition).filter(|it| it.op() == Op::FunctionCall);
        let is_argument = |id: &Id| self.definition(*id).is_some_and(|it| it.op() == Op::Variable);
        let mut arguments = call.into_iter().flat_map(Inst::ids).filter(is_argument);
        value == condition || arguments.any(|argument| self.parts(value).contains(&argument))
    }
}
