//! How SPIR-V's types flatten to DXIL's scalars, and which types are refused.

use super::Context;
use crate::lower::prelude::*;

/// Every recursion in this crate follows a type, so this bounds the stack.
const MOST_DEPTH: u32 = 64;
/// The most parts that a value or a variable may flatten to.
const MOST_PARTS: u32 = 1 << 18;
pub const CHOSEN_RESOURCE: &str =
    "a texture or sampler that is held in a variable or chosen by a branch";

pub trait ScalarExt: Copy {
    /// Its width in SPIR-V. A Boolean has one bit.
    fn bits(self) -> u32;
    fn is_float(self) -> bool;
    fn is_signed(self) -> bool;

    /// The type that holds it in DXIL.
    fn in_code(self) -> Type {
        match self.bits() {
            bits if self.is_float() => Type::float(bits),
            8 => Type::I32,
            bits => Type::int(bits),
        }
    }

    /// How many columns of a signature it takes.
    fn columns(self) -> u32 {
        self.bits().div_ceil(32)
    }
}

impl ScalarExt for Scalar {
    fn bits(self) -> u32 {
        if self == Self::Bool { 1 } else { 8 * self.size() }
    }

    fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }
}

/// What a type flattens to. Each number saturates.
#[derive(Clone, Copy)]
pub struct Counts {
    scalars: u32,
    /// How many arrays it needs in a thread's own memory, and in shared memory.
    pub arrays: [u32; 2],
    /// How many steps a walk over it takes, since an empty struct has no scalars.
    parts: u32,
}

impl Counts {
    fn and(self, part: Self, repeats: u32) -> Self {
        Self {
            scalars: part.scalars.saturating_mul(repeats).saturating_add(self.scalars),
            arrays: [0, 1].map(|at| part.arrays[at].saturating_add(self.arrays[at])),
            parts: part.parts.saturating_mul(repeats).saturating_add(self.parts),
        }
    }
}

/// A type's shape, or the words with which it is refused.
type Checked = Result<Shape, &'static str>;

struct Flattened {
    shape: Checked,
    counts: Counts,
    /// For each member of a struct, the counts of the members before it.
    before: Vec<Counts>,
    depth: u32,
}

/// The module's types as DXIL sees them. A buffer address has the shape of a 64-bit integer.
#[derive(Default)]
pub struct Types(FxHashMap<TypeId, Flattened>);

impl Types {
    fn get(&self, ty: impl Maybe<TypeId>) -> Result<&Flattened> {
        Ok(self.0.get(&ty.found()?).ok_or(Missing("a type"))?)
    }

    pub fn shape(&self, ty: impl Maybe<TypeId>) -> Result<&Shape> {
        self.get(ty)?.shape.as_ref().or_else(|&what| unsupported(what))
    }

    /// The element type and length of a vector, matrix or array. An unsized array has length 0.
    pub fn elements(&self, ty: TypeId) -> Result<(TypeId, u32)> {
        let (element, length) =
            self.shape(ty)?.elements().ok_or(Missing("a type with elements"))?;
        Ok((element, length.unwrap_or(0)))
    }

    pub fn scalar_count(&self, ty: impl Maybe<TypeId>) -> Result<usize> {
        Ok(self.get(ty)?.counts.scalars as usize)
    }

    /// Refuses a type that is too large to walk scalar by scalar.
    pub fn check_flattens(&self, ty: impl Maybe<TypeId>) -> Result<()> {
        if self.get(ty)?.counts.parts > MOST_PARTS {
            return unsupported(format!("a value or variable of more than {MOST_PARTS} parts"));
        }
        Ok(())
    }

    /// The scalar that a scalar, vector, matrix or array is made of.
    pub fn scalar(&self, ty: impl Maybe<TypeId>) -> Result<Scalar> {
        match *self.shape(ty)? {
            Shape::Scalar(scalar) => Ok(scalar),
            Shape::Pointer { .. } => unsupported("variable pointers"),
            _ => self.scalar(self.elements(ty.found()?)?.0),
        }
    }

    /// What is inside all the arrays of `ty`, and how many of it, unless an array is unsized.
    pub fn innermost(&self, ty: impl Maybe<TypeId>) -> Result<(TypeId, Option<u32>)> {
        let (mut ty, mut count) = (ty.found()?, Some(1u32));
        while let Shape::Array { element, length } = *self.shape(ty)? {
            (ty, count) = (element, count.zip(length).map(|(a, b)| a.saturating_mul(b)));
        }
        Ok((ty, count))
    }

    /// The type of a member or element, and how many scalars come before it.
    pub fn part(&self, ty: TypeId, index: u32) -> Result<(TypeId, usize)> {
        if let Shape::Struct(members) = self.shape(ty)? {
            let before = self.before(ty, index)?;
            return Ok((members[index as usize], before.scalars as usize));
        }
        let (element, _) = self.elements(ty)?;
        Ok((element, index as usize * self.scalar_count(element)?))
    }

    /// What the members before this one flatten to.
    pub fn before(&self, structure: TypeId, member: u32) -> Result<Counts> {
        Ok(*self.get(structure)?.before.get(member as usize).ok_or(Missing("a member"))?)
    }

    fn insert(&mut self, id: TypeId, mut shape: Checked) -> Result<()> {
        let (members, repeats) = match (&shape, shape.as_ref().ok().and_then(Shape::elements)) {
            (Ok(Shape::Struct(members)), _) => (&members[..], 1),
            (_, Some((element, length))) => (&[element][..], length.unwrap_or(0)),
            _ => (&[][..], 0),
        };
        let own = matches!(shape, Ok(Shape::Scalar(_))).into();
        let mut counts = Counts { scalars: own, arrays: [own; 2], parts: 1 };
        let (mut before, mut depth) = (Vec::new(), 0);
        for &member in members {
            let member = self.get(member)?;
            before.push(counts);
            counts = counts.and(member.counts, repeats);
            depth = depth.max(member.depth + 1);
        }
        if let Ok(Shape::Vector { length, .. }) = shape {
            counts.arrays[0] = length;
        }
        if depth > MOST_DEPTH {
            shape = Err("types nested more than 64 deep");
        }
        self.0.insert(id, Flattened { shape, counts, before, depth });
        Ok(())
    }
}

impl Context<'_> {
    pub fn declare_type(&mut self, inst: &Instruction) -> Result<()> {
        let address = Ok(Shape::Scalar(Scalar::U64));
        if inst.op() == Op::TypeForwardPointer {
            return self.types.insert(inst.type_at(0)?, address);
        }
        let ty = TypeId(inst.id()?.0);
        let shape = match self.spirv.shape(ty) {
            // `Spirv::shape` folds fewer of the operations that a length may come from.
            _ if inst.op() == Op::TypeArray => {
                match self.constant(inst.id_at(1)).map(u32::try_from) {
                    Ok(Ok(length @ 1..)) => {
                        Ok(Shape::Array { element: inst.type_at(0)?, length: Some(length) })
                    }
                    _ => Err("an array whose length is not a positive 32-bit constant"),
                }
            }
            Shape::Pointer { class: StorageClass::PhysicalStorageBuffer, .. } => address,
            Shape::Image(image) => match self.types.scalar(image.texel) {
                Ok(Scalar::F64) => Err("images of doubles"),
                Ok(_) => Ok(Shape::Image(image)),
                Err(_) => Err("this type of image"),
            },
            Shape::SampledImage { image } if self.types.shape(image).is_err() => {
                Err("this type of image")
            }
            Shape::Other if inst.op() == Op::TypeFloat => Err("bfloat16 and 8-bit floats"),
            Shape::Other => Err(inst.class.opname),
            shape => Ok(shape),
        };
        self.types.insert(ty, shape)
    }

    /// An undefined value is zero too, since the validator rejects arithmetic on LLVM's `undef`.
    pub fn zero(&self, ty: impl Maybe<TypeId>) -> Result<Values> {
        self.types.check_flattens(ty)?;
        let mut zeros = Values::new();
        self.push_zeros(ty.found()?, &mut zeros)?;
        Ok(zeros)
    }

    fn push_zeros(&self, ty: TypeId, zeros: &mut Values) -> Result<()> {
        match self.types.shape(ty)? {
            Shape::Scalar(scalar) => zeros.push(self.code.scalar(scalar.in_code(), 0)),
            Shape::Struct(members) => {
                members.iter().try_for_each(|&it| self.push_zeros(it, zeros))?
            }
            Shape::Pointer { .. } => return unsupported("variable pointers"),
            shape if shape.elements().is_none() => return unsupported(CHOSEN_RESOURCE),
            _ => {
                let (element, length) = self.types.elements(ty)?;
                (0..length).try_for_each(|_| self.push_zeros(element, zeros))?;
            }
        }
        Ok(())
    }

    /// The DXIL type of each scalar in a scalar, vector or matrix.
    pub fn code_type(&self, ty: impl Maybe<TypeId>) -> Result<Type> {
        Ok(self.types.scalar(ty)?.in_code())
    }
}
