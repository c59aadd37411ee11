//! Which varyings have their location from the source. The compilers number the rest in order.

use std::collections::BTreeMap;

use hashbrown::HashSet;
use rspirv::spirv::{Decoration, StorageClass};

use crate::Entry;
use crate::front::hlsl::declarations::{Declaration, Declarations, Kind};
use crate::spirv::{Id, Spirv};

/// The compilers take `vk::location` on all of a stage's inputs or on none, and likewise for its
/// outputs.
pub(super) fn stated(
    spirv: &Spirv,
    declarations: &Declarations,
    entry: &Entry,
    semantics: &BTreeMap<Id, String>,
) -> Vec<Id> {
    let mut functions = declarations.of_kind(Kind::Function);
    let Some(function) = functions.rfind(|function| function.name.text == entry.name) else {
        return Vec::new();
    };
    let (outputs, inputs): (Vec<_>, Vec<_>) = function
        .members
        .iter()
        .partition(|parameter| parameter.ty.iter().any(|word| ["out", "inout"].contains(word)));
    let is_stream = |word: &&str| word.ends_with("Stream");
    let both =
        outputs.iter().filter(|each| each.ty.contains(&"inout") && !each.ty.iter().any(is_stream));
    let inputs = any_states(declarations, inputs.iter().chain(both).copied().collect());
    let outputs = function.attribute("vk::location").is_some()
        || any_states(declarations, [outputs, declarations.structures(function)].concat());
    let is_stated = |&variable: &Id| {
        let is_input = spirv.class_of(variable) == Some(StorageClass::Input);
        spirv.has(variable, Decoration::Location) && if is_input { inputs } else { outputs }
    };
    semantics.keys().copied().filter(is_stated).collect()
}

/// Whether any of these, or a field of their types at any depth, has a `vk::location`.
fn any_states<'d, 'a>(
    declarations: &'d Declarations<'a>,
    mut pending: Vec<&'d Declaration<'a>>,
) -> bool {
    let mut seen = HashSet::new();
    while let Some(declaration) = pending.pop() {
        if declaration.attribute("vk::location").is_some() {
            return true;
        }
        if seen.insert(declaration.name.start) {
            pending.extend(&declaration.members);
            pending.extend(declarations.structures(declaration));
        }
    }
    false
}
