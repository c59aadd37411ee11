//! Has the driver compile one stage, and reads `VK_KHR_pipeline_executable_properties`.
//!
//! Each call is sound for the same reasons: its handles come from this device, they are destroyed
//! only after their last use, and no work is ever submitted.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use ash::vk::{self, ShaderStageFlags as Flags};

use crate::device::text;
use crate::partner::PATCH_VERTICES;
use crate::{Driver, Shader};

pub const TESSELLATION: Flags =
    Flags::from_raw(Flags::TESSELLATION_CONTROL.as_raw() | Flags::TESSELLATION_EVALUATION.as_raw());
/// The six bits from `RAYGEN_KHR` to `CALLABLE_KHR`.
pub const RAYS: Flags = Flags::from_raw(Flags::RAYGEN_KHR.as_raw() * 0b11_1111);

pub struct Compiled {
    /// By the driver's names for them.
    pub statistics: BTreeMap<String, u64>,
    /// The compiler's own forms of the shader as text, by the driver's names for them.
    pub listings: Vec<(String, String)>,
}

/// What one compile has made. It is destroyed whether or not the compile went well.
struct Objects<'a> {
    driver: &'a Driver,
    sets: Vec<vk::DescriptorSetLayout>,
    layout: vk::PipelineLayout,
    modules: Vec<vk::ShaderModule>,
    pipeline: vk::Pipeline,
}

impl Drop for Objects<'_> {
    fn drop(&mut self) {
        let device = &self.driver.device;
        unsafe {
            device.destroy_pipeline(self.pipeline, None);
            self.modules.iter().for_each(|&module| device.destroy_shader_module(module, None));
            device.destroy_pipeline_layout(self.layout, None);
            self.sets.iter().for_each(|&set| device.destroy_descriptor_set_layout(set, None));
        }
    }
}

impl Driver {
    pub fn compile(&self, shader: &Shader, with_listings: bool) -> Result<Compiled> {
        ensure!(self.stages.contains(shader.own.kind), "the device cannot compile this stage");
        let mut kinds = shader.bindings.values().map(|&(kind, _)| kind);
        let traces_rays = kinds.any(|kind| kind == vk::DescriptorType::ACCELERATION_STRUCTURE_KHR);
        ensure!(self.traces_rays || !traces_rays, "the device cannot trace rays");
        let (sets, layout, modules, pipeline) = Default::default();
        let mut objects = Objects { driver: self, sets, layout, modules, pipeline };
        let mut flags = vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR;
        if with_listings {
            flags |= vk::PipelineCreateFlags::CAPTURE_INTERNAL_REPRESENTATIONS_KHR;
        }
        objects.add_layout(shader)?;
        objects.add_pipeline(shader, flags)?;

        // A driver may make several programs of a stage, and lists the main one first.
        let info = vk::PipelineInfoKHR::default().pipeline(objects.pipeline);
        let programs = unsafe { self.executables.get_pipeline_executable_properties(&info) }?;
        let index = programs.iter().position(|it| it.stages.contains(shader.own.kind));
        let index = index.context("the driver makes no program of this stage alone")?;
        let executable = vk::PipelineExecutableInfoKHR::default()
            .pipeline(objects.pipeline)
            .executable_index(index as u32);
        Ok(Compiled {
            statistics: self.statistics(&executable)?,
            listings: if with_listings { self.listings(&executable)? } else { Vec::new() },
        })
    }

    fn statistics(&self, of: &vk::PipelineExecutableInfoKHR) -> Result<BTreeMap<String, u64>> {
        use vk::PipelineExecutableStatisticFormatKHR as Format;
        let all = unsafe { self.executables.get_pipeline_executable_statistics(of) }?;
        // SAFETY: the format says which member of the union is set.
        let count = |it: &vk::PipelineExecutableStatisticKHR| match it.format {
            Format::UINT64 => Some(unsafe { it.value.u64 }),
            Format::INT64 => unsafe { it.value.i64 }.try_into().ok(),
            _ => None,
        };
        Ok(all.iter().filter_map(|it| Some((text(&it.name), count(it)?))).collect())
    }

    fn listings(&self, of: &vk::PipelineExecutableInfoKHR) -> Result<Vec<(String, String)>> {
        // The first call gives only the sizes, and ash has no wrapper for the second.
        let mut all =
            unsafe { self.executables.get_pipeline_executable_internal_representations(of) }?;
        let mut buffers = Vec::from_iter(all.iter().map(|it| vec![0u8; it.data_size]));
        for (listing, buffer) in all.iter_mut().zip(&mut buffers) {
            listing.p_data = buffer.as_mut_ptr().cast();
        }
        let fill = self.executables.fp().get_pipeline_executable_internal_representations_khr;
        // SAFETY: each buffer has the size that the driver asked for.
        unsafe { fill(self.device.handle(), of, &mut (all.len() as u32), all.as_mut_ptr()) }
            .result()?;
        let texts = buffers.iter().map(|it| String::from_utf8_lossy(it).replace('\0', ""));
        Ok(all.iter().map(|it| text(&it.name)).zip(texts).collect())
    }
}

impl Objects<'_> {
    fn add_layout(&mut self, shader: &Shader) -> Result<()> {
        let Driver { device, limits, .. } = self.driver;
        let last = shader.bindings.keys().last().map_or(0, |&(set, _)| set);
        ensure!(last < limits.max_bound_descriptor_sets, "the device has no set {last}");
        for set in 0..=last {
            let own = shader.bindings.range((set, 0)..=(set, u32::MAX));
            let bindings = Vec::from_iter(own.map(|(&(_, binding), &(kind, count))| {
                vk::DescriptorSetLayoutBinding::default()
                    .binding(binding)
                    .descriptor_type(kind)
                    .descriptor_count(count)
                    .stage_flags(shader.own.kind)
            }));
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            self.sets.push(unsafe { device.create_descriptor_set_layout(&info, None) }?);
        }
        let constants = [vk::PushConstantRange::default()
            .stage_flags(shader.own.kind)
            .size(limits.max_push_constants_size)];
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(&self.sets)
            .push_constant_ranges(&constants);
        self.layout = unsafe { device.create_pipeline_layout(&info, None) }?;
        Ok(())
    }

    fn add_pipeline(&mut self, shader: &Shader, flags: vk::PipelineCreateFlags) -> Result<()> {
        let (device, mut stages) = (&self.driver.device, Vec::new());
        for stage in [&shader.own].into_iter().chain(&shader.partners) {
            let info = vk::ShaderModuleCreateInfo::default().code(&stage.words);
            let module = unsafe { device.create_shader_module(&info, None) }?;
            self.modules.push(module);
            let info = vk::PipelineShaderStageCreateInfo::default().stage(stage.kind);
            stages.push(info.module(module).name(&stage.entry));
        }
        let made = match shader.own.kind {
            Flags::COMPUTE => {
                let info = vk::ComputePipelineCreateInfo::default().flags(flags).stage(stages[0]);
                let infos = [info.layout(self.layout)];
                unsafe { device.create_compute_pipelines(Default::default(), &infos, None) }
            }
            kind if RAYS.contains(kind) => self.ray_library(&stages, flags),
            _ => self.graphics_library(&stages, flags),
        };
        self.pipeline = made.map_err(|(_, error)| error).context("the driver refused it")?[0];
        Ok(())
    }

    /// A library holds either the fragment stage or those before it. With the others unknown, the
    /// compiler must keep every input and output between them.
    fn graphics_library(
        &self,
        stages: &[vk::PipelineShaderStageCreateInfo],
        flags: vk::PipelineCreateFlags,
    ) -> Made {
        let part = match stages[0].stage {
            Flags::FRAGMENT => vk::GraphicsPipelineLibraryFlagsEXT::FRAGMENT_SHADER,
            _ => vk::GraphicsPipelineLibraryFlagsEXT::PRE_RASTERIZATION_SHADERS,
        };
        let mut library = vk::GraphicsPipelineLibraryCreateInfoEXT::default().flags(part);
        let mut rendering = vk::PipelineRenderingCreateInfo::default();
        let viewport =
            vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
        let dynamic = vk::PipelineDynamicStateCreateInfo::default()
            .dynamic_states(&[vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR]);
        let patches =
            vk::PipelineTessellationStateCreateInfo::default().patch_control_points(PATCH_VERTICES);
        let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let depth = vk::PipelineDepthStencilStateCreateInfo::default();
        let info = vk::GraphicsPipelineCreateInfo::default()
            .flags(flags | vk::PipelineCreateFlags::LIBRARY_KHR)
            .stages(stages)
            .viewport_state(&viewport)
            .dynamic_state(&dynamic)
            .tessellation_state(&patches)
            .rasterization_state(&raster)
            .depth_stencil_state(&depth)
            .layout(self.layout)
            .push_next(&mut library)
            .push_next(&mut rendering);
        unsafe { self.driver.device.create_graphics_pipelines(Default::default(), &[info], None) }
    }

    fn ray_library(
        &self,
        stages: &[vk::PipelineShaderStageCreateInfo],
        flags: vk::PipelineCreateFlags,
    ) -> Made {
        use vk::RayTracingShaderGroupTypeKHR as Group;
        const MOST_PAYLOAD_BYTES: u32 = 256;
        const MOST_ATTRIBUTE_BYTES: u32 = 32;
        let empty = vk::RayTracingShaderGroupCreateInfoKHR::default()
            .ty(Group::TRIANGLES_HIT_GROUP)
            .general_shader(vk::SHADER_UNUSED_KHR)
            .closest_hit_shader(vk::SHADER_UNUSED_KHR)
            .any_hit_shader(vk::SHADER_UNUSED_KHR)
            .intersection_shader(vk::SHADER_UNUSED_KHR);
        let groups = [match stages[0].stage {
            Flags::CLOSEST_HIT_KHR => empty.closest_hit_shader(0),
            Flags::ANY_HIT_KHR => empty.any_hit_shader(0),
            Flags::INTERSECTION_KHR => empty.ty(Group::PROCEDURAL_HIT_GROUP).intersection_shader(0),
            _ => empty.ty(Group::GENERAL).general_shader(0),
        }];
        let interface = vk::RayTracingPipelineInterfaceCreateInfoKHR::default()
            .max_pipeline_ray_payload_size(MOST_PAYLOAD_BYTES)
            .max_pipeline_ray_hit_attribute_size(MOST_ATTRIBUTE_BYTES);
        let info = vk::RayTracingPipelineCreateInfoKHR::default()
            .flags(flags | vk::PipelineCreateFlags::LIBRARY_KHR)
            .stages(stages)
            .groups(&groups)
            .max_pipeline_ray_recursion_depth(1)
            .library_interface(&interface)
            .layout(self.layout);
        let (deferred, cache) = Default::default();
        unsafe { self.driver.rays.create_ray_tracing_pipelines(deferred, cache, &[info], None) }
    }
}

type Made = Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)>;
