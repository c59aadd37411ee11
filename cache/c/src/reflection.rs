//! What a host needs to bind a shader, as C structures.

use std::ffi::c_char;

use bake_cache::{
    MetalClass, Place, Reflection, RegisterClass, Resource, ResourceKind, Type, Varying,
};

use crate::sdl::BakeSdlBindings;
use crate::tessellation::BakeTessellation;
use crate::text::Arena;

/// What the numbers of a `BakePlace` mean.
pub type BakePlaceKind = u32;
/// The shader has no such thing.
pub const BAKE_PLACE_NONE: BakePlaceKind = 0;
/// The API's own mechanism, such as Vulkan's push constants.
pub const BAKE_PLACE_NATIVE: BakePlaceKind = 1;
/// Vulkan's set `group` and binding `index`.
pub const BAKE_PLACE_DESCRIPTOR: BakePlaceKind = 2;
/// These four are Direct3D's space `group` and register `index`.
pub const BAKE_PLACE_REGISTER_B: BakePlaceKind = 3;
pub const BAKE_PLACE_REGISTER_T: BakePlaceKind = 4;
pub const BAKE_PLACE_REGISTER_U: BakePlaceKind = 5;
pub const BAKE_PLACE_REGISTER_S: BakePlaceKind = 6;
/// These three are Metal's argument `index`.
pub const BAKE_PLACE_METAL_BUFFER: BakePlaceKind = 7;
pub const BAKE_PLACE_METAL_TEXTURE: BakePlaceKind = 8;
pub const BAKE_PLACE_METAL_SAMPLER: BakePlaceKind = 9;
/// All of Metal's argument buffer at buffer `index`.
pub const BAKE_PLACE_ARGUMENT_BUFFER: BakePlaceKind = 10;
/// The id `index` in Metal's argument buffer at buffer `group`.
pub const BAKE_PLACE_ARGUMENT_BUFFER_MEMBER: BakePlaceKind = 11;
/// The slot `index` in the table of set `group`.
pub const BAKE_PLACE_TABLE: BakePlaceKind = 12;
/// The slot `index` in the table of dynamic buffers.
pub const BAKE_PLACE_DYNAMIC_TABLE: BakePlaceKind = 13;
/// An array whose indices are descriptor heap indices, so no table has an entry for it.
pub const BAKE_PLACE_HEAP: BakePlaceKind = 14;
/// Only the JSON describes it.
pub const BAKE_PLACE_OTHER: BakePlaceKind = 15;

pub type BakeResourceKind = u32;
pub const BAKE_SAMPLER: BakeResourceKind = 0;
pub const BAKE_TEXTURE: BakeResourceKind = 1;
pub const BAKE_COMBINED_SAMPLER: BakeResourceKind = 2;
pub const BAKE_STORAGE_IMAGE: BakeResourceKind = 3;
pub const BAKE_UNIFORM_TEXEL_BUFFER: BakeResourceKind = 4;
pub const BAKE_STORAGE_TEXEL_BUFFER: BakeResourceKind = 5;
pub const BAKE_UNIFORM_BUFFER: BakeResourceKind = 6;
pub const BAKE_STORAGE_BUFFER: BakeResourceKind = 7;
pub const BAKE_INPUT_ATTACHMENT: BakeResourceKind = 8;
pub const BAKE_ACCELERATION_STRUCTURE: BakeResourceKind = 9;
pub const BAKE_OTHER_RESOURCE: BakeResourceKind = 10;

/// Where the host puts something.
#[repr(C)]
pub struct BakePlace {
    pub kind: BakePlaceKind,
    pub group: u32,
    pub index: u32,
}

#[repr(C)]
pub struct BakeResource {
    pub name: *const c_char,
    pub kind: BakeResourceKind,
    /// How many descriptors it takes, or 0 if the host decides.
    pub count: u32,
    /// A buffer's size, without an unsized array's elements. On Metal, the least to bind.
    pub size: u32,
    pub place: BakePlace,
    /// Where a combined sampler's sampler is bound, if that is apart from the texture.
    pub sampler_place: BakePlace,
    pub counter_place: BakePlace,
}

/// An input or output that has a location.
#[repr(C)]
pub struct BakeVarying {
    pub name: *const c_char,
    /// Direct3D's semantic with its index, or empty.
    pub semantic: *const c_char,
    pub location: u32,
    /// 1 to 4, or 0 if it is neither a scalar nor a vector.
    pub components: u32,
}

/// The buffer that stands for a bindless set.
#[repr(C)]
pub struct BakeTable {
    pub set: u32,
    pub dynamic: bool,
    pub place: BakePlace,
}

#[repr(C)]
pub struct BakeReflection {
    /// As in bake.toml: "vertex", "fragment", "compute" and so on.
    pub stage: *const c_char,
    /// Zeros if the stage has none.
    pub workgroup_size: [u32; 3],
    pub push_constant_size: u32,
    pub push_constant_place: BakePlace,
    pub resources: *const BakeResource,
    pub resource_count: usize,
    pub inputs: *const BakeVarying,
    pub input_count: usize,
    pub outputs: *const BakeVarying,
    pub output_count: usize,
    pub tables: *const BakeTable,
    pub table_count: usize,
    /// The whole reflection, as `bake export` writes it. It adds members, heaps, helper buffers,
    /// static samplers, constants and the features that the host must turn on.
    pub json: *const c_char,
    /// Null unless it was baked with `preset = "sdl3"`.
    pub sdl: *const BakeSdlBindings,
    /// The least, most and preferred lanes of HLSL's `[WaveSize]`. Zero for each that is not given.
    pub wave_size: [u32; 3],
    /// Null unless it is MSL, and the vertex, control or evaluation stage of a pipeline that tessellates.
    pub tessellation: *const BakeTessellation,
}

impl BakeReflection {
    pub(crate) fn new(from: &Reflection) -> (Self, Arena) {
        let mut arena = Arena::default();
        let resources = from.resources.iter().map(|it| resource(&mut arena, it)).collect();
        let (resources, resource_count) = arena.list(resources);
        let [(inputs, input_count), (outputs, output_count)] =
            [&from.inputs, &from.outputs].map(|all| {
                let located = all.iter().filter_map(|it| varying(&mut arena, it)).collect();
                arena.list(located)
            });
        let tables = from.tables.iter().map(|it| BakeTable {
            set: it.set,
            dynamic: it.dynamic,
            place: place(Some(it.place)),
        });
        let (tables, table_count) = arena.list(tables.collect());
        let sdl = from.sdl.iter().map(|it| BakeSdlBindings::new(&mut arena, it)).collect();
        let reflection = Self {
            stage: arena.text(from.stage.name()),
            workgroup_size: from.workgroup_size.unwrap_or_default(),
            push_constant_size: from.push_constants.as_ref().map_or(0, |it| it.block.size),
            push_constant_place: place(from.push_constants.as_ref().map(|it| it.place)),
            resources,
            resource_count,
            inputs,
            input_count,
            outputs,
            output_count,
            tables,
            table_count,
            json: arena.text(&serde_json::to_string(from).unwrap_or_default()),
            sdl: arena.list(sdl).0,
            wave_size: from
                .wave_size
                .map_or([0; 3], |it| [it.min, it.max, it.preferred.unwrap_or(0)]),
            tessellation: arena
                .list(from.tessellation.iter().map(BakeTessellation::new).collect())
                .0,
        };
        (reflection, arena)
    }
}

fn resource(arena: &mut Arena, from: &Resource) -> BakeResource {
    BakeResource {
        name: arena.text(&from.name),
        kind: match from.kind {
            ResourceKind::Sampler => BAKE_SAMPLER,
            ResourceKind::Texture => BAKE_TEXTURE,
            ResourceKind::CombinedSampler => BAKE_COMBINED_SAMPLER,
            ResourceKind::StorageImage => BAKE_STORAGE_IMAGE,
            ResourceKind::UniformTexelBuffer => BAKE_UNIFORM_TEXEL_BUFFER,
            ResourceKind::StorageTexelBuffer => BAKE_STORAGE_TEXEL_BUFFER,
            ResourceKind::UniformBuffer => BAKE_UNIFORM_BUFFER,
            ResourceKind::StorageBuffer => BAKE_STORAGE_BUFFER,
            ResourceKind::InputAttachment => BAKE_INPUT_ATTACHMENT,
            ResourceKind::AccelerationStructure => BAKE_ACCELERATION_STRUCTURE,
            _ => BAKE_OTHER_RESOURCE,
        },
        count: from.count.fixed().unwrap_or(0),
        size: from.block.as_ref().map_or(0, |block| block.size),
        place: place(Some(from.place)),
        sampler_place: place(from.sampler_place),
        counter_place: place(from.counter_place),
    }
}

fn varying(arena: &mut Arena, from: &Varying) -> Option<BakeVarying> {
    Some(BakeVarying {
        location: from.location?,
        name: arena.text(&from.name),
        semantic: arena.text(from.semantic.as_deref().unwrap_or_default()),
        components: match from.ty {
            Type::Scalar { .. } => 1,
            Type::Vector { length, .. } => length,
            _ => 0,
        },
    })
}

pub(crate) fn place(from: Option<Place>) -> BakePlace {
    let (kind, group, index) = match from {
        None => (BAKE_PLACE_NONE, 0, 0),
        Some(Place::Native) => (BAKE_PLACE_NATIVE, 0, 0),
        Some(Place::Descriptor { set, binding }) => (BAKE_PLACE_DESCRIPTOR, set, binding),
        Some(Place::Register(register)) => {
            let kind = match register.class {
                RegisterClass::B => BAKE_PLACE_REGISTER_B,
                RegisterClass::T => BAKE_PLACE_REGISTER_T,
                RegisterClass::U => BAKE_PLACE_REGISTER_U,
                RegisterClass::S => BAKE_PLACE_REGISTER_S,
            };
            (kind, register.space, register.index)
        }
        Some(Place::Argument { class: MetalClass::Buffer, index }) => {
            (BAKE_PLACE_METAL_BUFFER, 0, index)
        }
        Some(Place::Argument { class: MetalClass::Texture, index }) => {
            (BAKE_PLACE_METAL_TEXTURE, 0, index)
        }
        Some(Place::Argument { class: MetalClass::Sampler, index }) => {
            (BAKE_PLACE_METAL_SAMPLER, 0, index)
        }
        Some(Place::ArgumentBuffer { index }) => (BAKE_PLACE_ARGUMENT_BUFFER, 0, index),
        Some(Place::ArgumentBufferMember { index, id }) => {
            (BAKE_PLACE_ARGUMENT_BUFFER_MEMBER, index, id)
        }
        Some(Place::Table { set, slot }) => (BAKE_PLACE_TABLE, set, slot),
        Some(Place::DynamicTable { slot }) => (BAKE_PLACE_DYNAMIC_TABLE, 0, slot),
        Some(Place::Heap) => (BAKE_PLACE_HEAP, 0, 0),
        Some(_) => (BAKE_PLACE_OTHER, 0, 0),
    };
    BakePlace { kind, group, index }
}
