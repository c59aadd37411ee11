//! Raises each bound block's reflected size to that of its MSL structure, which is what Metal's
//! validation wants bound.
//!
//! ```text
//! struct Fog { float4 shade; float depth; };   // Its members end at 20, and its size is 32.
//! ```

use bake_interface::Block;
use rspirv::spirv::Decoration;

use crate::back::Emission;
use crate::diagnostic::Result;
use crate::spirv::{Id, Shape, Spirv, TypeId};

/// The alignment of `long4`, which is Metal's largest.
const LARGEST_ALIGNMENT: u32 = 32;

/// A type's size and alignment in MSL. Where SPIRV-Cross packs a whole structure, they are less.
#[derive(Clone, Copy)]
struct Extent {
    size: u32,
    alignment: u32,
}

pub fn reflect(shader: &mut Emission) -> Result<()> {
    let pushed = shader.push_constants().map(|each| each.variable);
    let Emission { spirv, resources, places, reflection, .. } = shader;
    let raise = |block: &mut Block, variable: Id| {
        if let Ok(ty) = spirv.innermost(spirv.content_type(variable)) {
            block.size = block.size.max(extent(spirv, ty, None).size);
        }
    };
    if let Some((constants, variable)) = reflection.push_constants.as_mut().zip(pushed) {
        raise(&mut constants.block, variable);
    }
    for planned in resources.plan.bound() {
        let Some(placed) = places.resources.get(&planned.variable()) else { continue };
        let all = reflection.resources.iter_mut();
        let own = all.filter(|it| it.place == placed.place && it.name == planned.name());
        own.flat_map(|it| &mut it.block).for_each(|block| raise(block, planned.variable()));
    }
    Ok(())
}

/// The most that MSL can assume of a pointer to this type.
pub fn alignment(spirv: &Spirv, ty: TypeId) -> u32 {
    extent(spirv, ty, None).alignment
}

/// The size of a type that has no padding and no row-major matrix, and so is the same in MSL without
/// its layout.
pub fn unpadded_size(spirv: &Spirv, ty: TypeId) -> Option<u32> {
    unpadded(spirv, ty).map(|it| it.size)
}

fn unpadded(spirv: &Spirv, ty: TypeId) -> Option<Extent> {
    let is_whole = |it: &Extent| it.size.is_multiple_of(it.alignment);
    let repeated = |it: Extent, count| Some(Extent { size: it.size.checked_mul(count)?, ..it });
    match spirv.shape(ty) {
        Shape::Scalar(_) | Shape::Vector { length: 2 | 4, .. } => Some(extent(spirv, ty, None)),
        Shape::Matrix { column, columns } => repeated(unpadded(spirv, column)?, columns),
        Shape::Array { element, length } => {
            let stride = spirv.number(ty, Decoration::ArrayStride);
            let element = unpadded(spirv, element).filter(|it| Some(it.size) == stride);
            repeated(element.filter(is_whole)?, length?)
        }
        Shape::Struct(members) => {
            let mut all = Extent { size: 0, alignment: 1 };
            for (at, member) in (0..).zip(members) {
                let number = |decoration| spirv.number((ty, at), decoration);
                let own = unpadded(spirv, member).filter(is_whole)?;
                let is_plain = number(Decoration::Offset) == Some(all.size)
                    && all.size.is_multiple_of(own.alignment)
                    && number(Decoration::MatrixStride).is_none_or(|it| it == own.alignment)
                    && !spirv.has((ty, at), Decoration::RowMajor);
                all.size = all.size.checked_add(own.size).filter(|_| is_plain)?;
                all.alignment = all.alignment.max(own.alignment);
            }
            Some(all)
        }
        _ => None,
    }
}

/// The largest alignment that an offset or a stride allows.
fn alignment_at(bytes: u32) -> u32 {
    1 << (bytes | LARGEST_ALIGNMENT).trailing_zeros()
}

/// `member` is the structure's member that holds this type, which lays out its matrices.
fn extent(spirv: &Spirv, ty: TypeId, member: Option<(TypeId, u32)>) -> Extent {
    let aligned = |size| Extent { size, alignment: size };
    match spirv.shape(ty) {
        Shape::Scalar(scalar) => aligned(scalar.size()),
        Shape::Vector { element, length } => {
            aligned(extent(spirv, element, None).size * length.next_power_of_two())
        }
        Shape::Matrix { column, columns } => {
            let stride = member.and_then(|it| spirv.number(it, Decoration::MatrixStride));
            let is_row_major = member.is_some_and(|it| spirv.has(it, Decoration::RowMajor));
            let count = match spirv.shape(column) {
                Shape::Vector { length, .. } if is_row_major => length,
                _ => columns,
            };
            let stride = stride.unwrap_or(0);
            Extent { size: stride.saturating_mul(count), alignment: alignment_at(stride) }
        }
        Shape::Array { element, length } => {
            let stride = spirv.number(ty, Decoration::ArrayStride).unwrap_or(0);
            let inner = extent(spirv, element, member);
            // An unsized array is declared with one element.
            let size = stride.saturating_mul(length.unwrap_or(1));
            let alignment = match spirv.shape(spirv.innermost(ty)) {
                Shape::Struct(_) | Shape::Matrix { .. } => {
                    inner.alignment.min(alignment_at(stride))
                }
                // Numbers with a longer stride are declared as longer vectors.
                _ => alignment_at(stride),
            };
            match length {
                // SPIRV-Cross ignores the stride of a single element.
                Some(1) => {
                    Extent { size: size.max(inner.size), alignment: alignment.max(inner.alignment) }
                }
                _ => Extent { size, alignment },
            }
        }
        Shape::Struct(members) => of_structure(spirv, ty, &members),
        // What is left is a buffer address.
        _ => aligned(8),
    }
}

fn of_structure(spirv: &Spirv, ty: TypeId, members: &[TypeId]) -> Extent {
    let offset_of = |index| spirv.number((ty, index), Decoration::Offset).unwrap_or(0);
    let mut members = Vec::from_iter((0..).zip(members).map(|(at, &it)| (offset_of(at), at, it)));
    members.sort_unstable();
    let (mut end, mut alignment) = (0, 1);
    for (rank, &(offset, index, member)) in members.iter().enumerate() {
        let mut own = extent(spirv, member, Some((ty, index)));
        let room = members.get(rank + 1).map_or(u32::MAX, |next| next.0 - offset);
        if let Shape::Vector { element, length } = spirv.shape(member)
            && (own.size > room || own.alignment > alignment_at(offset))
        {
            let number = extent(spirv, element, None);
            own = Extent { size: number.size * length, ..number };
        }
        end = offset.saturating_add(own.size);
        alignment = own.alignment.min(alignment_at(offset)).max(alignment);
    }
    Extent { size: end.checked_next_multiple_of(alignment).unwrap_or(u32::MAX), alignment }
}
