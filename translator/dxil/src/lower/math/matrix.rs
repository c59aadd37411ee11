//! Products, determinants and inverses. A matrix's scalars are in column-major order.

use crate::lower::context::Context;
use crate::lower::prelude::*;

pub fn linear_algebra(cx: &Context, inst: &Instruction) -> Result<Values> {
    let code = cx.code;
    let left = cx.scalars(inst.id_at(0))?;
    let ty = cx.type_of(inst.id_at(0))?;
    let rows = match *cx.types.shape(ty)? {
        _ if inst.op() == Op::VectorTimesMatrix => 1,
        Shape::Matrix { column, .. } => cx.types.scalar_count(column)?,
        _ => left.len(),
    };
    let row = |at: usize| left.iter().skip(at).step_by(rows).copied();
    if inst.op() == Op::Transpose {
        return Ok((0..rows).flat_map(row).collect());
    }
    let right = cx.scalars(inst.id_at(1))?;
    if inst.op() == Op::Dot {
        return Ok(smallvec![dot(code, left, right)]);
    }
    let columns = right.chunks(left.len() / rows);
    let cells = columns.flat_map(|column| (0..rows).map(move |at| (at, column)));
    Ok(cells
        .map(|(at, column)| multiply_and_add(code, &row(at).collect::<Values>(), column))
        .collect())
}

pub fn dot(code: &Builder, left: &[Value], right: &[Value]) -> Value {
    let intrinsic = match left.len() {
        2 => Intrinsic::Dot2,
        3 => Intrinsic::Dot3,
        _ => Intrinsic::Dot4,
    };
    if !(2..=4).contains(&left.len()) || code.type_of(left[0]) == Type::F64 {
        return multiply_and_add(code, left, right);
    }
    code.apply(intrinsic, &[left, right].concat())
}

fn multiply_and_add(code: &Builder, left: &[Value], right: &[Value]) -> Value {
    let rest = left.iter().zip(right).skip(1);
    rest.fold(code.mul(left[0], right[0]), |sum, (&a, &b)| {
        code.apply(Intrinsic::MultiplyAdd, &[a, b, sum])
    })
}

/// A square matrix without one column and one row.
fn minor(matrix: &[Value], column: usize, row: usize) -> Values {
    let size = matrix.len().isqrt();
    let kept = (0..matrix.len()).filter(|at| at / size != column && at % size != row);
    kept.map(|at| matrix[at]).collect()
}

/// Expands by cofactors. Clean-up later merges the products that they share.
pub fn determinant(code: &Builder, matrix: &[Value]) -> Value {
    if let [only] = matrix {
        return *only;
    }
    let term = |row: usize| code.mul(matrix[row], determinant(code, &minor(matrix, 0, row)));
    (1..matrix.len().isqrt()).fold(term(0), |sum, row| {
        if row % 2 == 0 { code.add(sum, term(row)) } else { code.sub(sum, term(row)) }
    })
}

pub fn inverse(code: &Builder, matrix: &[Value]) -> Values {
    let size = matrix.len().isqrt();
    let scale = code.div(code.like(matrix[0], 1.0), determinant(code, matrix));
    let scales = [scale, code.negate(scale)];
    let cell = |at: usize| {
        let (column, row) = (at / size, at % size);
        code.mul(determinant(code, &minor(matrix, row, column)), scales[(column + row) % 2])
    };
    (0..matrix.len()).map(cell).collect()
}
