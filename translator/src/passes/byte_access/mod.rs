//! Rewrites accesses to a buffer's members into loads, stores and atomics at byte offsets.
//!
//! ```text
//! buffer { float a; vec4 b[]; } data;      buffer { vec4 at[]; } data_vec4;
//! data.b[i]                            ->  data_vec4.at[(offset + 16 + 16 * i) / 16]
//! ```
//!
//! The buffer is declared once for each scalar or vector type that is moved, so accesses stay as
//! wide as their alignment allows and atomics keep their type. The caller says where each buffer
//! starts, and has inlined every call.

mod aliases;
mod pointer;
mod transfer;

use bake_interface::Scalar;
use hashbrown::HashMap;
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, MemoryAccess, Op, StorageClass};

pub use aliases::{Aliases, View};
pub use pointer::{Pointer, Size, Sum};
pub use transfer::check_copy_size;

use crate::Diagnostic;
use crate::diagnostic::{Result, refuse};
use crate::spirv::{Code, HasId, Id, Inst, Lookup, Missing, Spirv, ids, literal};

#[derive(Default)]
pub struct ByteAccess {
    /// The pointers that are being replaced. The caller adds one for each whole buffer.
    pub pointers: HashMap<Id, Pointer>,
    pub aliases: Aliases,
}

impl ByteAccess {
    /// For [`rewrite`](crate::spirv::rewrite).
    pub fn rewrite(
        &mut self,
        code: &mut Code,
        mut inst: Instruction,
    ) -> Result<Option<Instruction>> {
        if !inst.ids().any(|id| self.pointers.contains_key(&id)) {
            return Ok(Some(inst));
        }
        let first = inst.id_at(0).look_up(&self.pointers).cloned();
        match (inst.op(), first) {
            (Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject, Some(pointer)) => {
                let inner = pointer.follow(code, inst.ids().skip(1))?;
                self.pointers.insert(inst.id()?, inner);
            }
            (Op::Load, Some(pointer)) => {
                self.aliases.load(code, &pointer, &unaligned(&inst.operands[1..]))?;
                code.define_last_as(inst.id()?);
            }
            (Op::Store, Some(pointer)) => {
                let access = unaligned(&inst.operands[2..]);
                self.aliases.store(code, &pointer, inst.id_at(1)?, &access)?;
            }
            (Op::CopyMemory, _) if inst.operands.len() == 2 => self.copy(code, &inst)?,
            (Op::ArrayLength, Some(pointer)) => {
                self.length(code, &pointer, inst.literal_at(1)?)?;
                code.define_last_as(inst.id()?);
            }
            (_, Some(pointer)) if inst.is_atomic() => {
                let element = self.aliases.element(code, &pointer, pointer.pointee);
                inst.operands[0] = Operand::from(element);
                return Ok(Some(inst));
            }
            // Anything else is reported by `check_all_replaced`.
            _ => return Ok(Some(inst)),
        }
        Ok(None)
    }

    fn copy(&mut self, code: &mut Code, inst: &Instruction) -> Result<()> {
        let (target, source) = (inst.id_at(0)?, inst.id_at(1)?);
        let value = match self.pointers.get(&source) {
            Some(source) => self.aliases.load(code, source, &[])?,
            None => code.load(self.pointers[&target].pointee, source),
        };
        match self.pointers.get(&target) {
            Some(target) => self.aliases.store(code, target, value, &[])?,
            None => code.effect(Op::Store, ids([target, value])),
        }
        Ok(())
    }

    /// The number of elements in the unsized array that is `member` of the buffer.
    fn length(&mut self, code: &mut Code, buffer: &Pointer, member: u32) -> Result<()> {
        let spirv = &mut *code.spirv;
        let start = spirv.number((buffer.pointee, member), Decoration::Offset).unwrap_or(0);
        let array =
            spirv.global(buffer.pointee).ok_or(Missing("a block"))?.type_at(member as usize)?;
        let stride = spirv.number(array, Decoration::ArrayStride).unwrap_or(1);
        let (uint, stride) = (spirv.uint_type(), spirv.uint(stride));
        let size = match buffer.size {
            Size::Bytes(size) => size,
            Size::View => {
                let mut words =
                    self.aliases.variable(spirv, buffer.view, buffer.element.is_some(), uint);
                if let Some(element) = buffer.element {
                    let block = spirv.innermost(spirv.content_type(words));
                    words = code.chain(StorageClass::StorageBuffer, block?, [words, element]);
                }
                let words = code.value(Op::ArrayLength, uint, vec![words.into(), literal(0)]);
                code.uint_op_by(Op::IMul, words, Scalar::U32.size())
            }
            Size::Unknown => {
                let message = format!("the length of `{}` is not known here", buffer.name);
                return Err(Diagnostic::unsupported(message).into());
            }
        };
        let rest = code.uint_op_by(Op::ISub, size, start);
        code.uint_op(Op::UDiv, rest, stride);
        Ok(())
    }
}

/// An access's memory operands without its alignment, which does not hold for its parts.
fn unaligned(operands: &[Operand]) -> Vec<Operand> {
    let kept = operands.iter().filter_map(|operand| match *operand {
        Operand::MemoryAccess(flags) => Some((flags - MemoryAccess::ALIGNED).into()),
        Operand::LiteralBit32(_) => None,
        _ => Some(operand.clone()),
    });
    kept.collect()
}

/// Refuses the module if it still uses an id for which `name_of` gives a resource's name.
pub fn check_all_replaced<'a>(
    spirv: &Spirv,
    name_of: impl Fn(Id) -> Option<&'a str>,
) -> Result<()> {
    match spirv.body().find_map(|inst| Some((inst.op(), inst.ids().find_map(&name_of)?))) {
        None => Ok(()),
        Some((op, name)) => {
            let message = format!("bake cannot follow `{name}` through Op{op:?}");
            let help = "use the resource directly in each branch, or index an array of resources";
            refuse(message, help)
        }
    }
}
