//! Finds the `uint` in the push constants at which a table starts, or adds it to them.

use bake_interface::{Member, Scalar, Type};
use rspirv::spirv::{Decoration, Op, StorageClass};

use crate::spirv::{Code, HasId, Id, Missing, Shape, Spirv, TypeId, ids, literal};

/// The access chain to a 32-bit integer in the push constants.
#[derive(Clone)]
pub struct Start {
    variable: Id,
    path: Vec<u32>,
    ty: TypeId,
}

impl Start {
    pub fn load(&self, code: &mut Code) -> Id {
        let indices: Vec<Id> = self.path.iter().map(|&index| code.spirv.uint(index)).collect();
        let path = [self.variable].into_iter().chain(indices);
        let pointer = code.chain(StorageClass::PushConstant, self.ty, path);
        let (value, uint) = (code.load(self.ty, pointer), code.spirv.uint_type());
        if self.ty == uint { value } else { code.value(Op::Bitcast, uint, ids([value])) }
    }
}

/// Declares push constants with nothing in them yet.
pub fn declare(spirv: &mut Spirv, name: &str) -> Id {
    let block = spirv.add_type(Op::TypeStruct, Vec::new());
    spirv.decorate(block, Decoration::Block, &[]);
    spirv.add_name(block, "BakePushConstants");
    spirv.add_variable(StorageClass::PushConstant, block, name)
}

/// The 32-bit integer that `variable` holds at `offset`, if it has one there.
pub fn find(spirv: &Spirv, variable: Id, mut offset: u32) -> Option<Start> {
    let (mut ty, mut path) = (spirv.content_type(variable).ok()?, Vec::new());
    loop {
        let (index, start, inner) = match spirv.shape(ty) {
            Shape::Scalar(Scalar::U32 | Scalar::I32) if offset == 0 => {
                return Some(Start { variable, path, ty });
            }
            Shape::Struct(members) => {
                let starts = (0..).zip(members).filter_map(|(index, member)| {
                    Some((index, spirv.number((ty, index), Decoration::Offset)?, member))
                });
                starts.filter(|&(_, at, _)| at <= offset).max_by_key(|&(_, at, _)| at)?
            }
            Shape::Array { element, length: Some(length) } | Shape::Vector { element, length } => {
                let size = spirv.scalar_of(element).map(Scalar::size);
                let stride = spirv.number(ty, Decoration::ArrayStride).or(size)?;
                let index = offset.checked_div(stride).filter(|&index| index < length)?;
                (index, index * stride, element)
            }
            _ => return None,
        };
        path.push(index);
        (ty, offset) = (inner, offset - start);
    }
}

/// Whether a 32-bit integer starts at `offset` of the block that `member` is in.
pub fn is_integer(member: &Member, offset: u32) -> bool {
    offset.checked_sub(member.offset).is_some_and(|offset| has_integer(&member.ty, offset))
}

fn has_integer(ty: &Type, offset: u32) -> bool {
    offset < ty.size()
        && match ty {
            Type::Scalar { scalar } | Type::Vector { scalar, .. } => {
                matches!(scalar, Scalar::U32 | Scalar::I32) && offset.is_multiple_of(4)
            }
            Type::Array { element, stride, .. } => {
                offset.checked_rem(*stride).is_some_and(|offset| has_integer(element, offset))
            }
            Type::Struct(block) => block.members.iter().any(|member| is_integer(member, offset)),
            _ => false,
        }
}

/// Adds a `uint` at `offset`, which no member covers.
pub fn add(spirv: &mut Spirv, variable: Id, offset: u32, name: &str) -> Result<Start, Missing> {
    let (block, uint) = (spirv.content_type(variable)?, spirv.uint_type());
    let index = spirv.edit(|module| {
        let globals = &mut module.types_global_values;
        // A type is declared before its uses.
        globals.sort_by_key(|inst| inst.id() != Ok(uint.into()));
        let block = globals.iter_mut().find(|inst| inst.id() == Ok(block.into()))?;
        block.operands.push(uint.into());
        Some(block.operands.len() as u32 - 1)
    });
    let index = index.ok_or(Missing("a block of push constants"))?;
    spirv.decorate((block, index), Decoration::Offset, &[literal(offset)]);
    spirv.add_name((block, index), name);
    Ok(Start { variable, path: vec![index], ty: uint })
}
