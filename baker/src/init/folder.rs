//! Tells a folder's shaders from its headers, and finds their languages and entry points.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use bake_interface::{Language, Stage};
use bake_translator::{Entry, Outline};
use rayon::prelude::*;
use relative_path::PathExt;

use super::draft::{Block, Draft, Key};
use super::includes::{self, Reach, Tree};
use super::{Refusal, globs};
use crate::plan::naming;
use crate::report::Message;

/// Extensions that bake gives no meaning, and that hold a shader if the text says so.
const LOOSE_EXTENSIONS: [&str; 20] = [
    "vs", "fs", "ps", "gs", "hs", "ds", "vsh", "fsh", "psh", "gsh", "csh", "vertex", "fragment",
    "pixel", "geometry", "geo", "compute", "tcs", "tes", "shader",
];

const MAX_FILES: usize = 500_000;

/// Why a file has no block, and the cure.
type Unplaced = (&'static str, &'static str);

pub fn survey(root: &Path) -> Result<Draft, Refusal> {
    let tree = Tree::new(root, files_below(root)?);
    let extension = |path: &str| path.rsplit('.').next().unwrap_or_default().to_lowercase();
    let (binaries, texts): (Vec<&String>, Vec<&String>) = tree
        .files
        .iter()
        .filter(|path| {
            naming::language(path).is_some() || LOOSE_EXTENSIONS.contains(&&*extension(path))
        })
        .partition(|path| naming::language(path) == Some(Language::Spirv));
    let reaches: BTreeMap<_, _> = texts.par_iter().map(|&path| (path, tree.reach(path))).collect();
    let included = HashSet::<&String>::from_iter(reaches.values().flat_map(|it| it.headers.keys()));

    let mut draft = Draft::default();
    let placed = reaches.par_iter().map(|(&path, reach)| match tree.outline(path) {
        Some(outline) => place(path, &outline, reach, included.contains(path)),
        None if naming::language(path).is_none() || extension(path) == "mesh" => Ok(None),
        None => Err(("this file cannot be read as text", "save it as UTF-8")),
    });
    for (path, placed) in reaches.keys().zip(placed.collect::<Vec<_>>()) {
        match placed {
            Ok(block) => draft.shaders.extend(block),
            Err((message, help)) => draft.leave_out(path, message, help),
        }
    }
    state_stages_alike(&mut draft.shaders, &tree);
    includes::choose_folders(&mut draft, &reaches, &tree);
    choose_conventions(&mut draft, &reaches, &tree);

    // A binary that is named after a source, or after a stage alone, was compiled from one.
    let sources = HashSet::<&str>::from_iter(draft.shaders.iter().map(|it| first_name(&it.path)));
    let is_compiled = |path: &str| {
        let name = first_name(path);
        sources.contains(name)
            || !sources.is_empty() && naming::stage(&format!("x.{name}")).is_some()
            || tree.files.binary_search(&format!("{path}.json")).is_ok()
    };
    let binaries = binaries.into_iter().filter(|path| !is_compiled(path));
    let blocks =
        Vec::from_iter(binaries.map(|path| Block { path: path.clone(), ..Block::default() }));
    draft.shaders.extend(blocks);
    Ok(draft)
}

/// Sorted, and without what is hidden or what git is told to ignore.
fn files_below(root: &Path) -> Result<Vec<String>, Refusal> {
    let walk =
        ignore::WalkBuilder::new(root).follow_links(true).parents(false).require_git(false).build();
    let files = walk.flatten().filter(|found| found.file_type().is_some_and(|kind| kind.is_file()));
    let paths = files.filter_map(|found| Some(found.path().relative_to(root).ok()?.into_string()));
    let mut paths = Vec::from_iter(paths.take(MAX_FILES + 1));
    if paths.len() > MAX_FILES {
        let message = format!("{} holds more than {MAX_FILES} files", root.display());
        let help = Some("run `bake init` in the folder that has the shaders".into());
        return Err(Message { help, ..Message::error(message) }.into());
    }
    paths.sort();
    Ok(paths)
}

fn first_name(path: &str) -> &str {
    path.rsplit('/').next().and_then(|name| name.split('.').next()).unwrap_or(path)
}

/// `None` for a header, or a file that is no shader at all.
fn place(
    path: &str,
    own: &Outline,
    reach: &Reach,
    is_included: bool,
) -> Result<Option<Block>, Unplaced> {
    let headers = reach.outlines();
    let by_name = naming::language(path);
    let by_words = own.language.or_else(|| headers.iter().find_map(|header| header.language));
    let language = match by_name {
        Some(Language::Hlsl) => by_name,
        _ if path.to_lowercase().ends_with(".glsl") => by_name,
        _ => by_words.or(by_name),
    };
    let Some(language) = language else { return Ok(None) };
    let named_stage = naming::stage(path).or_else(|| stage_inside_name(path));
    let is_whole = language == Language::Hlsl || own.language == Some(Language::Glsl);
    if is_included && (named_stage.is_none() || !is_whole) {
        return Ok(None);
    }
    let mut block = Block {
        path: path.into(),
        language: Some(language).filter(|_| by_name != Some(language)),
        ..Block::default()
    };
    if own.states_stages {
        return Ok(Some(block));
    }

    let has_main = headers.iter().chain([&own]).any(|file| file.mains > 0);
    let mut entries = match language {
        Language::Hlsl => hlsl_entries(own, &headers, named_stage),
        _ => Vec::new(),
    };
    if has_main
        && entries.iter().all(|entry| entry.name != "main")
        && (own.mains > 0 || entries.is_empty())
    {
        let stage = match (named_stage, language) {
            (None, Language::Glsl) if own.mains > 1 => {
                return Err((
                    "this file has several `main`s, which macros must choose between",
                    "give each stage a block with a `name`, its `stage` and its `defines`",
                ));
            }
            (None, Language::Glsl) => {
                headers.iter().chain([&own]).rev().find_map(|it| it.glsl_stage())
            }
            (stage, _) => stage,
        };
        let stage = stage.ok_or(("cannot tell this shader's stage", "list it with a `stage`"))?;
        entries.insert(0, Entry { name: "main".into(), stage });
    }
    match &entries[..] {
        [] if is_included || named_stage.is_none() => return Ok(None),
        [] => {
            return Err((
                "found no entry point here",
                "if it is no header, list it with `entries`",
            ));
        }
        [Entry { name, stage }] if name == "main" => {
            block.stage = Some(*stage).filter(|_| naming::stage(path) != Some(*stage));
        }
        _ => block.entries = entries,
    }
    Ok(Some(block))
}

/// A file with no entry point of its own sets macros for those of a header.
fn hlsl_entries(own: &Outline, headers: &[&Outline], named_stage: Option<Stage>) -> Vec<Entry> {
    let mut found = own.hlsl_entries(headers);
    if found.is_empty() && own.mains == 0 {
        let has_main = headers.iter().any(|header| header.mains > 0);
        found.extend(headers.iter().flat_map(|header| header.hlsl_entries(headers)));
        found.retain(|it| if has_main { it.name == "main" } else { it.stage == named_stage });
        found.truncate(if has_main { 1 } else { usize::MAX });
    }
    // The name knows better than a signature, in which `#if` may hide a part.
    let is_alone = found.len() == 1;
    let entries = found.into_iter().filter_map(|entry| {
        let stage = named_stage.filter(|_| is_alone && entry.name == "main").or(entry.stage)?;
        Some(Entry { name: entry.name, stage })
    });
    entries.collect()
}

/// The stage of `blurCS_wide.hlsl` or `sky.vs`.
fn stage_inside_name(path: &str) -> Option<Stage> {
    let name = path.rsplit('/').next()?;
    let ends = name.match_indices(['_', '-', '.']).map(|(at, _)| at).chain([name.len()]);
    ends.rev().find_map(|end| naming::stage(&format!("{}.x", &name[..end])))
}

/// Where `toneHDRCS.hlsl` must be told its stage, `blurCS.hlsl` is too, so that one glob takes both.
fn state_stages_alike(blocks: &mut [Block], tree: &Tree) {
    let kind = |block: &Block, stage| Some((globs::ending(&block.path, 1)?.to_owned(), stage?));
    let told = HashSet::<_>::from_iter(blocks.iter().filter_map(|block| kind(block, block.stage)));
    for block in blocks.iter_mut().filter(|it| it.stage.is_none() && it.entries.is_empty()) {
        if tree.outline(&block.path).is_some_and(|outline| !outline.states_stages) {
            let alike = kind(block, naming::stage(&block.path)).filter(|it| told.contains(it));
            block.stage = alike.map(|(_, stage)| stage);
        }
    }
}

/// HLSL that was written for Vulkan alone expects what DXC does there by default.
fn choose_conventions(draft: &mut Draft, reaches: &BTreeMap<&String, Reach>, tree: &Tree) {
    let outlines = draft
        .shaders
        .iter()
        .filter(|it| it.is_hlsl())
        .filter_map(|it| Some((tree.outline(&it.path)?, &it.path)));
    let outlines = Vec::from_iter(outlines);
    if outlines.iter().filter(|(own, _)| own.has_vulkan_attributes).count() * 2 <= outlines.len() {
        return;
    }
    let clashing =
        outlines.iter().filter(|(own, path)| own.needs_shifts(&reaches[path].outlines()));
    let is_unshifted = clashing.count() * 10 <= outlines.len();
    let why =
        "most files have `vk::` attributes; remove this if you compiled with -fvk-use-dx-layout";
    draft.set(Key::new("hlsl.packing", "vulkan", why));
    if is_unshifted {
        let why =
            "registers are numbered like bindings; change this if you compiled with -fvk-t-shift";
        let shifts = ["t", "s", "b", "u"].map(|class| (class, "0".into()));
        draft.set(Key { why, ..Key::table("hlsl.shifts", shifts) });
    }
}
