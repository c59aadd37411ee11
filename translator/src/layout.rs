//! A `[layout]` of `bake.toml`. The default leaves every resource bound at its default place.

use std::collections::BTreeMap;

use bake_interface::{Register, Stage, StaticSampler};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    /// Vulkan's set of heaps; by default one past the highest in `sets`.
    pub heap_set: Option<u32>,
    pub sets: BTreeMap<u32, SetLayout>,
    /// HLSL semantics, in the order of their locations.
    pub varyings: Vec<String>,
    pub places: BTreeMap<Reserved, Pins>,
    /// How many of Metal's buffer indices are kept free, starting at [`Reserved::VertexBuffers`].
    pub vertex_buffer_count: Option<u32>,
}

impl Layout {
    pub(crate) fn pins(&self, reserved: Reserved) -> Pins {
        self.places.get(&reserved).copied().unwrap_or_default()
    }
}

/// What bake adds to a shader, or keeps room for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Reserved {
    PushConstants,
    DrawParameters,
    ShaderRecord,
    DynamicTable,
    BufferSizes,
    ViewRange,
    ResourceHeap,
    SamplerHeap,
    VertexBuffers,
}

/// Where something goes on each target, in place of its default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pins {
    pub set: Option<u32>,
    pub binding: Option<u32>,
    pub dxil: Option<Register>,
    pub msl: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SetLayout {
    pub bindless: bool,
    /// Metal: whether what stays bound is in one argument buffer.
    pub argument_buffer: bool,
    /// Where the set's table goes, or else its argument buffer.
    pub place: Pins,
    /// The byte offset of a `uint` in the push constants that is added to the table's slots.
    pub start: Option<u32>,
    pub bindings: Vec<BindingRule>,
}

/// An entry of a set's `bindings`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BindingRule {
    pub pick: Pick,
    /// If set, the entry applies only in this stage.
    pub stage: Option<Stage>,
    pub to_set: Option<u32>,
    pub options: BindingOptions,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Pick {
    Name(String),
    Binding(u32),
    /// The register's space is the entry's set, unless `bake.toml` gives another.
    Register(Register),
}

/// What a layout entry does to the resource that it picks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct BindingOptions {
    /// The resource's slot in the table; by default its binding.
    pub slot: Option<u32>,
    /// How many array elements to keep slots for, which may be more than this shader declares.
    pub count: Option<u32>,
    /// `access = "read"`: a storage resource is an SRV on Direct3D 12, and may not be written.
    pub read_only: bool,
    pub sized: bool,
    pub dynamic: bool,
    pub bound: bool,
    pub heap: bool,
    pub sampler: Option<StaticSampler>,
    pub place: Pins,
    /// Where a combined sampler's sampler goes.
    pub sampler_place: Pins,
    pub counter_place: Pins,
}
