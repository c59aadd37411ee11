//! Lays a buffer out again, where the compiler's layout is not the one asked for.
//!
//! glslang knows neither of DXC's packings. DXC packs push constants as a structured buffer,
//! though to Direct3D they are a constant buffer.

use bake_interface::Scalar;
use rspirv::spirv::{Decoration, Op};

use crate::passes::retype::{array_of, copy_notes};
use crate::spirv::{Inst, Shape, Spirv, TypeId, ids, literal};

/// The size of a constant buffer's register, which a vector may not straddle.
const ROW: u64 = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rule {
    /// Aggregates start a row, and what follows one may fill its last row.
    D3dConstant,
    /// Everything is aligned as its scalars are.
    D3dStructured,
    /// `std140`, but a vector needs only to keep within a row.
    VulkanUniform,
    /// `std430`, relaxed in the same way.
    VulkanStorage,
}

#[derive(Clone, Copy)]
struct Placed {
    ty: TypeId,
    size: u64,
    align: u64,
    matrix_stride: Option<u64>,
}

/// The type that holds what `block`, or an array of them, does under `rule`. It is `block` itself
/// if nothing moves. With `keep_offsets`, the block's own members stay where they are.
pub fn repack(spirv: &mut Spirv, block: TypeId, rule: Rule, keep_offsets: bool) -> TypeId {
    match spirv.shape(block) {
        Shape::Array { element, .. } => match repack(spirv, element, rule, keep_offsets) {
            same if same == element => block,
            new => array_of(spirv, block, new),
        },
        Shape::Struct(members) => place_struct(spirv, block, &members, rule, keep_offsets).ty,
        _ => block,
    }
}

fn place(spirv: &mut Spirv, ty: TypeId, rule: Rule, row_major: bool) -> Placed {
    let scalar = spirv.scalar_of(ty).map_or(8, Scalar::size).into();
    let vector = |length: u32| {
        let is_d3d = matches!(rule, Rule::D3dConstant | Rule::D3dStructured);
        let align = if is_d3d { scalar } else { scalar * u64::from(length.next_power_of_two()) };
        Placed { ty, size: scalar * u64::from(length), align, matrix_stride: None }
    };
    match spirv.shape(ty) {
        Shape::Vector { length, .. } => vector(length),
        Shape::Matrix { column, columns } => {
            let rows =
                spirv.global(column).and_then(|column| column.literal_at(1).ok()).unwrap_or(1);
            let (length, count) = if row_major { (columns, rows) } else { (rows, columns) };
            let (stride, whole) = repeat(vector(length), count, rule);
            Placed { matrix_stride: Some(stride), ..whole }
        }
        Shape::Array { element, length } => {
            let placed = place(spirv, element, rule, row_major);
            let (stride, whole) = repeat(placed, length.unwrap_or(1), rule);
            if placed.ty == element
                && spirv.number(ty, Decoration::ArrayStride) == Some(word(stride))
            {
                return Placed { ty, ..whole };
            }
            let ty = array_of(spirv, ty, placed.ty);
            spirv.decorate(ty, Decoration::ArrayStride, &[literal(word(stride))]);
            Placed { ty, ..whole }
        }
        Shape::Struct(members) => place_struct(spirv, ty, &members, rule, false),
        _ => vector(1),
    }
}

/// The stride of an array of `element`, and the array.
fn repeat(element: Placed, count: u32, rule: Rule) -> (u64, Placed) {
    let align = aggregate_align(element.align, rule);
    let stride = element.size.next_multiple_of(align);
    let last = if rule == Rule::D3dConstant { element.size } else { stride };
    let size = (stride * u64::from(count.saturating_sub(1)) + last).min(u32::MAX.into());
    (stride, Placed { size, align, ..element })
}

fn aggregate_align(align: u64, rule: Rule) -> u64 {
    match rule {
        Rule::D3dConstant | Rule::VulkanUniform => align.max(ROW),
        Rule::D3dStructured | Rule::VulkanStorage => align,
    }
}

fn place_struct(
    spirv: &mut Spirv,
    old: TypeId,
    members: &[TypeId],
    rule: Rule,
    keep_offsets: bool,
) -> Placed {
    let (mut end, mut align, mut moved) = (0_u64, 1, false);
    let mut layout = Vec::new();
    for (index, &member) in (0..).zip(members) {
        let row_major = spirv.has((old, index), Decoration::RowMajor);
        let placed = place(spirv, member, rule, row_major);
        let old_offset = spirv.number((old, index), Decoration::Offset);
        let offset = match spirv.shape(member) {
            _ if keep_offsets => old_offset.unwrap_or(0).into(),
            Shape::Vector { element, .. } if rule != Rule::D3dStructured => {
                let tight = end.next_multiple_of(place(spirv, element, rule, false).size);
                if tight % ROW + placed.size > ROW { tight.next_multiple_of(ROW) } else { tight }
            }
            _ => end.next_multiple_of(placed.align),
        };
        (end, align) = ((offset + placed.size).min(u32::MAX.into()), align.max(placed.align));
        moved |= placed.ty != member
            || old_offset != Some(word(offset))
            || spirv.number((old, index), Decoration::MatrixStride)
                != placed.matrix_stride.map(word);
        layout.push((offset, placed));
    }

    let align = aggregate_align(align, rule);
    let size = if rule == Rule::D3dConstant { end } else { end.next_multiple_of(align) };
    if !moved {
        return Placed { ty: old, size, align, matrix_stride: None };
    }
    let ty = spirv.add_type(Op::TypeStruct, ids(layout.iter().map(|(_, placed)| placed.ty)));
    copy_notes(spirv, old, ty);
    for (index, (offset, placed)) in (0..).zip(layout) {
        spirv.decorate((ty, index), Decoration::Offset, &[literal(word(offset))]);
        if let Some(stride) = placed.matrix_stride {
            spirv.decorate((ty, index), Decoration::MatrixStride, &[literal(word(stride))]);
        }
    }
    Placed { ty, size, align, matrix_stride: None }
}

/// The validator refuses a layout that reaches this far.
fn word(bytes: u64) -> u32 {
    u32::try_from(bytes).unwrap_or(u32::MAX)
}
