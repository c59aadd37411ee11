//! The interface that a source declares, recorded before the optimiser runs, so that no place
//! depends on what survives.

use std::collections::BTreeMap;

use bake_interface::{
    Access, Count, Dimension, Image, PushConstants, Register, Resource, ResourceKind, WaveSize,
};
use hashbrown::HashSet;
use rspirv::spirv::{Decoration, Dim, ImageFormat, Op, StorageClass};
use serde::{Deserialize, Serialize};

use super::types::Types;
use super::{Mentions, Qualifiers, filled};
use crate::Diagnostic;
use crate::diagnostic::Result;
use crate::meaning::{Annotations, Described, Direct3dResource, Meaning};
use crate::spirv::{Id, ImageType, Inst, Shape, Spirv, TypeId, reachable};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Declared {
    /// Sorted by set and binding.
    pub resources: Vec<DeclaredResource>,
    pub push_constants: Vec<DeclaredPushConstants>,
    pub shader_records: Vec<DeclaredPushConstants>,
    /// The semantic of each input or output variable that has one.
    pub semantics: BTreeMap<Id, String>,
    /// The HLSL varyings whose source states their location.
    pub located: Vec<Id>,
    pub wave_size: Option<WaveSize>,
    /// As in [`Annotations`].
    pub counts_helper_lanes: bool,
    pub is_read_back: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DeclaredResource {
    pub variable: Id,
    /// The resource's reflection, without the places that step 4 adds.
    pub resource: Resource,
    pub qualifiers: Qualifiers,
    pub direct3d: Option<Direct3dResource>,
    pub counter: Option<Counter>,
    pub mentions: Mentions,
}

/// The variable that holds an HLSL buffer's counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counter {
    pub variable: Id,
    pub set: u32,
    pub binding: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DeclaredPushConstants {
    pub variable: Id,
    /// The block's reflection, without the place that step 4 adds.
    pub constants: PushConstants,
    pub register: Option<Register>,
}

impl DeclaredResource {
    /// Its set and binding, as the source declares them.
    pub fn binding(&self) -> (u32, u32) {
        (self.resource.set, self.resource.binding)
    }

    pub fn is_buffer(&self) -> bool {
        matches!(self.resource.kind, ResourceKind::UniformBuffer | ResourceKind::StorageBuffer)
    }

    pub fn is_storage(&self) -> bool {
        use ResourceKind::{StorageBuffer, StorageImage, StorageTexelBuffer};
        matches!(self.resource.kind, StorageBuffer | StorageImage | StorageTexelBuffer)
    }

    /// Whether it is one of the arrays that DXC declares for `ResourceDescriptorHeap`, its counters
    /// or `SamplerDescriptorHeap`.
    pub fn is_descriptor_heap(&self) -> bool {
        let name = self.resource.name.trim_start_matches("counter.var.");
        self.resource.count == Count::Unsized
            && ["ResourceDescriptorHeap", "SamplerDescriptorHeap"].contains(&name)
    }

    /// Whether the source gives its binding, and does not leave it to a register and a shift.
    pub fn states_binding(&self) -> bool {
        self.direct3d.as_ref().is_none_or(|direct3d| direct3d.states_binding)
    }

    /// Whether the source declares both on one binding. HLSL's registers may also meet on one by
    /// their shifts, which makes no aliases of them.
    pub fn is_alias_of(&self, other: &Self) -> bool {
        let (one, two) = (&self.resource, &other.resource);
        self.binding() == other.binding()
            && (self.states_binding() && other.states_binding() || one.register == two.register)
    }

    /// Whether the two are one HLSL buffer, which the code reads as words of several sizes.
    pub fn is_form_of(&self, other: &Self) -> bool {
        self.direct3d.is_some() && self.is_buffer() && self.resource == other.resource
    }

    /// Whether the two are aliases of one descriptor, and not its texture and its sampler.
    pub fn shares_descriptor(&self, other: &Self) -> bool {
        self.is_alias_of(other) && !self.combines_with(other)
    }

    /// Whether one is a texture and the other a sampler, which one descriptor or entry can hold.
    pub fn combines_with(&self, other: &Self) -> bool {
        use ResourceKind::{Sampler, Texture};
        matches!((self.resource.kind, other.resource.kind), (Texture, Sampler) | (Sampler, Texture))
    }
}

impl Declared {
    pub fn record(spirv: &Spirv, meaning: Meaning, annotations: &Annotations) -> Result<Self> {
        let types = Types { spirv, meaning, booleans: &annotations.booleans };
        let counters: HashSet<Id> =
            annotations.resources.values().filter_map(|r| r.counter).collect();
        let (semantics, located) = (annotations.semantics.clone(), annotations.located.clone());
        let wave_size = annotations.wave_size;
        let mut declared = Self { semantics, located, wave_size, ..Self::default() };
        (declared.counts_helper_lanes, declared.is_read_back) =
            (annotations.counts_helper_lanes, annotations.is_read_back);
        let described = BTreeMap::from_iter(annotations.described.iter().map(|(id, it)| (*id, it)));
        for variable in spirv.variables().filter(|id| !counters.contains(id)) {
            let direct3d = annotations.resources.get(&variable);
            let unbound = match spirv.class_of(variable) {
                Some(StorageClass::PushConstant) => {
                    Some((&mut declared.push_constants, "push_constants"))
                }
                Some(StorageClass::ShaderRecordBufferKHR) => {
                    Some((&mut declared.shader_records, "shader_record"))
                }
                _ => None,
            };
            if let Some((list, default_name)) = unbound {
                let described = described.get(&variable);
                let block = described.and_then(|it| it.resource.block.clone());
                let block = block.map_or_else(|| types.block(spirv.content_type(variable)?), Ok)?;
                let name = first_name([spirv.name(variable), &block.name, default_name]);
                let constants = filled!(PushConstants { name, block });
                let register = direct3d.and_then(|it| it.register);
                list.push(DeclaredPushConstants { variable, constants, register });
            } else if spirv.has(variable, Decoration::Binding) && !described.contains_key(&variable)
            {
                declared.resources.push(resource(types, variable, direct3d)?);
            }
        }
        let bound = annotations.described.iter().filter(|(_, described)| described.is_bound);
        let bound = bound.map(|(id, it)| as_described(*id, it, annotations.resources.get(id)));
        declared.resources.extend(bound);
        declared.resources.sort_by_key(DeclaredResource::binding);
        Mentions::note(spirv, &mut declared.resources);
        Ok(declared)
    }

    /// The buffers that must stay because their counters are used.
    pub fn counted_buffers(&self, spirv: &Spirv) -> HashSet<Id> {
        let mut counters =
            self.resources.iter().filter_map(|r| Some((r.variable, r.counter?))).peekable();
        let used = if counters.peek().is_some() { spirv.used() } else { HashSet::new() };
        counters.filter(|(_, counter)| used.contains(&counter.variable)).map(|(id, _)| id).collect()
    }
}

fn first_name<const N: usize>(names: [&str; N]) -> String {
    names.into_iter().find(|name| !name.is_empty()).unwrap_or_default().into()
}

fn set_and_binding(spirv: &Spirv, variable: Id) -> (u32, u32) {
    let number = |decoration| spirv.number(variable, decoration).unwrap_or(0);
    (number(Decoration::DescriptorSet), number(Decoration::Binding))
}

pub fn kind_of(spirv: &Spirv, variable: Id) -> Option<ResourceKind> {
    let ty = spirv.innermost(spirv.content_type(variable));
    Some(match (spirv.shape(ty), spirv.image_type(ty)) {
        (_, Some(ImageType { dim: Dim::DimSubpassData, .. })) => ResourceKind::InputAttachment,
        (_, Some(ImageType { dim: Dim::DimBuffer, storage, .. })) => match storage {
            true => ResourceKind::StorageTexelBuffer,
            false => ResourceKind::UniformTexelBuffer,
        },
        (Shape::Image(image), _) if image.storage => ResourceKind::StorageImage,
        (Shape::Image(_), _) => ResourceKind::Texture,
        (Shape::SampledImage { .. }, _) => ResourceKind::CombinedSampler,
        (Shape::Sampler, _) => ResourceKind::Sampler,
        (Shape::AccelerationStructure, _) => ResourceKind::AccelerationStructure,
        (Shape::Struct(_), _) => match spirv.class_of(variable)? {
            StorageClass::Uniform if spirv.has(ty, Decoration::Block) => {
                ResourceKind::UniformBuffer
            }
            _ => ResourceKind::StorageBuffer,
        },
        _ => return None,
    })
}

fn resource(
    types: Types,
    variable: Id,
    direct3d: Option<&Direct3dResource>,
) -> Result<DeclaredResource> {
    let spirv = types.spirv;
    let (set, binding) = set_and_binding(spirv, variable);
    let content = spirv.content_type(variable);
    let (ty, length) = (spirv.innermost(content)?, spirv.element_count(content));
    let block = matches!(spirv.shape(ty), Shape::Struct(_)).then(|| types.block(ty)).transpose()?;
    let block_name = block.as_ref().map_or("", |block| &block.name);
    let name =
        first_name([spirv.name(variable), block_name, &format!("set{set}_binding{binding}")]);
    let kind = kind_of(spirv, variable).ok_or_else(|| {
        Diagnostic::unsupported(format!("bake does not know what kind of resource `{name}` is"))
    })?;
    let count = match length {
        _ if Ok(ty) == content => Count::One,
        Some(length) => Count::Array(length),
        None => Count::Unsized,
    };
    let image = spirv.image_type(ty).map(|image| describe_image(spirv, variable, image));
    let register = direct3d.and_then(|it| it.register);
    let counter = direct3d.and_then(|it| it.counter).map(|variable| {
        let (set, binding) = set_and_binding(spirv, variable);
        Counter { variable, set, binding }
    });
    let mut declared = DeclaredResource {
        variable,
        resource: filled!(Resource { name, kind, count, set, binding, register, image, block }),
        qualifiers: qualifiers(spirv, variable, ty),
        direct3d: direct3d.cloned(),
        counter,
        mentions: Mentions::default(),
    };
    declared.qualifiers.non_writable |= !declared.is_storage();
    declared.resource.access = match declared.qualifiers {
        Qualifiers { non_writable: true, .. } => Access::Read,
        Qualifiers { non_readable: true, .. } => Access::Write,
        _ => Access::ReadWrite,
    };
    Ok(declared)
}

fn as_described(
    variable: Id,
    described: &Described,
    direct3d: Option<&Direct3dResource>,
) -> DeclaredResource {
    let mut resource = described.resource.clone();
    resource.register = direct3d.and_then(|it| it.register);
    let (set, binding) = (resource.set, described.counter_binding);
    let (non_writable, coherent) = (resource.access == Access::Read, described.is_coherent);
    DeclaredResource {
        variable,
        resource,
        qualifiers: Qualifiers { non_writable, coherent, ..Qualifiers::default() },
        direct3d: direct3d.cloned(),
        counter: direct3d.and_then(|it| it.counter).map(|variable| Counter {
            variable,
            set,
            binding,
        }),
        mentions: Mentions { is_named: described.is_named, ..Mentions::default() },
    }
}

fn qualifiers(spirv: &Spirv, variable: Id, ty: TypeId) -> Qualifiers {
    let members = |ty: TypeId| {
        let count = match spirv.shape(ty) {
            Shape::Struct(members) => members.len() as u32,
            _ => 0,
        };
        (0..count).map(move |index| (ty, index))
    };
    // What lies behind an address is not part of the buffer.
    let parts = reachable([ty.into()], |id| {
        spirv.global(id).filter(|inst| inst.op() != Op::TypePointer).map(Inst::ids)
    });
    let all = |decoration| {
        let mut members = members(ty).peekable();
        spirv.has(variable, decoration)
            || members.peek().is_some() && members.all(|member| spirv.has(member, decoration))
    };
    let any = |decoration| {
        let mut members = parts.iter().flat_map(|part| members(TypeId(part.0)));
        spirv.has(variable, decoration) || members.any(|member| spirv.has(member, decoration))
    };
    Qualifiers {
        non_writable: all(Decoration::NonWritable),
        non_readable: all(Decoration::NonReadable),
        coherent: any(Decoration::Coherent),
        volatile: any(Decoration::Volatile),
    }
}

fn describe_image(spirv: &Spirv, variable: Id, image: ImageType) -> Image {
    filled!(Image {
        dimension: match image.dim {
            Dim::Dim1D => Dimension::D1,
            Dim::Dim3D => Dimension::D3,
            Dim::DimCube => Dimension::Cube,
            Dim::DimBuffer => Dimension::Buffer,
            _ => Dimension::D2,
        },
        arrayed: image.arrayed,
        multisampled: image.multisampled,
        scalar: spirv.scalar_of(image.texel).unwrap_or_default(),
        format: Some(image.format)
            .filter(|&format| format != ImageFormat::Unknown)
            .map(|format| format!("{format:?}").to_lowercase()),
        attachment: spirv.number(variable, Decoration::InputAttachmentIndex),
    })
}
