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

mod barrier;
mod payload;

pub use self::barrier::{barrier, synchronise_group};
pub use self::payload::{
    load_from_payload, payload_pointer, placeholder_type, sole_variable, store_to_payload,
};
use super::context::{Context, MemoryPlace, Place, Pointer, ScalarExt};
use super::prelude::*;
use crate::llvm::{GROUP_SHARED, Global};

const MOST_SHARED_BYTES: u64 = 32768;

#[derive(Default)]
pub struct Memory {
    /// The arrays of one variable are next to each other, in the order of its members.
    arrays: Vec<Value>,
    /// The indices of the arrays that the code so far stores to.
    written: FxHashSet<usize>,
    shared_bytes: u64,
    has_narrow_payload: bool,
    wave_index: Option<Value>,
}

impl Memory {
    pub fn allocate(
        &mut self,
        cx: &Context,
        variable: Id,
        ty: TypeId,
        is_shared: bool,
    ) -> Result<MemoryPlace> {
        if is_shared && cx.spirv.has(ty, Decoration::Block) {
            return unsupported("workgroup memory with an explicit layout");
        }
        cx.types.check_flattens(ty)?;
        let mut arrays = Vec::new();
        list_arrays(cx, ty, 1, is_shared, &mut arrays)?;
        let array = self.arrays.len();
        for (at, (element, length)) in arrays.into_iter().enumerate() {
            let array = if is_shared {
                let ty = cx.code.module().types.array(element, length);
                self.shared_global(cx, format!("shared{}.{at}", variable.0), ty)?
            } else {
                cx.code.allocate(element, length)
            };
            self.arrays.push(array);
        }
        let index = cx.code.int(0);
        Ok(MemoryPlace { array, index, is_shared, component: None, ignores_index: false })
    }

    /// An array of `length` words in workgroup memory, for the writer's own use.
    pub fn shared_words(&mut self, cx: &Context, name: &str, length: u32) -> Result<Value> {
        let ty = cx.code.module().types.array(Type::I32, length);
        self.shared_global(cx, name.into(), ty)
    }

    pub fn shared_global(&mut self, cx: &Context, name: String, ty: Type) -> Result<Value> {
        let mut module = cx.code.module();
        self.shared_bytes += u64::from(module.types.layout(ty).0);
        if self.shared_bytes > MOST_SHARED_BYTES {
            return unsupported(format!("more than {MOST_SHARED_BYTES} bytes of workgroup memory"));
        }
        Ok(module.global(ty, GROUP_SHARED, Global { name, contents: None }))
    }

    /// The address of a scalar, or of each component that it may be.
    pub fn addresses(&self, cx: &Context, place: MemoryPlace) -> Values {
        let count = place.component.map_or(1, |(_, count)| count as usize);
        let arrays = &self.arrays[place.array..][..count];
        arrays.iter().map(|&array| cx.code.element(array, place.index)).collect()
    }

    pub fn load(&self, cx: &Context, pointer: &Pointer) -> Result<Values> {
        let code = cx.code;
        let load = |(place, ty): (MemoryPlace, Type)| {
            let held: Values =
                self.addresses(cx, place).into_iter().map(|at| code.load(at)).collect();
            let value = place.component.map_or(held[0], |(index, _)| code.pick(index, &held));
            if code.type_of(value) == ty { value } else { code.is_set(value) }
        };
        Ok(memory_leaves(cx, pointer)?.into_iter().map(load).collect())
    }

    pub fn store(&mut self, cx: &Context, pointer: &Pointer, values: &[Value]) -> Result<()> {
        let code = cx.code;
        for ((place, _), &value) in memory_leaves(cx, pointer)?.into_iter().zip(values) {
            for (at, address) in (0..).zip(self.addresses(cx, place)) {
                let mut value = code.resize(value, code.pointee(address));
                if let Some((index, _)) = place.component {
                    value = code.select(code.equals(index, at), value, code.load(address));
                }
                code.store(address, value);
                self.written.insert(place.array + at as usize);
            }
        }
        Ok(())
    }

    pub fn forget_stores(&mut self) {
        self.written.clear();
    }

    /// For each scalar under `pointer`, whether the code so far stores to its array.
    pub fn written_scalars(&self, cx: &Context, pointer: &Pointer) -> Result<Vec<bool>> {
        let leaves = memory_leaves(cx, pointer)?.into_iter();
        Ok(leaves.map(|(place, _)| self.written.contains(&place.array)).collect())
    }
}

/// The element type and length of each array that `length` values of type `ty` need.
fn list_arrays(
    cx: &Context,
    ty: TypeId,
    length: u32,
    is_shared: bool,
    arrays: &mut Vec<(Type, u32)>,
) -> Result<()> {
    match *cx.types.shape(ty)? {
        // DXIL's memory cannot hold a Boolean, but clean-up takes a lone local one out of memory.
        Shape::Scalar(Scalar::Bool) if is_shared || length > 1 => arrays.push((Type::I32, length)),
        Shape::Scalar(scalar) => arrays.push((scalar.in_code(), length)),
        Shape::Struct(ref members) => {
            members.iter().try_for_each(|&it| list_arrays(cx, it, length, is_shared, arrays))?;
        }
        Shape::Vector { element, length: count } if !is_shared => {
            (0..count).try_for_each(|_| list_arrays(cx, element, length, false, arrays))?;
        }
        Shape::Vector { .. } | Shape::Matrix { .. } | Shape::Array { .. } => {
            let (element, count) = cx.types.elements(ty)?;
            list_arrays(cx, element, length.saturating_mul(count), is_shared, arrays)?;
        }
        Shape::RayQuery => return unsupported("a struct that holds a ray query"),
        Shape::Pointer { .. } => return unsupported("a pointer that is held in a variable"),
        _ => return unsupported("a texture or sampler that is held in a variable"),
    }
    Ok(())
}

fn memory_leaves(cx: &Context, pointer: &Pointer) -> Result<Vec<(MemoryPlace, Type)>> {
    cx.map_leaves(pointer, |leaf| match leaf.place {
        Place::Memory(place) => Ok((place, cx.code_type(leaf.ty)?)),
        _ => internal("a pointer does not lead into the shader's own memory"),
    })
}
