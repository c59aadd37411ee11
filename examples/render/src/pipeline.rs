//! Puts resources where the reflection says, whether that is a descriptor or a bindless table.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::slice;

use anyhow::{Context, Result, bail, ensure};
use ash::vk::{self, DescriptorType};
use bake_cache::{
    Block, HeapKind, Place, Reflection, Resource, ResourceKind, Shader, TABLE_ENTRY_SIZE,
};

use crate::scene::Vertex;
use crate::values::Value;
use crate::vulkan::{Arena, Bound, Descriptor, Image, Layout, Raster, Slot};

/// The descriptors in each heap.
const HEAP_SIZE: u32 = 64;

/// What a resource, or the push constants, should hold.
#[derive(Clone)]
pub enum Input {
    Values(Value),
    Image(Image),
    Sampler(vk::Sampler),
    Combined(Image, vk::Sampler),
}

/// Inputs by their names in the shader's source. Those that a variant does not use are ignored.
pub type Inputs = Vec<(&'static str, Input)>;

pub struct Pipeline<'a> {
    arena: &'a Arena<'a>,
    stages: Vec<Reflection>,
    layout: Layout,
    handle: vk::Pipeline,
    heaps: Heaps,
}

/// The heaps, which all the draws of a pipeline share.
#[derive(Default)]
struct Heaps {
    sets: BTreeMap<u32, vk::DescriptorSet>,
    resources: u32,
    samplers: u32,
}

impl<'a> Pipeline<'a> {
    pub fn compute(arena: &'a Arena, shader: &Shader) -> Result<Self> {
        Self::new(arena, slice::from_ref(shader), |layout| arena.compute_pipeline(layout, shader))
    }

    /// `shaders` starts with the vertex shader.
    pub fn graphics(arena: &'a Arena, shaders: &[Shader], raster: Raster) -> Result<Self> {
        let mut attributes = Vec::new();
        for input in &shaders[0].reflection().inputs {
            let Some(location) = input.location else { continue };
            let attribute = input.semantic.as_deref().and_then(Vertex::attribute);
            let (format, offset) =
                attribute.with_context(|| format!("meshes have no `{}`", input.name))?;
            let binding = 0;
            attributes.push(vk::VertexInputAttributeDescription {
                location,
                binding,
                format,
                offset,
            });
        }
        Self::new(arena, shaders, |layout| {
            arena.graphics_pipeline(layout, shaders, &attributes, Vertex::SIZE, raster)
        })
    }

    fn new(
        arena: &'a Arena,
        shaders: &[Shader],
        create: impl FnOnce(&Layout) -> Result<vk::Pipeline>,
    ) -> Result<Self> {
        let stages: Vec<_> = shaders.iter().map(|shader| shader.reflection().clone()).collect();
        let push_constants = stages.iter().flat_map(|stage| &stage.push_constants);
        let push_size = push_constants.map(|constants| constants.block.size).max();
        let layout = arena.layout(&slots(&stages)?, push_size)?;

        let mut heaps = Heaps::default();
        for heap in stages.iter().flat_map(|stage| &stage.heaps) {
            let (set, _) = descriptor_place(heap.place)?;
            if let Entry::Vacant(entry) = heaps.sets.entry(set) {
                entry.insert(arena.descriptor_set(&layout, set)?);
            }
        }
        Ok(Self { arena, handle: create(&layout)?, stages, layout, heaps })
    }

    /// The pipeline with all that one draw or dispatch reads.
    pub fn bind(&mut self, inputs: &Inputs) -> Result<Bound> {
        let find = |name: &str| {
            let input = inputs.iter().find(|(given, _)| *given == name);
            input.map(|(_, input)| input).with_context(|| format!("nothing is given for `{name}`"))
        };
        let sets = (0..self.layout.set_count()).map(|set| match self.heaps.sets.get(&set) {
            Some(&shared) => Ok(shared),
            None => self.arena.descriptor_set(&self.layout, set),
        });
        let sets = sets.collect::<Result<Vec<_>>>()?;
        let write = |place, index, kind, descriptor| {
            let (set, binding) = descriptor_place(place)?;
            self.arena.write(sets[set as usize], binding, index, kind, descriptor);
            anyhow::Ok(())
        };

        let mut tables = BTreeMap::<u32, Vec<u8>>::new();
        for (stage, resource) in resources(&self.stages) {
            let descriptor = descriptor(self.arena, resource, find(&resource.name)?)?;
            let Place::Table { set, slot } = resource.place else {
                write(resource.place, 0, descriptor_type(resource.kind)?, descriptor)?;
                continue;
            };

            // The descriptor goes into its heap, and its index there into the table.
            let (kind, word, next_index) = match resource.kind {
                ResourceKind::Sampler => (HeapKind::Samplers, 1, &mut self.heaps.samplers),
                ResourceKind::Texture => (HeapKind::Textures, 0, &mut self.heaps.resources),
                ResourceKind::UniformBuffer | ResourceKind::StorageBuffer => {
                    (HeapKind::Buffers, 0, &mut self.heaps.resources)
                }
                other => bail!("this renderer puts no {other:?} in a table"),
            };
            ensure!(*next_index < HEAP_SIZE, "the heap of {kind:?} is full");
            let heap = stage.heaps.iter().find(|heap| heap.kind == kind).context("no such heap")?;
            write(heap.place, *next_index, heap_type(kind)?, descriptor)?;

            let table = tables.entry(set).or_default();
            table.resize(table.len().max(((slot + 1) * TABLE_ENTRY_SIZE) as usize), 0);
            let start = (slot * TABLE_ENTRY_SIZE + 4 * word) as usize;
            table[start..start + 4].copy_from_slice(&next_index.to_le_bytes());
            *next_index += 1;
        }
        for table in self.stages.iter().flat_map(|stage| &stage.tables) {
            let entries = tables.get(&table.set).context("a table has no entries")?;
            let buffer = Descriptor::Buffer(self.arena.buffer(entries)?);
            write(table.place, 0, DescriptorType::STORAGE_BUFFER, buffer)?;
        }

        let constants = self.stages.iter().find_map(|stage| stage.push_constants.as_ref());
        let push_constants = match constants {
            Some(constants) => encode(find(&constants.name)?, &constants.block)?,
            None => Vec::new(),
        };
        Ok(Bound { pipeline: self.handle, layout: self.layout.handle, sets, push_constants })
    }
}

fn resources(stages: &[Reflection]) -> impl Iterator<Item = (&Reflection, &Resource)> {
    stages.iter().flat_map(|stage| stage.resources.iter().map(move |resource| (stage, resource)))
}

/// Every descriptor that the stages read, by set and binding.
fn slots(stages: &[Reflection]) -> Result<BTreeMap<(u32, u32), Slot>> {
    let mut slots = BTreeMap::new();
    for stage in stages {
        for resource in &stage.resources {
            if let Place::Descriptor { set, binding } = resource.place {
                let kind = descriptor_type(resource.kind)?;
                slots.insert((set, binding), Slot { kind, count: 1 });
            }
        }
        for table in &stage.tables {
            let kind = DescriptorType::STORAGE_BUFFER;
            slots.insert(descriptor_place(table.place)?, Slot { kind, count: 1 });
        }
        for heap in &stage.heaps {
            let kind = heap_type(heap.kind)?;
            slots.insert(descriptor_place(heap.place)?, Slot { kind, count: HEAP_SIZE });
        }
    }
    Ok(slots)
}

fn descriptor(arena: &Arena, resource: &Resource, input: &Input) -> Result<Descriptor> {
    Ok(match (input, &resource.block) {
        (_, Some(block)) => Descriptor::Buffer(arena.buffer(&encode(input, block)?)?),
        (Input::Image(image), _) => Descriptor::Image(image.view, vk::Sampler::null()),
        (Input::Sampler(sampler), _) => Descriptor::Image(vk::ImageView::null(), *sampler),
        (Input::Combined(image, sampler), _) => Descriptor::Image(image.view, *sampler),
        (Input::Values(_), None) => bail!("`{}` is not a buffer", resource.name),
    })
}

fn encode(input: &Input, block: &Block) -> Result<Vec<u8>> {
    let Input::Values(values) = input else { bail!("`{}` needs values", block.name) };
    values.encode(block)
}

fn descriptor_place(place: Place) -> Result<(u32, u32)> {
    let Place::Descriptor { set, binding } = place else { bail!("{place:?} is no descriptor") };
    Ok((set, binding))
}

fn descriptor_type(kind: ResourceKind) -> Result<DescriptorType> {
    Ok(match kind {
        ResourceKind::Sampler => DescriptorType::SAMPLER,
        ResourceKind::Texture => DescriptorType::SAMPLED_IMAGE,
        ResourceKind::CombinedSampler => DescriptorType::COMBINED_IMAGE_SAMPLER,
        ResourceKind::StorageImage => DescriptorType::STORAGE_IMAGE,
        ResourceKind::UniformBuffer => DescriptorType::UNIFORM_BUFFER,
        ResourceKind::StorageBuffer => DescriptorType::STORAGE_BUFFER,
        other => bail!("this renderer binds no {other:?}"),
    })
}

fn heap_type(kind: HeapKind) -> Result<DescriptorType> {
    Ok(match kind {
        HeapKind::Samplers => DescriptorType::SAMPLER,
        HeapKind::Textures => DescriptorType::SAMPLED_IMAGE,
        HeapKind::Buffers => DescriptorType::STORAGE_BUFFER,
        other => bail!("this renderer has no heap of {other:?}"),
    })
}
