//! Writes the locations and tessellation modes that linking chose into a stage's module.

use std::collections::BTreeMap;

use rspirv::dr::Operand;
use rspirv::spirv::{Decoration, Op, StorageClass};

use crate::diagnostic::Result;
use crate::link::{Linkage, Semantic};
use crate::spirv::{Id, Spirv, effect, literal};

/// Also removes from `semantics` the varyings that must be named by their locations.
pub fn run(
    spirv: &mut Spirv,
    linkage: &Linkage,
    semantics: &mut BTreeMap<Id, String>,
) -> Result<()> {
    let mut listed: Vec<Id> = spirv.interface().collect();
    listed.retain(|&variable| {
        let ports = match spirv.class_of(variable) {
            Some(StorageClass::Input) => &linkage.inputs,
            _ => &linkage.outputs,
        };
        let has_location = spirv.has(variable, Decoration::Location);
        let semantic = semantics.get(&variable).filter(|_| has_location);
        let planned = semantic.and_then(|text| ports.locations.get(&Semantic::parse(text)));
        let Some(&location) = planned else { return true };
        if ports.named_by_location {
            semantics.remove(&variable);
        }
        let Some(location) = location else { return false };
        spirv.decorate(variable, Decoration::Location, &[literal(location)]);
        true
    });
    spirv.set_interface(listed);

    let entry = Operand::from(spirv.entry_function()?);
    for mode in &linkage.modes {
        let operands = [Some(entry.clone()), mode.kind().map(Operand::from), mode.1.map(literal)];
        let inst = effect(Op::ExecutionMode, operands.into_iter().flatten().collect());
        if !spirv.execution_modes.contains(&inst) {
            spirv.edit(|module| module.execution_modes.push(inst));
        }
    }
    Ok(())
}
