//! SPIRV-Cross takes a buffer address that came out of a variable of the type that it points to for
//! that variable itself, and leaves out the `*`. A trip through an integer hides where it came from.
//!
//! ```text
//! ulong next; (device ulong*)next   ->   *(device ulong*)(ulong)(device ulong*)next
//! ```

use hashbrown::HashSet;
use rspirv::spirv::Op;
use rspirv::spirv::StorageClass::PhysicalStorageBuffer;

use super::addresses::{advance, has_any};
use crate::diagnostic::Result;
use crate::spirv::{HasId, Inst, Shape, Spirv, TypeId, ids, rewrite};

/// It follows `temporaries`, which adds variables.
pub fn run(spirv: &mut Spirv) -> Result<()> {
    if !has_any(spirv) {
        return Ok(());
    }
    let variables =
        spirv.all_inst_iter().filter(|it| matches!(it.op(), Op::Variable | Op::FunctionParameter));
    let held = HashSet::<TypeId>::from_iter(variables.flat_map(|it| spirv.pointee(it.ty())));
    rewrite(spirv, |code, inst| {
        let keeps_origin =
            matches!(inst.op(), Op::Load | Op::FunctionCall | Op::Bitcast | Op::ConvertUToPtr);
        match code.spirv.shape(inst.ty()) {
            Shape::Pointer { class: PhysicalStorageBuffer, pointee }
                if keeps_origin && held.contains(&pointee) => {}
            _ => return Ok(Some(inst)),
        }
        let (id, ty) = (inst.id()?, inst.ty()?);
        let pointer = code.value(inst.op(), ty, inst.operands);
        let address = advance(code, pointer, &[]);
        code.value(Op::ConvertUToPtr, ty, ids([address]));
        code.define_last_as(id);
        Ok(None)
    })
}
