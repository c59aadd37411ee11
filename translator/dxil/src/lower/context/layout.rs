//! Byte offsets in buffers, from the `Offset`, `ArrayStride` and `MatrixStride` decorations.

use std::ops::Range;

use super::Context;
use super::pointer::Descriptor;
use crate::llvm::Operation;
use crate::llvm::gcd;
use crate::lower::prelude::*;

/// A byte offset: a constant, plus run-time indices with their strides.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Offset {
    pub constant: u64,
    pub terms: SmallVec<[(Value, u32); 2]>,
    /// The bytes of the outermost array that a term indexes, if they are known.
    pub span: Option<Range<u64>>,
}

impl Offset {
    pub fn advance(&mut self, code: &Builder, index: Value, stride: u32) {
        match code.bits(index) {
            Some(index) => self.constant = self.constant.wrapping_add(index * u64::from(stride)),
            None => self.terms.push((index, stride)),
        }
    }

    pub fn plus(&self, bytes: u32) -> Self {
        Self { constant: self.constant.wrapping_add(bytes.into()), ..self.clone() }
    }

    /// The whole units of `size` in this offset, and what is left.
    pub fn divide(&self, size: u32) -> (Self, Self) {
        let (whole, rest): (SmallVec<[_; 2]>, _) =
            self.terms.iter().copied().partition(|&(_, stride)| stride % size == 0);
        let whole = whole.into_iter().map(|(index, stride)| (index, stride / size)).collect();
        let size = u64::from(size);
        let units = Self { constant: self.constant / size, terms: whole, span: None };
        (units, Self { constant: self.constant % size, terms: rest, span: None })
    }

    /// The values, up to `last`, that it may have while its indices are inside their arrays.
    pub fn candidates(&self, last: u32) -> impl Iterator<Item = u32> + use<> {
        let common = self.terms.iter().fold(0, |all, &(_, stride)| gcd(all, stride.into()));
        let (step, constant) = (common.max(1), self.constant);
        let Range { start, end } = self.span.clone().unwrap_or(0..u64::MAX);
        let first = start.saturating_add((constant % step + step - start % step) % step);
        (first..end.min(u64::from(last) + 1)).step_by(step as usize).map(|byte| byte as u32)
    }

    pub fn value(&self, code: &Builder) -> Value {
        let terms = self.terms.iter().map(|&(index, stride)| code.mul(index, code.int(stride)));
        let sum = terms.fold(code.int(0), |sum, term| code.add(sum, term));
        code.add(sum, code.int(self.constant as u32))
    }
}

#[derive(Clone, Debug)]
pub struct BufferPlace {
    pub descriptor: Descriptor,
    pub offset: Offset,
    /// The layout of the matrices in the last struct member that the pointer stepped into.
    matrix_stride: u32,
    is_row_major: bool,
}

impl BufferPlace {
    pub fn start_of(descriptor: Descriptor) -> Self {
        Self { descriptor, offset: Offset::default(), matrix_stride: 0, is_row_major: false }
    }

    /// Whether only the descriptor's index and the offset tell the two apart.
    pub fn is_like(&self, other: &Self) -> bool {
        let kind = |it: &Self| (it.descriptor.variable, it.matrix_stride, it.is_row_major);
        kind(self) == kind(other)
    }
}

impl Context<'_> {
    pub fn array_stride(&self, array: TypeId) -> Result<u32> {
        let stride = self.spirv.number(array, Decoration::ArrayStride);
        stride.map_or_else(|| internal("an array in a buffer has no stride"), Ok)
    }

    pub fn step_in_buffer(&self, place: &mut BufferPlace, ty: TypeId, index: Value) -> Result<()> {
        let (spirv, code) = (self.spirv, self.code);
        let stride = match self.types.shape(ty)? {
            Shape::Struct(_) => {
                let member = (ty, code.bits(index).ok_or(Missing("a member's index"))? as u32);
                let Some(offset) = spirv.number(member, Decoration::Offset) else {
                    return internal("a member of a buffer has no offset");
                };
                place.offset = place.offset.plus(offset);
                place.matrix_stride = spirv.number(member, Decoration::MatrixStride).unwrap_or(0);
                place.is_row_major = place.matrix_stride > 0
                    && spirv.has(member, Decoration::RowMajor)
                    && self.holds_matrices(self.types.part(ty, member.1)?.0)?;
                return Ok(());
            }
            Shape::Array { .. } => self.array_stride(ty)?,
            Shape::Matrix { .. } if !place.is_row_major => place.matrix_stride,
            Shape::Vector { .. } if place.is_row_major => place.matrix_stride,
            _ => self.types.scalar(ty)?.size(),
        };
        let length = self.types.elements(ty)?.1;
        // The components of a row-major matrix's column lie among those of its other columns.
        let is_whole = matches!(self.types.shape(ty)?, Shape::Array { .. }) || !place.is_row_major;
        if place.offset.terms.is_empty() && is_whole && length > 0 && code.bits(index).is_none() {
            let start = place.offset.constant;
            let size = u64::from(length) * u64::from(stride);
            place.offset.span = Some(start..start.saturating_add(size));
        }
        let (index, constant) = split_constant(code, index, length);
        place.offset.advance(code, index, stride);
        place.offset.advance(code, code.int(constant), stride);
        Ok(())
    }

    fn holds_matrices(&self, ty: TypeId) -> Result<bool> {
        Ok(matches!(self.types.shape(self.types.innermost(ty)?.0)?, Shape::Matrix { .. }))
    }

    /// One past the last byte of `block`, which is the type of one of `variable`'s buffers.
    pub fn extent(&self, variable: Id, block: TypeId) -> Result<u64> {
        let mut place = BufferPlace::start_of(Descriptor::first_of(self.code, variable));
        let mut ty = block;
        loop {
            let last = match self.types.shape(ty)? {
                Shape::Scalar(scalar) => {
                    return Ok(place.offset.constant.saturating_add(scalar.size().into()));
                }
                Shape::Array { length: None, .. } => {
                    return unsupported("an unsized array in a constant buffer");
                }
                Shape::Struct(members) => {
                    let offset =
                        |&member: &u32| self.spirv.number((ty, member), Decoration::Offset);
                    (0..members.len() as u32).max_by_key(offset)
                }
                shape => shape.elements().and_then(|(_, length)| Some(length? - 1)),
            };
            let Some(last) = last else { return Ok(place.offset.constant) };
            self.step_in_buffer(&mut place, ty, self.code.int(last))?;
            ty = self.types.part(ty, last)?.0;
        }
    }
}

/// Takes `i + 3` apart, so that neighbouring elements share their address arithmetic.
///
/// `i` may be negative. So the constant must be below `length`, unless that is 0 for unsized, or
/// it would count towards the next element of a structured buffer.
fn split_constant(code: &Builder, index: Value, length: u32) -> (Value, u32) {
    let limit = if length == 0 { 1 << 16 } else { i64::from(length).min(1 << 16) };
    let module = code.module();
    let sum = module.instruction(index).filter(|it| it.operation == Operation::Binary(Binary::Add));
    let parts = sum.and_then(|sum| Some((sum.operands[0], module.signed(sum.operands[1])?)));
    parts
        .filter(|&(_, constant)| (0..limit).contains(&constant))
        .map_or((index, 0), |(i, c)| (i, c as u32))
}
