//! Hot reload: what differs between the bake that a library shows and the latest.

use std::collections::HashSet;

use bake_interface::Target;

use crate::Diagnostic;
use crate::format::Hash;
use crate::format::index::{EntryPoint, Index, State, VariantNumber, named_choices};

/// What [`Library::poll`](crate::Library::poll) found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// The library now gives other shaders. Replace them all before the next draw, since linked
    /// stages fit only those of the same bake.
    #[non_exhaustive]
    Changed {
        /// Every output that differs.
        changes: Vec<Change>,
    },
    /// The latest bake has errors. The library still gives the shaders that they affect, as they
    /// last were.
    #[non_exhaustive]
    Failed {
        /// All its errors, which replace those of any earlier event.
        diagnostics: Vec<Diagnostic>,
    },
    /// The errors of the last [`Failed`](Self::Failed) are gone.
    Recovered,
}

/// An output that differs, named as [`Library::find`](crate::Library::find) takes it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// The shader's name.
    pub name: String,
    /// The entry point's name in the source.
    pub entry: String,
    /// Every axis and its value, in the order of `bake.toml`.
    pub variant: Vec<(String, String)>,
    /// The target.
    pub target: Target,
    /// How it differs.
    pub kind: ChangeKind,
}

/// How an output differs. When a shader's axes change, each variant is removed and added.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ChangeKind {
    /// Its reflection is the same, so layouts, descriptor sets and buffers still fit.
    Code,
    /// Its reflection differs.
    Interface,
    /// The library did not have it.
    Added,
    /// It has left the project.
    Removed,
}

/// The outputs that differ, or `None` if `new` failed on an output that `old` has. The library must
/// then stay on `old`, whose copy of that output may not fit the stages linked to it in `new`.
pub(crate) fn changes(old: &Index, new: &Index) -> Option<Vec<Change>> {
    let (mut changes, mut failed) = (Vec::new(), HashSet::new());
    for (entry, target, variant, state) in new.outputs() {
        let before = hashes_in(old, entry, target, variant);
        if state == State::Failed {
            if before.is_some() {
                return None;
            }
            failed.insert(&entry.name);
        }
        let kind = match (before, hashes(new, state)) {
            (None, Some(_)) => ChangeKind::Added,
            (Some([_, before]), Some([_, now])) if before != now => ChangeKind::Interface,
            (Some(before), Some(now)) if before != now => ChangeKind::Code,
            _ => continue,
        };
        changes.push(change(entry, target, variant, kind));
    }
    for (entry, target, variant, state) in old.outputs() {
        if state.blobs().is_some() && hashes_in(new, entry, target, variant).is_none() {
            let now = new.entry(&entry.name, &entry.entry);
            // A source that fails to compile may list no entry points, which is no removal.
            if failed.contains(&entry.name) && now.is_none_or(|now| now.axes != entry.axes) {
                return None;
            }
            changes.push(change(entry, target, variant, ChangeKind::Removed));
        }
    }
    Some(changes)
}

/// The hashes that `index` has for an output of `entry`, which comes from the other index. Variant
/// numbers can only be compared where the axes are the same.
fn hashes_in(
    index: &Index,
    entry: &EntryPoint<u32>,
    target: Target,
    variant: VariantNumber,
) -> Option<[Hash; 2]> {
    let same = index.entry(&entry.name, &entry.entry).filter(|same| same.axes == entry.axes)?;
    let variants = &same.targets.iter().find(|list| list.target == target.name())?.variants;
    hashes(index, variants[variants.binary_search_by_key(&variant, |&(number, _)| number).ok()?].1)
}

fn hashes(index: &Index, state: State<u32>) -> Option<[Hash; 2]> {
    Some(state.blobs()?.map(|number| index.blobs[number as usize].hash))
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
