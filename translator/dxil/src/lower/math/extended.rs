//! Extended instruction sets: GLSL.std.450, AMD's minimum and maximum, and debug information.

use std::f64::consts::{FRAC_PI_2, LN_2, LOG2_E, PI};

use rspirv::spirv::GlslStd450Op as Glsl;

use super::doubles;
use super::integer::highest_bit;
use super::matrix::{determinant, dot, inverse};
use super::packing::{packing, scale_by_power_of_two};
use crate::lower::context::{Context, Sign};
use crate::lower::prelude::*;

pub fn extended(cx: &Context, inst: &Instruction) -> Result<Values> {
    match (cx.spirv.string(inst.id_at(0)?)?, Glsl::from_u32(inst.literal_at(1)?)) {
        ("GLSL.std.450", Some(function)) => glsl(cx, inst, function),
        ("SPV_AMD_shader_trinary_minmax", _) => trinary_min_max(cx, inst),
        ("NonSemantic.DebugPrintf", _) => {
            cx.warn("Direct3D has no debugPrintf, so the call is dropped");
            Ok(Values::new())
        }
        (set, _) if set.starts_with("NonSemantic.") || set.contains("DebugInfo") => {
            Ok(Values::new())
        }
        (set, _) => unsupported(format!("the instruction set {set}")),
    }
}

/// The least, greatest and middle of three, each for floats, unsigned and signed integers.
fn trinary_min_max(cx: &Context, inst: &Instruction) -> Result<Values> {
    use Intrinsic::*;
    let number = inst.literal_at(1)?.wrapping_sub(1);
    let (sign, min, max) = match number % 3 {
        0 => (Sign::Unsigned, FloatMin, FloatMax),
        1 => (Sign::Unsigned, UnsignedMin, UnsignedMax),
        _ => (Sign::Signed, SignedMin, SignedMax),
    };
    cx.each_as(sign, inst, |code, [a, b, c]| {
        let (least, most) = (code.apply(min, &[a, b]), code.apply(max, &[a, b]));
        match number / 3 {
            0 => code.apply(min, &[least, c]),
            1 => code.apply(max, &[most, c]),
            _ => code.apply(max, &[least, code.apply(min, &[most, c])]),
        }
    })
}

fn glsl(cx: &Context, inst: &Instruction, function: Glsl) -> Result<Values> {
    use Glsl::*;
    if let Some(intrinsic) = unary_intrinsic(function) {
        return cx.each(inst, |code, [x]| doubles::apply(code, intrinsic, x));
    }
    match function {
        PackSnorm4x8 | PackUnorm4x8 | PackSnorm2x16 | PackUnorm2x16 | PackHalf2x16
        | PackDouble2x32 | UnpackSnorm2x16 | UnpackUnorm2x16 | UnpackHalf2x16 | UnpackSnorm4x8
        | UnpackUnorm4x8 | UnpackDouble2x32 => packing(cx, inst, function),
        Length | Distance | Cross | Normalize | FaceForward | Reflect | Refract | Determinant
        | MatrixInverse => geometric(cx, inst, function),
        SAbs | SSign | UMin | SMin | UMax | SMax | UClamp | SClamp | FindILsb | FindSMsb
        | FindUMsb => on_integers(cx, inst, function),
        _ => on_floats(cx, inst, function),
    }
}

fn on_floats(cx: &Context, inst: &Instruction, function: Glsl) -> Result<Values> {
    use Glsl::*;
    let scaled = |factor| cx.each(inst, |code, [x]| code.mul(x, code.like(x, factor)));
    match function {
        Radians => scaled(PI / 180.0),
        Degrees => scaled(180.0 / PI),
        FSign => cx.each(inst, |code, [x]| sign(code, Predicate::OrderedLt, x)),
        Exp => cx.each(inst, |code, [x]| {
            code.apply(Intrinsic::Exp2, &[code.mul(x, code.like(x, LOG2_E))])
        }),
        Log => cx.each(inst, |code, [x]| logarithm(code, x)),
        Pow => cx.each(inst, power),
        Atan2 => cx.each(inst, angle),
        Asinh | Acosh => cx.each(inst, |code, [x]| {
            let offset = code.like(x, if function == Asinh { 1.0 } else { -1.0 });
            let root = code.apply(Intrinsic::Sqrt, &[code.add(code.mul(x, x), offset)]);
            let result = logarithm(code, code.add(code.apply(Intrinsic::Abs, &[x]), root));
            code.select(is_negative(code, x), code.negate(result), result)
        }),
        Atanh => cx.each(inst, |code, [x]| {
            let one = code.like(x, 1.0);
            let ratio = code.div(code.add(one, x), code.sub(one, x));
            code.mul(logarithm(code, ratio), code.like(x, 0.5))
        }),
        // DXIL's minimum and maximum drop a NaN, which `NMin` demands and `FMin` allows.
        FMin | NMin => cx.each(inst, |code, ab: [_; 2]| code.apply(Intrinsic::FloatMin, &ab)),
        FMax | NMax => cx.each(inst, |code, ab: [_; 2]| code.apply(Intrinsic::FloatMax, &ab)),
        FClamp | NClamp => cx.each(inst, clamp),
        FMix => cx.each(inst, |code, [x, y, a]| code.add(x, code.mul(a, code.sub(y, x)))),
        Step => cx.each(inst, |code, [edge, x]| {
            let below = code.compare(Predicate::OrderedLt, x, edge);
            code.select(below, code.like(x, 0.0), code.like(x, 1.0))
        }),
        SmoothStep => cx.each(inst, |code, [from, to, x]| {
            let t = code.div(code.sub(x, from), code.sub(to, from));
            let t = code.apply(Intrinsic::Saturate, &[t]);
            code.mul(code.mul(t, t), code.sub(code.like(t, 3.0), code.mul(t, code.like(t, 2.0))))
        }),
        Fma => cx.each(inst, |code, abc: [_; 3]| match code.type_of(abc[0]) {
            Type::F64 => code.apply(Intrinsic::FusedMultiplyAdd, &abc),
            _ => code.apply(Intrinsic::MultiplyAdd, &abc),
        }),
        Ldexp => cx.each_as(Sign::Signed, inst, scale_by_power_of_two),
        _ => unsupported(format!("the function {function:?}")),
    }
}

fn on_integers(cx: &Context, inst: &Instruction, function: Glsl) -> Result<Values> {
    use Glsl::*;
    let (signedness, least, most) = match function {
        SAbs | SSign | SMin | SMax | SClamp | FindSMsb => {
            (Sign::Signed, Intrinsic::SignedMin, Intrinsic::SignedMax)
        }
        _ => (Sign::Unsigned, Intrinsic::UnsignedMin, Intrinsic::UnsignedMax),
    };
    let ty = cx.code_type(inst.ty())?;
    match function {
        UMin | SMin => cx.each_as(signedness, inst, |code, ab: [_; 2]| code.apply(least, &ab)),
        UMax | SMax => cx.each_as(signedness, inst, |code, ab: [_; 2]| code.apply(most, &ab)),
        UClamp | SClamp => cx.each_as(signedness, inst, |code, [x, low, high]| {
            code.apply(least, &[code.apply(most, &[x, low]), high])
        }),
        _ => cx.each_as(signedness, inst, |code, [x]| {
            let result = match function {
                SAbs => code.apply(most, &[x, code.negate(x)]),
                SSign => sign(code, Predicate::SignedLt, x),
                FindILsb => code.apply(Intrinsic::FirstBitLow, &[x]),
                FindSMsb => highest_bit(code, Intrinsic::FirstBitSignedHigh, x),
                _ => highest_bit(code, Intrinsic::FirstBitHigh, x),
            };
            code.resize_signed(result, ty)
        }),
    }
}

fn geometric(cx: &Context, inst: &Instruction, function: Glsl) -> Result<Values> {
    let code = cx.code;
    let argument = |at: usize| cx.scalars(inst.id_at(2 + at));
    let first = argument(0)?;
    let constant = |number| code.like(first[0], number);
    match function {
        Glsl::Determinant => Ok(smallvec![determinant(code, first)]),
        Glsl::MatrixInverse => Ok(inverse(code, first)),
        Glsl::Length => Ok(smallvec![length(code, first)]),
        Glsl::Distance => {
            let between = first.iter().zip(argument(1)?).map(|(&a, &b)| code.sub(a, b));
            Ok(smallvec![length(code, &between.collect::<Values>())])
        }
        Glsl::Cross => {
            let second = argument(1)?;
            let product = |a: usize, b: usize| code.mul(first[a % 3], second[b % 3]);
            Ok((0..3)
                .map(|at| code.sub(product(at + 1, at + 2), product(at + 2, at + 1)))
                .collect())
        }
        Glsl::Normalize => {
            let scale = doubles::apply(code, Intrinsic::InverseSqrt, dot(code, first, first));
            cx.each(inst, |code, [x]| code.mul(x, scale))
        }
        Glsl::FaceForward => {
            let faces = is_negative(code, dot(code, argument(2)?, argument(1)?));
            cx.each(inst, |code, [normal]| code.select(faces, normal, code.negate(normal)))
        }
        Glsl::Reflect => {
            let scale = code.mul(dot(code, first, argument(1)?), constant(2.0));
            cx.each(inst, |code, [ray, normal]| code.sub(ray, code.mul(normal, scale)))
        }
        _ => {
            let ratio = code.resize(argument(2)?[0], code.type_of(first[0]));
            let cosine = dot(code, first, argument(1)?);
            let sine_squared = code.sub(constant(1.0), code.mul(cosine, cosine));
            let k = code.sub(constant(1.0), code.mul(code.mul(ratio, ratio), sine_squared));
            let scale = code.add(code.mul(ratio, cosine), doubles::apply(code, Intrinsic::Sqrt, k));
            cx.each(inst, |code, [ray, normal]| {
                let bent = code.sub(code.mul(ray, ratio), code.mul(normal, scale));
                code.select(is_negative(code, k), constant(0.0), bent)
            })
        }
    }
}

/// The functions that are one intrinsic of one argument.
fn unary_intrinsic(function: Glsl) -> Option<Intrinsic> {
    use Intrinsic::*;
    Some(match function {
        Glsl::Round | Glsl::RoundEven => RoundEven,
        Glsl::Trunc => Truncate,
        Glsl::FAbs => Abs,
        Glsl::Floor => Floor,
        Glsl::Ceil => Ceil,
        Glsl::Fract => Fraction,
        Glsl::Sin => Sin,
        Glsl::Cos => Cos,
        Glsl::Tan => Tan,
        Glsl::Asin => Asin,
        Glsl::Acos => Acos,
        Glsl::Atan => Atan,
        Glsl::Sinh => Sinh,
        Glsl::Cosh => Cosh,
        Glsl::Tanh => Tanh,
        Glsl::Exp2 => Exp2,
        Glsl::Log2 => Log2,
        Glsl::Sqrt => Sqrt,
        Glsl::InverseSqrt => InverseSqrt,
        _ => return None,
    })
}

fn is_negative(code: &Builder, x: Value) -> Value {
    code.compare(Predicate::OrderedLt, x, code.like(x, 0.0))
}

fn sign(code: &Builder, less: Predicate, x: Value) -> Value {
    let zero = code.like(x, 0.0);
    let unless_positive = code.select(code.compare(less, x, zero), code.like(x, -1.0), zero);
    code.select(code.compare(less, zero, x), code.like(x, 1.0), unless_positive)
}

pub fn clamp(code: &Builder, [x, low, high]: [Value; 3]) -> Value {
    if [low, high] == [0.0, 1.0].map(|bound| code.like(x, bound)) {
        return code.apply(Intrinsic::Saturate, &[x]);
    }
    code.apply(Intrinsic::FloatMin, &[code.apply(Intrinsic::FloatMax, &[x, low]), high])
}

fn logarithm(code: &Builder, x: Value) -> Value {
    code.mul(code.apply(Intrinsic::Log2, &[x]), code.like(x, LN_2))
}

/// `pow(x, 2)` is `x * x`, as in DXC and most drivers. Shaders rely on that for a negative `x`.
fn power(code: &Builder, [base, exponent]: [Value; 2]) -> Value {
    if exponent == code.like(exponent, 2.0) {
        return code.mul(base, base);
    }
    if exponent == code.like(exponent, 1.0) {
        return base;
    }
    code.apply(Intrinsic::Exp2, &[code.mul(code.apply(Intrinsic::Log2, &[base]), exponent)])
}

fn angle(code: &Builder, [y, x]: [Value; 2]) -> Value {
    let slope = code.apply(Intrinsic::Atan, &[code.div(y, x)]);
    let towards_y =
        |turn: f64| code.select(is_negative(code, y), code.like(y, -turn), code.like(y, turn));
    let off_axis = code.select(is_negative(code, x), code.add(slope, towards_y(PI)), slope);
    let on_axis = code.compare(Predicate::OrderedEq, x, code.like(x, 0.0));
    code.select(on_axis, towards_y(FRAC_PI_2), off_axis)
}

fn length(code: &Builder, vector: &[Value]) -> Value {
    if let [x] = vector {
        return code.apply(Intrinsic::Abs, &[*x]);
    }
    doubles::apply(code, Intrinsic::Sqrt, dot(code, vector, vector))
}
