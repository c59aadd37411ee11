//! SPIRV-Cross declares a local ray query where it is first used, which may be in a branch that a
//! later use is outside. A private one is declared at the start of the entry point.

use std::collections::BTreeMap;

use rspirv::spirv::{Op, StorageClass};

use crate::diagnostic::Result;
use crate::spirv::{HasId, Id, Inst, Shape, Spirv, rewrite};

pub fn make_private(spirv: &mut Spirv) -> Result<()> {
    if !spirv.has_op(Op::RayQueryInitializeKHR) {
        return Ok(());
    }
    let mut moved = BTreeMap::<Id, Id>::new();
    rewrite(spirv, |code, mut inst| {
        let content = code.spirv.pointee(inst.ty());
        if inst.op() == Op::Variable
            && code.spirv.shape(code.spirv.innermost(content)) == Shape::RayQuery
        {
            moved.insert(
                inst.id()?,
                code.spirv.add_variable(StorageClass::Private, content?, "bake_query"),
            );
            return Ok(None);
        }
        inst.replace_ids(|id| moved.get(&id).copied().unwrap_or(id));
        Ok(Some(inst))
    })?;
    spirv.set_interface(Vec::from_iter(spirv.interface().chain(moved.into_values())));
    Ok(())
}
