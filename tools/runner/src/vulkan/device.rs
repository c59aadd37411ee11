//! Opens a device, under the validation layer.

use std::ffi::{CStr, CString, c_void};
use std::sync::{Arc, Mutex, PoisonError};

use ash::{ext, khr, vk};

use crate::Options;
use crate::error::{Error, Result};

const VALIDATION_LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";

type Messages = Mutex<Vec<String>>;

pub struct Gpu {
    pub name: String,
    pub wave_width: u32,
    pub(super) device: ash::Device,
    pub(super) queue: vk::Queue,
    pub(super) queue_family: u32,
    pub(super) memory: vk::PhysicalDeviceMemoryProperties,
    pub(super) feedback: Option<ext::transform_feedback::Device>,
    pub(super) meshes: Option<ext::mesh_shader::Device>,
    pub(super) scenes: Option<khr::acceleration_structure::Device>,
    pub(super) rays: Option<khr::ray_tracing_pipeline::Device>,
    /// The bytes by which a record names its shaders.
    pub(super) handle_size: usize,
    /// Whether work may still be running, in which case nothing can be destroyed.
    pub(super) hung: std::cell::Cell<bool>,
    pub(super) physical: vk::PhysicalDevice,
    pub(super) instance: std::mem::ManuallyDrop<Instance>,
}

pub(super) struct Instance {
    pub handle: ash::Instance,
    messenger: Option<(ext::debug_utils::Instance, vk::DebugUtilsMessengerEXT)>,
    messages: Arc<Messages>,
    _loader: ash::Entry,
}

unsafe extern "system" fn record(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    messages: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the layer passes valid data, and `Instance::messages` outlives the messenger.
    let (text, messages) = unsafe { ((*data).message_as_c_str(), &*messages.cast::<Messages>()) };
    let text = text.unwrap_or_default().to_string_lossy().into_owned();
    messages.lock().unwrap_or_else(PoisonError::into_inner).push(text);
    // Keeps the invalid call from the driver.
    vk::TRUE
}

impl Instance {
    pub fn open(options: &Options, version: u32, extensions: &[CString]) -> Result<Self> {
        let loader = match &options.loader {
            Some(path) => unsafe { ash::Entry::load_from(path) },
            None => unsafe { ash::Entry::load() },
        };
        let loader = loader.map_err(|error| Error::Vulkan(format!("no loader: {error}")))?;
        let application = vk::ApplicationInfo::default().api_version(version);
        let layers = [VALIDATION_LAYER.as_ptr()];
        let mut extensions = Vec::from_iter(extensions.iter().map(|name| name.as_ptr()));
        // Otherwise the layer falls silent on a fault once ten shaders have had it.
        let no_limit = [vk::LayerSettingEXT {
            value_count: 1,
            p_values: std::ptr::from_ref(&vk::FALSE).cast(),
            ..vk::LayerSettingEXT::default()
                .layer_name(VALIDATION_LAYER)
                .setting_name(c"enable_message_limit")
                .ty(vk::LayerSettingTypeEXT::BOOL32)
        }];
        let mut settings = vk::LayerSettingsCreateInfoEXT::default().settings(&no_limit);
        let mut info = vk::InstanceCreateInfo::default().application_info(&application);
        if options.validation {
            extensions
                .extend([ext::debug_utils::NAME.as_ptr(), ext::layer_settings::NAME.as_ptr()]);
            info = info.enabled_layer_names(&layers).push_next(&mut settings);
        }
        let info = info.enabled_extension_names(&extensions);
        let handle =
            unsafe { loader.create_instance(&info, None) }.map_err(|error| match error {
                vk::Result::ERROR_LAYER_NOT_PRESENT => Error::Vulkan(
                    "the validation layer is not installed; install it, or pass --no-validation"
                        .into(),
                ),
                error => error.into(),
            })?;
        let utils = ext::debug_utils::Instance::new(&loader, &handle);
        let mut instance =
            Self { handle, messenger: None, messages: Arc::default(), _loader: loader };
        if options.validation {
            use vk::DebugUtilsMessageSeverityFlagsEXT as Severity;
            let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
                .message_severity(Severity::WARNING | Severity::ERROR)
                .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
                .pfn_user_callback(Some(record))
                .user_data(Arc::as_ptr(&instance.messages).cast_mut().cast());
            let messenger = unsafe { utils.create_debug_utils_messenger(&info, None) }?;
            instance.messenger = Some((utils, messenger));
        }
        Ok(instance)
    }

    /// What the validation layer has said since the last call.
    pub fn complaints(&self) -> Option<Error> {
        let mut messages = self.messages.lock().unwrap_or_else(PoisonError::into_inner);
        (!messages.is_empty()).then(|| Error::Validation(std::mem::take(&mut *messages)))
    }

    pub fn choose(&self, wanted: Option<&str>) -> Result<(vk::PhysicalDevice, String)> {
        let mut found = Vec::new();
        for device in unsafe { self.handle.enumerate_physical_devices() }? {
            let properties = unsafe { self.handle.get_physical_device_properties(device) };
            let name = properties.device_name_as_c_str().unwrap_or_default().to_string_lossy();
            let is_hardware = properties.device_type != vk::PhysicalDeviceType::CPU;
            if properties.api_version >= vk::API_VERSION_1_3 {
                found.push((is_hardware, name.into_owned(), device));
            }
        }
        found.sort();
        let wanted = wanted.unwrap_or_default().to_lowercase();
        match found.iter().find(|(_, name, _)| name.to_lowercase().contains(&wanted)) {
            Some((_, name, device)) => Ok((*device, name.clone())),
            None => {
                let names: Vec<&String> = found.iter().map(|(_, name, _)| name).collect();
                Err(Error::Vulkan(format!("no Vulkan 1.3 device is `{wanted}`; found {names:?}")))
            }
        }
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        if let Some((utils, messenger)) = &self.messenger {
            unsafe { utils.destroy_debug_utils_messenger(*messenger, None) };
        }
        unsafe { self.handle.destroy_instance(None) };
    }
}

/// Makes a device with each of these extensions that it offers, and all of their features.
macro_rules! create_device {
    ($instance:expr, $physical:expr, $queues:expr, [$($module:path $(=> $features:ident)?,)*]) => {{
        let offered = unsafe { $instance.enumerate_device_extension_properties($physical) }?;
        let mut names: Vec<&CStr> = Vec::new();
        let mut core_11 = vk::PhysicalDeviceVulkan11Features::default();
        let mut core_12 = vk::PhysicalDeviceVulkan12Features::default();
        let mut core_13 = vk::PhysicalDeviceVulkan13Features::default();
        let mut features = vk::PhysicalDeviceFeatures2::default()
            .push_next(&mut core_11)
            .push_next(&mut core_12)
            .push_next(&mut core_13);
        $(
            $(let mut own = vk::$features::default();)?
            if offered.iter().any(|offer| offer.extension_name_as_c_str() == Ok($module)) {
                names.push($module);
                $(features = features.push_next::<vk::$features>(&mut own);)?
            }
        )*
        unsafe { $instance.get_physical_device_features2($physical, &mut features) };
        let pointers: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos($queues)
            .enabled_extension_names(&pointers)
            .push_next(&mut features);
        (unsafe { $instance.create_device($physical, &info, None) }?, names)
    }};
}

impl Gpu {
    pub fn open(options: &Options) -> Result<Self> {
        let instance = Instance::open(options, vk::API_VERSION_1_3, &[])?;
        let (physical, name) = instance.choose(options.device.as_deref())?;
        let handle = &instance.handle;
        let both = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
        let families = unsafe { handle.get_physical_device_queue_family_properties(physical) };
        let queue_family = (families.iter().position(|family| family.queue_flags.contains(both)))
            .ok_or_else(|| Error::Vulkan(format!("{name} has no graphics queue")))?
            as u32;
        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(queue_family)
            .queue_priorities(&[1.0])];
        let (device, extensions) = create_device!(handle, physical, &queues, [
            ext::fragment_shader_interlock::NAME => PhysicalDeviceFragmentShaderInterlockFeaturesEXT,
            ext::mesh_shader::NAME => PhysicalDeviceMeshShaderFeaturesEXT,
            ext::robustness2::NAME => PhysicalDeviceRobustness2FeaturesEXT,
            ext::shader_atomic_float::NAME => PhysicalDeviceShaderAtomicFloatFeaturesEXT,
            ext::shader_atomic_float2::NAME => PhysicalDeviceShaderAtomicFloat2FeaturesEXT,
            ext::shader_image_atomic_int64::NAME => PhysicalDeviceShaderImageAtomicInt64FeaturesEXT,
            ext::shader_viewport_index_layer::NAME,
            ext::transform_feedback::NAME => PhysicalDeviceTransformFeedbackFeaturesEXT,
            khr::acceleration_structure::NAME => PhysicalDeviceAccelerationStructureFeaturesKHR,
            khr::deferred_host_operations::NAME,
            khr::maintenance5::NAME => PhysicalDeviceMaintenance5FeaturesKHR,
            khr::ray_query::NAME => PhysicalDeviceRayQueryFeaturesKHR,
            khr::ray_tracing_maintenance1::NAME => PhysicalDeviceRayTracingMaintenance1FeaturesKHR,
            khr::ray_tracing_pipeline::NAME => PhysicalDeviceRayTracingPipelineFeaturesKHR,
            khr::ray_tracing_position_fetch::NAME => PhysicalDeviceRayTracingPositionFetchFeaturesKHR,
            khr::fragment_shader_barycentric::NAME => PhysicalDeviceFragmentShaderBarycentricFeaturesKHR,
            khr::fragment_shading_rate::NAME => PhysicalDeviceFragmentShadingRateFeaturesKHR,
            khr::shader_maximal_reconvergence::NAME => PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR,
            khr::shader_quad_control::NAME => PhysicalDeviceShaderQuadControlFeaturesKHR,
            COMPUTE_DERIVATIVES => PhysicalDeviceComputeShaderDerivativesFeaturesNV,
        ]);
        macro_rules! calls {
            ($($module:ident)::*) => {
                extensions.contains(&$($module)::*::NAME).then(|| $($module)::*::Device::new(handle, &device))
            };
        }
        let rays = calls!(khr::ray_tracing_pipeline);
        let mut ray_limits = vk::PhysicalDeviceRayTracingPipelinePropertiesKHR::default();
        if rays.is_some() {
            let mut limits = vk::PhysicalDeviceProperties2::default().push_next(&mut ray_limits);
            unsafe { handle.get_physical_device_properties2(physical, &mut limits) };
        }
        let mut waves = vk::PhysicalDeviceSubgroupProperties::default();
        let mut limits = vk::PhysicalDeviceProperties2::default().push_next(&mut waves);
        unsafe { handle.get_physical_device_properties2(physical, &mut limits) };
        let gpu = Self {
            name,
            wave_width: waves.subgroup_size,
            queue: unsafe { device.get_device_queue(queue_family, 0) },
            queue_family,
            memory: unsafe { handle.get_physical_device_memory_properties(physical) },
            feedback: calls!(ext::transform_feedback),
            meshes: calls!(ext::mesh_shader),
            scenes: calls!(khr::acceleration_structure),
            rays,
            handle_size: ray_limits.shader_group_handle_size as usize,
            hung: false.into(),
            device,
            physical,
            instance: std::mem::ManuallyDrop::new(instance),
        };
        gpu.check_messages()?;
        Ok(gpu)
    }

    /// Fails if the validation layer has spoken since the last call.
    pub(super) fn check_messages(&self) -> Result<()> {
        match self.instance.complaints() {
            Some(Error::Validation(all)) if all.iter().all(|it| lacking(it).is_some()) => {
                let what = lacking(&all[0]).unwrap_or_default();
                Err(Error::Unsupported(format!("it on a device that lacks the {what}")))
            }
            complaints => complaints.map_or(Ok(()), Err),
        }
    }
}

/// The SPIR-V capability or extension that a message says the device does not have.
fn lacking(message: &str) -> Option<&str> {
    let (what, _) = message.split_once(" was declared, but one of the following requirements")?;
    Some(what.split_once("SPIR-V ")?.1)
}

/// Newer than ash. Its features are those of the NV extension that it came from.
const COMPUTE_DERIVATIVES: &CStr = c"VK_KHR_compute_shader_derivatives";

impl Drop for Gpu {
    fn drop(&mut self) {
        if !self.hung.get() {
            unsafe {
                self.device.destroy_device(None);
                std::mem::ManuallyDrop::drop(&mut self.instance);
            }
        }
    }
}
