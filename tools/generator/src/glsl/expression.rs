//! Expressions, each as GLSL and as a function of the variables.
//!
//! None is undefined: divisors are positive, shifts and indices are masked, and no remainder has a
//! negative operand. Floats have so few bits that each result is exact, however a compiler fuses or
//! reorders them, so they too must be equal.

use super::state::{State, small};

pub struct Expression<T> {
    pub text: String,
    pub value: Box<dyn Fn(&State) -> T>,
}

pub fn expression<T>(text: String, value: impl Fn(&State) -> T + 'static) -> Expression<T> {
    Expression { text, value: Box::new(value) }
}

impl<A: 'static> Expression<A> {
    /// `$` in the pattern stands for this expression.
    pub fn map<T: 'static>(self, pattern: &str, apply: fn(A) -> T) -> Expression<T> {
        expression(pattern.replace('$', &self.text), move |state| apply((self.value)(state)))
    }

    /// `#` stands for the other one.
    fn join<B: 'static, T: 'static>(
        self,
        other: Expression<B>,
        (pattern, apply): Binary<A, B, T>,
    ) -> Expression<T> {
        let text = pattern.replace('$', &self.text).replace('#', &other.text);
        expression(text, move |state| apply((self.value)(state), (other.value)(state)))
    }
}

type Unary<A, T> = (&'static str, fn(A) -> T);
type Binary<A, B, T> = (&'static str, fn(A, B) -> T);

const UINT_UNARY: &[Unary<u32, u32>] = &[
    ("(~$)", |a| !a),
    ("uint(bitCount($))", u32::count_ones),
    ("bitfieldReverse($)", u32::reverse_bits),
    ("uint(findLSB($))", |a| if a == 0 { !0 } else { a.trailing_zeros() }),
    ("uint(findMSB($))", |a| a.checked_ilog2().unwrap_or(!0)),
    ("bitfieldExtract($, 5, 9)", |a| a >> 5 & 511),
    ("($ / 7u)", |a| a / 7),
    ("($ % 10u)", |a| a % 10),
];

const UINT_BINARY: &[Binary<u32, u32, u32>] = &[
    ("($ + #)", u32::wrapping_add),
    ("($ - #)", u32::wrapping_sub),
    ("($ * #)", u32::wrapping_mul),
    ("($ / (# | 1u))", |a, b| a / (b | 1)),
    ("($ % ((# & 255u) + 1u))", |a, b| a % ((b & 255) + 1)),
    ("($ & #)", |a, b| a & b),
    ("($ | #)", |a, b| a | b),
    ("($ ^ #)", |a, b| a ^ b),
    ("($ << (# & 31u))", u32::wrapping_shl),
    ("($ >> (# & 31u))", u32::wrapping_shr),
    ("min($, #)", u32::min),
    ("max($, #)", u32::max),
    ("bitfieldInsert($, #, 8, 12)", |a, b| a & !0xf_ff00 | b << 8 & 0xf_ff00),
];

const INT_UNARY: &[Unary<i32, i32>] = &[
    ("(-($ >> 1))", |a| -(a >> 1)),
    ("abs($ >> 1)", |a| (a >> 1).abs()),
    ("sign($)", i32::signum),
    ("($ / 4)", |a| a / 4),
    ("($ / -3)", |a| a / -3),
    ("clamp($, -9, 40)", |a| a.clamp(-9, 40)),
    // lavapipe 26 gets `findMSB(int(x))` wrong where x is minus a power of two.
    ("findMSB($ | 1)", |a| ((a | 1) ^ a >> 31).checked_ilog2().map_or(-1, |bit| bit as i32)),
    ("bitfieldExtract($, 3, 6)", |a| a << 23 >> 26),
];

const INT_BINARY: &[Binary<i32, i32, i32>] = &[
    ("($ + #)", i32::wrapping_add),
    ("($ - #)", i32::wrapping_sub),
    ("($ * #)", i32::wrapping_mul),
    ("($ / ((# & 63) + 1))", |a, b| a / ((b & 63) + 1)),
    ("(($ & 65535) % ((# & 63) + 1))", |a, b| (a & 65535) % ((b & 63) + 1)),
    ("($ >> (# & 31))", |a, b| a >> (b & 31)),
    ("($ ^ #)", |a, b| a ^ b),
    ("min($, #)", i32::min),
    ("max($, #)", i32::max),
];

/// These keep a float a multiple of 1/8 from -64 to 64.
const SHORT_UNARY: &[Unary<f64, f64>] = &[
    ("(-$)", |a| -a),
    ("abs($)", f64::abs),
    ("floor($)", f64::floor),
    ("ceil($)", f64::ceil),
    ("trunc($)", f64::trunc),
    ("roundEven($)", f64::round_ties_even),
    ("fract($)", |a| a - a.floor()),
    ("sign($)", |a| if a == 0.0 { 0.0 } else { a.signum() }),
    ("clamp($, 0.0, 1.0)", |a| a.clamp(0.0, 1.0)),
    ("mod($, 4.0)", |a| a.rem_euclid(4.0)),
];

const SHORT_BINARY: &[Binary<f64, f64, f64>] = &[
    ("min($, #)", f64::min),
    ("max($, #)", f64::max),
    ("step($, #)", |edge, a| if a < edge { 0.0 } else { 1.0 }),
];

/// Of two such floats, these make a multiple of 1/64 of at most 4,096.
const TERMS: &[Binary<f64, f64, f64>] = &[
    ("($ * #)", |a, b| a * b),
    ("($ - #)", |a, b| a - b),
    ("($ / 4.0 + #)", |a, b| a / 4.0 + b),
    ("mix($, #, 0.25)", |a, b| a * 0.75 + b * 0.25),
    ("dot(vec2($, 2.0), vec2(0.5, #))", |a, b| a * 0.5 + 2.0 * b),
];

const SUMS: &[Binary<f64, f64, f64>] = &[("($ + #)", |a, b| a + b), ("($ - #)", |a, b| a - b)];

const LOGIC: &[Binary<bool, bool, bool>] = &[
    ("($ && #)", |a, b| a && b),
    ("($ || #)", |a, b| a || b),
    ("($ ^^ #)", |a, b| a != b),
    ("(!$ && #)", |a, b| !a && b),
];

fn comparisons<T: PartialOrd>() -> [Binary<T, T, bool>; 6] {
    [
        ("($ < #)", |a, b| a < b),
        ("($ <= #)", |a, b| a <= b),
        ("($ > #)", |a, b| a > b),
        ("($ >= #)", |a, b| a >= b),
        ("($ == #)", |a, b| a == b),
        ("($ != #)", |a, b| a != b),
    ]
}

pub struct Maker {
    pub random: fastrand::Rng,
    /// How many loops enclose what is being made.
    pub loops: usize,
    /// It keeps the names of one program's functions apart from another's.
    pub seed: u64,
    /// The functions that the program calls, each after those that it calls itself.
    pub helpers: Vec<String>,
}

impl Maker {
    fn pick<T: Copy>(&mut self, all: &[T]) -> T {
        all[self.random.usize(..all.len())]
    }

    fn unary<A: 'static>(&mut self, all: &[Unary<A, A>], operand: Expression<A>) -> Expression<A> {
        let (pattern, apply) = self.pick(all);
        operand.map(pattern, apply)
    }

    fn binary<A: 'static, T: 'static>(
        &mut self,
        all: &[Binary<A, A, T>],
        operand: fn(&mut Self, u32) -> Expression<A>,
        depth: u32,
    ) -> Expression<T> {
        operand(self, depth).join(operand(self, depth), self.pick(all))
    }

    fn choice<T: 'static>(
        &mut self,
        operand: fn(&mut Self, u32) -> Expression<T>,
        depth: u32,
    ) -> Expression<T> {
        let (test, yes, no) = (self.bool(depth), operand(self, depth), operand(self, depth));
        let text = format!("({} ? {} : {})", test.text, yes.text, no.text);
        expression(text, move |it| if (test.value)(it) { (yes.value)(it) } else { (no.value)(it) })
    }

    /// Constant, or known only when it runs.
    pub fn index(&mut self, length: usize) -> Expression<usize> {
        let (constant, variable) = (self.random.usize(..length), self.random.usize(..3));
        match self.random.u8(..3) {
            0 => expression(format!("u{variable} % {length}u"), move |it| {
                it.uints[variable] as usize % length
            }),
            1 if self.loops > 0 => {
                let level = self.random.usize(..self.loops);
                expression(format!("n{level} % {length}u"), move |it| {
                    it.counters[level] as usize % length
                })
            }
            _ => expression(constant.to_string(), move |_| constant),
        }
    }

    fn element<T>(
        &mut self,
        pattern: &str,
        length: usize,
        read: impl Fn(&State, usize) -> T + 'static,
    ) -> Expression<T> {
        let Expression { text, value } = self.index(length);
        expression(pattern.replace('$', &text), move |state| read(state, value(state)))
    }

    pub fn uint(&mut self, depth: u32) -> Expression<u32> {
        let below = depth.saturating_sub(1);
        match self.random.u8(if depth == 0 { 0..7 } else { 5..16 }) {
            0 => {
                let any = self.random.u32(..);
                let value = self.pick(&[0, 1, 2, 3, 31, 1 << 31, !0, any]);
                expression(format!("{value}u"), move |_| value)
            }
            1 => self.element("list[$]", 4, |it, at| it.list[at]),
            2 => self.element("items[$].pair.y", 3, |it, at| it.items[at].pair[1]),
            3 => self.element("items[1].pair[$]", 2, |it, at| it.items[1].pair[at]),
            4 if self.loops > 0 => {
                let level = self.random.usize(..self.loops);
                expression(format!("n{level}"), move |it| it.counters[level])
            }
            4..7 => {
                let at = self.random.usize(..3);
                expression(format!("u{at}"), move |it| it.uints[at])
            }
            7 => self.int(below).map("uint($)", |a| a as u32),
            8 => self.float(below).map("uint(abs($))", |a| a.abs() as u32),
            9 => self.bool(below).map("uint($)", u32::from),
            10 => self.choice(Self::uint, below),
            11 => {
                let operand = self.uint(below);
                self.unary(UINT_UNARY, operand)
            }
            _ => self.binary(UINT_BINARY, Self::uint, below),
        }
    }

    pub fn int(&mut self, depth: u32) -> Expression<i32> {
        let below = depth.saturating_sub(1);
        match self.random.u8(if depth == 0 { 0..4 } else { 3..12 }) {
            0 => {
                let value = self.pick(&[0, 1, -1, 5, -20, i32::MAX, -i32::MAX]);
                expression(format!("({value})"), move |_| value)
            }
            1 => self.element("items[$].count", 3, |it, at| it.items[at].count),
            2 | 3 => {
                let at = self.random.usize(..2);
                expression(format!("i{at}"), move |it| it.ints[at])
            }
            4 => self.uint(below).map("int($)", |a| a as i32),
            5 => self.float(below).map("int($)", |a| a as i32),
            6 => self.choice(Self::int, below),
            7 | 8 => {
                let operand = self.int(below);
                self.unary(INT_UNARY, operand)
            }
            _ => self.binary(INT_BINARY, Self::int, below),
        }
    }

    /// A multiple of 1/8 from -64 to 64.
    fn short(&mut self, depth: u32) -> Expression<f64> {
        let below = depth.saturating_sub(1);
        match self.random.u8(if depth == 0 { 0..4 } else { 2..11 }) {
            0 => {
                let value = self.pick(&[0.0, 1.0, -1.0, 0.5, 2.0, -3.375, 17.125]);
                expression(format!("({value:?})"), move |_| value)
            }
            1 => self.element("items[$].size", 3, |it, at| it.items[at].size),
            2 | 3 => {
                let at = self.random.usize(..2);
                expression(format!("f{at}"), move |it| it.floats[at])
            }
            4 => self.int(below).map("small($)", small),
            5 => self.uint(below).map("float($ & 63u)", |a| f64::from(a & 63)),
            6 => self.choice(Self::short, below),
            7 => self.binary(SHORT_BINARY, Self::short, below),
            _ => {
                let operand = self.short(below);
                self.unary(SHORT_UNARY, operand)
            }
        }
    }

    /// A multiple of 1/64 of at most 8,192, which takes 20 bits.
    pub fn float(&mut self, depth: u32) -> Expression<f64> {
        let term = |maker: &mut Self, depth| maker.binary(TERMS, Self::short, depth);
        match self.random.u32(..=depth.min(2)) {
            0 => self.short(depth),
            1 => term(self, depth - 1),
            _ => self.binary(SUMS, term, depth - 2),
        }
    }

    pub fn bool(&mut self, depth: u32) -> Expression<bool> {
        let below = depth.saturating_sub(1);
        match self.random.u8(if depth == 0 { 0..4 } else { 0..6 }) {
            0 => self.binary(&comparisons(), Self::uint, below),
            1 => self.binary(&comparisons(), Self::int, below),
            2 => self.binary(&comparisons(), Self::float, below),
            3 => self.uint(below).map("(($ & 2u) != 0u)", |a| a & 2 != 0),
            _ => self.binary(LOGIC, Self::bool, below),
        }
    }
}
