//! What goes into the index.

use std::collections::HashSet;

use bake_cache::write::{EntryPoint, Hash, State, Store, TargetOutputs};
use bake_interface::Target;
use rayon::prelude::*;

use super::execute::{Finished, state};
use super::links::{Interfaces, Links};
use crate::job::Chain;
use crate::plan::{Plan, Unit, Unplanned};

/// One for each of the plan's units.
pub fn of_round(plan: &Plan, finished: &[Finished]) -> Vec<EntryPoint<Hash>> {
    let empty = |Unit { shader, entry, .. }: &Unit| EntryPoint {
        name: shader.name.clone(),
        entry: entry.name.clone(),
        axes: shader.block.variants.axes.clone(),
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

/// The failed outputs of each shader that has no units, under an empty entry name.
pub fn of_unplanned(plan: &Plan) -> Vec<EntryPoint<Hash>> {
    let failed = |Unplanned { shader, .. }: &Unplanned| {
        let all = &shader.block.variants;
        let variants = || all.numbers.iter().map(|&variant| (variant, State::Failed)).collect();
        let list = |target| TargetOutputs { variants: variants(), ..no_outputs(target) };
        EntryPoint {
            name: shader.name.clone(),
            entry: String::new(),
            axes: all.axes.clone(),
            targets: shader.targets.iter().map(list).collect(),
        }
    };
    plan.unplanned.iter().map(failed).collect()
}

fn no_outputs(target: &Target) -> TargetOutputs<Hash> {
    TargetOutputs { target: target.name().into(), variants: Vec::new() }
}

/// Keeps the targets that `--target` left out, where the cache has them up to date.
pub fn add_other_targets(entries: &mut [EntryPoint<Hash>], plan: &Plan, chain: &Chain) {
    let interfaces = other_interfaces(plan, chain);
    let links = Links::resolve(plan, &interfaces, chain);
    // Without a partner's interface, the linkage is not known.
    let missing: HashSet<_> =
        interfaces.iter().filter(|(_, hash)| hash.is_none()).map(|(id, _)| (id.0, id.2)).collect();
    let mut unknown = HashSet::new();
    for (group, &target) in
        plan.groups.iter().flat_map(|group| Target::ALL.iter().map(move |target| (group, target)))
    {
        let outputs = group.units.iter().map(|&unit| (unit, target));
        if outputs.clone().any(|output| missing.contains(&output)) {
            unknown.extend(outputs);
        }
    }
    entries.par_iter_mut().zip(&plan.units).enumerate().for_each(|(index, (entry, unit))| {
        for target in unit
            .shader
            .other_targets()
            .into_iter()
            .filter(|&target| !unknown.contains(&(index, target)))
        {
            let cached = |&variant: &u32| {
                let result = chain.cached(&links.job(plan, index, variant, &[target]))?;
                Some((variant, state(unit, &result, &result.outputs[0])))
            };
            if let Some(variants) = unit.shader.block.variants.numbers.iter().map(cached).collect()
            {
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
            unit.shader.block.variants.numbers.iter().filter_map(move |&variant| {
                let job =
                    Some(unit.job(variant, &[target])).filter(|job| job.direct().is_none())?;
                Some(((index, variant, target), chain.cached_interface(&job)))
            })
        })
    };
    plan.linked_units().into_par_iter().flat_map_iter(of_unit).collect()
}

/// A published state, kept although the sources have moved on.
pub fn outdated(state: State<Hash>, store: &Store) -> State<Hash> {
    match state.blobs() {
        Some([code, reflection]) if store.has_blob(&code) && store.has_blob(&reflection) => {
            State::Outdated { code, reflection }
        }
        _ => State::Failed,
    }
}

/// Gives each failed output the code that the current index has for it.
pub fn keep_last_good(entries: &mut Vec<EntryPoint<Hash>>, plan: &Plan, store: &Store) {
    let mut outputs =
        entries.iter().flat_map(|entry| &entry.targets).flat_map(|list| &list.variants);
    if plan.unplanned.is_empty() && !outputs.any(|(_, state)| *state == State::Failed) {
        return;
    }
    let published = store.published();

    for entry in entries.iter_mut() {
        let place = published
            .binary_search_by(|old| (&old.name, &old.entry).cmp(&(&entry.name, &entry.entry)));
        // With other axes, a variant's number means another variant.
        let old = place.ok().map(|place| &published[place]).filter(|old| old.axes == entry.axes);
        for list in &mut entry.targets {
            let old = old.and_then(|old| old.targets.iter().find(|old| old.target == list.target));
            let Some(TargetOutputs { variants: old, .. }) = old else { continue };
            for (variant, state) in
                list.variants.iter_mut().filter(|(_, state)| *state == State::Failed)
            {
                if let Ok(place) = old.binary_search_by_key(variant, |&(variant, _)| variant) {
                    *state = outdated(old[place].1, store);
                }
            }
        }
    }

    // A shader whose entry points could not be found keeps those that it had.
    let unplanned: HashSet<_> = plan.unplanned.iter().map(|failed| &failed.shader.name).collect();
    let planned: HashSet<_> =
        plan.units.iter().map(|unit| (&unit.shader.name, &unit.entry.name)).collect();
    for mut old in published {
        if unplanned.contains(&old.name) && !planned.contains(&(&old.name, &old.entry)) {
            let outputs = old.targets.iter_mut().flat_map(|list| &mut list.variants);
            outputs.for_each(|(_, state)| *state = outdated(*state, store));
            entries.push(old);
        }
    }
}
