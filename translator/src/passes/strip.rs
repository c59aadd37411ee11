//! Takes out what does not change a shader's results.

use hashbrown::HashSet;
use rspirv::dr::Instruction;
use rspirv::spirv::Op;

use crate::spirv::{HasId, Id, Inst, Lookup, Spirv};

const PRINTF: &str = "NonSemantic.DebugPrintf";
const BREAK: &str = "NonSemantic.DebugBreak";

/// Removes names, source text, lines and debug information. `debugPrintf` stays.
pub fn debug(spirv: &mut Spirv) {
    descriptions(spirv);
    retain(spirv, |inst| !matches!(inst.op(), Op::Line | Op::NoLine));
    let globals = spirv.types_global_values.iter();
    let used: HashSet<Id> = spirv.body().chain(globals).flat_map(Inst::ids).collect();
    spirv.edit(|module| {
        module.debug_string_source.retain(|inst| inst.id().is_in(&used));
        module.debug_names.clear();
        module.debug_module_processed.clear();
    });
}

/// Removes the instructions that only Vulkan's tools read. Returns whether any was a `debugPrintf`.
pub fn non_semantic(spirv: &mut Spirv) -> bool {
    let sets = spirv.instruction_sets(PRINTF);
    let prints = spirv.body().any(|inst| is_from(inst, &sets));
    remove_sets(spirv, |name| name.starts_with("NonSemantic.") || name.contains("DebugInfo"));
    prints
}

/// Removes the instruction sets that describe the code and do nothing. The optimiser does not
/// know their newer versions, and crashes once it has removed something that they name.
pub fn descriptions(spirv: &mut Spirv) {
    remove_sets(spirv, |name| {
        name.contains("DebugInfo")
            || name.starts_with("NonSemantic.") && ![PRINTF, BREAK].contains(&name)
    });
}

fn is_from(inst: &Instruction, sets: &[Id]) -> bool {
    matches!(inst.op(), Op::ExtInst | Op::ExtInstWithForwardRefsKHR) && inst.id_at(0).is_in(sets)
}

fn remove_sets(spirv: &mut Spirv, is_unwanted: impl Fn(&str) -> bool) {
    let is_unwanted = |set: &&Instruction| set.string_at(0).is_ok_and(&is_unwanted);
    let sets =
        Vec::from_iter(spirv.ext_inst_imports.iter().filter(is_unwanted).flat_map(HasId::id));
    if sets.is_empty() {
        return;
    }
    retain(spirv, |inst| !is_from(inst, &sets));
    spirv.edit(|module| module.ext_inst_imports.retain(|inst| !inst.id().is_in(&sets)));
    if spirv.instruction_sets("NonSemantic.").is_empty() {
        let unneeded = ["SPV_KHR_non_semantic_info", "SPV_KHR_relaxed_extended_instruction"];
        spirv.remove_extensions(|name| unneeded.contains(&name));
    }
}

fn retain(spirv: &mut Spirv, keep: impl Fn(&Instruction) -> bool) {
    spirv.edit(|module| module.types_global_values.retain(&keep));
    let blocks = spirv.functions_mut().iter_mut().flat_map(|function| &mut function.blocks);
    blocks.for_each(|block| block.instructions.retain(&keep));
}
