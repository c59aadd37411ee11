//! The GLSL.std.450 functions that pack floats into words, or take a float apart.

use rspirv::spirv::GlslStd450Op as Glsl;

use super::arithmetic::reduce;
use super::doubles;
use super::extended::clamp;
use super::integer::field;
use crate::lower::context::{Context, Sign};
use crate::lower::prelude::*;

pub fn packing(cx: &Context, inst: &Instruction, function: Glsl) -> Result<Values> {
    use Glsl::*;
    let code = cx.code;
    let argument = cx.scalars(inst.id_at(2))?;
    let bits = match function {
        PackSnorm4x8 | PackUnorm4x8 | UnpackSnorm4x8 | UnpackUnorm4x8 => 8,
        _ => 16,
    };
    let (sign, lowest, scale) = match function {
        PackSnorm4x8 | PackSnorm2x16 | UnpackSnorm4x8 | UnpackSnorm2x16 => {
            (Sign::Signed, -1.0, (1 << (bits - 1)) - 1)
        }
        _ => (Sign::Unsigned, 0.0, (1 << bits) - 1),
    };
    let scale = code.float(f64::from(scale));
    let pack = |encode: &dyn Fn(Value) -> Value| {
        let place = |(at, &x)| code.shift_left(encode(x), code.int(at * bits));
        let fields: Values = (0u32..).zip(argument).map(place).collect();
        smallvec![reduce(code, Binary::Or, &fields)]
    };
    let fields = (0..32 / bits).map(|at| field(code, sign, argument[0], at * bits, bits));
    Ok(match function {
        PackDouble2x32 => smallvec![code.join(Type::F64, [argument[0], argument[1]])],
        UnpackDouble2x32 => code.split(argument[0]).into_iter().collect(),
        PackHalf2x16 => pack(&|x| code.call(Intrinsic::FloatToHalfBits, Type::VOID, &[x])),
        UnpackHalf2x16 => {
            fields.map(|x| code.call(Intrinsic::HalfBitsToFloat, Type::VOID, &[x])).collect()
        }
        PackSnorm4x8 | PackUnorm4x8 | PackSnorm2x16 | PackUnorm2x16 => pack(&|x| {
            let scaled = code.mul(clamp(code, [x, code.float(lowest), code.float(1.0)]), scale);
            let rounded = code.apply(Intrinsic::RoundEven, &[scaled]);
            let integer = code.cast(Cast::FloatToSigned, rounded, Type::I32);
            code.and(integer, code.int((1 << bits) - 1))
        }),
        UnpackUnorm4x8 | UnpackUnorm2x16 => fields
            .map(|x| code.div(code.cast(Cast::UnsignedToFloat, x, Type::F32), scale))
            .collect(),
        _ => fields
            .map(|x| code.div(code.cast(Cast::SignedToFloat, x, Type::F32), scale))
            .map(|x| code.apply(Intrinsic::FloatMax, &[x, code.float(lowest)]))
            .collect(),
    })
}

/// The two results of `modf` or `frexp` for one float.
pub fn split_float(code: &Builder, function: Glsl, x: Value) -> (Value, Value) {
    if matches!(function, Glsl::Frexp | Glsl::FrexpStruct) {
        return significand_and_exponent(code, x);
    }
    let whole = doubles::apply(code, Intrinsic::Truncate, x);
    (code.sub(x, whole), whole)
}

/// Where the exponent lies in the top word of a 32-bit or 64-bit float: its shift and its bias.
fn exponent_field(ty: Type) -> (u32, u32) {
    if ty == Type::F64 { (20, 1023) } else { (23, 127) }
}

fn significand_and_exponent(code: &Builder, x: Value) -> (Value, Value) {
    let ty = code.type_of(x);
    let (shift, bias) = exponent_field(ty);
    let [low, top] = match ty {
        Type::F64 => code.split(x),
        _ => [code.reinterpret(code.resize(x, Type::F32), Type::I32); 2],
    };
    let biased = field(code, Sign::Unsigned, top, shift, 31 - shift);
    let rest = code.and(top, code.int(!((2 * bias + 1) << shift)));
    let top = code.or(rest, code.int((bias - 1) << shift));
    let significand = match ty {
        Type::F64 => code.join(ty, [low, top]),
        _ => code.resize(code.reinterpret(top, Type::F32), ty),
    };
    let is_normal = code.is_set(biased);
    (
        code.select(is_normal, significand, code.like(x, 0.0)),
        code.select(is_normal, code.sub(biased, code.int(bias - 1)), code.int(0)),
    )
}

/// `ldexp`, in two exact steps, since the whole factor may be too large for a float.
pub fn scale_by_power_of_two(code: &Builder, [x, exponent]: [Value; 2]) -> Value {
    let ty = code.type_of(x);
    let (shift, bias) = exponent_field(ty);
    let exponent = code.resize_signed(exponent, Type::I32);
    let least = code.int((2 - 2 * bias as i32) as u32);
    let exponent = code.select(code.compare(Predicate::SignedLt, exponent, least), least, exponent);
    let half = code.signed_shift_right(exponent, code.int(1));
    let was_precise = code.precise.replace(true);
    let wide = if ty == Type::F64 { x } else { code.resize(x, Type::F32) };
    let scaled = [half, code.sub(exponent, half)].into_iter().fold(wide, |x, exponent| {
        let top = code.shift_left(code.add(exponent, code.int(bias)), code.int(shift));
        let factor = match ty {
            Type::F64 => code.join(ty, [code.int(0), top]),
            _ => code.reinterpret(top, Type::F32),
        };
        code.mul(x, factor)
    });
    code.precise.set(was_precise);
    code.resize(scaled, ty)
}
