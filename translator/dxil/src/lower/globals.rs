//! The module's types, constants and variables.

use rspirv::dr::{self, Operand};
use rspirv::spirv::{Op, StorageClass, Word};
use smallvec::smallvec;

use super::descriptor::Descriptor;
use super::pointer::{Place, Pointer};
use super::source::Inst;
use super::types::Shape;
use super::{Form, Item, Lowering, Result, internal, unsupported};
use crate::llvm::Type;
use crate::shader::Stage;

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
            Op::ConstantComposite
            | Op::SpecConstantComposite
            | Op::ConstantCompositeReplicateEXT
            | Op::SpecConstantCompositeReplicateEXT => self.construct(inst)?,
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
            Item::Pointer(pointer) | Item::Address(pointer, _) => Ok(pointer.clone()),
            _ if self.types.is_address(self.type_of(id)) => self.follow_address(id),
            _ => internal(format!("%{id} is no pointer")),
        }
    }

    pub fn variable(&mut self, inst: Inst) -> Result<Pointer> {
        use StorageClass::*;
        let code = self.code;
        let ty = self.types.pointee(inst.ty())?;
        let class = inst.storage_class();
        let is_mesh_output = class == Output && matches!(self.stage, Stage::Mesh(_));
        let is_shared = class == Workgroup || is_mesh_output && self.form == Form::Fallback;
        let (innermost, count) = self.types.innermost(ty)?;
        let place = match (class, self.types.shape(innermost)?) {
            (_, Shape::RayQuery) => self.allocate_ray_queries(ty, count.unwrap_or(1))?,
            _ if is_shared => Place::Memory(self.allocate(inst.id(), ty, true)?),
            _ if class == Input || is_mesh_output => self.input_place(inst.id(), ty)?,
            (
                Function
                | Private
                | Output
                | RayPayloadKHR
                | IncomingRayPayloadKHR
                | CallableDataKHR
                | IncomingCallableDataKHR
                | HitAttributeKHR,
                _,
            ) => Place::Memory(self.allocate(inst.id(), ty, false)?),
            (TaskPayloadWorkgroupEXT, _) => self.task_payload(ty)?,
            (
                UniformConstant | Uniform | StorageBuffer | PushConstant | ShaderRecordBufferKHR,
                _,
            ) => {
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
            if is_shared {
                self.synchronise_group();
            }
        }
        Ok(pointer)
    }
}
