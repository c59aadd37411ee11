//! Finds what runs inside loops, also by way of calls.

use hashbrown::{HashMap, HashSet};
use rspirv::dr::{Function, Instruction};
use rspirv::spirv::Op;

use crate::spirv::{HasId, Id, Inst, Lookup, Spirv, callees, reachable};

pub fn are_nested(spirv: &Spirv) -> bool {
    any_holds(spirv, |inst| inst.op() == Op::LoopMerge)
}

/// Whether blocks must stay as they are, since a loop has a wave operation.
///
/// Merging blocks makes the code before a loop's only `break` its merge block, where the lanes of
/// every turn have met. SPIRV-Tools refrains only under `SPV_KHR_maximal_reconvergence`, and that
/// extension turns several of its other passes off.
///
/// ```text
/// for (;;) { if (c) { wave(); break; } }  must not become  for (;;) { if (c) break; } wave();
/// ```
pub fn hold_waves(spirv: &Spirv) -> bool {
    any_holds(spirv, |inst| inst.is_wave())
}

fn any_holds(spirv: &Spirv, wanted: impl Fn(&Instruction) -> bool) -> bool {
    let functions = &spirv.functions;
    let (mut callers, mut pending) = (HashMap::<Id, Vec<Id>>::new(), Vec::new());
    for (function, id) in functions.iter().filter_map(|it| Some((it, it.id().ok()?))) {
        callees(function).for_each(|callee| callers.entry(callee).or_default().push(id));
        pending.extend(function.all_inst_iter().any(&wanted).then_some(id));
    }
    let holders = reachable(pending, |id| Some(callers.get(&id)?.iter().copied()));
    let runs = |inst: &Instruction| {
        wanted(inst) || inst.op() == Op::FunctionCall && inst.id_at(0).is_in(&holders)
    };
    let mut at_risk = functions.iter().filter(|it| it.id().is_in(&holders));
    at_risk.any(|function| any_in_a_loop(function, runs))
}

fn any_in_a_loop(function: &Function, wanted: impl Fn(&Instruction) -> bool) -> bool {
    let blocks: HashMap<_, _> =
        function.blocks.iter().filter_map(|it| Some((it.id().ok()?, &it.instructions))).collect();
    function.blocks.iter().any(|header| {
        let merge = header.instructions.iter().rfind(|inst| inst.op() == Op::LoopMerge);
        let Some(merge) = merge else { return false };
        let mut seen: HashSet<Id> = merge.id_at(0).into_iter().collect();
        let mut pending = vec![&header.instructions];
        while let Some(block) = pending.pop() {
            if block.iter().any(|inst| !std::ptr::eq(inst, merge) && wanted(inst)) {
                return true;
            }
            let next = block.last().into_iter().flat_map(Inst::ids).filter(|&id| seen.insert(id));
            pending.extend(next.filter_map(|id| blocks.get(&id).copied()));
        }
        false
    })
}
