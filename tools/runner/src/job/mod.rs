//! Work for the device, as plain data. Every input and result passes through a buffer.

pub mod direct3d;
pub mod metal;

use std::collections::BTreeMap;

use ash::vk;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct BufferId(pub usize);
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageId(pub usize);
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SamplerId(pub usize);
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SceneId(pub usize);

#[derive(Default)]
pub struct Job {
    pub buffers: Vec<Buffer>,
    pub images: Vec<Image>,
    pub samplers: Vec<Sampler>,
    pub scenes: Vec<Scene>,
    /// They run in order, each seeing what those before it wrote.
    pub passes: Vec<Pass>,
}

impl Job {
    pub fn add_buffer(&mut self, buffer: Buffer) -> BufferId {
        self.buffers.push(buffer);
        BufferId(self.buffers.len() - 1)
    }

    pub fn add_image(&mut self, image: Image) -> ImageId {
        self.images.push(image);
        ImageId(self.images.len() - 1)
    }
}

#[derive(Clone, Default)]
pub struct Buffer {
    pub bytes: Vec<u8>,
    /// The format of its view, if it is a texel buffer.
    pub format: Option<vk::Format>,
    pub texel_size: usize,
    /// Offsets at which to write another buffer's address.
    pub addresses: Vec<(usize, BufferId)>,
}

impl From<Vec<u8>> for Buffer {
    fn from(bytes: Vec<u8>) -> Self {
        Self { bytes, ..Self::default() }
    }
}

#[derive(Clone, Copy)]
pub struct Image {
    pub format: vk::Format,
    pub view: vk::ImageViewType,
    pub extent: [u32; 3],
    pub layers: u32,
    pub levels: u32,
    pub samples: u32,
    pub usage: vk::ImageUsageFlags,
    pub texel_size: usize,
    /// Its texels, level by level. With one sample they are copied in first and out last.
    pub texels: BufferId,
}

impl Image {
    pub fn level_extent(&self, level: u32) -> [u32; 3] {
        self.extent.map(|length| (length >> level).max(1))
    }

    pub fn level_size(&self, level: u32) -> usize {
        let [width, height, depth] = self.level_extent(level);
        let factors = [width, height, depth, self.layers, self.samples];
        factors.iter().fold(self.texel_size, |size, &factor| size.saturating_mul(factor as usize))
    }
}

#[derive(Clone, Copy)]
pub struct Sampler {
    /// Whether it blends when it magnifies, when it minifies, and between levels.
    pub linear: [bool; 3],
    pub address: [vk::SamplerAddressMode; 3],
    pub comparison: Option<vk::CompareOp>,
    pub lod: [f32; 2],
    pub lod_bias: f32,
}

/// An acceleration structure: several instances of one list of geometries.
pub struct Scene {
    /// Whether a primitive is a box's two corners, and not a triangle's three.
    pub boxes: bool,
    /// The corners of each geometry's primitives. Only the first geometry is opaque.
    pub geometries: Vec<Vec<[f32; 3]>>,
    /// Each one's matrix, row by row, and its custom index.
    pub instances: Vec<([f32; 12], u32)>,
    /// The first hit record of every instance.
    pub record: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Descriptor {
    Scene(SceneId),
    Sampler(SamplerId),
    Texture(ImageId),
    Combined(ImageId, SamplerId),
    StorageImage(ImageId),
    InputAttachment(ImageId),
    UniformTexels(BufferId),
    StorageTexels(BufferId),
    Uniform(BufferId),
    Storage(BufferId),
}

/// By set and binding, then by element. An array may have gaps.
pub type Bindings = BTreeMap<(u32, u32), BTreeMap<u32, Descriptor>>;

pub struct Pass {
    pub stages: Vec<Stage>,
    pub bindings: Bindings,
    pub push_constants: Option<BufferId>,
    pub work: Work,
}

pub struct Stage {
    pub kind: vk::ShaderStageFlags,
    pub words: Vec<u32>,
    pub entry_point: String,
    /// Specialisation constants: an id and its bytes.
    pub constants: Vec<(u32, Vec<u8>)>,
}

impl Stage {
    /// A shader that the runner wrote.
    pub fn generated(kind: vk::ShaderStageFlags, words: Vec<u32>) -> Self {
        Self { kind, words, entry_point: "main".into(), constants: Vec::new() }
    }
}

pub enum Work {
    Dispatch([u32; 3]),
    Draw(Draw),
    Trace(Trace),
}

pub struct Trace {
    pub size: [u32; 2],
    /// For ray generation, misses, hits and callable shaders.
    pub tables: [Vec<Record>; 4],
}

#[derive(Clone)]
pub struct Record {
    /// Its shaders, as indices into the pass's stages.
    pub stages: Vec<usize>,
    pub data: Vec<u8>,
}

/// What a draw's first stage is given.
#[derive(Clone, Copy, Default)]
pub enum Source {
    #[default]
    Triangles,
    Primitives(vk::PrimitiveTopology),
    /// Patches of this many control points.
    Patches(u32),
    /// The group counts of a task or mesh shader.
    Groups([u32; 3]),
}

/// The viewport is this many times the picture's size, and centred on it, so that a triangle that
/// covers the picture is not clipped. lavapipe's clipper can turn `noperspective` inputs into NaN.
pub const OVERSCAN: f32 = 4.0;

#[derive(Default)]
pub struct Draw {
    pub source: Source,
    pub vertices: std::ops::Range<u32>,
    pub instances: std::ops::Range<u32>,
    /// The start of `vertices` is added to each.
    pub indices: Option<Indices>,
    /// A vertex has 16 bytes for each attribute, in this order: its location and format.
    pub attributes: Vec<(u32, vk::Format)>,
    pub vertex_buffer: Option<BufferId>,
    /// Where transform feedback writes, by stream.
    pub capture: BTreeMap<u32, BufferId>,
    /// The picture's size. Without one, nothing is rasterised.
    pub size: Option<[u32; 2]>,
    /// By location.
    pub colours: BTreeMap<u32, ImageId>,
    /// By input attachment index.
    pub inputs: BTreeMap<u32, ImageId>,
    pub depth: Option<ImageId>,
    /// Blends as source + target × second source.
    pub dual_source: bool,
}

pub struct Indices {
    pub buffer: BufferId,
    /// The bytes in each.
    pub size: u32,
    pub values: Vec<u32>,
}

impl Draw {
    /// The vertices or indices of one instance.
    pub fn count(&self) -> u32 {
        self.vertices.len() as u32
    }

    /// Its left, top, width and height.
    pub fn viewport(&self) -> [f32; 4] {
        let size = self.size.unwrap_or([1, 1]).map(|length| length as f32);
        let [x, y] = size.map(|length| length * (1.0 - OVERSCAN) / 2.0);
        [x, y, size[0] * OVERSCAN, size[1] * OVERSCAN]
    }

    /// One past the highest location that has a colour target.
    pub fn colour_count(&self) -> u32 {
        self.colours.keys().last().map_or(0, |last| last + 1)
    }
}
