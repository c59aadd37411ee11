//! A draft for the files of a folder.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use bake_interface::Language;
use bake_translator::Outline;
use rayon::prelude::*;
use relative_path::PathExt;

use super::classify::{Classified, classify};
use super::draft::{Block, Draft, Key};
use super::includes::{self, Reach, Tree};
use super::{Refusal, globs};
use crate::files;
use crate::plan::naming;
use crate::report::{Message, first_few};

/// Extensions that bake gives no meaning, and that hold a shader if the text says so.
const LOOSE_EXTENSIONS: [&str; 23] = [
    "vs", "fs", "ps", "gs", "hs", "ds", "vsh", "fsh", "psh", "gsh", "csh", "vertex", "fragment",
    "pixel", "geometry", "geo", "compute", "tcs", "tes", "shader", "vp", "fp", "gp",
];

/// Programs and documents, which may quote a shader.
const HOST_EXTENSIONS: &str = "c cc cpp cxx h hh hpp inl m mm cu rs zig odin go d cs java kt swift \
    py lua js ts html md rst json xml log patch diff";

/// A larger file with an unknown extension is not searched for a shader.
const MAX_STRAY_SIZE: u64 = 256 << 10;

/// The languages that bake does not take: their extensions, their name, and what to do.
const FOREIGN: [(&[&str], &str, &str); 8] = [
    (
        &["slang"],
        "Slang",
        "compile it to .spv files, or if it is plain HLSL, list it with `language = \"hlsl\"`",
    ),
    (&["wgsl", "wesl"], "WGSL", "compile it to .spv files, which bake takes"),
    (&["metal"], "Metal's language", PORT),
    (&["cg", "cgfx", "cginc"], "Cg", PORT),
    (&["usf", "ush"], "Unreal's shader format", PORT),
    (&["gdshader", "gdshaderinc"], "Godot's shading language", PORT),
    (&["azsl", "azsli"], "AZSL", PORT),
    (&["pssl"], "PSSL", PORT),
];

const PORT: &str = "bake takes GLSL, HLSL and SPIR-V";

const MAX_FILES: usize = 500_000;

/// `given` holds the folders of `-I`.
pub fn survey(root: &Path, given: Vec<String>) -> Result<Draft, Refusal> {
    let tree = Tree::new(root, files_below(root)?, given);
    let may_be_shader = |path: &&String| {
        naming::language(path).is_some() || LOOSE_EXTENSIONS.contains(&&*extension(path))
    };
    let is_binary = |path: &&String| naming::language(path) == Some(Language::Spirv);
    let (binaries, texts): (Vec<_>, Vec<_>) =
        tree.files.iter().filter(may_be_shader).partition(is_binary);
    let reaches: BTreeMap<_, _> = texts.par_iter().map(|&path| (path, tree.reach(path))).collect();
    let included = HashSet::<&String>::from_iter(reaches.values().flat_map(|it| it.headers.keys()));

    let mut draft = Draft::default();
    let classified = reaches.par_iter().map(|(&path, reach)| match tree.outline(path) {
        Some(outline) => classify(path, &outline, &reach.outlines(), included.contains(path)),
        None if naming::language(path).is_none() || extension(path) == "mesh" => {
            Classified::default()
        }
        None => Classified::refused("this file cannot be read as text", "save it as UTF-8"),
    });
    for (path, Classified { block, doubts }) in reaches.keys().zip(classified.collect::<Vec<_>>()) {
        draft.shaders.extend(block);
        doubts.iter().for_each(|(message, help)| draft.leave_out(path, message, help));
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
    let (compiled, binaries): (Vec<_>, Vec<_>) =
        binaries.into_iter().partition(|path| is_compiled(path));
    let block = |path: &String| Block { path: path.clone(), ..Block::default() };
    draft.shaders.extend(binaries.into_iter().map(block));
    if let Some(first) = compiled.first() {
        let count = compiled.len();
        let message = format!("{count} .spv file(s), such as this, are taken for compiled sources");
        draft.leave_out(first, &message, "list any that has no source");
    }
    name_foreign_files(&mut draft, &tree.files);
    let unknown = tree.files.iter().filter(|it| !may_be_shader(it) && !included.contains(it));
    name_strays(&mut draft, root, unknown.collect());
    Ok(draft)
}

/// Names the shaders with unknown extensions. To spare a large tree, it looks only beside the
/// other shaders, if there are any.
fn name_strays(draft: &mut Draft, root: &Path, unknown: Vec<&String>) {
    let folder = |path: &str| path.rsplit_once('/').map_or("", |it| it.0).to_owned();
    let folders = HashSet::<_>::from_iter(draft.shaders.iter().map(|it| folder(&it.path)));
    let is_shader = |path: &&String| {
        let (extension, file) = (extension(path), root.join(path));
        let foreign = FOREIGN.iter().flat_map(|it| it.0).copied();
        let outline = || Outline::read(&files::read(&file).ok()??);
        (folders.is_empty() || folders.contains(&folder(path)))
            && !HOST_EXTENSIONS.split(' ').chain(foreign).any(|it| it == extension)
            && file.metadata().is_ok_and(|it| it.len() <= MAX_STRAY_SIZE)
            && outline().is_some_and(|it| {
                let has_entry = || it.hlsl_entries(&[]).iter().any(|entry| entry.stage.is_some());
                it.language.is_some() && (it.mains > 0 || has_entry())
            })
    };
    for path in unknown.into_par_iter().filter(is_shader).collect::<Vec<_>>() {
        let message = "this looks like a shader, but bake does not know its extension";
        draft.leave_out(path, message, "list it with a `language` and a `stage`");
    }
}

fn extension(path: &str) -> String {
    path.rsplit_once('.').map_or(String::new(), |(_, extension)| extension.to_lowercase())
}

fn name_foreign_files(draft: &mut Draft, files: &[String]) {
    for (extensions, language, help) in FOREIGN {
        // A file with a reflection beside it is one that bake exported.
        let is_source = |path: &&String| {
            extensions.contains(&&*extension(path))
                && files.binary_search(&format!("{path}.json")).is_err()
        };
        let found = Vec::from_iter(files.iter().filter(is_source).map(String::as_str));
        let Some((first, others)) = found.split_first() else { continue };
        let also = if others.is_empty() {
            String::new()
        } else {
            format!("; so is {}", first_few(others, 5))
        };
        draft.leave_out(
            first,
            &format!("this is {language}, which bake does not take{also}"),
            help,
        );
    }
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
        let help = "run `bake init` in the folder that has the shaders";
        return Err(Message::error(message).with_help(help).into());
    }
    paths.sort();
    Ok(paths)
}

fn first_name(path: &str) -> &str {
    path.rsplit('/').next().and_then(|name| name.split('.').next()).unwrap_or(path)
}

/// Where `toneHDRCS.hlsl` must be told its stage, `blurCS.hlsl` is too, so that one glob takes both.
fn state_stages_alike(blocks: &mut [Block], tree: &Tree) {
    let kind = |block: &Block, stage| Some((globs::stage_ending(&block.path)?.to_owned(), stage?));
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
    let hlsl = draft.shaders.iter().filter(|it| it.is_hlsl());
    let outlines = Vec::from_iter(hlsl.filter_map(|it| Some((tree.outline(&it.path)?, &it.path))));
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
        draft.set(Key::table("hlsl.shifts", shifts).because(why));
    }
}
