//! DXGI's numbers for the formats that a job names in Vulkan's terms.

use ash::vk::Format as F;

use crate::error::{Result, unsupported};

pub const R32_TYPELESS: u32 = 39;
pub const D32_FLOAT: u32 = 40;
pub const R32_FLOAT: u32 = 41;

/// The formats of each row have consecutive numbers, from the one that it starts with.
const RUNS: [(u32, &[F]); 13] = [
    (2, &[F::R32G32B32A32_SFLOAT, F::R32G32B32A32_UINT, F::R32G32B32A32_SINT]),
    (10, &[F::R16G16B16A16_SFLOAT, F::R16G16B16A16_UNORM, F::R16G16B16A16_UINT]),
    (13, &[F::R16G16B16A16_SNORM, F::R16G16B16A16_SINT]),
    (16, &[F::R32G32_SFLOAT, F::R32G32_UINT, F::R32G32_SINT]),
    (24, &[F::A2B10G10R10_UNORM_PACK32, F::A2B10G10R10_UINT_PACK32, F::B10G11R11_UFLOAT_PACK32]),
    (28, &[F::R8G8B8A8_UNORM]),
    (30, &[F::R8G8B8A8_UINT, F::R8G8B8A8_SNORM, F::R8G8B8A8_SINT]),
    (34, &[F::R16G16_SFLOAT, F::R16G16_UNORM, F::R16G16_UINT, F::R16G16_SNORM, F::R16G16_SINT]),
    (D32_FLOAT, &[F::D32_SFLOAT, F::R32_SFLOAT, F::R32_UINT, F::R32_SINT]),
    (49, &[F::R8G8_UNORM, F::R8G8_UINT, F::R8G8_SNORM, F::R8G8_SINT]),
    (54, &[F::R16_SFLOAT]),
    (56, &[F::R16_UNORM, F::R16_UINT, F::R16_SNORM, F::R16_SINT]),
    (61, &[F::R8_UNORM, F::R8_UINT, F::R8_SNORM, F::R8_SINT]),
];

pub fn dxgi(format: F) -> Result<u32> {
    let mut numbered = RUNS.iter().flat_map(|&(first, formats)| (first..).zip(formats));
    match numbered.find(|&(_, &other)| other == format) {
        Some((number, _)) => Ok(number),
        None => unsupported(format!("the format {format:?} on Direct3D 12")),
    }
}
