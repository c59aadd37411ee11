//! Variable pointers: a select or a phi of pointers into one variable.
//!
//! Such pointers differ only in a few numbers, so the choice is made between those.

use rspirv::spirv::Word;
use smallvec::smallvec;

use super::pointer::{Place, Pointer};
use super::source::Inst;
use super::types::Shape;
use super::{Item, Lowering, Result, unsupported};
use crate::llvm::{Type, Value, Values};

const APART: &str = "a pointer that may lead into different variables, or be null";

impl Lowering<'_> {
    pub fn is_pointer(&self, ty: Word) -> bool {
        matches!(self.types.shape(ty), Ok(Shape::Pointer(_)))
    }

    /// The numbers that tell `pointer` from others that are like `model`.
    fn coordinates(&self, pointer: &Pointer, model: &Pointer) -> Result<Values> {
        match (&pointer.place, &model.place) {
            (Place::Buffer(one), Place::Buffer(other)) if one.is_like(other) => {
                Ok(smallvec![one.descriptor.index, one.offset.value(self.code)])
            }
            (Place::Memory(one), Place::Memory(other)) if one.is_like(other) => {
                Ok(smallvec![one.index])
            }
            _ => unsupported(APART),
        }
    }

    fn with_coordinates(&self, mut model: Pointer, coordinates: &[Value]) -> Pointer {
        match &mut model.place {
            Place::Buffer(place) => {
                let descriptor = &mut place.descriptor;
                (descriptor.index, descriptor.non_uniform) = (coordinates[0], true);
                place.offset = Default::default();
                place.offset.advance(self.code, coordinates[1], 1);
            }
            Place::Memory(place) => place.index = coordinates[0],
            _ => {}
        }
        model
    }

    fn chosen_pointer(&mut self, id: Word) -> Result<Pointer> {
        match self.items.get(&id) {
            Some((_, Item::Refused(_))) => unsupported(APART),
            _ => self.pointer(id),
        }
    }

    pub fn select_pointer(&mut self, inst: Inst) -> Result<Item> {
        let (code, condition) = (self.code, self.scalar(inst.word(0))?);
        let (then, otherwise) =
            (self.chosen_pointer(inst.word(1))?, self.chosen_pointer(inst.word(2))?);
        let pairs =
            self.coordinates(&then, &then)?.into_iter().zip(self.coordinates(&otherwise, &then)?);
        let chosen: Values = pairs.map(|(a, b)| code.select(condition, a, b)).collect();
        Ok(Item::Pointer(self.with_coordinates(then, &chosen)))
    }

    /// Defines the pointer, and gives the phis of its coordinates.
    pub fn start_pointer_phi(&mut self, inst: Inst) -> Result<Values> {
        let is_known = |id: &Word| self.items.contains_key(id) || self.variables.contains_key(id);
        let Some(first) = inst.words(0).step_by(2).find(is_known) else {
            return unsupported(APART);
        };
        let model = self.chosen_pointer(first)?;
        let count = if matches!(model.place, Place::Buffer(_)) { 2 } else { 1 };
        let phis: Values = (0..count).map(|_| self.code.phi(Type::I32)).collect();
        self.define(inst.id(), inst.ty(), Item::Pointer(self.with_coordinates(model, &phis)))?;
        Ok(phis)
    }

    /// What the phis of `result` get from `id`. Any code goes into the current block.
    pub fn incoming(&mut self, result: Word, id: Word) -> Result<Values> {
        if !self.is_pointer(self.type_of(result)) {
            return Ok(self.scalars(id)?.into());
        }
        let (pointer, model) = (self.chosen_pointer(id)?, self.pointer(result)?);
        self.coordinates(&pointer, &model)
    }

    pub fn pointers_are_equal(&mut self, inst: Inst) -> Result<Value> {
        let code = self.code;
        let (left, right) =
            (self.chosen_pointer(inst.word(0))?, self.chosen_pointer(inst.word(1))?);
        let pairs =
            self.coordinates(&left, &left)?.into_iter().zip(self.coordinates(&right, &left)?);
        let same = pairs.map(|(a, b)| code.equals(code.xor(a, b), 0));
        Ok(same.fold(code.boolean(true), |all, one| code.and(all, one)))
    }
}
