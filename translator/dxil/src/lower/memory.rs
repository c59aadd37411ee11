//! Variables that the shader owns: function, private and workgroup ones, and its copy of the outputs.
//!
//! DXIL's memory is arrays of scalars. So a variable becomes one array for each scalar member, with
//! all the arrays that hold that member flattened into it:
//!
//! ```text
//! struct { vec2 a; int b[3]; } v[4]   →   float a.x[4], float a.y[4], int b[12]
//! ```
//!
//! A shared vector stays in one array, since a store to one component must not touch the others.

use rspirv::spirv::{Decoration, Word};
use rustc_hash::FxHashSet;

use super::pointer::{Place, Pointer};
use super::types::{Class, Shape};
use super::{Lowering, Result, internal, unsupported};
use crate::llvm::{GROUP_SHARED, Global, Type, Value, Values};

const MOST_SHARED_BYTES: u64 = 32768;

#[derive(Default)]
pub struct Memory {
    /// Those of one variable are together, in the order of its members.
    arrays: Vec<Value>,
    written: FxHashSet<usize>,
    shared_bytes: u64,
}

impl Memory {
    pub fn forget_stores(&mut self) {
        self.written.clear();
    }
}

#[derive(Clone, Copy, Debug)]
pub struct MemoryPlace {
    /// The first of its arrays.
    array: usize,
    pub index: Value,
    is_shared: bool,
    /// For a component chosen at run time: which one, and how many there are.
    component: Option<(Value, u32)>,
    /// Whether it is an array of which one element stands for all.
    is_one_for_all: bool,
}

impl MemoryPlace {
    /// Whether only the index tells the two apart.
    pub fn is_like(&self, other: &Self) -> bool {
        (self.array, self.component) == (other.array, other.component)
    }

    pub fn for_every_index(self) -> Self {
        Self { is_one_for_all: true, ..self }
    }
}

impl Lowering<'_> {
    pub fn allocate(&mut self, variable: Word, ty: Word, is_shared: bool) -> Result<MemoryPlace> {
        if is_shared && self.source.has(ty, Decoration::Block) {
            return unsupported("workgroup memory with an explicit layout");
        }
        self.types.check_flattens(ty)?;
        let mut arrays = Vec::new();
        self.list_arrays(ty, 1, is_shared, &mut arrays)?;
        let array = self.memory.arrays.len();
        for (at, (element, length)) in arrays.into_iter().enumerate() {
            let array = if is_shared {
                self.shared_array(format!("shared{variable}.{at}"), element, length)?
            } else {
                self.code.allocate(element, length)
            };
            self.memory.arrays.push(array);
        }
        Ok(MemoryPlace {
            array,
            index: self.code.int(0),
            is_shared,
            component: None,
            is_one_for_all: false,
        })
    }

    pub fn shared_array(&mut self, name: String, element: Type, length: u32) -> Result<Value> {
        let ty = self.code.module().types.array(element, length);
        self.shared_global(name, ty)
    }

    pub fn shared_global(&mut self, name: String, ty: Type) -> Result<Value> {
        let mut module = self.code.module();
        self.memory.shared_bytes += u64::from(module.types.layout(ty).0);
        if self.memory.shared_bytes > MOST_SHARED_BYTES {
            return unsupported(format!("more than {MOST_SHARED_BYTES} bytes of workgroup memory"));
        }
        Ok(module.global(ty, GROUP_SHARED, Global { name, contents: None }))
    }

    /// The element type and length of each array that `length` values of type `ty` need.
    fn list_arrays(
        &self,
        ty: Word,
        length: u32,
        is_shared: bool,
        arrays: &mut Vec<(Type, u32)>,
    ) -> Result<()> {
        match self.types.shape(ty)? {
            // A lone local Boolean never stays in memory, which cannot hold one.
            Shape::Scalar(scalar) if scalar.class == Class::Bool && (is_shared || length > 1) => {
                arrays.push((Type::I32, length));
            }
            Shape::Scalar(scalar) => arrays.push((scalar.in_code(), length)),
            Shape::Struct(members) => {
                members
                    .iter()
                    .try_for_each(|&it| self.list_arrays(it, length, is_shared, arrays))?;
            }
            Shape::Vector(element, count) if !is_shared => {
                (0..count).try_for_each(|_| self.list_arrays(element, length, false, arrays))?;
            }
            Shape::Vector(element, count)
            | Shape::Matrix(element, count)
            | Shape::Array(element, count) => {
                self.list_arrays(element, length.saturating_mul(count), is_shared, arrays)?;
            }
            Shape::RayQuery => return unsupported("a struct that holds a ray query"),
            Shape::Pointer(_) => return unsupported("a pointer that is held in a variable"),
            _ => return unsupported("a texture or sampler that is held in a variable"),
        }
        Ok(())
    }

    pub fn step_in_memory(
        &self,
        mut place: MemoryPlace,
        ty: Word,
        index: Value,
    ) -> Result<MemoryPlace> {
        let code = self.code;
        let shape = self.types.shape(ty)?;
        match (&shape, shape.sequence(), code.bits(index)) {
            _ if place.is_one_for_all => place.is_one_for_all = false,
            (Shape::Struct(_), _, Some(member)) => {
                let before = self.types.before(ty, member as usize);
                place.array += before.arrays[usize::from(place.is_shared)] as usize;
            }
            (&Shape::Vector(_, count), _, known) if !place.is_shared => match known {
                Some(component) => place.array += component.min(u64::from(count) - 1) as usize,
                None => place.component = Some((index, count)),
            },
            (_, Some((_, count)), _) => {
                place.index = code.add(code.mul(place.index, code.int(count)), index);
            }
            _ => return internal("an access chain goes into a scalar"),
        }
        Ok(place)
    }

    /// The address of a scalar, or of each component that it may be.
    pub fn addresses(&self, place: MemoryPlace) -> Values {
        let count = place.component.map_or(1, |(_, count)| count as usize);
        let arrays = &self.memory.arrays[place.array..][..count];
        arrays.iter().map(|&array| self.code.element(array, place.index)).collect()
    }

    fn memory_leaves(&self, pointer: &Pointer) -> Result<Vec<(MemoryPlace, Type)>> {
        let mut leaves = Vec::new();
        self.for_each_leaf(pointer.clone(), &mut |leaf| {
            if let Place::Memory(place) = leaf.place {
                leaves.push((place, self.code_type(leaf.ty)?));
            }
            Ok(())
        })?;
        Ok(leaves)
    }

    pub fn load_from_memory(&self, pointer: &Pointer) -> Result<Values> {
        let code = self.code;
        let load = |(place, ty): (MemoryPlace, Type)| {
            let held: Values = self.addresses(place).into_iter().map(|at| code.load(at)).collect();
            let value = place.component.map_or(held[0], |(index, _)| code.pick(index, &held));
            if code.type_of(value) == ty { value } else { code.is_set(value) }
        };
        Ok(self.memory_leaves(pointer)?.into_iter().map(load).collect())
    }

    pub fn store_to_memory(&mut self, pointer: &Pointer, values: &[Value]) -> Result<()> {
        let code = self.code;
        for ((place, _), &value) in self.memory_leaves(pointer)?.into_iter().zip(values) {
            for (at, address) in (0..).zip(self.addresses(place)) {
                let mut value = code.resize(value, code.pointee(address));
                if let Some((index, _)) = place.component {
                    value = code.select(code.equals(index, at), value, code.load(address));
                }
                code.store(address, value);
                self.memory.written.insert(place.array + at as usize);
            }
        }
        Ok(())
    }

    /// For each scalar under `pointer`, whether the code so far stores to its array.
    pub fn written_scalars(&self, pointer: &Pointer) -> Result<Vec<bool>> {
        let leaves = self.memory_leaves(pointer)?.into_iter();
        Ok(leaves.map(|(place, _)| self.memory.written.contains(&place.array)).collect())
    }
}
