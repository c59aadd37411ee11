//! Declares a matrix as an array of vectors where the next member starts inside its padding.
//!
//! ```text
//! cbuffer { row_major float4x3 m; float z; }   →   cbuffer { float3 m[4]; float z; }
//! ```
//!
//! Direct3D puts `z` at byte 60. To Vulkan a column-major matrix ends with its last stride, at 64,
//! but an array ends with its last element. The bytes are the same, and so is the reflection.

use rspirv::dr::Operand;
use rspirv::spirv::{Decoration, Op, StorageClass};

use super::packing::overlaps_padding;
use super::retype::{array_of, copy_notes, retype};
use crate::diagnostic::Result;
use crate::spirv::{Inst, Shape, Spirv, TypeId, ids, literal};

/// Returns whether anything changed.
pub fn run(spirv: &mut Spirv) -> Result<bool> {
    use StorageClass::{PushConstant, ShaderRecordBufferKHR, StorageBuffer, Uniform};
    let classes = [Uniform, PushConstant, StorageBuffer, ShaderRecordBufferKHR].map(Some);
    let buffers = spirv.variables().filter(|&id| classes.contains(&spirv.class_of(id)));
    let mut changes = Vec::new();
    for variable in Vec::from_iter(buffers) {
        let old = spirv.content_type(variable)?;
        if !overlaps_padding(spirv, old) {
            continue;
        }
        let new = with_arrays(spirv, old, None);
        changes.extend((new != old).then_some((variable, new)));
    }
    retype(spirv, &changes)?;
    Ok(!changes.is_empty())
}

/// `ty` with arrays for its padded matrices. `stride` is their stride, if they are column-major.
fn with_arrays(spirv: &mut Spirv, ty: TypeId, stride: Option<u32>) -> TypeId {
    match (spirv.shape(ty), stride) {
        (Shape::Matrix { column, columns }, Some(stride)) if is_padded(spirv, column, stride) => {
            let array = spirv.array_type(column, columns);
            spirv.decorate(array, Decoration::ArrayStride, &[literal(stride)]);
            array
        }
        (Shape::Array { element, .. }, _) => match with_arrays(spirv, element, stride) {
            same if same == element => ty,
            new => {
                let array = array_of(spirv, ty, new);
                copy_notes(spirv, ty, array);
                array
            }
        },
        (Shape::Struct(members), _) => struct_with_arrays(spirv, ty, &members),
        _ => ty,
    }
}

fn is_padded(spirv: &Spirv, column: TypeId, stride: u32) -> bool {
    let Shape::Vector { length, .. } = spirv.shape(column) else { return false };
    spirv.scalar_of(column).is_some_and(|scalar| scalar.size() * length < stride)
}

fn struct_with_arrays(spirv: &mut Spirv, old: TypeId, members: &[TypeId]) -> TypeId {
    let mut changed = Vec::new();
    for (index, &member) in (0..).zip(members) {
        let stride = spirv.number((old, index), Decoration::MatrixStride);
        let stride = stride.filter(|_| spirv.has((old, index), Decoration::ColMajor));
        changed.push(with_arrays(spirv, member, stride));
    }
    if changed == members {
        return old;
    }
    let new = spirv.add_type(Op::TypeStruct, ids(changed.iter().copied()));
    copy_notes(spirv, old, new);
    let of_matrices = [Decoration::ColMajor, Decoration::MatrixStride].map(Operand::from);
    spirv.edit(|module| {
        module.annotations.retain(|note| {
            let Ok(index) = note.literal_at(1).map(|index| index as usize) else { return true };
            !(note.type_at(0) == Ok(new)
                && note.operands.get(2).is_some_and(|kind| of_matrices.contains(kind))
                && changed.get(index) != members.get(index))
        })
    });
    new
}
