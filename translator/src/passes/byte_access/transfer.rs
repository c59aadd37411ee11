//! Loads and stores a value of any type, in the widest pieces that its alignment allows.

use rspirv::dr::Operand;
use rspirv::spirv::{Op, StorageClass};

use super::aliases::size_of;
use super::{Aliases, Pointer};
use crate::diagnostic::{Result, refuse};
use crate::spirv::{Code, Id, Shape, Spirv, TypeId, ids, literal};

/// Each piece takes a few instructions, so a copy of a whole large array is refused.
const MAX_PIECES: usize = 16_384;

/// Part of a value: `length` of its members, elements or components, from `first`.
struct Piece {
    pointer: Pointer,
    first: u32,
    length: u32,
}

impl Aliases {
    pub(super) fn load(
        &mut self,
        code: &mut Code,
        from: &Pointer,
        access: &[Operand],
    ) -> Result<Id> {
        check_copy_size(code.spirv, from.pointee, &format!("`{}`", from.name))?;
        self.load_pieces(code, from, access)
    }

    pub(super) fn store(
        &mut self,
        code: &mut Code,
        to: &Pointer,
        value: Id,
        access: &[Operand],
    ) -> Result<()> {
        check_copy_size(code.spirv, to.pointee, &format!("`{}`", to.name))?;
        self.store_pieces(code, to, value, access)
    }

    fn load_pieces(&mut self, code: &mut Code, from: &Pointer, access: &[Operand]) -> Result<Id> {
        let Some(pieces) = split(code.spirv, from)? else {
            let element = self.element(code, from, from.pointee);
            return Ok(code.value(Op::Load, from.pointee, [&ids([element]), access].concat()));
        };
        // Mesa cannot construct a structure from no members.
        if pieces.is_empty() {
            return Ok(code.value(Op::Undef, from.pointee, Vec::new()));
        }
        let loaded = pieces.iter().map(|piece| self.load_pieces(code, &piece.pointer, access));
        let parts = loaded.collect::<Result<Vec<_>>>()?;
        Ok(code.value(Op::CompositeConstruct, from.pointee, ids(parts)))
    }

    fn store_pieces(
        &mut self,
        code: &mut Code,
        to: &Pointer,
        value: Id,
        access: &[Operand],
    ) -> Result<()> {
        let Some(pieces) = split(code.spirv, to)? else {
            let element = self.element(code, to, to.pointee);
            code.effect(Op::Store, [&ids([element, value]), access].concat());
            return Ok(());
        };
        for Piece { pointer, first, length } in pieces {
            let part = if length == 1 {
                code.extract(pointer.pointee, value, first)
            } else {
                let mut operands = ids([value, value]);
                operands.extend((first..first + length).map(literal));
                code.value(Op::VectorShuffle, pointer.pointee, operands)
            };
            self.store_pieces(code, &pointer, part, access)?;
        }
        Ok(())
    }
}

/// The pieces of what `pointer` points at, or `None` if one access moves it.
fn split(spirv: &mut Spirv, pointer: &Pointer) -> Result<Option<Vec<Piece>>> {
    let (count, component) = match spirv.shape(pointer.pointee) {
        Shape::Scalar(_) | Shape::Pointer { class: StorageClass::PhysicalStorageBuffer, .. } => {
            return Ok(None);
        }
        Shape::Vector { element, length } => (length, Some(element)),
        Shape::Matrix { columns: count, .. } | Shape::Array { length: Some(count), .. } => {
            (count, None)
        }
        Shape::Struct(members) => (members.len() as u32, None),
        _ => return Err(pointer.no_layout().into()),
    };
    let mut pieces = Vec::new();
    let mut first = 0;
    while first < count {
        let mut part = pointer.part(spirv, first)?;
        let mut length = 1;
        if let Some(component) = component.filter(|_| !pointer.is_scattered()) {
            let most = (part.offset.alignment() / size_of(spirv, component)).min(count - first);
            length = [4, 2].into_iter().find(|&length| length <= most).unwrap_or(1);
            if length == count {
                return Ok(None);
            }
            part.pointee = spirv.vector_type(component, length);
        }
        spirv.require_arithmetic(part.pointee);
        pieces.push(Piece { pointer: part, first, length });
        first += length;
    }
    Ok(Some(pieces))
}

/// Refuses to take apart too large a value of `buffer`.
pub fn check_copy_size(spirv: &Spirv, ty: TypeId, buffer: &str) -> Result<()> {
    fn pieces(spirv: &Spirv, ty: TypeId) -> usize {
        match spirv.shape(ty) {
            Shape::Array { element, length } => {
                pieces(spirv, element).saturating_mul(length.unwrap_or(1) as usize)
            }
            Shape::Struct(members) => {
                members.iter().fold(1, |sum, &member| sum.saturating_add(pieces(spirv, member)))
            }
            Shape::Matrix { columns, .. } => columns as usize,
            _ => 1,
        }
    }
    if pieces(spirv, ty) <= MAX_PIECES {
        return Ok(());
    }
    let message = format!("more than {MAX_PIECES} values of {buffer} are copied at once");
    refuse(message, "index the array where it is")
}
