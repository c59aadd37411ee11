//! The optimiser's passes: those of `-O`, less the ones that would find nothing to do in a module,
//! or only what another one also does. Each pass analyses the module anew, so that an idle one costs
//! nearly as much as a busy one.

use rspirv::spirv::{Op, StorageClass};

use super::loops;
use crate::spirv::{Inst, Shape, Spirv};

#[derive(Clone, Copy)]
enum When {
    Always,
    Calls,
    /// More than one block in a function, or calls, whose inlining makes them.
    Branches,
    /// Variables that hold arrays, structures or matrices, or loops, whose unrolling frees others.
    Deep,
    /// [`Branches`](Self::Branches) or [`Deep`](Self::Deep). In one block of plain values, the passes
    /// around these do their work.
    Intricate,
    /// [`Branches`](Self::Branches), unless a loop has a wave operation.
    Merging,
}

/// Folds the expressions of specialisation constants that were just frozen.
pub const FOLD: &str = "--fold-spec-const-op-composite";
pub(super) const DEAD: &str = "--eliminate-dead-code-aggressive";

const PASSES: &[(When, &[&str])] = &[
    (When::Calls, &["--wrap-opkill"]),
    (When::Branches, &["--eliminate-dead-branches", "--merge-return"]),
    (When::Calls, &["--inline-entry-points-exhaustive", "--eliminate-dead-functions", DEAD]),
    (
        When::Always,
        &["--private-to-local", "--eliminate-local-single-block", "--eliminate-local-single-store"],
    ),
    (When::Deep, &[DEAD, "--scalar-replacement=0"]),
    (When::Always, &["--convert-local-access-chains", "--eliminate-local-single-block"]),
    (When::Intricate, &["--eliminate-local-single-store"]),
    (When::Always, &[DEAD]),
    (When::Branches, &["--ssa-rewrite"]),
    (When::Intricate, &["--ccp"]),
    (When::Deep, &[DEAD, "--loop-unroll"]),
    (When::Branches, &["--eliminate-dead-branches"]),
    (
        When::Always,
        &["--redundancy-elimination", "--combine-access-chains", "--simplify-instructions"],
    ),
    (
        When::Deep,
        &[
            "--scalar-replacement=0",
            "--convert-local-access-chains",
            "--eliminate-local-single-block",
            "--eliminate-local-single-store",
            DEAD,
            "--ssa-rewrite",
        ],
    ),
    (When::Always, &["--vector-dce", "--eliminate-dead-inserts"]),
    (When::Branches, &["--eliminate-dead-branches"]),
    (When::Intricate, &["--simplify-instructions"]),
    (When::Branches, &["--if-conversion"]),
    (When::Deep, &["--copy-propagate-arrays"]),
    (When::Always, &["--reduce-load-size", DEAD]),
    (When::Merging, &["--merge-blocks"]),
    (When::Intricate, &["--redundancy-elimination"]),
    (When::Branches, &["--eliminate-dead-branches"]),
    (When::Merging, &["--merge-blocks"]),
    (When::Intricate, &["--simplify-instructions"]),
];

/// Inlines every call, and turns the variables that this frees into values.
pub const INLINE: [&str; 10] = [
    "--remove-dont-inline",
    "--wrap-opkill",
    "--eliminate-dead-branches",
    "--merge-return",
    "--inline-entry-points-exhaustive",
    "--eliminate-dead-functions",
    "--private-to-local",
    "--eliminate-local-single-block",
    "--eliminate-local-single-store",
    "--ssa-rewrite",
];

/// The passes of `--legalize-hlsl`, less the one that places interlocks, which has no flag.
const LEGALISER: [&str; 27] = [
    "--wrap-opkill",
    "--eliminate-dead-branches",
    "--merge-return",
    "--inline-entry-points-exhaustive",
    "--eliminate-dead-functions",
    "--private-to-local",
    "--fix-storage-class",
    "--eliminate-local-single-block",
    "--eliminate-local-single-store",
    DEAD,
    "--scalar-replacement=0",
    "--eliminate-local-single-block",
    "--eliminate-local-single-store",
    DEAD,
    "--ssa-rewrite",
    DEAD,
    "--ccp",
    "--loop-unroll",
    "--eliminate-dead-branches",
    "--simplify-instructions",
    DEAD,
    "--copy-propagate-arrays",
    "--vector-dce",
    "--eliminate-dead-inserts",
    "--reduce-load-size",
    DEAD,
    "--remove-unused-interface-variables",
];

/// The passes after which no resource is held in a variable or passed to a function.
pub fn legaliser_flags(spirv: &Spirv) -> Vec<&'static str> {
    let has_interlocks = spirv.has_op(Op::BeginInvocationInterlockEXT);
    match has_interlocks {
        // The second round takes what unrolling has freed, and so leaves the third no variable.
        true => [&LEGALISER[..], &LEGALISER, &["--legalize-hlsl"]].concat(),
        false => [&LEGALISER[..], &["--interpolate-fixup", "--fix-opextinst-opcodes"]].concat(),
    }
}

pub fn optimiser_flags(spirv: &Spirv) -> Vec<&'static str> {
    let functions = &spirv.functions;
    // Some passes leave a module alone if they do not know its extensions, and later ones make up for it.
    let calls = functions.len() > 1 || !spirv.extensions.is_empty();
    let branches = calls || functions.iter().any(|function| function.blocks.len() > 1);
    let is_deep_variable = |inst: &rspirv::dr::Instruction| {
        let Shape::Pointer { pointee, .. } = spirv.shape(inst.ty()) else { return false };
        matches!(inst.class(), Some(StorageClass::Function | StorageClass::Private))
            && !matches!(spirv.shape(pointee), Shape::Scalar(_) | Shape::Vector { .. })
    };
    let all = spirv.body().chain(&spirv.types_global_values);
    let mut variables = all.filter(|inst| inst.op() == Op::Variable);
    let deep = spirv.has_op(Op::LoopMerge) || variables.any(is_deep_variable);
    let merging = branches && !loops::hold_waves(spirv);
    let is_wanted = |when| match when {
        When::Always => true,
        When::Calls => calls,
        When::Branches => branches,
        When::Deep => deep,
        When::Intricate => branches || deep,
        When::Merging => merging,
    };
    let wanted = PASSES.iter().filter(|(when, _)| is_wanted(*when));
    wanted.flat_map(|(_, flags)| *flags).copied().collect()
}
