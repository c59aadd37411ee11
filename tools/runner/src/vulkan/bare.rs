//! Creates a pipeline on a device that has nothing turned on but what the loader asks for.

use std::collections::BTreeMap;
use std::ffi::{CString, c_void};
use std::ptr::null_mut;

use ash::{Device, khr, vk};
use bake_cache::vulkan::{PipelineLayout, Requirements, SetLayout};

use super::device::Instance;
use super::pipeline::{self, Module};
use super::scope::Scope;
use super::{Gpu, rays};
use crate::Options;
use crate::error::{Error, Result, unsupported};
use crate::plan::bare::BarePipeline;
use crate::registry::Registry;

/// More than any structure of features has.
const MOST_FEATURES: usize = 128;

/// The length that each unsized array gets.
const DESCRIPTORS: u32 = 4;

/// Any structure of features. `VkPhysicalDeviceFeatures2` has this form too.
#[repr(C)]
struct Features {
    s_type: vk::StructureType,
    next: *mut c_void,
    values: [vk::Bool32; MOST_FEATURES],
}

impl Features {
    /// With no `s_type`, the features of Vulkan 1.0.
    fn new(s_type: Option<i32>) -> Self {
        let core = vk::StructureType::PHYSICAL_DEVICE_FEATURES_2;
        let s_type = s_type.map_or(core, vk::StructureType::from_raw);
        Self { s_type, next: null_mut(), values: [vk::FALSE; MOST_FEATURES] }
    }
}

impl Gpu {
    /// Opens the same device again, in an instance of its own.
    pub fn bare(
        &self,
        options: &Options,
        needs: &Requirements,
        registry: &Registry,
    ) -> Result<Self> {
        if let faults @ [_, ..] = &registry.faults(needs)[..] {
            return Err(Error::Requirements(faults.join("; ")));
        }
        let names = |list: &std::collections::BTreeSet<&str>| {
            Vec::from_iter(list.iter().filter_map(|&name| CString::new(name).ok()))
        };
        let (extensions, handle) = (names(&needs.extensions), &self.instance.handle);
        let offered = unsafe { handle.enumerate_device_extension_properties(self.physical) }?;
        let is_offered = |name: &&CString| {
            offered.iter().any(|offer| offer.extension_name_as_c_str() == Ok(name.as_c_str()))
        };
        if let Some(name) = extensions.iter().find(|name| !is_offered(name)) {
            return unsupported(format!("it on a device that lacks {}", name.to_string_lossy()));
        }
        let mut structures = self.features(needs, registry)?;
        let core = structures.remove(&None).unwrap_or_else(|| Features::new(None));
        let mut chain = null_mut();
        for structure in structures.values_mut() {
            structure.next = std::mem::replace(&mut chain, std::ptr::from_mut(structure).cast());
        }

        let instance =
            Instance::open(options, needs.api_version, &names(&needs.instance_extensions))?;
        let (physical, _) = instance.choose(options.device.as_deref())?;
        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(self.queue_family)
            .queue_priorities(&[1.0])];
        let pointers = Vec::from_iter(extensions.iter().map(|name| name.as_ptr()));
        let info = vk::DeviceCreateInfo {
            p_next: chain,
            p_enabled_features: core.values.as_ptr().cast(),
            ..vk::DeviceCreateInfo::default()
                .queue_create_infos(&queues)
                .enabled_extension_names(&pointers)
        };
        let made = unsafe { instance.handle.create_device(physical, &info, None) };
        let device = made.map_err(|error| instance.complaints().unwrap_or(error.into()))?;
        let traces = needs.extensions.contains("VK_KHR_ray_tracing_pipeline");
        Ok(Self {
            name: self.name.clone(),
            queue: unsafe { device.get_device_queue(self.queue_family, 0) },
            feedback: None,
            meshes: None,
            scenes: None,
            rays: traces.then(|| khr::ray_tracing_pipeline::Device::new(&instance.handle, &device)),
            hung: false.into(),
            device,
            physical,
            instance: std::mem::ManuallyDrop::new(instance),
            ..*self
        })
    }

    /// The structures that turn on the features of `needs`, by their type.
    fn features(
        &self,
        needs: &Requirements,
        registry: &Registry,
    ) -> Result<BTreeMap<Option<i32>, Features>> {
        let mut structures = BTreeMap::new();
        for &name in needs.features.iter().chain(&needs.possible_features) {
            let Some((structure, index)) = registry.feature(name, needs) else { continue };
            let (mut core, mut own) = (Features::new(None), Features::new(structure.s_type));
            if structure.s_type.is_some() {
                core.next = (&raw mut own).cast();
            }
            // SAFETY: each is laid out as Vulkan's structure of its type, with room to spare.
            let query = unsafe { &mut *(&raw mut core).cast::<vk::PhysicalDeviceFeatures2>() };
            unsafe { self.instance.handle.get_physical_device_features2(self.physical, query) };
            let value = if structure.s_type.is_some() { own } else { core }.values[index];
            if value == vk::FALSE && needs.features.contains(name) {
                return unsupported(format!("it on a device that lacks {name}"));
            }
            let new = || Features::new(structure.s_type);
            structures.entry(structure.s_type).or_insert_with(new).values[index] = value;
        }
        Ok(structures)
    }

    /// Creates the pipeline and destroys it. Any word of the validation layer is a failure.
    pub fn create(&self, pipeline: &BarePipeline, layout: &PipelineLayout) -> Result<()> {
        let made = create(&mut Scope::new(self), pipeline, layout);
        self.instance.complaints().map_or(made, Err)
    }
}

fn create(scope: &mut Scope, plan: &BarePipeline, layout: &PipelineLayout) -> Result<()> {
    use vk::ShaderStageFlags as Flags;
    let layout = pipeline_layout(scope, layout)?;
    let modules =
        plan.stages.iter().map(|it| Module::new(scope, it)).collect::<Result<Vec<_>>>()?;
    let has = |kind| modules.iter().any(|module| module.kind == kind);
    if has(Flags::COMPUTE) {
        pipeline::compute(scope, &modules[0], layout)?;
    } else if has(Flags::RAYGEN_KHR) {
        let groups = Vec::from_iter((0..modules.len()).map(|index| [index]));
        rays::create(scope, &modules, layout, &Vec::from_iter(groups.iter().map(|it| &it[..])))?;
    } else {
        let render_pass = render_pass(scope, plan)?;
        let colours = plan.colours.keys().last().map_or(0, |last| last + 1);
        pipeline::graphics(scope, &modules, layout, &plan.draw, (render_pass, colours))?;
    }
    Ok(())
}

fn pipeline_layout(scope: &mut Scope, layout: &PipelineLayout) -> Result<vk::PipelineLayout> {
    let (count, empty) =
        (layout.sets.keys().last().map_or(0, |last| last + 1), SetLayout::default());
    let sets =
        (0..count).map(|number| set_layout(scope, layout.sets.get(&number).unwrap_or(&empty)));
    let sets = sets.collect::<Result<Vec<_>>>()?;
    let range = layout.push_range.map(|range| vk::PushConstantRange {
        stage_flags: vk::ShaderStageFlags::from_raw(range.stage_flags),
        offset: 0,
        size: range.size,
    });
    let info = vk::PipelineLayoutCreateInfo::default()
        .set_layouts(&sets)
        .push_constant_ranges(range.as_slice());
    let made = unsafe { scope.gpu.device.create_pipeline_layout(&info, None) };
    scope.own(made, Device::destroy_pipeline_layout)
}

fn set_layout(scope: &mut Scope, set: &SetLayout) -> Result<vk::DescriptorSetLayout> {
    let (device, mut samplers) = (&scope.gpu.device, BTreeMap::new());
    for (number, binding) in &set.bindings {
        let Some(sampler) = binding.immutable_sampler else { continue };
        let info = vk::SamplerCreateInfo::default()
            .anisotropy_enable(sampler.anisotropy.is_some())
            .max_anisotropy(1.0);
        let sampler =
            scope.own(unsafe { device.create_sampler(&info, None) }, Device::destroy_sampler)?;
        samplers
            .insert(number, vec![sampler; binding.count.fixed().unwrap_or(DESCRIPTORS) as usize]);
    }
    let bindings = set.bindings.iter().map(|(number, binding)| {
        let made = vk::DescriptorSetLayoutBinding::default()
            .binding(*number)
            .descriptor_type(vk::DescriptorType::from_raw(binding.descriptor_type as i32))
            .descriptor_count(binding.count.fixed().unwrap_or(DESCRIPTORS))
            .stage_flags(vk::ShaderStageFlags::from_raw(binding.stage_flags));
        let made = samplers.get(number).map_or(made, |all| made.immutable_samplers(all));
        (made, vk::DescriptorBindingFlags::from_raw(binding.binding_flags))
    });
    let (bindings, flags): (Vec<_>, Vec<_>) = bindings.unzip();
    let mut more = vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
    let mut info = vk::DescriptorSetLayoutCreateInfo::default()
        .bindings(&bindings)
        .flags(vk::DescriptorSetLayoutCreateFlags::from_raw(set.flags));
    // Before Vulkan 1.2 that structure needs an extension.
    if flags.iter().any(|it| !it.is_empty()) {
        info = info.push_next(&mut more);
    }
    let made = unsafe { device.create_descriptor_set_layout(&info, None) };
    scope.own(made, Device::destroy_descriptor_set_layout)
}

fn render_pass(scope: &mut Scope, plan: &BarePipeline) -> Result<vk::RenderPass> {
    let references = |formats: &BTreeMap<u32, vk::Format>| -> Vec<_> {
        let count = formats.keys().last().map_or(0, |last| last + 1);
        (0..count).map(|index| formats.get(&index).copied()).collect()
    };
    pipeline::render_pass(scope, [references(&plan.colours), references(&plan.inputs)], None)
}
