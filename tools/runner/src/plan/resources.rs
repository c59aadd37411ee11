//! Makes each resource that the reflection lists, and what bake adds beside them.

use std::collections::BTreeMap;

use bake_interface::{
    Access, Count, HelperKind, Place, PushConstants, Resource, ResourceKind, Target,
};

use super::places::slot_of;
use super::seeded::{Given, Seeded};
use super::{Planner, blocks, check_known, exact, images};
use crate::Contents;
use crate::error::{Error, Result, unsupported};
use crate::job::{Buffer, BufferId, Descriptor};
use crate::number::{Cell, Encoding};

/// The length of an unsized array of resources, which covers every seeded integer.
pub(super) const UNSIZED_COUNT: u32 = 8;
const LARGEST_COUNT: u32 = 1 << 16;

/// One element of a resource.
#[derive(Clone, Copy)]
pub struct Made {
    pub descriptor: Descriptor,
    /// Where a buffer's block starts. Only one in a table may start past 0.
    pub start: u32,
    pub counter: Option<BufferId>,
}

/// What the source declares. Resources that agree on it are aliases, and share their contents.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Identity {
    set: u32,
    binding: u32,
    kind: u8,
    register: Option<bake_interface::Register>,
    dimension: Option<(u8, bool)>,
}

impl From<&Resource> for Identity {
    fn from(resource: &Resource) -> Self {
        let &Resource { set, binding, register, .. } = resource;
        let dimension = resource.image.as_ref().map(|image| (image.dimension as u8, image.arrayed));
        Self { set, binding, kind: resource.kind as u8, register, dimension }
    }
}

impl Planner<'_> {
    pub(super) fn fill_resources(&mut self) -> Result<()> {
        let (resources, data) = (&self.reflection.resources, self.data);
        let names: Vec<String> = resources.iter().map(|resource| resource.name.clone()).collect();
        check_known("resource", data.resources.keys(), &names)?;
        let mut groups: BTreeMap<Identity, Vec<&Resource>> = BTreeMap::new();
        for resource in
            resources.iter().filter(|it| it.place != Place::Heap || data.heap.is_empty())
        {
            groups.entry(resource.into()).or_default().push(resource);
        }
        let no_contents = Contents::default();
        for (identity, mut aliases) in groups {
            // The first alias gives the contents their types and their name.
            aliases.sort_by_key(|alias| (!data.resources.contains_key(&alias.name), &alias.name));
            let contents = data.resources.get(&aliases[0].name).unwrap_or(&no_contents);
            let count =
                |alias: &Resource| alias.count.fixed().or(contents.count).unwrap_or(UNSIZED_COUNT);
            let longest = aliases.iter().map(|alias| count(alias)).max().unwrap_or(0);
            if longest > LARGEST_COUNT {
                return unsupported(format!("an array of more than {LARGEST_COUNT} resources"));
            }
            let mut given = Given::new(&contents.values);
            for element in 0..longest {
                let mut seeded = self.seeded((identity, element));
                let made = self.make(&aliases, element, contents, &mut seeded, &mut given)?;
                for alias in aliases.iter().filter(|alias| element < count(alias)) {
                    self.place(alias, element, made)?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn make(
        &mut self,
        aliases: &[&Resource],
        element: u32,
        contents: &Contents,
        seeded: &mut Seeded,
        given: &mut Given,
    ) -> Result<Made> {
        let mut resource = aliases[0].clone();
        if aliases.iter().any(|alias| alias.access != Access::Read) {
            resource.access = Access::ReadWrite;
        }
        // A storage image that is an SRV is read back as a texture.
        if self.reflection.target == Target::Dxil && !resource.unordered_access {
            resource.kind = match resource.kind {
                ResourceKind::StorageImage => ResourceKind::Texture,
                ResourceKind::StorageTexelBuffer => ResourceKind::UniformTexelBuffer,
                kind => kind,
            };
        }
        let name = &match resource.count {
            Count::One => resource.name.clone(),
            _ => format!("{}[{element}]", resource.name),
        };
        let bytes = exact::bytes_of(name, contents, element)?;
        let texels = &images::Filling { name, resource: &resource, contents, bytes };
        let mut start = 0;
        let descriptor = match resource.kind {
            ResourceKind::Sampler => {
                Descriptor::Sampler(self.make_sampler(&resource, contents, seeded))
            }
            ResourceKind::AccelerationStructure => Descriptor::Scene(self.make_scene()),
            ResourceKind::Texture => Descriptor::Texture(self.fill_image(texels, seeded, given)?),
            ResourceKind::CombinedSampler => Descriptor::Combined(
                self.fill_image(texels, seeded, given)?,
                self.make_sampler(&resource, contents, seeded),
            ),
            ResourceKind::StorageImage => {
                Descriptor::StorageImage(self.fill_image(texels, seeded, given)?)
            }
            ResourceKind::InputAttachment if self.reflection.target != Target::Spirv => {
                Descriptor::Texture(self.fill_image(texels, seeded, given)?)
            }
            ResourceKind::InputAttachment => {
                let image = self.fill_image(texels, seeded, given)?;
                let first = resource.image.as_ref().and_then(|shape| shape.attachment);
                self.input_attachments.insert(first.unwrap_or(0) + element, image);
                Descriptor::InputAttachment(image)
            }
            ResourceKind::UniformTexelBuffer => {
                Descriptor::UniformTexels(self.fill_texel_buffer(texels, seeded, given)?)
            }
            ResourceKind::StorageTexelBuffer => {
                Descriptor::StorageTexels(self.fill_texel_buffer(texels, seeded, given)?)
            }
            ResourceKind::UniformBuffer | ResourceKind::StorageBuffer => {
                let missing = || Error::Input(format!("the reflection gives `{name}` no block"));
                let block = resource.block.as_ref().ok_or_else(missing)?;
                if aliases.iter().all(|alias| slot_of(alias.place).is_some()) {
                    start = self.places.buffer_offset();
                }
                let blocks = aliases.iter().filter_map(|alias| alias.block.as_ref());
                let sizes = blocks.map(|block| self.block_size(block, contents));
                let filling = blocks::Filling {
                    name,
                    block,
                    contents,
                    start: start as usize,
                    least_size: sizes.max().unwrap_or(0),
                    writable: resource.access != Access::Read,
                };
                let holds_constants = resource.kind == ResourceKind::UniformBuffer;
                let buffer = match bytes {
                    Some(bytes) => self.copy_block(&filling, bytes, holds_constants)?,
                    None => self.fill_block(&filling, seeded, given)?,
                };
                match resource.kind {
                    ResourceKind::UniformBuffer => Descriptor::Uniform(buffer),
                    _ => Descriptor::Storage(buffer),
                }
            }
            kind => return unsupported(format!("a shader with a resource of the kind {kind:?}")),
        };
        let counter = resource.counter_place.map(|_| self.make_counter(name, contents));
        Ok(Made { descriptor, start, counter })
    }

    /// A counter starts halfway, which leaves room both to append and to consume.
    fn make_counter(&mut self, name: &str, contents: &Contents) -> BufferId {
        let bytes =
            contents.counter.unwrap_or(self.unsized_length(contents) / 2).to_le_bytes().to_vec();
        let format = Some(ash::vk::Format::R32_UINT);
        let buffer = self.job.add_buffer(Buffer { format, ..bytes.into() });
        let cell = Cell { offset: 0, encoding: Encoding::U32 };
        self.watch(format!("{name} counter"), buffer, vec![cell]);
        buffer
    }

    /// Returns their bytes if they are Vulkan's own push constants.
    pub(super) fn fill_push_constants(&mut self) -> Result<Option<BufferId>> {
        let push = self.reflection.push_constants.as_ref();
        self.fill_inline(push, &self.data.push_constants, "push constants")
    }

    /// Fills push constants or a shader record. Only Vulkan's own are left to the caller to place.
    pub(super) fn fill_inline(
        &mut self,
        inline: Option<&PushConstants>,
        contents: &Contents,
        identity: &str,
    ) -> Result<Option<BufferId>> {
        let Some(push) = inline else { return Ok(None) };
        let filling = blocks::Filling {
            name: &push.name,
            block: &push.block,
            contents,
            start: 0,
            least_size: 0,
            writable: false,
        };
        let mut seeded = self.seeded(identity);
        let buffer = match contents.bytes.first() {
            Some(bytes) => self.copy_block(&filling, bytes, true)?,
            None => self.fill_block(&filling, &mut seeded, &mut Given::new(&contents.values))?,
        };
        self.places.push_constants = Some(buffer);
        if push.place == Place::Native {
            return Ok(Some(buffer));
        }
        self.bind(push.place, 0, Descriptor::Uniform(buffer))?;
        Ok(None)
    }

    pub(super) fn fill_helpers(&mut self) -> Result<()> {
        for helper in &self.reflection.helpers {
            let [x, y, z] = self.groups();
            let words = match helper.kind {
                HelperKind::DrawParameters => {
                    vec![self.data.first_vertex, self.data.first_instance, 0, 0, x, y, z, 0]
                }
                HelperKind::BufferSizes => self.places.metal.buffer_sizes(&self.job),
                HelperKind::ViewRange => vec![0, 1],
                HelperKind::DrawIndex => vec![0],
                kind => return unsupported(format!("a shader that needs {kind:?}")),
            };
            let bytes = Vec::from_iter(words.into_iter().flat_map(u32::to_le_bytes));
            let buffer = self.job.add_buffer(bytes.into());
            self.bind(helper.place, 0, Descriptor::Uniform(buffer))?;
        }
        Ok(())
    }
}
