//! `dxc -spirv -T lib_6_3` writes one module for all of a file's entry points, and bake one for each.

use std::collections::{HashMap, HashSet};

use bake_interface::{Language, Stage};
use bake_translator::Entry;

use super::compiles::Compile;

const RAY_STAGES: [(&str, Stage); 6] = [
    ("raygeneration", Stage::RayGen),
    ("closesthit", Stage::ClosestHit),
    ("anyhit", Stage::AnyHit),
    ("miss", Stage::Miss),
    ("intersection", Stage::Intersection),
    ("callable", Stage::Callable),
];

/// The function with this name, if `[shader("…")]` gives it a ray tracing stage.
pub fn marked_entry(source: &str, name: &str) -> Option<Entry> {
    source.split("[shader(").skip(1).find_map(|marked| {
        let (kind, rest) = marked.split_once(']')?;
        let kind = kind.trim_matches(['"', ' ', ')']);
        let &(_, stage) = RAY_STAGES.iter().find(|(known, _)| *known == kind)?;
        let function = rest.split('(').next()?.split_whitespace().last()?;
        (function == name).then(|| Entry { name: name.into(), stage })
    })
}

/// DXC ignores a library's `-E`. So that picks an entry point only where the log compiles a source
/// once for each. Otherwise the host may load any of them.
pub fn keep_all_entries(compiles: &mut [Compile]) {
    let is_picked = |compile: &&mut Compile| {
        let stage = compile.recipe.entry.as_ref().map(|entry| entry.stage);
        compile.recipe.language == Language::Hlsl && RAY_STAGES.iter().any(|it| Some(it.1) == stage)
    };
    let mut picked = HashMap::<String, HashSet<_>>::new();
    for Compile { recipe, .. } in compiles.iter_mut().filter(is_picked) {
        picked.entry(recipe.source.clone()).or_default().insert(recipe.entry.clone());
    }
    for Compile { recipe, .. } in compiles.iter_mut().filter(is_picked) {
        recipe.entry.take_if(|_| picked[&recipe.source].len() == 1);
    }
}
