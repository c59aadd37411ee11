//! Operations that work component by component, each as HLSL and as arithmetic.
//!
//! In a pattern, `$` and `#` are the operands, `@` is their type, `{U}` is its unsigned twin and
//! `{B}` is its highest bit's number. An integer result is wrapped afterwards.
//!
//! None is undefined: signed numbers never overflow, divisors are positive, shifts are masked,
//! and no remainder has a negative operand.

use super::types::ONE;

pub type Unary = (&'static str, fn(i128) -> i128);
/// The function's last argument is the highest bit's number.
pub type Binary = (&'static str, fn(i128, i128, i128) -> i128);

pub const INTEGER_UNARY: &[Unary] = &[
    ("(~$)", |a| !a),
    ("($ / (@)7)", |a| a / 7),
    ("($ / (@)4)", |a| a / 4),
    ("($ >> (@)3)", |a| a >> 3),
    ("clamp($, (@)2, (@)40)", |a| a.clamp(2, 40)),
];

pub const SIGNED_UNARY: &[Unary] = &[
    ("(-($ >> (@)1))", |a| -(a >> 1)),
    ("abs($ >> (@)1)", |a| (a >> 1).abs()),
    ("((@)sign($))", i128::signum),
    ("(($ >> (@)1) / (@)-3)", |a| (a >> 1) / -3),
];

/// These are for a `uint`, or a vector of them.
pub const BIT_UNARY: &[Unary] = &[
    ("countbits($)", |a| a.count_ones().into()),
    ("reversebits($)", |a| (a as u32).reverse_bits().into()),
    ("firstbitlow($)", |a| if a == 0 { -1 } else { a.trailing_zeros().into() }),
    ("firstbithigh($)", |a| a.checked_ilog2().map_or(-1, i128::from)),
];

pub const INTEGER_BINARY: &[Binary] = &[
    ("((@)(({U})$ + ({U})#))", |a, b, _| a + b),
    ("((@)(({U})$ - ({U})#))", |a, b, _| a - b),
    ("((@)(({U})$ * ({U})#))", |a, b, _| a.wrapping_mul(b)),
    ("(($ >> (@)2) + (# >> (@)1))", |a, b, _| (a >> 2) + (b >> 1)),
    ("($ / ((# & (@)63) + (@)1))", |a, b, _| a / ((b & 63) + 1)),
    ("(($ & (@)32767) % ((# & (@)63) + (@)1))", |a, b, _| (a & 32767) % ((b & 63) + 1)),
    ("($ & #)", |a, b, _| a & b),
    ("($ | #)", |a, b, _| a | b),
    ("($ ^ #)", |a, b, _| a ^ b),
    ("((@)(({U})$ << ({U})(# & (@){B})))", |a, b, top| a << (b & top)),
    ("($ >> (# & (@){B}))", |a, b, top| a >> (b & top)),
    ("min($, #)", |a, b, _| a.min(b)),
    ("max($, #)", |a, b, _| a.max(b)),
];

/// These keep a float on its grid.
pub const FLOAT_UNARY: &[Unary] =
    &[("(-$)", |a| -a), ("abs($)", i128::abs), ("saturate($)", |a| a.clamp(0, ONE))];

/// So do these, which HLSL lacks for doubles.
pub const ROUNDINGS: &[Unary] = &[
    ("floor($)", |a| a.div_euclid(ONE) * ONE),
    ("ceil($)", |a| -(-a).div_euclid(ONE) * ONE),
    ("trunc($)", |a| a / ONE * ONE),
    ("round($)", |a| (a as f64 / ONE as f64).round_ties_even() as i128 * ONE),
    ("frac($)", |a| a.rem_euclid(ONE)),
    ("((@)sign($))", |a| a.signum() * ONE),
    ("step((@)1, $)", |a| if a < ONE { 0 } else { ONE }),
];

pub const FLOAT_BINARY: &[Binary] =
    &[("min($, #)", |a, b, _| a.min(b)), ("max($, #)", |a, b, _| a.max(b))];

/// These are exact however a compiler fuses them, but leave the grid.
pub const TERMS: &[Binary] = &[
    ("($ * #)", |a, b, _| a * b / ONE),
    ("($ + #)", |a, b, _| a + b),
    ("($ - #)", |a, b, _| a - b),
    ("($ * (@)0.25 + #)", |a, b, _| a / 4 + b),
    ("mad($, (@)-0.5, #)", |a, b, _| b - a / 2),
];

pub const COMPARISONS: &[Binary] = &[
    ("($ < #)", |a, b, _| (a < b).into()),
    ("($ <= #)", |a, b, _| (a <= b).into()),
    ("($ > #)", |a, b, _| (a > b).into()),
    ("($ >= #)", |a, b, _| (a >= b).into()),
    ("($ == #)", |a, b, _| (a == b).into()),
    ("($ != #)", |a, b, _| (a != b).into()),
];

pub const LOGIC: &[Binary] = &[
    ("($ && #)", |a, b, _| a & b),
    ("($ || #)", |a, b, _| a | b),
    ("($ != #)", |a, b, _| a ^ b),
    ("(!$ && #)", |a, b, _| (1 - a) & b),
];
