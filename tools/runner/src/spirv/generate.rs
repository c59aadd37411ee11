//! The runner's own shaders. They are built here so that no compiler under test has a hand in them.

use rspirv::binary::Assemble;
use rspirv::dr::{Builder, Operand};
use rspirv::spirv::{
    AddressingModel, BuiltIn, Capability, Decoration, Dim, ExecutionMode, ExecutionModel,
    FunctionControl, ImageFormat, ImageOperands, MemoryModel, StorageClass, Word,
};

use super::Slot;
use crate::error::Result;
use crate::job::Image;
use crate::number::{Encoding, Kind, Number};

/// A module with one function, `main`, of one block.
struct Writer {
    code: Builder,
    main: Word,
    interface: Vec<Word>,
}

impl Writer {
    fn new(capabilities: &[Capability]) -> Result<Self> {
        let mut code = Builder::new();
        code.set_version(1, 5);
        code.capability(Capability::Shader);
        capabilities.iter().for_each(|&capability| code.capability(capability));
        code.memory_model(AddressingModel::Logical, MemoryModel::GLSL450);
        let void = code.type_void();
        let signature = code.type_function(void, []);
        let main = code.begin_function(void, None, FunctionControl::NONE, signature)?;
        code.begin_block(None)?;
        Ok(Self { code, main, interface: Vec::new() })
    }

    fn numbers(&mut self, encoding: Encoding, width: u32) -> Word {
        let bits = 8 * encoding.size as u32;
        let scalar = match encoding.kind {
            Kind::Float => self.code.type_float(bits, None),
            kind => self.code.type_int(bits, (kind == Kind::Signed).into()),
        };
        if width == 1 { scalar } else { self.code.type_vector(scalar, width) }
    }

    fn constant(&mut self, encoding: Encoding, numbers: &[Number]) -> Word {
        let ty = self.numbers(encoding, numbers.len() as u32);
        if let &[number] = numbers {
            // A narrow signed literal fills its word with its sign.
            let wide = Encoding { size: 4, ..encoding };
            let bits = if encoding.is_integer() { wide } else { encoding }.bits(number);
            return self.code.constant_bit32(ty, bits as u32);
        }
        let parts: Vec<Word> =
            numbers.iter().map(|&part| self.constant(encoding, &[part])).collect();
        self.code.constant_composite(ty, parts)
    }

    fn uint(&mut self, value: u32) -> Word {
        self.constant(Encoding::U32, &[Number::Integer(value.into())])
    }

    fn global(&mut self, class: StorageClass, ty: Word, initial: Option<Word>) -> Result<Word> {
        let pointer = self.code.type_pointer(None, class, ty);
        let block = self.code.selected_block();
        self.code.select_block(None)?;
        let variable = self.code.variable(pointer, None, class, initial);
        self.code.select_block(block)?;
        self.interface.push(variable);
        Ok(variable)
    }

    fn load_builtin(&mut self, builtin: BuiltIn, width: u32) -> Result<Word> {
        let ty = self.numbers(Encoding::U32, width);
        let variable = self.global(StorageClass::Input, ty, None)?;
        self.code.decorate(variable, Decoration::BuiltIn, [Operand::BuiltIn(builtin)]);
        Ok(self.code.load(ty, None, variable, None, [])?)
    }

    fn finish(mut self, model: ExecutionModel) -> Result<Vec<u32>> {
        self.code.ret()?;
        self.code.end_function()?;
        self.code.entry_point(model, self.main, "main", self.interface);
        Ok(self.code.module().assemble())
    }
}

/// A vertex shader that gives each output these values at its three vertices.
pub fn triangle(outputs: &[(Slot, [Vec<Number>; 3])]) -> Result<Vec<u32>> {
    let is_narrow = outputs.iter().any(|(slot, _)| slot.encoding.size == 2);
    let narrow = [Capability::Float16, Capability::Int16, Capability::StorageInputOutput16];
    let mut writer = Writer::new(if is_narrow { &narrow } else { &[] })?;
    let vertex = writer.load_builtin(BuiltIn::VertexIndex, 1)?;
    let three = writer.uint(3);
    for (slot, values) in outputs {
        let ty = writer.numbers(slot.encoding, slot.width);
        let output = writer.global(StorageClass::Output, ty, None)?;
        let code = &mut writer.code;
        if let Some(builtin) = slot.builtin {
            code.decorate(output, Decoration::BuiltIn, [Operand::BuiltIn(builtin)]);
        } else {
            code.decorate(output, Decoration::Location, [Operand::LiteralBit32(slot.location)]);
            code.decorate(output, Decoration::Component, [Operand::LiteralBit32(slot.component)]);
        }
        let corners = values.each_ref().map(|corner| writer.constant(slot.encoding, corner));
        let array = writer.code.type_array(ty, three);
        let corners = writer.code.constant_composite(array, corners);
        let table = writer.global(StorageClass::Private, array, Some(corners))?;
        let code = &mut writer.code;
        let pointer = code.type_pointer(None, StorageClass::Private, ty);
        let element = code.access_chain(pointer, None, table, [vertex])?;
        let value = code.load(ty, None, element, None, [])?;
        code.store(output, value, None, [])?;
    }
    writer.finish(ExecutionModel::Vertex)
}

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

    let id = writer.load_builtin(BuiltIn::WorkgroupId, 3)?;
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
