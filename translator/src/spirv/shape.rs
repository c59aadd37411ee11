//! Types, as values to match on.

use bake_interface::Scalar;
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Dim, ImageFormat, Op, StorageClass, Word};

use super::{Inst, Spirv};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shape {
    Scalar(Scalar),
    Vector {
        element: Word,
        length: u32,
    },
    Matrix {
        column: Word,
        columns: u32,
    },
    /// A length that depends on specialisation constants is given at their defaults.
    Array {
        element: Word,
        length: Option<u32>,
    },
    Struct(Vec<Word>),
    Pointer {
        class: StorageClass,
        pointee: Word,
    },
    Image(ImageType),
    Sampler,
    SampledImage {
        image: Word,
    },
    AccelerationStructure,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageType {
    pub texel: Word,
    pub dim: Dim,
    pub arrayed: bool,
    pub multisampled: bool,
    pub storage: bool,
    pub format: ImageFormat,
}

impl Spirv {
    pub fn shape(&self, ty: Word) -> Shape {
        self.global(ty).and_then(|inst| self.shape_of(inst)).unwrap_or(Shape::Other)
    }

    fn shape_of(&self, inst: &Instruction) -> Option<Shape> {
        let (element, number) = (inst.id_at(0), inst.literal_at(1));
        Some(match inst.op() {
            Op::TypeBool => Shape::Scalar(Scalar::Bool),
            Op::TypeInt => Shape::Scalar(match (inst.literal_at(0), number) {
                (8, 0) => Scalar::U8,
                (8, _) => Scalar::I8,
                (16, 0) => Scalar::U16,
                (16, _) => Scalar::I16,
                (32, 0) => Scalar::U32,
                (32, _) => Scalar::I32,
                (64, 0) => Scalar::U64,
                (64, _) => Scalar::I64,
                _ => return None,
            }),
            // A second operand names an encoding other than IEEE's.
            Op::TypeFloat if inst.operands.len() == 1 => Shape::Scalar(match inst.literal_at(0) {
                16 => Scalar::F16,
                32 => Scalar::F32,
                64 => Scalar::F64,
                _ => return None,
            }),
            Op::TypeVector => Shape::Vector { element, length: number },
            Op::TypeMatrix => Shape::Matrix { column: element, columns: number },
            Op::TypeArray => {
                let length = u32::try_from(self.value(inst.id_at(1))?).ok()?;
                Shape::Array { element, length: Some(length) }
            }
            Op::TypeRuntimeArray => Shape::Array { element, length: None },
            Op::TypeStruct => Shape::Struct(inst.ids().collect()),
            Op::TypePointer => Shape::Pointer { class: inst.class()?, pointee: inst.id_at(1) },
            Op::TypeImage => match inst.operands[..] {
                [_, Operand::Dim(dim), _, _, _, _, Operand::ImageFormat(format), ..] => {
                    Shape::Image(ImageType {
                        texel: element,
                        dim,
                        arrayed: inst.literal_at(3) == 1,
                        multisampled: inst.literal_at(4) == 1,
                        storage: inst.literal_at(5) == 2,
                        format,
                    })
                }
                _ => return None,
            },
            Op::TypeSampler => Shape::Sampler,
            Op::TypeSampledImage => Shape::SampledImage { image: element },
            Op::TypeAccelerationStructureKHR => Shape::AccelerationStructure,
            _ => return None,
        })
    }

    /// The type of each number in a scalar, vector or matrix.
    pub fn scalar_of(&self, ty: Word) -> Option<Scalar> {
        match self.shape(ty) {
            Shape::Scalar(scalar) => Some(scalar),
            Shape::Vector { element: part, .. } | Shape::Matrix { column: part, .. } => {
                self.scalar_of(part)
            }
            _ => None,
        }
    }

    /// What is left of `ty` without its arrays, and how many of those it holds. An unsized array
    /// gives no count.
    pub fn flatten(&self, mut ty: Word) -> (Word, Option<u32>) {
        let mut count = Some(1_u32);
        while let Shape::Array { element, length } = self.shape(ty) {
            count = count.zip(length).map(|(outer, inner)| outer.saturating_mul(inner));
            ty = element;
        }
        (ty, count)
    }

    /// The image type in an image or sampled image type.
    pub fn image_type(&self, ty: Word) -> Option<ImageType> {
        match self.shape(ty) {
            Shape::Image(image) => Some(image),
            Shape::SampledImage { image } => self.image_type(image),
            _ => None,
        }
    }
}
