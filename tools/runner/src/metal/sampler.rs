//! A sampler's state, whether the host made it or the code did.

use ash::vk::{CompareOp, SamplerAddressMode as Address};

use super::failed;
use crate::error::Result;
use crate::job::metal::Handle;
use crate::job::{self, Job};

pub struct Sampler {
    pub state: job::Sampler,
    pub border: [f32; 4],
}

impl Sampler {
    pub fn of(job: &Job, bits: u64) -> Result<Self> {
        if bits >> 63 == 1 {
            return Ok(Self::in_the_code(bits));
        }
        let state = match Handle::from_bits(bits) {
            Some(Handle::Sampler(id)) => job.samplers.get(id.0).copied(),
            _ => None,
        };
        let state =
            state.ok_or_else(|| failed("the code uses a sampler where the host put none"))?;
        Ok(Self { state, border: [0.0; 4] })
    }

    /// `samplers.h` gives the order of the nibbles.
    fn in_the_code(bits: u64) -> Self {
        let nibble = |index: u32| (bits >> (4 * index) & 15) as usize;
        let modes = [
            Address::CLAMP_TO_EDGE,
            Address::REPEAT,
            Address::MIRRORED_REPEAT,
            Address::CLAMP_TO_BORDER,
        ];
        let state = job::Sampler {
            linear: [nibble(0) == 1, nibble(1) == 1, nibble(2) == 2],
            address: [3, 4, 5].map(|index| modes[nibble(index) % 4]),
            comparison: Some(CompareOp::from_raw(nibble(6) as i32)),
            lod: [0.0, if nibble(2) == 0 { 0.0 } else { f32::MAX }],
            lod_bias: 0.0,
        };
        Self { state, border: [[0.0; 4], [0.0, 0.0, 0.0, 1.0], [1.0; 4]][nibble(7) % 3] }
    }

    /// The texel that an index stands for along an axis, or `None` for the border.
    pub fn wrap(&self, axis: usize, index: i64, length: u32) -> Option<u32> {
        let length = i64::from(length);
        let mirrored = |index: i64| if index < 0 { -1 - index } else { index };
        let index = match self.state.address[axis] {
            Address::REPEAT => index.rem_euclid(length),
            Address::MIRRORED_REPEAT => {
                length - 1 - mirrored(index.rem_euclid(2 * length) - length)
            }
            Address::MIRROR_CLAMP_TO_EDGE => mirrored(index).min(length - 1),
            Address::CLAMP_TO_BORDER => index,
            _ => index.clamp(0, length - 1),
        };
        (0..length).contains(&index).then_some(index as u32)
    }

    pub fn passes(&self, reference: f32, depth: f32) -> bool {
        // Vulkan's numbers have a bit each for less, equal and greater.
        let allowed = self.state.comparison.unwrap_or_default().as_raw();
        reference.partial_cmp(&depth).is_some_and(|order| allowed >> (order as i32 + 1) & 1 == 1)
    }
}
