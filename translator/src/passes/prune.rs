//! Removes the globals that the entry point does not use, with their names and decorations, and
//! lists what is left in its interface. It is cheap, so it runs with the optimiser off too.

use hashbrown::{HashMap, HashSet};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{BuiltIn, Op, StorageClass};

use crate::reflect::Declared;
use crate::spirv::{HasId, Id, Inst, Lookup, Spirv, definition};

/// Prunes all but the buffers whose counters are used. With `keep_inputs`, inputs that are never
/// read stay too, as they do in DXC's signatures.
pub fn tidy(spirv: &mut Spirv, declared: &Declared, keep_inputs: bool) {
    let mut keep = declared.counted_buffers(spirv);
    keep.extend(spirv.interface_in(StorageClass::Input).filter(|_| keep_inputs));
    run(spirv, &keep);
}

/// `keep` names variables that stay although nothing uses them. Outputs always do, since the next
/// stage may declare them, and so do payloads.
pub fn run(spirv: &mut Spirv, keep: &HashSet<Id>) {
    drop_idle_reads(spirv);
    let mut live = live_ids(spirv, keep);
    if spirv.types_global_values.iter().any(is_debug_info) {
        detach_debug_info(spirv, &live);
        let debug_info = spirv.types_global_values.iter().filter(|inst| is_debug_info(inst));
        live = spirv.with_parts(debug_info.flat_map(HasId::id).chain(live));
    }
    list_interface(spirv, &live);

    let stays = |inst: &Instruction| match inst.op() {
        Op::TypeForwardPointer | Op::Name | Op::MemberName => inst.id_at(0).is_in(&live),
        op if op.is_annotation() => inst.ids().all(|id| live.contains(&id)),
        _ => inst.id().ok().is_none_or(|id| live.contains(&id)),
    };
    // Most modules are tidy already, and an edit indexes the module again.
    let sections = [&spirv.types_global_values, &spirv.annotations, &spirv.debug_names];
    if !sections.into_iter().flatten().all(stays) {
        spirv.edit(|module| {
            module.types_global_values.retain(stays);
            module.annotations.retain(stays);
            module.debug_names.retain(stays);
        });
    }
}

/// Removes reads of inputs whose value is unused, as glslang writes for `gl_SubgroupLtMask;`.
fn drop_idle_reads(spirv: &mut Spirv) {
    let mut reads: HashSet<Id> = spirv.variables_in(StorageClass::Input).collect();
    for inst in spirv.body() {
        let passes_on = matches!(inst.op(), Op::Load | Op::CompositeExtract | Op::VectorShuffle);
        if (passes_on || inst.is_access_chain()) && inst.id_at(0).is_in(&reads) {
            reads.extend(inst.id());
        }
    }
    let mut uses = HashMap::<Id, u32>::from_iter(reads.iter().map(|&id| (id, 0)));
    for id in spirv.body().flat_map(Inst::ids) {
        uses.get_mut(&id).into_iter().for_each(|count| *count += 1);
    }
    let blocks = spirv.functions_mut().iter_mut().flat_map(|function| &mut function.blocks);
    for block in blocks.rev() {
        block.instructions.reverse();
        block.instructions.retain(|inst| {
            let idle = inst.id().look_up(&uses) == Some(&0);
            for id in inst.ids().filter(|_| idle) {
                uses.entry(id).and_modify(|count| *count -= 1);
            }
            !idle
        });
        block.instructions.reverse();
    }
}

fn live_ids(spirv: &Spirv, keep: &HashSet<Id>) -> HashSet<Id> {
    let listed: HashSet<Id> = spirv.interface().collect();
    let stays = |variable: &Instruction| match variable.class() {
        _ if variable.id().is_in(keep) => true,
        Some(
            StorageClass::Input
            | StorageClass::Uniform
            | StorageClass::UniformConstant
            | StorageClass::StorageBuffer
            | StorageClass::PushConstant
            | StorageClass::Private
            | StorageClass::Workgroup,
        ) => false,
        class => variable.id().is_in(&listed) || !must_be_listed(spirv, class),
    };
    let fixed = spirv.types_global_values.iter().filter(|inst| match inst.op() {
        Op::Variable | Op::UntypedVariableKHR => stays(inst),
        _ => spirv.builtin(inst.id()) == Some(BuiltIn::WorkgroupSize),
    });
    let code = spirv.functions.iter().flat_map(|function| function.all_inst_iter());
    let code = code.chain(&spirv.execution_modes);
    let in_code = code.flat_map(|inst| inst.ids().chain(inst.ty().map(Id::from)).chain(inst.id()));
    let in_decorations = spirv.annotations.iter().flat_map(|inst| inst.ids().skip(1));
    let constants = in_decorations.filter(|&id| spirv.class_of(id).is_none());
    spirv.with_parts(fixed.flat_map(HasId::id).chain(in_code).chain(constants))
}

fn must_be_listed(spirv: &Spirv, class: Option<StorageClass>) -> bool {
    spirv.version() >= (1, 4) || matches!(class, Some(StorageClass::Input | StorageClass::Output))
}

fn is_debug_info(global: &Instruction) -> bool {
    matches!(global.op(), Op::ExtInst | Op::ExtInstWithForwardRefsKHR)
}

/// Debug information must not keep a variable alive, so it says `DebugInfoNone` instead.
fn detach_debug_info(spirv: &mut Spirv, live: &HashSet<Id>) {
    let dead: HashSet<Id> = spirv.variables().filter(|id| !live.contains(id)).collect();
    let mut globals = Vec::new();
    for mut inst in spirv.types_global_values.clone() {
        let names_dead = is_debug_info(&inst) && inst.ids().any(|id| dead.contains(&id));
        if names_dead && let Ok(ty) = inst.ty() {
            let none = spirv.new_id();
            let operands = vec![inst.operands[0].clone(), Operand::LiteralExtInstInteger(0)];
            globals.push(definition(Op::ExtInst, ty, none, operands));
            inst.replace_ids(|id| if dead.contains(&id) { none } else { id });
        }
        globals.push(inst);
    }
    spirv.edit(|module| module.types_global_values = globals);
}

fn list_interface(spirv: &mut Spirv, live: &HashSet<Id>) {
    let globals = spirv.types_global_values.iter();
    let variables =
        globals.filter(|inst| matches!(inst.op(), Op::Variable | Op::UntypedVariableKHR));
    let added = variables.filter(|inst| must_be_listed(spirv, inst.class())).flat_map(HasId::id);
    let mut seen = HashSet::new();
    let listed = spirv.interface().chain(added).filter(|&id| live.contains(&id) && seen.insert(id));
    spirv.set_interface(Vec::from_iter(listed));
}
