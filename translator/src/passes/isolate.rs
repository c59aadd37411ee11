//! Leaves one entry point, and the functions that it calls.

use hashbrown::{HashMap, HashSet};
use rspirv::dr::{Module, Operand};
use rspirv::spirv::Op;

use crate::diagnostic::Result;
use crate::spirv::{HasId, Inst, Lookup, Spirv, stage_of};
use crate::{Diagnostic, Entry};

pub fn run(spirv: &mut Spirv, entry: &Entry) -> Result<()> {
    spirv.edit(|module| keep_only(module, entry))
}

fn keep_only(module: &mut Module, entry: &Entry) -> Result<()> {
    module.entry_points.retain(|inst| {
        let stage = match inst.operands.first() {
            Some(&Operand::ExecutionModel(model)) => stage_of(model),
            _ => None,
        };
        stage == Some(entry.stage) && inst.string_at(2) == Ok(&entry.name)
    });
    let Some(function) = module.entry_points.first().and_then(|inst| inst.id_at(1).ok()) else {
        let Entry { name, stage } = entry;
        return Err(Diagnostic::error(format!("there is no {stage} entry point `{name}`")).into());
    };
    module.execution_modes.retain(|mode| mode.id_at(0) == Ok(function));

    let by_id: HashMap<_, _> =
        module.functions.iter().filter_map(|f| Some((f.id().ok()?, f))).collect();
    let mut called = HashSet::new();
    let mut pending = vec![function];
    while let Some(id) = pending.pop() {
        if called.insert(id)
            && let Some(function) = by_id.get(&id)
        {
            let calls = function.all_inst_iter().filter(|inst| inst.op() == Op::FunctionCall);
            pending.extend(calls.flat_map(|call| call.id_at(0)));
        }
    }
    drop(by_id);
    module.functions.retain(|function| function.id().is_in(&called));
    Ok(())
}
