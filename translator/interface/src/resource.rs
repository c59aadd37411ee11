//! The textures, samplers and buffers that a shader uses.

use serde::{Deserialize, Serialize};

use crate::{Block, Place, Register, Scalar, StaticSampler};

/// A resource that the code uses.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Resource {
    /// Its name in the source; for a block with no instance name, the block's.
    pub name: String,
    /// What it is.
    pub kind: ResourceKind,
    /// How many descriptors it takes.
    pub count: Count,
    /// What the shader declares that it may do with it.
    pub access: Access,
    /// The Vulkan set that the source gives it, before any layout.
    pub set: u32,
    /// The Vulkan binding that the source gives it, after HLSL's shifts and before any layout.
    pub binding: u32,
    /// Its register, if the source is HLSL.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub register: Option<Register>,
    /// Where the host puts it.
    pub place: Place,
    /// Where the host puts the sampler of a combined sampler, if that is apart from the texture.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sampler_place: Option<Place>,
    /// Where the host puts an HLSL buffer's counter. On Direct3D 12 it is the buffer's own view.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub counter_place: Option<Place>,
    /// The state of a sampler, or of a combined sampler's, if the layout fixes it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub static_sampler: Option<StaticSampler>,
    /// Whether the code reads a buffer's length or counter, for which a table's entry must be `sized`.
    /// DXIL from DXC has no tables, and may set it only for a counter.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub needs_size: bool,
    /// Whether the code compares depths with this sampler or in this texture.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub comparison: bool,
    /// The shape of a texture, image or texel buffer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image: Option<Image>,
    /// The contents of a uniform or storage buffer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub block: Option<Block>,
    /// The view that Direct3D 12 needs for a uniform or storage buffer. Only DXIL has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub view: Option<BufferView>,
    /// Whether Direct3D 12 needs an unordered access view of it. Only DXIL says so.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unordered_access: bool,
}

/// What a resource is, in Vulkan's terms.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ResourceKind {
    /// A sampler alone.
    Sampler,
    /// A sampled image alone.
    #[default]
    Texture,
    /// A texture and its sampler.
    CombinedSampler,
    /// An image that is read or written by texel.
    StorageImage,
    /// A read-only buffer of texels.
    UniformTexelBuffer,
    /// A writable buffer of texels.
    StorageTexelBuffer,
    /// A uniform, or constant, buffer.
    UniformBuffer,
    /// A storage buffer, such as HLSL's structured and byte address buffers.
    StorageBuffer,
    /// An attachment that an earlier subpass wrote. Outside Vulkan it is a texture.
    InputAttachment,
    /// A ray tracing scene.
    AccelerationStructure,
}

/// How many descriptors a resource takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Count {
    /// It is not an array.
    #[default]
    One,
    /// An array, with arrays of arrays flattened.
    Array(u32),
    /// An array whose length the host decides.
    Unsized,
}

impl Count {
    /// The number of descriptors, or `None` if the host decides.
    pub const fn fixed(self) -> Option<u32> {
        match self {
            Self::One => Some(1),
            Self::Array(length) => Some(length),
            Self::Unsized => None,
        }
    }
}

/// What a shader may do with a resource.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Access {
    /// Only read it.
    #[default]
    Read,
    /// Only write it.
    Write,
    /// Both.
    ReadWrite,
}

/// The kind of Direct3D 12 view through which DXIL reads a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum BufferView {
    /// A constant buffer view.
    Constant,
    /// A raw view, as for `ByteAddressBuffer`.
    Raw,
    /// A structured view.
    Structured {
        /// The size of an element, in bytes.
        stride: u32,
    },
}

/// The shape of a texture, image or texel buffer.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Image {
    /// Its dimensions.
    pub dimension: Dimension,
    /// Whether it has layers.
    pub arrayed: bool,
    /// Whether it has several samples a texel.
    pub multisampled: bool,
    /// The type of a channel, as the shader sees it.
    pub scalar: Scalar,
    /// The format that the code states, as SPIR-V names it but in lower case: `rgba8`, `r32f`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub format: Option<String>,
    /// An input attachment's index.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attachment: Option<u32>,
}

/// The dimensions of an [`Image`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Dimension {
    /// One.
    #[serde(rename = "1d")]
    D1,
    /// Two.
    #[default]
    #[serde(rename = "2d")]
    D2,
    /// Three.
    #[serde(rename = "3d")]
    D3,
    /// Six square faces.
    Cube,
    /// A buffer of texels.
    Buffer,
}
