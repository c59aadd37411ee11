//! glslang has no `double` overload of some intrinsics that have one in DXC. It converts their
//! arguments to `float` with no warning.

use bake_interface::Scalar;
use rspirv::spirv::Op;

use super::needs_dxc_or;
use super::probe::{Probe, first_suspect};
use crate::diagnostic::Result;
use crate::front::tokens::Token;
use crate::spirv::{Inst, Spirv};

const NARROWING: [&str; 10] =
    ["all", "any", "clamp", "dot", "max", "min", "mul", "saturate", "sign", "transpose"];

pub(super) fn check(probe: &Probe) -> Result<()> {
    let Probe { code, preprocessed, .. } = probe;
    if !code.tokens.iter().any(may_make_a_double) {
        return Ok(());
    }
    let is_call = |&at: &usize| {
        NARROWING.contains(&code.at(at)) && code.at(at + 1) == "(" && code.before(at) != "."
    };
    let calls = Vec::from_iter(code.indices().filter(is_call));
    // A minus before each argument shows its type as it was before glslang converted it.
    let is_suspect = |calls: &[usize]| match probe.unfolded(calls, "-") {
        Some(negated) => negated_doubles(&negated) > negated_doubles(probe.spirv),
        // A call that has a `bool` or gives a length cannot be probed. Its neighbours still can.
        None => calls.len() > 1,
    };
    let Some(at) = first_suspect(&calls, &is_suspect) else { return Ok(()) };
    let what = format!("`{}` of a `double`", code.at(at));
    let error = needs_dxc_or(&what, "write it with operators such as `<` and `?:`");
    Err(preprocessed.place_at(error, code.tokens[at].start).into())
}

/// A type such as `double2`, `asdouble`, or the end of a literal such as `0.1L`.
fn may_make_a_double(token: &Token) -> bool {
    let word = token.text.to_ascii_lowercase();
    let is_suffix = word
        .strip_suffix('f')
        .unwrap_or(&word)
        .strip_suffix('l')
        .is_some_and(|rest| rest.chars().all(|c| c.is_ascii_digit() || c == 'e'));
    is_suffix || word.contains("double") || word.starts_with("float64_t")
}

fn negated_doubles(spirv: &Spirv) -> usize {
    let negations = spirv.body().filter(|inst| inst.op() == Op::FNegate);
    negations.filter(|inst| spirv.scalar_of(inst.ty()) == Some(Scalar::F64)).count()
}
