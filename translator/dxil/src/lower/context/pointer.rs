//! Pointers, and the step from a pointer to one of its members or elements.

use super::Context;
use super::layout::BufferPlace;
use crate::lower::prelude::*;

/// One element of a resource variable.
#[derive(Clone, Copy, Debug)]
pub struct Descriptor {
    /// None for the buffer behind a buffer address, whose high word is then the index.
    pub variable: Option<Id>,
    /// Arrays of arrays are flattened.
    pub index: Value,
    pub non_uniform: bool,
}

impl Descriptor {
    pub fn first_of(code: &Builder, variable: Id) -> Self {
        Self { variable: Some(variable), index: code.int(0), non_uniform: false }
    }

    pub fn variable(self) -> Result<Id> {
        Ok(self.variable.ok_or(Missing("a resource variable"))?)
    }
}

#[derive(Clone, Debug)]
pub struct Pointer {
    /// The type that it points at.
    pub ty: TypeId,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub enum Place {
    Memory(MemoryPlace),
    Input(InputPlace),
    /// An opaque resource, or an array of any resources.
    Descriptor(Descriptor),
    /// A payload struct, which another shader sees too, and the indices into it.
    Payload {
        base: Value,
        path: Values,
        /// Whether the last index picks a matrix's column. The row's then goes before it.
        is_column: bool,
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

/// A part of a variable that the shader owns, which `memory` keeps as arrays of scalars.
#[derive(Clone, Copy, Debug)]
pub struct MemoryPlace {
    /// The first of its arrays, as an index into all of the shader's.
    pub array: usize,
    pub index: Value,
    pub is_shared: bool,
    /// For a component chosen at run time: which one, and how many there are.
    pub component: Option<(Value, u32)>,
    /// Whether the next index is ignored, because one element stands for the whole array.
    pub ignores_index: bool,
}

/// A part of an input, or of a hull or mesh shader's output that has no copy in memory.
#[derive(Clone, Debug)]
pub struct InputPlace {
    pub variable: Id,
    /// The index of its first scalar in the variable, or in one vertex or primitive of it.
    pub first: usize,
    /// Each index that is only known at run time, with its stride and its bound.
    pub choices: SmallVec<[(Value, usize, u32); 1]>,
    /// Whether the next index picks a vertex or primitive.
    pub is_all_points: bool,
    /// The vertex, control point or primitive that was picked.
    pub point: Option<Value>,
}

impl Pointer {
    pub fn mark_non_uniform(&mut self) {
        match &mut self.place {
            Place::Descriptor(descriptor)
            | Place::Buffer(BufferPlace { descriptor, .. })
            | Place::Texel { image: descriptor, .. } => descriptor.non_uniform = true,
            _ => {}
        }
    }
}

impl Context<'_> {
    pub fn descriptor_place(&self, descriptor: Descriptor, ty: TypeId) -> Result<Place> {
        Ok(match self.types.shape(ty)? {
            Shape::Struct(_) => Place::Buffer(BufferPlace::start_of(descriptor)),
            _ => Place::Descriptor(descriptor),
        })
    }

    /// The pointer to one member or element.
    pub fn step(&self, Pointer { ty: whole, mut place }: Pointer, index: Value) -> Result<Pointer> {
        let (code, shape) = (self.code, self.types.shape(whole)?);
        let known = code.bits(index).map(|at| at as u32);
        let member = known.filter(|_| matches!(shape, Shape::Struct(_)));
        let (ty, scalars_before) = self.types.part(whole, member.unwrap_or(0))?;
        let length = shape.elements().and_then(|(_, length)| length).unwrap_or(0);
        let flatten = |outer| code.add(code.mul(outer, code.int(length)), index);
        // The validator rejects a constant index outside its array.
        let clamped = |length: u32| known.map_or(index, |at| code.int(at.min(length - 1)));
        match &mut place {
            Place::Memory(place) => match (shape, known) {
                _ if place.ignores_index => place.ignores_index = false,
                (Shape::Struct(_), Some(member)) => {
                    let before = self.types.before(whole, member)?;
                    place.array += before.arrays[usize::from(place.is_shared)] as usize;
                }
                (Shape::Vector { .. }, _) if !place.is_shared => match known {
                    Some(component) => place.array += component.min(length - 1) as usize,
                    None => place.component = Some((index, length)),
                },
                _ => place.index = flatten(place.index),
            },
            Place::Input(place) if place.is_all_points => {
                // GLSL declares more control points than a patch has.
                let count = self.stage.input_points().filter(|_| !self.is_output(place.variable));
                (place.is_all_points, place.point) = (false, Some(count.map_or(index, clamped)));
            }
            Place::Input(place) if member.is_some() => place.first += scalars_before,
            Place::Input(place) => {
                let stride = self.types.scalar_count(ty)?;
                match known {
                    Some(at) => place.first += stride * at.min(length - 1) as usize,
                    None => place.choices.push((index, stride, length)),
                }
            }
            Place::Buffer(place) => self.step_in_buffer(place, whole, index)?,
            &mut Place::Descriptor(array) => {
                let element = Descriptor { index: flatten(array.index), ..array };
                place = self.descriptor_place(element, ty)?;
            }
            Place::Payload { path, .. } if member.is_some() => path.push(index),
            Place::Payload { path, is_column, .. } => {
                path.insert(path.len() - usize::from(*is_column), clamped(length));
                *is_column = matches!(shape, Shape::Matrix { .. });
            }
            Place::RayQuery { index, .. } => *index = flatten(*index),
            Place::Texel { .. } => return internal("this place has no parts"),
        }
        Ok(Pointer { ty, place })
    }

    /// Calls `map` with a pointer to each scalar under `pointer`, in order.
    pub fn map_leaves<T>(
        &self,
        pointer: &Pointer,
        map: impl Fn(Pointer) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.types.check_flattens(pointer.ty)?;
        let mut leaves = Vec::new();
        self.visit(pointer.clone(), &mut |leaf| map(leaf).map(|it| leaves.push(it)))?;
        Ok(leaves)
    }

    fn visit(&self, whole: Pointer, leaf: &mut dyn FnMut(Pointer) -> Result<()>) -> Result<()> {
        let count = match self.types.shape(whole.ty)? {
            Shape::Scalar(_) => return leaf(whole),
            Shape::Struct(members) => members.len() as u32,
            shape if shape.elements().is_some() => self.types.elements(whole.ty)?.1,
            _ => return unsupported("a pointer or a resource inside a struct"),
        };
        (0..count).try_for_each(|at| self.visit(self.step(whole.clone(), self.code.int(at))?, leaf))
    }

    pub fn elements(&self, array: &Pointer) -> Result<Vec<Pointer>> {
        self.types.check_flattens(array.ty)?;
        let (_, length) = self.types.elements(array.ty)?;
        (0..length).map(|at| self.step(array.clone(), self.code.int(at))).collect()
    }

    pub fn is_output(&self, variable: Id) -> bool {
        self.spirv.class_of(variable) == Some(StorageClass::Output)
    }
}
