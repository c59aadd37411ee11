//! Some DXCs declare `SV_CullPrimitive` as an array of `uint`. Vulkan wants one of `bool`.
//!
//! ```text
//! OpStore %element %number  ->  OpStore %element (OpINotEqual %bool %number %zero)
//! ```

use bake_interface::Scalar;
use hashbrown::HashSet;
use rspirv::spirv::{BuiltIn, Op, StorageClass};

use crate::diagnostic::Result;
use crate::spirv::{HasId, Id, Inst, Lookup, Missing, Spirv, ids, rewrite};

pub(super) fn make_boolean(spirv: &mut Spirv) -> Result<()> {
    let is_at_fault = |&variable: &Id| {
        spirv.builtin(variable) == Some(BuiltIn::CullPrimitiveEXT)
            && spirv.scalar_of(spirv.innermost(spirv.content_type(variable))) == Some(Scalar::U32)
    };
    let Some(variable) = spirv.variables().find(is_at_fault) else { return Ok(()) };
    let length = spirv.global(spirv.content_type(variable)).ok_or(Missing("an array"))?.id_at(1)?;
    let boolean = spirv.bool_type();
    let array = spirv.add_type(Op::TypeArray, ids([boolean.into(), length]));
    spirv.set_content_type(variable, array);
    let (pointer, zero) = (spirv.pointer_type(StorageClass::Output, boolean), spirv.uint(0));

    let mut elements = HashSet::new();
    rewrite(spirv, |code, mut inst| {
        if inst.is_access_chain() && inst.id_at(0) == Ok(variable) {
            inst.result_type = Some(pointer.0);
            elements.insert(inst.id()?);
        } else if inst.op() == Op::Store && inst.id_at(0).is_in(&elements) {
            let is_culled = code.value(Op::INotEqual, boolean, ids([inst.id_at(1)?, zero]));
            inst.operands = ids([inst.id_at(0)?, is_culled]);
        }
        Ok(Some(inst))
    })
}
