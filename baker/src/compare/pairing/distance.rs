//! How well a file's name fits one entry point, and which of its variants the name gives.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use bake_interface::Target;
use bake_interface::contract::EntryPoint;
use indexmap::IndexMap;

use super::variants::{self, Choice, Rest};
use super::words::{is_format, joined, split, take, without_stage};
use crate::compare::outputs::Output;

/// How far a file's name is from an output's. The earlier fields weigh more.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Distance {
    unexplained_words: usize,
    shared_folders: Reverse<usize>,
    has_other_entry: bool,
    has_assumed_value: bool,
    has_other_folder: bool,
    /// A file that spells only the entry point is further than one that spells the shader.
    lacks_name: bool,
}

impl Distance {
    pub const NONE: Self = Self {
        unexplained_words: 0,
        shared_folders: Reverse(usize::MAX),
        has_other_entry: false,
        has_assumed_value: false,
        has_other_folder: false,
        lacks_name: false,
    };

    pub fn with_words(self, unexplained_words: usize) -> Self {
        Self { unexplained_words, ..self }
    }

    pub fn with_other_entry(self) -> Self {
        Self { has_other_entry: true, ..self }
    }

    /// Whether the file's name, leaving its folders aside, spells one output and no more.
    pub fn names_output(self) -> bool {
        self.unexplained_words == 0 && !self.has_assumed_value && !self.has_other_entry
    }

    pub fn is_loose(self) -> bool {
        self.unexplained_words > 0
            || self.has_assumed_value
            || self.has_other_folder
            || self.lacks_name
    }
}

/// One entry point on one target.
pub struct Candidate<'a> {
    pub first: &'a Output<'a>,
    /// Each of these is its words, joined.
    pub entry: String,
    pub folders: Vec<String>,
    /// The index of each output, by its axes' values.
    pub variants: IndexMap<Vec<&'a str>, usize>,
}

/// The folders, the stem and the extension.
pub fn parts(path: &str) -> (Vec<&str>, &str, &str) {
    let mut folders = Vec::from_iter(path.split('/'));
    let file = folders.pop().unwrap_or_default();
    let (stem, extension) = file.rsplit_once('.').unwrap_or((file, ""));
    (folders, stem, extension)
}

pub struct File<'a> {
    pub folders: Vec<&'a str>,
    /// Those of its stem.
    pub words: Vec<String>,
    pub extension: &'a str,
    pub target: Target,
    pub entry: &'a EntryPoint,
    pub macros: Option<&'a [(String, String)]>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Variant {
    /// An index into the outputs.
    Is(usize),
    Excluded,
    Open,
}

impl Candidate<'_> {
    /// The shader's file name with and without its stage, and its entry point, each as joined words.
    pub fn spellings(&self) -> BTreeSet<String> {
        let (_, stem, extension) = parts(self.first.name());
        let mut words = split(stem);
        words.extend(split(extension).into_iter().filter(|word| !is_format(word)));
        let entry = Some(self.entry.clone()).filter(|entry| !is_format(entry));
        let bare = without_stage(&words, self.first.stage).concat();
        // In `mesh.mesh`, the name is a stage's.
        let names = [words.concat(), if bare.is_empty() { joined(stem) } else { bare }];
        names.into_iter().chain(entry).collect()
    }

    /// `name` is the spelling that some of `words` have.
    pub fn fit(&self, name: &str, words: &[String], file: &File) -> (Distance, Variant) {
        let mut own = words.to_vec();
        take(&mut own, name);
        let lacks_name = name == self.entry && !joined(self.first.name()).contains(name);
        let names_entry = name == self.entry || take(&mut own, &self.entry);

        let folders = Vec::from_iter(file.folders.iter().map(|folder| joined(folder)));
        let own_folders = self.folders.iter().rev().filter(|folder| !is_format(folder));
        let shared =
            folders.iter().rev().zip(own_folders).take_while(|(old, new)| old == new).count();
        // A flat folder may have the others' names in its files', as in `bloom_blur.spv`.
        let flattened = self.folders.iter().rev().take_while(|it| take(&mut own, it)).count();
        let unshared = file.folders[..folders.len() - shared].iter().chain([&file.extension]);
        let around = unshared.flat_map(|it| split(it)).collect();

        let mut own = without_stage(&own, self.first.stage);
        own.retain(|word| !is_format(word));
        let mut rest = Rest { own, around };
        let choice = match file.macros {
            Some(macros) => variants::of_macros(self.first.axes(), macros)
                .map(|values| Choice { values, is_assumed: false }),
            None => variants::choose(self.first.axes(), &mut rest),
        };
        let distance = Distance {
            unexplained_words: rest.own.len() + self.first.lacks(file.macros.unwrap_or_default()),
            shared_folders: Reverse(shared + flattened),
            has_other_entry: !names_entry && file.entry.name != self.first.entry,
            has_assumed_value: choice.as_ref().is_some_and(|it| it.is_assumed),
            has_other_folder: shared == 0
                && folders.last().is_some_and(|it| !self.folders.contains(it)),
            lacks_name,
        };
        let found = choice.map(|it| self.variants.get(&it.values).copied());
        (distance, found.map_or(Variant::Open, |it| it.map_or(Variant::Excluded, Variant::Is)))
    }
}
