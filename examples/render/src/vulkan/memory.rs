//! Buffers, images and samplers.

use anyhow::{Context, Result};
use ash::{Device, vk};

use super::Arena;

#[derive(Clone, Copy)]
pub struct ImageShape {
    pub format: vk::Format,
    pub size: [u32; 2],
    pub layers: u32,
    pub levels: u32,
}

#[derive(Clone, Copy)]
pub struct Image {
    pub shape: ImageShape,
    pub view: vk::ImageView,
    handle: vk::Image,
}

#[derive(Clone, Copy)]
pub enum Sampling {
    Clamped,
    /// Wraps around sideways only.
    Panorama,
    Tiled,
    /// Compares depths. All beyond the edge is lit.
    Shadow,
}

impl ImageShape {
    pub fn flat(format: vk::Format, size: [u32; 2]) -> Self {
        Self { format, size, layers: 1, levels: 1 }
    }

    fn aspect(&self) -> vk::ImageAspectFlags {
        match self.format {
            vk::Format::D32_SFLOAT => vk::ImageAspectFlags::DEPTH,
            _ => vk::ImageAspectFlags::COLOR,
        }
    }

    fn extent(&self, level: u32) -> vk::Extent3D {
        vk::Extent3D { width: self.size[0] >> level, height: self.size[1] >> level, depth: 1 }
    }

    fn copy(&self, level: u32) -> vk::BufferImageCopy {
        let layers = vk::ImageSubresourceLayers::default().aspect_mask(self.aspect());
        vk::BufferImageCopy::default()
            .image_subresource(layers.mip_level(level).layer_count(1))
            .image_extent(self.extent(level))
    }
}

// SAFETY, for each block below: handles come from this arena, and mapped ranges are as long as the
// buffers that they belong to.
impl Arena<'_> {
    /// A buffer for any use, holding `bytes`.
    pub fn buffer(&self, bytes: &[u8]) -> Result<vk::Buffer> {
        let (buffer, mapped) = self.mapped_buffer(bytes.len())?;
        unsafe { mapped.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Ok(buffer)
    }

    /// An image that can be sampled and copied, besides `usage`.
    pub fn image(&self, shape: ImageShape, usage: vk::ImageUsageFlags) -> Result<Image> {
        type Usage = vk::ImageUsageFlags;
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(shape.format)
            .extent(shape.extent(0))
            .mip_levels(shape.levels)
            .array_layers(shape.layers)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(usage | Usage::SAMPLED | Usage::TRANSFER_SRC | Usage::TRANSFER_DST);
        let range = vk::ImageSubresourceRange::default()
            .aspect_mask(shape.aspect())
            .level_count(shape.levels)
            .layer_count(shape.layers);
        let view_type = match shape.layers {
            1 => vk::ImageViewType::TYPE_2D,
            _ => vk::ImageViewType::TYPE_2D_ARRAY,
        };
        let device = self.device();
        unsafe {
            let handle = self.own(device.create_image(&info, None)?, Device::destroy_image);
            let needs = device.get_image_memory_requirements(handle);
            let memory = self.allocate(needs, vk::MemoryPropertyFlags::DEVICE_LOCAL)?;
            device.bind_image_memory(handle, memory, 0)?;

            let info = vk::ImageViewCreateInfo::default()
                .image(handle)
                .view_type(view_type)
                .format(shape.format)
                .subresource_range(range);
            let view = self.own(device.create_image_view(&info, None)?, Device::destroy_image_view);

            let barriers = [vk::ImageMemoryBarrier2::default()
                .image(handle)
                .subresource_range(range)
                .new_layout(vk::ImageLayout::GENERAL)
                .dst_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)];
            let dependency = vk::DependencyInfo::default().image_memory_barriers(&barriers);
            self.submit(|commands| device.cmd_pipeline_barrier2(commands, &dependency))?;
            Ok(Image { shape, view, handle })
        }
    }

    /// An image with the texels of each level.
    pub fn texture(&self, shape: ImageShape, levels: &[Vec<u8>]) -> Result<Image> {
        let image = self.image(shape, vk::ImageUsageFlags::empty())?;
        let source = self.buffer(&levels.concat())?;
        let mut offset = 0;
        let mut copies = Vec::new();
        for (level, texels) in (0..).zip(levels) {
            copies.push(shape.copy(level).buffer_offset(offset));
            offset += texels.len() as u64;
        }
        let layout = vk::ImageLayout::GENERAL;
        self.submit(|commands| unsafe {
            self.device().cmd_copy_buffer_to_image(commands, source, image.handle, layout, &copies);
        })?;
        Ok(image)
    }

    /// The texels of an image with four bytes to each.
    pub fn download(&self, image: &Image) -> Result<Vec<u8>> {
        let length = 4 * image.shape.size[0] as usize * image.shape.size[1] as usize;
        let (target, mapped) = self.mapped_buffer(length)?;
        let (layout, copies) = (vk::ImageLayout::GENERAL, [image.shape.copy(0)]);
        self.submit(|commands| unsafe {
            self.device().cmd_copy_image_to_buffer(commands, image.handle, layout, target, &copies);
        })?;
        Ok(unsafe { std::slice::from_raw_parts(mapped, length) }.to_vec())
    }

    pub fn sampler(&self, sampling: Sampling) -> Result<vk::Sampler> {
        type Address = vk::SamplerAddressMode;
        let [across, down] = match sampling {
            Sampling::Clamped => [Address::CLAMP_TO_EDGE; 2],
            Sampling::Panorama => [Address::REPEAT, Address::CLAMP_TO_EDGE],
            Sampling::Tiled => [Address::REPEAT; 2],
            Sampling::Shadow => [Address::CLAMP_TO_BORDER; 2],
        };
        let info = vk::SamplerCreateInfo::default()
            .mag_filter(vk::Filter::LINEAR)
            .min_filter(vk::Filter::LINEAR)
            .mipmap_mode(vk::SamplerMipmapMode::LINEAR)
            .max_lod(vk::LOD_CLAMP_NONE)
            .address_mode_u(across)
            .address_mode_v(down)
            .border_color(vk::BorderColor::FLOAT_OPAQUE_WHITE)
            .anisotropy_enable(matches!(sampling, Sampling::Tiled))
            .max_anisotropy(8.0)
            .compare_enable(matches!(sampling, Sampling::Shadow))
            .compare_op(vk::CompareOp::LESS_OR_EQUAL);
        Ok(self.own(unsafe { self.device().create_sampler(&info, None) }?, Device::destroy_sampler))
    }

    fn mapped_buffer(&self, length: usize) -> Result<(vk::Buffer, *mut u8)> {
        type Usage = vk::BufferUsageFlags;
        type Memory = vk::MemoryPropertyFlags;
        let usage = (Usage::VERTEX_BUFFER | Usage::INDEX_BUFFER)
            | (Usage::UNIFORM_BUFFER | Usage::STORAGE_BUFFER)
            | (Usage::TRANSFER_SRC | Usage::TRANSFER_DST);
        let size = length.next_multiple_of(16) as u64;
        let info = vk::BufferCreateInfo::default().size(size).usage(usage);
        let device = self.device();
        unsafe {
            let buffer = self.own(device.create_buffer(&info, None)?, Device::destroy_buffer);
            let needs = device.get_buffer_memory_requirements(buffer);
            let memory = self.allocate(needs, Memory::HOST_VISIBLE | Memory::HOST_COHERENT)?;
            device.bind_buffer_memory(buffer, memory, 0)?;
            let mapped = device.map_memory(memory, 0, size, vk::MemoryMapFlags::empty())?;
            Ok((buffer, mapped.cast()))
        }
    }

    fn allocate(
        &self,
        needs: vk::MemoryRequirements,
        flags: vk::MemoryPropertyFlags,
    ) -> Result<vk::DeviceMemory> {
        let mut kinds = (0..).zip(self.gpu.memory.memory_types_as_slice());
        let kind = kinds.find(|(index, kind)| {
            needs.memory_type_bits >> index & 1 == 1 && kind.property_flags.contains(flags)
        });
        let (index, _): (u32, _) = kind.context("the device has no suitable memory")?;
        let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size);
        let memory = unsafe { self.device().allocate_memory(&info.memory_type_index(index), None) };
        Ok(self.own(memory?, Device::free_memory))
    }
}
