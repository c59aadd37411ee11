//! Variable pointers: a select or a phi of pointers into one variable.
//!
//! Such pointers differ only in their coordinates: a descriptor index and a byte offset, or an
//! array index. So the select or phi is made on those numbers.

use super::Lowering;
use crate::lower::context::{Context, Item, Place, Pointer};
use crate::lower::prelude::*;

const MIXED_POINTER: &str = "a pointer that may lead into different variables, or be null";

impl Lowering<'_> {
    fn chosen_pointer(&mut self, id: impl Maybe<Id>) -> Result<Pointer> {
        match self.cx.items().get(&id.found()?) {
            Some((_, Item::Refused(_))) => unsupported(MIXED_POINTER),
            _ => self.pointer(id),
        }
    }

    /// The pointer at operand `at`, and its coordinates paired with those of the next operand.
    fn paired_coordinates(
        &mut self,
        inst: &Instruction,
        at: usize,
    ) -> Result<(Pointer, Vec<(Value, Value)>)> {
        let first = self.chosen_pointer(inst.id_at(at))?;
        let second = self.chosen_pointer(inst.id_at(at + 1))?;
        let pairs = coordinates(&self.cx, &first, &first)?
            .into_iter()
            .zip(coordinates(&self.cx, &second, &first)?);
        Ok((first, pairs.collect()))
    }

    pub fn select_pointer(&mut self, inst: &Instruction) -> Result<Item> {
        let (code, condition) = (self.cx.code, self.cx.scalar(inst.id_at(0))?);
        let (model, pairs) = self.paired_coordinates(inst, 1)?;
        let chosen: Values = pairs.into_iter().map(|(a, b)| code.select(condition, a, b)).collect();
        Ok(Item::Pointer(with_coordinates(&self.cx, model, &chosen)))
    }

    /// Defines the pointer, and gives the phis of its coordinates.
    pub fn start_pointer_phi(&mut self, inst: &Instruction) -> Result<Values> {
        let is_known =
            |id: &Id| self.cx.items().contains_key(id) || self.cx.spirv.class_of(*id).is_some();
        let Some(first) = inst.ids().step_by(2).find(is_known) else {
            return unsupported(MIXED_POINTER);
        };
        let model = self.chosen_pointer(first)?;
        let count = if matches!(model.place, Place::Buffer(_)) { 2 } else { 1 };
        let phis: Values = (0..count).map(|_| self.cx.code.phi(Type::I32)).collect();
        self.cx.define(inst, Item::Pointer(with_coordinates(&self.cx, model, &phis)))?;
        Ok(phis)
    }

    /// What the phis of `result` get from `id`. Any code goes into the current block.
    pub fn incoming(&mut self, result: Id, id: Id) -> Result<Values> {
        if !is_pointer(&self.cx, self.cx.type_of(result)) {
            return Ok(self.cx.scalars(id)?.into());
        }
        let (pointer, model) = (self.chosen_pointer(id)?, self.pointer(result)?);
        coordinates(&self.cx, &pointer, &model)
    }

    pub fn pointers_are_equal(&mut self, inst: &Instruction) -> Result<Value> {
        let code = self.cx.code;
        let (_, pairs) = self.paired_coordinates(inst, 0)?;
        let same = pairs.into_iter().map(|(a, b)| code.equals(code.xor(a, b), 0));
        Ok(same.fold(code.boolean(true), |all, one| code.and(all, one)))
    }
}

pub fn is_pointer(cx: &Context, ty: impl Maybe<TypeId>) -> bool {
    matches!(cx.types.shape(ty), Ok(Shape::Pointer { .. }))
}

/// The coordinates of `pointer`, which must lead into the same variable as `model`.
fn coordinates(cx: &Context, pointer: &Pointer, model: &Pointer) -> Result<Values> {
    match (&pointer.place, &model.place) {
        (Place::Buffer(one), Place::Buffer(other)) if one.is_like(other) => {
            Ok(smallvec![one.descriptor.index, one.offset.value(cx.code)])
        }
        (Place::Memory(one), Place::Memory(other))
            if (one.array, one.component) == (other.array, other.component) =>
        {
            Ok(smallvec![one.index])
        }
        _ => unsupported(MIXED_POINTER),
    }
}

fn with_coordinates(cx: &Context, mut model: Pointer, coordinates: &[Value]) -> Pointer {
    match &mut model.place {
        Place::Buffer(place) => {
            let descriptor = &mut place.descriptor;
            (descriptor.index, descriptor.non_uniform) = (coordinates[0], true);
            place.offset = Default::default();
            place.offset.advance(cx.code, coordinates[1], 1);
        }
        Place::Memory(place) => place.index = coordinates[0],
        _ => {}
    }
    model
}
