//! SPIR-V's types, and how each flattens to scalars.

use std::rc::Rc;

use rspirv::dr::Operand;
use rspirv::spirv::{Dim, ImageFormat, Op, StorageClass, Word};
use rustc_hash::FxHashMap;

use super::source::Inst;
use super::{Lowering, Result, internal, unsupported};
use crate::llvm::{Type, Values};

/// Every recursion in this crate follows a type, so this bounds the stack.
const MOST_DEPTH: u32 = 64;
/// The most parts that a value or a variable may flatten to.
const MOST_PARTS: u32 = 1 << 18;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Bool,
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    pub class: Class,
    pub bits: u32,
}

impl Scalar {
    pub const WORD: Self = Self { class: Class::Unsigned, bits: 32 };

    pub fn in_code(self) -> Type {
        match (self.class, self.bits) {
            (Class::Float, bits) => Type::float(bits),
            (_, 8) => Type::I32,
            (_, bits) => Type::int(bits),
        }
    }

    pub fn bytes(self) -> u32 {
        self.bits.div_ceil(8)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Image {
    pub texel: Scalar,
    pub dim: Dim,
    pub arrayed: bool,
    pub multisampled: bool,
    pub is_storage: bool,
    pub format: ImageFormat,
}

#[derive(Clone, Debug)]
pub enum Shape {
    Scalar(Scalar),
    Vector(Word, u32),
    /// The column type, and the number of columns.
    Matrix(Word, u32),
    /// A run-time array has length 0.
    Array(Word, u32),
    Struct(Rc<[Word]>),
    Pointer(Word),
    Image(Image),
    SampledImage(Image),
    Sampler,
    AccelerationStructure,
    RayQuery,
    /// What to call it when it is refused.
    Unsupported(&'static str),
}

impl Shape {
    /// The element type and length of a vector, matrix or array.
    pub fn sequence(&self) -> Option<(Word, u32)> {
        match *self {
            Self::Vector(ty, n) | Self::Matrix(ty, n) | Self::Array(ty, n) => Some((ty, n)),
            _ => None,
        }
    }
}

/// What a type flattens to. Each number saturates.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub scalars: u32,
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

struct Info {
    shape: Shape,
    counts: Counts,
    /// For each member of a struct, the counts of those before it.
    before: Vec<Counts>,
    depth: u32,
}

#[derive(Default)]
pub struct Types {
    all: FxHashMap<Word, Info>,
    /// What each type of buffer address points at. Its shape is that of a 64-bit integer.
    addressed: FxHashMap<Word, Word>,
}

impl Types {
    pub fn shape(&self, ty: Word) -> Result<Shape> {
        match self.all.get(&ty).map(|info| &info.shape) {
            Some(Shape::Unsupported(what)) => unsupported(*what),
            Some(shape) => Ok(shape.clone()),
            None => internal(format!("%{ty} is no type")),
        }
    }

    pub fn scalar_count(&self, ty: Word) -> usize {
        self.all.get(&ty).map_or(0, |info| info.counts.scalars as usize)
    }

    /// Refuses a type that is too large to walk scalar by scalar.
    pub fn check_flattens(&self, ty: Word) -> Result<()> {
        if self.all.get(&ty).is_some_and(|info| info.counts.parts > MOST_PARTS) {
            return unsupported(format!("a value or variable of more than {MOST_PARTS} parts"));
        }
        Ok(())
    }

    /// The scalar that a scalar, vector, matrix or array is made of.
    pub fn scalar(&self, ty: Word) -> Result<Scalar> {
        match self.shape(ty)? {
            Shape::Scalar(scalar) => Ok(scalar),
            Shape::Pointer(_) => unsupported("variable pointers"),
            shape => match shape.sequence() {
                Some((element, _)) => self.scalar(element),
                None => internal(format!("%{ty} is not numeric")),
            },
        }
    }

    pub fn pointee(&self, ty: Word) -> Result<Word> {
        match self.shape(ty)? {
            Shape::Pointer(pointee) => Ok(pointee),
            _ if self.is_address(ty) => Ok(self.addressed[&ty]),
            _ => internal(format!("%{ty} is no pointer")),
        }
    }

    pub fn is_address(&self, ty: Word) -> bool {
        self.addressed.contains_key(&ty)
    }

    /// What is inside all the arrays of `ty`, and how many of it; none for a run-time array.
    pub fn innermost(&self, mut ty: Word) -> Result<(Word, Option<u32>)> {
        let mut count = 1u32;
        while let Shape::Array(element, length) = self.shape(ty)? {
            (ty, count) = (element, count.saturating_mul(length));
        }
        Ok((ty, (count > 0).then_some(count)))
    }

    /// The type of a member or element, and how many scalars come before it.
    pub fn part(&self, ty: Word, index: u32) -> Result<(Word, usize)> {
        let (shape, index) = (self.shape(ty)?, index as usize);
        match (&shape, shape.sequence()) {
            (Shape::Struct(members), _) if index < members.len() => {
                Ok((members[index], self.before(ty, index).scalars as usize))
            }
            (_, Some((element, _))) => Ok((element, index * self.scalar_count(element))),
            _ => internal(format!("%{ty} has no part {index}")),
        }
    }

    pub fn before(&self, structure: Word, member: usize) -> Counts {
        self.all
            .get(&structure)
            .and_then(|info| info.before.get(member))
            .copied()
            .unwrap_or_default()
    }

    pub fn for_each_scalar(&self, ty: Word, visit: &mut dyn FnMut(Scalar)) -> Result<()> {
        self.check_flattens(ty)?;
        match self.shape(ty)? {
            Shape::Scalar(scalar) => {
                visit(scalar);
                Ok(())
            }
            Shape::Struct(members) => {
                members.iter().try_for_each(|&member| self.for_each_scalar(member, visit))
            }
            Shape::Vector(ty, n) | Shape::Matrix(ty, n) | Shape::Array(ty, n) => {
                (0..n).try_for_each(|_| self.for_each_scalar(ty, visit))
            }
            Shape::Pointer(_) => unsupported("variable pointers"),
            _ => {
                unsupported("a texture or sampler that is held in a variable or chosen by a branch")
            }
        }
    }

    fn insert(&mut self, id: Word, mut shape: Shape) {
        let (members, repeats) = match (&shape, shape.sequence()) {
            (Shape::Struct(members), _) => (members.to_vec(), 1),
            (_, Some((element, length))) => (vec![element], length),
            _ => (Vec::new(), 0),
        };
        let own = matches!(shape, Shape::Scalar(_)).into();
        let mut counts = Counts { scalars: own, arrays: [own; 2], parts: 1 };
        let (mut before, mut depth) = (Vec::new(), 0);
        for member in members.iter().filter_map(|member| self.all.get(member)) {
            before.push(counts);
            counts = counts.and(member.counts, repeats);
            depth = depth.max(member.depth + 1);
        }
        if let Shape::Vector(_, components) = shape {
            counts.arrays[0] = components;
        }
        if depth > MOST_DEPTH {
            shape = Shape::Unsupported("types nested more than 64 deep");
        }
        self.all.insert(id, Info { shape, counts, before, depth });
    }
}

impl Lowering<'_> {
    pub fn declare_type(&mut self, inst: Inst) -> Result<()> {
        let scalar = |class, bits| Shape::Scalar(Scalar { class, bits });
        let shape = match inst.op() {
            Op::TypeBool => scalar(Class::Bool, 1),
            Op::TypeInt if inst.word(1) == 1 => scalar(Class::Signed, inst.word(0)),
            Op::TypeInt => scalar(Class::Unsigned, inst.word(0)),
            Op::TypeFloat if inst.len() > 1 => Shape::Unsupported("bfloat16 and 8-bit floats"),
            Op::TypeFloat => scalar(Class::Float, inst.word(0)),
            Op::TypeVector => Shape::Vector(inst.word(0), inst.word(1)),
            Op::TypeMatrix => Shape::Matrix(inst.word(0), inst.word(1)),
            Op::TypeArray => match self.constant(inst.word(1)).map(u32::try_from) {
                Ok(Ok(length @ 1..)) => Shape::Array(inst.word(0), length),
                _ => Shape::Unsupported("an array whose length is not a positive 32-bit constant"),
            },
            Op::TypeRuntimeArray => Shape::Array(inst.word(0), 0),
            Op::TypeStruct => Shape::Struct(inst.words(0).collect()),
            Op::TypeForwardPointer => {
                self.types.insert(inst.word(0), scalar(Class::Unsigned, 64));
                return Ok(());
            }
            Op::TypePointer if inst.storage_class() == StorageClass::PhysicalStorageBuffer => {
                self.types.addressed.insert(inst.id(), inst.word(1));
                scalar(Class::Unsigned, 64)
            }
            Op::TypePointer => Shape::Pointer(inst.word(1)),
            Op::TypeImage => self.image_shape(inst),
            Op::TypeSampledImage => match self.types.shape(inst.word(0)) {
                Ok(Shape::Image(image)) => Shape::SampledImage(image),
                _ => Shape::Unsupported("this type of image"),
            },
            Op::TypeSampler => Shape::Sampler,
            Op::TypeAccelerationStructureKHR => Shape::AccelerationStructure,
            Op::TypeRayQueryKHR => Shape::RayQuery,
            _ => Shape::Unsupported(inst.0.class.opname),
        };
        self.types.insert(inst.id(), shape);
        Ok(())
    }

    fn image_shape(&self, inst: Inst) -> Shape {
        match (self.types.scalar(inst.word(0)), inst.operand(1), inst.operand(6)) {
            (Ok(Scalar { bits: 64, .. }), ..) => Shape::Unsupported("images with 64-bit texels"),
            (Ok(texel), Some(&Operand::Dim(dim)), Some(&Operand::ImageFormat(format))) => {
                let (arrayed, multisampled) = (inst.word(3) == 1, inst.word(4) == 1);
                Shape::Image(Image {
                    texel,
                    dim,
                    arrayed,
                    multisampled,
                    is_storage: inst.word(5) == 2,
                    format,
                })
            }
            _ => Shape::Unsupported("this type of image"),
        }
    }

    /// Also what an undefined value is, since the validator rejects arithmetic on LLVM's.
    pub fn zero(&self, ty: Word) -> Result<Values> {
        let mut zeros = Values::new();
        self.types.for_each_scalar(ty, &mut |it| zeros.push(self.code.scalar(it.in_code(), 0)))?;
        Ok(zeros)
    }

    /// The DXIL type of each scalar in a scalar, vector or matrix.
    pub fn code_type(&self, ty: Word) -> Result<Type> {
        Ok(self.types.scalar(ty)?.in_code())
    }
}
