//! Arithmetic, comparisons and logic, component by component.

use rspirv::spirv::{Op, Word};
use smallvec::smallvec;

use super::doubles::{self, is_special};
use super::source::Inst;
use super::types::Shape;
use super::{Lowering, Result};
use crate::llvm::{Binary, Builder, Intrinsic, Predicate, Value, Values};

/// How an instruction takes the top bit of an integer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sign {
    Unsigned,
    Signed,
}

impl Lowering<'_> {
    /// An operand's scalars, with 8-bit integers extended as `sign` says.
    pub fn operand(&self, id: Word, sign: Sign) -> Result<Values> {
        let (code, scalars) = (self.code, self.scalars(id)?.iter().copied());
        if sign == Sign::Signed && self.is_bytes(self.type_of(id)) {
            let spare = code.int(24);
            return Ok(scalars
                .map(|x| code.signed_shift_right(code.shift_left(x, spare), spare))
                .collect());
        }
        Ok(scalars.collect())
    }

    fn is_bytes(&self, ty: Word) -> bool {
        let element = self.types.shape(ty).ok().and_then(|it| it.sequence()).map_or(ty, |it| it.0);
        matches!(self.types.shape(element), Ok(Shape::Scalar(scalar)) if scalar.bits == 8)
    }

    /// Cuts the results of type `ty` back to 8 bits, if that is their width.
    pub fn wrap(&self, ty: Word, mut values: Values) -> Values {
        if self.is_bytes(ty) {
            values.iter_mut().for_each(|value| *value = self.code.and(*value, self.code.int(0xff)));
        }
        values
    }

    /// Applies `formula` across the components of the first `N` operands. A scalar is repeated.
    pub fn each<const N: usize>(
        &self,
        inst: Inst,
        formula: impl Fn(&Builder, [Value; N]) -> Value,
    ) -> Result<Values> {
        self.each_as(Sign::Unsigned, inst, formula)
    }

    pub fn each_as<const N: usize>(
        &self,
        sign: Sign,
        inst: Inst,
        formula: impl Fn(&Builder, [Value; N]) -> Value,
    ) -> Result<Values> {
        let operands = self.arguments::<N>(sign, inst)?;
        let component = |at: usize| operands.each_ref().map(|values| values[at % values.len()]);
        let results =
            (0..self.types.scalar_count(inst.ty())).map(|at| formula(self.code, component(at)));
        Ok(self.wrap(inst.ty(), results.collect()))
    }

    /// The first `N` operands, which for an extended instruction follow its set and number.
    pub fn arguments<const N: usize>(&self, sign: Sign, inst: Inst) -> Result<[Values; N]> {
        let first = if inst.op() == Op::ExtInst { 2 } else { 0 };
        let mut operands = [(); N].map(|()| Values::new());
        for (operand, at) in operands.iter_mut().zip(first..) {
            *operand = self.operand(inst.word(at), sign)?;
        }
        Ok(operands)
    }

    pub fn arithmetic(&self, inst: Inst) -> Result<Values> {
        use Op::*;
        if let Some(predicate) = predicate(inst.op()) {
            let is_signed = predicate as u32 >= Predicate::SignedGt as u32;
            let sign = if is_signed { Sign::Signed } else { Sign::Unsigned };
            return self.each_as(sign, inst, |code, [a, b]| code.compare(predicate, a, b));
        }
        if let Some((operator, sign)) = operator(inst.op()) {
            // Only a shift's operands can differ in width.
            return self.each_as(sign, inst, |code, [a, b]| {
                code.binary(operator, a, code.resize(b, code.type_of(a)))
            });
        }
        match inst.op() {
            SNegate | FNegate => self.each(inst, |code, [x]| code.negate(x)),
            Not | LogicalNot => self.each(inst, |code, [x]| code.not(x)),
            LogicalEqual => self.each(inst, |code, [a, b]| code.not(code.xor(a, b))),
            Select => self.each(inst, |code, [choice, a, b]| code.select(choice, a, b)),
            SMod => self.each_as(Sign::Signed, inst, signed_modulo),
            FRem | FMod => {
                let round = if inst.op() == FRem { Intrinsic::Truncate } else { Intrinsic::Floor };
                self.each(inst, |code, [x, y]| {
                    code.sub(x, code.mul(y, doubles::apply(code, round, code.div(x, y))))
                })
            }
            IsNan => self.each(inst, |code, [x]| is_special(code, Intrinsic::IsNan, x)),
            IsInf => self.each(inst, |code, [x]| is_special(code, Intrinsic::IsInfinite, x)),
            Any | All => {
                let join = if inst.op() == Any { Binary::Or } else { Binary::And };
                let truths = self.scalars(inst.word(0))?;
                Ok(smallvec![reduce(self.code, join, truths)])
            }
            _ => inst.refuse(),
        }
    }
}

/// Joins one or more values from left to right.
pub fn reduce(code: &Builder, operator: Binary, values: &[Value]) -> Value {
    values[1..].iter().fold(values[0], |joined, &next| code.binary(operator, joined, next))
}

fn operator(op: Op) -> Option<(Binary, Sign)> {
    use Op::*;
    let operator = match op {
        SDiv => return Some((Binary::Div, Sign::Signed)),
        SRem => return Some((Binary::SignedRem, Sign::Signed)),
        ShiftRightArithmetic => return Some((Binary::SignedShiftRight, Sign::Signed)),
        IAdd | FAdd => Binary::Add,
        ISub | FSub => Binary::Sub,
        IMul | FMul | VectorTimesScalar | MatrixTimesScalar => Binary::Mul,
        FDiv => Binary::Div,
        UDiv => Binary::UnsignedDiv,
        UMod => Binary::UnsignedRem,
        ShiftLeftLogical => Binary::ShiftLeft,
        ShiftRightLogical => Binary::ShiftRight,
        BitwiseAnd | LogicalAnd => Binary::And,
        BitwiseOr | LogicalOr => Binary::Or,
        BitwiseXor | LogicalNotEqual => Binary::Xor,
        _ => return None,
    };
    Some((operator, Sign::Unsigned))
}

fn predicate(op: Op) -> Option<Predicate> {
    use Predicate::*;
    Some(match op {
        Op::IEqual => Eq,
        Op::INotEqual => Ne,
        Op::UGreaterThan => UnsignedGt,
        Op::UGreaterThanEqual => UnsignedGe,
        Op::ULessThan => UnsignedLt,
        Op::ULessThanEqual => UnsignedLe,
        Op::SGreaterThan => SignedGt,
        Op::SGreaterThanEqual => SignedGe,
        Op::SLessThan => SignedLt,
        Op::SLessThanEqual => SignedLe,
        Op::FOrdEqual => OrderedEq,
        Op::FOrdNotEqual => OrderedNe,
        Op::FOrdGreaterThan => OrderedGt,
        Op::FOrdGreaterThanEqual => OrderedGe,
        Op::FOrdLessThan => OrderedLt,
        Op::FOrdLessThanEqual => OrderedLe,
        Op::FUnordEqual => UnorderedEq,
        Op::FUnordNotEqual => UnorderedNe,
        Op::FUnordGreaterThan => UnorderedGt,
        Op::FUnordGreaterThanEqual => UnorderedGe,
        Op::FUnordLessThan => UnorderedLt,
        Op::FUnordLessThanEqual => UnorderedLe,
        _ => return None,
    })
}

/// The remainder that has the divisor's sign.
fn signed_modulo(code: &Builder, [x, y]: [Value; 2]) -> Value {
    let remainder = code.binary(Binary::SignedRem, x, y);
    let signs_differ = code.compare(Predicate::SignedLt, code.xor(remainder, y), code.like(x, 0.0));
    code.select(code.and(code.is_set(remainder), signs_differ), code.add(remainder, y), remainder)
}
