//! Integer instructions that take several steps: carries, wide products, bit fields and searches.

use super::arithmetic::reduce;
use crate::lower::context::{Context, ScalarExt, Sign};
use crate::lower::prelude::*;

/// The results are a struct: the low parts, then the carries or high parts.
pub fn with_overflow(cx: &Context, inst: &Instruction) -> Result<Values> {
    let (code, op) = (cx.code, inst.op());
    let operand_type = cx.type_of(inst.id_at(0))?;
    let bits = cx.types.scalar(operand_type)?.bits();
    let sign = if op == Op::SMulExtended { Sign::Signed } else { Sign::Unsigned };
    let [left, right] = cx.arguments(sign, inst)?;
    let (mut lows, mut highs) = (Values::new(), Values::new());
    for (a, b) in left.into_iter().zip(right) {
        let ty = code.type_of(a);
        let (low, high) = match op {
            Op::IAddCarry => {
                let sum = cx.wrap(operand_type, smallvec![code.add(a, b)])[0];
                (sum, code.compare(Predicate::UnsignedLt, sum, a))
            }
            Op::ISubBorrow => (code.sub(a, b), code.compare(Predicate::UnsignedLt, a, b)),
            _ if bits >= 32 => (code.mul(a, b), high_product(code, sign, a, b)),
            _ => {
                let [a, b] = [a, b].map(|x| widen(code, sign, x, Type::I32));
                let product = code.mul(a, b);
                (product, code.shift_right(product, code.int(bits)))
            }
        };
        lows.push(code.resize(low, ty));
        highs.push(code.resize(high, ty));
    }
    lows.extend(highs);
    Ok(cx.wrap(operand_type, lows))
}

pub fn bit_field(cx: &Context, inst: &Instruction) -> Result<Values> {
    let bits = cx.types.scalar(cx.type_of(inst.id_at(0)))?.bits();
    let (code, ty) = (cx.code, cx.code_type(inst.ty())?);
    let spare = f64::from(ty.bits().saturating_sub(bits));
    // A shift by the whole width is undefined, so an empty field is its own case.
    let unless_empty = |count, value| code.select(code.is_set(count), value, code.like(value, 0.0));
    let width_less = |x| code.sub(code.like(x, ty.bits().into()), x);
    let mask =
        |count| unless_empty(count, code.shift_right(code.like(count, -1.0), width_less(count)));
    match inst.op() {
        Op::BitCount => {
            cx.each(inst, |code, [x]| code.resize(code.apply(Intrinsic::CountBits, &[x]), ty))
        }
        Op::BitReverse => cx.each(inst, |code, [x]| {
            code.shift_right(code.apply(Intrinsic::ReverseBits, &[x]), code.like(x, spare))
        }),
        Op::BitFieldInsert => cx.each(inst, |code, [base, insert, offset, count]| {
            let [offset, count] = [offset, count].map(|x| code.resize(x, ty));
            let field = code.shift_left(mask(count), offset);
            let kept = code.and(base, code.not(field));
            code.or(kept, code.and(code.shift_left(insert, offset), field))
        }),
        Op::BitFieldUExtract => cx.each(inst, |code, [base, offset, count]| {
            let [offset, count] = [offset, count].map(|x| code.resize(x, ty));
            code.and(code.shift_right(base, offset), mask(count))
        }),
        _ => cx.each(inst, |code, [base, offset, count]| {
            let [offset, count] = [offset, count].map(|x| code.resize(x, ty));
            let below = width_less(count);
            let at_top = code.shift_left(base, code.sub(below, offset));
            unless_empty(count, code.signed_shift_right(at_top, below))
        }),
    }
}

pub fn integer_dot(cx: &Context, inst: &Instruction) -> Result<Values> {
    let (code, ty) = (cx.code, cx.code_type(inst.ty())?);
    let components = |at: usize, is_signed: bool| -> Result<Values> {
        let sign = if is_signed { Sign::Signed } else { Sign::Unsigned };
        let mut values = cx.operand(inst.id_at(at), sign)?;
        if let [packed] = values[..] {
            values = (0..4).map(|at| field(code, sign, packed, 8 * at, 8)).collect();
        }
        Ok(values.into_iter().map(|value| widen(code, sign, value, ty)).collect())
    };
    let (left, right) =
        (components(0, inst.op() != Op::UDot)?, components(1, inst.op() == Op::SDot)?);
    let products: Values = left.into_iter().zip(right).map(|(a, b)| code.mul(a, b)).collect();
    Ok(cx.wrap(inst.ty()?, smallvec![reduce(code, Binary::Add, &products)]))
}

pub fn widen(code: &Builder, sign: Sign, value: Value, ty: Type) -> Value {
    match sign {
        Sign::Signed => code.resize_signed(value, ty),
        Sign::Unsigned => code.resize(value, ty),
    }
}

/// `count` bits of a 32-bit word, from bit `offset` up.
pub fn field(code: &Builder, sign: Sign, word: Value, offset: u32, count: u32) -> Value {
    match sign {
        Sign::Signed => {
            let at_top = code.shift_left(word, code.int(32 - offset - count));
            code.signed_shift_right(at_top, code.int(32 - count))
        }
        Sign::Unsigned if offset + count == 32 => code.shift_right(word, code.int(offset)),
        Sign::Unsigned => {
            code.and(code.shift_right(word, code.int(offset)), code.int((1 << count) - 1))
        }
    }
}

/// The index of the highest bit that `search` finds, or -1. DXIL counts from the top.
pub fn highest_bit(code: &Builder, search: Intrinsic, value: Value) -> Value {
    let from_top = code.apply(search, &[value]);
    let index = code.sub(code.int(code.type_of(value).bits() - 1), from_top);
    code.select(code.equals(from_top, u32::MAX), code.int(u32::MAX), index)
}

/// The high half of a product, from half-width pieces, so that no wider integer is needed.
fn high_product(code: &Builder, sign: Sign, a: Value, b: Value) -> Value {
    let ty = code.type_of(a);
    let half = code.scalar(ty, (ty.bits() / 2).into());
    let shift = if sign == Sign::Signed { Binary::SignedShiftRight } else { Binary::ShiftRight };
    let low_bits = code.scalar(ty, ty.mask() >> (ty.bits() / 2));
    let halves = |x| [code.and(x, low_bits), code.binary(shift, x, half)];
    let ([a_low, a_high], [b_low, b_high]) = (halves(a), halves(b));
    let carry = code.shift_right(code.mul(a_low, b_low), half);
    let [first_low, first_high] = halves(code.add(code.mul(a_high, b_low), carry));
    let [_, second_high] = halves(code.add(code.mul(a_low, b_high), first_low));
    code.add(code.add(code.mul(a_high, b_high), first_high), second_high)
}
