//! Has the driver compile one stage, and reads `VK_KHR_pipeline_executable_properties`.
//!
//! Each call is sound for the same reasons: its handles come from this device, they are destroyed
//! only after their last use, and no work is ever submitted.

use std::collections::BTreeMap;
use std::ffi::CStr;

use anyhow::{Context, Result, ensure};
use ash::{ext, khr, vk};

use crate::Shader;

const EXTENSIONS: [&CStr; 6] = [
    khr::pipeline_executable_properties::NAME,
    khr::pipeline_library::NAME,
    ext::graphics_pipeline_library::NAME,
    khr::deferred_host_operations::NAME,
    khr::acceleration_structure::NAME,
    khr::ray_query::NAME,
];

/// The first device that the loader finds. It stays open until the process ends.
pub struct Driver {
    /// The device, and the driver's version.
    pub name: String,
    device: ash::Device,
    executables: khr::pipeline_executable_properties::Device,
    limits: vk::PhysicalDeviceLimits,
}

pub struct Compiled {
    /// By the driver's names for them.
    pub statistics: BTreeMap<String, u64>,
    /// The compiler's own forms of the shader as text, by the driver's names for them.
    pub listings: Vec<(String, String)>,
}

impl Driver {
    pub fn open() -> Result<Self> {
        let loader = Box::leak(Box::new(unsafe { ash::Entry::load() }?));
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        let instance = unsafe { loader.create_instance(&info, None) }?;
        let gpus = unsafe { instance.enumerate_physical_devices() }?;
        let gpu = *gpus.first().context("the driver has no device")?;

        let mut driver = vk::PhysicalDeviceDriverProperties::default();
        let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut driver);
        unsafe { instance.get_physical_device_properties2(gpu, &mut properties) };
        let properties = properties.properties;
        let name = format!("{}, {}", text(&properties.device_name), text(&driver.driver_info));

        let mut core_11 = vk::PhysicalDeviceVulkan11Features::default();
        let mut core_12 = vk::PhysicalDeviceVulkan12Features::default();
        let mut core_13 = vk::PhysicalDeviceVulkan13Features::default();
        let mut executables = vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR::default();
        let mut libraries = vk::PhysicalDeviceGraphicsPipelineLibraryFeaturesEXT::default();
        let mut scenes = vk::PhysicalDeviceAccelerationStructureFeaturesKHR::default();
        let mut queries = vk::PhysicalDeviceRayQueryFeaturesKHR::default();
        let mut features = vk::PhysicalDeviceFeatures2::default()
            .push_next(&mut core_11)
            .push_next(&mut core_12)
            .push_next(&mut core_13)
            .push_next(&mut executables)
            .push_next(&mut libraries)
            .push_next(&mut scenes)
            .push_next(&mut queries);
        unsafe { instance.get_physical_device_features2(gpu, &mut features) };
        // Games ship without it, and its checks would dilute every ratio.
        features.features.robust_buffer_access = vk::FALSE;

        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let extensions = EXTENSIONS.map(CStr::as_ptr);
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&extensions)
            .push_next(&mut features);
        let device = unsafe { instance.create_device(gpu, &info, None) }?;
        let executables = khr::pipeline_executable_properties::Device::new(&instance, &device);
        Ok(Self { name, device, executables, limits: properties.limits })
    }

    pub fn compile(&self, shader: &Shader, with_listings: bool) -> Result<Compiled> {
        let sets = self.set_layouts(shader)?;
        let constants = [vk::PushConstantRange::default()
            .stage_flags(shader.stage)
            .size(self.limits.max_push_constants_size)];
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(&sets)
            .push_constant_ranges(&constants);
        let layout = unsafe { self.device.create_pipeline_layout(&info, None) }?;
        let info = vk::ShaderModuleCreateInfo::default().code(&shader.words);
        let module = unsafe { self.device.create_shader_module(&info, None) }?;

        let mut flags = vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR;
        if with_listings {
            flags |= vk::PipelineCreateFlags::CAPTURE_INTERNAL_REPRESENTATIONS_KHR;
        }
        let stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(shader.stage)
            .module(module)
            .name(&shader.entry);
        let pipeline = self.pipeline(stage, layout, flags)?;
        let executable = vk::PipelineExecutableInfoKHR::default().pipeline(pipeline);
        let compiled = Compiled {
            statistics: self.statistics(&executable)?,
            listings: if with_listings { self.listings(&executable)? } else { Vec::new() },
        };
        unsafe {
            self.device.destroy_pipeline(pipeline, None);
            self.device.destroy_shader_module(module, None);
            self.device.destroy_pipeline_layout(layout, None);
            sets.into_iter().for_each(|set| self.device.destroy_descriptor_set_layout(set, None));
        }
        Ok(compiled)
    }

    fn set_layouts(&self, shader: &Shader) -> Result<Vec<vk::DescriptorSetLayout>> {
        let last = shader.bindings.keys().last().map_or(0, |&(set, _)| set);
        ensure!(last < self.limits.max_bound_descriptor_sets, "the device has no set {last}");
        let layout = |set| {
            let own = shader.bindings.range((set, 0)..=(set, u32::MAX));
            let bindings = Vec::from_iter(own.map(|(&(_, binding), &(kind, count))| {
                vk::DescriptorSetLayoutBinding::default()
                    .binding(binding)
                    .descriptor_type(kind)
                    .descriptor_count(count)
                    .stage_flags(shader.stage)
            }));
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            Ok(unsafe { self.device.create_descriptor_set_layout(&info, None) }?)
        };
        (0..=last).map(layout).collect()
    }

    /// A graphics stage becomes a pipeline library. With its partner unknown, the compiler must
    /// keep every input and output.
    fn pipeline(
        &self,
        stage: vk::PipelineShaderStageCreateInfo,
        layout: vk::PipelineLayout,
        flags: vk::PipelineCreateFlags,
    ) -> Result<vk::Pipeline> {
        let cache = vk::PipelineCache::null();
        let made = if stage.stage == vk::ShaderStageFlags::COMPUTE {
            let info = vk::ComputePipelineCreateInfo::default().flags(flags).stage(stage);
            unsafe { self.device.create_compute_pipelines(cache, &[info.layout(layout)], None) }
        } else {
            let part = match stage.stage {
                vk::ShaderStageFlags::VERTEX => {
                    vk::GraphicsPipelineLibraryFlagsEXT::PRE_RASTERIZATION_SHADERS
                }
                _ => vk::GraphicsPipelineLibraryFlagsEXT::FRAGMENT_SHADER,
            };
            let mut library = vk::GraphicsPipelineLibraryCreateInfoEXT::default().flags(part);
            let mut rendering = vk::PipelineRenderingCreateInfo::default();
            let viewport =
                vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
            let dynamic = vk::PipelineDynamicStateCreateInfo::default()
                .dynamic_states(&[vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR]);
            let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
            let depth = vk::PipelineDepthStencilStateCreateInfo::default();
            let stages = [stage];
            let info = vk::GraphicsPipelineCreateInfo::default()
                .flags(flags | vk::PipelineCreateFlags::LIBRARY_KHR)
                .stages(&stages)
                .viewport_state(&viewport)
                .dynamic_state(&dynamic)
                .rasterization_state(&raster)
                .depth_stencil_state(&depth)
                .layout(layout)
                .push_next(&mut library)
                .push_next(&mut rendering);
            unsafe { self.device.create_graphics_pipelines(cache, &[info], None) }
        };
        let pipeline = made.map_err(|(_, error)| error)?[0];
        let info = vk::PipelineInfoKHR::default().pipeline(pipeline);
        let count = unsafe { self.executables.get_pipeline_executable_properties(&info) }?.len();
        ensure!(count == 1, "the driver made {count} programs of one stage");
        Ok(pipeline)
    }

    fn statistics(&self, of: &vk::PipelineExecutableInfoKHR) -> Result<BTreeMap<String, u64>> {
        let all = unsafe { self.executables.get_pipeline_executable_statistics(of) }?;
        let counts =
            all.iter().filter(|it| it.format == vk::PipelineExecutableStatisticFormatKHR::UINT64);
        // SAFETY: the format says which member of the union is set.
        Ok(counts.map(|it| (text(&it.name), unsafe { it.value.u64 })).collect())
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

fn text(letters: &[std::ffi::c_char]) -> String {
    letters.iter().take_while(|&&it| it != 0).map(|&it| char::from(it.to_ne_bytes()[0])).collect()
}
