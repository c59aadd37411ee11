//! Takes out what does not change a shader's results.

use hashbrown::HashSet;
use rspirv::dr::Instruction;
use rspirv::spirv::{Op, Word};

use crate::spirv::{Inst, Spirv};

const PRINTF: &str = "NonSemantic.DebugPrintf";

/// Removes names, source text, lines and debug information. `debugPrintf` stays.
pub fn debug(spirv: &mut Spirv) {
    debug_info(spirv);
    retain(spirv, |inst| !matches!(inst.op(), Op::Line | Op::NoLine));
    let globals = spirv.module.types_global_values.iter();
    let used: HashSet<Word> = spirv.body().chain(globals).flat_map(Inst::ids).collect();
    let module = &mut spirv.module;
    module.debug_string_source.retain(|inst| used.contains(&inst.id()));
    module.debug_names.clear();
    module.debug_module_processed.clear();
    spirv.reindex();
}

/// Removes the instructions that only Vulkan's tools read. Returns whether any was a `debugPrintf`.
pub fn non_semantic(spirv: &mut Spirv) -> bool {
    let sets = spirv.instruction_sets(PRINTF);
    let prints = spirv.body().any(|inst| is_from(inst, &sets));
    debug_info(spirv);
    remove_sets(spirv, "NonSemantic.");
    prints
}

fn debug_info(spirv: &mut Spirv) {
    for prefix in ["NonSemantic.Shader.DebugInfo", "OpenCL.DebugInfo", "DebugInfo"] {
        remove_sets(spirv, prefix);
    }
}

fn is_from(inst: &Instruction, sets: &[Word]) -> bool {
    matches!(inst.op(), Op::ExtInst | Op::ExtInstWithForwardRefsKHR)
        && sets.contains(&inst.id_at(0))
}

fn remove_sets(spirv: &mut Spirv, prefix: &str) {
    let sets = spirv.instruction_sets(prefix);
    if sets.is_empty() {
        return;
    }
    retain(spirv, |inst| !is_from(inst, &sets));
    spirv.module.ext_inst_imports.retain(|inst| !sets.contains(&inst.id()));
    if spirv.instruction_sets("NonSemantic.").is_empty() {
        let unneeded = ["SPV_KHR_non_semantic_info", "SPV_KHR_relaxed_extended_instruction"];
        spirv.module.extensions.retain(|inst| !unneeded.contains(&inst.string_at(0)));
    }
    spirv.reindex();
}

fn retain(spirv: &mut Spirv, keep: impl Fn(&Instruction) -> bool) {
    spirv.module.types_global_values.retain(&keep);
    let blocks = spirv.module.functions.iter_mut().flat_map(|function| &mut function.blocks);
    blocks.for_each(|block| block.instructions.retain(&keep));
}
