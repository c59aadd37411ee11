//! The module's types, constants and variables.

use rspirv::dr::{self, Operand};
use rspirv::spirv::{Op, StorageClass, Word};
use smallvec::smallvec;

use super::descriptor::Descriptor;
use super::pointer::{Place, Pointer};
use super::source::Inst;
use super::types::Shape;
use super::{Item, Lowering, Result, internal, unsupported};
use crate::llvm::{Intrinsic, Type};

impl Lowering<'_> {
    pub fn globals(&mut self) -> Result<()> {
        for inst in self.source.module.types_global_values.iter().map(Inst) {
            match inst.op() {
                Op::Line | Op::NoLine | Op::ExtInst => {}
                Op::Variable => drop(self.variables.insert(inst.id(), inst)),
                _ if inst.0.class.opname.starts_with("Type") => self.declare_type(inst)?,
                _ => {
                    let item = self.declare_constant(inst).unwrap_or_else(Item::Refused);
                    self.define(inst.id(), inst.ty(), item)?;
                }
            }
        }
        Ok(())
    }

    fn declare_constant(&mut self, inst: Inst) -> Result<Item> {
        let code = self.code;
        Ok(Item::Scalars(match inst.op() {
            Op::ConstantTrue | Op::SpecConstantTrue => smallvec![code.boolean(true)],
            Op::ConstantFalse | Op::SpecConstantFalse => smallvec![code.boolean(false)],
            Op::Constant | Op::SpecConstant => {
                let scalar = self.types.scalar(inst.ty())?;
                let bits = inst.literal(0) & Type::int(scalar.bits).mask();
                smallvec![code.scalar(scalar.in_code(), bits)]
            }
            Op::ConstantComposite | Op::SpecConstantComposite => self.construct(inst)?,
            Op::ConstantNull | Op::Undef => self.zero(inst.ty())?,
            Op::SpecConstantOp => {
                let Some(&Operand::LiteralSpecConstantOpInteger(op)) = inst.operand(0) else {
                    return inst.refuse();
                };
                let operands = inst.0.operands[1..].to_vec();
                let plain =
                    dr::Instruction::new(op, inst.0.result_type, inst.0.result_id, operands);
                self.compute(Inst(&plain))?
            }
            _ => return inst.refuse(),
        }))
    }

    /// The pointer that `id` is. A global variable is set up here, when it is first used.
    pub fn pointer(&mut self, id: Word) -> Result<Pointer> {
        if let Some(&variable) = self.variables.get(&id).filter(|_| !self.items.contains_key(&id)) {
            let code = self.code;
            let pointer = code.in_entry(|| self.variable(variable))?;
            self.define(id, variable.ty(), Item::Pointer(pointer))?;
        }
        match self.item(id)? {
            Item::Pointer(pointer) => Ok(pointer.clone()),
            _ => internal(format!("%{id} is no pointer")),
        }
    }

    pub fn variable(&mut self, inst: Inst) -> Result<Pointer> {
        use StorageClass::*;
        let code = self.code;
        let ty = self.types.pointee(inst.ty())?;
        let place = match (inst.storage_class(), self.types.shape(ty)?) {
            (_, Shape::RayQuery) => {
                self.require(5, "a ray query")?;
                Place::RayQuery(code.call(Intrinsic::AllocateRayQuery, Type::VOID, &[code.int(0)]))
            }
            (Function | Private | Output, _) => self.allocate(inst.id(), ty, false)?,
            (Workgroup, _) => self.allocate(inst.id(), ty, true)?,
            (Input, _) => self.input_place(inst.id(), ty)?,
            (UniformConstant | Uniform | StorageBuffer | PushConstant, _) => {
                let descriptor =
                    Descriptor { variable: inst.id(), index: code.int(0), non_uniform: false };
                self.descriptor_place(descriptor, ty)?
            }
            (class, _) => return unsupported(format!("variables of storage class {class:?}")),
        };
        let pointer = Pointer { ty, place };
        if inst.len() > 1 {
            let initial = self.scalars(inst.word(1))?.to_vec();
            self.store(&pointer, &initial)?;
            if inst.storage_class() == Workgroup {
                self.synchronise_group();
            }
        }
        Ok(pointer)
    }
}
