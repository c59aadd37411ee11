//! Finds the output whose name is nearest to a file's.
//!
//! A file must spell all of the shader's name, or of its entry point's. Each run of the file's words
//! is looked up in a table of those, so the time does not grow with the size of the project.

use std::collections::{BTreeSet, HashMap};

use bake_cache::write::Axis;
use bake_interface::contract::EntryPoint;
use bake_interface::{Stage, Target};
use indexmap::IndexMap;

use super::distance::{Candidate, File, Variant, parts};
use super::words::{self, is_format, joined, split, without_stage};
use super::{Found, Refusal};
use crate::compare::old::OldFile;
use crate::compare::outputs::Output;

/// Where more shaders than this share a name, only those in a folder that the file names are tried.
const MANY: usize = 32;

type Key = (String, Target, Stage);

pub struct Index<'a> {
    candidates: IndexMap<(&'a str, &'a str, Target), Candidate<'a>>,
    by_name: HashMap<Key, Vec<usize>>,
    /// The text is the name, `/` and the last folder.
    by_name_and_folder: HashMap<Key, Vec<usize>>,
}

impl<'a> Index<'a> {
    pub fn new(outputs: &'a [Output<'a>]) -> Self {
        let mut candidates = IndexMap::new();
        for (at, output) in outputs.iter().enumerate() {
            let key = (output.name(), output.entry, output.target);
            let candidate = candidates.entry(key).or_insert_with(|| Candidate {
                first: output,
                entry: joined(output.entry),
                folders: parts(output.name()).0.into_iter().map(joined).collect(),
                variants: IndexMap::new(),
            });
            candidate.variants.insert(output.variant.iter().map(|it| it.1).collect(), at);
        }
        let (mut by_name, mut by_name_and_folder) = (HashMap::new(), HashMap::new());
        for (at, candidate) in candidates.values().enumerate() {
            let Output { target, stage, .. } = *candidate.first;
            let folder = candidate.folders.last().map_or("", String::as_str);
            for name in candidate.spellings() {
                let in_folder = format!("{name}/{folder}");
                for (table, text) in [(&mut by_name, name), (&mut by_name_and_folder, in_folder)] {
                    table.entry((text, target, stage)).or_insert_with(Vec::new).push(at);
                }
            }
        }
        Self { candidates, by_name, by_name_and_folder }
    }

    /// The output that a game would get: an axis that `variant` lacks has its default.
    pub fn exactly(
        &self,
        key: (&str, &str, Target),
        variant: &[(String, String)],
    ) -> Option<usize> {
        let candidates: &IndexMap<(&str, &str, Target), _> = &self.candidates;
        let candidate = candidates.get(&key)?;
        let axes = candidate.first.axes();
        let value = |axis: &'a Axis| {
            let stated = variant.iter().find(|(name, _)| *name == axis.name);
            stated.map_or(Some(0), |(_, value)| axis.choice(value)).map(|at| &*axis.values[at])
        };
        let are_known = variant.iter().all(|(name, _)| axes.iter().any(|it| it.name == *name));
        let values = axes.iter().map(value).collect::<Option<Vec<_>>>().filter(|_| are_known)?;
        candidate.variants.get(&values).copied()
    }

    pub fn nearest(&self, old: &OldFile, entry: &EntryPoint) -> Found {
        let (mut folders, stem, extension) = parts(&old.path);
        let (target, macros) = (old.target, old.macros.as_deref());
        folders.retain(|folder| !is_format(&joined(folder)));
        let file = File { folders, words: split(stem), extension, target, entry, macros };
        match self.nearest_to(&file) {
            // A folder may have the shader's name, as in `blur/ps.spv`.
            Err(Refusal::NoOutput) if let Some((last, others)) = file.folders.split_last() => {
                let words = [split(last), file.words.clone()].concat();
                self.nearest_to(&File { folders: others.into(), words, ..file })
            }
            found => found,
        }
    }

    fn nearest_to(&self, file: &File) -> Found {
        let (target, stage) = (file.target, file.entry.stage);
        let mut readings = vec![file.words.clone(), without_stage(&file.words, stage)];
        // The extension may be part of the name, as in `blur.fast`.
        readings.push([&file.words[..], &split(file.extension)].concat());
        let mut fits = Vec::new();
        let mut crowd = None;
        for words in readings.iter().collect::<BTreeSet<_>>() {
            for name in words::runs(words) {
                let Some(all) = self.by_name.get(&(name.clone(), target, stage)) else { continue };
                let tried =
                    if all.len() <= MANY { all.clone() } else { self.in_folders(&name, file) };
                crowd = crowd.or(tried.is_empty().then_some(all));
                fits.extend(
                    tried.into_iter().map(|at| (self.candidates[at].fit(&name, words, file), at)),
                );
            }
        }
        let first_output = |&at: &usize| self.candidates[at].variants[0];
        let Some(&((least, output), at)) = fits.iter().min() else {
            return Err(
                crowd.map_or(Refusal::NoOutput, |all| Refusal::tie(all.iter().map(first_output)))
            );
        };
        let best = fits.iter().filter(|((distance, _), _)| *distance == least);
        let best = BTreeSet::from_iter(best.map(|((_, output), at)| (*at, *output)));
        match output {
            _ if best.iter().any(|it| it.0 != at) => {
                Err(Refusal::tie(best.iter().map(|it| first_output(&it.0))))
            }
            Variant::Is(output) if best.len() == 1 => Ok((output, least)),
            Variant::Excluded => Err(Refusal::NoOutput),
            _ => Err(Refusal::tie(self.candidates[at].variants.values().copied())),
        }
    }

    fn in_folders(&self, name: &str, file: &File) -> Vec<usize> {
        let folders = file.folders.iter().map(|it| joined(it)).chain(words::runs(&file.words));
        let key = |folder| (format!("{name}/{folder}"), file.target, file.entry.stage);
        let found = folders.filter_map(|folder| self.by_name_and_folder.get(&key(folder)));
        found.flatten().copied().collect()
    }
}
