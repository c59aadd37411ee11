//! glslang folds `asint` and `asuint` as if the constant were a `float`, and `asfloat` as if it
//! were an integer. Any other constant gives garbage: `asuint(7u)` is 0.

use bake_interface::Scalar::{F32, I32, U32};
use rspirv::dr::Instruction;
use rspirv::spirv::Op;

use super::needs_dxc_or;
use super::probe::{Probe, first_suspect};
use crate::diagnostic::Result;
use crate::spirv::{Inst, Spirv};

pub(super) fn check(probe: &Probe) -> Result<()> {
    let Probe { code, preprocessed, .. } = probe;
    let is_cast = |&at: &usize| match [0, 1, 2, 3].map(|next| code.at(at + next)) {
        // A float spelt in hexadecimal is common and right, and may stand where no probe can.
        ["asfloat", "(", bits, ")"] if bits.starts_with("0x") => false,
        ["asfloat" | "asint" | "asuint", "(", ..] => code.arguments(at + 1).len() == 1,
        _ => false,
    };
    let calls = Vec::from_iter(code.indices().filter(is_cast));
    let is_suspect = |calls: &[usize]| {
        // In a group, one cast that is right can hide the constant that it gives to another.
        let count =
            |spirv| constant_casts(spirv).filter(|&is_right| calls.len() > 1 || !is_right).count();
        let unfolded = probe.unfolded(calls, "");
        unfolded.as_ref().is_none_or(|unfolded| count(unfolded) > count(probe.spirv))
    };
    let Some(at) = first_suspect(&calls, &is_suspect) else { return Ok(()) };
    let what = format!("`{}` of this constant", code.at(at));
    let error = needs_dxc_or(&what, "write the value itself or a plain cast");
    Err(preprocessed.place_at(error, code.tokens[at].start).into())
}

/// For each bit cast of a constant, whether glslang would fold it rightly.
fn constant_casts(spirv: &Spirv) -> impl Iterator<Item = bool> {
    let is_right = |cast: &Instruction| {
        let constant = spirv.global(cast.id_at(0)).filter(|it| !it.is_specialisable())?;
        let types = spirv.scalar_of(constant.ty()).zip(spirv.scalar_of(cast.ty()));
        Some(matches!(types, Some((F32, I32 | U32) | (I32 | U32, F32))))
    };
    spirv.body().filter(|inst| inst.op() == Op::Bitcast).filter_map(is_right)
}
