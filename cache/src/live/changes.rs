//! What differs between two bakes, and whether a library may move from one to the other.

use std::collections::HashSet;

use bake_interface::Target;

use super::bake::{Bake, Found};
use crate::format::index::{EntryPoint, State, VariantNumber, named_choices};
use crate::used::Use;
use crate::{Change, ChangeKind};

/// Why a library stays on its bake. Its own copy of an output may not fit the stages linked to it
/// in the later bake, so it cannot take a part of each.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hold {
    /// The later bake failed on an output that the library has.
    Failure,
    /// A watcher has yet to bake a variant that the game uses.
    Unanswered,
}

pub fn hold(old: &Bake, new: &Bake, is_used: impl Fn(&Use) -> bool) -> Option<Hold> {
    let failed = new.index.outputs().filter(|(.., state)| *state == State::Failed);
    let failed = HashSet::<_>::from_iter(failed.map(|(entry, ..)| &entry.name));
    let mut hold = None;
    for Compared { entry, target, variant, other, .. } in compare(old, new) {
        let used = || Use::of(entry, variant);
        let is_awaited = || {
            let used = used();
            let now = new.nearest(&used).map(|(entry, variant)| new.found(entry, variant, target));
            now == Some(Found::Unbaked) && is_used(&used)
        };
        match other {
            Some(Found::Baked(_)) => {}
            // A source that fails to compile may list no entry points, which is no removal.
            None if failed.contains(&entry.name) => return Some(Hold::Failure),
            Some(Found::Failed) if new.watcher().is_none() || is_used(&used()) => {
                return Some(Hold::Failure);
            }
            _ if (old.watcher().is_some() || new.watcher().is_some()) && is_awaited() => {
                hold = Some(Hold::Unanswered)
            }
            _ => {}
        }
    }
    hold
}

pub fn between(old: &Bake, new: &Bake) -> Vec<Change> {
    let mut changes = Vec::new();
    for Compared { entry, target, variant, blobs, other } in compare(new, old) {
        let now = new.hashes(blobs);
        let kind = match other {
            Some(Found::Baked(before)) if old.hashes(before) == now => continue,
            Some(Found::Baked(before)) if old.hashes(before)[1] == now[1] => ChangeKind::Code,
            Some(Found::Baked(_)) => ChangeKind::Interface,
            _ => ChangeKind::Added,
        };
        changes.push(change(entry, target, variant, kind));
    }
    for Compared { entry, target, variant, other, .. } in compare(old, new) {
        match other {
            Some(Found::Baked(_)) => {}
            // The game does not use it, and it has not left the project.
            Some(Found::Unbaked | Found::Failed) if new.watcher().is_some() => {}
            _ => changes.push(change(entry, target, variant, ChangeKind::Removed)),
        }
    }
    changes
}

/// One output that a bake has.
struct Compared<'a> {
    entry: &'a EntryPoint<u32>,
    target: Target,
    variant: VariantNumber,
    blobs: [u32; 2],
    /// What another bake has for it. Variant numbers can only be compared where the axes are the same.
    other: Option<Found>,
}

fn compare<'a>(bake: &'a Bake, other: &'a Bake) -> impl Iterator<Item = Compared<'a>> {
    bake.index.entries.iter().flat_map(move |entry| {
        let same = other.index.entry(&entry.name, &entry.entry).filter(|it| it.axes == entry.axes);
        entry.outputs().filter_map(move |(target, variant, state)| {
            let other = same.map(|same| other.found(same, variant, target));
            Some(Compared { entry, target, variant, blobs: state.blobs()?, other })
        })
    })
}

fn change(
    entry: &EntryPoint<u32>,
    target: Target,
    variant: VariantNumber,
    kind: ChangeKind,
) -> Change {
    let choices = named_choices(&entry.axes, variant).into_iter();
    Change {
        name: entry.name.clone(),
        entry: entry.entry.clone(),
        variant: choices.map(|(axis, value)| (axis.into(), value.into())).collect(),
        target,
        kind,
    }
}
