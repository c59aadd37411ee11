//! The types of block members and varyings.

use bake_interface::{Block, Member, Scalar, Type};
use rspirv::spirv::{Decoration, StorageClass};

use super::filled;
use crate::Diagnostic;
use crate::diagnostic::Result;
use crate::meaning::Meaning;
use crate::spirv::{Shape, Spirv, TypeId};

#[derive(Clone, Copy)]
pub struct Types<'a> {
    pub spirv: &'a Spirv,
    pub meaning: Meaning,
    /// The members that the source declares as booleans.
    pub booleans: &'a [(TypeId, u32)],
}

impl Types<'_> {
    pub fn block(self, ty: TypeId) -> Result<Block> {
        let Shape::Struct(types) = self.spirv.shape(ty) else {
            return Err(self.unknown(ty).into());
        };
        let member = |(&member, index): (&TypeId, u32)| {
            Ok(filled!(Member {
                name: self.spirv.name((ty, index)).into(),
                offset: self.spirv.number((ty, index), Decoration::Offset).unwrap_or(0),
                ty: self.describe(member, Some((ty, index)))?,
            }))
        };
        let members = types.iter().zip(0..).map(member).collect::<Result<Vec<_>>>()?;
        let ends = members.iter().map(|member| member.offset.saturating_add(member.ty.size()));
        let name = self.spirv.name(ty);
        // DXC puts this prefix before the source's name.
        let name = name.strip_prefix("type.").unwrap_or(name).into();
        Ok(filled!(Block { name, size: ends.max().unwrap_or(0), members }))
    }

    /// `member` is the structure's member that holds this type, which lays out its matrices.
    pub fn describe(self, ty: TypeId, member: Option<(TypeId, u32)>) -> Result<Type> {
        let spirv = self.spirv;
        let is_bool = member.is_some_and(|member| self.booleans.contains(&member));
        let scalar = spirv.scalar_of(ty).map(|scalar| if is_bool { Scalar::Bool } else { scalar });
        Ok(match (spirv.shape(ty), scalar) {
            (Shape::Scalar(_), Some(scalar)) => Type::Scalar { scalar },
            (Shape::Vector { length, .. }, Some(scalar)) => Type::Vector { scalar, length },
            (Shape::Matrix { column, columns }, Some(scalar)) => {
                let Shape::Vector { length: rows, .. } = spirv.shape(column) else {
                    return Err(self.unknown(ty).into());
                };
                let stride = member.and_then(|it| spirv.number(it, Decoration::MatrixStride));
                let row_major = member.is_some_and(|it| spirv.has(it, Decoration::RowMajor));
                let (rows, columns, row_major) = match self.meaning.transposes_matrices {
                    true => (columns, rows, !row_major),
                    false => (rows, columns, row_major),
                };
                Type::Matrix { scalar, rows, columns, stride: stride.unwrap_or(0), row_major }
            }
            (Shape::Array { element, length }, _) => Type::Array {
                element: Box::new(self.describe(element, member)?),
                length,
                stride: spirv.number(ty, Decoration::ArrayStride).unwrap_or(0),
            },
            (Shape::Struct(_), _) => Type::Struct(self.block(ty)?),
            (Shape::Pointer { class: StorageClass::PhysicalStorageBuffer, .. }, _) => Type::Address,
            _ => return Err(self.unknown(ty).into()),
        })
    }

    fn unknown(self, ty: TypeId) -> Diagnostic {
        let name = self.spirv.global(ty).map_or("", |inst| inst.class.opname);
        Diagnostic::unsupported(format!("bake cannot reflect this shader's Op{name}"))
    }
}
