//! The values of scalar constants, which array lengths and group sizes need.

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::Op;

use crate::{Inst, Maybe, Shape, Spirv, TypeId};

/// The bits of `inst`, zero-extended, with every specialisation constant at its default.
pub(crate) fn evaluate(spirv: &Spirv, inst: &Instruction) -> Option<u64> {
    let bits = match (inst.op(), inst.operands.first()) {
        (Op::ConstantTrue | Op::SpecConstantTrue, _) => 1,
        (Op::ConstantFalse | Op::SpecConstantFalse | Op::ConstantNull, _) => 0,
        (Op::Constant | Op::SpecConstant, Some(&Operand::LiteralBit32(bits))) => bits.into(),
        (Op::Constant | Op::SpecConstant, Some(&Operand::LiteralBit64(bits))) => bits,
        (Op::SpecConstantOp, Some(&Operand::LiteralSpecConstantOpInteger(op))) => {
            operation(spirv, op, inst)?
        }
        _ => return None,
    };
    Some(bits & (u64::MAX >> unused_bits(spirv, inst.ty())?))
}

fn unused_bits(spirv: &Spirv, ty: impl Maybe<TypeId>) -> Option<u32> {
    match spirv.shape(ty) {
        Shape::Scalar(scalar) => Some(64 - 8 * scalar.size()),
        _ => None,
    }
}

fn operation(spirv: &Spirv, op: Op, inst: &Instruction) -> Option<u64> {
    let unsigned = |at| spirv.value(inst.id_at(at));
    let signed = |at| {
        let unused = unused_bits(spirv, spirv.global(inst.id_at(at))?.ty())?;
        Some((unsigned(at)? << unused) as i64 >> unused)
    };
    let shift = || u32::try_from(unsigned(2)?).ok();
    Some(match op {
        Op::CompositeExtract => {
            let mut part = inst.id_at(1);
            for at in 2..inst.operands.len() {
                let whole = spirv.global(part).filter(|whole| {
                    matches!(whole.op(), Op::ConstantComposite | Op::SpecConstantComposite)
                })?;
                part = whole.id_at(inst.literal_at(at).ok()? as usize);
            }
            spirv.value(part)?
        }
        Op::Select => unsigned(if unsigned(1)? != 0 { 2 } else { 3 })?,
        Op::UConvert => unsigned(1)?,
        Op::SConvert => signed(1)? as u64,
        Op::SNegate => unsigned(1)?.wrapping_neg(),
        Op::Not => !unsigned(1)?,
        Op::LogicalNot => unsigned(1)? ^ 1,
        Op::IAdd => unsigned(1)?.wrapping_add(unsigned(2)?),
        Op::ISub => unsigned(1)?.wrapping_sub(unsigned(2)?),
        Op::IMul => unsigned(1)?.wrapping_mul(unsigned(2)?),
        Op::UDiv => unsigned(1)?.checked_div(unsigned(2)?)?,
        Op::UMod => unsigned(1)?.checked_rem(unsigned(2)?)?,
        Op::SDiv => signed(1)?.checked_div(signed(2)?)? as u64,
        Op::SRem => signed(1)?.checked_rem(signed(2)?)? as u64,
        Op::SMod => {
            let (remainder, divisor) = (signed(1)?.checked_rem(signed(2)?)?, signed(2)?);
            let crosses = remainder != 0 && (remainder < 0) != (divisor < 0);
            (if crosses { remainder + divisor } else { remainder }) as u64
        }
        Op::ShiftLeftLogical => unsigned(1)?.checked_shl(shift()?)?,
        Op::ShiftRightLogical => unsigned(1)?.checked_shr(shift()?)?,
        Op::ShiftRightArithmetic => signed(1)?.checked_shr(shift()?)? as u64,
        Op::BitwiseAnd | Op::LogicalAnd => unsigned(1)? & unsigned(2)?,
        Op::BitwiseOr | Op::LogicalOr => unsigned(1)? | unsigned(2)?,
        Op::BitwiseXor => unsigned(1)? ^ unsigned(2)?,
        Op::IEqual | Op::LogicalEqual => (unsigned(1)? == unsigned(2)?).into(),
        Op::INotEqual | Op::LogicalNotEqual => (unsigned(1)? != unsigned(2)?).into(),
        Op::ULessThan => (unsigned(1)? < unsigned(2)?).into(),
        Op::ULessThanEqual => (unsigned(1)? <= unsigned(2)?).into(),
        Op::UGreaterThan => (unsigned(1)? > unsigned(2)?).into(),
        Op::UGreaterThanEqual => (unsigned(1)? >= unsigned(2)?).into(),
        Op::SLessThan => (signed(1)? < signed(2)?).into(),
        Op::SLessThanEqual => (signed(1)? <= signed(2)?).into(),
        Op::SGreaterThan => (signed(1)? > signed(2)?).into(),
        Op::SGreaterThanEqual => (signed(1)? >= signed(2)?).into(),
        _ => return None,
    })
}
