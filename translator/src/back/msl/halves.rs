//! Computes HLSL's `min16float` in Metal's `half`. SPIRV-Cross ignores `RelaxedPrecision`.
//!
//! ```text
//! c = a * b  (relaxed)   ->   c = float(half(a) * half(b))
//! ```
//!
//! A result that another such instruction uses stays a half between the two.

use bake_interface::Scalar;
use hashbrown::HashMap;
use rspirv::spirv::{Capability, Decoration, GlslStd450Op as Std, Op};

use crate::diagnostic::Result;
use crate::spirv::{Code, HasId, Id, Inst, Shape, Spirv, TypeId, ids, literal, rewrite};

pub fn run(spirv: &mut Spirv) -> Result<()> {
    if !spirv.decorates_any(Decoration::RelaxedPrecision) {
        return Ok(());
    }
    let mut halves = HashMap::<Id, Id>::new();
    rewrite(spirv, |code, mut inst| {
        // The operands before this one are not numbers.
        let first = match inst.op() {
            Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FRem | Op::FNegate | Op::Dot => 0,
            Op::Select => 1,
            Op::ExtInst
                if inst
                    .literal_at(1)
                    .is_ok_and(|it| it < Std::PackSnorm4x8 as u32 || it >= Std::NMin as u32) =>
            {
                2
            }
            _ => return Ok(Some(inst)),
        };
        let (id, wide) = (inst.id()?, inst.ty()?);
        let Some(narrow) =
            halved(code, wide).filter(|_| code.spirv.has(id, Decoration::RelaxedPrecision))
        else {
            return Ok(Some(inst));
        };
        for at in first..inst.operands.len() {
            let operand = inst.id_at(at)?;
            if let Some(ty) = halved(code, code.type_of(operand)?) {
                let known = halves.get(&operand).copied();
                inst.operands[at] =
                    known.unwrap_or_else(|| code.value(Op::FConvert, ty, ids([operand]))).into();
            }
        }
        let half = code.value(inst.op(), narrow, inst.operands);
        if code.spirv.has(id, Decoration::NoContraction) {
            code.spirv.decorate(half, Decoration::NoContraction, &[]);
        }
        halves.insert(id, half);
        code.value(Op::FConvert, wide, ids([half]));
        code.define_last_as(id);
        Ok(None)
    })
}

/// The same shape in halves, for a scalar or vector of floats.
fn halved(code: &mut Code, ty: TypeId) -> Option<TypeId> {
    let length = match (code.spirv.shape(ty), code.spirv.scalar_of(ty)?) {
        (Shape::Scalar(_), Scalar::F32) => 1,
        (Shape::Vector { length, .. }, Scalar::F32) => length,
        _ => return None,
    };
    code.spirv.require(Capability::Float16);
    let half = code.spirv.intern_type(Op::TypeFloat, vec![literal(16)]);
    Some(code.spirv.vector_type(half, length))
}

/// Computes in floats what SPIRV-Cross has no right form of for halves: its `tanh` is the fast one,
/// which overflows, and its inverses take only floats.
pub fn widen_calls(spirv: &mut Spirv) -> Result<()> {
    let sets = spirv.instruction_sets("GLSL.std.450");
    rewrite(spirv, |code, mut inst| {
        let is_faulty = matches!(inst.glsl_function(&sets), Some(Std::Tanh | Std::MatrixInverse));
        if !(is_faulty && code.spirv.scalar_of(inst.ty()) == Some(Scalar::F16)) {
            return Ok(Some(inst));
        }
        let (id, narrow) = (inst.id()?, inst.ty()?);
        let wide = widened(code.spirv, narrow);
        inst.operands[2] = code.value(Op::FConvert, wide, ids([inst.id_at(2)?])).into();
        let result = code.value(Op::ExtInst, wide, inst.operands);
        code.value(Op::FConvert, narrow, ids([result]));
        code.define_last_as(id);
        Ok(None)
    })
}

fn widened(spirv: &mut Spirv, ty: TypeId) -> TypeId {
    let Some((part, Some(count))) = spirv.shape(ty).elements() else {
        return spirv.intern_type(Op::TypeFloat, vec![literal(32)]);
    };
    let op = if matches!(spirv.shape(ty), Shape::Matrix { .. }) {
        Op::TypeMatrix
    } else {
        Op::TypeVector
    };
    let part = widened(spirv, part);
    spirv.find_or_add_type(op, vec![part.into(), literal(count)])
}
