//! The contents of textures, storage images and texel buffers, and the state of samplers.

use ash::vk;
use bake_interface::{Access, Compare, Dimension, Resource, ResourceKind};

use super::seeded::{Given, Seeded};
use super::{Planner, check_size};
use crate::error::{Error, Result, unsupported};
use crate::format::Format;
use crate::job::{
    Buffer, BufferId, Descriptor, Image, ImageId, Pass, Sampler, SamplerId, Stage, Work,
};
use crate::number::{Cell, Encoding};
use crate::spirv::{Direction, copy_samples};
use crate::{Address, Contents, Filter};

/// One image or texel buffer to fill.
pub struct Filling<'a> {
    pub name: &'a str,
    pub resource: &'a Resource,
    pub contents: &'a Contents,
    /// The texels, if the data gives them as bytes.
    pub bytes: Option<&'a [u8]>,
}

impl Filling<'_> {
    fn shape(&self) -> Result<&bake_interface::Image> {
        let missing = || Error::Input(format!("the reflection gives `{}` no shape", self.name));
        self.resource.image.as_ref().ok_or_else(missing)
    }

    fn format(&self) -> Result<Format> {
        let shape = self.shape()?;
        match self.contents.format.as_ref().or(shape.format.as_ref()) {
            Some(name) => Format::named(name),
            None if self.resource.comparison => Ok(Format::DEPTH),
            None => Ok(Format::widest(Encoding::from(shape.scalar).kind)),
        }
    }
}

impl Planner<'_> {
    pub(super) fn fill_texel_buffer(
        &mut self,
        filling: &Filling,
        seeded: &mut Seeded,
        given: &mut Given,
    ) -> Result<BufferId> {
        let format = filling.format()?;
        let usual_size = format.texel_size() * self.unsized_length(filling.contents) as usize;
        let size = filling.bytes.map_or(usual_size, <[u8]>::len);
        let buffer = self.fill_texels(filling, size, seeded, given)?;
        let made = &mut self.job.buffers[buffer.0];
        (made.format, made.texel_size) = (Some(format.vulkan), format.texel_size());
        Ok(buffer)
    }

    fn fill_texels(
        &mut self,
        filling: &Filling,
        size: usize,
        seeded: &mut Seeded,
        given: &mut Given,
    ) -> Result<BufferId> {
        match filling.bytes {
            Some(bytes) if bytes.len() == size => return self.copy_texels(filling.name, bytes),
            Some(_) => return Err(Error::Input(format!("`{}` takes {size} bytes", filling.name))),
            None => {}
        }
        let format = filling.format()?;
        let encoding = format.encoding;
        let mut bytes = vec![0; check_size(filling.name, size)?];
        for channel in bytes.chunks_mut(encoding.size) {
            let mut number = seeded.number(encoding);
            if format.vulkan == Format::DEPTH.vulkan {
                number = crate::Number::Float(number.as_f64().abs());
            }
            encoding.write(given.or(number), channel);
        }
        let buffer = self.job.add_buffer(Buffer::from(bytes));
        if filling.resource.access != Access::Read {
            let cells = (0..size).step_by(encoding.size).map(|offset| Cell { offset, encoding });
            self.watch(filling.name.into(), buffer, cells.collect());
        }
        Ok(buffer)
    }

    pub(super) fn fill_image(
        &mut self,
        filling: &Filling,
        seeded: &mut Seeded,
        given: &mut Given,
    ) -> Result<ImageId> {
        use vk::{ImageUsageFlags as Usage, ImageViewType as View};
        let (shape, format, kind) = (filling.shape()?, filling.format()?, filling.resource.kind);
        // Sides differ where they may, so that swapped coordinates show.
        let (view, usual_size) = match (shape.dimension, shape.arrayed) {
            _ if kind == ResourceKind::InputAttachment => {
                (View::TYPE_2D, [self.data.size[0], self.data.size[1], 1])
            }
            (Dimension::D1, false) => (View::TYPE_1D, [16, 1, 1]),
            (Dimension::D1, true) => (View::TYPE_1D_ARRAY, [16, 1, 4]),
            (Dimension::D2, false) => (View::TYPE_2D, [32, 16, 1]),
            (Dimension::D2, true) => (View::TYPE_2D_ARRAY, [32, 16, 4]),
            (Dimension::D3, _) => (View::TYPE_3D, [16, 8, 4]),
            // Direct3D has no writable cubes.
            (Dimension::Cube, arrayed) if filling.resource.unordered_access => {
                (View::TYPE_2D_ARRAY, [8, 8, if arrayed { 24 } else { 6 }])
            }
            (Dimension::Cube, false) => (View::CUBE, [8, 8, 6]),
            (Dimension::Cube, true) => (View::CUBE_ARRAY, [8, 8, 24]),
            (other, _) => return unsupported(format!("an image whose dimension is {other:?}")),
        };
        let [width, height, last] = filling.contents.size.unwrap_or(usual_size);
        let (depth, layers) = if view == View::TYPE_3D { (last, 1) } else { (1, last) };
        let usage = match kind {
            ResourceKind::InputAttachment if shape.multisampled => {
                return unsupported("a multisampled input attachment");
            }
            ResourceKind::InputAttachment => Usage::INPUT_ATTACHMENT | Usage::SAMPLED,
            ResourceKind::StorageImage => Usage::STORAGE,
            _ if shape.multisampled => Usage::SAMPLED | Usage::STORAGE,
            _ => Usage::SAMPLED,
        };
        let usual_levels = if usage == Usage::SAMPLED && filling.contents.size.is_none() {
            self.data.levels
        } else {
            1
        };
        let mut image = Image {
            format: format.vulkan,
            view,
            extent: [width, height, depth],
            layers,
            levels: filling.contents.levels.unwrap_or(usual_levels),
            samples: if shape.multisampled { 4 } else { 1 },
            usage,
            texel_size: format.texel_size(),
            texels: BufferId(0),
        };
        let most_levels = width.max(height).max(depth).max(1).ilog2() + 1;
        if !(1..=most_levels).contains(&image.levels) || image.extent.contains(&0) {
            let name = filling.name;
            return Err(Error::Input(format!(
                "`{name}` needs sides of at least 1, and from 1 to {most_levels} levels"
            )));
        }
        let size = (0..image.levels).map(|level| image.level_size(level));
        image.texels =
            self.fill_texels(filling, size.fold(0, usize::saturating_add), seeded, given)?;
        let id = self.job.add_image(image);
        if shape.multisampled {
            self.job.buffers[image.texels.0].format = Some(format.vulkan);
            let encoding = Encoding::from(shape.scalar);
            self.job.passes.push(sample_copy(id, &image, encoding, Direction::IntoImage)?);
            self.afterwards.push(sample_copy(id, &image, encoding, Direction::OutOfImage)?);
        }
        Ok(id)
    }

    pub(super) fn make_sampler(
        &mut self,
        resource: &Resource,
        contents: &Contents,
        seeded: &mut Seeded,
    ) -> SamplerId {
        // Integers cannot be filtered, and a lone sampler may meet any texture.
        let holds_integers = |texture: &Resource| {
            texture.image.as_ref().is_some_and(|image| Encoding::from(image.scalar).is_integer())
        };
        let mut textures =
            self.reflection.resources.iter().filter(|other| other.kind == ResourceKind::Texture);
        let may_filter = match resource.kind {
            ResourceKind::Sampler => !textures.any(holds_integers),
            _ => !holds_integers(resource),
        };
        let usual = [Address::Repeat, Address::Mirror, Address::Clamp][seeded.random.usize(0..3)];
        let (linear, address) = match resource.static_sampler {
            Some(state) => (
                state.filter == bake_interface::Filter::Linear,
                match state.address[0] {
                    bake_interface::Address::Repeat => Address::Repeat,
                    bake_interface::Address::Mirror => Address::Mirror,
                    _ => Address::Clamp,
                },
            ),
            None => (
                contents.filter.map_or(may_filter, |filter| filter == Filter::Linear),
                contents.address.unwrap_or(usual),
            ),
        };
        let blends = |filter: Option<Filter>| filter.map_or(linear, |it| it == Filter::Linear);
        self.job.samplers.push(Sampler {
            linear: [linear, blends(contents.min_filter), blends(contents.mip_filter)],
            address: [address, contents.address_v.unwrap_or(address), address].map(|it| match it {
                Address::Repeat => vk::SamplerAddressMode::REPEAT,
                Address::Mirror => vk::SamplerAddressMode::MIRRORED_REPEAT,
                Address::Clamp => vk::SamplerAddressMode::CLAMP_TO_EDGE,
                Address::Border => vk::SamplerAddressMode::CLAMP_TO_BORDER,
                Address::MirrorOnce => vk::SamplerAddressMode::MIRROR_CLAMP_TO_EDGE,
            }),
            comparison: resource.comparison.then_some(match contents.compare {
                Some(Compare::Never) => vk::CompareOp::NEVER,
                Some(Compare::Less) => vk::CompareOp::LESS,
                Some(Compare::Equal) => vk::CompareOp::EQUAL,
                Some(Compare::Greater) => vk::CompareOp::GREATER,
                Some(Compare::NotEqual) => vk::CompareOp::NOT_EQUAL,
                Some(Compare::GreaterEqual) => vk::CompareOp::GREATER_OR_EQUAL,
                Some(Compare::Always) => vk::CompareOp::ALWAYS,
                _ => vk::CompareOp::LESS_OR_EQUAL,
            }),
            lod: contents.lod.unwrap_or([0.0, vk::LOD_CLAMP_NONE]),
            lod_bias: contents.lod_bias,
        });
        SamplerId(self.job.samplers.len() - 1)
    }
}

/// Vulkan's copy commands refuse multisampled images, so a shader does it.
fn sample_copy(id: ImageId, image: &Image, texel: Encoding, direction: Direction) -> Result<Pass> {
    let descriptors = [Descriptor::StorageImage(id), Descriptor::StorageTexels(image.texels)];
    let words = copy_samples(image, Format::widest(texel.kind).encoding, direction)?;
    Ok(Pass {
        stages: vec![Stage::generated(vk::ShaderStageFlags::COMPUTE, words)],
        bindings: (0..).zip(descriptors).map(|(at, what)| ((0, at), [(0, what)].into())).collect(),
        push_constants: None,
        work: Work::Dispatch([image.extent[0], image.extent[1], image.layers * image.samples]),
    })
}
