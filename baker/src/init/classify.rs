//! Tells a shader from a header, and finds its language and entry points.

use bake_interface::{Language, Stage};
use bake_translator::{Entry, FoundEntry, Outline};

use super::draft::Block;
use crate::plan::naming;

/// With neither a block nor doubts, the file is a header or no shader at all.
#[derive(Default)]
pub struct Classified {
    pub block: Option<Block>,
    /// What was left out, and the cure.
    pub doubts: Vec<(String, &'static str)>,
}

impl Classified {
    pub fn refused(message: &str, help: &'static str) -> Self {
        Self { block: None, doubts: vec![(message.into(), help)] }
    }
}

pub fn classify(path: &str, own: &Outline, headers: &[&Outline], is_included: bool) -> Classified {
    let by_name = naming::language(path);
    let by_words = own.language.or_else(|| headers.iter().find_map(|header| header.language));
    let language = match by_name {
        Some(Language::Hlsl) => by_name,
        _ if path.to_lowercase().ends_with(".glsl") => by_name,
        _ => by_words.or(by_name),
    };
    let Some(language) = language else { return Classified::default() };
    if is_included && language == Language::Glsl && own.language != Some(language) {
        return Classified::default();
    }
    let mut block = Block { path: path.into(), may_be_header: is_included, ..Block::default() };
    block.language = Some(language).filter(|_| by_name != Some(language));
    let mut found = match language {
        Language::Hlsl => hlsl_entries(path, own, headers),
        _ => Vec::new(),
    };
    let main = found.extract_if(.., |entry| entry.name == "main").next();
    let mut doubts = Vec::new();
    let cure = "if it is, list it in `entries`";
    for FoundEntry { name, stage } in found {
        match stage.filter(|_| !own.states_stages) {
            Some(stage) => block.entries.push(Entry { name, stage }),
            None if is_included => {}
            None => doubts.push((format!("`{name}` may be an entry point"), cure)),
        }
    }
    if own.states_stages {
        return Classified { block: Some(block), doubts };
    }

    if own.mains > 0 || block.entries.is_empty() && headers.iter().any(|header| header.mains > 0) {
        match main_stage(path, own, headers, language, main.and_then(|main| main.stage)) {
            Some(stage) if block.entries.is_empty() => {
                block.stage = Some(stage).filter(|_| naming::stage(path) != Some(stage));
                return Classified { block: Some(block), doubts };
            }
            Some(stage) => block.entries.insert(0, Entry { name: "main".into(), stage }),
            None if is_included => {}
            None if own.mains > 1 => doubts.push((
                "this file has several `main`s, which macros must choose between".into(),
                "give each stage a block with a `name`, its `stage` and its `defines`",
            )),
            None => {
                doubts.push(("cannot tell this shader's stage".into(), "list it with a `stage`"))
            }
        }
    }
    if block.entries.is_empty() && doubts.is_empty() && !is_included {
        let message = "found no entry point here, and no shader that includes it";
        return Classified::refused(message, "if it is no header, list it with `entries`");
    }
    Classified { block: Some(block).filter(|block| !block.entries.is_empty()), doubts }
}

/// A file with no entry point of its own sets macros for those of a header.
fn hlsl_entries(path: &str, own: &Outline, headers: &[&Outline]) -> Vec<FoundEntry> {
    let mut found = own.hlsl_entries(headers);
    if found.iter().all(|entry| entry.stage.is_none()) && own.mains == 0 && !own.states_stages {
        let has_main = headers.iter().any(|header| header.mains > 0);
        let named = stage_in_name(path);
        let lent = headers.iter().flat_map(|header| header.hlsl_entries(headers)).filter(|it| {
            if has_main { it.name == "main" } else { named.is_some() && it.stage == named }
        });
        found.extend(lent.take(if has_main { 1 } else { usize::MAX }));
    }
    found
}

/// A stage in the extension wins. One in the name, as in `blur_vert.glsl`, yields to the source's text.
fn main_stage(
    path: &str,
    own: &Outline,
    headers: &[&Outline],
    language: Language,
    by_signature: Option<Stage>,
) -> Option<Stage> {
    let mut extensions = path.rsplit('/').next()?.split('.').skip(1);
    if let Some(stage) = extensions.find_map(|word| naming::stage(&format!("x.{word}.x"))) {
        return Some(stage);
    }
    let named = stage_in_name(path);
    if language == Language::Hlsl {
        // A macro may hide the attribute that tells these apart.
        let is_finer = match named {
            Some(Stage::Mesh | Stage::Task) => by_signature == Some(Stage::Compute),
            Some(Stage::Geometry | Stage::TessControl | Stage::TessEval) => {
                by_signature == Some(Stage::Vertex)
            }
            _ => false,
        };
        return by_signature.filter(|_| !is_finer && own.mains > 0).or(named).or(by_signature);
    }
    if own.mains > 1 {
        return named;
    }
    let is_backed = headers.iter().any(|header| named.is_some() && header.glsl_stage() == named);
    let mut with_main = headers.iter().filter(|header| own.mains == 0 && header.mains > 0);
    let is_plain = |header: &&Outline| header.glsl_stage().is_none_or(|it| it == Stage::Fragment);
    let guess = || (own.has_outputs() && headers.iter().all(is_plain)).then_some(Stage::Fragment);
    match own.glsl_stage() {
        Some(stage) => Some(stage),
        None if named == Some(Stage::Vertex) && own.has_outputs() && !is_backed => None,
        None => named.or_else(|| with_main.find_map(|header| header.glsl_stage())).or_else(guess),
    }
}

/// The stage of `blur_ps.hlsl` or `blurCS_wide.hlsl`.
fn stage_in_name(path: &str) -> Option<Stage> {
    let name = path.rsplit('/').next()?;
    let ends = name.match_indices(['_', '-', '.']).map(|(at, _)| at).chain([name.len()]);
    ends.rev().find_map(|end| naming::stage(&format!("{}.x", &name[..end])))
}
