//! Finds each old shader's output: by an archive's names, by a pattern, or by the nearest name.

mod distance;
mod nearest;
mod variants;
mod words;

use std::collections::{HashMap, HashSet};

use bake_interface::contract::{Contract, EntryPoint};
use bake_interface::{Stage, Target};
use rayon::prelude::*;

use self::distance::Distance;
use self::nearest::Index;
use super::old::{Old, OldFile, OldShader, Origin};
use super::outputs::Output;
use crate::pattern::{self, Pattern};

#[derive(Clone, Copy)]
pub struct Pair {
    pub old: OldShader,
    /// An index into the outputs.
    pub output: usize,
    /// Whether the names differ by more than spelling, so that a person should check the pair.
    pub is_loose: bool,
}

/// Why an old shader has no partner. The numbers are indices into the outputs.
pub enum Refusal {
    NoTarget,
    NoOutput,
    /// It fits these equally well. They are the first few.
    Tie(Vec<usize>),
    /// Another file fits its output as well, or better.
    Taken(usize),
}

#[derive(Default)]
pub struct Pairing {
    pub pairs: Vec<Pair>,
    pub refused: Vec<(OldShader, Refusal)>,
    /// The indices of the outputs that have no partner.
    pub new_only: Vec<usize>,
}

type Found = Result<(usize, Distance), Refusal>;

struct Finder<'a> {
    outputs: &'a [Output<'a>],
    by_path: HashMap<(String, Target), Vec<usize>>,
    /// The source, entry point and target of each output.
    entry_points: HashSet<(&'a str, &'a str, Target)>,
    index: Index<'a>,
    has_pattern: bool,
}

pub fn pair(old: &Old, outputs: &[Output], pattern: Option<&Pattern>) -> Pairing {
    let (finder, mut pairing) = (Finder::new(outputs, pattern), Pairing::default());
    let targets: HashSet<Target> = outputs.iter().map(|output| output.target).collect();
    let find = |(at, file): (usize, &OldFile)| match targets.contains(&file.target) {
        true => finder.find(at, file),
        false => vec![(OldShader { file: at, entry: None }, Err(Refusal::NoTarget))],
    };
    let found: Vec<_> = old.files.par_iter().enumerate().flat_map(find).collect();

    let mut claims = HashMap::<usize, (Distance, usize)>::new();
    for &(output, distance) in found.iter().filter_map(|(_, found)| found.as_ref().ok()) {
        let (least, count) = claims.entry(output).or_insert((distance, 0));
        if distance < *least {
            (*least, *count) = (distance, 0);
        }
        *count += usize::from(distance == *least);
    }
    for (old, found) in found {
        let won = found.and_then(|(output, distance)| match claims[&output] {
            // Copies with one name may share an output. Files that differ by unknown words may not.
            (least, count) if least == distance && (count == 1 || distance.names_output()) => {
                Ok(Pair { old, output, is_loose: distance.is_loose() })
            }
            _ => Err(Refusal::Taken(output)),
        });
        match won {
            Ok(pair) => pairing.pairs.push(pair),
            Err(refusal) => pairing.refused.push((old, refusal)),
        }
    }
    let paired: HashSet<usize> = pairing.pairs.iter().map(|pair| pair.output).collect();
    pairing.new_only = (0..outputs.len()).filter(|output| !paired.contains(output)).collect();
    pairing
}

impl<'a> Finder<'a> {
    fn new(outputs: &'a [Output<'a>], pattern: Option<&Pattern>) -> Self {
        let (exported, mut by_path) = (Pattern::default(), HashMap::<_, Vec<usize>>::new());
        for (at, output) in outputs.iter().enumerate() {
            let Output { entry, stage, target, ref variant, .. } = *output;
            let named = pattern::Output { name: output.name(), entry, stage, target, variant };
            by_path.entry((pattern.unwrap_or(&exported).path(named), target)).or_default().push(at);
        }
        let entry_points =
            outputs.iter().map(|it| (&*it.shader.path, it.entry, it.target)).collect();
        let (index, has_pattern) = (Index::new(outputs), pattern.is_some());
        Self { outputs, by_path, entry_points, index, has_pattern }
    }

    fn find(&self, at: usize, file: &OldFile) -> Vec<(OldShader, Found)> {
        let whole = OldShader { file: at, entry: None };
        let Contract { entries, is_library, .. } = match &file.origin {
            Origin::Folder(code) => &code.contract,
            Origin::Archive { name, entry, variant } => {
                let found = self.index.exactly((name, entry, file.target), variant);
                return vec![(
                    whole,
                    found.map(|it| (it, Distance::NONE)).ok_or(Refusal::NoOutput),
                )];
            }
        };
        if *is_library {
            let library = EntryPoint { stage: Stage::Library, ..EntryPoint::default() };
            if let found @ Ok(_) = self.find_entry(file, &library, false) {
                return vec![(whole, found)];
            }
        }
        let of_entry = |(index, entry)| {
            let found = self.find_entry(file, entry, entries.len() == 1);
            (OldShader { entry: Some(index), ..whole }, found)
        };
        let mut found = Vec::from_iter(entries.iter().enumerate().map(of_entry));
        // An engine that compiles a whole library for each entry point takes only that one from the file.
        if let Some(&(output, _)) = found.iter().find_map(|(_, found)| found.as_ref().ok())
            && self.has_pattern
        {
            let source = &*self.outputs[output].shader.path;
            let is_elsewhere = |old: &OldShader| {
                let name = old.entry.map_or("", |index| &entries[index].name);
                self.entry_points.contains(&(source, name, file.target))
            };
            found.retain(|(old, found)| found.is_ok() || !is_elsewhere(old));
        }
        found
    }

    fn find_entry(&self, file: &OldFile, entry: &EntryPoint, is_alone: bool) -> Found {
        let Some(at_path) = self.by_path.get(&(file.path.clone(), file.target)) else {
            return match self.has_pattern {
                true => Err(Refusal::NoOutput),
                false => self.index.nearest(file, entry),
            };
        };
        let keep = |list: &[usize], is_kept: &dyn Fn(&Output) -> bool| {
            Vec::from_iter(list.iter().copied().filter(|&at| is_kept(&self.outputs[at])))
        };
        let has_macros = |output: &Output| {
            let values = |macros| variants::of_macros(output.axes(), macros);
            let is_own = |values: Vec<&str>| output.variant.iter().map(|it| it.1).eq(values);
            file.macros.as_ref().is_none_or(|macros| values(macros).is_some_and(is_own))
        };
        let at_path = keep(at_path, &has_macros);
        let of_stage = keep(&at_path, &|output| output.stage == entry.stage);
        let namesakes = keep(&of_stage, &|output| output.entry == entry.name);
        let macros = file.macros.as_deref().unwrap_or_default();
        let distance = |at: usize| Distance::NONE.with_words(self.outputs[at].lacks(macros));
        match (&namesakes[..], &of_stage[..], &at_path[..]) {
            (&[only], ..) => Ok((only, distance(only))),
            ([], &[only], _) => Ok((only, distance(only).with_other_entry())),
            // The host would load this file for that output, so the other stage is a difference.
            ([], [], &[only]) if is_alone => Ok((only, distance(only).with_other_entry())),
            ([], [], _) => Err(Refusal::NoOutput),
            ([], several, _) | (several, ..) => Err(Refusal::tie(several.iter().copied())),
        }
    }
}

impl Refusal {
    fn tie(outputs: impl Iterator<Item = usize>) -> Self {
        Self::Tie(outputs.take(4).collect())
    }
}
