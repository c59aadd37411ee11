//! In HLSL `m * n` multiplies component by component. glslang compiles it as it does `mul`.
//!
//! Where a text may have such a `*`, each `mul(…)` becomes `(- -mul(…))`. A product of two
//! matrices that is not negated twice then came from `*`.

use hashbrown::{HashMap, HashSet};
use rspirv::spirv::Op;

use super::needs_dxc;
use crate::Preprocessed;
use crate::diagnostic::Result;
use crate::front::hlsl::code::{Code, Edits, is_float, is_matrix, matrix_type};
use crate::spirv::{HasId, Id, Inst, Lookup, Shape, Spirv, ids, rewrite};

/// Whether a `*` may stand between matrices, so that the module needs [`mend`].
pub(super) fn mark(code: &Code, preprocessed: &Preprocessed, edits: &mut Edits) -> Result<bool> {
    let names = code.names_of_type(is_matrix);
    let Some(star) = suspect(code, &names) else { return Ok(false) };
    let refuse =
        |what, at: usize| Err(preprocessed.place_at(needs_dxc(what), code.tokens[at].start).into());
    // glslang crashes on their products.
    if code.indices().any(|at| matrix_type(code.at(at)).is_some_and(|(it, ..)| !is_float(it))) {
        return refuse("`*` near matrices of integers", star);
    }
    for at in code.indices() {
        // glslang would fold the product of two constants, and leave nothing to mend.
        if code.at(at) == "const" && (is_matrix(code.at(at + 1)) || names.contains(code.at(at + 1)))
        {
            edits.blank(&code.tokens[at]);
        }
        let is_constant = |name: usize| {
            let inside = name + 2..code.partner(name + 1);
            is_matrix(code.at(name))
                && code.at(name + 1) == "("
                && inside.into_iter().all(|at| !code.tokens[at].is_name() || code.before(at) == ".")
        };
        if code.at(at) == "*"
            && code.before(at) == ")"
            && is_constant(code.partner(at - 1).saturating_sub(1))
            && is_constant(at + 1)
        {
            return refuse("`*` between two matrices of literals", at);
        }
    }
    for at in code.calls("mul") {
        let is_declared =
            code.tokens[at.saturating_sub(1)].is_name() && code.before(at) != "return";
        if !is_declared && !matches!(code.before(at), ".") {
            edits.insert(code.tokens[at].start, "(- -");
            edits.insert(code.tokens[code.partner(at + 1)].end(), ")");
        }
    }
    Ok(true)
}

/// The first `*` that has a matrix's name on each side, within one argument or statement.
fn suspect(code: &Code, names: &HashSet<&str>) -> Option<usize> {
    #[derive(Clone, Copy, Default)]
    struct Level {
        has_matrix: bool,
        /// Whether the current operands have one.
        on_left: bool,
        star: Option<usize>,
    }
    let mut levels = vec![Level::default()];
    for at in code.indices() {
        let word = code.at(at);
        let is_matrix = match word {
            "(" | "[" => {
                levels.push(Level::default());
                continue;
            }
            ")" | "]" if levels.len() > 1 => levels.pop()?.has_matrix,
            _ => is_matrix(word) || names.contains(word),
        };
        let level = levels.last_mut()?;
        match word {
            _ if is_matrix && level.star.is_some() => return level.star,
            _ if is_matrix => (level.has_matrix, level.on_left) = (true, true),
            "*" if level.on_left => level.star = Some(at),
            "=" if code.before(at) == "*" => {}
            "=" if level.star.is_none() => level.on_left = false,
            "," | ";" | "{" | "}" => (level.on_left, level.star) = (false, None),
            _ => {}
        }
    }
    None
}

pub(super) fn mend(spirv: &mut Spirv) -> Result<()> {
    // For a product and what is made of its columns: the product, and how often it was negated.
    let mut derived = HashMap::<Id, (Id, u32)>::new();
    let mut from_mul = HashSet::new();
    for inst in spirv.body() {
        match (inst.op(), inst.id_at(0).look_up(&derived).copied()) {
            (Op::MatrixTimesMatrix, _) => _ = derived.insert(inst.id()?, (inst.id()?, 0)),
            (Op::FNegate, Some((product, 1))) => _ = from_mul.insert(product),
            (Op::FNegate, Some((product, _))) => _ = derived.insert(inst.id()?, (product, 1)),
            (Op::CompositeExtract | Op::CompositeConstruct, Some(state)) => {
                derived.insert(inst.id()?, state);
            }
            _ => {}
        }
    }
    rewrite(spirv, |code, inst| {
        if inst.op() != Op::MatrixTimesMatrix || inst.id().is_in(&from_mul) {
            return Ok(Some(inst));
        }
        let (ty, sides) = (inst.ty()?, [inst.id_at(0)?, inst.id_at(1)?]);
        let is_alike = sides.iter().all(|&side| code.type_of(side) == Ok(ty));
        let (Shape::Matrix { column, columns }, true) = (code.spirv.shape(ty), is_alike) else {
            return Err(needs_dxc("`*` between matrices of different sizes").into());
        };
        let mut products = Vec::new();
        for index in 0..columns {
            let factors = sides.map(|side| code.extract(column, side, index));
            products.push(code.value(Op::FMul, column, ids(factors)));
        }
        code.value(Op::CompositeConstruct, ty, ids(products));
        code.define_last_as(inst.id()?);
        Ok(None)
    })
}
