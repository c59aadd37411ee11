//! Expressions that mix components: constructors, transposes and products.

use super::expression::{Expression, expression, wrap};
use super::maker::Maker;
use super::types::{Kind, ONE, Type};

impl Maker {
    /// A vector or matrix that no variable holds as it is.
    pub fn composite(&mut self, ty: Type) -> Expression {
        if let Some(place) = ty.is_matrix().then(|| self.place_of(ty.transposed())).flatten() {
            let text = place.text.clone();
            return transpose(expression(text, place.ty, move |lane| place.read(lane)));
        }
        let (count, part) = match ty.is_matrix() {
            true => (ty.rows, Type::vector(ty.scalar, ty.columns)),
            false => (ty.columns, ty.scalar.into()),
        };
        let parts = Vec::from_iter((0..count).map(|_| self.expression(part, 0)));
        let text = Vec::from_iter(parts.iter().map(|it| &*it.text)).join(", ");
        expression(format!("{ty}({text})"), ty, move |lane| {
            parts.iter().flat_map(|it| (it.values)(lane)).collect()
        })
    }

    /// `dot` for a scalar, and otherwise `mul` or `transpose`.
    pub fn product(&mut self, ty: Type) -> Expression {
        let (scalar, inner) = (ty.scalar, self.side());
        let has_matrices =
            self.variables.iter().any(|it| it.ty.is_matrix() && it.ty.scalar == scalar);
        // DXIL has no dot product of doubles.
        if (ty.count() > 1 && !has_matrices) || (scalar.is_float() && scalar.bits == 64) {
            return if ty.count() > 1 { self.composite(ty) } else { self.expression(ty, 0) };
        }
        if ty.is_matrix() && self.one_in(3) {
            return transpose(self.expression(ty.transposed(), 1));
        }
        // On the right of `mul`, a vector is a column.
        let is_column = !ty.is_matrix() && self.random.bool();
        let Type { rows, columns, .. } = if is_column { ty.transposed() } else { ty };
        let right = match columns {
            1 => Type::vector(scalar, inner),
            _ => Type { scalar, rows: inner, columns },
        };
        let (left, right) =
            (self.factor(Type { scalar, rows, columns: inner }), self.factor(right));
        let name = if ty.count() == 1 { "dot" } else { "mul" };
        let product =
            expression(format!("{name}({}, {})", left.text, right.text), ty, move |lane| {
                let (left, right) = ((left.values)(lane), (right.values)(lane));
                let component = |at: usize| {
                    let term = |k: usize| {
                        left[at / columns * inner + k]
                            .wrapping_mul(right[k * columns + at % columns])
                    };
                    let sum = (0..inner).map(term).fold(0, i128::wrapping_add);
                    wrap(scalar, if scalar.is_float() { sum / ONE } else { sum })
                };
                (0..ty.count()).map(component).collect()
            });
        if scalar.is_float() { product.settle(scalar) } else { product }
    }

    /// Signed factors are made so small that no sum of four products overflows.
    fn factor(&mut self, ty: Type) -> Expression {
        let (factor, shift) = (self.expression(ty, 0), ty.scalar.bits / 2 + 1);
        match ty.scalar.kind {
            Kind::Signed => {
                factor.map(&format!("($ >> (@){shift})"), ty.scalar, move |a| a >> shift)
            }
            _ => factor,
        }
    }
}

fn transpose(matrix: Expression) -> Expression {
    let Type { rows, columns, .. } = matrix.ty;
    expression(format!("transpose({})", matrix.text), matrix.ty.transposed(), move |lane| {
        let values = (matrix.values)(lane);
        (0..values.len()).map(|at| values[at % rows * columns + at / rows]).collect()
    })
}
