//! Keeps linked stages together while one of them has only its last good code. Otherwise a vertex
//! shader's locations could move under an old fragment shader.

use std::collections::{BTreeSet, HashMap};

use bake_cache::write::{EntryPoint, Hash, State};
use bake_interface::Target;

use super::last_good::LastGood;
use crate::plan::Plan;

type Variants = [(u32, State<Hash>)];

/// Gives the partners of each outdated output their last good code, and names those that would have
/// changed. `entries` starts with one for each of the plan's units. If the round `is_torn`, partners
/// may have read two versions of one header, and all are held back.
pub fn hold_back(
    entries: &mut [EntryPoint<Hash>],
    plan: &Plan,
    last: &LastGood,
    is_torn: bool,
) -> Vec<String> {
    let mut groups_of = HashMap::<usize, Vec<usize>>::new();
    for (index, group) in plan.groups.iter().enumerate() {
        group.units.iter().for_each(|&unit| groups_of.entry(unit).or_default().push(index));
    }
    let mut behind = Vec::new();
    for (&unit, &target) in
        groups_of.keys().flat_map(|unit| Target::ALL.iter().map(move |target| (unit, target)))
    {
        let is_outdated = |(_, state): &(u32, _)| matches!(state, State::Outdated { .. });
        if is_torn || variants(&entries[unit], target).iter().any(is_outdated) {
            behind.push((unit, target));
        }
    }

    let (mut held, mut seen) = (BTreeSet::new(), BTreeSet::new());
    while let Some((unit, target)) = behind.pop() {
        let groups = groups_of[&unit].iter().filter(|&&group| seen.insert((group, target)));
        for &partner in groups.flat_map(|&group| &plan.groups[group].units) {
            // One that stays the same fits its other partners, which may then move on.
            if restore(&mut entries[partner], target, last) {
                held.insert(partner);
                behind.push((partner, target));
            }
        }
    }
    held.into_iter().map(|unit| plan.units[unit].label()).collect()
}

fn variants(entry: &EntryPoint<Hash>, target: Target) -> &Variants {
    let list = entry.targets.iter().find(|list| list.target == target.name());
    list.map_or(&[], |list| &list.variants)
}

/// Takes back each output that differs from the published one. Says whether any did.
fn restore(entry: &mut EntryPoint<Hash>, target: Target, last: &LastGood) -> bool {
    // With other axes, a variant's number means another variant.
    let old = last.namesake(entry).filter(|old| old.axes == entry.axes);
    let old = old.map_or(&[][..], |old| variants(old, target));
    let lists = entry.targets.iter_mut().filter(|list| list.target == target.name());
    let mut has_differed = false;
    for (variant, state) in lists.flat_map(|list| &mut list.variants) {
        let place = old.binary_search_by_key(variant, |&(variant, _)| variant);
        let earlier = place.map_or(State::Failed, |place| old[place].1);
        if matches!(state, State::Baked { .. }) && state.blobs() != earlier.blobs() {
            *state = last.outdated(earlier);
            has_differed = true;
        }
    }
    has_differed
}
