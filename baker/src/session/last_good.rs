//! The code that a watcher keeps for what no longer compiles.

use std::collections::HashSet;

use bake_cache::write::{EntryPoint, Hash, State, Store, TargetOutputs, VariantNumber, find_entry};

use crate::plan::Plan;

/// What games were last given, sorted by name and entry.
pub struct LastGood<'a> {
    pub entries: &'a [EntryPoint<Hash>],
    pub store: &'a Store,
}

impl<'a> LastGood<'a> {
    pub fn namesake(&self, of: &EntryPoint<Hash>) -> Option<&'a EntryPoint<Hash>> {
        find_entry(self.entries, &of.name, &of.entry)
    }

    /// An earlier state, kept although the sources have moved on.
    pub fn outdated(&self, state: State<Hash>) -> State<Hash> {
        match state.blobs().filter(|blobs| blobs.iter().all(|blob| self.store.has_blob(blob))) {
            Some([code, reflection]) => State::Outdated { code, reflection },
            None => State::Failed,
        }
    }

    /// Gives each failed output its last good code. A shader that has one also keeps its old axes,
    /// and the entry points that its errors may hide.
    pub fn keep(&self, entries: &mut Vec<EntryPoint<Hash>>) {
        let failed =
            entries.iter().filter(|entry| states(entry).any(|state| state == State::Failed));
        let failed: HashSet<_> = failed.map(|entry| entry.name.clone()).collect();
        let mut present = HashSet::new();
        for entry in entries.iter_mut().filter(|entry| failed.contains(&entry.name)) {
            let Some(old) = self.namesake(entry).filter(|old| has_code(old)) else { continue };
            present.insert((&old.name, &old.entry));
            // With other axes, a variant's number means another variant.
            if old.axes == entry.axes {
                self.fill_failures(entry, old);
            } else {
                *entry = self.whole(old);
            }
        }
        let hidden = self.entries.iter().filter(|old| {
            failed.contains(&old.name)
                && has_code(old)
                && !present.contains(&(&old.name, &old.entry))
        });
        entries.extend(hidden.map(|old| self.whole(old)));
    }

    fn fill_failures(&self, entry: &mut EntryPoint<Hash>, old: &EntryPoint<Hash>) {
        for list in &mut entry.targets {
            let failed = list.variants.iter_mut().filter(|(_, state)| *state == State::Failed);
            for (variant, state) in failed {
                *state = self.outdated(state_of(Some(old), &list.target, *variant));
            }
        }
    }

    fn whole(&self, old: &EntryPoint<Hash>) -> EntryPoint<Hash> {
        let mut kept = old.clone();
        let outputs = kept.targets.iter_mut().flat_map(|list| &mut list.variants);
        for (_, state) in outputs.filter(|(_, state)| *state != State::Skipped) {
            *state = self.outdated(*state);
        }
        kept
    }
}

/// A watcher that bakes on demand starts with the defaults, and hears only later what games use. So
/// this adds to `entries` the variants that the index had at its start. Linked stages get none if
/// the code of one has changed since, as they might not fit.
pub fn inherit(entries: &mut [EntryPoint<Hash>], start: &LastGood, plan: &Plan) {
    let linked = plan.linked_units().into_iter().map(|unit| &plan.units[unit]);
    let linked = HashSet::<_>::from_iter(linked.map(|unit| (&unit.shader.name, &unit.entry.name)));
    let is_linked = |entry: &EntryPoint<Hash>| linked.contains(&(&entry.name, &entry.entry));
    let same =
        |entry: &EntryPoint<Hash>| start.namesake(entry).filter(|old| old.axes == entry.axes);
    let has_changed = |entry: &EntryPoint<Hash>| {
        let differs = |list: &TargetOutputs<Hash>| {
            list.variants.iter().any(|&(variant, state)| {
                let before = state_of(same(entry), &list.target, variant).blobs();
                before.is_some() && before != state.blobs()
            })
        };
        same(entry).is_none() || entry.targets.iter().any(differs)
    };
    let have_moved = entries.iter().filter(|entry| is_linked(entry)).any(has_changed);
    for entry in entries.iter_mut().filter(|entry| !have_moved || !is_linked(entry)) {
        let Some(old) = same(entry) else { continue };
        for list in &mut entry.targets {
            list.variants.extend(variants(old, &list.target));
            list.variants.sort_by_key(|&(variant, _)| variant);
            list.variants.dedup_by_key(|(variant, _)| *variant);
        }
    }
}

/// The state of one output of `entry`. One that is not there counts as failed.
pub fn state_of(
    entry: Option<&EntryPoint<Hash>>,
    target: &str,
    variant: VariantNumber,
) -> State<Hash> {
    let variants = entry.map_or(&[][..], |entry| variants(entry, target));
    let index = variants.binary_search_by_key(&variant, |&(variant, _)| variant);
    index.map_or(State::Failed, |index| variants[index].1)
}

pub fn variants<'a>(
    entry: &'a EntryPoint<Hash>,
    target: &str,
) -> &'a [(VariantNumber, State<Hash>)] {
    let list = entry.targets.iter().find(|list| list.target == target);
    list.map_or(&[], |list| &list.variants)
}

pub fn states(entry: &EntryPoint<Hash>) -> impl Iterator<Item = State<Hash>> {
    entry.targets.iter().flat_map(|list| &list.variants).map(|&(_, state)| state)
}

fn has_code(entry: &EntryPoint<Hash>) -> bool {
    states(entry).any(|state| state.blobs().is_some())
}
