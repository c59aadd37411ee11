//! Mends what glslang's `GetDimensions` gives for buffers.

use bake_interface::Scalar;
use hashbrown::HashSet;
use rspirv::dr::Operand;
use rspirv::spirv::{Decoration, Op};

use super::needs_dxc;
use crate::diagnostic::Result;
use crate::front::hlsl::mend::packing::{self, Rule};
use crate::front::hlsl::mend::resources::Resource;
use crate::spirv::{HasId, Id, Inst, Lookup, Missing, Shape, Spirv, TypeId, rewrite};

fn measures(spirv: &Spirv) -> bool {
    spirv.has_op(Op::ArrayLength)
}

/// glslang stores a structured buffer's length, and then the stride of its own packing. This is for
/// the module as glslang wrote it.
pub(super) fn mend_strides(spirv: &mut Spirv, rule: Rule) -> Result<()> {
    if !measures(spirv) {
        return Ok(());
    }
    // The right stride, and how many stores come before the one that needs it.
    let mut pending = None;
    rewrite(spirv, |code, mut inst| {
        match (inst.op(), pending) {
            (Op::ArrayLength, _) => {
                let pointer = code.spirv.shape(code.type_of(inst.id_at(0)));
                let Shape::Pointer { pointee, .. } = pointer else { return Ok(Some(inst)) };
                let new = packing::repack(code.spirv, pointee, rule, false);
                let [old, new] = [pointee, new].map(|block| stride(code.spirv, block));
                // A raw buffer has no stride to store, and is the same in every packing.
                pending = new.filter(|_| new != old).map(|stride| (stride, 1));
            }
            (Op::Store, Some((stride, 1))) => pending = Some((stride, 0)),
            (Op::Store, Some((stride, _))) => {
                let ty = code
                    .spirv
                    .global(inst.id_at(1))
                    .ok_or(Missing("a constant"))
                    .and_then(Inst::ty);
                let bits = match code.spirv.shape(ty) {
                    Shape::Scalar(Scalar::U32 | Scalar::I32) => stride,
                    Shape::Scalar(Scalar::F32) => (stride as f32).to_bits(),
                    _ => return Err(needs_dxc("this use of `GetDimensions`").into()),
                };
                inst.operands[1] = Operand::from(code.spirv.constant(ty?, bits));
                pending = None;
            }
            _ => {}
        }
        Ok(Some(inst))
    })
}

fn stride(spirv: &Spirv, block: TypeId) -> Option<u32> {
    spirv.number(spirv.global(block)?.id_at(0), Decoration::ArrayStride)
}

/// glslang counts a raw buffer's words. This is for the module once its calls are inlined.
pub fn count_bytes(spirv: &mut Spirv, resources: &[Resource]) -> Result<()> {
    let is_raw = |resource: &&Resource| {
        resource.type_words.iter().any(|word| word.ends_with("byteaddressbuffer"))
    };
    let mut raw: HashSet<Id> =
        resources.iter().filter(is_raw).map(|resource| resource.variable).collect();
    if raw.is_empty() || !measures(spirv) {
        return Ok(());
    }
    rewrite(spirv, |code, inst| {
        match inst.op() {
            _ if !inst.id_at(0).is_in(&raw) => {}
            Op::ArrayLength => {
                let words = code.value(Op::ArrayLength, inst.ty()?, inst.operands.clone());
                code.uint_op_by(Op::IMul, words, Scalar::U32.size());
                code.define_last_as(inst.id()?);
                return Ok(None);
            }
            Op::AccessChain | Op::CopyObject => _ = raw.insert(inst.id()?),
            _ => {}
        }
        Ok(Some(inst))
    })
}
