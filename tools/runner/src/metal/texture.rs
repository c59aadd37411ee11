//! The texels of an image or a texel buffer.

use std::cell::Cell;

use ash::vk::{self, ImageViewType as View};

use super::failed;
use super::group::Machine;
use super::memory;
use super::message::{Message, Words};
use crate::Number;
use crate::error::{Result, unsupported};
use crate::format::Format;
use crate::job::Image;
use crate::job::metal::Handle;
use crate::number::Kind;

/// [`Message::shape`] has this in place of a type of view.
const BUFFER: View = View::from_raw(7);
const MULTISAMPLED: u32 = 8;
const PACKED: [vk::Format; 3] = [
    vk::Format::B10G11R11_UFLOAT_PACK32,
    vk::Format::A2B10G10R10_UNORM_PACK32,
    vk::Format::A2B10G10R10_UINT_PACK32,
];

pub struct Texture<'a> {
    pub image: Image,
    format: Format,
    bytes: &'a [Cell<u8>],
}

impl<'a> Texture<'a> {
    /// The texture that a message names, if it is of the type that the code takes it for.
    pub fn of(machine: &Machine<'a>, message: &Message) -> Result<Self> {
        let Machine { job, memory, .. } = machine;
        let image = match Handle::from_bits(message.resource) {
            Some(Handle::Image(id)) => job.images.get(id.0).copied(),
            Some(Handle::Texels(texels)) => job.buffers.get(texels.0).and_then(|buffer| {
                Some(Image {
                    format: buffer.format?,
                    view: BUFFER,
                    extent: [buffer.bytes.len().checked_div(buffer.texel_size)? as u32, 1, 1],
                    layers: 1,
                    levels: 1,
                    samples: 1,
                    usage: vk::ImageUsageFlags::empty(),
                    texel_size: buffer.texel_size,
                    texels,
                })
            }),
            _ => None,
        };
        let image =
            image.ok_or_else(|| failed("the code uses a texture where the host put none"))?;
        let Some(format) = Format::of(image.format).filter(|it| !PACKED.contains(&it.vulkan))
        else {
            return unsupported(format!("a texture of the format {:?} on the CPU", image.format));
        };
        let shape = image.view.as_raw() as u32 | if image.samples > 1 { MULTISAMPLED } else { 0 };
        let number = match format.encoding.kind {
            Kind::Signed => 1,
            Kind::Unsigned => 2,
            _ => 0,
        };
        if (shape, number) != (message.shape, message.number) {
            return Err(failed("the code takes a texture for one of another type"));
        }
        Ok(Self { image, format, bytes: memory.buffer(image.texels) })
    }

    pub fn is_cube(&self) -> bool {
        matches!(self.image.view, View::CUBE | View::CUBE_ARRAY)
    }

    /// The width and height, the depth or array length, and the samples or levels.
    pub fn size(&self, level: u32) -> Words {
        let Image { view, layers, levels, samples, .. } = self.image;
        let [width, height, depth] = self.image.level_extent(level.min(31));
        let last =
            if view == View::TYPE_3D { depth } else { layers / if self.is_cube() { 6 } else { 1 } };
        [width, height, last, levels.max(samples)]
    }

    /// `index` is the level, or the sample if there are several. `None` is outside the image.
    fn cells(&self, [x, y, z]: [u32; 3], layer: u32, index: u32) -> Option<&[Cell<u8>]> {
        let Image { layers, levels, samples, texel_size, .. } = self.image;
        let (level, sample) = if samples > 1 { (0, index) } else { (index, 0) };
        let [width, height, depth] = self.image.level_extent((level < levels).then_some(level)?);
        let mut texel = 0;
        for (at, length) in
            [(layer, layers), (z, depth), (y, height), (x, width), (sample, samples)]
        {
            texel = texel * length as usize + (at < length).then_some(at)? as usize;
        }
        let start: usize = (0..level).map(|level| self.image.level_size(level)).sum();
        Some(&self.bytes[start + texel * texel_size..][..texel_size])
    }

    /// Channels that the format lacks are 0, 0, 0 and 1. Those that it has are 0 outside the image.
    pub fn texel(&self, position: [u32; 3], layer: u32, index: u32) -> Words {
        let Format { channels, encoding, .. } = self.format;
        let bytes =
            self.cells(position, layer, index).map_or(vec![0; self.image.texel_size], memory::read);
        let one = if encoding.is_integer() { 1 } else { 1f32.to_bits() };
        let mut words = [0, 0, 0, one];
        for (word, channel) in words.iter_mut().zip(bytes.chunks(encoding.size)).take(channels) {
            *word = match encoding.read(channel) {
                Number::Integer(integer) => integer as u32,
                Number::Float(float) => (float as f32).to_bits(),
            };
        }
        words
    }

    pub fn read(&self, message: &Message) -> Words {
        self.texel(message.texel, message.layer, message.index)
    }

    pub fn write(&self, message: &Message) {
        let Some(cells) = self.cells(message.texel, message.layer, message.index) else { return };
        let encoding = self.format.encoding;
        for (channel, word) in cells.chunks(encoding.size).zip(message.value) {
            let number = match encoding.is_integer() {
                true => Number::Integer(word.into()),
                false => Number::Float(f32::from_bits(word).into()),
            };
            memory::write(channel, &encoding.bits(number).to_le_bytes());
        }
    }
}
