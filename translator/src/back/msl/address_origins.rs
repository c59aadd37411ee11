//! SPIRV-Cross remembers which variable a buffer address came from. If the variable has the type that
//! the address points to, it mistakes the one for the other and leaves out the `*`. A trip through
//! an integer makes it forget.
//!
//! ```text
//! ulong next; (device ulong*)next   ->   *(device ulong*)(ulong)(device ulong*)next
//! ```

use hashbrown::HashSet;
use rspirv::spirv::Op;
use rspirv::spirv::StorageClass::PhysicalStorageBuffer;

use super::addresses::long_type;
use crate::diagnostic::Result;
use crate::spirv::{HasId, Inst, Shape, Spirv, TypeId, ids, rewrite};

/// It follows `temporaries`, which adds variables. It traces no address to its variable, since a
/// needless trip is only a pair of casts.
pub fn run(spirv: &mut Spirv) -> Result<()> {
    if !spirv.has_addresses() {
        return Ok(());
    }
    let variables =
        spirv.all_inst_iter().filter(|it| matches!(it.op(), Op::Variable | Op::FunctionParameter));
    let variable_types =
        HashSet::<TypeId>::from_iter(variables.flat_map(|it| spirv.pointee(it.ty())));
    rewrite(spirv, |code, inst| {
        // SPIRV-Cross passes an operand's variable on to the results of these.
        let keeps_origin =
            matches!(inst.op(), Op::Load | Op::FunctionCall | Op::Bitcast | Op::ConvertUToPtr);
        match code.spirv.shape(inst.ty()) {
            Shape::Pointer { class: PhysicalStorageBuffer, pointee }
                if keeps_origin && variable_types.contains(&pointee) => {}
            _ => return Ok(Some(inst)),
        }
        let (id, ty, long) = (inst.id()?, inst.ty()?, long_type(code.spirv));
        let pointer = code.value(inst.op(), ty, inst.operands);
        let address = code.value(Op::ConvertPtrToU, long, ids([pointer]));
        code.value(Op::ConvertUToPtr, ty, ids([address]));
        code.define_last_as(id);
        Ok(None)
    })
}
