//! Types, as values to match on.

use bake_interface::Scalar;
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Dim, ImageFormat, Op, StorageClass};

use crate::{Inst, Maybe, Missing, Result, Spirv, TypeId};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shape {
    Scalar(Scalar),
    Vector {
        element: TypeId,
        length: u32,
    },
    Matrix {
        column: TypeId,
        columns: u32,
    },
    /// A length that depends on specialisation constants is given at their defaults.
    Array {
        element: TypeId,
        length: Option<u32>,
    },
    Struct(Vec<TypeId>),
    Pointer {
        class: StorageClass,
        pointee: TypeId,
    },
    Image(ImageType),
    Sampler,
    SampledImage {
        image: TypeId,
    },
    AccelerationStructure,
    RayQuery,
    Other,
}

impl Shape {
    /// The type of the parts of a vector, matrix or array, and their number if that is known.
    pub fn elements(&self) -> Option<(TypeId, Option<u32>)> {
        match *self {
            Self::Vector { element, length } => Some((element, Some(length))),
            Self::Matrix { column, columns } => Some((column, Some(columns))),
            Self::Array { element, length } => Some((element, length)),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageType {
    pub texel: TypeId,
    pub dim: Dim,
    pub arrayed: bool,
    pub multisampled: bool,
    pub storage: bool,
    pub format: ImageFormat,
}

/// Whether an image's integer texels read as floats from 0 to 1, or from -1 to 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Normalisation {
    Unorm,
    Snorm,
}

impl Spirv {
    pub fn shape(&self, ty: impl Maybe<TypeId>) -> Shape {
        self.global(ty.found()).and_then(|inst| self.shape_of(inst)).unwrap_or(Shape::Other)
    }

    fn shape_of(&self, inst: &Instruction) -> Option<Shape> {
        let (element, number) = (inst.type_at(0).ok(), |at| inst.literal_at(at).ok());
        Some(match inst.op() {
            Op::TypeBool => Shape::Scalar(Scalar::Bool),
            Op::TypeInt => Shape::Scalar(match (number(0)?, number(1)?) {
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
            Op::TypeFloat if inst.operands.len() == 1 => Shape::Scalar(match number(0)? {
                16 => Scalar::F16,
                32 => Scalar::F32,
                64 => Scalar::F64,
                _ => return None,
            }),
            Op::TypeVector => Shape::Vector { element: element?, length: number(1)? },
            Op::TypeMatrix => Shape::Matrix { column: element?, columns: number(1)? },
            Op::TypeArray => {
                let length = u32::try_from(self.value(inst.id_at(1))?).ok()?;
                Shape::Array { element: element?, length: Some(length) }
            }
            Op::TypeRuntimeArray => Shape::Array { element: element?, length: None },
            Op::TypeStruct => Shape::Struct(inst.ids().map(|id| TypeId(id.0)).collect()),
            Op::TypePointer => {
                Shape::Pointer { class: inst.class()?, pointee: inst.type_at(1).ok()? }
            }
            Op::TypeImage => match inst.operands[..] {
                [_, Operand::Dim(dim), _, _, _, _, Operand::ImageFormat(format), ..] => {
                    Shape::Image(ImageType {
                        texel: element?,
                        dim,
                        arrayed: number(3)? == 1,
                        multisampled: number(4)? == 1,
                        storage: number(5)? == 2,
                        format,
                    })
                }
                _ => return None,
            },
            Op::TypeSampler => Shape::Sampler,
            Op::TypeSampledImage => Shape::SampledImage { image: element? },
            Op::TypeAccelerationStructureKHR => Shape::AccelerationStructure,
            Op::TypeRayQueryKHR => Shape::RayQuery,
            _ => return None,
        })
    }

    pub fn pointee(&self, pointer: impl Maybe<TypeId>) -> Result<TypeId> {
        let pointer = self.global(pointer.found()).filter(|inst| inst.op() == Op::TypePointer);
        pointer.ok_or(Missing("a pointer type"))?.type_at(1)
    }

    /// The type of each number in a scalar, vector or matrix.
    pub fn scalar_of(&self, ty: impl Maybe<TypeId>) -> Option<Scalar> {
        match self.shape(ty) {
            Shape::Scalar(scalar) => Some(scalar),
            Shape::Vector { element: part, .. } | Shape::Matrix { column: part, .. } => {
                self.scalar_of(part)
            }
            _ => None,
        }
    }

    /// What is left of `ty` without its arrays.
    pub fn innermost(&self, ty: impl Maybe<TypeId>) -> Result<TypeId> {
        let mut ty = ty.found()?;
        while let Shape::Array { element, .. } = self.shape(ty) {
            ty = element;
        }
        Ok(ty)
    }

    /// The number of elements in all of `ty`'s array dimensions. An unsized array gives `None`.
    pub fn element_count(&self, ty: impl Maybe<TypeId>) -> Option<u32> {
        let (mut shape, mut count) = (self.shape(ty), 1_u32);
        while let Shape::Array { element, length } = shape {
            (shape, count) = (self.shape(element), count.saturating_mul(length?));
        }
        Some(count)
    }

    /// The image type in an image or sampled image type.
    pub fn image_type(&self, ty: impl Maybe<TypeId>) -> Option<ImageType> {
        match self.shape(ty) {
            Shape::Image(image) => Some(image),
            Shape::SampledImage { image } => self.image_type(image),
            _ => None,
        }
    }
}
