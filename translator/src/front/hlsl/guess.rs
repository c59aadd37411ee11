//! Guesses from HLSL that is not preprocessed.

use std::collections::HashMap;

use bake_interface::{RegisterClass, Stage};

use super::declarations::{Declaration, Declarations, Kind};
use crate::FoundEntry;
use crate::front::tokens::tokens;

/// Attributes that only one stage has, the most telling first.
const STAGE_ATTRIBUTES: [(&str, Stage); 6] = [
    ("patchconstantfunc", Stage::TessControl),
    ("outputtopology", Stage::Mesh),
    ("numthreads", Stage::Compute),
    ("maxvertexcount", Stage::Geometry),
    ("domain", Stage::TessEval),
    ("earlydepthstencil", Stage::Fragment),
];

/// Each file is read alone, since the branches of an `#if` may leave its brackets unbalanced.
fn declarations<'a>(texts: impl Iterator<Item = &'a str>) -> Declarations<'a> {
    Declarations(texts.flat_map(|text| Declarations::read(text).0).collect())
}

/// The functions of `text` that nothing in it calls, and whose signature tells a stage.
pub fn entries<'a>(text: &'a str, headers: impl Iterator<Item = &'a str>) -> Vec<FoundEntry> {
    let (own, all) = (Declarations::read(text), declarations(headers.chain([text])));
    let mut calls = HashMap::<&str, isize>::new();
    for (name, _) in tokens(text).zip(tokens(text).skip(1)).filter(|(_, next)| next.text == "(") {
        *calls.entry(name.text).or_default() += 1;
    }
    let functions: Vec<_> = own.of_kind(Kind::Function).collect();
    functions.iter().for_each(|function| *calls.entry(function.name.text).or_default() -= 1);

    let mut found: Vec<FoundEntry> = Vec::new();
    for (at, function) in functions.iter().enumerate() {
        let name = function.name.text;
        let end = functions.get(at + 1).map_or(text.len(), |next| next.name.start);
        let stage = match stage(function, &all) {
            Some(Stage::Compute) if text[function.name.start..end].contains("DispatchMesh") => {
                Some(Stage::Task)
            }
            stage => stage,
        };
        if stage.is_some() && calls[name] <= 0 && found.iter().all(|entry| entry.name != name) {
            found.push(FoundEntry { name: name.into(), stage });
        }
    }
    found
}

fn stage(function: &Declaration, all: &Declarations) -> Option<Stage> {
    if let Some(&(_, stage)) = STAGE_ATTRIBUTES.iter().find(|it| function.attribute(it.0).is_some())
    {
        return Some(stage);
    }
    let has = |part: &Declaration, prefixes: &[&str]| {
        let is_it = |declaration: &Declaration| {
            let semantic = declaration.semantic.map(str::to_ascii_uppercase);
            semantic.is_some_and(|it| prefixes.iter().any(|prefix| it.starts_with(prefix)))
        };
        is_it(part) || all.structures(part).iter().any(|structure| structure.any(&is_it))
    };
    if !function.members.iter().all(|parameter| has(parameter, &[""])) {
        return None;
    }
    let is_output =
        |part: &&Declaration| part.ty.iter().any(|word| matches!(*word, "out" | "inout"));
    let outputs = function.members.iter().filter(is_output).chain([function]);
    let writes = |prefixes: &[&str]| outputs.clone().any(|part| has(part, prefixes));
    if writes(&["SV_TARGET", "SV_DEPTH", "SV_COVERAGE", "SV_STENCILREF"]) {
        Some(Stage::Fragment)
    } else if writes(&["SV_POSITION"]) {
        Some(Stage::Vertex)
    } else {
        let reads_position = function.members.iter().any(|part| has(part, &["SV_POSITION"]));
        (reads_position && function.ty.contains(&"void") && !writes(&[""]))
            .then_some(Stage::Fragment)
    }
}

/// A texture may share its number with a sampler, as they then form a combined one.
pub fn needs_shifts<'a>(texts: impl Iterator<Item = &'a str>) -> bool {
    let mut classes = HashMap::new();
    let all = declarations(texts);
    all.globals().filter(|global| global.attribute("vk::binding").is_none()).any(|global| {
        let Some((class, index)) = global.register else { return false };
        let class = if class == RegisterClass::S { RegisterClass::T } else { class };
        *classes.entry((global.space.unwrap_or(0), index)).or_insert(class) != class
    })
}
