//! What is drawn: a quad in the upper right of the picture, with four tiles on it.

use anyhow::{Context, Result, bail, ensure};
use bake_cache::{Block, Resource, ResourceKind};
use wgpu::util::{BufferInitDescriptor, DeviceExt, TextureDataOrder};

/// A triangle strip.
pub const CORNERS: [[f32; 2]; 4] = [[-1.0, -1.0], [1.0, -1.0], [-1.0, 1.0], [1.0, 1.0]];

const TILES: [[u8; 4]; 4] =
    [[240, 40, 40, 255], [40, 240, 40, 255], [40, 40, 240, 255], [240, 240, 240, 255]];

/// A uniform buffer's or the push constants' bytes, with each member where the shader has it.
pub fn contents(block: &Block) -> Result<Vec<u8>> {
    let mut bytes = vec![0; block.size.next_multiple_of(16) as usize];
    for member in &block.members {
        let value: &[u8] = bytemuck::cast_slice::<f32, _>(match member.name.as_str() {
            "tint" => &[1.0, 0.75, 0.5, 1.0],
            "centre" => &[0.25, 0.375],
            "size" => &[0.5],
            other => bail!("the scene has no value for `{other}`"),
        });
        ensure!(value.len() == member.ty.size() as usize, "`{}` has another type", member.name);
        bytes[member.offset as usize..][..value.len()].copy_from_slice(value);
    }
    Ok(bytes)
}

pub enum Object {
    Buffer(wgpu::Buffer),
    Texture(wgpu::TextureView),
    Sampler(wgpu::Sampler),
}

impl Object {
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue, resource: &Resource) -> Result<Self> {
        let label = Some(resource.name.as_str());
        Ok(match resource.kind {
            ResourceKind::Sampler => Self::Sampler(device.create_sampler(&Default::default())),
            ResourceKind::Texture => {
                let descriptor = square(2, wgpu::TextureUsages::TEXTURE_BINDING);
                let (order, texels) = (TextureDataOrder::default(), TILES.as_flattened());
                let texture = device.create_texture_with_data(queue, &descriptor, order, texels);
                Self::Texture(texture.create_view(&Default::default()))
            }
            _ => Self::Buffer(device.create_buffer_init(&BufferInitDescriptor {
                label,
                contents: &contents(resource.block.as_ref().context("this is no buffer")?)?,
                usage: wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::STORAGE,
            })),
        })
    }

    pub fn entry(&self, binding: u32) -> wgpu::BindGroupEntry<'_> {
        let resource = match self {
            Self::Buffer(buffer) => buffer.as_entire_binding(),
            Self::Texture(view) => wgpu::BindingResource::TextureView(view),
            Self::Sampler(sampler) => wgpu::BindingResource::Sampler(sampler),
        };
        wgpu::BindGroupEntry { binding, resource }
    }
}

pub fn square(side: u32, usage: wgpu::TextureUsages) -> wgpu::TextureDescriptor<'static> {
    wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: side, height: side, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::Rgba8Unorm,
        usage,
        view_formats: &[],
        texture_binding_view_dimension: None,
    }
}
