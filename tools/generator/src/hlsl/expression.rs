//! Expressions with no side effects, each as HLSL and as a function of one lane's variables.

use super::group::Lane;
use super::maker::Maker;
use super::operations::{self, Binary};
use super::types::{INT, Kind, ONE, Scalar, Type, UINT};

type Components = Box<dyn Fn(&Lane) -> Vec<i128>>;

/// A `bool` has the type `uint` here, and is 0 or 1.
pub struct Expression {
    pub text: String,
    pub ty: Type,
    pub values: Components,
}

pub fn expression(
    text: String,
    ty: Type,
    values: impl Fn(&Lane) -> Vec<i128> + 'static,
) -> Expression {
    Expression { text, ty, values: Box::new(values) }
}

pub fn literal(ty: Type, value: i128) -> Expression {
    let text = ty.scalar.literal(value);
    let text = if ty.count() > 1 { format!("(({ty}){text})") } else { text };
    expression(text, ty, move |_| vec![value; ty.count()])
}

/// Fills in the names of types, as `operations` describes them.
fn spell(pattern: &str, ty: Type) -> String {
    let unsigned = ty.of(Scalar { kind: Kind::Unsigned, ..ty.scalar });
    let pattern = pattern.replace("{U}", &unsigned.to_string()).replace('@', &ty.to_string());
    pattern.replace("{B}", &(ty.scalar.bits - 1).to_string())
}

/// Floats are left as they are, since only the shader's own code may put them on their grid.
pub fn wrap(scalar: Scalar, value: i128) -> i128 {
    if scalar.is_float() { value } else { scalar.fit(value) }
}

impl Expression {
    pub fn value(&self, lane: &Lane) -> i128 {
        (self.values)(lane)[0]
    }

    /// Applies a function to each component, and gives numbers of the type `scalar`.
    pub fn map(
        self,
        pattern: &str,
        scalar: Scalar,
        apply: impl Fn(i128) -> i128 + 'static,
    ) -> Self {
        let ty = self.ty.of(scalar);
        expression(spell(pattern, ty).replace('$', &self.text), ty, move |lane| {
            (self.values)(lane).into_iter().map(|it| wrap(scalar, apply(it))).collect()
        })
    }

    fn join(self, other: Self, (pattern, apply): Binary) -> Self {
        let text = spell(pattern, self.ty).replace('$', &self.text).replace('#', &other.text);
        let (scalar, top) = (self.ty.scalar, i128::from(self.ty.scalar.bits - 1));
        expression(text, self.ty, move |lane| {
            let pairs = (self.values)(lane).into_iter().zip((other.values)(lane));
            pairs.map(|(a, b)| wrap(scalar, apply(a, b, top))).collect()
        })
    }

    /// Clamps floats, and cuts them to the grid of `scalar`.
    pub fn settle(self, scalar: Scalar) -> Self {
        let ((steps, limit), from, whole) = (scalar.grid(), self.ty, self.ty.of(INT));
        let (clamped, step) =
            (format!("clamp($, ({from})-{limit}, ({from}){limit})"), 1.0 / steps as f64);
        let pattern = format!("((@)({whole})({clamped} * ({from}){steps}) * (@){step:?})");
        self.map(&pattern, scalar, move |value| scalar.fit(value))
    }

    /// A cast that is exact, or that wraps.
    pub fn convert(self, to: Scalar) -> Self {
        let (ty, from) = (self.ty, self.ty.scalar);
        match (from.kind, to.kind) {
            (Kind::Float, Kind::Float) if to.bits < from.bits => self.settle(to),
            (Kind::Float, Kind::Signed) => self.map("((@)$)", to, |a| a / ONE),
            (Kind::Float, Kind::Unsigned) => self.map("((@)abs($))", to, |a| a.abs() / ONE),
            (Kind::Unsigned | Kind::Signed, Kind::Float) => {
                let kept = to.grid().1.ilog2() + u32::from(from.kind == Kind::Signed);
                let shift = from.bits - kept;
                self.map(&format!("((@)($ >> ({ty}){shift}))"), to, move |a| (a >> shift) * ONE)
            }
            _ => self.map("((@)$)", to, |a| a),
        }
    }
}

impl Maker {
    /// If it is of floats, they are on their grid.
    pub fn expression(&mut self, ty: Type, depth: u32) -> Expression {
        let (scalar, below) = (ty.scalar, depth.saturating_sub(1));
        match self.random.u8(if depth == 0 { 0..1 } else { 0..14 }) {
            0 => self.leaf(ty),
            1 | 2 => {
                let from = self.scalar();
                self.expression(ty.of(from), below).convert(scalar)
            }
            3 => self.choice(ty, below),
            4 if ty == UINT.into() => self.bool(below).map("((uint)$)", UINT, |a| a),
            4 | 5 => self.product(ty),
            6 | 7 if ty.count() > 1 => self.product(ty),
            6..9 => self.unary(ty, below),
            _ if !scalar.is_float() => self.binary(operations::INTEGER_BINARY, ty, below),
            9 => self.binary(operations::FLOAT_BINARY, ty, below),
            _ => self.binary(operations::TERMS, ty, below).settle(scalar),
        }
    }

    fn leaf(&mut self, ty: Type) -> Expression {
        if ty == UINT.into()
            && let Some(&cell) = self.random.choice(&self.scope.counters)
            && self.one_in(4)
        {
            return expression(format!("n{cell}"), ty, move |lane| vec![lane[cell]]);
        }
        match self.place_of(ty) {
            Some(place) if !self.one_in(12) => {
                expression(place.text.clone(), ty, move |lane| place.read(lane))
            }
            None if ty.count() > 1 => self.composite(ty),
            _ => {
                let (any, top) = (ty.scalar.random(&mut self.random), 1 << (ty.scalar.bits - 1));
                let value = match ty.scalar.kind {
                    Kind::Float => self.pick(&[0, ONE, -ONE, ONE / 2, any, any]),
                    _ => self.pick(&[0, 1, 2, 31, -1, top - 1, top + 1, any]),
                };
                literal(ty, ty.scalar.fit(value))
            }
        }
    }

    fn unary(&mut self, ty: Type, depth: u32) -> Expression {
        let (common, own): (_, &[_]) = match ty.scalar {
            Scalar { kind: Kind::Float, bits: 64 } => (operations::FLOAT_UNARY, &[]),
            Scalar { kind: Kind::Float, .. } => (operations::FLOAT_UNARY, operations::ROUNDINGS),
            Scalar { kind: Kind::Signed, .. } => {
                (operations::INTEGER_UNARY, operations::SIGNED_UNARY)
            }
            UINT if !ty.is_matrix() => (operations::INTEGER_UNARY, operations::BIT_UNARY),
            _ => (operations::INTEGER_UNARY, &[]),
        };
        let (pattern, apply) = self.pick(&[common, own].concat());
        self.expression(ty, depth).map(pattern, ty.scalar, apply)
    }

    fn binary(&mut self, all: &[Binary], ty: Type, depth: u32) -> Expression {
        let (left, right) = (self.expression(ty, depth), self.expression(ty, depth));
        // With few variables they are often the same, and a compiler would fold the result away.
        let right = if left.text == right.text { self.expression(ty, 1) } else { right };
        left.join(right, self.pick(all))
    }

    fn choice(&mut self, ty: Type, depth: u32) -> Expression {
        let is_by_component = !ty.is_matrix() && self.random.bool();
        let test = match is_by_component {
            true => self.binary(operations::COMPARISONS, ty, 0),
            false => self.bool(0),
        };
        let (yes, no) = (self.expression(ty, depth), self.expression(ty, depth));
        let text = match is_by_component {
            true => format!("select({}, {}, {})", test.text, yes.text, no.text),
            false => format!("({} ? {} : {})", test.text, yes.text, no.text),
        };
        expression(text, ty, move |lane| {
            let pairs = (yes.values)(lane).into_iter().zip((no.values)(lane));
            let tests = (test.values)(lane).into_iter().cycle();
            pairs.zip(tests).map(|((yes, no), test)| if test == 1 { yes } else { no }).collect()
        })
    }

    pub fn bool(&mut self, depth: u32) -> Expression {
        let (scalar, below) = (self.scalar(), depth.saturating_sub(1));
        let test = match self.random.u8(if depth == 0 { 0..5 } else { 0..8 }) {
            // One bit parts the lanes more evenly than most comparisons do.
            0..3 => {
                let bit = 1 << self.random.u32(..6);
                let pattern = format!("(($ & {bit}u) != 0u)");
                self.expression(UINT.into(), below)
                    .map(&pattern, UINT, move |a| (a & bit != 0).into())
            }
            3..6 => self.binary(operations::COMPARISONS, scalar.into(), below),
            6 => {
                let ty = Type::vector(scalar, self.side());
                let each = self.binary(operations::COMPARISONS, ty, 0);
                let (name, least) = self.pick(&[("any", 1), ("all", ty.columns as i128)]);
                expression(format!("{name}{}", each.text), ty, move |lane| {
                    vec![((each.values)(lane).iter().sum::<i128>() >= least).into()]
                })
            }
            _ => self.bool(below).join(self.bool(below), self.pick(operations::LOGIC)),
        };
        Expression { ty: UINT.into(), ..test }
    }
}
