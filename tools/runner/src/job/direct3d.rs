//! A pass in Direct3D 12's terms. It uses a job's buffers, images and samplers.

use std::collections::BTreeMap;
use std::ffi::CString;

use ash::vk;
use bake_interface::Stage;

use super::{BufferId, ImageId, SamplerId, Work};

pub struct Pass {
    /// The baked containers.
    pub stages: BTreeMap<Stage, Vec<u8>>,
    /// The HLSL of a vertex shader that feeds them, if none of them is one.
    pub partner: Option<String>,
    /// Serialised by the loader.
    pub root_signature: Vec<u8>,
    /// One for each of its parameters.
    pub arguments: Vec<Argument>,
    pub resources: Descriptors,
    pub samplers: Descriptors,
    /// By the location that the draw gives each attribute.
    pub attributes: Vec<Semantic>,
    /// What stream output writes for each vertex, in order.
    pub captured: Vec<Captured>,
    pub work: Work,
}

pub enum Argument {
    Constants(Vec<u32>),
    /// A root SRV.
    Buffer(BufferId),
    /// A descriptor table that starts at this index of the resource heap.
    Resources(u32),
    /// One in the sampler heap.
    Samplers(u32),
}

/// What a descriptor heap holds, by index. It may have gaps.
#[derive(Default)]
pub struct Descriptors {
    pub views: BTreeMap<u32, View>,
    pub length: u32,
}

#[derive(Clone, Copy)]
pub enum View {
    Sampler(SamplerId),
    Constants(BufferId),
    Buffer { buffer: BufferId, elements: Elements, is_uav: bool, counter: Option<BufferId> },
    Image { image: ImageId, is_uav: bool },
}

/// How a view divides a buffer.
#[derive(Clone, Copy)]
pub enum Elements {
    Raw,
    Structures { stride: u32 },
    Texels { format: vk::Format, size: u32 },
}

pub struct Semantic {
    pub name: CString,
    pub index: u32,
}

pub struct Captured {
    pub stream: u32,
    pub semantic: Semantic,
    /// How many components it has.
    pub width: u32,
}
