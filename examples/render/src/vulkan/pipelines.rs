//! Layouts, descriptor sets and pipelines.

use std::ffi::CString;

use anyhow::{Result, bail, ensure};
use ash::{Device, vk};
use bake_cache::vulkan::{PipelineLayout, SetLayout};
use bake_cache::{Shader, Stage};

use super::Arena;

/// The descriptors in each heap or unsized array.
pub const HEAP_SIZE: u32 = 64;

pub struct Layout {
    pub handle: vk::PipelineLayout,
    pub description: PipelineLayout,
    sets: Vec<(vk::DescriptorSetLayout, Vec<vk::DescriptorPoolSize>)>,
}

impl Layout {
    pub fn set_count(&self) -> u32 {
        self.sets.len() as u32
    }
}

#[derive(Clone, Copy)]
pub enum Descriptor {
    Buffer(vk::Buffer),
    /// Either may be null.
    Image(vk::ImageView, vk::Sampler),
}

/// The formats that a pipeline draws into.
#[derive(Clone, Copy)]
pub struct Raster {
    pub colour: Option<vk::Format>,
    pub depth: Option<vk::Format>,
}

// SAFETY, for each block below: handles come from this arena, bake has validated the code, and all
// that is passed lives until the call returns.
impl Arena<'_> {
    pub fn layout(&self, description: PipelineLayout) -> Result<Layout> {
        let (mut sets, empty) = (Vec::new(), SetLayout::default());
        for number in 0..description.sets.keys().last().map_or(0, |last| last + 1) {
            let set = description.sets.get(&number).unwrap_or(&empty);
            let (mut bindings, mut flags, mut sizes) = (Vec::new(), Vec::new(), Vec::new());
            for (&number, binding) in &set.bindings {
                ensure!(
                    binding.immutable_sampler.is_none(),
                    "this renderer has no static samplers"
                );
                let ty = vk::DescriptorType::from_raw(binding.descriptor_type as i32);
                let descriptor_count = binding.count.fixed().unwrap_or(HEAP_SIZE);
                bindings.push(
                    vk::DescriptorSetLayoutBinding::default()
                        .binding(number)
                        .descriptor_type(ty)
                        .descriptor_count(descriptor_count)
                        .stage_flags(vk::ShaderStageFlags::from_raw(binding.stage_flags)),
                );
                flags.push(vk::DescriptorBindingFlags::from_raw(binding.binding_flags));
                sizes.push(vk::DescriptorPoolSize { ty, descriptor_count });
            }
            let mut flags =
                vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
            let info = vk::DescriptorSetLayoutCreateInfo::default()
                .flags(vk::DescriptorSetLayoutCreateFlags::from_raw(set.flags))
                .bindings(&bindings)
                .push_next(&mut flags);
            let layout = unsafe { self.device().create_descriptor_set_layout(&info, None) }?;
            sets.push((self.own(layout, Device::destroy_descriptor_set_layout), sizes));
        }

        let set_layouts: Vec<_> = sets.iter().map(|(layout, _)| *layout).collect();
        let range = description.push_range.map(|range| vk::PushConstantRange {
            stage_flags: vk::ShaderStageFlags::from_raw(range.stage_flags),
            offset: 0,
            size: range.size,
        });
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(&set_layouts)
            .push_constant_ranges(range.as_slice());
        let handle = unsafe { self.device().create_pipeline_layout(&info, None) }?;
        Ok(Layout { handle: self.own(handle, Device::destroy_pipeline_layout), description, sets })
    }

    pub fn descriptor_set(&self, layout: &Layout, set: u32) -> Result<vk::DescriptorSet> {
        let (layout, sizes) = &layout.sets[set as usize];
        // The heaps need such a pool, and it serves other sets too.
        let flags = vk::DescriptorPoolCreateFlags::UPDATE_AFTER_BIND;
        let info =
            vk::DescriptorPoolCreateInfo::default().flags(flags).max_sets(1).pool_sizes(sizes);
        let pool = unsafe { self.device().create_descriptor_pool(&info, None) }?;
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(self.own(pool, Device::destroy_descriptor_pool))
            .set_layouts(std::slice::from_ref(layout));
        Ok(unsafe { self.device().allocate_descriptor_sets(&info) }?[0])
    }

    pub fn write(
        &self,
        set: vk::DescriptorSet,
        binding: u32,
        index: u32,
        kind: vk::DescriptorType,
        descriptor: Descriptor,
    ) {
        let write = vk::WriteDescriptorSet::default()
            .dst_set(set)
            .dst_binding(binding)
            .dst_array_element(index)
            .descriptor_type(kind);
        let (buffers, images);
        let write = match descriptor {
            Descriptor::Buffer(buffer) => {
                buffers = [vk::DescriptorBufferInfo { buffer, offset: 0, range: vk::WHOLE_SIZE }];
                write.buffer_info(&buffers)
            }
            Descriptor::Image(image_view, sampler) => {
                let image_layout = vk::ImageLayout::GENERAL;
                images = [vk::DescriptorImageInfo { sampler, image_view, image_layout }];
                write.image_info(&images)
            }
        };
        unsafe { self.device().update_descriptor_sets(&[write], &[]) }
    }

    pub fn compute_pipeline(&self, layout: &Layout, shader: &Shader) -> Result<vk::Pipeline> {
        let name = CString::new(shader.entry_point())?;
        let stage = self.stage(shader)?.name(&name);
        let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout.handle);
        let cache = vk::PipelineCache::null();
        let made = unsafe { self.device().create_compute_pipelines(cache, &[info], None) };
        Ok(self.own(made.map_err(|(_, error)| error)?[0], Device::destroy_pipeline))
    }

    pub fn graphics_pipeline(
        &self,
        layout: &Layout,
        shaders: &[Shader],
        attributes: &[vk::VertexInputAttributeDescription],
        stride: u32,
        raster: Raster,
    ) -> Result<vk::Pipeline> {
        let names = shaders.iter().map(|shader| CString::new(shader.entry_point()));
        let names = names.collect::<Result<Vec<_>, _>>()?;
        let stages = shaders.iter().zip(&names);
        let stages = stages.map(|(shader, name)| Ok(self.stage(shader)?.name(name)));
        let stages = stages.collect::<Result<Vec<_>>>()?;

        let buffer = vk::VertexInputBindingDescription::default().stride(stride);
        let buffer = (!attributes.is_empty()).then_some(buffer);
        let vertices = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(buffer.as_slice())
            .vertex_attribute_descriptions(attributes);
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
            .topology(vk::PrimitiveTopology::TRIANGLE_LIST);
        let viewport =
            vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
        let rasterisation = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let samples = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let depth = vk::PipelineDepthStencilStateCreateInfo::default()
            .depth_test_enable(raster.depth.is_some())
            .depth_write_enable(raster.depth.is_some())
            .depth_compare_op(vk::CompareOp::LESS_OR_EQUAL);
        let opaque = vk::PipelineColorBlendAttachmentState::default()
            .color_write_mask(vk::ColorComponentFlags::RGBA);
        let opaque = raster.colour.map(|_| opaque);
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(opaque.as_slice());
        let dynamic = vk::PipelineDynamicStateCreateInfo::default()
            .dynamic_states(&[vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR]);
        let mut formats = vk::PipelineRenderingCreateInfo::default()
            .color_attachment_formats(raster.colour.as_slice())
            .depth_attachment_format(raster.depth.unwrap_or_default());

        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .vertex_input_state(&vertices)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&rasterisation)
            .multisample_state(&samples)
            .depth_stencil_state(&depth)
            .color_blend_state(&blend)
            .dynamic_state(&dynamic)
            .layout(layout.handle)
            .push_next(&mut formats);
        let cache = vk::PipelineCache::null();
        let made = unsafe { self.device().create_graphics_pipelines(cache, &[info], None) };
        Ok(self.own(made.map_err(|(_, error)| error)?[0], Device::destroy_pipeline))
    }

    fn stage<'n>(&self, shader: &Shader) -> Result<vk::PipelineShaderStageCreateInfo<'n>> {
        let stage = match shader.reflection().stage {
            Stage::Vertex => vk::ShaderStageFlags::VERTEX,
            Stage::Fragment => vk::ShaderStageFlags::FRAGMENT,
            Stage::Compute => vk::ShaderStageFlags::COMPUTE,
            other => bail!("this renderer has no {other} stage"),
        };
        let info = vk::ShaderModuleCreateInfo::default().code(shader.words());
        let module = unsafe { self.device().create_shader_module(&info, None) }?;
        let module = self.own(module, Device::destroy_shader_module);
        Ok(vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module))
    }
}
