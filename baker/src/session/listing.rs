//! What goes into the index.

use std::collections::{BTreeMap, HashSet};

use bake_cache::write::{
    Cause, EntryPoint, Exclusion, Hash, Notes, Partial, State, TargetOutputs, VariantNumber,
    WatcherMark,
};
use bake_interface::Target;
use bake_translator::{BindingRule, Pick, Severity};
use rayon::prelude::*;

use super::execute::{Finished, state};
use super::links::{Interfaces, Links};
use crate::job::{Chain, Goal};
use crate::plan::{Plan, Unit};
use crate::report::{Affected, Level, Message};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Slot {
    /// `None` for the table of dynamic buffers.
    pub set: Option<u32>,
    pub slot: u32,
}

/// An entry of the index for each of the plan's units.
pub fn of_round(plan: &Plan, finished: &[Finished]) -> Vec<EntryPoint<Hash>> {
    let empty = |Unit { shader, entry, .. }: &Unit| EntryPoint {
        name: shader.name.clone(),
        entry: entry.name.clone(),
        axes: shader.block.variants.space.axes.clone(),
        targets: shader.targets.iter().map(no_outputs).collect(),
    };
    let mut entries: Vec<_> = plan.units.iter().map(empty).collect();
    for job in finished {
        for (target, output) in job.outputs() {
            let state = state(&plan.units[job.unit], &job.result, output);
            let mut lists = entries[job.unit].targets.iter_mut();
            let list = lists.find(|list| list.target == target.name()).expect("it was planned");
            list.variants.push((job.variant, state));
        }
    }
    entries
}

/// `watcher` is the mark of one that bakes on demand.
pub fn notes(plan: &Plan, messages: &[Message], watcher: Option<WatcherMark>) -> Notes {
    let errors = messages.iter().filter(|message| message.level == Level::Error);
    let causes = errors.clone().enumerate().flat_map(|(error, message)| {
        message.affected.iter().map(move |Affected { name, entry, numbers, .. }| {
            let is_planned = plan.unplanned.iter().all(|failed| failed.shader.name != *name);
            Cause {
                error,
                name: name.clone(),
                entry: entry.clone().filter(|_| is_planned),
                variants: numbers.clone(),
            }
        })
    });
    let is_partial = watcher.is_some() || plan.units.iter().any(|unit| unit.is_partial);
    let partial = is_partial.then(|| Partial {
        watcher,
        exclusions: exclusions(plan).filter(|(_, rules)| !rules.is_empty()).collect(),
        causes: causes.collect(),
    });
    Notes { errors: errors.map(Message::for_games).collect(), partial }
}

pub fn exclusions(plan: &Plan) -> impl Iterator<Item = ((String, String), Vec<Exclusion>)> {
    plan.units.iter().map(|Unit { shader, entry, .. }| {
        ((shader.name.clone(), entry.name.clone()), shader.block.variants.space.exclusions.clone())
    })
}

pub fn sound_variants(plan: &Plan, finished: &[Finished]) -> Vec<Vec<VariantNumber>> {
    let has_error =
        |job: &&Finished| job.result.diagnostics.iter().any(|it| it.severity != Severity::Warning);
    let broken = finished.iter().filter(has_error).map(|job| (job.unit, job.variant));
    let broken = HashSet::<_>::from_iter(broken);
    let of_unit = |(at, unit): (usize, &Unit)| {
        let all = unit.variants.iter().copied();
        all.filter(|&variant| !broken.contains(&(at, variant))).collect()
    };
    plan.units.iter().enumerate().map(of_unit).collect()
}

/// Shaders with the same code share a PDB's name, and the first of them gives its source.
pub fn symbols(finished: &[Finished]) -> BTreeMap<String, Hash> {
    let outputs = finished.iter().rev().flat_map(|job| job.result.stored());
    outputs.filter_map(|stored| stored.symbols.clone()).collect()
}

pub fn layouts(plan: &Plan) -> Vec<Option<String>> {
    let name =
        |Unit { shader, .. }: &Unit| Some(shader.config.layouts[shader.block.layout?].name.clone());
    plan.units.iter().map(name).collect()
}

pub fn written_slots(plan: &Plan) -> Vec<(String, String, Slot)> {
    let mut slots = Vec::new();
    for named in plan.units.first().iter().flat_map(|unit| &unit.shader.config.layouts) {
        for (&set, rules) in &named.layout.sets {
            for BindingRule { pick, to_set, options, .. } in &rules.bindings {
                if let (Pick::Name(name), Some(slot)) = (pick, options.slot) {
                    let set = (!options.dynamic).then_some(to_set.unwrap_or(set));
                    slots.push((named.name.clone(), name.clone(), Slot { set, slot }));
                }
            }
        }
    }
    slots
}

/// A failed entry for each shader that has no units, so that a game can tell it from a removed one.
pub fn marks_of_unplanned(plan: &Plan) -> impl Iterator<Item = EntryPoint<Hash>> {
    let mut names = HashSet::new();
    let shaders = plan.unplanned.iter().map(|failed| failed.shader);
    shaders.filter(move |shader| names.insert(&shader.name)).map(|shader| {
        let list =
            |target| TargetOutputs { variants: vec![(0, State::Failed)], ..no_outputs(target) };
        EntryPoint {
            name: shader.name.clone(),
            entry: String::new(),
            axes: Vec::new(),
            targets: shader.targets.iter().map(list).collect(),
        }
    })
}

fn no_outputs(target: &Target) -> TargetOutputs<Hash> {
    TargetOutputs { target: target.name().into(), variants: Vec::new() }
}

/// Keeps the targets that `--target` left out, where the cache has them up to date.
pub fn add_other_targets(entries: &mut [EntryPoint<Hash>], plan: &Plan, chain: &Chain) {
    let interfaces = other_interfaces(plan, chain);
    let links = Links::resolve(plan, &interfaces, chain);
    // Without a partner's interface, the linkage is not known.
    let missing = interfaces.iter().filter(|(_, hash)| hash.is_none());
    let missing: HashSet<_> = missing.map(|(&(unit, _, target), _)| (unit, target)).collect();
    let mut unknown = HashSet::new();
    for group in &plan.groups {
        for &target in Target::ALL {
            let outputs = group.units.iter().map(|&unit| (unit, target));
            if outputs.clone().any(|output| missing.contains(&output)) {
                unknown.extend(outputs);
            }
        }
    }
    entries.par_iter_mut().zip(&plan.units).enumerate().for_each(|(index, (entry, unit))| {
        // A root signature is known only in a round that bakes the DXIL.
        let embeds = unit.shader.block.settings.embeds_root_signature();
        let others = unit.shader.other_targets().into_iter();
        let others = others.filter(|&target| !embeds || target != Target::Dxil);
        for target in others.filter(|&target| !unknown.contains(&(index, target))) {
            let cached = |&variant: &VariantNumber| {
                let result =
                    chain.cached(&links.job(plan, index, variant, &[target]), Goal::Outputs)?;
                Some((variant, state(unit, &result, &result.outputs[0])))
            };
            if let Some(variants) = unit.variants.iter().map(cached).collect() {
                entry.targets.push(TargetOutputs { variants, ..no_outputs(&target) });
            }
        }
        entry.targets.sort_by_key(|list| list.target.parse::<Target>().ok());
    });
}

fn other_interfaces(plan: &Plan, chain: &Chain) -> Interfaces {
    let of_unit = |index: usize| {
        let unit = &plan.units[index];
        unit.shader.other_targets().into_iter().flat_map(move |target| {
            unit.variants.iter().map(move |&variant| {
                let described = chain.cached(&unit.job(variant, &[target]), Goal::Interface);
                ((index, variant, target), described.and_then(|it| it.product))
            })
        })
    };
    plan.linked_units().into_par_iter().flat_map_iter(of_unit).collect()
}
