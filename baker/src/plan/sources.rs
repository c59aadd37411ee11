//! Which files the blocks name.

use std::collections::HashSet;
use std::path::Path;

use bake_interface::Target;
use bake_translator::{System, TargetInfo};

use super::additions::Additions;
use super::glob::{self, Matches, PathSet};
use super::{PlannedShader, naming};
use crate::config::{Block, Config, Mistake, PathPattern};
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
    let paths = config.blocks.iter().flat_map(|block| &block.written.paths).map(|it| &*it.text);
    let named: HashSet<_> = paths.filter(|path| !glob::is_glob(root, path)).collect();
    let (mut sources, mut additions) = (Sources::default(), Additions::new(config));
    for (index, block) in config.blocks.iter().enumerate() {
        let except = PathSet::new(block.written.except.iter().map(|it| &*it.text));
        let (mut seen, mut has_candidates) = (HashSet::new(), false);
        for pattern in &block.written.paths {
            let mut files = vec![pattern.text.clone()];
            if !named.contains(&*pattern.text) {
                files = sources.expand(pattern, &expand);
                files.retain(|path| !named.contains(path.as_str()));
            }
            has_candidates |= !files.is_empty();
            files.retain(|path| except.matches(path).is_empty() && seen.insert(path.clone()));
            for path in files {
                let block = additions.apply(index, &path);
                sources.shaders.push(PlannedShader {
                    config,
                    name: name(block.name.as_deref(), pattern, &path),
                    language: block.language.or_else(|| naming::language(&path)),
                    targets: targets(&block, asked),
                    sdk: block.settings.sdk(),
                    path,
                    block,
                });
            }
        }
        if let Some(first) =
            block.written.except.first().filter(|_| has_candidates && seen.is_empty())
        {
            sources.mistakes.push(Mistake::new(&first.span, "`except` leaves no file"));
        }
    }
    sources.mistakes.extend(additions.unmatched());
    let written = config.blocks.iter().map(|block| &*block.written).chain(&config.additions);
    sources
        .mistakes
        .extend(written.flat_map(|it| &it.except).filter_map(|it| idle_exception(it, root)));
    sources
}

/// A glob may match nothing yet, but a folder's name or a broken glob never will.
fn idle_exception(PathPattern { text, span, .. }: &PathPattern, root: &Path) -> Option<Mistake> {
    if root.join(text).is_dir() {
        let help = format!("for all that is in it, write `{text}/**`");
        return Some(Mistake::new(span, format!("`{text}` is no file")).with_help(help));
    }
    let error = globset::Glob::new(text).err().filter(|_| glob::is_glob(root, text))?;
    Some(Mistake::new(span, format!("cannot expand `{text}`: {}", error.kind())))
}

fn name(template: Option<&str>, pattern: &PathPattern, path: &str) -> String {
    let file = path.rsplit('/').next().unwrap_or(path);
    let below = if path == pattern.text { file } else { &path[glob::base(&pattern.text).len()..] };
    // A file outside the project is not named by its whole path, which would ship a user's name.
    let Some(template) = template else {
        return if pattern.is_outside { below } else { path }.into();
    };
    let dir = below.rsplit_once('/').map_or("", |(dir, _)| dir);
    let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
    let mut pieces = template.split('{');
    let mut name = String::from_iter(pieces.next());
    for piece in pieces {
        name.extend(match piece.split_once('}') {
            Some(("dir", rest)) if dir.is_empty() => {
                ["", rest.strip_prefix(['/', '_', '-', '.']).unwrap_or(rest)]
            }
            Some(("dir", rest)) => [dir, rest],
            Some(("file", rest)) => [file, rest],
            Some(("stem", rest)) => [stem, rest],
            _ => ["{", piece],
        });
    }
    if name.is_empty() { ".".into() } else { name }
}

impl Sources<'_> {
    fn expand(&mut self, pattern: &PathPattern, expand: impl Fn(&str) -> Matches) -> Vec<String> {
        let PathPattern { text, span, .. } = pattern;
        let matches = expand(text);
        if let Some(error) = &matches.error {
            self.mistakes.push(Mistake::new(span, format!("cannot expand `{text}`: {error}")));
        } else if matches.files.is_empty() {
            self.mistakes.push(Mistake::new(span, format!("`{text}` matches no file")).with_help(
                "paths start at this file's folder; `*` stays within a folder, and `**` goes below",
            ));
        }
        self.globs.push((text.clone(), matches.clone()));
        matches.files
    }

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
        let is_allowed = listed || !block.settings.has_own_targets;
        if asked.is_empty() { listed } else { asked.contains(target) && is_allowed }
    };
    Target::ALL.iter().copied().filter(is_wanted).collect()
}
