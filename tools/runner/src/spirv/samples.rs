//! A shader that copies the samples of a multisampled image.

use rspirv::dr::Operand;
use rspirv::spirv::{
    BuiltIn, Capability, Decoration, Dim, ExecutionMode, ExecutionModel, ImageFormat,
    ImageOperands, StorageClass, Word,
};

use super::writer::Writer;
use crate::error::Result;
use crate::job::Image;
use crate::number::Encoding;

#[derive(Clone, Copy)]
pub enum Direction {
    IntoImage,
    OutOfImage,
}

/// A compute shader that copies between a multisampled image at binding 0 and a texel buffer at
/// binding 1. Group (x, y, z) copies sample `z % samples` of layer `z / samples`.
pub fn copy_samples(image: &Image, channel: Encoding, direction: Direction) -> Result<Vec<u32>> {
    let mut writer = Writer::new(&[
        Capability::ImageBuffer,
        Capability::ImageMSArray,
        Capability::StorageImageMultisample,
        Capability::StorageImageReadWithoutFormat,
        Capability::StorageImageWriteWithoutFormat,
    ])?;
    writer.code.execution_mode(writer.main, ExecutionMode::LocalSize, [1, 1, 1]);
    let arrayed = u32::from(image.view == ash::vk::ImageViewType::TYPE_2D_ARRAY);
    let (scalar, texel) = (writer.numbers(channel, 1), writer.numbers(channel, 4));
    let mut load_image = |binding, dim, arrayed, multisampled| -> Result<Word> {
        let format = ImageFormat::Unknown;
        let ty = writer.code.type_image(scalar, dim, 0, arrayed, multisampled, 2, format, None);
        let variable = writer.global(StorageClass::UniformConstant, ty, None)?;
        writer.code.decorate(variable, Decoration::DescriptorSet, [Operand::LiteralBit32(0)]);
        writer.code.decorate(variable, Decoration::Binding, [Operand::LiteralBit32(binding)]);
        Ok(writer.code.load(ty, None, variable, None, [])?)
    };
    let samples = load_image(0, Dim::Dim2D, arrayed, 1)?;
    let buffer = load_image(1, Dim::DimBuffer, 0, 0)?;

    let id = writer.load_builtin(BuiltIn::WorkgroupId, Encoding::U32, 3)?;
    let uint = writer.numbers(Encoding::U32, 1);
    let coordinates = writer.numbers(Encoding::U32, 2 + arrayed);
    let [width, height, count] =
        [image.extent[0], image.extent[1], image.samples].map(|value| writer.uint(value));
    let code = &mut writer.code;
    let x = code.composite_extract(uint, None, id, [0])?;
    let y = code.composite_extract(uint, None, id, [1])?;
    let z = code.composite_extract(uint, None, id, [2])?;
    let (layer, sample) = (code.u_div(uint, None, z, count)?, code.u_mod(uint, None, z, count)?);
    let mut index = layer;
    for (length, along) in [(height, y), (width, x), (count, sample)] {
        let scaled = code.i_mul(uint, None, index, length)?;
        index = code.i_add(uint, None, scaled, along)?;
    }
    let parts = [x, y, layer].into_iter().take(2 + arrayed as usize);
    let at = code.composite_construct(coordinates, None, parts)?;
    let (with_sample, sample) = (Some(ImageOperands::SAMPLE), [Operand::IdRef(sample)]);
    match direction {
        Direction::IntoImage => {
            let value = code.image_read(texel, None, buffer, index, None, [])?;
            code.image_write(samples, at, value, with_sample, sample)?;
        }
        Direction::OutOfImage => {
            let value = code.image_read(texel, None, samples, at, with_sample, sample)?;
            code.image_write(buffer, index, value, None, [])?;
        }
    }
    writer.finish(ExecutionModel::GLCompute)
}
