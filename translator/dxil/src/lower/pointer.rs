//! Pointers: access chains, and the loads and stores that each kind of place needs.

use rspirv::spirv::Word;

use super::buffer::BufferPlace;
use super::descriptor::Descriptor;
use super::inputs::InputPlace;
use super::memory::MemoryPlace;
use super::source::Inst;
use super::types::Shape;
use super::{Item, Lowering, Result, internal, unsupported};
use crate::llvm::{Type, Value, Values};

#[derive(Clone, Debug)]
pub struct Pointer {
    /// What it points at.
    pub ty: Word,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub enum Place {
    Memory(MemoryPlace),
    Input(InputPlace),
    /// An opaque resource, or an array of any resources.
    Descriptor(Descriptor),
    /// A struct that another shader sees, and the indices into it.
    Payload {
        base: Value,
        path: Values,
    },
    Buffer(BufferPlace),
    Texel {
        image: Descriptor,
        coordinates: Values,
    },
    /// One of a variable's queries, with arrays of arrays flattened.
    RayQuery {
        all: Values,
        index: Value,
    },
}

impl Pointer {
    pub fn mark_non_uniform(&mut self) {
        match &mut self.place {
            Place::Descriptor(descriptor)
            | Place::Buffer(BufferPlace { descriptor, .. })
            | Place::Texel { image: descriptor, .. } => descriptor.non_uniform = true,
            Place::Memory(_) | Place::Input(_) | Place::Payload { .. } | Place::RayQuery { .. } => {
            }
        }
    }
}

impl Lowering<'_> {
    pub fn access_chain(&mut self, inst: Inst) -> Result<Item> {
        self.types.shape(inst.ty())?;
        let mut pointer = self.pointer(inst.word(0))?;
        if !inst.is_access_chain() {
            pointer = self.neighbour(pointer, inst)?;
        }
        for id in inst.words(if inst.is_access_chain() { 1 } else { 2 }) {
            if matches!(pointer.place, Place::Descriptor(_)) && self.non_uniform.contains(&id) {
                pointer.mark_non_uniform();
            }
            pointer = self.step(pointer, self.code.resize(self.scalar(id)?, Type::I32))?;
        }
        Ok(self.pointer_item(pointer))
    }

    /// The pointer to one member or element.
    pub fn step(&self, pointer: Pointer, index: Value) -> Result<Pointer> {
        let code = self.code;
        let whole = pointer.ty;
        let ty = self.types.part(whole, code.bits(index).unwrap_or(0) as u32)?.0;
        let place = match pointer.place {
            Place::Memory(place) => Place::Memory(self.step_in_memory(place, whole, index)?),
            Place::Input(place) => Place::Input(self.step_in_input(place, whole, index)?),
            Place::Buffer(place) => Place::Buffer(self.step_in_buffer(place, whole, index)?),
            Place::Descriptor(array) => {
                let length = self.types.shape(whole)?.sequence().map_or(0, |(_, length)| length);
                let index = code.add(code.mul(array.index, code.int(length)), index);
                self.descriptor_place(Descriptor { index, ..array }, ty)?
            }
            Place::Payload { base, mut path } => {
                let last = self.types.shape(whole)?.sequence().map(|(_, length)| length - 1);
                let known = code.bits(index).zip(last);
                path.push(known.map_or(index, |(at, last)| code.int((at as u32).min(last))));
                Place::Payload { base, path }
            }
            Place::RayQuery { all, index: outer } => {
                let length = self.types.shape(whole)?.sequence().map_or(0, |(_, length)| length);
                Place::RayQuery { all, index: code.add(code.mul(outer, code.int(length)), index) }
            }
            Place::Texel { .. } => return internal("this place has no parts"),
        };
        Ok(Pointer { ty, place })
    }

    /// Calls `visit` with a pointer to each scalar under `pointer`, in order.
    pub fn for_each_leaf(
        &self,
        pointer: Pointer,
        visit: &mut dyn FnMut(Pointer) -> Result<()>,
    ) -> Result<()> {
        self.types.check_flattens(pointer.ty)?;
        let count = match self.types.shape(pointer.ty)? {
            Shape::Scalar(_) => return visit(pointer),
            Shape::Struct(members) => members.len() as u32,
            Shape::Vector(_, count) | Shape::Matrix(_, count) | Shape::Array(_, count) => count,
            _ => return unsupported("a pointer or a resource inside a struct"),
        };
        (0..count).try_for_each(|at| {
            self.for_each_leaf(self.step(pointer.clone(), self.code.int(at))?, visit)
        })
    }

    fn elements(&self, array: &Pointer) -> Result<Vec<Pointer>> {
        self.types.check_flattens(array.ty)?;
        let length = self.types.shape(array.ty)?.sequence().map_or(0, |(_, length)| length);
        (0..length).map(|at| self.step(array.clone(), self.code.int(at))).collect()
    }

    pub fn load(&mut self, pointer: &Pointer) -> Result<Item> {
        match pointer.place {
            Place::Descriptor(descriptor) => self.loaded_descriptor(descriptor, pointer.ty),
            _ => self.load_scalars(pointer).map(Item::Scalars),
        }
    }

    pub fn load_scalars(&mut self, pointer: &Pointer) -> Result<Values> {
        match &pointer.place {
            Place::Memory(_) => self.load_from_memory(pointer),
            Place::Payload { .. } => self.load_from_payload(pointer),
            Place::Input(place) if place.is_all_points => {
                let mut values = Values::new();
                for point in self.elements(pointer)? {
                    values.extend(self.load_scalars(&point)?);
                }
                Ok(values)
            }
            Place::Input(place) => self.load_input(place, pointer.ty, Self::read_input),
            Place::Buffer(place) => self.load_from_buffer(place.descriptor, pointer),
            _ => unsupported("a copy of a resource or of a ray query"),
        }
    }

    pub fn store(&mut self, pointer: &Pointer, values: &[Value]) -> Result<()> {
        match &pointer.place {
            Place::Memory(_) => self.store_to_memory(pointer, values),
            Place::Payload { .. } => self.store_to_payload(pointer, values),
            Place::Input(place) if place.is_all_points => {
                for (at, point) in self.elements(pointer)?.iter().enumerate() {
                    let count = self.types.scalar_count(point.ty);
                    self.store(point, &values[at * count..][..count])?;
                }
                Ok(())
            }
            Place::Input(place) => self.store_mesh_output(place, values),
            Place::Buffer(place) => self.store_to_buffer(place.descriptor, pointer, values),
            _ => unsupported("a store to a resource or to a ray query"),
        }
    }
}
