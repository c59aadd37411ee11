//! Runs SPIRV-Tools' passes, with others in place of those that are wrong or slow for a module.

use std::collections::BTreeSet;

use hashbrown::HashMap;
use rspirv::dr::Operand;
use rspirv::spirv::{LoopControl, Op, StorageClass};

use super::schedule::DEAD;
use super::{long_blocks, ssa, strip};
use crate::Version;
use crate::diagnostic::Result;
use crate::spirv::{Id, Inst, Spirv, callees, run_passes};

const SSA: &str = "--ssa-rewrite";
const UNROLL: &str = "--loop-unroll";
pub(super) const INLINE: &str = "--inline-entry-points-exhaustive";

/// These change only a function's variables.
const FOR_LOCALS: [&str; 6] = [
    "--eliminate-local-single-block",
    "--eliminate-local-single-store",
    "--scalar-replacement=0",
    "--convert-local-access-chains",
    "--copy-propagate-arrays",
    SSA,
];

/// These can give a variable to a function that has none.
const MAKE_LOCALS: [&str; 3] = ["--merge-return", INLINE, "--legalize-hlsl"];

/// Blocks times instructions. Several passes cost about that product, which beyond this means
/// seconds or hundreds of megabytes.
const LARGE: u64 = 16 << 20;

/// `flags` are spelt as `spirv-opt` spells them.
pub fn run(spirv: &mut Spirv, vulkan: Version, flags: &[&str]) -> Result<()> {
    let mut flags = flags.to_vec();
    while !flags.is_empty() {
        strip::descriptions(spirv);
        let (is_large, unrolls) = (is_large(spirv), spirv.body().any(asks_to_unroll));
        flags.retain(|&it| it != UNROLL || unrolls);
        drop_idle(&mut flags, spirv);
        let has_own_ssa = is_large || spirv.has_op(Op::LoopMerge);
        let last = flags.iter().position(|&it| it == SSA && has_own_ssa || it == UNROLL);
        let now = Vec::from_iter(flags.drain(..last.map_or(flags.len(), |last| last + 1)));
        let promotes = has_own_ssa && now.last() == Some(&SSA);
        let now = now[..now.len() - usize::from(promotes)].iter();
        let now =
            Vec::from_iter(now.filter_map(|&it| if is_large { cheaper(it) } else { Some(it) }));
        if now.contains(&INLINE) {
            long_blocks::split(spirv)?;
        }
        if !now.is_empty() {
            let mut optimised = Spirv::load(&run_passes(&spirv.words(), vulkan, &now)?)?;
            // The passes lower the bound, and a new id must never be that of a declared variable.
            optimised.keep_ids_of(spirv);
            // Folding a conversion can make a narrow constant in a module that may only store such numbers.
            let constants =
                optimised.types_global_values.iter().filter(|it| it.op() == Op::Constant);
            let types = BTreeSet::from_iter(constants.flat_map(Inst::ty));
            types.into_iter().for_each(|ty| optimised.require_arithmetic(ty));
            *spirv = optimised;
        }
        if promotes {
            ssa::run(spirv)?;
        }
    }
    Ok(())
}

/// Drops the passes for variables of which the module has none, up to a pass that can make some.
fn drop_idle(flags: &mut Vec<&str>, spirv: &Spirv) {
    let has_privates = spirv.variables_in(StorageClass::Private).next().is_some();
    let mut has_locals = has_privates || spirv.has_op(Op::Variable);
    flags.retain(|flag| {
        has_locals |= MAKE_LOCALS.contains(flag);
        match *flag {
            "--private-to-local" => has_privates,
            _ => has_locals || !FOR_LOCALS.contains(flag),
        }
    });
    flags.dedup_by(|a, b| [*a, *b] == [DEAD; 2]);
}

/// What a large module gets in place of a pass.
fn cheaper(flag: &str) -> Option<&str> {
    match flag {
        "--redundancy-elimination" => Some("--local-redundancy-elimination"),
        "--eliminate-dead-inserts" | "--if-conversion" => None,
        flag => Some(flag),
    }
}

fn asks_to_unroll(inst: &rspirv::dr::Instruction) -> bool {
    matches!(inst.operands.get(2), Some(Operand::LoopControl(it)) if it.contains(LoopControl::UNROLL))
}

/// Whether a function would be above [`LARGE`] once every call is inlined.
fn is_large(spirv: &Spirv) -> bool {
    let functions = spirv.functions_by_id();
    let mut sizes = HashMap::<Id, [u64; 2]>::new();
    let mut pending = Vec::from_iter(spirv.entry_function().map(|id| (id, false)));
    while let Some((id, has_callees)) = pending.pop() {
        let Some(function) = functions.get(&id) else { continue };
        let callees = callees(function);
        if has_callees {
            let own = [function.blocks.len() - 1, function.all_inst_iter().count()];
            let add = |a: [u64; 2], b: &[u64; 2]| [0, 1].map(|at| a[at].saturating_add(b[at]));
            let all = callees.filter_map(|id| sizes.get(&id)).fold(own.map(|it| it as u64), add);
            sizes.insert(id, all);
        } else if !sizes.contains_key(&id) && !function.blocks.is_empty() {
            sizes.insert(id, [0; 2]);
            pending.push((id, true));
            pending.extend(callees.map(|callee| (callee, false)));
        }
    }
    sizes.values().any(|[blocks, instructions]| blocks.saturating_mul(*instructions) > LARGE)
}
