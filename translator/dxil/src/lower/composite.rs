//! Building aggregates and taking them apart, which mostly writes no code.

use rspirv::spirv::Op;
use smallvec::smallvec;

use super::source::Inst;
use super::{Lowering, Result, internal};
use crate::llvm::Values;

impl Lowering<'_> {
    pub fn construct(&self, inst: Inst) -> Result<Values> {
        self.types.shape(inst.ty())?;
        self.types.check_flattens(inst.ty())?;
        let mut values = Values::new();
        for part in inst.words(0) {
            values.extend_from_slice(self.scalars(part)?);
        }
        if inst.0.class.opname.ends_with("ReplicateEXT") {
            values =
                values.iter().copied().cycle().take(self.types.scalar_count(inst.ty())).collect();
        }
        if values.len() != self.types.scalar_count(inst.ty()) {
            return internal(format!("%{} has the wrong number of parts", inst.id()));
        }
        Ok(values)
    }

    pub fn extract_or_insert(&self, inst: Inst) -> Result<Values> {
        let at = usize::from(inst.op() == Op::CompositeInsert);
        let whole = self.scalars(inst.word(at))?;
        let (mut ty, mut start) = (self.type_of(inst.word(at)), 0);
        for index in inst.words(at + 1) {
            let (part, before) = self.types.part(ty, index)?;
            (ty, start) = (part, start + before);
        }
        let range = start..start + self.types.scalar_count(ty);
        let Some(part) = whole.get(range.clone()) else {
            // A specialisation constant can shorten an array under a constant index.
            return if at == 0 { self.zero(ty) } else { Ok(whole.into()) };
        };
        if at == 0 {
            return Ok(part.into());
        }
        Ok([&whole[..range.start], self.scalars(inst.word(0))?, &whole[range.end..]]
            .concat()
            .into())
    }

    pub fn swizzle(&self, inst: Inst) -> Result<Values> {
        let code = self.code;
        let (vector, second) = (self.scalars(inst.word(0))?, self.scalars(inst.word(1))?);
        Ok(match inst.op() {
            Op::VectorExtractDynamic => smallvec![code.pick(second[0], vector)],
            Op::VectorInsertDynamic => {
                let index = self.scalar(inst.word(2))?;
                let replace = |(at, &old)| code.select(code.equals(index, at), second[0], old);
                (0..).zip(vector).map(replace).collect()
            }
            _ => {
                let component = |at| vector.iter().chain(second).nth(at as usize).copied();
                inst.words(2).map(|at| component(at).unwrap_or(vector[0])).collect()
            }
        })
    }
}
