//! Removes the globals that the entry point does not use, with their names and decorations, and
//! lists what is left in its interface. It is cheap, so it runs with the optimiser off too.

use hashbrown::{HashMap, HashSet};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{BuiltIn, Op, StorageClass, Word};

use crate::spirv::{Inst, Spirv};

/// `keep` names variables that stay although nothing uses them. Outputs always do, since the next
/// stage may declare them, and so do payloads.
pub fn run(spirv: &mut Spirv, keep: &HashSet<Word>) {
    drop_idle_reads(spirv);
    let live = live_ids(spirv, keep);
    detach_debug_info(spirv, &live);
    let debug_info = spirv.module.types_global_values.iter().filter(|inst| is_debug_info(inst));
    let live = spirv.with_parts(debug_info.map(Inst::id).chain(live));
    list_interface(spirv, &live);

    let module = &mut spirv.module;
    module.types_global_values.retain(|inst| match inst.op() {
        Op::TypeForwardPointer => live.contains(&inst.id_at(0)),
        _ => inst.result_id.is_none_or(|id| live.contains(&id)),
    });
    module.annotations.retain(|inst| inst.ids().all(|id| live.contains(&id)));
    module.debug_names.retain(|inst| live.contains(&inst.id_at(0)));
    spirv.reindex();
}

/// Reads of inputs whose value goes nowhere, as glslang writes for `gl_SubgroupLtMask;`.
fn drop_idle_reads(spirv: &mut Spirv) {
    let is_input = |inst: &&Instruction| inst.class() == Some(StorageClass::Input);
    let mut reads: HashSet<Word> = spirv.variables().filter(is_input).map(Inst::id).collect();
    let mut uses = HashMap::<Word, u32>::new();
    for inst in spirv.body() {
        let passes_on = matches!(inst.op(), Op::Load | Op::CompositeExtract | Op::VectorShuffle);
        if (passes_on || inst.is_access_chain()) && reads.contains(&inst.id_at(0)) {
            reads.insert(inst.id());
        }
        inst.ids().for_each(|id| *uses.entry(id).or_default() += 1);
    }
    let blocks = spirv.module.functions.iter_mut().flat_map(|function| &mut function.blocks);
    for block in blocks.rev() {
        block.instructions.reverse();
        block.instructions.retain(|inst| {
            let idle = reads.contains(&inst.id()) && uses.get(&inst.id()).is_none_or(|&n| n == 0);
            for id in inst.ids().filter(|_| idle) {
                uses.entry(id).and_modify(|count| *count -= 1);
            }
            !idle
        });
        block.instructions.reverse();
    }
}

fn live_ids(spirv: &Spirv, keep: &HashSet<Word>) -> HashSet<Word> {
    let module = &spirv.module;
    let listed: HashSet<Word> = spirv.interface().collect();
    let stays = |variable: &Instruction| match variable.class() {
        _ if keep.contains(&variable.id()) => true,
        Some(
            StorageClass::Input
            | StorageClass::Uniform
            | StorageClass::UniformConstant
            | StorageClass::StorageBuffer
            | StorageClass::PushConstant
            | StorageClass::Private
            | StorageClass::Workgroup,
        ) => false,
        class => listed.contains(&variable.id()) || !must_be_listed(spirv, class),
    };
    let fixed = module.types_global_values.iter().filter(|inst| match inst.op() {
        Op::Variable | Op::UntypedVariableKHR => stays(inst),
        _ => spirv.builtin(inst.id()) == Some(BuiltIn::WorkgroupSize),
    });
    let code = module.functions.iter().flat_map(|function| function.all_inst_iter());
    let code = code.chain(&module.execution_modes);
    let in_code = code.flat_map(|inst| inst.ids().chain(inst.result_type).chain(inst.result_id));
    let in_decorations = module.annotations.iter().flat_map(|inst| inst.ids().skip(1));
    let constants = in_decorations.filter(|&id| spirv.class_of(id).is_none());
    spirv.with_parts(fixed.map(Inst::id).chain(in_code).chain(constants))
}

fn must_be_listed(spirv: &Spirv, class: Option<StorageClass>) -> bool {
    spirv.version() >= (1, 4) || matches!(class, Some(StorageClass::Input | StorageClass::Output))
}

fn is_debug_info(global: &Instruction) -> bool {
    matches!(global.op(), Op::ExtInst | Op::ExtInstWithForwardRefsKHR)
}

/// Debug information must not keep a variable alive, so it says `DebugInfoNone` instead.
fn detach_debug_info(spirv: &mut Spirv, live: &HashSet<Word>) {
    if !spirv.module.types_global_values.iter().any(is_debug_info) {
        return;
    }
    let dead: HashSet<Word> =
        spirv.variables().map(Inst::id).filter(|id| !live.contains(id)).collect();
    for mut inst in std::mem::take(&mut spirv.module.types_global_values) {
        if is_debug_info(&inst) && inst.ids().any(|id| dead.contains(&id)) {
            let none = spirv.new_id();
            let operands = vec![Operand::IdRef(inst.id_at(0)), Operand::LiteralExtInstInteger(0)];
            let declaration = Instruction::new(Op::ExtInst, inst.result_type, Some(none), operands);
            spirv.module.types_global_values.push(declaration);
            let ids = inst.operands.iter_mut().filter_map(Operand::id_ref_any_mut);
            ids.filter(|id| dead.contains(&**id)).for_each(|id| *id = none);
        }
        spirv.module.types_global_values.push(inst);
    }
    spirv.reindex();
}

fn list_interface(spirv: &mut Spirv, live: &HashSet<Word>) {
    let globals = spirv.module.types_global_values.iter();
    let variables =
        globals.filter(|inst| matches!(inst.op(), Op::Variable | Op::UntypedVariableKHR));
    let added = variables.filter(|inst| must_be_listed(spirv, inst.class())).map(Inst::id);
    let mut seen = HashSet::new();
    let listed: Vec<_> = spirv
        .interface()
        .chain(added)
        .filter(|&id| live.contains(&id) && seen.insert(id))
        .collect();
    spirv.set_interface(listed);
}
