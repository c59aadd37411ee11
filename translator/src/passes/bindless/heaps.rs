//! The unsized arrays that stand for the descriptor heaps, one for each type and usage.

use bake_interface::HeapKind;
use hashbrown::HashMap;
use rspirv::spirv::{Capability, Dim, StorageClass};

use super::Usage;
use crate::passes::byte_access::View;
use crate::place::heap_binding;
use crate::reflect::Qualifiers;
use crate::spirv::{Code, Id, Shape, Spirv, TypeId};

pub struct HeapVariable {
    pub variable: Id,
    pub kind: HeapKind,
    pub usage: Usage,
}

pub struct Heaps {
    set: u32,
    known: HashMap<(TypeId, Usage), Id>,
    pub declared: Vec<HeapVariable>,
}

impl Heaps {
    pub fn new(set: u32) -> Self {
        Self { set, known: HashMap::new(), declared: Vec::new() }
    }

    pub fn buffer_view(&self, usage: Usage) -> View {
        View {
            set: self.set,
            binding: heap_binding(HeapKind::Buffers),
            qualifiers: Qualifiers { non_readable: false, ..usage.qualifiers },
            unordered_access: usage.unordered_access,
        }
    }

    pub fn load(&mut self, code: &mut Code, ty: TypeId, usage: Usage, index: Id) -> Id {
        let pointer = self.pointer(code, ty, usage, index);
        code.load(ty, pointer)
    }

    pub fn pointer(&mut self, code: &mut Code, ty: TypeId, usage: Usage, index: Id) -> Id {
        let variable = self.variable(code.spirv, ty, usage);
        code.chain(StorageClass::UniformConstant, ty, [variable, index])
    }

    fn variable(&mut self, spirv: &mut Spirv, ty: TypeId, mut usage: Usage) -> Id {
        let (kind, name, indexing) = describe(spirv, ty);
        if !matches!(kind, HeapKind::StorageImages | HeapKind::StorageTexelBuffers) {
            usage.qualifiers = Qualifiers::default();
        }
        *self.known.entry((ty, usage)).or_insert_with(|| {
            spirv.require_descriptor_indexing(Capability::RuntimeDescriptorArray);
            indexing.into_iter().for_each(|capability| spirv.require(capability));
            let array = spirv.unsized_array_type(ty);
            let variable = spirv.add_variable(StorageClass::UniformConstant, array, name);
            spirv.bind(variable, self.set, heap_binding(kind));
            for decoration in usage.qualifiers.decorations() {
                spirv.decorate(variable, decoration, &[]);
            }
            self.declared.push(HeapVariable { variable, kind, usage });
            variable
        })
    }
}

/// The heap that holds a `ty`, a name for it, and the capability needed to index it.
fn describe(spirv: &Spirv, ty: TypeId) -> (HeapKind, &'static str, Option<Capability>) {
    let image = spirv.image_type(ty).map(|image| (image.dim == Dim::DimBuffer, image.storage));
    let (kind, name, indexing) = match image {
        Some((false, false)) => {
            (HeapKind::Textures, "bake_textures", Capability::SampledImageArrayDynamicIndexing)
        }
        Some((false, true)) => {
            (HeapKind::StorageImages, "bake_images", Capability::StorageImageArrayDynamicIndexing)
        }
        Some((true, false)) => (
            HeapKind::UniformTexelBuffers,
            "bake_texel_buffers",
            Capability::UniformTexelBufferArrayDynamicIndexing,
        ),
        Some((true, true)) => (
            HeapKind::StorageTexelBuffers,
            "bake_image_buffers",
            Capability::StorageTexelBufferArrayDynamicIndexing,
        ),
        None if spirv.shape(ty) == Shape::Sampler => {
            (HeapKind::Samplers, "bake_samplers", Capability::SampledImageArrayDynamicIndexing)
        }
        None => return (HeapKind::AccelerationStructures, "bake_scenes", None),
    };
    (kind, name, Some(indexing))
}
