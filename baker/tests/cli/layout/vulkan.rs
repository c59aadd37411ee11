//! Set layouts and features, judged by the validation layer on a device that has only those on.

#![allow(unsafe_code)]

use std::ffi::{CString, c_void};
use std::sync::Mutex;

use ash::vk;
use bake_cache::vulkan::{DescriptorType, PipelineLayout, Requirements};
use bake_cache::{Count, HostError, Shader, Target};

use super::{BINDLESS, head, outputs, vertex};
use crate::project::{Project, fragment};

type Complaints = Mutex<Vec<String>>;

/// Destroying a null handle does nothing.
#[derive(Default)]
struct Objects {
    sampler: vk::Sampler,
    sets: Vec<vk::DescriptorSetLayout>,
    layout: vk::PipelineLayout,
    module: vk::ShaderModule,
    pipeline: vk::Pipeline,
}

unsafe extern "system" fn complain(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    complaints: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the layer passes its message, and the pointer that `complaints` gave it.
    let (message, all) = unsafe { ((*data).message_as_c_str(), &*complaints.cast::<Complaints>()) };
    all.lock().unwrap().push(message.unwrap_or_default().to_string_lossy().into());
    // The call then stops short of the driver, which need not survive it.
    vk::TRUE
}

/// What the layer says of a compute pipeline on a device with nothing but `needs` turned on.
fn complaints(
    judge: &bake_judges::Vulkan,
    shader: &Shader,
    layout: &PipelineLayout,
    needs: &Requirements,
) -> Vec<String> {
    let complaints = Complaints::default();
    // SAFETY: all that is passed outlives its call, and `complaints` outlives the instance.
    unsafe {
        let entry = ash::Entry::load_from(&judge.loader).unwrap();
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_2);
        let layers = [c"VK_LAYER_KHRONOS_validation".as_ptr()];
        let extensions = [ash::ext::debug_utils::NAME.as_ptr()];
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        let info = info.enabled_layer_names(&layers).enabled_extension_names(&extensions);
        let instance = entry.create_instance(&info, None).unwrap();
        let debug = ash::ext::debug_utils::Instance::new(&entry, &instance);
        let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
            .message_severity(vk::DebugUtilsMessageSeverityFlagsEXT::ERROR)
            .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
            .pfn_user_callback(Some(complain))
            .user_data((&raw const complaints).cast_mut().cast());
        let messenger = debug.create_debug_utils_messenger(&info, None).unwrap();
        let device = device(&instance, needs);
        let mut made = Objects::default();
        let failure = pipeline(&device, shader, layout, &mut made).err();
        device.destroy_pipeline(made.pipeline, None);
        device.destroy_shader_module(made.module, None);
        device.destroy_pipeline_layout(made.layout, None);
        made.sets.iter().for_each(|&set| device.destroy_descriptor_set_layout(set, None));
        device.destroy_sampler(made.sampler, None);
        device.destroy_device(None);
        debug.destroy_debug_utils_messenger(messenger, None);
        let mut said = complaints.lock().unwrap().clone();
        said.extend(failure.map(|error| error.to_string()));
        instance.destroy_instance(None);
        said
    }
}

unsafe fn device(instance: &ash::Instance, needs: &Requirements) -> ash::Device {
    let mut core = vk::PhysicalDeviceFeatures::default();
    let mut later = vk::PhysicalDeviceVulkan12Features::default();
    let mut scenes = vk::PhysicalDeviceAccelerationStructureFeaturesKHR::default();
    let mut queries = vk::PhysicalDeviceRayQueryFeaturesKHR::default();
    for &name in &needs.features {
        macro_rules! turn_on {
            ($($group:ident: $($field:ident)*;)*) => {
                match name.to_lowercase() {
                    $($(it if it == stringify!($field).replace('_', "") => $group.$field = vk::TRUE,)*)*
                    _ => panic!("this test cannot turn on {name}"),
                }
            };
        }
        turn_on! {
            core: shader_int64 sampler_anisotropy shader_storage_image_write_without_format
                shader_sampled_image_array_dynamic_indexing shader_storage_image_array_dynamic_indexing
                shader_storage_buffer_array_dynamic_indexing;
            later: runtime_descriptor_array buffer_device_address descriptor_binding_partially_bound
                shader_sampled_image_array_non_uniform_indexing
                shader_storage_buffer_array_non_uniform_indexing
                shader_uniform_texel_buffer_array_dynamic_indexing
                descriptor_binding_update_unused_while_pending
                descriptor_binding_sampled_image_update_after_bind
                descriptor_binding_storage_image_update_after_bind
                descriptor_binding_storage_buffer_update_after_bind
                descriptor_binding_uniform_texel_buffer_update_after_bind;
            scenes: acceleration_structure descriptor_binding_acceleration_structure_update_after_bind;
            queries: ray_query;
        }
    }
    let names: Vec<_> = needs.extensions.iter().map(|&name| CString::new(name).unwrap()).collect();
    let names: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
    let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
    let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_features(&core);
    let info = info.enabled_extension_names(&names);
    let info = info.push_next(&mut later).push_next(&mut scenes).push_next(&mut queries);
    unsafe {
        instance.create_device(instance.enumerate_physical_devices().unwrap()[0], &info, None)
    }
    .unwrap()
}

unsafe fn pipeline(
    device: &ash::Device,
    shader: &Shader,
    layout: &PipelineLayout,
    made: &mut Objects,
) -> Result<(), vk::Result> {
    made.sampler = unsafe { device.create_sampler(&Default::default(), None) }?;
    let samplers = [made.sampler];
    for number in 0..=*layout.sets.keys().last().unwrap() {
        let set = layout.sets.get(&number).cloned().unwrap_or_default();
        let bindings = set.bindings.iter().map(|(&number, binding)| {
            let made = vk::DescriptorSetLayoutBinding::default()
                .binding(number)
                .descriptor_type(vk::DescriptorType::from_raw(binding.descriptor_type as i32))
                .descriptor_count(binding.count.fixed().unwrap_or(4))
                .stage_flags(vk::ShaderStageFlags::from_raw(binding.stage_flags));
            let made =
                binding.immutable_sampler.map_or(made, |_| made.immutable_samplers(&samplers));
            (made, vk::DescriptorBindingFlags::from_raw(binding.binding_flags))
        });
        let (bindings, flags): (Vec<_>, Vec<_>) = bindings.unzip();
        let mut flags =
            vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        let info = info.flags(vk::DescriptorSetLayoutCreateFlags::from_raw(set.flags));
        made.sets.push(unsafe {
            device.create_descriptor_set_layout(&info.push_next(&mut flags), None)
        }?);
    }
    let range = layout.push_range.map(|range| vk::PushConstantRange {
        stage_flags: vk::ShaderStageFlags::from_raw(range.stage_flags),
        offset: 0,
        size: range.size,
    });
    let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&made.sets);
    made.layout = unsafe {
        device.create_pipeline_layout(&info.push_constant_ranges(range.as_slice()), None)
    }?;
    let info = vk::ShaderModuleCreateInfo::default().code(shader.words());
    made.module = unsafe { device.create_shader_module(&info, None) }?;
    let stage = vk::PipelineShaderStageCreateInfo::default()
        .stage(vk::ShaderStageFlags::COMPUTE)
        .module(made.module)
        .name(c"main");
    let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(made.layout);
    let result =
        unsafe { device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None) };
    made.pipeline = result.map_err(|(_, error)| error)?[0];
    Ok(())
}

const EVERY_KIND: &str = "#version 460
#extension GL_EXT_ray_query : require
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
layout(push_constant) uniform P { uint64_t n; } push;
layout(binding = 0) uniform sampler2D fixed_map;
layout(binding = 1) uniform writeonly image2D picture;
layout(binding = 2) uniform textureBuffer texels;
layout(binding = 3) uniform accelerationStructureEXT scene;
layout(binding = 4) uniform U { vec4 v; } bones;
layout(binding = 5) uniform sampler2D maps[3];
layout(set = 2, binding = 0) buffer B { vec4 v; } result;
layout(set = 2, binding = 1) uniform texture2D half_map;
layout(set = 2, binding = 1) uniform sampler half_sampler;
void main() {
    rayQueryEXT query;
    rayQueryInitializeEXT(query, scene, 0, 255, vec3(0), 0, vec3(1), 9);
    if (rayQueryProceedEXT(query)) imageStore(picture, ivec2(push.n >> 33), bones.v);
    result.v = texture(fixed_map, vec2(0)) + texelFetch(texels, 0)
        + texture(maps[nonuniformEXT(gl_GlobalInvocationID.x)], vec2(0))
        + texture(sampler2D(half_map, half_sampler), vec2(0));
}";

#[test]
fn the_layer_accepts_the_layout_and_the_features_and_no_less() {
    let Some(judge) = bake_judges::vulkan() else { return };
    let rules = "bindings = [{ name = 'fixed_map', sampler = {} }, { name = 'bones', slot = 0, dynamic = true }]";
    for layout in [format!("{BINDLESS}{rules}"), String::new()] {
        let config = format!(
            "targets = ['spirv']\n{}[layout.scene]\nheap_set = 3\n{layout}",
            head("a.comp")
        );
        let project = Project::new(&config);
        project.write("a.comp", EVERY_KIND).run(&[]).exits(0);
        let shader = outputs(&project, Target::Spirv).remove(0);
        let is_bindless = !layout.is_empty();
        let layout = PipelineLayout::new([shader.reflection()]).unwrap();
        let needs = Requirements::new([shader.reflection()]).unwrap();
        assert_eq!(Vec::from_iter(&needs.unknown), [""; 0]);
        assert_eq!(complaints(&judge, &shader, &layout, &needs), [""; 0]);
        assert_eq!(layout.sets[&0].bindings[&2].immutable_sampler.is_some(), is_bindless);

        let (mut fewer, mut smaller) = (needs.clone(), layout.clone());
        assert!(fewer.features.remove("shaderSampledImageArrayNonUniformIndexing"));
        assert!(complaints(&judge, &shader, &layout, &fewer).concat().contains("NonUniform"));
        smaller.sets.get_mut(&2).unwrap().bindings.remove(&0);
        assert!(complaints(&judge, &shader, &smaller, &needs).concat().contains("result"));
    }
}

#[test]
fn stages_are_merged_and_two_types_on_a_binding_are_refused() {
    let project = Project::new("targets = ['spirv']\n[[shader]]\npath = 'a.*'");
    let layout = |declaration: &str, value| {
        project.write("a.frag", fragment(declaration, value)).run(&[]).exits(0);
        PipelineLayout::new(outputs(&project, Target::Spirv).iter().map(Shader::reflection))
    };
    let block = |length| format!("layout(binding = 1) uniform U {{ vec4 v; }} u[{length}];");
    project.write("a.vert", vertex(&block(3), "u[2].v"));

    let binding = &layout(&block(2), "u[1].v").unwrap().sets[&0].bindings[&1];
    let stages = vk::ShaderStageFlags::VERTEX | vk::ShaderStageFlags::FRAGMENT;
    assert_eq!(binding.descriptor_type, DescriptorType::UniformBuffer);
    assert_eq!((binding.count, binding.stage_flags), (Count::Array(3), stages.as_raw()));
    let error =
        layout("layout(binding = 1) uniform sampler2D t;", "texture(t, vec2(0))").unwrap_err();
    assert!(matches!(&error, HostError::Conflict { names, .. } if *names == ["t", "u"]), "{error}");
}
