//! Reads buffers by byte offset where Metal cannot spell their layout.
//!
//! In a Direct3D cbuffer, `float a[2]; float b;` puts `b` inside the padding of `a[1]`. No C++
//! structure does that, and SPIRV-Cross would declare `a` one element short and read past it.

use bake_interface::Scalar;
use rspirv::spirv::Decoration;

use super::byte_access::{ByteAccess, Pointer, Sum, View, check_all_replaced};
use crate::diagnostic::Result;
use crate::spirv::{Id, Shape, Spirv, TypeId, rewrite};

/// Whether a member of `ty`, at any depth, starts inside the padding of an array or matrix.
pub fn overlaps_padding(spirv: &Spirv, ty: TypeId) -> bool {
    let Ok(ty) = spirv.innermost(ty) else { return false };
    let Shape::Struct(members) = spirv.shape(ty) else { return false };
    let mut spans = spans(spirv, ty, &members);
    spans.sort_unstable();
    spans.windows(2).any(|pair| pair[0].1 > pair[1].0)
        || members.iter().any(|&member| overlaps_padding(spirv, member))
}

/// Whether SPIRV-Cross would give a member of `ty`, at any depth, the wrong place.
pub fn is_misdeclared(spirv: &Spirv, ty: TypeId) -> bool {
    let Ok(block) = spirv.innermost(ty) else { return false };
    // An empty structure takes a byte in C++, and SPIRV-Cross counts none.
    let is_empty = |ty| matches!(spirv.shape(ty), Shape::Struct(members) if members.is_empty());
    let mut parts = spirv.with_parts([block]).into_iter().map(|part| TypeId(part.0));
    overlaps_padding(spirv, block)
        || parts.any(|part| has_lost_stride(spirv, part) || part != block && is_empty(part))
}

/// SPIRV-Cross checks only an array's outermost stride, and not even that if it has one element.
/// Nor can it index the padding that it gives 16-bit numbers more than once.
fn has_lost_stride(spirv: &Spirv, ty: TypeId) -> bool {
    let Shape::Array { element, length } = spirv.shape(ty) else { return false };
    let bytes = |ty| spirv.scalar_of(ty).map_or(0, Scalar::size);
    // Three numbers take the room of four in MSL.
    let is_tight = |array: TypeId, element| {
        let numbers = match spirv.shape(element) {
            Shape::Scalar(_) => 1,
            Shape::Vector { length, .. } => length,
            Shape::Matrix { column, columns } => {
                columns * spirv.shape(column).elements().and_then(|it| it.1).unwrap_or(0)
            }
            _ => 0,
        };
        numbers.is_power_of_two()
            && spirv.number(array, Decoration::ArrayStride) == Some(numbers * bytes(element))
    };
    match spirv.shape(element) {
        Shape::Matrix { .. } => bytes(element) == 2 && !is_tight(ty, element),
        Shape::Array { element: inner, .. } => {
            let stride = spirv.number(element, Decoration::ArrayStride);
            let is_padded = bytes(inner) == 2 && stride == Some(16);
            length == Some(1) && !is_tight(element, inner) || is_padded
        }
        _ => false,
    }
}

/// Where each member starts, and where it ends if its arrays and matrices take whole strides.
fn spans(spirv: &Spirv, ty: TypeId, members: &[TypeId]) -> Vec<(u64, u64)> {
    let span = |(&member, index): (&TypeId, u32)| {
        let number = |decoration| u64::from(spirv.number((ty, index), decoration).unwrap_or(0));
        let size = match spirv.shape(member) {
            Shape::Array { length, .. } => {
                let stride = spirv.number(member, Decoration::ArrayStride).unwrap_or(0);
                u64::from(stride) * u64::from(length.unwrap_or(0))
            }
            Shape::Matrix { column, columns } => {
                let is_row_major = spirv.has((ty, index), Decoration::RowMajor);
                let count = match spirv.shape(column) {
                    Shape::Vector { length, .. } if is_row_major => length,
                    _ => columns,
                };
                number(Decoration::MatrixStride) * u64::from(count)
            }
            Shape::Struct(inner) => {
                spans(spirv, member, &inner).iter().map(|&(_, end)| end).max().unwrap_or(0)
            }
            _ => 0,
        };
        (number(Decoration::Offset), number(Decoration::Offset).saturating_add(size))
    };
    members.iter().zip(0..).map(span).collect()
}

/// Accesses `buffers` by byte offset. Each has a variable that is no array, a name and a view.
pub fn run(spirv: &mut Spirv, buffers: &[(Id, &str, View)]) -> Result<()> {
    let mut access = ByteAccess::default();
    for &(variable, name, view) in buffers {
        let pointer = Pointer::new(name, view, None, Sum::of(0), spirv.content_type(variable)?);
        access.pointers.insert(variable, pointer);
    }
    rewrite(spirv, |code, inst| access.rewrite(code, inst))?;
    check_all_replaced(spirv, |id| Some(&*access.pointers.get(&id)?.name))
}
