//! Uses each pointer in place of its copies, which compilers make to mark it `NonUniform`.
//! SPIRV-Cross dereferences the copy of an access chain once too often.

use hashbrown::HashMap;
use rspirv::dr::Instruction;
use rspirv::spirv::Op;

use crate::diagnostic::Result;
use crate::spirv::{HasId, Id, Inst, Lookup, Spirv, rewrite};

pub fn run(spirv: &mut Spirv) -> Result<()> {
    let is_copy = |it: &&Instruction| it.op() == Op::CopyObject && spirv.pointee(it.ty()).is_ok();
    let mut originals = HashMap::<Id, Id>::new();
    for copy in spirv.body().filter(is_copy) {
        let source = copy.id_at(0)?;
        originals.insert(copy.id()?, originals.get(&source).copied().unwrap_or(source));
    }
    if originals.is_empty() {
        return Ok(());
    }
    rewrite(spirv, |_, mut inst| {
        inst.replace_ids(|id| originals.get(&id).copied().unwrap_or(id));
        Ok((!inst.id().is_in(&originals)).then_some(inst))
    })
}
