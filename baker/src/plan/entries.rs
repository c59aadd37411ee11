//! Which entry points each shader has.

use std::collections::{BTreeSet, HashMap, HashSet};

use bake_cache::Error;
use bake_cache::write::VariantNumber;
use bake_interface::{Language, Stage};
use bake_translator::{Diagnostic, Entry, EntryPoints, FoundEntry, Outcome};
use rayon::prelude::*;

use super::demand::Chosen;
use super::dxc::{self, Dxc};
use super::{Breadth, Group, PlannedShader, Unit, Wanted, naming, partners, pipelines, route};
use crate::config::{Mistake, alternatives};
use crate::files::{FileState, Snapshot};
use crate::job::Chain;

#[derive(Default)]
pub struct Plan<'a> {
    pub units: Vec<Unit<'a>>,
    pub unplanned: Vec<Unplanned<'a>>,
    pub groups: Vec<Group>,
    pub mistakes: Vec<Mistake>,
    /// The lines of the logs that name a variant.
    pub used_lines: BTreeSet<usize>,
}

impl Plan<'_> {
    /// The indices of the units that are linked with other stages.
    pub fn linked_units(&self) -> HashSet<usize> {
        self.groups.iter().flat_map(|group| &group.units).copied().collect()
    }
}

/// A shader that failed before it had jobs.
pub struct Unplanned<'a> {
    pub shader: &'a PlannedShader<'a>,
    /// Those that were to be tried.
    pub variants: Vec<VariantNumber>,
    pub cause: Cause,
}

pub enum Cause {
    /// A mistake that is shown at the `[[shader]]` block in `bake.toml`.
    Block(Mistake),
    Source(Vec<Diagnostic>),
}

pub fn find_entries<'a>(
    shaders: &'a [PlannedShader<'a>],
    wanted: Wanted,
    dxc: Option<&Dxc>,
    chain: &Chain,
    snapshot: &Snapshot,
) -> Result<Plan<'a>, Error> {
    let found = shaders.par_iter().map(|shader| {
        let probes = wanted.probes(shader);
        let found = match (check(shader, dxc, snapshot), &probes) {
            (Ok(()), Ok(probes)) => match entries(shader, probes, dxc, chain)? {
                Err(Cause::Source(_)) if wanted.demand.breadth != Breadth::All => entries(
                    shader,
                    &[&probes[..], &wanted.other_probes(shader)].concat(),
                    dxc,
                    chain,
                )?,
                found => found,
            },
            (Err(mistake), _) => Err(Cause::Block(mistake)),
            (_, Err(mistake)) => Err(Cause::Block(mistake.clone())),
        };
        let unplanned = |cause| Unplanned { shader, variants: probes.unwrap_or(vec![0]), cause };
        Ok(found.map_err(unplanned))
    });
    let mut plan = Plan::default();
    let (mut owners, mut metal) = (HashMap::new(), HashMap::new());
    for (shader, found) in shaders.iter().zip(found.collect::<Result<Vec<_>, Error>>()?) {
        let entries = found.unwrap_or_else(|unplanned| {
            plan.unplanned.push(unplanned);
            Vec::new()
        });
        let metallib =
            shader.sdk.map(|sdk| &*metal.entry(sdk).or_insert_with(|| chain.find_metal(sdk)));
        for entry in entries {
            if let Some(other) = owners.insert((&shader.name, entry.name.clone()), &shader.path) {
                plan.mistakes.push(clash(shader, &entry, other));
            } else {
                let (front, metallib) = (shader.front_end(dxc), metallib.cloned());
                let Chosen { variants, is_partial, lines } = wanted.choose(shader, &entry.name);
                plan.used_lines.extend(lines);
                plan.units.push(Unit { shader, entry, variants, is_partial, front, metallib });
            }
        }
    }
    if let Some(shader) = shaders.first() {
        pipelines::find_groups(shader.config, &mut plan);
    }
    partners::add(&mut plan, |unit| wanted.known(unit.shader, &unit.entry.name));
    Ok(plan)
}

fn clash(shader: &PlannedShader, entry: &Entry, other_path: &str) -> Mistake {
    let PlannedShader { name, path, block, .. } = shader;
    let from = match path == other_path {
        true => format!("both from {path}"),
        false => format!("from {other_path} and {path}"),
    };
    let help = "give each a `name` of its own, as `{stem}` does in a glob's, or pick one with `stage` or `entries`";
    let message = format!("two outputs would be called `{name}:{}`, {from}", entry.name);
    block.mistake(message).with_help(help)
}

fn check(shader: &PlannedShader, dxc: Option<&Dxc>, snapshot: &Snapshot) -> Result<(), Mistake> {
    let PlannedShader { path, block, .. } = shader;
    if snapshot.state(path) == FileState::Missing {
        let help = match snapshot.spelling(path) {
            Some(spelt) => format!("the case of its letters differs: write {spelt}"),
            None => "paths start at this file's folder, and `FOLDER/*.frag` names many".into(),
        };
        return Err(block.mistake(format!("there is no file {path}")).with_help(help));
    }
    if let Some(refusal) = &block.variants.refusal {
        return Err(refusal.clone());
    }
    if shader.language.is_none() {
        let known = alternatives(Language::ALL);
        let help = format!("set `language` to {known}; a header needs no block");
        return Err(block.mistake(format!("cannot tell the language of {path}")).with_help(help));
    }
    route::check(shader, dxc)?;
    dxc::check(shader, dxc)
}

fn entries(
    shader: &PlannedShader,
    variants: &[VariantNumber],
    dxc: Option<&Dxc>,
    chain: &Chain,
) -> Result<Result<Vec<Entry>, Cause>, Error> {
    let block = &shader.block;
    if !block.entries.is_empty() {
        return Ok(Ok(block.entries.clone()));
    }
    if let Some(stage @ Stage::Library) = block.stage {
        return Ok(Ok(vec![Entry { name: stage.name().into(), stage }]));
    }
    let outcome = search(shader, variants, dxc, chain)?;
    let Some(found) = outcome.value else {
        // The first variant failed. A language that has only `main` can still bake the others.
        let stage = block.stage.or_else(|| naming::stage(&shader.path));
        let stage = stage.filter(|_| shader.language_info().entry_points == EntryPoints::OnlyMain);
        let main = stage.map(|stage| vec![Entry { name: "main".into(), stage }]);
        return Ok(main.ok_or(Cause::Source(outcome.diagnostics)));
    };
    Ok(with_stages(shader, found).map_err(Cause::Block))
}

/// The entry points that any of `variants` has, for any target. Failing that, the first variant's errors.
fn search(
    shader: &PlannedShader,
    variants: &[VariantNumber],
    dxc: Option<&Dxc>,
    chain: &Chain,
) -> Result<Outcome<Vec<FoundEntry>>, Error> {
    let groups = shader.groups(&shader.block.settings.targets);
    let of_variant = |&variant: &VariantNumber| groups.iter().map(move |group| (variant, group[0]));
    let all = variants.iter().flat_map(of_variant);
    let can_differ = shader.language_info().entry_points == EntryPoints::ChosenByMacros;
    let count = if can_differ { usize::MAX } else { 1 };
    let front = shader.front_end(dxc);
    let outcomes = Vec::from_iter(all.take(count)).into_par_iter();
    let outcomes = outcomes.map(|(variant, target)| {
        chain.entries(shader.source(variant, target), &shader.routed(&front, target))
    });
    let mut outcomes = outcomes.collect::<Result<Vec<_>, _>>()?;

    let mut found: Vec<FoundEntry> = Vec::new();
    for entry in outcomes.iter().filter_map(|outcome| outcome.value.as_ref()).flatten() {
        if !found.contains(entry) {
            found.push(entry.clone());
        }
    }
    // A variant that marks no entry point reports `main`. Drop that if another variant marks some.
    if found.iter().any(|entry| entry.stage.is_some()) {
        found.retain(|entry| entry.stage.is_some());
    }
    let first = outcomes.swap_remove(0);
    Ok(if found.is_empty() { first } else { Outcome { value: Some(found), ..first } })
}

/// Takes each entry point's stage from the source, or else the block, or else the file's name.
fn with_stages(shader: &PlannedShader, found: Vec<FoundEntry>) -> Result<Vec<Entry>, Mistake> {
    let PlannedShader { path, block, .. } = shader;
    let help =
        "set `stage` or `entries`, or name it like x.frag or x_ps.hlsl; a header needs no block";
    let unknown = || block.mistake(format!("cannot tell the stage of {path}")).with_help(help);
    let mut entries = Vec::new();
    for FoundEntry { name, stage } in found {
        let stage = stage.or(block.stage).or_else(|| naming::stage(path)).ok_or_else(unknown)?;
        if block.stage.is_none_or(|wanted| wanted == stage) {
            entries.push(Entry { name, stage });
        }
    }
    if entries.is_empty() {
        let kind = block.stage.map_or(String::new(), |stage| format!("{stage} "));
        return Err(block.mistake(format!("{path} has no {kind}entry point")));
    }
    Ok(entries)
}
