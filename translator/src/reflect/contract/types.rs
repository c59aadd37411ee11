//! Types with their offsets and strides, from a module whose types may be cyclic or vast.

use std::cell::Cell;

use bake_interface::{Block, Member, Scalar, Type, filled};
use rspirv::spirv::Decoration;

use super::Result;
use crate::spirv::{About, Inst, Shape, Spirv, TypeId};

const MAX_DEPTH: u32 = 48;
/// How many types, members and locations may be visited in one module.
const BUDGET: usize = 1 << 21;

pub struct Types<'a> {
    pub spirv: &'a Spirv,
    budget: Cell<usize>,
}

impl<'a> Types<'a> {
    pub fn new(spirv: &'a Spirv) -> Self {
        Self { spirv, budget: Cell::new(BUDGET) }
    }

    pub fn spend(&self, cost: usize) -> Result<()> {
        let left = self.budget.get().checked_sub(cost).ok_or("its types have too many members")?;
        self.budget.set(left);
        Ok(())
    }

    /// `depth` is how many types this one is inside.
    pub fn shape(&self, ty: TypeId, depth: u32) -> Result<Shape> {
        if depth > MAX_DEPTH {
            return Err(format!("its types nest over {MAX_DEPTH} deep"));
        }
        let parts = self.spirv.global(ty).map_or(0, |inst| inst.operands.len());
        self.spend(1 + parts + depth as usize / 4)?;
        Ok(self.spirv.shape(ty))
    }

    /// A long name costs more, since each use of its type copies it.
    pub fn name(&self, about: impl Into<About>) -> Result<&'a str> {
        let name = self.spirv.name(about);
        self.spend(name.len() / 32).map(|()| name)
    }

    pub fn block(&self, ty: TypeId) -> Result<Block> {
        match self.describe(ty, None, 0)? {
            Type::Struct(block) => Ok(block),
            _ => Err("the SPIR-V has a buffer that is not a structure".into()),
        }
    }

    /// `member` is the structure's member that holds this type, which lays out its matrices.
    pub fn describe(&self, ty: TypeId, member: Option<(TypeId, u32)>, depth: u32) -> Result<Type> {
        let spirv = self.spirv;
        let unknown = || Err("the SPIR-V has a buffer or varying of an unknown type".into());
        let inner = |ty| self.describe(ty, member, depth + 1);
        Ok(match self.shape(ty, depth)? {
            Shape::Scalar(scalar) => Type::Scalar { scalar },
            Shape::Vector { element, length } => match inner(element)? {
                Type::Scalar { scalar } => Type::Vector { scalar, length },
                _ => return unknown(),
            },
            Shape::Matrix { column, columns } => {
                let Type::Vector { scalar, length: rows } = inner(column)? else {
                    return unknown();
                };
                let stride = member.and_then(|it| spirv.number(it, Decoration::MatrixStride));
                let row_major = member.is_some_and(|it| spirv.has(it, Decoration::RowMajor));
                Type::Matrix { scalar, rows, columns, stride: stride.unwrap_or(0), row_major }
            }
            Shape::Array { element, length } => Type::Array {
                element: Box::new(inner(element)?),
                length,
                stride: spirv.number(ty, Decoration::ArrayStride).unwrap_or(0),
            },
            Shape::Struct(types) => {
                let member = |(&member, index): (&TypeId, u32)| {
                    Ok(filled!(Member {
                        name: self.name((ty, index))?.into(),
                        offset: spirv.number((ty, index), Decoration::Offset).unwrap_or(0),
                        ty: self.describe(member, Some((ty, index)), depth + 1)?,
                    }))
                };
                let members = types.iter().zip(0..).map(member).collect::<Result<Vec<_>>>()?;
                let ends = members.iter().map(|it| it.offset.saturating_add(it.ty.size()));
                let name = self.name(ty)?.into();
                Type::Struct(filled!(Block { name, size: ends.max().unwrap_or(0), members }))
            }
            Shape::Pointer { .. } => Type::Address,
            // Such as a float of another encoding, of which only the width matters to a layout.
            _ => match spirv.global(ty).and_then(|it| it.literal_at(0).ok()) {
                Some(8) => Type::Scalar { scalar: Scalar::U8 },
                Some(16) => Type::Scalar { scalar: Scalar::U16 },
                _ => return unknown(),
            },
        })
    }
}
