//! The few shaders that a watcher bakes and publishes ahead of a whole round.
//!
//! They reach the game before the rest of the project is looked at. If one fails, nothing is
//! published. A whole round follows either way, and only that reports.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use bake_cache::write::{EntryPoint, Hash, Notes, State, find_entry};
use relative_path::PathExt;

use super::last_good::states;
use super::publish::put_in_order;
use super::round::{Outcome, Project, Ran, Scope};
use super::{Round, Session, listing};
use crate::files::{Change, FileState, Snapshot, locked};
use crate::plan::Requests;
use crate::report::Reporter;
use crate::timings::phase;

/// Where all variants are baked, no more jobs than this go first. With more, looking at the rest of
/// the project costs little.
const MOST_JOBS: usize = 64;

pub struct FirstShaders {
    /// Their partners go with them.
    pub(super) names: HashSet<String>,
    pub(super) reason: Reason,
}

pub(super) enum Reason {
    /// They read these files, which have changed since the last whole round saw all as `before`.
    Saved { files: HashSet<String>, before: Arc<Snapshot> },
    /// Games use them, and any file may have changed.
    InUse,
    /// Games ask for these variants, which are added to those that are published.
    Requested(Requests),
}

impl FirstShaders {
    /// Whether they are all the shaders in use that read this file.
    pub fn are_all_readers_of(&self, path: &str) -> bool {
        match &self.reason {
            Reason::Saved { files, .. } => files.contains(path),
            Reason::InUse => true,
            Reason::Requested(_) => false,
        }
    }
}

/// Which entry points read each file.
pub(super) struct Readers {
    /// Indices into `units`, by path.
    by_file: HashMap<String, Vec<usize>>,
    /// Each entry point's shader, and its number of variants.
    units: Vec<(String, usize)>,
    /// The units that are linked with each other.
    groups: Vec<Vec<usize>>,
}

impl Readers {
    pub fn of(Ran { plan, finished, chain, .. }: &Ran) -> Self {
        let mut by_file = HashMap::<_, Vec<_>>::new();
        let manifests = finished.iter().filter_map(|job| Some((job.unit, job.manifest?)));
        for (unit, manifest) in HashSet::<(usize, Hash)>::from_iter(manifests) {
            for (path, _) in chain.manifest(&manifest) {
                by_file.entry(path).or_default().push(unit);
            }
        }
        let units =
            plan.units.iter().map(|it| (it.shader.name.clone(), it.variants.len())).collect();
        let groups = plan.groups.iter().map(|group| group.units.clone()).collect();
        Self { by_file, units, groups }
    }

    fn names(&self, files: &HashSet<String>) -> Option<HashSet<String>> {
        let readers =
            files.iter().map(|file| self.by_file.get(file)).collect::<Option<Vec<_>>>()?;
        Some(readers.into_iter().flatten().map(|&unit| self.units[unit].0.clone()).collect())
    }

    /// Whether these shaders and all that are linked with them are a small part of a larger project.
    fn are_few(&self, names: &HashSet<String>) -> bool {
        let (name, mut names) =
            (|&unit: &usize| &self.units[unit].0, HashSet::<_>::from_iter(names));
        while let Some(group) = self.groups.iter().find(|group| {
            let known = group.iter().filter(|unit| names.contains(name(unit))).count();
            names.len() <= MOST_JOBS && (1..group.len()).contains(&known)
        }) {
            names.extend(group.iter().map(name));
        }
        let own = self.units.iter().filter(|(name, _)| names.contains(name));
        let own: usize = own.map(|(_, variants)| variants).sum();
        own <= MOST_JOBS && self.jobs() - own > MOST_JOBS
    }

    fn jobs(&self) -> usize {
        self.units.iter().map(|(_, variants)| variants).sum()
    }
}

impl Session {
    pub(crate) fn may_bake_first(&self) -> bool {
        self.watcher.as_ref().is_some_and(|watcher| match &watcher.in_use {
            Some(in_use) => !in_use.requests.is_empty(),
            None => locked(&watcher.readers).as_ref().is_some_and(|it| it.jobs() > MOST_JOBS),
        })
    }

    /// The readers of the files that were saved. `touched` are the paths that the system has told of.
    pub(crate) fn saved_shaders(&self, touched: &HashSet<PathBuf>) -> Option<FirstShaders> {
        let (before, now) = (self.read.snapshot.clone(), Snapshot::new(self.root.clone()));
        let mut files = HashSet::new();
        for path in touched {
            let path = path.relative_to(&self.root).ok()?.into_string();
            match before.known(&path).map(|then| (then, now.state(&path))) {
                Some((_, state)) if state.is_vanished() || state == FileState::Unreadable => {
                    return None;
                }
                Some((then, state)) if then != state => drop(files.insert(path)),
                _ => {}
            }
        }
        let watcher = self.watcher.as_ref()?;
        let readers = locked(&watcher.readers);
        let (readers, mut names) = readers.as_ref().and_then(|it| Some((it, it.names(&files)?)))?;
        match &watcher.in_use {
            Some(in_use) => names.retain(|name| in_use.requests.contains_key(name)),
            None if readers.are_few(&names) => {}
            None => return None,
        }
        (!names.is_empty())
            .then_some(FirstShaders { names, reason: Reason::Saved { files, before } })
    }

    /// Every shader that games use, where the watcher bakes on demand.
    pub(crate) fn shaders_in_use(&self) -> Option<FirstShaders> {
        let names =
            HashSet::from_iter(self.watcher.as_ref()?.in_use.as_ref()?.requests.keys().cloned());
        (!names.is_empty()).then_some(FirstShaders { names, reason: Reason::InUse })
    }

    /// Whether they were published.
    pub(crate) fn bake_first(&mut self, first: &FirstShaders) -> bool {
        let reporter = Reporter::capturing(&self.options.config);
        let round = self.bake_scope(Scope::First(first), &reporter);
        // The whole round will meet any fault again, and must tell of it.
        self.cache_fault = None;
        round.is_ok()
    }
}

impl Ran<'_> {
    /// Puts the shaders that went first into the index that the watcher last published.
    pub(super) fn publish_first(mut self, first: &FirstShaders) -> Outcome {
        let Self { project: Project { session, store, sources, .. }, plan, chain, .. } = self;
        let Some(watcher) = &session.watcher else { return Ok(None) };
        self.deny_warnings();
        watcher.note_first_work(plan, &self.finished);
        // A root signature depends on shaders that this round leaves out.
        if plan.units.first().is_some_and(|unit| unit.shader.config.may_embed_root_signature()) {
            return Ok(None);
        }

        let snapshot = &session.read.snapshot;
        // The other shaders have the files as they were, so only the saved ones may differ.
        let agrees = |(path, state): (String, FileState)| match &first.reason {
            Reason::Saved { files, before } => {
                files.contains(&path) || before.known(&path).is_none_or(|then| then == state)
            }
            _ => true,
        };
        let is_current =
            snapshot.manifest().into_iter().all(agrees) && snapshot.change() == Change::None;
        let mut entries = listing::of_round(plan, &self.finished);
        let has_failed = !plan.unplanned.is_empty()
            || entries.iter().flat_map(states).any(|it| it == State::Failed);
        let mut published = locked(&watcher.published);
        let Some((last_good, notes)) =
            published.as_mut().filter(|_| is_current && !has_failed && !session.cancel.is_set())
        else {
            return Ok(None);
        };
        if let Reason::Requested(_) = first.reason {
            let Some(merged) = entries.into_iter().map(|it| merged(it, last_good)).collect() else {
                return Ok(None);
            };
            entries = merged;
        } else if watcher.in_use.is_none() {
            listing::add_other_targets(&mut entries, plan, chain);
        }
        let names = HashSet::<_>::from_iter(sources.shaders.iter().map(|shader| &shader.name));
        // An entry point that no game uses is linked with none that is, so it can wait as it was.
        let idle = plan.units.iter().filter(|unit| unit.variants.is_empty());
        let idle = HashSet::<_>::from_iter(idle.map(|unit| (&unit.shader.name, &unit.entry.name)));
        entries.retain(|new| !idle.contains(&(&new.name, &new.entry)));
        last_good
            .retain(|old| !names.contains(&old.name) || idle.contains(&(&old.name, &old.entry)));
        last_good.append(&mut entries);
        put_in_order(last_good);
        if let Notes { partial: Some(partial), .. } = notes {
            partial.exclusions.extend(listing::exclusions(plan));
            partial.watcher = watcher.mark();
        }
        if watcher.in_use.is_some() {
            // After another bake has written to the cache, these would otherwise count as unchecked.
            last_good.iter().flat_map(EntryPoint::blobs).for_each(|blob| _ = store.has_blob(&blob));
        }
        let publish = || store.publish_meanwhile(last_good.clone(), notes.clone());
        let is_published = phase("publish early", publish)?;
        session.bell.ring();
        Ok(is_published.then(Round::default))
    }
}

/// `entry` with the variants that are published too, unless one that both have has changed. The
/// others might then not fit the new ones.
fn merged(mut entry: EntryPoint<Hash>, published: &[EntryPoint<Hash>]) -> Option<EntryPoint<Hash>> {
    let old = find_entry(published, &entry.name, &entry.entry)?;
    if old.axes != entry.axes || old.targets.len() != entry.targets.len() {
        return None;
    }
    for (list, old) in entry.targets.iter_mut().zip(&old.targets) {
        list.variants.extend(&old.variants);
        list.variants.sort_by_key(|&(variant, _)| variant);
        list.variants.dedup();
        if list.target != old.target || list.variants.array_windows().any(|[a, b]| a.0 == b.0) {
            return None;
        }
    }
    Some(entry)
}
