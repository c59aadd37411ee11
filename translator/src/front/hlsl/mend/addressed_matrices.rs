//! Puts the matrix of `vk::RawBufferLoad<float4x4>` and its kin in a structure. Only a member can
//! state a stride, and without one Mesa's drivers lay all of a matrix's rows in one place.
//!
//! ```text
//! (float4x4*)address   ->   &((struct { row_major float4x4 matrix; }*)address)->matrix
//! ```

use hashbrown::HashMap;
use rspirv::spirv::StorageClass::PhysicalStorageBuffer;
use rspirv::spirv::{Decoration, Op};

use crate::diagnostic::Result;
use crate::spirv::{HasId, Inst, Shape, Spirv, TypeId, ids, literal, rewrite};

/// With `pads_rows`, a row of three takes the room of four, as in `std430`.
pub(super) fn wrap(spirv: &mut Spirv, pads_rows: bool) -> Result<()> {
    if !spirv.has_addresses() {
        return Ok(());
    }
    let mut blocks = HashMap::new();
    rewrite(spirv, |code, inst| {
        let (Op::Bitcast | Op::ConvertUToPtr, Shape::Pointer { pointee, .. }) =
            (inst.op(), code.spirv.shape(inst.ty()))
        else {
            return Ok(Some(inst));
        };
        let Some(stride) = row_stride(code.spirv, pointee, pads_rows) else {
            return Ok(Some(inst));
        };
        let block = *blocks.entry(pointee).or_insert_with(|| {
            let block = code.spirv.add_type(Op::TypeStruct, ids([pointee]));
            code.spirv.decorate(block, Decoration::Block, &[]);
            code.spirv.decorate((block, 0), Decoration::Offset, &[literal(0)]);
            // HLSL's rows are SPIR-V's columns.
            code.spirv.decorate((block, 0), Decoration::ColMajor, &[]);
            code.spirv.decorate((block, 0), Decoration::MatrixStride, &[literal(stride)]);
            block
        });
        let (id, pointer) = (inst.id()?, code.spirv.pointer_type(PhysicalStorageBuffer, block));
        let path = [code.value(inst.op(), pointer, inst.operands), code.spirv.uint(0)];
        code.chain(PhysicalStorageBuffer, pointee, path);
        code.define_last_as(id);
        Ok(None)
    })
}

/// `None` unless the type is a matrix, or an array of them.
fn row_stride(spirv: &Spirv, ty: TypeId, pads_rows: bool) -> Option<u32> {
    let Shape::Matrix { column: row, .. } = spirv.shape(spirv.innermost(ty)) else { return None };
    let length = spirv.shape(row).elements()?.1?;
    Some(spirv.scalar_of(row)?.size() * if pads_rows { length.next_power_of_two() } else { length })
}
