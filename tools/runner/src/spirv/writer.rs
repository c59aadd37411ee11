//! Builds the runner's own SPIR-V, so that no compiler under test has a hand in it.

use rspirv::binary::Assemble;
use rspirv::dr::{Builder, Module, Operand};
use rspirv::spirv::{
    AddressingModel, BuiltIn, Capability, Decoration, ExecutionModel, FunctionControl, MemoryModel,
    StorageClass, Word,
};

use super::Shape;
use crate::error::Result;
use crate::number::{Encoding, Kind, Number};

pub struct Writer {
    pub code: Builder,
    pub main: Word,
    /// The global variables that it has added.
    pub interface: Vec<(Word, StorageClass)>,
}

/// A storage buffer of 32-bit words.
#[derive(Clone, Copy)]
pub struct Words(Word);

impl Writer {
    /// A module with one function, `main`, of one block.
    pub fn new(capabilities: &[Capability]) -> Result<Self> {
        let mut code = Builder::new();
        code.set_version(1, 5);
        code.capability(Capability::Shader);
        for &capability in capabilities {
            code.capability(capability);
            match capability {
                Capability::MeshShadingEXT => code.extension("SPV_EXT_mesh_shader"),
                Capability::RayTracingKHR => code.extension("SPV_KHR_ray_tracing"),
                _ => {}
            }
        }
        code.memory_model(AddressingModel::Logical, MemoryModel::GLSL450);
        let void = code.type_void();
        let signature = code.type_function(void, []);
        let main = code.begin_function(void, None, FunctionControl::NONE, signature)?;
        code.begin_block(None)?;
        Ok(Self { code, main, interface: Vec::new() })
    }

    /// Adds to a module that exists.
    pub fn amend(module: Module) -> Self {
        Self { code: Builder::new_from_module(module), main: 0, interface: Vec::new() }
    }

    pub fn numbers(&mut self, encoding: Encoding, width: u32) -> Word {
        let bits = 8 * encoding.size as u32;
        let scalar = match encoding.kind {
            Kind::Float => self.code.type_float(bits, None),
            Kind::Bool => self.code.type_bool(),
            kind => self.code.type_int(bits, (kind == Kind::Signed).into()),
        };
        if width == 1 { scalar } else { self.code.type_vector(scalar, width) }
    }

    pub fn ty(&mut self, shape: &Shape) -> Word {
        match *shape {
            Shape::Scalar(kind) => self.numbers(Encoding { kind, size: 4 }, 1),
            Shape::Vector(ref part, count) => {
                let part = self.ty(part);
                self.code.type_vector(part, count)
            }
            Shape::Matrix(ref part, count) => {
                let part = self.ty(part);
                self.code.type_matrix(part, count)
            }
            Shape::Array(ref part, count) => {
                let (part, count) = (self.ty(part), self.uint(count));
                self.code.type_array(part, count)
            }
            Shape::Struct(ref members) => {
                let members: Vec<Word> = members.iter().map(|member| self.ty(member)).collect();
                self.code.type_struct(members)
            }
        }
    }

    pub fn constant(&mut self, encoding: Encoding, numbers: &[Number]) -> Word {
        let ty = self.numbers(encoding, numbers.len() as u32);
        let &[number] = numbers else {
            let parts: Vec<Word> =
                numbers.iter().map(|&part| self.constant(encoding, &[part])).collect();
            return self.code.constant_composite(ty, parts);
        };
        // A narrow signed literal fills its word with its sign.
        let wide = Encoding { size: 4, ..encoding };
        let bits = if encoding.is_integer() { wide } else { encoding }.bits(number);
        self.code.constant_bit32(ty, bits as u32)
    }

    /// Always the same id for one value, so that arrays of one length are one type.
    pub fn uint(&mut self, value: u32) -> Word {
        let ty = self.numbers(Encoding::U32, 1);
        let known = self.code.module_ref().types_global_values.iter().find(|it| {
            (it.class.opcode, it.result_type) == (rspirv::spirv::Op::Constant, Some(ty))
                && it.operands == [Operand::LiteralBit32(value)]
        });
        known.and_then(|it| it.result_id).unwrap_or_else(|| self.code.constant_bit32(ty, value))
    }

    pub fn float(&mut self, value: f32) -> Word {
        self.constant(Encoding::F32, &[Number::Float(value.into())])
    }

    pub fn global(&mut self, class: StorageClass, ty: Word, initial: Option<Word>) -> Result<Word> {
        let pointer = self.code.type_pointer(None, class, ty);
        let block = self.code.selected_block();
        self.code.select_block(None)?;
        let variable = self.code.variable(pointer, None, class, initial);
        self.code.select_block(block)?;
        self.interface.push((variable, class));
        Ok(variable)
    }

    pub fn load_builtin(&mut self, builtin: BuiltIn, of: Encoding, width: u32) -> Result<Word> {
        let ty = self.numbers(of, width);
        let variable = self.global(StorageClass::Input, ty, None)?;
        self.code.decorate(variable, Decoration::BuiltIn, [Operand::BuiltIn(builtin)]);
        Ok(self.code.load(ty, None, variable, None, [])?)
    }

    /// A resource in set 0.
    pub fn resource(&mut self, class: StorageClass, ty: Word, binding: u32) -> Result<Word> {
        let variable = self.global(class, ty, None)?;
        self.code.decorate(variable, Decoration::DescriptorSet, [Operand::LiteralBit32(0)]);
        self.code.decorate(variable, Decoration::Binding, [Operand::LiteralBit32(binding)]);
        Ok(variable)
    }

    /// A block of one member, which shares its id with no type that has other decorations.
    pub fn block(&mut self, member: Word) -> Word {
        let block = self.code.id();
        self.code.type_struct_id(Some(block), [member]);
        self.code.decorate(block, Decoration::Block, []);
        self.code.member_decorate(block, 0, Decoration::Offset, [Operand::LiteralBit32(0)]);
        block
    }

    pub fn words(&mut self, binding: u32) -> Result<Words> {
        let (uint, array) = (self.numbers(Encoding::U32, 1), self.code.id());
        self.code.type_runtime_array_id(Some(array), uint);
        self.code.decorate(array, Decoration::ArrayStride, [Operand::LiteralBit32(4)]);
        let block = self.block(array);
        self.resource(StorageClass::StorageBuffer, block, binding).map(Words)
    }

    /// `index × scale + start`, for an index of either sign.
    pub fn offset(&mut self, index: Word, scale: u32, start: Word) -> Result<Word> {
        let (uint, scale) = (self.numbers(Encoding::U32, 1), self.uint(scale));
        let scaled = self.code.i_mul(uint, None, index, scale)?;
        Ok(self.code.i_add(uint, None, scaled, start)?)
    }

    /// The place of a three-part id in a grid of this size.
    pub fn flatten(&mut self, id: Word, [width, height]: [u32; 2]) -> Result<Word> {
        let uint = self.numbers(Encoding::U32, 1);
        let mut part = |index| self.code.composite_extract(uint, None, id, [index]);
        let (x, y, z) = (part(0)?, part(1)?, part(2)?);
        let row = self.offset(z, height, y)?;
        self.offset(row, width, x)
    }

    fn word(&mut self, words: Words, (base, skip): (Word, u32)) -> Result<Word> {
        let (uint, zero, skip) = (self.numbers(Encoding::U32, 1), self.uint(0), self.uint(skip));
        let pointer = self.code.type_pointer(None, StorageClass::StorageBuffer, uint);
        let index = self.code.i_add(uint, None, base, skip)?;
        Ok(self.code.access_chain(pointer, None, words.0, [zero, index])?)
    }

    /// Builds a value from its numbers, which `number` gives by their place in it.
    pub fn compose(
        &mut self,
        shape: &Shape,
        mut first: u32,
        number: &mut dyn FnMut(&mut Self, u32, Kind) -> Result<Word>,
    ) -> Result<Word> {
        if let &Shape::Scalar(kind) = shape {
            return number(self, first, kind);
        }
        let mut parts = Vec::new();
        for part in shape.parts() {
            parts.push(self.compose(part, first, number)?);
            first += part.words();
        }
        let ty = self.ty(shape);
        Ok(self.code.composite_construct(ty, None, parts)?)
    }

    /// A number from its bits.
    pub fn unpack(&mut self, bits: Word, kind: Kind) -> Result<Word> {
        let (ty, zero) = (self.ty(&Shape::Scalar(kind)), self.uint(0));
        Ok(match kind {
            Kind::Unsigned => bits,
            Kind::Bool => self.code.i_not_equal(ty, None, bits, zero)?,
            _ => self.code.bitcast(ty, None, bits)?,
        })
    }

    /// Loads the value that starts `at.1` words after the index `at.0`.
    pub fn load(&mut self, words: Words, at: (Word, u32), shape: &Shape) -> Result<Word> {
        self.compose(shape, at.1, &mut |writer, skip, kind| {
            let (uint, word) =
                (writer.numbers(Encoding::U32, 1), writer.word(words, (at.0, skip))?);
            let bits = writer.code.load(uint, None, word, None, [])?;
            writer.unpack(bits, kind)
        })
    }

    pub fn store(
        &mut self,
        words: Words,
        at: (Word, u32),
        shape: &Shape,
        value: Word,
    ) -> Result<()> {
        let &Shape::Scalar(kind) = shape else {
            let mut skip = at.1;
            for (index, part) in (0..).zip(shape.parts()) {
                let ty = self.part_type(value, index, part);
                let extracted = self.code.composite_extract(ty, None, value, [index])?;
                self.store(words, (at.0, skip), part, extracted)?;
                skip += part.words();
            }
            return Ok(());
        };
        let (uint, zero, one) = (self.numbers(Encoding::U32, 1), self.uint(0), self.uint(1));
        let bits = match kind {
            Kind::Bool => self.code.select(uint, None, value, one, zero)?,
            _ => self.code.bitcast(uint, None, value)?,
        };
        let word = self.word(words, at)?;
        Ok(self.code.store(word, bits, None, [])?)
    }

    /// Arrays and structures of one shape may be distinct types, so theirs is looked up.
    fn part_type(&mut self, whole: Word, index: u32, part: &Shape) -> Word {
        let module = self.code.module_ref();
        let defined = |id| module.all_inst_iter().find(|it| it.result_id == Some(id));
        let declared = || {
            let ty = defined(defined(whole)?.result_type?)?;
            let is_struct = ty.class.opcode == rspirv::spirv::Op::TypeStruct;
            ty.operands.get(if is_struct { index as usize } else { 0 })?.id_ref_any()
        };
        let is_aggregate = matches!(part, Shape::Array(..) | Shape::Struct(_));
        is_aggregate.then(declared).flatten().unwrap_or_else(|| self.ty(part))
    }

    pub fn finish(mut self, model: ExecutionModel) -> Result<Vec<u32>> {
        if self.code.selected_block().is_some() {
            self.code.ret()?;
        }
        self.code.end_function()?;
        let interface: Vec<Word> = self.interface.iter().map(|&(id, _)| id).collect();
        self.code.entry_point(model, self.main, "main", interface);
        Ok(self.code.module().assemble())
    }
}
