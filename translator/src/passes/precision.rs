//! Takes `RelaxedPrecision` off arithmetic that is given a full-precision value.
//!
//! The optimiser merges a `highp` operation into the `mediump` one that uses it, and the result
//! stays relaxed. A driver would then round the `highp` operand:
//!
//! ```text
//! relaxed((a - 4096.0) + 0.5)   ->   relaxed(a - 4095.5)   ->   a - 4095.5
//! ```

use hashbrown::HashSet;
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, Op};

use crate::spirv::{HasId, Id, Inst, Lookup, Spirv};

pub fn run(spirv: &mut Spirv) {
    if !spirv.decorates_any(Decoration::RelaxedPrecision) {
        return;
    }
    let is_relaxed = |id: Id| spirv.has(id, Decoration::RelaxedPrecision);
    let takes_wide_value = |inst: &&Instruction| {
        let first = match inst.op() {
            Op::ExtInst => 1,
            op if (Op::SNegate as u32..=Op::Dot as u32).contains(&(op as u32)) => 0,
            _ => return false,
        };
        inst.ids().skip(first).any(|id| !spirv.has_global(id) && !is_relaxed(id))
    };
    let wide = spirv.body().filter(takes_wide_value).flat_map(HasId::id);
    let wide: HashSet<Id> = wide.filter(|&id| is_relaxed(id)).collect();
    if !wide.is_empty() {
        let relaxed = Operand::Decoration(Decoration::RelaxedPrecision);
        let goes =
            |it: &Instruction| it.id_at(0).is_in(&wide) && it.operands.get(1) == Some(&relaxed);
        spirv.edit(|module| module.annotations.retain(|it| !goes(it)));
    }
}
