//! Writes arithmetic on 32-bit floats, for the passes that mend samples.

use bake_interface::Scalar;
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Capability, Dim, GlslStd450Op as Std, Op};

use crate::diagnostic::Result;
use crate::spirv::{Code, Id, Missing, Shape, TypeId, ids, literal};

const STANDARD: &str = "GLSL.std.450";

pub struct Writer<'a, 'b> {
    pub code: &'a mut Code<'b>,
    float: TypeId,
    standard: Id,
}

impl<'a, 'b> Writer<'a, 'b> {
    pub fn new(code: &'a mut Code<'b>) -> Self {
        let standard = code.spirv.instruction_sets(STANDARD).pop().unwrap_or_else(|| {
            let id = code.spirv.new_id();
            let import =
                Instruction::new(Op::ExtInstImport, None, Some(id.0), vec![STANDARD.into()]);
            code.spirv.edit(|module| module.ext_inst_imports.push(import));
            id
        });
        let float = code.spirv.intern_type(Op::TypeFloat, vec![literal(32)]);
        Self { code, float, standard }
    }

    pub fn op(&mut self, op: Op, operands: &[Id]) -> Id {
        self.code.value(op, self.float, ids(operands.iter().copied()))
    }

    pub fn call(&mut self, function: Std, arguments: &[Id]) -> Id {
        let mut operands =
            vec![self.standard.into(), Operand::LiteralExtInstInteger(function as u32)];
        operands.extend(ids(arguments.iter().copied()));
        self.code.value(Op::ExtInst, self.float, operands)
    }

    pub fn constant(&mut self, value: f32) -> Id {
        self.code.spirv.constant(self.float, value.to_bits())
    }

    /// The numbers of a scalar or a vector, of floats or halves.
    pub fn lanes(&mut self, value: Id) -> Result<Vec<Id>> {
        let ty = self.code.type_of(value)?;
        let lanes = match self.code.spirv.shape(ty) {
            Shape::Vector { element, length } => {
                Vec::from_iter((0..length).map(|it| self.code.extract(element, value, it)))
            }
            _ => vec![value],
        };
        let is_wide = self.code.spirv.scalar_of(ty) == Some(Scalar::F32);
        Ok(lanes
            .into_iter()
            .map(|lane| if is_wide { lane } else { self.op(Op::FConvert, &[lane]) })
            .collect())
    }

    pub fn vector(&mut self, lanes: &[Id]) -> Id {
        if let &[lane] = lanes {
            return lane;
        }
        let ty = self.code.spirv.vector_type(self.float, lanes.len() as u32);
        self.code.value(Op::CompositeConstruct, ty, ids(lanes.iter().copied()))
    }

    /// The width of the first level of a 1D or cube texture.
    pub fn width(&mut self, sampled: Id) -> Result<Id> {
        let code = &mut *self.code;
        let Shape::SampledImage { image } = code.spirv.shape(code.type_of(sampled)?) else {
            return Err(Missing("a sampled image").into());
        };
        code.spirv.require(Capability::ImageQuery);
        let count = code
            .spirv
            .image_type(image)
            .map_or(1, |it| 1 + u32::from(it.dim != Dim::Dim1D) + u32::from(it.arrayed));
        let (uint, top) = (code.spirv.uint_type(), code.spirv.uint(0));
        let sizes = code.spirv.vector_type(uint, count);
        let image = code.value(Op::Image, image, ids([sampled]));
        let sizes = code.value(Op::ImageQuerySizeLod, sizes, ids([image, top]));
        let width = if count == 1 { sizes } else { code.extract(uint, sizes, 0) };
        Ok(self.op(Op::ConvertUToF, &[width]))
    }
}
