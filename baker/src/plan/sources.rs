//! Which files the blocks name.

use std::collections::HashSet;
use std::path::Path;

use bake_interface::Target;
use bake_translator::{System, TargetInfo};

use super::glob::{self, Matches};
use super::{PlannedShader, naming};
use crate::config::{Block, Config, Mistake};
use crate::metal::Sdk;

#[derive(Default)]
pub struct Sources<'a> {
    pub shaders: Vec<PlannedShader<'a>>,
    /// Each pattern, and what it matched.
    pub globs: Vec<(String, Matches)>,
    pub mistakes: Vec<Mistake>,
}

/// `asked` holds the targets of `--target`, if any.
pub fn find_sources<'a>(
    config: &'a Config,
    root: &Path,
    asked: &[Target],
    expand: impl Fn(&str) -> Matches,
) -> Sources<'a> {
    let paths = config.blocks.iter().map(|block| block.path.as_str());
    let named: HashSet<_> = paths.filter(|path| !glob::is_glob(root, path)).collect();
    let mut sources = Sources::default();
    for block in &config.blocks {
        let shader = |path: &String| PlannedShader {
            config,
            block,
            name: block.name.as_deref().unwrap_or_else(|| default_name(block, path)).into(),
            path: path.clone(),
            language: block.language.or_else(|| naming::language(path)),
            targets: targets(block, asked),
            sdk: block.settings.sdk(),
        };
        if named.contains(block.path.as_str()) {
            sources.shaders.push(shader(&block.path));
            continue;
        }
        let matches = expand(&block.path);
        if let Some(error) = &matches.error {
            let message = format!("cannot expand `{}`: {error}", block.path);
            sources.mistakes.push(block.mistake(message));
        } else if matches.files.is_empty() {
            let mistake = block.mistake(format!("`{}` matches no file", block.path));
            sources.mistakes.push(mistake.with_help(
                "paths start at this file's folder; `*` stays within a folder, and `**` goes below",
            ));
        }
        let unnamed = matches.files.iter().filter(|path| !named.contains(path.as_str()));
        sources.shaders.extend(unnamed.map(shader));
        sources.globs.push((block.path.clone(), matches));
    }
    sources
}

/// A file outside the project is not named by its whole path, which would ship a user's name.
fn default_name<'a>(block: &Block, path: &'a str) -> &'a str {
    match block.is_outside {
        true if path == block.path => path.rsplit('/').next().unwrap_or(path),
        true => &path[glob::base(&block.path).len()..],
        false => path,
    }
}

impl Sources<'_> {
    /// Drops the targets that `system` has no API for, unless that leaves none, as in a project that
    /// uses Vulkan on macOS.
    pub fn narrow_to(&mut self, system: &str) {
        let system = match system {
            "windows" => System::Windows,
            _ if has_metal(system) => System::Apple,
            _ => System::Other,
        };
        let is_native = |&target: &Target| TargetInfo::of(target).systems.contains(&system);
        if self.shaders.iter().flat_map(|shader| &shader.targets).any(is_native) {
            self.shaders.iter_mut().for_each(|shader| shader.targets.retain(is_native));
        }
    }

    /// Chooses the Metal SDK of `system`, which could not load another system's libraries.
    pub fn choose_sdk(&mut self, system: &str) {
        let sdk = match system {
            "macos" => Some(Sdk::Mac),
            "ios" => Some(Sdk::Phone),
            "ios-sim" => Some(Sdk::Simulator),
            _ if has_metal(system) => None,
            _ => return,
        };
        let has_libraries =
            |it: &&mut PlannedShader| it.sdk.is_some() && it.targets.contains(&Target::Msl);
        let mut shaders = self.shaders.iter_mut().filter(has_libraries).peekable();
        if let Some(first) = shaders.peek().filter(|_| sdk.is_none()) {
            let message = format!("bake cannot make Metal libraries for {system}");
            let help = "set `metallib = false`, and compile the text in the game";
            self.mistakes.push(first.block.mistake(message).with_help(help));
        }
        shaders.for_each(|shader| shader.sdk = sdk);
    }
}

/// The name of a simulator or of Mac Catalyst starts with that of its system, as in `ios-sim`.
fn has_metal(system: &str) -> bool {
    matches!(system.split('-').next(), Some("macos" | "ios" | "tvos" | "visionos"))
}

fn targets(block: &Block, asked: &[Target]) -> Vec<Target> {
    let is_wanted = |target: &Target| {
        let listed = block.settings.targets.contains(target);
        let is_allowed = listed || !block.has_own_targets;
        if asked.is_empty() { listed } else { asked.contains(target) && is_allowed }
    };
    Target::ALL.iter().copied().filter(is_wanted).collect()
}
