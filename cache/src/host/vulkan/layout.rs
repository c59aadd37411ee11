//! Set layouts and the push constant range.

use std::collections::BTreeMap;

use bake_interface::{
    Count, HeapKind, Place, Reflection, ResourceKind, Stage, StaticSampler, Target,
};

use crate::host::{HostError, expect_target, larger_count, sampler_count};

const UPDATE_AFTER_BIND: u32 = 1;
const UPDATE_UNUSED_WHILE_PENDING: u32 = 2;
const PARTIALLY_BOUND: u32 = 4;
const UPDATE_AFTER_BIND_POOL: u32 = 2;

/// What a `VkPipelineLayout` must hold to serve some shaders.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PipelineLayout {
    /// By set number. A number that is missing below the highest needs an empty set layout.
    pub sets: BTreeMap<u32, SetLayout>,
    /// One range for all the stages that read push constants.
    pub push_range: Option<PushRange>,
}

/// A `VkDescriptorSetLayoutCreateInfo`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SetLayout {
    /// `VkDescriptorSetLayoutCreateFlags`. A set of heaps needs an update-after-bind pool.
    pub flags: u32,
    /// By binding number.
    pub bindings: BTreeMap<u32, Binding>,
}

/// A `VkDescriptorSetLayoutBinding` and its flags.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Binding {
    /// The name of the first resource seen there, or a description of what bake adds.
    pub name: String,
    /// What it holds.
    pub descriptor_type: DescriptorType,
    /// How many descriptors it has. The host chooses the length of a heap or an unsized array.
    pub count: Count,
    /// `VkShaderStageFlags`: the stages that use it.
    pub stage_flags: u32,
    /// `VkDescriptorBindingFlags`. A heap or unsized array may be partly filled, and a heap's
    /// unused elements may be written while it is in use.
    pub binding_flags: u32,
    /// The state of the immutable sampler that each element has.
    pub immutable_sampler: Option<StaticSampler>,
}

/// A `VkDescriptorType`, whose number `as i32` gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(i32)]
#[non_exhaustive]
pub enum DescriptorType {
    /// A sampler alone.
    Sampler = 0,
    /// A texture with its sampler.
    CombinedImageSampler = 1,
    /// A texture alone.
    SampledImage = 2,
    /// An image that shaders may write.
    StorageImage = 3,
    /// A read-only buffer of formatted texels.
    UniformTexelBuffer = 4,
    /// A buffer of formatted texels that shaders may write.
    StorageTexelBuffer = 5,
    /// A uniform block or constant buffer.
    UniformBuffer = 6,
    /// A storage block, or a structured or raw buffer.
    StorageBuffer = 7,
    /// A subpass input.
    InputAttachment = 10,
    /// A scene to trace rays in.
    AccelerationStructure = 1_000_150_000,
}

/// A `VkPushConstantRange` that starts at offset 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PushRange {
    /// `VkShaderStageFlags`, which `vkCmdPushConstants` must be given too.
    pub stage_flags: u32,
    /// In bytes, a multiple of 4.
    pub size: u32,
}

impl PipelineLayout {
    /// The layout that serves all of these SPIR-V outputs. A reflection lists only what its code
    /// uses, so pass every shader and variant that is to share descriptor sets.
    ///
    /// A texture and a sampler on one binding make a combined sampler. Any other two types there,
    /// or two sampler states, are a [`HostError::Conflict`].
    pub fn new<'a>(shaders: impl IntoIterator<Item = &'a Reflection>) -> Result<Self, HostError> {
        let mut layout = Self::default();
        for shader in shaders {
            expect_target(shader, Target::Spirv)?;
            for (place, binding) in bindings(shader) {
                layout.add(place, binding)?;
            }
            if let Some(constants) = &shader.push_constants {
                let range = layout.push_range.get_or_insert_default();
                range.stage_flags |= stage_flag(shader.stage);
                range.size = range.size.max(constants.block.size.saturating_add(3) & !3).max(4);
            }
        }
        Ok(layout)
    }

    fn add(&mut self, place: Place, new: Binding) -> Result<(), HostError> {
        use DescriptorType::{CombinedImageSampler, SampledImage, Sampler};
        let Place::Descriptor { set, binding } = place else { return Ok(()) };
        let set = self.sets.entry(set).or_default();
        if new.is_heap() {
            set.flags |= UPDATE_AFTER_BIND_POOL;
        }
        let old = set.bindings.entry(binding).or_insert_with(|| new.clone());
        let types = [old.descriptor_type, new.descriptor_type];
        let combine =
            types.iter().all(|ty| matches!(ty, Sampler | SampledImage | CombinedImageSampler));
        let samplers_agree =
            types.contains(&SampledImage) || old.immutable_sampler == new.immutable_sampler;
        let one_is_heap = old.is_heap() != new.is_heap();
        if types[0] != types[1] && !combine || !samplers_agree || one_is_heap {
            return Err(HostError::Conflict { place, names: [old.name.clone(), new.name] });
        }
        if types[0] != types[1] {
            old.descriptor_type = CombinedImageSampler;
        }
        old.count = larger_count(old.count, new.count);
        old.stage_flags |= new.stage_flags;
        old.binding_flags |= new.binding_flags;
        old.immutable_sampler = old.immutable_sampler.or(new.immutable_sampler);
        Ok(())
    }
}

impl Binding {
    pub(super) fn is_heap(&self) -> bool {
        self.binding_flags & UPDATE_AFTER_BIND != 0
    }
}

/// Every descriptor binding that a shader uses, with those that bake adds for bindless sets.
pub(super) fn bindings(shader: &Reflection) -> Vec<(Place, Binding)> {
    let plain = |name: &str, descriptor_type, count| Binding {
        name: name.into(),
        descriptor_type,
        count,
        stage_flags: stage_flag(shader.stage),
        binding_flags: if count == Count::Unsized { PARTIALLY_BOUND } else { 0 },
        immutable_sampler: None,
    };
    let mut all = Vec::new();
    for resource in &shader.resources {
        let (name, immutable_sampler) = (&resource.name, resource.static_sampler);
        let own = plain(name, resource_type(resource.kind), resource.count);
        match resource.sampler_place {
            None => all.push((resource.place, Binding { immutable_sampler, ..own })),
            Some(place) => {
                let sampler = plain(name, DescriptorType::Sampler, sampler_count(resource));
                let descriptor_type = DescriptorType::SampledImage;
                all.push((resource.place, Binding { descriptor_type, ..own }));
                all.push((place, Binding { immutable_sampler, ..sampler }));
            }
        }
        all.extend(resource.counter_place.map(|place| {
            let name = format!("{name}'s counter");
            (place, plain(&name, DescriptorType::StorageBuffer, resource.count))
        }));
    }
    for table in &shader.tables {
        let name = match table.dynamic {
            true => "the dynamic table".into(),
            false => format!("the table of set {}", table.set),
        };
        all.push((table.place, plain(&name, DescriptorType::StorageBuffer, Count::One)));
    }
    for heap in &shader.heaps {
        let binding_flags = PARTIALLY_BOUND | UPDATE_AFTER_BIND | UPDATE_UNUSED_WHILE_PENDING;
        let binding = plain("a heap", heap_type(heap.kind), Count::Unsized);
        all.push((heap.place, Binding { binding_flags, ..binding }));
    }
    all.retain(|(place, _)| matches!(place, Place::Descriptor { .. }));
    all
}

fn resource_type(kind: ResourceKind) -> DescriptorType {
    match kind {
        ResourceKind::Sampler => DescriptorType::Sampler,
        ResourceKind::CombinedSampler => DescriptorType::CombinedImageSampler,
        ResourceKind::StorageImage => DescriptorType::StorageImage,
        ResourceKind::UniformTexelBuffer => DescriptorType::UniformTexelBuffer,
        ResourceKind::StorageTexelBuffer => DescriptorType::StorageTexelBuffer,
        ResourceKind::UniformBuffer => DescriptorType::UniformBuffer,
        ResourceKind::StorageBuffer => DescriptorType::StorageBuffer,
        ResourceKind::InputAttachment => DescriptorType::InputAttachment,
        ResourceKind::AccelerationStructure => DescriptorType::AccelerationStructure,
        _ => DescriptorType::SampledImage,
    }
}

fn heap_type(heap: HeapKind) -> DescriptorType {
    match heap {
        HeapKind::Samplers => DescriptorType::Sampler,
        HeapKind::StorageImages => DescriptorType::StorageImage,
        HeapKind::UniformTexelBuffers => DescriptorType::UniformTexelBuffer,
        HeapKind::StorageTexelBuffers => DescriptorType::StorageTexelBuffer,
        HeapKind::Buffers => DescriptorType::StorageBuffer,
        HeapKind::AccelerationStructures => DescriptorType::AccelerationStructure,
        _ => DescriptorType::SampledImage,
    }
}

fn stage_flag(stage: Stage) -> u32 {
    match stage {
        Stage::Vertex => 0x1,
        Stage::TessControl => 0x2,
        Stage::TessEval => 0x4,
        Stage::Geometry => 0x8,
        Stage::Fragment => 0x10,
        Stage::Compute => 0x20,
        Stage::Task => 0x40,
        Stage::Mesh => 0x80,
        Stage::RayGen => 0x100,
        Stage::AnyHit => 0x200,
        Stage::ClosestHit => 0x400,
        Stage::Miss => 0x800,
        Stage::Intersection => 0x1000,
        Stage::Callable => 0x2000,
        _ => 0x7fff_ffff,
    }
}
