//! Descriptor heaps, and the views in them.

use ash::vk::{self, ImageViewType as Shape};

use super::com::{DescriptorHeap, Device, Interface};
use super::formats::{D32_FLOAT, R32_FLOAT, R32_TYPELESS, dxgi};
use super::objects::{Objects, ROW_ALIGNMENT, Texture};
use super::types::*;
use crate::error::Result;
use crate::job::direct3d::{Elements, View};
use crate::job::{Job, Sampler};

/// Each channel of a view is that channel of the resource.
const SAME_CHANNELS: u32 = 0x1688;
const BUFFER: u32 = 1;

/// `D3D12_DESCRIPTOR_HEAP_TYPE`
#[derive(Clone, Copy)]
pub enum HeapKind {
    Resources,
    Samplers,
    Colours,
    Depths,
}

pub struct Heap {
    pub object: DescriptorHeap,
    step: usize,
}

impl Heap {
    pub fn new(device: &Device, kind: HeapKind, count: u32) -> Result<Self> {
        let is_shader_visible = matches!(kind, HeapKind::Resources | HeapKind::Samplers).into();
        let description =
            HeapDescription { kind: kind as u32, count: count.max(1), is_shader_visible, nodes: 0 };
        let object = DescriptorHeap::create("a descriptor heap", |id, out| unsafe {
            device.CreateDescriptorHeap(&description, id, out)
        })?;
        let step = unsafe { device.GetDescriptorHandleIncrementSize(kind as u32) } as usize;
        Ok(Self { object, step })
    }

    pub fn for_host(&self, index: u32) -> usize {
        let mut start = 0;
        unsafe { self.object.GetCPUDescriptorHandleForHeapStart(&mut start) };
        start + index as usize * self.step
    }

    pub fn for_shaders(&self, index: u32) -> u64 {
        let mut start = 0;
        unsafe { self.object.GetGPUDescriptorHandleForHeapStart(&mut start) };
        start + u64::from(index) * self.step as u64
    }
}

/// Writes a view to the descriptor `at`.
pub fn write(device: &Device, job: &Job, objects: &Objects, view: View, at: usize) -> Result<()> {
    let read_only = |resource, format, dimension, words| {
        let view =
            ShaderResourceView { format, dimension, mapping: SAME_CHANNELS, alignment: [], words };
        unsafe { device.CreateShaderResourceView(resource, &view, at) }
    };
    let writable = |resource, counter, format, dimension, words| {
        let view = UnorderedAccessView { format, dimension, alignment: [], words };
        unsafe { device.CreateUnorderedAccessView(resource, counter, &view, at) }
    };
    match view {
        View::Sampler(id) => unsafe { device.CreateSampler(&sampler(&job.samplers[id.0]), at) },
        View::Constants(id) => {
            let buffer = &objects.buffers[id.0];
            let size = buffer.size.next_multiple_of(ROW_ALIGNMENT) as u32;
            let view = BufferRange { location: buffer.location, size, stride: 0 };
            unsafe { device.CreateConstantBufferView(&view, at) }
        }
        View::Buffer { buffer, elements, is_uav, counter } => {
            let (format, size, stride) = match elements {
                Elements::Raw => (R32_TYPELESS, 4, 0),
                Elements::Structures { stride } => (0, stride.max(1), stride),
                Elements::Texels { format, size } => (dxgi(format)?, size, 0),
            };
            let (buffer, raw) = (&objects.buffers[buffer.0], (format == R32_TYPELESS).into());
            let (resource, count) = (buffer.resource.0.address(), buffer.size as u32 / size);
            let counter = counter.map_or(0, |id| objects.buffers[id.0].resource.0.address());
            // The first element and the counter's offset take two words each.
            match is_uav {
                true => {
                    writable(resource, counter, format, BUFFER, [0, 0, count, stride, 0, 0, raw, 0])
                }
                false => read_only(resource, format, BUFFER, [0, 0, count, stride, raw, 0]),
            }
        }
        View::Image { image, is_uav } => {
            let Texture { resource, image, .. } = &objects.textures[image.0];
            let (resource, dimension) = (resource.0.address(), dimension(image.view));
            let format =
                dxgi(image.format).map(|it| if it == D32_FLOAT { R32_FLOAT } else { it })?;
            let layers = match image.view {
                Shape::TYPE_1D_ARRAY | Shape::TYPE_2D_ARRAY => image.layers,
                Shape::CUBE_ARRAY => image.layers / 6,
                Shape::TYPE_3D if is_uav => image.extent[2],
                _ => 0,
            };
            // Each view starts at the first level and the first layer.
            match is_uav {
                true => writable(resource, 0, format, dimension, [0, 0, layers, 0, 0, 0, 0, 0]),
                false => read_only(resource, format, dimension, [0, image.levels, 0, layers, 0, 0]),
            }
        }
    }
    Ok(())
}

/// `D3D12_SRV_DIMENSION`, with which `D3D12_UAV_DIMENSION` agrees.
fn dimension(shape: Shape) -> u32 {
    match shape {
        Shape::TYPE_1D => 2,
        Shape::TYPE_1D_ARRAY => 3,
        Shape::TYPE_2D_ARRAY => 5,
        Shape::TYPE_3D => 8,
        Shape::CUBE => 9,
        Shape::CUBE_ARRAY => 10,
        _ => 4,
    }
}

/// Direct3D lists address modes and comparisons in Vulkan's order, but from 1.
fn sampler(wanted: &Sampler) -> SamplerDescription {
    let [magnifies, minifies, between_levels] = wanted.linear.map(u32::from);
    let compares = u32::from(wanted.comparison.is_some());
    SamplerDescription {
        filter: between_levels | magnifies << 2 | minifies << 4 | compares << 7,
        address: wanted.address.map(|mode| mode.as_raw() as u32 + 1),
        lod_bias: wanted.lod_bias,
        anisotropy: 1,
        comparison: wanted.comparison.unwrap_or(vk::CompareOp::NEVER).as_raw() as u32 + 1,
        border: [0.0; 4],
        lod: wanted.lod,
    }
}
