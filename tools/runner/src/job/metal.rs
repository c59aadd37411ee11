//! One call of a Metal function, as plain data.

use std::collections::BTreeMap;

use bake_interface::MetalClass;

use super::{BufferId, Descriptor, Draw, ImageId, SamplerId};
use crate::DomainPoint;
use crate::metal::Entry;
use crate::spirv::partners::Feed;

pub struct Pass {
    pub entry: Entry,
    /// What is at each `[[buffer(n)]]`.
    pub buffers: BTreeMap<u32, BufferId>,
    /// The reflected size of the block at each index that has one, which is all that a host need bind.
    pub block_sizes: BTreeMap<u32, u32>,
    /// What is at each `[[texture(n)]]` and `[[sampler(n)]]`.
    pub handles: BTreeMap<(MetalClass, u32), Handle>,
    pub work: Work,
}

pub enum Work {
    Dispatch {
        groups: [u32; 3],
        size: [u32; 3],
    },
    Vertices {
        draw: Draw,
        /// The bytes of one captured vertex.
        stride: usize,
        /// Where each captured output lies in a vertex, by its index in the entry's outputs.
        offsets: BTreeMap<usize, usize>,
    },
    Fragments {
        draw: Draw,
        /// The corners of one triangle: their positions first, and then their varyings.
        corners: Vec<Feed>,
        /// Whether the last pixels run first, which shows results that depend on their order.
        is_reversed: bool,
    },
    Tessellating(Tessellating),
}

/// The three functions of a pipeline that tessellates.
pub enum Tessellating {
    Vertices {
        draw: Draw,
    },
    Control {
        threads: u32,
        group: u32,
    },
    /// Its outputs are captured as those of [`Work::Vertices`] are.
    Points {
        draw: Draw,
        stride: usize,
        offsets: BTreeMap<usize, usize>,
        points: Vec<DomainPoint>,
    },
}

/// A texture or a sampler. Shaders and argument buffers hold it in 8 bytes, as they do a resource id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Handle {
    Image(ImageId),
    Texels(BufferId),
    Sampler(SamplerId),
}

impl Handle {
    pub fn of(descriptor: Descriptor) -> Option<Self> {
        match descriptor {
            Descriptor::Texture(id) | Descriptor::StorageImage(id) => Some(Self::Image(id)),
            Descriptor::UniformTexels(id) | Descriptor::StorageTexels(id) => Some(Self::Texels(id)),
            Descriptor::Sampler(id) => Some(Self::Sampler(id)),
            _ => None,
        }
    }

    /// The kind is in the highest byte, which no address has, so a wrong heap index shows.
    pub fn bits(self) -> u64 {
        let (kind, index) = match self {
            Self::Image(id) => (1, id.0),
            Self::Texels(id) => (2, id.0),
            Self::Sampler(id) => (3, id.0),
        };
        kind << 56 | index as u64
    }

    pub fn from_bits(bits: u64) -> Option<Self> {
        let index = usize::try_from(bits << 8 >> 8).ok()?;
        match bits >> 56 {
            1 => Some(Self::Image(ImageId(index))),
            2 => Some(Self::Texels(BufferId(index))),
            3 => Some(Self::Sampler(SamplerId(index))),
            _ => None,
        }
    }
}
