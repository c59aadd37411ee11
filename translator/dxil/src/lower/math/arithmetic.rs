//! Arithmetic, comparisons and logic, component by component.

use super::doubles;
use super::doubles::is_special;
use crate::lower::context::{Context, Sign};
use crate::lower::prelude::*;

pub fn arithmetic(cx: &Context, inst: &Instruction) -> Result<Values> {
    use Op::*;
    if let Some(predicate) = predicate(inst.op()) {
        let is_signed = predicate as u32 >= Predicate::SignedGt as u32;
        let sign = if is_signed { Sign::Signed } else { Sign::Unsigned };
        return cx.each_as(sign, inst, |code, [a, b]| code.compare(predicate, a, b));
    }
    if let Some((operator, sign)) = operator(inst.op()) {
        // Only a shift's operands can differ in width.
        return cx.each_as(sign, inst, |code, [a, b]| {
            code.binary(operator, a, code.resize(b, code.type_of(a)))
        });
    }
    match inst.op() {
        SNegate | FNegate => cx.each(inst, |code, [x]| code.negate(x)),
        Not | LogicalNot => cx.each(inst, |code, [x]| code.not(x)),
        LogicalEqual => cx.each(inst, |code, [a, b]| code.not(code.xor(a, b))),
        Select => cx.each(inst, |code, [choice, a, b]| code.select(choice, a, b)),
        SMod => cx.each_as(Sign::Signed, inst, signed_modulo),
        FRem | FMod => {
            let round = if inst.op() == FRem { Intrinsic::Truncate } else { Intrinsic::Floor };
            cx.each(inst, |code, [x, y]| {
                code.sub(x, code.mul(y, doubles::apply(code, round, code.div(x, y))))
            })
        }
        IsNan => cx.each(inst, |code, [x]| is_special(code, Intrinsic::IsNan, x)),
        IsInf => cx.each(inst, |code, [x]| is_special(code, Intrinsic::IsInfinite, x)),
        Any | All => {
            let join = if inst.op() == Any { Binary::Or } else { Binary::And };
            let truths = cx.scalars(inst.id_at(0))?;
            Ok(smallvec![reduce(cx.code, join, truths)])
        }
        _ => refuse(inst),
    }
}

/// Joins one or more values from left to right.
pub fn reduce(code: &Builder, operator: Binary, values: &[Value]) -> Value {
    values[1..].iter().fold(values[0], |joined, &next| code.binary(operator, joined, next))
}

fn operator(op: Op) -> Option<(Binary, Sign)> {
    use Op::*;
    let operator = match op {
        SDiv => return Some((Binary::Div, Sign::Signed)),
        SRem => return Some((Binary::SignedRem, Sign::Signed)),
        ShiftRightArithmetic => return Some((Binary::SignedShiftRight, Sign::Signed)),
        IAdd | FAdd => Binary::Add,
        ISub | FSub => Binary::Sub,
        IMul | FMul | VectorTimesScalar | MatrixTimesScalar => Binary::Mul,
        FDiv => Binary::Div,
        UDiv => Binary::UnsignedDiv,
        UMod => Binary::UnsignedRem,
        ShiftLeftLogical => Binary::ShiftLeft,
        ShiftRightLogical => Binary::ShiftRight,
        BitwiseAnd | LogicalAnd => Binary::And,
        BitwiseOr | LogicalOr => Binary::Or,
        BitwiseXor | LogicalNotEqual => Binary::Xor,
        _ => return None,
    };
    Some((operator, Sign::Unsigned))
}

fn predicate(op: Op) -> Option<Predicate> {
    use Predicate::*;
    Some(match op {
        Op::IEqual => Eq,
        Op::INotEqual => Ne,
        Op::UGreaterThan => UnsignedGt,
        Op::UGreaterThanEqual => UnsignedGe,
        Op::ULessThan => UnsignedLt,
        Op::ULessThanEqual => UnsignedLe,
        Op::SGreaterThan => SignedGt,
        Op::SGreaterThanEqual => SignedGe,
        Op::SLessThan => SignedLt,
        Op::SLessThanEqual => SignedLe,
        Op::FOrdEqual => OrderedEq,
        Op::FOrdNotEqual => OrderedNe,
        Op::FOrdGreaterThan => OrderedGt,
        Op::FOrdGreaterThanEqual => OrderedGe,
        Op::FOrdLessThan => OrderedLt,
        Op::FOrdLessThanEqual => OrderedLe,
        Op::FUnordEqual => UnorderedEq,
        Op::FUnordNotEqual => UnorderedNe,
        Op::FUnordGreaterThan => UnorderedGt,
        Op::FUnordGreaterThanEqual => UnorderedGe,
        Op::FUnordLessThan => UnorderedLt,
        Op::FUnordLessThanEqual => UnorderedLe,
        _ => return None,
    })
}

/// The remainder that has the divisor's sign.
fn signed_modulo(code: &Builder, [x, y]: [Value; 2]) -> Value {
    let remainder = code.binary(Binary::SignedRem, x, y);
    let signs_differ = code.compare(Predicate::SignedLt, code.xor(remainder, y), code.like(x, 0.0));
    code.select(code.and(code.is_set(remainder), signs_differ), code.add(remainder, y), remainder)
}
