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
    /// How many of Metal's buffer indices are kept free from that of [`Reserved::VertexBuffers`].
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
    /// Of the table, or else of the argument buffer.
    pub place: Pins,
    /// The byte offset in the push constants of the table's first entry's index.
    pub start: Option<u32>,
    pub bindings: Vec<BindingRule>,
}

/// An entry of a set's `bindings`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BindingRule {
    pub pick: Pick,
    /// Only in this stage.
    pub stage: Option<Stage>,
    pub to_set: Option<u32>,
    pub options: BindingOptions,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Pick {
    Name(String),
    Binding(u32),
    /// Its space is the rule's set, unless `bake.toml` gives another.
    Register(Register),
}

/// What a rule does to the resource that it picks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct BindingOptions {
    /// By default its binding.
    pub slot: Option<u32>,
    /// The number of elements kept for it, if more than one shader declares.
    pub count: Option<u32>,
    /// `access = "read"`: a storage resource is an SRV on Direct3D 12, and may not be written.
    pub read_only: bool,
    pub sized: bool,
    pub dynamic: bool,
    pub bound: bool,
    pub heap: bool,
    pub sampler: Option<StaticSampler>,
    pub place: Pins,
    /// Of a combined sampler's sampler.
    pub sampler_place: Pins,
    pub counter_place: Pins,
}
