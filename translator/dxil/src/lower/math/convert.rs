//! Conversions between numbers, and between views of the same bits.

use super::arithmetic::reduce;
use crate::lower::context::{Context, ScalarExt, Sign};
use crate::lower::prelude::*;

pub fn convert(cx: &Context, inst: &Instruction) -> Result<Values> {
    let ty = cx.code_type(inst.ty())?;
    let cast = |sign, cast| cx.each_as(sign, inst, |code, [x]| code.cast(cast, x, ty));
    match inst.op() {
        Op::ConvertFToU => cast(Sign::Unsigned, Cast::FloatToUnsigned),
        Op::ConvertFToS => cast(Sign::Unsigned, Cast::FloatToSigned),
        Op::ConvertUToF => cast(Sign::Unsigned, Cast::UnsignedToFloat),
        Op::ConvertSToF => cast(Sign::Signed, Cast::SignedToFloat),
        Op::SConvert => cx.each_as(Sign::Signed, inst, |code, [x]| code.resize_signed(x, ty)),
        Op::QuantizeToF16 => cx.each(inst, quantise),
        _ => cx.each(inst, |code, [x]| code.resize(x, ty)),
    }
}

pub fn bitcast(cx: &Context, inst: &Instruction) -> Result<Values> {
    let to = cx.types.scalar(inst.ty())?;
    let (values, from) = (cx.scalars(inst.id_at(0))?, cx.type_of(inst.id_at(0)));
    Ok(regroup_bits(cx.code, values, cx.types.scalar(from)?.bits(), to))
}

/// Cuts or joins scalars of `bits` bits into scalars of type `to`, lowest bits first.
fn regroup_bits(code: &Builder, values: &[Value], bits: u32, to: Scalar) -> Values {
    let ty = to.in_code();
    let integer = |x| code.reinterpret(x, Type::int(code.type_of(x).bits()));
    let shift = |piece: u32, width: u32| code.int(piece * width);
    if bits == to.bits() {
        values.iter().map(|&x| code.reinterpret(x, ty)).collect()
    } else if bits == 64 {
        let words: Values = values.iter().flat_map(|&x| code.split(x)).collect();
        regroup_bits(code, &words, 32, to)
    } else if to.bits() == 64 {
        let words = regroup_bits(code, values, bits, Scalar::U32);
        words.chunks(2).map(|pair| code.join(ty, [pair[0], pair[1]])).collect()
    } else if bits > to.bits() {
        let piece = |x, at| {
            let low = code.shift_right(code.resize(integer(x), Type::I32), shift(at, to.bits()));
            from_low_bits(code, low, to)
        };
        values.iter().flat_map(|&x| (0..bits / to.bits()).map(move |at| piece(x, at))).collect()
    } else {
        let place = |(at, x)| code.shift_left(code.resize(integer(x), Type::I32), shift(at, bits));
        let join = |pieces: &[Value]| {
            let placed: Values = (0..).zip(pieces.iter().copied()).map(place).collect();
            from_low_bits(code, reduce(code, Binary::Or, &placed), to)
        };
        values.chunks((to.bits() / bits) as usize).map(join).collect()
    }
}

/// The scalar of at most 32 bits that lies at the bottom of `word`.
pub fn from_low_bits(code: &Builder, word: Value, scalar: Scalar) -> Value {
    match scalar.bits() {
        8 => code.and(word, code.int(0xff)),
        bits => code.reinterpret(code.resize(word, Type::int(bits)), scalar.in_code()),
    }
}

/// `OpQuantizeToF16` flushes denormals and overflows to infinity. DXIL's conversion does neither.
fn quantise(code: &Builder, [x]: [Value; 1]) -> Value {
    let magnitude = code.apply(Intrinsic::Abs, &[x]);
    let bits = code.call(Intrinsic::FloatToHalfBits, Type::VOID, &[x]);
    let is_tiny = code.compare(Predicate::OrderedLt, magnitude, code.float(1.0 / 16384.0));
    let is_huge = code.compare(Predicate::OrderedGe, magnitude, code.float(65536.0));
    let sign = code.and(bits, code.int(0x8000));
    let bits =
        code.select(is_huge, code.or(sign, code.int(0x7c00)), code.select(is_tiny, sign, bits));
    code.call(Intrinsic::HalfBitsToFloat, Type::VOID, &[bits])
}
