//! The opcode decides that `OpSMod` is signed, but SPIRV-Cross's MSL goes by the operands' type.
//!
//! ```text
//! %r = OpSMod %uint %a %b  ->  %s = OpSMod %int (OpBitcast %int %a) (OpBitcast %int %b)
//!                              %r = OpBitcast %uint %s
//! ```

use rspirv::spirv::Op;

use crate::diagnostic::Result;
use crate::spirv::{Code, HasId, Id, Inst, Shape, Spirv, TypeId, ids, literal, rewrite};

pub fn run(spirv: &mut Spirv) -> Result<()> {
    if !spirv.has_op(Op::SMod) {
        return Ok(());
    }
    rewrite(spirv, |code, inst| {
        if inst.op() != Op::SMod {
            return Ok(Some(inst));
        }
        let signed = signed_type(code.spirv, inst.ty()?);
        let operands = [inst.id_at(0)?, inst.id_at(1)?].map(|id| cast(code, id, signed));
        let remainder = code.value(Op::SMod, signed, ids(operands));
        cast(code, remainder, inst.ty()?);
        code.define_last_as(inst.id()?);
        Ok(None)
    })
}

fn cast(code: &mut Code, value: Id, ty: TypeId) -> Id {
    if code.type_of(value) == Ok(ty) { value } else { code.value(Op::Bitcast, ty, ids([value])) }
}

fn signed_type(spirv: &mut Spirv, ty: TypeId) -> TypeId {
    let bits = 8 * spirv.scalar_of(ty).unwrap_or_default().size();
    let scalar = spirv.intern_type(Op::TypeInt, vec![literal(bits), literal(1)]);
    match spirv.shape(ty) {
        Shape::Vector { length, .. } => spirv.vector_type(scalar, length),
        _ => scalar,
    }
}
