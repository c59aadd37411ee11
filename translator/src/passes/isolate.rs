//! Leaves one entry point, and the functions that it calls.

use crate::diagnostic::Result;
use crate::spirv::{HasId, Inst, Lookup, Spirv, callees, is_entry_point, reachable};
use crate::{Diagnostic, Entry};

pub fn run(spirv: &mut Spirv, Entry { name, stage }: &Entry) -> Result<()> {
    let is_wanted = |inst: &_| is_entry_point(inst, name, *stage);
    let found = spirv.entry_points.iter().find(|inst| is_wanted(inst));
    let Some(function) = found.and_then(|inst| inst.id_at(1).ok()) else {
        return Err(Diagnostic::error(format!("there is no {stage} entry point `{name}`")).into());
    };
    let functions = spirv.functions_by_id();
    let called = reachable([function], |id| Some(callees(functions.get(&id)?)));
    drop(functions);
    spirv.edit(|module| {
        module.entry_points.retain(is_wanted);
        module.execution_modes.retain(|mode| mode.id_at(0) == Ok(function));
        module.functions.retain(|function| function.id().is_in(&called));
    });
    Ok(())
}
