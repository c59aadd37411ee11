//! The contents of buffers.

use std::cell::Cell;

use bake_interface::{Block, Member, Scalar, Type, filled};

use super::annotations::{Annotations, Field, source_name, widened};
use super::records::View;
use crate::llvm::{self, TypeKind};
use crate::read::error::{OrDamaged, Result, unsupported};

/// A constant buffer's arrays and matrices start each element on a row of this many bytes.
const ROW_SIZE: u32 = 16;
/// Structures of structures can double at each level.
const MAX_MEMBERS: u32 = 100_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Packing {
    /// The annotations give its offsets.
    Constant,
    /// As in C, with a vector aligned as its elements are.
    Structured,
}

pub struct Blocks<'a> {
    annotations: &'a Annotations<'a>,
    packing: Packing,
    members: Cell<u32>,
}

/// Each member is a name, an offset and a type.
pub fn block(name: &str, members: Vec<(&str, u32, Type)>) -> Block {
    let size =
        members.iter().map(|(_, offset, ty)| offset.saturating_add(ty.size())).max().unwrap_or(0);
    let members = members
        .into_iter()
        .map(|(name, offset, ty)| filled!(Member { name: name.into(), offset, ty }));
    filled!(Block { name: name.into(), size, members: members.collect() })
}

/// The contents of a constant buffer of this size, as an array of rows of words.
pub fn rows(size: u32) -> Type {
    let element = Box::new(Type::Vector { scalar: Scalar::U32, length: 4 });
    Type::Array { element, length: Some(size.div_ceil(ROW_SIZE).max(1)), stride: ROW_SIZE }
}

impl<'a> Blocks<'a> {
    pub fn new(annotations: &'a Annotations<'a>, packing: Packing) -> Self {
        Self { annotations, packing, members: Cell::new(0) }
    }

    /// The members that take room, which resources and empty structures do not.
    pub fn block(&self, structure: llvm::Type) -> Result<Block> {
        let module = self.annotations.module;
        let (mut members, mut end) = (Vec::new(), 0_u32);
        for (ty, field) in self.annotations.fields(structure) {
            if self.members.replace(self.members.get() + 1) == MAX_MEMBERS {
                return unsupported(format!("a buffer of over {MAX_MEMBERS} members"));
            }
            let Some(described) = self.describe(ty, field)?.filter(|it| it.size() > 0) else {
                continue;
            };
            let offset = match self.packing {
                Packing::Constant => field.offset().or_damaged("a member's offset")?,
                Packing::Structured => round_up(end, alignment(&described)),
            };
            end = offset.saturating_add(padded_size(&described));
            members.push((field.name(), offset, described));
        }
        Ok(block(short_name(module.struct_name(structure)), members))
    }

    fn describe(&self, ty: llvm::Type, field: Field) -> Result<Option<Type>> {
        let module = self.annotations.module;
        let stride =
            |size| if self.packing == Packing::Constant { round_up(size, ROW_SIZE) } else { size };
        // In the reflection's module, a matrix is an array of vectors.
        if let &TypeKind::Array { element, length } = module.types.kind(ty)
            && (field.matrix().is_none_or(|it| it.vectors().0 == 1)
                || !matches!(module.types.kind(element), TypeKind::Vector { .. }))
        {
            let array = |element| {
                let stride = stride(padded_size(&element));
                Type::Array { element: Box::new(element), length: Some(length), stride }
            };
            return Ok(self.describe(element, field)?.map(array));
        }
        let guessed = || (ty.bits() > 0).then_some(Scalar::U32);
        let Some(scalar) = field.scalar().or_else(guessed) else {
            let is_resource = View::of_type(module, ty).is_some();
            return if is_resource { Ok(None) } else { Ok(Some(Type::Struct(self.block(ty)?))) };
        };
        let scalar = if module.has_native_halves { scalar } else { widened(scalar) };
        Ok(Some(match (field.matrix(), module.types.kind(ty)) {
            (Some(matrix), _) => Type::Matrix {
                scalar,
                rows: matrix.rows,
                columns: matrix.columns,
                stride: stride(matrix.vectors().1 * scalar.size()),
                row_major: matrix.row_major,
            },
            (None, &TypeKind::Vector { length: length @ 2..=4, .. }) => {
                Type::Vector { scalar, length }
            }
            _ => Type::Scalar { scalar },
        }))
    }
}

/// Without namespaces and template arguments.
fn short_name(name: &str) -> &str {
    let own = source_name(name).split('<').next().unwrap_or_default();
    own.rsplit("::").next().filter(|&name| name != "anon").unwrap_or_default()
}

fn round_up(size: u32, alignment: u32) -> u32 {
    size.checked_next_multiple_of(alignment).unwrap_or(u32::MAX)
}

fn alignment(ty: &Type) -> u32 {
    match ty {
        Type::Scalar { scalar } | Type::Vector { scalar, .. } | Type::Matrix { scalar, .. } => {
            scalar.size()
        }
        Type::Array { element, .. } => alignment(element),
        Type::Struct(block) => block.members.iter().map(|it| alignment(&it.ty)).max().unwrap_or(1),
        _ => 1,
    }
}

pub fn padded_size(ty: &Type) -> u32 {
    round_up(ty.size(), alignment(ty))
}

/// The same bytes, with only the matrices that SPIR-V has: of floats, and at least 2 by 2.
pub fn reflected(block: &Block) -> Block {
    let mut block = block.clone();
    block.members.iter_mut().for_each(|member| member.ty = plain(&member.ty));
    block
}

fn plain(ty: &Type) -> Type {
    match *ty {
        Type::Struct(ref block) => Type::Struct(reflected(block)),
        Type::Array { ref element, length, stride } => {
            Type::Array { element: Box::new(plain(element)), length, stride }
        }
        Type::Matrix { scalar, rows, columns, stride, row_major } => {
            let vector = |length| match length {
                1 => Type::Scalar { scalar },
                _ => Type::Vector { scalar, length },
            };
            match if row_major { (rows, columns) } else { (columns, rows) } {
                (1, length) => vector(length),
                (count, 1) if stride == scalar.size() => vector(count),
                (_, 2..) if matches!(scalar, Scalar::F16 | Scalar::F32 | Scalar::F64) => ty.clone(),
                (count, length) => {
                    Type::Array { element: Box::new(vector(length)), length: Some(count), stride }
                }
            }
        }
        _ => ty.clone(),
    }
}

/// How DXC's SPIR-V spells a buffer's element in the name of its block.
pub fn element_name(ty: &Type) -> String {
    let scalar_name = |scalar| match scalar {
        Scalar::Bool => "bool",
        Scalar::I16 => "short",
        Scalar::U16 => "ushort",
        Scalar::I32 => "int",
        Scalar::I64 => "int64",
        Scalar::U64 => "uint64",
        Scalar::F16 => "half",
        Scalar::F32 => "float",
        Scalar::F64 => "double",
        _ => "uint",
    };
    match *ty {
        Type::Scalar { scalar } => scalar_name(scalar).into(),
        Type::Vector { scalar, length } => format!("v{length}{}", scalar_name(scalar)),
        Type::Matrix { scalar, rows, columns, .. } => match rows * columns {
            1 => scalar_name(scalar).into(),
            length if rows == 1 || columns == 1 => element_name(&Type::Vector { scalar, length }),
            _ => format!("mat{rows}v{columns}{}", scalar_name(scalar)),
        },
        Type::Struct(ref block) => block.name.clone(),
        _ => String::new(),
    }
}
