//! A job's buffers, images and samplers.

use ash::{Device, vk};

use super::rays;
use super::scope::Scope;
use crate::error::{Error, Result};
use crate::job::{self, Job};

pub struct Objects {
    pub buffers: Vec<Buffer>,
    pub images: Vec<Image>,
    pub samplers: Vec<vk::Sampler>,
    pub scenes: Vec<vk::AccelerationStructureKHR>,
}

pub struct Buffer {
    pub handle: vk::Buffer,
    pub view: vk::BufferView,
    pub address: u64,
    mapped: *mut u8,
    size: usize,
}

pub struct Image {
    pub handle: vk::Image,
    pub view: vk::ImageView,
    pub whole: vk::ImageSubresourceRange,
}

impl Objects {
    /// Scenes are built by `commands`.
    pub fn new(scope: &mut Scope, job: &Job, commands: vk::CommandBuffer) -> Result<Self> {
        let buffers: Vec<Buffer> =
            job.buffers.iter().map(|buffer| make_buffer(scope, buffer)).collect::<Result<_>>()?;
        for (made, wanted) in buffers.iter().zip(&job.buffers) {
            // SAFETY: the mapping has `size` bytes, and the device does not use them yet.
            let bytes = unsafe { std::slice::from_raw_parts_mut(made.mapped, made.size) };
            for &(offset, pointee) in &wanted.addresses {
                bytes[offset..][..8].copy_from_slice(&buffers[pointee.0].address.to_le_bytes());
            }
        }
        let scenes = job.scenes.iter().map(|scene| rays::build(scope, commands, scene));
        Ok(Self {
            buffers,
            scenes: scenes.collect::<Result<_>>()?,
            images: job.images.iter().map(|i| make_image(scope, i)).collect::<Result<_>>()?,
            samplers: job.samplers.iter().map(|s| make_sampler(scope, s)).collect::<Result<_>>()?,
        })
    }
}

impl Buffer {
    /// # Safety
    /// The scope must be alive, and the device idle.
    pub unsafe fn read(&self) -> Vec<u8> {
        unsafe { std::slice::from_raw_parts(self.mapped, self.size) }.to_vec()
    }
}

fn allocate(
    scope: &mut Scope,
    needs: vk::MemoryRequirements,
    properties: vk::MemoryPropertyFlags,
) -> Result<vk::DeviceMemory> {
    let gpu = scope.gpu;
    let suits = |&(index, kind): &(u32, &vk::MemoryType)| {
        needs.memory_type_bits & (1 << index) != 0 && kind.property_flags.contains(properties)
    };
    let (index, _) = ((0..).zip(gpu.memory.memory_types_as_slice()).find(suits))
        .ok_or_else(|| Error::Vulkan(format!("no memory is {properties:?}")))?;
    let mut flags =
        vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
    let info = vk::MemoryAllocateInfo::default()
        .allocation_size(needs.size)
        .memory_type_index(index)
        .push_next(&mut flags);
    scope.own(unsafe { gpu.device.allocate_memory(&info, None) }, Device::free_memory)
}

pub fn make_buffer(scope: &mut Scope, wanted: &job::Buffer) -> Result<Buffer> {
    use vk::{BufferUsageFlags as Usage, MemoryPropertyFlags as Memory};
    let device = &scope.gpu.device;
    let mut usage = Usage::TRANSFER_SRC
        | Usage::TRANSFER_DST
        | Usage::UNIFORM_BUFFER
        | Usage::STORAGE_BUFFER
        | Usage::VERTEX_BUFFER
        | Usage::INDEX_BUFFER
        | Usage::SHADER_DEVICE_ADDRESS;
    if wanted.format.is_some() {
        usage |= Usage::UNIFORM_TEXEL_BUFFER | Usage::STORAGE_TEXEL_BUFFER;
    }
    if scope.gpu.feedback.is_some() {
        usage |= Usage::TRANSFORM_FEEDBACK_BUFFER_EXT;
    }
    if scope.gpu.scenes.is_some() {
        usage |= Usage::ACCELERATION_STRUCTURE_STORAGE_KHR
            | Usage::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR;
    }
    if scope.gpu.rays.is_some() {
        usage |= Usage::SHADER_BINDING_TABLE_KHR;
    }
    let size = wanted.bytes.len();
    let info = vk::BufferCreateInfo::default().size(size as u64).usage(usage);
    unsafe {
        let handle = scope.own(device.create_buffer(&info, None), Device::destroy_buffer)?;
        let needs = device.get_buffer_memory_requirements(handle);
        let memory = allocate(scope, needs, Memory::HOST_VISIBLE | Memory::HOST_COHERENT)?;
        device.bind_buffer_memory(handle, memory, 0)?;
        let mapped = device.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default())?.cast();
        std::ptr::copy_nonoverlapping(wanted.bytes.as_ptr(), mapped, size);
        let address = device
            .get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(handle));
        let mut view = vk::BufferView::null();
        if let Some(format) = wanted.format {
            let info = vk::BufferViewCreateInfo::default().buffer(handle).format(format);
            let made = device.create_buffer_view(&info.range(vk::WHOLE_SIZE), None);
            view = scope.own(made, Device::destroy_buffer_view)?;
        }
        Ok(Buffer { handle, view, address, mapped, size })
    }
}

fn make_image(scope: &mut Scope, wanted: &job::Image) -> Result<Image> {
    use vk::ImageViewType as View;
    let device = &scope.gpu.device;
    let [width, height, depth] = wanted.extent;
    let info = vk::ImageCreateInfo::default()
        .flags(match wanted.view {
            View::CUBE | View::CUBE_ARRAY => vk::ImageCreateFlags::CUBE_COMPATIBLE,
            _ => vk::ImageCreateFlags::empty(),
        })
        .image_type(match wanted.view {
            View::TYPE_1D | View::TYPE_1D_ARRAY => vk::ImageType::TYPE_1D,
            View::TYPE_3D => vk::ImageType::TYPE_3D,
            _ => vk::ImageType::TYPE_2D,
        })
        .format(wanted.format)
        .extent(vk::Extent3D { width, height, depth })
        .mip_levels(wanted.levels)
        .array_layers(wanted.layers)
        .samples(vk::SampleCountFlags::from_raw(wanted.samples))
        .usage(
            wanted.usage | vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST,
        );
    let whole = vk::ImageSubresourceRange::default()
        .aspect_mask(match wanted.format {
            vk::Format::D32_SFLOAT => vk::ImageAspectFlags::DEPTH,
            _ => vk::ImageAspectFlags::COLOR,
        })
        .level_count(wanted.levels)
        .layer_count(wanted.layers);
    unsafe {
        let handle = scope.own(device.create_image(&info, None), Device::destroy_image)?;
        let needs = device.get_image_memory_requirements(handle);
        let memory = allocate(scope, needs, vk::MemoryPropertyFlags::DEVICE_LOCAL)?;
        device.bind_image_memory(handle, memory, 0)?;
        let info = vk::ImageViewCreateInfo::default()
            .image(handle)
            .view_type(wanted.view)
            .format(wanted.format)
            .subresource_range(whole);
        let view = scope.own(device.create_image_view(&info, None), Device::destroy_image_view)?;
        Ok(Image { handle, view, whole })
    }
}

fn make_sampler(scope: &mut Scope, wanted: &job::Sampler) -> Result<vk::Sampler> {
    let filter = |linear| if linear { vk::Filter::LINEAR } else { vk::Filter::NEAREST };
    let between_levels = match wanted.linear[2] {
        true => vk::SamplerMipmapMode::LINEAR,
        false => vk::SamplerMipmapMode::NEAREST,
    };
    let info = vk::SamplerCreateInfo::default()
        .mag_filter(filter(wanted.linear[0]))
        .min_filter(filter(wanted.linear[1]))
        .mipmap_mode(between_levels)
        .address_mode_u(wanted.address[0])
        .address_mode_v(wanted.address[1])
        .address_mode_w(wanted.address[2])
        .compare_enable(wanted.comparison.is_some())
        .compare_op(wanted.comparison.unwrap_or_default())
        .mip_lod_bias(wanted.lod_bias)
        .min_lod(wanted.lod[0])
        .max_lod(wanted.lod[1]);
    scope.own(unsafe { scope.gpu.device.create_sampler(&info, None) }, Device::destroy_sampler)
}
