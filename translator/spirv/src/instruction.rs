//! The parts of an instruction, and ways to make one.

use bake_interface::Stage;
use rspirv::dr::{Block, Function, Instruction, Operand};
use rspirv::spirv::{ExecutionModel, GlslStd450Op, Op, StorageClass};

use crate::{Id, Missing, Result, TypeId};

pub trait HasId {
    /// The id that an instruction, function or block defines.
    fn id(&self) -> Result<Id>;
}

impl HasId for Instruction {
    fn id(&self) -> Result<Id> {
        self.result_id.map(Id).ok_or(Missing("a result"))
    }
}

impl HasId for Function {
    fn id(&self) -> Result<Id> {
        self.def_id().map(Id).ok_or(Missing("an OpFunction"))
    }
}

impl HasId for Block {
    fn id(&self) -> Result<Id> {
        self.label_id().map(Id).ok_or(Missing("a label"))
    }
}

/// Operands are counted from 0, after the result and its type.
pub trait Inst {
    fn op(&self) -> Op;
    fn set_op(&mut self, op: Op);
    fn ty(&self) -> Result<TypeId>;
    fn id_at(&self, index: usize) -> Result<Id>;
    fn literal_at(&self, index: usize) -> Result<u32>;
    fn string_at(&self, index: usize) -> Result<&str>;
    /// The storage class of a variable or pointer type.
    fn class(&self) -> Option<StorageClass>;
    /// The ids among the operands.
    fn ids(&self) -> impl Iterator<Item = Id>;
    fn replace_ids(&mut self, replacement: impl FnMut(Id) -> Id);
    /// Whether it is a subgroup operation, which HLSL calls a wave operation.
    fn is_wave(&self) -> bool;
    fn is_atomic(&self) -> bool;

    fn type_at(&self, index: usize) -> Result<TypeId> {
        self.id_at(index).map(|id| TypeId(id.0))
    }

    /// The function that it calls, if `sets`, the imports of GLSL.std.450, have it.
    fn glsl_function(&self, sets: &[Id]) -> Option<GlslStd450Op> {
        let is_call = self.op() == Op::ExtInst && sets.contains(&self.id_at(0).ok()?);
        GlslStd450Op::from_u32(self.literal_at(1).ok().filter(|_| is_call)?)
    }

    fn is_specialisable(&self) -> bool {
        matches!(
            self.op(),
            Op::SpecConstant
                | Op::SpecConstantTrue
                | Op::SpecConstantFalse
                | Op::SpecConstantComposite
                | Op::SpecConstantOp
        )
    }

    fn is_access_chain(&self) -> bool {
        matches!(self.op(), Op::AccessChain | Op::InBoundsAccessChain)
    }
}

impl Inst for Instruction {
    fn op(&self) -> Op {
        self.class.opcode
    }

    fn set_op(&mut self, op: Op) {
        self.class = effect(op, Vec::new()).class;
    }

    fn ty(&self) -> Result<TypeId> {
        self.result_type.map(TypeId).ok_or(Missing("a result type"))
    }

    fn id_at(&self, index: usize) -> Result<Id> {
        let id = self.operands.get(index).and_then(Operand::id_ref_any);
        id.map(Id).ok_or(Missing("an id operand"))
    }

    fn literal_at(&self, index: usize) -> Result<u32> {
        match self.operands.get(index) {
            Some(&(Operand::LiteralBit32(it) | Operand::LiteralExtInstInteger(it))) => Ok(it),
            _ => Err(Missing("a literal number")),
        }
    }

    fn string_at(&self, index: usize) -> Result<&str> {
        match self.operands.get(index) {
            Some(Operand::LiteralString(text)) => Ok(text),
            _ => Err(Missing("a string")),
        }
    }

    fn class(&self) -> Option<StorageClass> {
        match self.operands.first() {
            Some(&Operand::StorageClass(class)) => Some(class),
            _ => None,
        }
    }

    fn ids(&self) -> impl Iterator<Item = Id> {
        self.operands.iter().filter_map(Operand::id_ref_any).map(Id)
    }

    fn replace_ids(&mut self, mut replacement: impl FnMut(Id) -> Id) {
        let ids = self.operands.iter_mut().filter_map(Operand::id_ref_any_mut);
        ids.for_each(|id| *id = replacement(Id(*id)).0);
    }

    fn is_atomic(&self) -> bool {
        self.class.opname.starts_with("Atomic")
    }

    fn is_wave(&self) -> bool {
        ["Group", "Subgroup"].iter().any(|prefix| self.class.opname.starts_with(prefix))
    }
}

/// The function that each call in `function` calls.
pub fn callees(function: &Function) -> impl Iterator<Item = Id> {
    let calls = function.all_inst_iter().filter(|inst| inst.op() == Op::FunctionCall);
    calls.flat_map(|call| call.id_at(0))
}

/// Whether an `OpEntryPoint` has this name and stage.
pub fn is_entry_point(inst: &Instruction, name: &str, stage: Stage) -> bool {
    let Some(&Operand::ExecutionModel(model)) = inst.operands.first() else { return false };
    stage_of(model) == Some(stage) && inst.string_at(2) == Ok(name)
}

/// An instruction that has no result.
pub fn effect(op: Op, operands: Vec<Operand>) -> Instruction {
    Instruction::new(op, None, None, operands)
}

/// An instruction that defines `id` as a value of type `ty`.
pub fn definition(op: Op, ty: TypeId, id: Id, operands: Vec<Operand>) -> Instruction {
    Instruction::new(op, Some(ty.0), Some(id.0), operands)
}

pub fn label(id: Id) -> Instruction {
    Instruction::new(Op::Label, None, Some(id.0), Vec::new())
}

pub fn ids(ids: impl IntoIterator<Item: Into<Id>>) -> Vec<Operand> {
    ids.into_iter().map(|id| Operand::from(id.into())).collect()
}

pub fn literal(value: u32) -> Operand {
    Operand::LiteralBit32(value)
}

pub fn stage_of(model: ExecutionModel) -> Option<Stage> {
    Some(match model {
        ExecutionModel::Vertex => Stage::Vertex,
        ExecutionModel::Fragment => Stage::Fragment,
        ExecutionModel::GLCompute => Stage::Compute,
        ExecutionModel::Geometry => Stage::Geometry,
        ExecutionModel::TessellationControl => Stage::TessControl,
        ExecutionModel::TessellationEvaluation => Stage::TessEval,
        ExecutionModel::TaskEXT | ExecutionModel::TaskNV => Stage::Task,
        ExecutionModel::MeshEXT | ExecutionModel::MeshNV => Stage::Mesh,
        ExecutionModel::RayGenerationKHR => Stage::RayGen,
        ExecutionModel::ClosestHitKHR => Stage::ClosestHit,
        ExecutionModel::AnyHitKHR => Stage::AnyHit,
        ExecutionModel::MissKHR => Stage::Miss,
        ExecutionModel::IntersectionKHR => Stage::Intersection,
        ExecutionModel::CallableKHR => Stage::Callable,
        _ => return None,
    })
}
