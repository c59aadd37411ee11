//! The opcode decides that `OpSMod` is signed, but SPIRV-Cross's MSL goes by the operands' type.
//!
//! ```text
//! %r = OpSMod %uint %a %b  ->  %s = OpSMod %int (OpBitcast %int %a) (OpBitcast %int %b)
//!                              %r = OpBitcast %uint %s
//! ```

use rspirv::spirv::{Op, Word};

use crate::diagnostic::Result;
use crate::spirv::{Code, Inst, Shape, Spirv, ids, literal};

pub fn run(spirv: &mut Spirv) -> Result<()> {
    if !spirv.body().any(|inst| inst.op() == Op::SMod) {
        return Ok(());
    }
    spirv.rewrite(|code, inst| {
        if inst.op() != Op::SMod {
            return Ok(Some(inst));
        }
        let signed = signed_type(code.spirv, inst.ty());
        let operands = [0, 1].map(|at| cast(code, inst.id_at(at), signed));
        let remainder = code.value(Op::SMod, signed, ids(operands));
        cast(code, remainder, inst.ty());
        code.define_last_as(inst.id());
        Ok(None)
    })
}

fn cast(code: &mut Code, value: Word, ty: Word) -> Word {
    if code.type_of(value) == ty { value } else { code.value(Op::Bitcast, ty, ids([value])) }
}

fn signed_type(spirv: &mut Spirv, ty: Word) -> Word {
    let bits = 8 * spirv.scalar_of(ty).unwrap_or_default().size();
    let scalar = spirv.intern(Op::TypeInt, None, vec![literal(bits), literal(1)]);
    match spirv.shape(ty) {
        Shape::Vector { length, .. } => spirv.vector_type(scalar, length),
        _ => scalar,
    }
}
