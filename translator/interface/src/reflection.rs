//! All that a host must know to use one output.

use serde::{Deserialize, Serialize};

use crate::{
    Block, Count, Language, Place, Resource, ResourceKind, Scalar, SdlBindings, Stage, Target,
    Tessellation, Type,
};

/// The version of the reflection that this crate describes. Added fields do not change it.
pub const REFLECTION_VERSION: u32 = 1;

/// The size of a bindless table's entry in bytes: two little-endian 32-bit words.
pub const TABLE_ENTRY_SIZE: u32 = 8;

/// The interface of one entry point and variant on one target.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Reflection {
    /// The [`REFLECTION_VERSION`] that wrote it.
    pub version: u32,
    /// The target that the code and its bindings are for.
    pub target: Target,
    /// The entry point's stage.
    pub stage: Stage,
    /// The source's language.
    pub language: Language,
    /// The front end that read the source, with its version.
    pub compiler: String,
    /// Whether DXC or bake wrote the code, and why. Only DXIL says so.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub written_by: Option<WrittenBy>,
    /// The entry point's name in the code, to give to the API. Metal's differs from the source's.
    pub entry_point: String,
    /// The names of a whole library's shaders and functions, sorted.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub exports: Vec<String>,
    /// The threads in a group of a compute, task or mesh shader, or of a control stage on Metal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workgroup_size: Option<[u32; 3]>,
    /// The lanes in a wave that HLSL's `[WaveSize]` asks for. DXIL holds it, and on the other
    /// targets the host must ask for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wave_size: Option<WaveSize>,
    /// What the stage reads from the one before it: by location, then the built-ins.
    pub inputs: Vec<Varying>,
    /// What it passes on, in the same order.
    pub outputs: Vec<Varying>,
    /// The resources that the code uses, by declared set and binding.
    pub resources: Vec<Resource>,
    /// The push constants, if the code reads any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub push_constants: Option<PushConstants>,
    /// The data that a ray tracing shader reads from its record in the shader table. On
    /// Direct3D 12 its place is a constant buffer, for root constants in a local root signature.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shader_record: Option<PushConstants>,
    /// The bindless tables that the code reads.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tables: Vec<Table>,
    /// The heaps that those tables point into.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub heaps: Vec<Heap>,
    /// Data that the host must supply because the target has no built-in for it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub helpers: Vec<Helper>,
    /// Set on Metal for the vertex, control and evaluation stages of a pipeline that tessellates.
    /// The first two are then compute functions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tessellation: Option<Tessellation>,
    /// The specialisation constants, by id.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub constants: Vec<Constant>,
    /// What the host must turn on.
    pub host: HostNeeds,
    /// Set if the code is a compiled Metal library, and not MSL text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metallib: Option<Metallib>,
    /// Set if it was baked with `preset = "sdl3"`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sdl: Option<SdlBindings>,
}

impl Reflection {
    /// The resource with this name, if the code uses it.
    pub fn resource(&self, name: &str) -> Option<&Resource> {
        self.resources.iter().find(|resource| resource.name == name)
    }
}

/// What wrote a DXIL container.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct WrittenBy {
    /// The program.
    pub writer: Writer,
    /// Why it was that one, in words for people. They may change in any release.
    pub reason: String,
}

/// A program that writes DXIL.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Writer {
    /// bake's own writer, from SPIR-V.
    #[default]
    Bake,
    /// DXC, from HLSL.
    Dxc,
}

/// The sizes of wave that a shader can run with, in lanes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct WaveSize {
    /// The smallest.
    pub min: u32,
    /// The largest, which is `min` if the shader takes only one size.
    pub max: u32,
    /// The size that the shader would rather have, if it names one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preferred: Option<u32>,
}

/// How a Metal library was compiled.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Metallib {
    /// The system that it loads on, as `xcrun` names it: `macosx`, `iphoneos`.
    pub sdk: String,
    /// Apple's compiler, with its version.
    pub compiler: String,
}

/// An input or output of a stage.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Varying {
    /// Its name in the source.
    pub name: String,
    /// Its first location, which is also Metal's attribute or colour index. Built-ins have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<u32>,
    /// Its first component within the location.
    #[serde(default)]
    pub component: u32,
    /// Which input of dual-source blending a fragment output feeds.
    #[serde(default)]
    pub blend_index: u32,
    /// The built-in that it is, as SPIR-V names it: `Position`, `FragDepth`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub builtin: Option<String>,
    /// Its Direct3D semantic, with the index: `TEXCOORD3`. HLSL sources and DXIL outputs have one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub semantic: Option<String>,
    /// Whether a tessellation stage has one for the whole patch, and not one for each vertex.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub patch: bool,
    /// Its type, for one vertex where the stage sees several.
    #[serde(rename = "type")]
    pub ty: Type,
}

/// A shader's push constants, or its shader record.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PushConstants {
    /// Their name in the source.
    pub name: String,
    /// Where the host puts them.
    pub place: Place,
    /// Their contents.
    pub block: Block,
}

/// The buffer that stands for a bindless set. Its bytes are the same on every target.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Table {
    /// The set. The table of dynamic buffers has the layout's lowest bindless set.
    pub set: u32,
    /// Whether it is the one table of `dynamic` buffers, and not the set's own.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dynamic: bool,
    /// Where the host binds it, as a read-only storage buffer or a raw view.
    pub place: Place,
    /// The byte offset in the push constants of a `uint` that is added to every slot.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub start: Option<u32>,
    /// The entries that the code reads, by slot.
    #[serde(default)]
    pub entries: Vec<TableEntry>,
}

/// The slots of a [`Table`] that one resource takes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TableEntry {
    /// The resource's name.
    pub name: String,
    /// What it is.
    pub kind: ResourceKind,
    /// Its first slot.
    pub slot: u32,
    /// How many elements it has. Element `i` is at `slot + i`, or at `slot + 2 * i` if `sized`.
    pub count: Count,
    /// Whether a second entry follows each, with the buffer's size in bytes and its counter's heap
    /// index.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub sized: bool,
}

/// An array of descriptors that table entries index.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Heap {
    /// What it holds.
    pub kind: HeapKind,
    /// Where the host binds it.
    pub place: Place,
}

/// What a [`Heap`] holds. Samplers have one index space, and all other kinds share another.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum HeapKind {
    /// Samplers.
    Samplers,
    /// All but samplers, on Direct3D 12 and Metal. Vulkan has a binding for each kind below.
    #[default]
    Resources,
    /// Sampled images.
    Textures,
    /// Storage images.
    StorageImages,
    /// Uniform texel buffers.
    UniformTexelBuffers,
    /// Storage texel buffers.
    StorageTexelBuffers,
    /// Storage buffers. Bindless uniform buffers are bound as storage buffers too.
    Buffers,
    /// Acceleration structures.
    AccelerationStructures,
}

/// A small buffer that bake adds to a shader.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Helper {
    /// What the host writes into it.
    pub kind: HelperKind,
    /// Where the host puts it.
    pub place: Place,
}

/// What a [`Helper`] holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum HelperKind {
    /// Direct3D 12: words 0, 1 and 2 are the base vertex, base instance and draw index, and words
    /// 4 to 6 a dispatch's group counts.
    #[default]
    DrawParameters,
    /// Metal: word `n` is the size in bytes of the buffer bound at index `n`.
    BufferSizes,
    /// Metal: words 0 and 1 are the first view and the number of views of a multiview pass.
    ViewRange,
    /// Metal: word 0 is the draw index.
    DrawIndex,
}

/// A specialisation constant.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Constant {
    /// Its name in the source, or empty if it has none.
    pub name: String,
    /// Vulkan's constant id, which is also Metal's function constant index.
    pub id: u32,
    /// Its type.
    pub scalar: Scalar,
    /// The bits of its value if `frozen`, else of its default.
    pub bits: u64,
    /// Whether the value is baked in, so that the host cannot change it.
    pub frozen: bool,
}

/// What the host must turn on for the code to run as written.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct HostNeeds {
    /// The Vulkan version, shader model or MSL version that the code is for: `1.2`, `6.6`, `3.0`.
    pub version: String,
    /// SPIR-V's capabilities, or the Direct3D 12 features that the container asks for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub features: Vec<String>,
    /// SPIR-V's extensions.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub extensions: Vec<String>,
    /// Direct3D 12: the size in bytes of the largest ray payload that the code is given or traces.
    /// A pipeline's shader config needs the largest of its shaders'.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payload_size: Option<u32>,
    /// Direct3D 12: the size in bytes of the largest hit attributes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attribute_size: Option<u32>,
    /// Vulkan: a block's layout needs `scalarBlockLayout`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub scalar_block_layout: bool,
    /// Metal: compile with `preserveInvariance`, or `invariant` is ignored.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub preserve_invariance: bool,
    /// Metal: compile with fast math off, since the code tests for NaN or infinity or is `precise`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub precise_math: bool,
}
