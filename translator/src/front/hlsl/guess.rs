//! Guesses from HLSL that is not preprocessed.

use std::collections::HashMap;

use bake_interface::{RegisterClass, Stage};

use super::declarations::{Declaration, Declarations, Kind};
use crate::FoundEntry;
use crate::front::tokens::{directives, tokens};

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

/// The unmarked functions of `text` that nothing in it calls, and that look like entry points.
pub fn entries<'a>(text: &'a str, headers: impl Iterator<Item = &'a str>) -> Vec<FoundEntry> {
    let (all, balanced) = (declarations(headers.chain([text])), first_branches(text));
    let mut found: Vec<FoundEntry> = Vec::new();
    for entry in [&balanced, text].into_iter().flat_map(|text| uncalled(text, &all)) {
        match found.iter_mut().find(|other| other.name == entry.name) {
            Some(other) if other.stage != entry.stage => other.stage = None,
            Some(_) => {}
            None => found.push(entry),
        }
    }
    found
}

/// Without each `#else` and `#elif` part, since two branches may each open one function.
fn first_branches(text: &str) -> String {
    let (mut kept, mut copied, mut depth, mut skipped_at) = (String::new(), 0, 0, None);
    for directive in directives(text) {
        match directive.get(1).map_or("", |token| token.text) {
            "if" | "ifdef" | "ifndef" => depth += 1,
            "else" | "elif" if skipped_at.is_none() => {
                kept += &text[copied..directive[0].start];
                skipped_at = Some(depth);
            }
            "endif" => {
                if skipped_at.take_if(|at| *at == depth).is_some() {
                    copied = directive[0].start;
                }
                depth -= 1;
            }
            _ => {}
        }
    }
    kept + if skipped_at.is_some() { "" } else { &text[copied..] }
}

fn uncalled<'a>(text: &'a str, all: &Declarations<'a>) -> Vec<FoundEntry> {
    let mut calls = HashMap::<&str, isize>::new();
    for (name, _) in tokens(text).zip(tokens(text).skip(1)).filter(|(_, next)| next.text == "(") {
        *calls.entry(name.text).or_default() += 1;
    }
    let own = Declarations::read(text);
    let functions: Vec<_> = own.of_kind(Kind::Function).collect();
    functions.iter().for_each(|function| *calls.entry(function.name.text).or_default() -= 1);

    let found = functions.iter().enumerate().filter_map(|(at, function)| {
        let name = function.name.text;
        let end = functions.get(at + 1).map_or(text.len(), |next| next.name.start);
        let stage = match stage(function, all)? {
            Some(Stage::Compute) if text[function.name.start..end].contains("DispatchMesh") => {
                Some(Stage::Task)
            }
            stage => stage,
        };
        (calls[name] <= 0 && function.attribute("shader").is_none())
            .then(|| FoundEntry { name: name.into(), stage })
    });
    found.collect()
}

/// `None` if it can be no entry point, and `Some(None)` if its signature tells no stage.
fn stage<'a>(function: &Declaration<'a>, all: &Declarations<'a>) -> Option<Option<Stage>> {
    if let Some(&(_, stage)) = STAGE_ATTRIBUTES.iter().find(|it| function.attribute(it.0).is_some())
    {
        return Some(Some(stage));
    }
    let has = |part: &Declaration<'a>, prefixes: &[&str]| {
        let is_it = |declaration: &Declaration| {
            let semantic = declaration.semantic.map(str::to_ascii_uppercase);
            semantic.is_some_and(|it| prefixes.iter().any(|prefix| it.starts_with(prefix)))
        };
        is_it(part) || all.structures(part).iter().any(|structure| structure.any(&is_it))
    };
    let is_output =
        |part: &&Declaration| part.ty.iter().any(|word| matches!(*word, "out" | "inout"));
    let outputs = function.members.iter().filter(is_output).chain([function]);
    let writes = |prefixes: &[&str]| outputs.clone().any(|part| has(part, prefixes));
    let reads = |prefixes: &[&str]| function.members.iter().any(|part| has(part, prefixes));
    let is_silent = function.ty.contains(&"void") && !writes(&[""]);
    if !function.members.iter().all(|parameter| has(parameter, &[""])) || writes(&["SV_TESSFACTOR"])
    {
        None
    } else if writes(&["SV_TARGET", "SV_DEPTH", "SV_COVERAGE", "SV_STENCILREF"]) {
        Some(Some(Stage::Fragment))
    } else if writes(&["SV_POSITION"]) {
        Some(Some(Stage::Vertex))
    } else if is_silent && reads(&["SV_POSITION"]) {
        Some(Some(Stage::Fragment))
    } else {
        (writes(&[""]) || is_silent && reads(&[""])).then_some(None)
    }
}

/// A texture may share its number with a sampler, as they then form a combined one.
pub fn needs_shifts<'a>(texts: impl Iterator<Item = &'a str>) -> bool {
    let mut classes = HashMap::new();
    let all = declarations(texts);
    all.globals().filter(|global| global.attribute("vk::binding").is_none()).any(|global| {
        let Some(&(class, index)) = global.registers.last() else { return false };
        let class = if class == RegisterClass::S { RegisterClass::T } else { class };
        *classes.entry((global.space.unwrap_or(0), index)).or_insert(class) != class
    })
}
