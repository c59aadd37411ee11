//! A job's buffers and textures, and the copies between them.

use std::ops::Range;

use ash::vk::{ImageUsageFlags as Usage, ImageViewType as View};

use super::com::{CommandList, Device, Interface, Resource};
use super::formats::{D32_FLOAT, R32_TYPELESS, dxgi};
use super::types::{CopyLocation, HeapProperties, ResourceDescription, Transition};
use crate::error::Result;
use crate::job::{Image, Job};

/// A constant buffer's size and a copied row's pitch are multiples of this.
pub const ROW_ALIGNMENT: usize = 256;
const SUBRESOURCE_ALIGNMENT: usize = 512;

const DEFAULT_HEAP: HeapProperties =
    HeapProperties { kind: 1, cpu_pages: 0, pool: 0, nodes: [0; 2] };
/// A custom heap of write-back pages, which both the host and a shader may write.
const SHARED_HEAP: HeapProperties =
    HeapProperties { kind: 4, cpu_pages: 3, pool: 1, nodes: [0; 2] };

const ALLOW_RENDER_TARGET: u32 = 1;
const ALLOW_DEPTH_STENCIL: u32 = 2;
const ALLOW_UNORDERED_ACCESS: u32 = 4;

/// `D3D12_RESOURCE_STATES`
mod state {
    pub const COMMON: u32 = 0;
    pub const RENDER_TARGET: u32 = 0x4;
    pub const UNORDERED_ACCESS: u32 = 0x8;
    pub const DEPTH_WRITE: u32 = 0x10;
    pub const ALL_SHADER_RESOURCE: u32 = 0xc0;
    pub const COPY_DEST: u32 = 0x400;
    pub const COPY_SOURCE: u32 = 0x800;
}

pub struct Objects {
    pub buffers: Vec<Buffer>,
    pub textures: Vec<Texture>,
}

impl Objects {
    pub fn new(device: &Device, job: &Job) -> Result<Self> {
        let buffers = job.buffers.iter().map(|buffer| Buffer::new(device, &buffer.bytes));
        let texture = |it: &Image| Texture::new(device, it, &job.buffers[it.texels.0].bytes);
        Ok(Self {
            buffers: buffers.collect::<Result<_>>()?,
            textures: job.images.iter().map(texture).collect::<Result<_>>()?,
        })
    }

    /// The bytes of each of the job's buffers. The device must be idle.
    pub unsafe fn read(&self) -> Vec<Vec<u8>> {
        let mut all = Vec::from_iter(self.buffers.iter().map(|it| unsafe { it.bytes() }.to_vec()));
        for texture in &self.textures {
            let staged = unsafe { texture.staging.bytes() };
            let rows = texture.layout.rows.iter().flat_map(|row| &staged[row.clone()]);
            all[texture.image.texels.0] = rows.copied().collect();
        }
        all
    }
}

fn resource(
    device: &Device,
    heap: HeapProperties,
    description: ResourceDescription,
    state: u32,
) -> Result<Resource> {
    let description = ResourceDescription { samples: 1, ..description };
    Resource::create("a resource", |id, out| unsafe {
        device.CreateCommittedResource(&heap, 0, &description, state, 0, id, out)
    })
}

/// It needs no barrier, since a buffer's state is promoted from the common one in each submission.
pub struct Buffer {
    pub resource: Resource,
    pub location: u64,
    pub size: usize,
    mapped: *mut u8,
}

impl Buffer {
    pub fn new(device: &Device, bytes: &[u8]) -> Result<Self> {
        const BUFFER: u32 = 1;
        const ROW_MAJOR: u32 = 1;
        let description = ResourceDescription {
            dimension: BUFFER,
            width: bytes.len().next_multiple_of(ROW_ALIGNMENT) as u64,
            height: 1,
            depth_or_layers: 1,
            levels: 1,
            layout: ROW_MAJOR,
            flags: ALLOW_UNORDERED_ACCESS,
            ..Default::default()
        };
        let resource = resource(device, SHARED_HEAP, description, state::COMMON)?;
        let mut mapped = std::ptr::null_mut();
        unsafe {
            resource.Map(0, 0, &mut mapped).check("map a buffer")?;
            mapped.write_bytes(0, description.width as usize);
            mapped.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            let location = resource.GetGPUVirtualAddress();
            Ok(Self { resource, location, size: bytes.len(), mapped })
        }
    }

    unsafe fn bytes(&self) -> &[u8] {
        unsafe { std::slice::from_raw_parts(self.mapped, self.size) }
    }
}

/// Where an image's texels lie in the buffer that it is copied from and to.
#[derive(Default)]
struct Layout {
    /// Each subresource's index, and its footprint.
    parts: Vec<(u32, CopyLocation)>,
    /// In the job's order: by level, then by layer.
    rows: Vec<Range<usize>>,
    size: usize,
}

impl Layout {
    fn new(image: &Image, format: u32) -> Self {
        const PLACED_FOOTPRINT: u32 = 1;
        let mut layout = Self::default();
        for (level, layer) in
            (0..image.levels).flat_map(|level| (0..image.layers).map(move |layer| (level, layer)))
        {
            let extent @ [width, height, depth] = image.level_extent(level);
            let length = width as usize * image.texel_size;
            let pitch = length.next_multiple_of(ROW_ALIGNMENT);
            let start = layout.size.next_multiple_of(SUBRESOURCE_ALIGNMENT);
            layout.size = start + pitch * (height * depth) as usize;
            layout.rows.extend((start..layout.size).step_by(pitch).map(|row| row..row + length));
            let (kind, start, row_pitch) = (PLACED_FOOTPRINT, start as u64, pitch as u32);
            let footprint = CopyLocation { resource: 0, kind, start, format, extent, row_pitch };
            layout.parts.push((level + layer * image.levels, footprint));
        }
        layout
    }
}

pub struct Texture {
    pub resource: Resource,
    pub image: Image,
    /// Its state while the shader runs.
    state: u32,
    staging: Buffer,
    layout: Layout,
}

impl Texture {
    fn new(device: &Device, image: &Image, texels: &[u8]) -> Result<Self> {
        let (format, flags, state) = match (dxgi(image.format)?, image.usage) {
            (format, Usage::STORAGE) => (format, ALLOW_UNORDERED_ACCESS, state::UNORDERED_ACCESS),
            (format, Usage::COLOR_ATTACHMENT) => {
                (format, ALLOW_RENDER_TARGET, state::RENDER_TARGET)
            }
            (format, Usage::DEPTH_STENCIL_ATTACHMENT) => {
                (format, ALLOW_DEPTH_STENCIL, state::DEPTH_WRITE)
            }
            // A shader can view depths only in a resource that has no type.
            (D32_FLOAT, _) => (R32_TYPELESS, ALLOW_DEPTH_STENCIL, state::ALL_SHADER_RESOURCE),
            (format, _) => (format, 0, state::ALL_SHADER_RESOURCE),
        };
        let [width, height, depth] = image.extent;
        let description = ResourceDescription {
            dimension: match image.view {
                View::TYPE_1D | View::TYPE_1D_ARRAY => 2,
                View::TYPE_3D => 4,
                _ => 3,
            },
            width: width.into(),
            height,
            depth_or_layers: depth.max(image.layers) as u16,
            levels: image.levels as u16,
            format,
            flags,
            ..Default::default()
        };
        let resource = resource(device, DEFAULT_HEAP, description, state::COPY_DEST)?;
        let layout = Layout::new(image, format);
        let (mut staged, mut texels) = (vec![0; layout.size], texels.iter());
        for row in &layout.rows {
            staged[row.clone()].iter_mut().zip(&mut texels).for_each(|(to, from)| *to = *from);
        }
        Ok(Self { resource, image: *image, state, staging: Buffer::new(device, &staged)?, layout })
    }

    pub fn upload(&self, list: &CommandList) {
        for [staged, own] in self.copies() {
            unsafe { list.CopyTextureRegion(&own, 0, 0, 0, &staged, 0) };
        }
        self.change_state(list, state::COPY_DEST, self.state);
    }

    pub fn download(&self, list: &CommandList) {
        self.change_state(list, self.state, state::COPY_SOURCE);
        for [staged, own] in self.copies() {
            unsafe { list.CopyTextureRegion(&staged, 0, 0, 0, &own, 0) };
        }
    }

    /// Each subresource, in the staging buffer and in the texture.
    fn copies(&self) -> impl Iterator<Item = [CopyLocation; 2]> {
        self.layout.parts.iter().map(|&(index, footprint)| {
            let (resource, start) = (self.resource.0.address(), index.into());
            let staged = CopyLocation { resource: self.staging.resource.0.address(), ..footprint };
            [staged, CopyLocation { resource, start, ..Default::default() }]
        })
    }

    fn change_state(&self, list: &CommandList, before: u32, after: u32) {
        let (resource, subresource) = (self.resource.0.address(), u32::MAX);
        let barrier = Transition { resource, subresource, before, after, ..Default::default() };
        unsafe { list.ResourceBarrier(1, &barrier) };
    }
}
