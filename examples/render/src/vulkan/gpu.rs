//! The instance and device.

use std::ffi::c_void;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result};
use ash::vk;

type Complaints = Mutex<Vec<String>>;

pub struct GpuOptions {
    /// The Vulkan loader library, if not the system's.
    pub loader: Option<PathBuf>,
    /// Whether to run under the validation layer.
    pub validate: bool,
}

/// A Vulkan 1.3 device with all its core features on.
pub struct Gpu {
    pub(super) device: ash::Device,
    pub(super) queue_family: u32,
    pub(super) memory: vk::PhysicalDeviceMemoryProperties,
    instance: Instance,
}

struct Instance {
    handle: ash::Instance,
    messenger: Option<vk::DebugUtilsMessengerEXT>,
    complaints: Arc<Complaints>,
    entry: ash::Entry,
}

impl Gpu {
    pub fn new(options: &GpuOptions) -> Result<Self> {
        let instance = Instance::new(options)?;
        let vulkan = &instance.handle;
        // SAFETY: all that is passed lives until the call returns.
        unsafe {
            let suitable = |physical| {
                let version = vulkan.get_physical_device_properties(physical).api_version;
                let needs = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
                let families = vulkan.get_physical_device_queue_family_properties(physical);
                let family = families.iter().position(|each| each.queue_flags.contains(needs))?;
                (version >= vk::API_VERSION_1_3).then_some((physical, family as u32))
            };
            let found = vulkan.enumerate_physical_devices()?.into_iter().find_map(suitable);
            let (physical, queue_family) = found.context("no device here has Vulkan 1.3")?;

            let mut features_11 = vk::PhysicalDeviceVulkan11Features::default();
            let mut features_12 = vk::PhysicalDeviceVulkan12Features::default();
            let mut features_13 = vk::PhysicalDeviceVulkan13Features::default();
            let mut features = vk::PhysicalDeviceFeatures2::default()
                .push_next(&mut features_11)
                .push_next(&mut features_12)
                .push_next(&mut features_13);
            vulkan.get_physical_device_features2(physical, &mut features);

            let queue = vk::DeviceQueueCreateInfo::default().queue_family_index(queue_family);
            let queues = [queue.queue_priorities(&[1.0])];
            let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
            let device = vulkan.create_device(physical, &info.push_next(&mut features), None)?;
            let memory = vulkan.get_physical_device_memory_properties(physical);
            Ok(Self { device, queue_family, memory, instance })
        }
    }

    /// The validation layer's errors and warnings so far.
    pub fn complaints(&self) -> Vec<String> {
        self.instance.complaints.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        // SAFETY: arenas borrow the device, so its objects are gone.
        unsafe { self.device.destroy_device(None) }
    }
}

impl Instance {
    fn new(options: &GpuOptions) -> Result<Self> {
        // SAFETY: the library is a Vulkan loader, and `complaints` outlives the messenger.
        unsafe {
            let entry = match &options.loader {
                Some(path) => ash::Entry::load_from(path),
                None => ash::Entry::load(),
            };
            let entry = entry.context("cannot load Vulkan; install a driver, or pass --loader")?;

            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
            let layers = [c"VK_LAYER_KHRONOS_validation".as_ptr()];
            let extensions = [ash::ext::debug_utils::NAME.as_ptr()];
            let mut info = vk::InstanceCreateInfo::default().application_info(&application);
            if options.validate {
                info = info.enabled_layer_names(&layers).enabled_extension_names(&extensions);
            }
            let handle = entry.create_instance(&info, None).context("cannot start Vulkan")?;
            let mut instance = Self { handle, messenger: None, complaints: Arc::default(), entry };

            if options.validate {
                type Severity = vk::DebugUtilsMessageSeverityFlagsEXT;
                type Kind = vk::DebugUtilsMessageTypeFlagsEXT;
                let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
                    .message_severity(Severity::WARNING | Severity::ERROR)
                    .message_type(Kind::VALIDATION | Kind::PERFORMANCE)
                    .pfn_user_callback(Some(complain))
                    .user_data(Arc::as_ptr(&instance.complaints).cast_mut().cast());
                let messenger = instance.debug().create_debug_utils_messenger(&info, None)?;
                instance.messenger = Some(messenger);
            }
            Ok(instance)
        }
    }

    fn debug(&self) -> ash::ext::debug_utils::Instance {
        ash::ext::debug_utils::Instance::new(&self.entry, &self.handle)
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: the device is gone.
        unsafe {
            if let Some(messenger) = self.messenger {
                self.debug().destroy_debug_utils_messenger(messenger, None);
            }
            self.handle.destroy_instance(None);
        }
    }
}

unsafe extern "system" fn complain(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    complaints: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the layer passes its message, and the pointer that `Instance::new` gave it.
    let (message, complaints) =
        unsafe { ((*data).message_as_c_str(), &*complaints.cast::<Complaints>()) };
    let message = message.unwrap_or_default().to_string_lossy().into_owned();
    complaints.lock().unwrap_or_else(PoisonError::into_inner).push(message);
    vk::FALSE
}
