//! Puts resources where the reflection says, whether that is a descriptor or a bindless table.

use std::collections::{BTreeMap, btree_map};
use std::slice;

use anyhow::{Context, Result, bail, ensure};
use ash::vk::{self, DescriptorType};
use bake_cache::vulkan::PipelineLayout;
use bake_cache::{Block, Entry, HeapKind, Place, Reflection, Resource, ResourceKind, Shader};

use crate::scene::Vertex;
use crate::values::Value;
use crate::vulkan::{Arena, Bound, Descriptor, HEAP_SIZE, Image, Layout, Raster};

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
        let layout = arena.layout(PipelineLayout::new(&stages)?)?;

        let mut heaps = Heaps::default();
        for heap in stages.iter().flat_map(|stage| &stage.heaps) {
            let (set, _) = descriptor_place(heap.place)?;
            if let btree_map::Entry::Vacant(entry) = heaps.sets.entry(set) {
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
        let write = |place, index, descriptor| {
            let (set, binding) = descriptor_place(place)?;
            let kind = self.layout.description.sets[&set].bindings[&binding].descriptor_type;
            let kind = DescriptorType::from_raw(kind as i32);
            self.arena.write(sets[set as usize], binding, index, kind, descriptor);
            anyhow::Ok(())
        };

        let mut tables = BTreeMap::<u32, Vec<Entry>>::new();
        for (stage, resource) in resources(&self.stages) {
            let descriptor = descriptor(self.arena, resource, find(&resource.name)?)?;
            let Place::Table { set, slot } = resource.place else {
                write(resource.place, 0, descriptor)?;
                continue;
            };

            // The descriptor goes into its heap, and its index there into the table.
            let Heaps { resources, samplers, .. } = &mut self.heaps;
            let (kind, entry, next_index) = match resource.kind {
                ResourceKind::Sampler => (HeapKind::Samplers, Entry::sampler(*samplers), samplers),
                ResourceKind::Texture => {
                    (HeapKind::Textures, Entry::texture(*resources), resources)
                }
                ResourceKind::UniformBuffer | ResourceKind::StorageBuffer => {
                    (HeapKind::Buffers, Entry::buffer(*resources, 0)?, resources)
                }
                other => bail!("this renderer puts no {other:?} in a table"),
            };
            ensure!(*next_index < HEAP_SIZE, "the heap of {kind:?} is full");
            let heap = stage.heaps.iter().find(|heap| heap.kind == kind).context("no such heap")?;
            write(heap.place, *next_index, descriptor)?;

            let table = tables.entry(set).or_default();
            table.resize(table.len().max(slot as usize + 1), Entry::default());
            table[slot as usize] = entry;
            *next_index += 1;
        }
        for table in self.stages.iter().flat_map(|stage| &stage.tables) {
            let entries = tables.get(&table.set).context("a table has no entries")?;
            let bytes: Vec<u8> = entries.iter().flat_map(|entry| entry.to_bytes()).collect();
            write(table.place, 0, Descriptor::Buffer(self.arena.buffer(&bytes)?))?;
        }

        let constants = self.stages.iter().find_map(|stage| stage.push_constants.as_ref());
        let push_constants = match constants {
            Some(constants) => encode(find(&constants.name)?, &constants.block)?,
            None => Vec::new(),
        };
        let push_range = self.layout.description.push_range.unwrap_or_default();
        Ok(Bound {
            pipeline: self.handle,
            layout: self.layout.handle,
            sets,
            push_constants,
            push_stages: vk::ShaderStageFlags::from_raw(push_range.stage_flags),
        })
    }
}

fn resources(stages: &[Reflection]) -> impl Iterator<Item = (&Reflection, &Resource)> {
    stages.iter().flat_map(|stage| stage.resources.iter().map(move |resource| (stage, resource)))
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
