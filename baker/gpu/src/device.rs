//! Loads Vulkan, and opens a device that has `VK_KHR_pipeline_executable_properties`.
//!
//! Each call is sound for the same reasons: its handles come from this instance, nothing is ever
//! destroyed, and each structure of features is chained only where the device has its extension.

use std::ffi::{CStr, c_char};

use anyhow::{Context, Result, anyhow, bail};
use ash::{ext, khr, vk};

const STATISTICS: &CStr = khr::pipeline_executable_properties::NAME;

/// Those that the device has are turned on.
const EXTENSIONS: [&CStr; 9] = [
    STATISTICS,
    khr::pipeline_library::NAME,
    ext::graphics_pipeline_library::NAME,
    ext::mesh_shader::NAME,
    khr::deferred_host_operations::NAME,
    khr::acceleration_structure::NAME,
    khr::ray_query::NAME,
    khr::ray_tracing_pipeline::NAME,
    khr::dynamic_rendering_local_read::NAME,
];

/// It stays open until the process ends.
pub struct Driver {
    /// The device, and the driver's version.
    pub name: String,
    pub(crate) device: ash::Device,
    pub(crate) executables: khr::pipeline_executable_properties::Device,
    pub(crate) rays: khr::ray_tracing_pipeline::Device,
    pub(crate) limits: vk::PhysicalDeviceLimits,
    /// The stages that the device can compile apart from a whole pipeline.
    pub(crate) stages: vk::ShaderStageFlags,
    pub(crate) traces_rays: bool,
}

struct Candidate {
    gpu: vk::PhysicalDevice,
    name: String,
    properties: vk::PhysicalDeviceProperties,
    extensions: Vec<&'static CStr>,
}

impl Driver {
    /// Opens the first fitting device that has `wanted` in its name.
    pub fn open(wanted: &str) -> Result<Self> {
        let loader = unsafe { ash::Entry::load() };
        let loader = loader.map_err(|error| anyhow!("there is no Vulkan loader: {error}"))?;
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        let instance = unsafe { Box::leak(Box::new(loader)).create_instance(&info, None) };
        let instance = instance.context("Vulkan has no driver")?;
        let gpus = unsafe { instance.enumerate_physical_devices() }.unwrap_or_default();
        let mut refusals = Vec::new();
        for gpu in gpus {
            let candidate = Candidate::describe(&instance, gpu)?;
            match candidate.refusal(wanted) {
                Some(reason) => refusals.push(format!("{} {reason}", candidate.name)),
                None => return candidate.open(&instance),
            }
        }
        match &refusals[..] {
            [] => bail!("Vulkan has no device"),
            _ => bail!("no Vulkan device fits: {}", refusals.join("; ")),
        }
    }
}

impl Candidate {
    fn describe(instance: &ash::Instance, gpu: vk::PhysicalDevice) -> Result<Self> {
        let properties = unsafe { instance.get_physical_device_properties(gpu) };
        let mut name = text(&properties.device_name);
        if properties.api_version >= vk::API_VERSION_1_2 {
            let mut driver = vk::PhysicalDeviceDriverProperties::default();
            let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut driver);
            unsafe { instance.get_physical_device_properties2(gpu, &mut all) };
            name += &format!(", {}", text(&driver.driver_info));
        }
        let offered = unsafe { instance.enumerate_device_extension_properties(gpu) }?;
        let is_offered =
            |name: &&CStr| offered.iter().any(|it| it.extension_name_as_c_str() == Ok(name));
        let extensions = EXTENSIONS.into_iter().filter(is_offered).collect();
        Ok(Self { gpu, name, properties, extensions })
    }

    fn refusal(&self, wanted: &str) -> Option<String> {
        if !has_name(&self.name, wanted) {
            Some(format!("does not have \"{wanted}\" in its name"))
        } else if !self.extensions.contains(&STATISTICS) {
            Some(format!("lacks {}", STATISTICS.to_string_lossy()))
        } else {
            (self.properties.api_version < vk::API_VERSION_1_3).then(|| "lacks Vulkan 1.3".into())
        }
    }

    fn open(self, instance: &ash::Instance) -> Result<Driver> {
        let mut features = Features::default();
        let mut asked = features.chained(&self.extensions);
        unsafe { instance.get_physical_device_features2(self.gpu, &mut asked) };
        let mut core = asked.features;
        // Games ship without these, and their checks would add to every count.
        (core.robust_buffer_access, features.core_13.robust_image_access) = (vk::FALSE, vk::FALSE);
        // It needs a feature that is not turned on.
        features.meshes.primitive_fragment_shading_rate_mesh_shader = vk::FALSE;

        let mut enabled = features.chained(&self.extensions).features(core);
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let extensions = Vec::from_iter(self.extensions.iter().map(|name| name.as_ptr()));
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&extensions)
            .push_next(&mut enabled);
        let device = unsafe { instance.create_device(self.gpu, &info, None) };
        let device = device.with_context(|| format!("{} cannot be opened", self.name))?;

        use vk::ShaderStageFlags as Flags;
        let Features { libraries, meshes, scenes, rays, .. } = features;
        let draws = libraries.graphics_pipeline_library;
        let offers = [
            (vk::TRUE, Flags::COMPUTE),
            (draws, Flags::VERTEX | Flags::FRAGMENT),
            (draws & core.geometry_shader, Flags::GEOMETRY),
            (draws & core.tessellation_shader, crate::pipeline::TESSELLATION),
            (draws & meshes.mesh_shader, Flags::MESH_EXT),
            (draws & meshes.task_shader, Flags::TASK_EXT),
            (rays.ray_tracing_pipeline, crate::pipeline::RAYS),
        ];
        let offered = offers.into_iter().filter(|&(has, _)| has == vk::TRUE);
        Ok(Driver {
            name: self.name,
            executables: khr::pipeline_executable_properties::Device::new(instance, &device),
            rays: khr::ray_tracing_pipeline::Device::new(instance, &device),
            limits: self.properties.limits,
            stages: offered.fold(Flags::empty(), |all, (_, stages)| all | stages),
            traces_rays: scenes.acceleration_structure == vk::TRUE,
            device,
        })
    }
}

#[derive(Default)]
struct Features {
    core_11: vk::PhysicalDeviceVulkan11Features<'static>,
    core_12: vk::PhysicalDeviceVulkan12Features<'static>,
    core_13: vk::PhysicalDeviceVulkan13Features<'static>,
    executables: vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR<'static>,
    libraries: vk::PhysicalDeviceGraphicsPipelineLibraryFeaturesEXT<'static>,
    meshes: vk::PhysicalDeviceMeshShaderFeaturesEXT<'static>,
    scenes: vk::PhysicalDeviceAccelerationStructureFeaturesKHR<'static>,
    queries: vk::PhysicalDeviceRayQueryFeaturesKHR<'static>,
    rays: vk::PhysicalDeviceRayTracingPipelineFeaturesKHR<'static>,
    inputs: vk::PhysicalDeviceDynamicRenderingLocalReadFeaturesKHR<'static>,
}

impl Features {
    fn chained(&mut self, extensions: &[&CStr]) -> vk::PhysicalDeviceFeatures2<'_> {
        let has = |name| extensions.contains(&name);
        let structures: [(bool, &mut dyn vk::ExtendsPhysicalDeviceFeatures2); 10] = [
            (true, &mut self.core_11),
            (true, &mut self.core_12),
            (true, &mut self.core_13),
            (true, &mut self.executables),
            (has(ext::graphics_pipeline_library::NAME), &mut self.libraries),
            (has(ext::mesh_shader::NAME), &mut self.meshes),
            (has(khr::acceleration_structure::NAME), &mut self.scenes),
            (has(khr::ray_query::NAME), &mut self.queries),
            (has(khr::ray_tracing_pipeline::NAME), &mut self.rays),
            (has(khr::dynamic_rendering_local_read::NAME), &mut self.inputs),
        ];
        let mut chain = vk::PhysicalDeviceFeatures2::default();
        for (_, structure) in structures.into_iter().filter(|&(is_offered, _)| is_offered) {
            let start = std::ptr::from_mut(structure).cast::<vk::BaseOutStructure>();
            // SAFETY: every structure starts so. Its link from an earlier chain would make a circle.
            unsafe { (*start).p_next = std::ptr::null_mut() };
            chain = chain.push_next(structure);
        }
        chain
    }
}

/// Whether `wanted` is a part of the device's name, in any case.
pub fn has_name(device: &str, wanted: &str) -> bool {
    device.to_lowercase().contains(&wanted.to_lowercase())
}

pub(crate) fn text(letters: &[c_char]) -> String {
    let bytes = letters.iter().take_while(|&&it| it != 0).map(|it| it.to_ne_bytes()[0]);
    String::from_utf8_lossy(&Vec::from_iter(bytes)).into()
}
