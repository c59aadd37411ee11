//! A watcher's short cut: the few shaders that read a saved file reach the game before the rest of
//! the project is looked at. A whole round always follows, and alone reports.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Mutex;

use bake_cache::write::{Hash, State, Store};
use bake_interface::Target;
use relative_path::PathExt;

use super::{Finished, Outcome, Session, execute, listing};
use crate::files::{Change, FileState, Snapshot, locked};
use crate::job::step::{self, Crash, Executor, Reply, Step};
use crate::job::{Cancel, Chain};
use crate::plan::{self, Plan, Sources};
use crate::report::Reporter;
use crate::timings::phase;

/// With more jobs than this to do, looking at the rest is the lesser part.
const MOST_JOBS: usize = 64;

/// Who read what, in a round in which nothing failed.
pub struct Readers {
    /// Indices into `units`, by path.
    by_file: HashMap<String, Vec<usize>>,
    /// Each entry point's shader, and its number of variants.
    units: Vec<(String, usize)>,
    /// The units that are linked with each other.
    groups: Vec<Vec<usize>>,
}

/// The shaders to bake first.
pub struct Few {
    pub(super) names: HashSet<String>,
    saved: HashSet<String>,
}

/// A shader's name, an entry point, a variant and a target.
pub type OutputName = (String, String, u32, Target);

/// Hands the crashes and time-outs of an early round to the whole one, which then need not wait for
/// them again.
pub struct Relayed<'a> {
    pub executor: &'a dyn Executor,
    pub crashes: &'a Mutex<HashMap<Hash, Crash>>,
    pub is_early: bool,
}

impl Executor for Relayed<'_> {
    fn run(&self, step: &Step) -> Result<Reply, Crash> {
        let key = || *blake3::hash(&step::encode(step)).as_bytes();
        if let Some(crash) = Some(locked(self.crashes))
            .filter(|all| !all.is_empty())
            .and_then(|mut all| all.remove(&key()))
        {
            return Err(crash);
        }
        let is_kept = || self.is_early && !self.cancel_flag().is_set();
        self.executor.run(step).inspect_err(|crash| {
            locked(self.crashes).extend(is_kept().then(|| (key(), crash.clone())))
        })
    }

    fn restart(&self) {
        self.executor.restart();
    }

    fn cancel_flag(&self) -> Cancel {
        self.executor.cancel_flag()
    }
}

impl Readers {
    pub(super) fn of(plan: &Plan, finished: &[Finished], chain: &Chain) -> Self {
        let mut by_file = HashMap::<_, Vec<_>>::new();
        let manifests = finished.iter().filter_map(|job| Some((job.unit, job.manifest?)));
        for (unit, manifest) in HashSet::<(usize, Hash)>::from_iter(manifests) {
            chain
                .manifest(&manifest)
                .into_iter()
                .for_each(|(path, _)| by_file.entry(path).or_default().push(unit));
        }
        let units = plan
            .units
            .iter()
            .map(|unit| (unit.shader.name.clone(), unit.shader.block.variants.numbers.len()));
        let groups = plan.groups.iter().map(|group| group.units.clone());
        Self { by_file, units: units.collect(), groups: groups.collect() }
    }

    /// The readers of `files`, with their partners and theirs.
    fn names(&self, files: &HashSet<String>) -> Option<HashSet<String>> {
        let readers =
            files.iter().map(|file| self.by_file.get(file)).collect::<Option<Vec<_>>>()?;
        let name = |&unit: &usize| &self.units[unit].0;
        let mut names = HashSet::<&String>::from_iter(readers.into_iter().flatten().map(name));
        while let Some(group) = self.groups.iter().find(|group| {
            let known = group.iter().filter(|unit| names.contains(name(unit))).count();
            names.len() <= MOST_JOBS && (1..group.len()).contains(&known)
        }) {
            names.extend(group.iter().map(name));
        }
        let (few, rest): (Vec<_>, Vec<_>) =
            self.units.iter().partition(|(name, _)| names.contains(name));
        let jobs = |units: Vec<&(String, usize)>| {
            units.iter().map(|(_, variants)| variants).sum::<usize>()
        };
        ((1..=MOST_JOBS).contains(&jobs(few)) && jobs(rest) > MOST_JOBS)
            .then(|| names.into_iter().cloned().collect())
    }
}

impl Session {
    pub(crate) fn may_bake_early(&self) -> bool {
        let jobs = |readers: &Readers| readers.units.iter().map(|(_, variants)| variants).sum();
        locked(&self.readers).as_ref().map_or(0, jobs) > MOST_JOBS
    }

    /// `touched` are the paths that the system has told of.
    pub(crate) fn few_to_bake(&self, touched: &HashSet<PathBuf>) -> Option<Few> {
        let now = Snapshot::new(self.root.clone());
        let mut saved = HashSet::new();
        for path in touched {
            let path = path.relative_to(&self.root).ok()?.into_string();
            match self.snapshot.known(&path).map(|then| (then, now.state(&path))) {
                Some((_, state)) if state.is_vanished() || state == FileState::Unreadable => {
                    return None;
                }
                Some((then, state)) if then != state => drop(saved.insert(path)),
                _ => {}
            }
        }
        Some(Few { names: locked(&self.readers).as_ref()?.names(&saved)?, saved })
    }

    /// `before` is what the last whole round saw. It publishes only if nothing fails.
    pub(crate) fn bake_early(&mut self, few: &Few, before: &Snapshot) {
        let quiet = &Reporter::capturing(&self.options.config);
        let _ = self.round_of(
            Some(few),
            quiet,
            |_| Ok(()),
            |session, sources, store, _| session.publish_few(few, before, sources, store, quiet),
        );
        // The whole round will meet any fault again, and must tell of it.
        self.cache_fault = None;
    }

    fn publish_few(
        &self,
        few: &Few,
        before: &Snapshot,
        sources: &Sources,
        store: &Store,
        reporter: &Reporter,
    ) -> Outcome {
        let executor =
            Relayed { executor: &*self.executor, crashes: &self.early_crashes, is_early: true };
        let chain = &Chain::new(store, &self.snapshot, &executor);
        let dxc = self.dxc.as_ref().and_then(Option::as_ref);
        let plan = &plan::find_entries(&sources.shaders, dxc, chain, &self.snapshot)?;
        let mut finished = execute::run_noted(plan, chain, None, reporter)?;
        if self.options.deny_warnings {
            finished.iter_mut().for_each(|job| job.result.deny_warnings());
        }
        for job in &finished {
            let compiled = job.outputs().filter(|(_, output)| output.compiled);
            locked(&self.compiled_early)
                .extend(compiled.map(|(target, _)| output_name(plan, job, target)));
        }

        // The other shaders have the files as they were.
        let agrees = |(path, state): (String, FileState)| {
            few.saved.contains(&path) || before.known(&path).is_none_or(|then| then == state)
        };
        let is_current = self.snapshot.manifest().into_iter().all(agrees)
            && self.snapshot.change() == Change::None;
        let mut entries = listing::of_round(plan, &finished);
        let mut states =
            entries.iter().flat_map(|entry| &entry.targets).flat_map(|list| &list.variants);
        let has_failed =
            !plan.unplanned.is_empty() || states.any(|(_, state)| *state == State::Failed);
        let mut last_good = locked(&self.last_good);
        let Some(last_good) =
            last_good.as_mut().filter(|_| is_current && !has_failed && !self.cancel.is_set())
        else {
            return Ok(None);
        };
        listing::add_other_targets(&mut entries, plan, chain);
        entries.retain(|entry| !entry.targets.is_empty());
        last_good.retain(|old| !few.names.contains(&old.name));
        last_good.append(&mut entries);
        last_good.sort_by(|a, b| (&a.name, &a.entry).cmp(&(&b.name, &b.entry)));
        phase("publish early", || store.publish_meanwhile(last_good.clone())).map(|()| None)
    }

    /// A round counts the work that was done ahead of it.
    pub(super) fn count_early_work(&self, plan: &Plan, finished: &mut [Finished]) {
        let early = std::mem::take(&mut *locked(&self.compiled_early));
        for job in finished.iter_mut().filter(|_| !early.is_empty()) {
            for at in 0..job.targets.len() {
                job.result.outputs[at].compiled |=
                    early.contains(&output_name(plan, job, job.targets[at]));
            }
        }
    }
}

fn output_name(plan: &Plan, job: &Finished, target: Target) -> OutputName {
    let unit = &plan.units[job.unit];
    (unit.shader.name.clone(), unit.entry.name.clone(), job.variant, target)
}
