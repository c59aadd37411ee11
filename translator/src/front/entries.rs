//! What a source says about its entry points and their stages.

use bake_interface::Stage;
use rspirv::spirv::{ExecutionModel, Op};

use super::tokens::{directives, texts};
use crate::diagnostic::{Result, refuse};
use crate::spirv::stage_of;
use crate::spirv::words::{all, text_of};
use crate::{Diagnostic, Entry, FoundEntry, Preprocessed};

const MAX_LISTED: usize = 20;

/// The stage that `#pragma shader_stage` or `[shader("…")]` means by `name`.
pub(super) fn stage_named(name: &str) -> Option<Stage> {
    Some(match name {
        "pixel" => Stage::Fragment,
        "tesscontrol" | "hull" => Stage::TessControl,
        "tesseval" | "domain" => Stage::TessEval,
        "amplification" => Stage::Task,
        "raygen" | "raygeneration" => Stage::RayGen,
        "closest" | "closesthit" => Stage::ClosestHit,
        "anyhit" => Stage::AnyHit,
        "intersect" => Stage::Intersection,
        "library" => return None,
        _ => return name.parse().ok(),
    })
}

/// The stage that `#pragma shader_stage` gives, and its offset in the text.
pub(super) fn pragma_stage(preprocessed: &Preprocessed) -> Result<Option<(Stage, usize)>> {
    let text = preprocessed.text();
    if !text.contains("shader_stage") {
        return Ok(None);
    }
    let mut found = None;
    for directive in directives(text) {
        let ["#", "pragma", "shader_stage", "(", name, ")"] = texts(&directive)[..] else {
            continue;
        };
        let offset = directive[4].start;
        let error = match (stage_named(name), found) {
            (None, _) => {
                let names = Stage::ALL.iter().map(|stage| stage.name());
                let known: Vec<&str> = names.filter(|name| stage_named(name).is_some()).collect();
                Diagnostic::error(format!("unknown stage `{name}`"))
                    .with_help(format!("use one of {}", known.join(", ")))
            }
            (Some(stage), Some((first, _))) if stage != first => {
                Diagnostic::error(format!("an earlier `#pragma shader_stage` says {first}"))
            }
            (Some(stage), _) => {
                found = Some((stage, offset));
                continue;
            }
        };
        return Err(preprocessed.place_at(error, offset).into());
    }
    Ok(found)
}

/// The one entry point of a source that marks no other.
pub(super) fn main(text: &Preprocessed) -> Result<Vec<FoundEntry>> {
    Ok(vec![FoundEntry { name: "main".into(), stage: pragma_stage(text)?.map(|(stage, _)| stage) }])
}

pub(super) fn check_not_library(entry: &Entry) -> Result<()> {
    if entry.stage != Stage::Library {
        return Ok(());
    }
    let help = "bake it for DXIL alone, with `route = \"auto\"` or `route = \"dxc\"`";
    refuse("SPIR-V cannot carry a whole library", help)
}

pub(super) fn check_pragma(preprocessed: &Preprocessed, entry: &Entry) -> Result<()> {
    match pragma_stage(preprocessed)? {
        Some((stage, offset)) if stage != entry.stage => {
            Err(preprocessed.place_at(wrong_stage(entry, stage), offset).into())
        }
        _ => Ok(()),
    }
}

pub(super) fn wrong_stage(entry: &Entry, declared: Stage) -> Diagnostic {
    let Entry { name, stage } = entry;
    let message =
        format!("`{name}` is declared as a {declared} shader, but is baked as a {stage} shader");
    Diagnostic::error(message).with_help(format!("give it the stage `{declared}` in bake.toml"))
}

/// The error for an entry point that is not among `candidates`.
pub(super) fn missing(path: &str, name: &str, candidates: &[String]) -> Box<Diagnostic> {
    let help = match candidates.len() {
        0 => "it has none; if it is a header, do not list it as a shader".to_owned(),
        count => {
            let listed = candidates[count.saturating_sub(MAX_LISTED)..].join("`, `");
            let others = if count > MAX_LISTED { ", among others" } else { "" };
            format!("it has `{listed}`{others}; name one in `entries`")
        }
    };
    Diagnostic::error(format!("`{path}` has no entry point `{name}`")).with_help(help).into()
}

/// No compiler takes a name with a zero byte.
pub(super) fn check_name(path: &str, entry: &Entry) -> Result<()> {
    if entry.name.contains('\0') { Err(missing(path, &entry.name, &[])) } else { Ok(()) }
}

pub(super) fn of_module(words: &[u32]) -> Vec<FoundEntry> {
    let entry = |instruction: &[u32]| {
        let name = text_of(instruction.get(3..)?);
        let stage = ExecutionModel::from_u32(instruction[1]).and_then(stage_of);
        Some(FoundEntry { name, stage })
    };
    all(words, Op::EntryPoint).filter_map(entry).collect()
}

pub(super) fn check_module(path: &str, words: &[u32], entry: &Entry) -> Result<()> {
    let found = of_module(words);
    let mut named = found.iter().filter(|found| found.name == entry.name);
    if named.clone().any(|found| found.stage == Some(entry.stage)) {
        return Ok(());
    }
    Err(match named.next().map(|found| found.stage) {
        Some(Some(stage)) => wrong_stage(entry, stage).into(),
        Some(None) => {
            Diagnostic::error(format!("`{}` in `{path}` is not a Vulkan shader", entry.name)).into()
        }
        None => {
            let mut names: Vec<String> = found.into_iter().map(|found| found.name).collect();
            names.dedup();
            missing(path, &entry.name, &names)
        }
    })
}
