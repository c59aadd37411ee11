//! Samplers whose state `bake.toml` fixes.

use serde::{Deserialize, Serialize};

/// A static sampler: an immutable sampler on Vulkan, part of the root signature on Direct3D 12, and
/// part of the code on Metal. Every mip level may be used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct StaticSampler {
    /// Within a level, both when shrinking and when enlarging.
    pub filter: Filter,
    /// Between levels.
    pub mip_filter: Filter,
    /// Along u, v and w.
    pub address: [Address; 3],
    /// The most samples of anisotropic filtering, from 2 to 16.
    pub anisotropy: Option<u32>,
    /// How a comparison sampler compares.
    pub compare: Option<Compare>,
    /// The colour outside the texture, for [`Address::Border`].
    pub border: Border,
}

/// How texels are blended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Filter {
    /// Takes the nearest.
    Nearest,
    /// Blends the neighbours.
    #[default]
    Linear,
}

/// What a coordinate outside 0 to 1 reads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Address {
    /// The texture, tiled.
    #[default]
    Repeat,
    /// The texture, tiled with every other tile flipped.
    Mirror,
    /// The nearest texel of the edge.
    Clamp,
    /// The border colour.
    Border,
}

/// How the shader's reference value must relate to a texel to pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Compare {
    /// Nothing passes.
    Never,
    /// `reference < texel`
    Less,
    /// `reference == texel`
    Equal,
    /// `reference <= texel`
    LessEqual,
    /// `reference > texel`
    Greater,
    /// `reference != texel`
    NotEqual,
    /// `reference >= texel`
    GreaterEqual,
    /// Everything passes.
    Always,
}

/// The border colours that all three APIs have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Border {
    /// (0, 0, 0, 0)
    #[default]
    TransparentBlack,
    /// (0, 0, 0, 1)
    OpaqueBlack,
    /// (1, 1, 1, 1)
    OpaqueWhite,
}
