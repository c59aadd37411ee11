//! The texel formats that SPIR-V can name.

use ash::vk::{self, Format as F};

use crate::error::{Result, unsupported};
use crate::number::Encoding;
use crate::number::Kind::{self, Float, Signed, Snorm, Unorm, Unsigned};

#[derive(Clone, Copy)]
pub struct Format {
    pub vulkan: vk::Format,
    pub channels: usize,
    pub encoding: Encoding,
}

impl Format {
    pub const DEPTH: Self =
        Self { vulkan: vk::Format::D32_SFLOAT, channels: 1, encoding: Encoding::F32 };

    pub fn texel_size(self) -> usize {
        self.channels * self.encoding.size
    }

    /// Four 32-bit channels, which lose nothing that a shader writes.
    pub fn widest(kind: Kind) -> Self {
        let vulkan = match kind {
            Kind::Signed => vk::Format::R32G32B32A32_SINT,
            Kind::Unsigned | Kind::Bool => vk::Format::R32G32B32A32_UINT,
            Kind::Float | Kind::Unorm | Kind::Snorm => vk::Format::R32G32B32A32_SFLOAT,
        };
        Self { vulkan, channels: 4, encoding: Encoding { kind, size: 4 } }
    }

    pub fn named(name: &str) -> Result<Self> {
        let plain = name.replace('_', "");
        let found = FORMATS.iter().find(|row| row.0 == plain).map(Self::from_row);
        found.map_or_else(|| unsupported(format!("an image of the format `{name}`")), Ok)
    }

    pub fn of(vulkan: vk::Format) -> Option<Self> {
        FORMATS.iter().find(|row| row.1 == vulkan).map(Self::from_row)
    }

    fn from_row(&(_, vulkan, channels, kind, size): &Row) -> Self {
        Self { vulkan, channels, encoding: Encoding { kind, size } }
    }
}

/// A name, Vulkan's format, the number of channels, and the kind and size of one.
type Row = (&'static str, F, usize, Kind, usize);

const FORMATS: &[Row] = &[
    ("rgba32f", F::R32G32B32A32_SFLOAT, 4, Float, 4),
    ("rg32f", F::R32G32_SFLOAT, 2, Float, 4),
    ("r32f", F::R32_SFLOAT, 1, Float, 4),
    ("rgba16f", F::R16G16B16A16_SFLOAT, 4, Float, 2),
    ("rg16f", F::R16G16_SFLOAT, 2, Float, 2),
    ("r16f", F::R16_SFLOAT, 1, Float, 2),
    ("rgba16", F::R16G16B16A16_UNORM, 4, Unorm, 2),
    ("rg16", F::R16G16_UNORM, 2, Unorm, 2),
    ("r16", F::R16_UNORM, 1, Unorm, 2),
    ("rgba8", F::R8G8B8A8_UNORM, 4, Unorm, 1),
    ("rg8", F::R8G8_UNORM, 2, Unorm, 1),
    ("r8", F::R8_UNORM, 1, Unorm, 1),
    ("rgba16snorm", F::R16G16B16A16_SNORM, 4, Snorm, 2),
    ("rg16snorm", F::R16G16_SNORM, 2, Snorm, 2),
    ("r16snorm", F::R16_SNORM, 1, Snorm, 2),
    ("rgba8snorm", F::R8G8B8A8_SNORM, 4, Snorm, 1),
    ("rg8snorm", F::R8G8_SNORM, 2, Snorm, 1),
    ("r8snorm", F::R8_SNORM, 1, Snorm, 1),
    ("r64i", F::R64_SINT, 1, Signed, 8),
    ("rgba32i", F::R32G32B32A32_SINT, 4, Signed, 4),
    ("rg32i", F::R32G32_SINT, 2, Signed, 4),
    ("r32i", F::R32_SINT, 1, Signed, 4),
    ("rgba16i", F::R16G16B16A16_SINT, 4, Signed, 2),
    ("rg16i", F::R16G16_SINT, 2, Signed, 2),
    ("r16i", F::R16_SINT, 1, Signed, 2),
    ("rgba8i", F::R8G8B8A8_SINT, 4, Signed, 1),
    ("rg8i", F::R8G8_SINT, 2, Signed, 1),
    ("r8i", F::R8_SINT, 1, Signed, 1),
    ("r64ui", F::R64_UINT, 1, Unsigned, 8),
    ("rgba32ui", F::R32G32B32A32_UINT, 4, Unsigned, 4),
    ("rg32ui", F::R32G32_UINT, 2, Unsigned, 4),
    ("r32ui", F::R32_UINT, 1, Unsigned, 4),
    ("rgba16ui", F::R16G16B16A16_UINT, 4, Unsigned, 2),
    ("rg16ui", F::R16G16_UINT, 2, Unsigned, 2),
    ("r16ui", F::R16_UINT, 1, Unsigned, 2),
    ("rgba8ui", F::R8G8B8A8_UINT, 4, Unsigned, 1),
    ("rg8ui", F::R8G8_UINT, 2, Unsigned, 1),
    ("r8ui", F::R8_UINT, 1, Unsigned, 1),
    ("d32f", F::D32_SFLOAT, 1, Float, 4),
    // A packed texel is given and returned as its one word.
    ("r11fg11fb10f", F::B10G11R11_UFLOAT_PACK32, 1, Unsigned, 4),
    ("rgb10a2", F::A2B10G10R10_UNORM_PACK32, 1, Unsigned, 4),
    ("rgb10a2ui", F::A2B10G10R10_UINT_PACK32, 1, Unsigned, 4),
];
