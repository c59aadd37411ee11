//! Finds wave operations that the optimiser would take out of their loops.
//!
//! Merging blocks makes the code before a loop's only `break` its merge block, where the lanes of
//! every turn have met. SPIRV-Tools refrains only under `SPV_KHR_maximal_reconvergence`, and that
//! extension turns several of its other passes off.
//!
//! ```text
//! for (;;) { if (c) { wave(); break; } }  must not become  for (;;) { if (c) break; } wave();
//! ```

use std::collections::{HashMap, HashSet};

use rspirv::dr::{Function, Instruction};
use rspirv::spirv::{Op, Word};

use crate::spirv::{Inst, Spirv};

/// Whether blocks must stay as they are.
pub fn has_any(spirv: &Spirv) -> bool {
    let functions = &spirv.module.functions;
    let mut with_waves = HashSet::new();
    while let Some(found) = functions.iter().find_map(|function| {
        let id = function.def_id().filter(|id| !with_waves.contains(id))?;
        function.all_inst_iter().any(|inst| runs_wave(inst, &with_waves)).then_some(id)
    }) {
        with_waves.insert(found);
    }
    let at_risk = |function: &Function| {
        function.def_id().is_some_and(|id| with_waves.contains(&id))
            && any_in_a_loop(function, |inst| runs_wave(inst, &with_waves))
    };
    functions.iter().any(at_risk)
}

fn runs_wave(inst: &Instruction, with_waves: &HashSet<Word>) -> bool {
    ["Group", "Subgroup"].iter().any(|prefix| inst.class.opname.starts_with(prefix))
        || inst.op() == Op::FunctionCall && with_waves.contains(&inst.id_at(0))
}

fn any_in_a_loop(function: &Function, wanted: impl Fn(&Instruction) -> bool) -> bool {
    let blocks: HashMap<_, _> =
        function.blocks.iter().filter_map(|it| Some((it.label_id()?, &it.instructions))).collect();
    function.blocks.iter().any(|header| {
        let merge = header.instructions.iter().rfind(|inst| inst.op() == Op::LoopMerge);
        let Some(merge) = merge else { return false };
        let mut seen = HashSet::from([merge.id_at(0)]);
        let mut pending = vec![&header.instructions];
        while let Some(block) = pending.pop() {
            if block.iter().any(&wanted) {
                return true;
            }
            let next = block.last().into_iter().flat_map(Inst::ids).filter(|&id| seen.insert(id));
            pending.extend(next.filter_map(|id| blocks.get(&id).copied()));
        }
        false
    })
}
