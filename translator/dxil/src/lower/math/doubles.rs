//! Rounding, roots and NaN tests of doubles, which DXIL has only for smaller floats.

use crate::lower::prelude::*;

/// Applies an intrinsic of one float. For a double, roundings and roots become plain arithmetic.
pub fn apply(code: &Builder, intrinsic: Intrinsic, x: Value) -> Value {
    use Intrinsic::*;
    if code.type_of(x) == Type::F64 && matches!(intrinsic, Sqrt | InverseSqrt) {
        let root = square_root(code, x);
        return if intrinsic == Sqrt { root } else { code.div(code.like(x, 1.0), root) };
    }
    if code.type_of(x) != Type::F64
        || !matches!(intrinsic, RoundEven | Floor | Ceil | Truncate | Fraction)
    {
        return code.apply(intrinsic, &[x]);
    }
    let was_precise = code.precise.replace(true);
    let less = |a, b| code.compare(Predicate::OrderedLt, a, b);
    let (one, is_negative) = (code.like(x, 1.0), less(x, code.like(x, 0.0)));
    // A double of 2^52 or more has no fraction bits, so adding 2^52 rounds to an integer.
    let limit = code.like(x, (1u64 << 52) as f64);
    let shift = code.select(is_negative, code.negate(limit), limit);
    let has_fraction = less(code.apply(Abs, &[x]), limit);
    let nearest = code.select(has_fraction, code.sub(code.add(x, shift), shift), x);
    let floor = code.select(less(x, nearest), code.sub(nearest, one), nearest);
    let ceiling = code.select(less(nearest, x), code.add(nearest, one), nearest);
    let result = match intrinsic {
        Floor => floor,
        Ceil => ceiling,
        Truncate => code.select(is_negative, ceiling, floor),
        Fraction => code.sub(x, floor),
        _ => nearest,
    };
    code.precise.set(was_precise);
    result
}

/// Heron's method. Halving the exponent is within 7%, and each step doubles the right digits.
fn square_root(code: &Builder, x: Value) -> Value {
    let was_precise = code.precise.replace(true);
    let less = |a, b| code.compare(Predicate::OrderedLt, a, b);
    let power = |exponent| code.like(x, 2f64.powi(exponent));
    // A subnormal's exponent is no good first guess, so tiny numbers are scaled up.
    let is_tiny = less(x, power(-900));
    let scaled = code.select(is_tiny, code.mul(x, power(200)), x);
    let high =
        code.add(code.shift_right(code.split(scaled)[1], code.int(1)), code.int(0x1ff8_0000));
    let step = |root, _| code.mul(code.add(root, code.div(scaled, root)), power(-1));
    let root = (0..4).fold(code.join(Type::F64, [code.int(0), high]), step);
    let root = code.select(is_tiny, code.mul(root, power(-100)), root);
    // Zero, infinity and NaN are their own roots.
    let is_plain = code.and(less(code.like(x, 0.0), x), less(x, code.like(x, f64::INFINITY)));
    let special = code.select(less(x, code.like(x, 0.0)), code.like(x, f64::NAN), x);
    let result = code.select(is_plain, root, special);
    code.precise.set(was_precise);
    result
}

/// Tests for NaN or infinity. DXIL has no such test of a double, so that one reads the bits.
pub fn is_special(code: &Builder, test: Intrinsic, x: Value) -> Value {
    if code.type_of(x) != Type::F64 {
        return code.apply(test, &[x]);
    }
    let [low, high] = code.split(x);
    let any_low_bit = code.resize(code.is_set(low), Type::I32);
    let magnitude = code.or(code.and(high, code.int(0x7fff_ffff)), any_low_bit);
    let predicate = if test == Intrinsic::IsNan { Predicate::UnsignedGt } else { Predicate::Eq };
    code.compare(predicate, magnitude, code.int(0x7ff0_0000))
}
