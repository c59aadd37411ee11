//! Where the log put each target's files, and the `--pattern` that gives them again.

use std::cmp::Reverse;
use std::collections::HashSet;

use bake_interface::Target;
use indexmap::IndexMap;

use super::blocks::Shader;
use super::compiles::Compile;
use super::families::Family;
use crate::init::common::{common_folder, common_start};
use crate::init::draft::Draft;
use crate::pattern::{Output, Pattern};
use crate::report::Message;

pub const SEPARATORS: [char; 3] = ['.', '_', '-'];

#[derive(Clone, PartialEq)]
pub struct Export {
    /// From the project's folder, with its last `/`.
    pub folder: String,
    /// Only the files' common ending, until the shaders have names.
    pub pattern: String,
    /// `None` if it serves every target.
    pub target: Option<Target>,
    /// Whether it gives every file the name that it has in the log.
    pub is_exact: bool,
}

impl Export {
    fn new(folder: &str, ending: &str, target: Target) -> Self {
        Self { folder: folder.into(), pattern: ending.into(), target: Some(target), is_exact: true }
    }

    pub(super) fn label<'a>(&self, file: &'a str) -> Option<&'a str> {
        file.strip_prefix(&self.folder)?.strip_suffix(&self.pattern)
    }
}

/// What the pattern calls one of a family's outputs.
pub fn path(pattern: &Pattern, name: &str, family: &Family, compile: &Compile) -> String {
    let entry = compile.recipe.entry.as_ref();
    pattern.path(Output {
        name,
        entry: entry.map_or("main", |entry| &entry.name),
        stage: entry.map(|entry| entry.stage).unwrap_or_default(),
        target: compile.recipe.target,
        variant: &family.variant(compile),
    })
}

fn files_by_target(families: &[Family]) -> IndexMap<Target, Vec<&str>> {
    let mut files = IndexMap::<Target, Vec<&str>>::new();
    for Compile { recipe, file, .. } in families.iter().flat_map(|family| &family.compiles) {
        file.iter().for_each(|file| files.entry(recipe.target).or_default().push(file));
    }
    files.sort_keys();
    files
}

/// One folder for all targets and no ending, so that no two files have one name.
pub fn whole_names(families: &[Family]) -> IndexMap<Target, Export> {
    let files = files_by_target(families);
    let folder = common_folder(files.values().flatten().copied());
    files.keys().map(|&target| (target, Export::new(folder, "", target))).collect()
}

/// Each target's folder and ending, such that the targets have as many names in common as they can.
pub fn by_target(families: &[Family]) -> IndexMap<Target, Export> {
    let files = files_by_target(families);
    let choices = Vec::from_iter(files.iter().map(|(&target, files)| {
        let labelled = |export: Export| {
            (HashSet::<_>::from_iter(files.iter().filter_map(|it| export.label(it))), export)
        };
        Vec::from_iter(choices(target, files).into_iter().map(labelled))
    }));
    let chosen = match &choices[..] {
        [first, second] => {
            let pairs = first.iter().flat_map(|one| second.iter().map(move |other| [one, other]));
            let best =
                pairs.min_by_key(|[one, other]| Reverse(one.0.intersection(&other.0).count()));
            Vec::from_iter(best.into_iter().flatten())
        }
        _ => choices.iter().filter_map(|it| it.first()).collect(),
    };
    files.into_keys().zip(chosen.into_iter().map(|(_, export)| export.clone())).collect()
}

/// The nearest few folders that hold all the files, each with their extension and with their last word too.
fn choices(target: Target, files: &[&str]) -> Vec<Export> {
    let start = common_start(files.iter().copied());
    let folders = start.rmatch_indices('/').map(|(at, _)| &start[..=at]).chain([""]).take(3);
    let name = files[0].rsplit('/').next().unwrap_or_default();
    let ends = name.rmatch_indices(SEPARATORS).skip_while(|&(_, it)| it != ".").take(2);
    let mut endings = Vec::from_iter(ends.filter(|&(at, _)| at > 0).map(|(at, _)| &name[at..]));
    let is_plain =
        |end: &str| end.chars().all(|it| it.is_alphanumeric() || SEPARATORS.contains(&it));
    endings.retain(|ending| is_plain(ending) && files.iter().all(|file| file.ends_with(ending)));
    if endings.is_empty() {
        endings.push("");
    }
    folders
        .flat_map(|folder| endings.iter().map(move |ending| Export::new(folder, ending, target)))
        .collect()
}

/// Gives the draft its exports, and a warning if they miss any of the log's names.
pub fn describe(shaders: &[Shader], exports: &IndexMap<Target, Export>, draft: &mut Draft) {
    let (mut missed, mut count) = (Vec::new(), 0);
    for (target, export) in exports {
        let pattern = export.pattern.parse().unwrap_or_default();
        let before = missed.len();
        for Shader { name, families } in shaders {
            for family in families.iter().filter(|it| it.recipe().target == *target) {
                for (compile, file) in
                    family.compiles.iter().filter_map(|it| Some((it, it.file.as_ref()?)))
                {
                    let given = export.folder.clone() + &path(&pattern, name, family, compile);
                    missed.extend((given != *file).then_some((file, given)));
                    count += 1;
                }
            }
        }
        draft.exports.push(Export { is_exact: missed.len() == before, ..export.clone() });
    }
    if let Some((file, given)) = missed.first() {
        let missed = missed.len();
        let message =
            format!("no pattern gives {missed} of the log's {count} files: {file} becomes {given}");
        let help = "to keep them, put `--keep-names` after the log; each output is then a shader of its own";
        draft.left_out.push(Message::error(message).with_help(help));
    }
    if let Some(joint) = joint(&draft.exports) {
        draft.exports = vec![joint];
    }
}

/// One export for all targets, if theirs differ only in the target's name and its usual extension.
fn joint(exports: &[Export]) -> Option<Export> {
    if let [only] = exports {
        return Some(Export { target: None, ..only.clone() });
    }
    let folder = common_folder(exports.iter().map(|it| &*it.folder));
    let mut all = exports.iter().map(|export| {
        let target = export.target?;
        let pattern = format!("{}{}", &export.folder[folder.len()..], export.pattern);
        let stem = pattern.strip_suffix(&format!(".{}", target.extension()));
        let pattern = stem.map_or(pattern.clone(), |stem| format!("{stem}.{{ext}}"));
        let pattern = pattern.replace(target.name(), "{target}");
        Some(Export { folder: folder.into(), pattern, target: None, is_exact: export.is_exact })
    });
    let first = all.next()??;
    (first.pattern.parse::<Pattern>().is_ok() && all.all(|it| it.as_ref() == Some(&first)))
        .then_some(first)
}
