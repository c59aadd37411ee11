//! Reads an instruction's operands as scalars, and applies a formula to each component.

use super::pointer::Descriptor;
use super::{Context, Item};
use crate::lower::prelude::*;

/// Whether an instruction reads its integer operands as signed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sign {
    Unsigned,
    Signed,
}

impl Context<'_> {
    /// An operand's scalars, with 8-bit integers extended as `sign` says.
    pub fn operand(&self, id: impl Maybe<Id>, sign: Sign) -> Result<Values> {
        let (code, scalars) = (self.code, self.scalars(id)?.iter().copied());
        if sign == Sign::Signed && self.is_bytes(self.type_of(id)?) {
            let spare = code.int(24);
            return Ok(scalars
                .map(|x| code.signed_shift_right(code.shift_left(x, spare), spare))
                .collect());
        }
        Ok(scalars.collect())
    }

    /// An operand's scalars as 32-bit ones.
    pub fn scalars_32(&self, id: impl Maybe<Id>) -> Result<Values> {
        let code = self.code;
        let word = |x| if code.type_of(x).is_float() { Type::F32 } else { Type::I32 };
        let scalars = self.operand(id, Sign::Signed)?.into_iter();
        Ok(scalars.map(|x| code.resize_signed(x, word(x))).collect())
    }

    fn is_bytes(&self, ty: TypeId) -> bool {
        let element = self.types.shape(ty).ok().and_then(Shape::elements).map_or(ty, |it| it.0);
        matches!(self.types.shape(element), Ok(Shape::Scalar(Scalar::I8 | Scalar::U8)))
    }

    /// Cuts the results of type `ty` back to 8 bits, if that is their width.
    pub fn wrap(&self, ty: TypeId, mut values: Values) -> Values {
        if self.is_bytes(ty) {
            values.iter_mut().for_each(|value| *value = self.code.and(*value, self.code.int(0xff)));
        }
        values
    }

    /// Applies `formula` across the components of the first `N` operands. A scalar is repeated.
    pub fn each<const N: usize>(
        &self,
        inst: &Instruction,
        formula: impl Fn(&Builder, [Value; N]) -> Value,
    ) -> Result<Values> {
        self.each_as(Sign::Unsigned, inst, formula)
    }

    pub fn each_as<const N: usize>(
        &self,
        sign: Sign,
        inst: &Instruction,
        formula: impl Fn(&Builder, [Value; N]) -> Value,
    ) -> Result<Values> {
        let operands = self.arguments::<N>(sign, inst)?;
        let component = |at: usize| operands.each_ref().map(|values| values[at % values.len()]);
        let results =
            (0..self.types.scalar_count(inst.ty())?).map(|at| formula(self.code, component(at)));
        Ok(self.wrap(inst.ty()?, results.collect()))
    }

    /// The first `N` operands, which for an extended instruction follow its set and number.
    pub fn arguments<const N: usize>(&self, sign: Sign, inst: &Instruction) -> Result<[Values; N]> {
        let first = if inst.op() == Op::ExtInst { 2 } else { 0 };
        let mut operands = [(); N].map(|()| Values::new());
        for (operand, at) in operands.iter_mut().zip(first..) {
            *operand = self.operand(inst.id_at(at), sign)?;
        }
        Ok(operands)
    }

    /// The resource that `id` is, or the image in it.
    pub fn descriptor(&self, id: impl Maybe<Id>) -> Result<Descriptor> {
        match self.item(id)? {
            Item::Descriptor(image) | Item::SampledImage { image, .. } => Ok(*image),
            _ => unsupported("a resource that is made from a number"),
        }
    }
}
