//! Leaves one entry point, and the functions that it calls.

use std::collections::{HashMap, HashSet};

use rspirv::dr::Operand;
use rspirv::spirv::Op;

use crate::diagnostic::Result;
use crate::front::stage_of;
use crate::spirv::{Inst, Spirv};
use crate::{Diagnostic, Entry};

pub fn run(spirv: &mut Spirv, entry: &Entry) -> Result<()> {
    let module = &mut spirv.module;
    module.entry_points.retain(|inst| {
        let stage = match inst.operands.first() {
            Some(&Operand::ExecutionModel(model)) => stage_of(model),
            _ => None,
        };
        stage == Some(entry.stage) && inst.string_at(2) == entry.name
    });
    let Some(function) = module.entry_points.first().map(|inst| inst.id_at(1)) else {
        let Entry { name, stage } = entry;
        return Err(Diagnostic::error(format!("there is no {stage} entry point `{name}`")).into());
    };
    module.execution_modes.retain(|mode| mode.id_at(0) == function);

    let by_id: HashMap<_, _> = module.functions.iter().map(|f| (f.def_id(), f)).collect();
    let mut called = HashSet::new();
    let mut pending = vec![Some(function)];
    while let Some(id) = pending.pop() {
        if called.insert(id)
            && let Some(function) = by_id.get(&id)
        {
            let calls = function.all_inst_iter().filter(|inst| inst.op() == Op::FunctionCall);
            pending.extend(calls.map(|call| Some(call.id_at(0))));
        }
    }
    module.functions.retain(|function| called.contains(&function.def_id()));
    Ok(())
}
