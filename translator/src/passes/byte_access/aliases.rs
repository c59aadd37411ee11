//! The variables through which buffers are seen as arrays of one type.

use bake_interface::Scalar;
use hashbrown::HashMap;
use rspirv::spirv::{Capability, Decoration, Op, StorageClass};

use super::Pointer;
use crate::reflect::Qualifiers;
use crate::spirv::{Code, Id, Shape, Spirv, TypeId, ids, literal};

/// A buffer, or a heap of buffers, with what may be done through it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct View {
    pub set: u32,
    pub binding: u32,
    pub qualifiers: Qualifiers,
    /// Whether Direct3D 12 sees a UAV.
    pub unordered_access: bool,
}

#[derive(Default)]
pub struct Aliases {
    known: HashMap<(View, bool, TypeId), Id>,
    pub declared: Vec<(Id, View)>,
}

/// The size of a scalar, vector or buffer address.
pub(super) fn size_of(spirv: &Spirv, ty: TypeId) -> u32 {
    match spirv.shape(ty) {
        Shape::Scalar(scalar) => scalar.size(),
        Shape::Vector { element, length } => size_of(spirv, element) * length,
        _ => Scalar::U64.size(),
    }
}

impl Aliases {
    /// The variable that shows `view` as an array of `ty`.
    pub fn variable(&mut self, spirv: &mut Spirv, view: View, is_heap: bool, ty: TypeId) -> Id {
        *self.known.entry((view, is_heap, ty)).or_insert_with(|| {
            let variable = declare(spirv, view, is_heap, ty);
            self.declared.push((variable, view));
            variable
        })
    }

    /// A real pointer to the `ty` at `pointer`, which is aligned to its size.
    pub fn element(&mut self, code: &mut Code, pointer: &Pointer, ty: TypeId) -> Id {
        let variable = self.variable(code.spirv, pointer.view, pointer.element.is_some(), ty);
        let index = pointer.offset.in_units(code, size_of(code.spirv, ty));
        let path = [Some(variable), pointer.element, Some(code.spirv.uint(0)), Some(index)];
        code.chain(StorageClass::StorageBuffer, ty, path.into_iter().flatten())
    }
}

fn declare(spirv: &mut Spirv, view: View, is_heap: bool, ty: TypeId) -> Id {
    spirv.require_extension("SPV_KHR_storage_buffer_storage_class", (1, 3));
    let array = spirv.unsized_array_type(ty);
    spirv.decorate(array, Decoration::ArrayStride, &[literal(size_of(spirv, ty))]);
    let block = spirv.add_type(Op::TypeStruct, ids([array]));
    spirv.decorate(block, Decoration::Block, &[]);
    spirv.decorate((block, 0), Decoration::Offset, &[literal(0)]);

    let of = match spirv.shape(ty) {
        Shape::Scalar(scalar) => format!("{scalar:?}"),
        Shape::Vector { length, .. } => {
            format!("{:?}x{length}", spirv.scalar_of(ty).unwrap_or_default())
        }
        _ => "Address".into(),
    };
    spirv.add_name(block, &format!("Bake{of}s"));
    spirv.add_name((block, 0), "at");
    let (content, name) = if is_heap {
        spirv.require_descriptor_indexing(Capability::RuntimeDescriptorArray);
        spirv.require(Capability::StorageBufferArrayDynamicIndexing);
        (spirv.unsized_array_type(block), format!("bake_heap_{of}"))
    } else {
        (block, format!("bake_set{}_binding{}_{of}", view.set, view.binding))
    };
    let variable = spirv.add_variable(StorageClass::StorageBuffer, content, &name.to_lowercase());
    spirv.bind(variable, view.set, view.binding);
    // Some tools look for qualifiers on the variable, and others on the member.
    for decoration in view.qualifiers.decorations() {
        spirv.decorate(variable, decoration, &[]);
        spirv.decorate((block, 0), decoration, &[]);
    }
    if !view.qualifiers.non_writable {
        spirv.decorate(variable, Decoration::Aliased, &[]);
    }
    variable
}
