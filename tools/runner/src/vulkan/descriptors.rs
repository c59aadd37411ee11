//! A pass's descriptor sets and pipeline layout.

use std::collections::BTreeMap;

use ash::{Device, vk};

use super::objects::Objects;
use super::scope::Scope;
use crate::error::{Result, unsupported};
use crate::job::{Bindings, Descriptor};

const MOST_SETS: u32 = 32;

pub struct Layout {
    pub handle: vk::PipelineLayout,
    pub sets: Vec<vk::DescriptorSet>,
}

fn descriptor_type(descriptor: &Descriptor) -> vk::DescriptorType {
    use vk::DescriptorType as Type;
    match descriptor {
        Descriptor::Scene(_) => Type::ACCELERATION_STRUCTURE_KHR,
        Descriptor::Sampler(_) => Type::SAMPLER,
        Descriptor::Texture(_) => Type::SAMPLED_IMAGE,
        Descriptor::Combined(..) => Type::COMBINED_IMAGE_SAMPLER,
        Descriptor::StorageImage(_) => Type::STORAGE_IMAGE,
        Descriptor::InputAttachment(_) => Type::INPUT_ATTACHMENT,
        Descriptor::UniformTexels(_) => Type::UNIFORM_TEXEL_BUFFER,
        Descriptor::StorageTexels(_) => Type::STORAGE_TEXEL_BUFFER,
        Descriptor::Uniform(_) => Type::UNIFORM_BUFFER,
        Descriptor::Storage(_) => Type::STORAGE_BUFFER,
    }
}

impl Layout {
    pub fn new(
        scope: &mut Scope,
        objects: &Objects,
        bindings: &Bindings,
        stages: vk::ShaderStageFlags,
        push_size: usize,
    ) -> Result<Self> {
        let device = &scope.gpu.device;
        let set_count = bindings.keys().last().map_or(0, |&(set, _)| set.saturating_add(1));
        if set_count > MOST_SETS {
            return unsupported(format!("a shader with more than {MOST_SETS} sets"));
        }
        let mut totals: BTreeMap<vk::DescriptorType, u32> = BTreeMap::new();
        let mut set_layouts = Vec::new();
        for set in 0..set_count {
            let (mut entries, mut flags) = (Vec::new(), Vec::new());
            for (&(_, binding), elements) in bindings.range((set, 0)..(set + 1, 0)) {
                let Some((&last, descriptor)) = elements.last_key_value() else { continue };
                *totals.entry(descriptor_type(descriptor)).or_default() += last + 1;
                entries.push(
                    vk::DescriptorSetLayoutBinding::default()
                        .binding(binding)
                        .descriptor_type(descriptor_type(descriptor))
                        .descriptor_count(last + 1)
                        .stage_flags(match descriptor {
                            Descriptor::InputAttachment(_) => vk::ShaderStageFlags::FRAGMENT,
                            _ => stages,
                        }),
                );
                // The layer checks less of a binding that may have gaps.
                flags.push(match elements.len() as u32 > last {
                    true => vk::DescriptorBindingFlags::empty(),
                    false => vk::DescriptorBindingFlags::PARTIALLY_BOUND,
                });
            }
            let mut flags =
                vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
            let info = vk::DescriptorSetLayoutCreateInfo::default()
                .bindings(&entries)
                .push_next(&mut flags);
            let made = unsafe { device.create_descriptor_set_layout(&info, None) };
            set_layouts.push(scope.own(made, Device::destroy_descriptor_set_layout)?);
        }

        let push =
            [vk::PushConstantRange { stage_flags: stages, offset: 0, size: push_size as u32 }];
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(&set_layouts)
            .push_constant_ranges(if push_size > 0 { &push } else { &[] });
        let made = unsafe { device.create_pipeline_layout(&info, None) };
        let handle = scope.own(made, Device::destroy_pipeline_layout)?;
        if set_count == 0 {
            return Ok(Self { handle, sets: Vec::new() });
        }

        let size = |(ty, descriptor_count)| vk::DescriptorPoolSize { ty, descriptor_count };
        let sizes: Vec<_> = totals.into_iter().map(size).collect();
        let info = vk::DescriptorPoolCreateInfo::default().max_sets(set_count).pool_sizes(&sizes);
        let made = unsafe { device.create_descriptor_pool(&info, None) };
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(scope.own(made, Device::destroy_descriptor_pool)?)
            .set_layouts(&set_layouts);
        let sets = unsafe { device.allocate_descriptor_sets(&info) }?;
        for (&(set, binding), elements) in bindings {
            for (&element, descriptor) in elements {
                let place = vk::WriteDescriptorSet::default()
                    .dst_set(sets[set as usize])
                    .dst_binding(binding)
                    .dst_array_element(element);
                write(device, objects, place, descriptor);
            }
        }
        Ok(Self { handle, sets })
    }
}

fn write(device: &Device, objects: &Objects, place: vk::WriteDescriptorSet, what: &Descriptor) {
    let mut image = [vk::DescriptorImageInfo::default().image_layout(vk::ImageLayout::GENERAL)];
    let mut buffer = [vk::DescriptorBufferInfo::default().range(vk::WHOLE_SIZE)];
    let (view, scene, mut scenes);
    let place = place.descriptor_type(descriptor_type(what));
    if let Descriptor::Sampler(id) | Descriptor::Combined(_, id) = what {
        image[0].sampler = objects.samplers[id.0];
    }
    let write = match what {
        Descriptor::Scene(id) => {
            scene = [objects.scenes[id.0]];
            scenes = vk::WriteDescriptorSetAccelerationStructureKHR::default()
                .acceleration_structures(&scene);
            place.descriptor_count(1).push_next(&mut scenes)
        }
        Descriptor::Sampler(_) => place.image_info(&image),
        Descriptor::Texture(id)
        | Descriptor::Combined(id, _)
        | Descriptor::StorageImage(id)
        | Descriptor::InputAttachment(id) => {
            image[0].image_view = objects.images[id.0].view;
            place.image_info(&image)
        }
        Descriptor::UniformTexels(id) | Descriptor::StorageTexels(id) => {
            view = [objects.buffers[id.0].view];
            place.texel_buffer_view(&view)
        }
        Descriptor::Uniform(id) | Descriptor::Storage(id) => {
            buffer[0].buffer = objects.buffers[id.0].handle;
            place.buffer_info(&buffer)
        }
    };
    unsafe { device.update_descriptor_sets(&[write], &[]) };
}
