//! In MSL a buffer's structures hold C arrays, which SPIRV-Cross cannot copy into a temporary. So
//! their elements are taken straight from the structure.
//!
//! ```text
//! %array = OpCompositeExtract %floats %whole 1
//! %x = OpCompositeExtract %float %array 0      ->  %x = OpCompositeExtract %float %whole 1 0
//! ```

use hashbrown::HashMap;
use rspirv::dr::Operand;
use rspirv::spirv::Op;

use crate::diagnostic::Result;
use crate::spirv::{HasId, Id, Inst, Lookup, Shape, Spirv, rewrite};

pub fn run(spirv: &mut Spirv) -> Result<()> {
    let mut arrays = HashMap::<Id, Vec<Operand>>::new();
    rewrite(spirv, |code, mut inst| {
        if inst.op() == Op::CompositeExtract {
            if let Some(path) = inst.id_at(0).look_up(&arrays) {
                inst.operands.splice(..1, path.iter().cloned());
            }
            if matches!(code.spirv.shape(inst.ty()), Shape::Array { .. }) {
                arrays.insert(inst.id()?, inst.operands.clone());
            }
        }
        Ok(Some(inst))
    })?;
    if arrays.is_empty() {
        return Ok(());
    }
    let used = spirv.used();
    rewrite(spirv, |_, inst| {
        let is_dead = inst.id().is_in(&arrays) && !inst.id().is_in(&used);
        Ok((!is_dead).then_some(inst))
    })
}
