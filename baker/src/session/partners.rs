//! Keeps linked stages together while one of them has only its last good code. Otherwise a vertex
//! shader's locations could move under an old fragment shader.

use std::collections::{BTreeSet, HashMap};

use bake_cache::write::{EntryPoint, Hash, State, VariantNumber};
use bake_interface::Target;

use super::last_good::{LastGood, state_of, variants};
use crate::plan::Plan;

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
    let is_outdated = |(_, state): &(VariantNumber, _)| matches!(state, State::Outdated { .. });
    for &target in Target::ALL {
        let is_behind = |&&unit: &&usize| {
            is_torn || variants(&entries[unit], target.name()).iter().any(is_outdated)
        };
        behind.extend(groups_of.keys().filter(is_behind).map(|&unit| (unit, target)));
    }

    let (mut held, mut seen) = (BTreeSet::new(), BTreeSet::new());
    while let Some((unit, target)) = behind.pop() {
        let groups = groups_of[&unit].iter().filter(|&&group| seen.insert((group, target)));
        for &partner in groups.flat_map(|&group| &plan.groups[group].units) {
            // A partner whose code is unchanged still fits its other partners, so they are not held back.
            if restore(&mut entries[partner], target, last) {
                held.insert(partner);
                behind.push((partner, target));
            }
        }
    }
    held.into_iter().map(|unit| plan.units[unit].label()).collect()
}

/// Takes back each output that differs from the published one. Says whether any did.
fn restore(entry: &mut EntryPoint<Hash>, target: Target, last: &LastGood) -> bool {
    // With other axes, a variant's number means another variant.
    let old = last.namesake(entry).filter(|old| old.axes == entry.axes);
    let lists = entry.targets.iter_mut().filter(|list| list.target == target.name());
    let mut has_differed = false;
    for (variant, state) in lists.flat_map(|list| &mut list.variants) {
        let earlier = state_of(old, target.name(), *variant);
        if matches!(state, State::Baked { .. }) && state.blobs() != earlier.blobs() {
            *state = last.outdated(earlier);
            has_differed = true;
        }
    }
    has_differed
}
