//! What a watcher keeps between rounds, and its two short cuts.
//!
//! The few shaders that read a saved file go first, and reach the game before the rest of the project
//! is looked at. A whole round always follows, and only that reports. Its messages come at its end,
//! so a long one also shows its first error early.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use bake_cache::write::{EntryPoint, Hash, VariantNumber};
use bake_interface::Target;
use bake_translator::{Diagnostic, Severity};
use relative_path::PathExt;

use super::round::{Outcome, Project, Ran, Scope};
use super::{Finished, Session};
use crate::files::{FileState, Snapshot, locked};
use crate::job::step::{self, Crash, RunStep, Step};
use crate::plan::Plan;
use crate::report::{Level, Message, Reporter};

/// No more jobs than this go first. With more, looking at the rest of the project costs little.
const MOST_JOBS: usize = 64;

/// A round that ends within this time of its first error does not show it twice.
const PATIENCE: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct Watcher {
    /// Whether a round is cancelled if its sources have changed by its end.
    pub(super) drops_outdated: bool,
    /// What this watcher last published. Another bake may since have dropped its last good code.
    pub(super) last_good: Mutex<Option<Vec<EntryPoint<Hash>>>>,
    /// `None` unless the last whole round succeeded.
    pub(super) readers: Mutex<Option<Readers>>,
    /// The outputs that were compiled ahead of the whole round, which counts them as its own.
    compiled_first: Mutex<HashSet<OutputName>>,
    /// The crashes and time-outs ahead of the whole round, by a hash of the step, so that it need not
    /// wait for them again.
    crashes: Mutex<HashMap<Hash, Crash>>,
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

/// The shaders to bake first.
pub struct FirstShaders {
    pub(super) names: HashSet<String>,
    /// The files that have changed.
    pub(super) saved: HashSet<String>,
    /// The files as the last whole round saw them.
    pub(crate) before: Arc<Snapshot>,
}

/// A shader's name, an entry point, a variant and a target.
type OutputName = (String, String, VariantNumber, Target);

impl Watcher {
    /// Gives `work` the function that runs the steps of a watcher's round.
    pub(super) fn running(
        &self,
        project: Project,
        work: impl FnOnce(&RunStep) -> Outcome,
    ) -> Outcome {
        let (session, is_first) = (project.session, matches!(project.scope, Scope::First(_)));
        let (errors, heard) = mpsc::channel();
        let run_step = move |step: &Step| {
            let key = || *blake3::hash(&step::encode(step)).as_bytes();
            let known = Some(locked(&self.crashes)).filter(|all| !all.is_empty());
            if let Some(crash) = known.and_then(|mut all| all.remove(&key())) {
                return Err(crash);
            }
            let reply = session.run_step(step).inspect_err(|crash| {
                let is_kept = is_first && !session.cancel.is_set();
                locked(&self.crashes).extend(is_kept.then(|| (key(), crash.clone())));
            })?;
            let mut said = reply.outcome.diagnostics.iter();
            if let Some(error) = said.find(|said| said.severity == Severity::Error) {
                let _ = errors.send(error.clone());
            }
            Ok(reply)
        };
        if is_first {
            return work(&run_step);
        }
        std::thread::scope(|scope| {
            scope.spawn(move || show_first_error(heard, project));
            let outcome = work(&run_step);
            // This closes the channel, and so ends the thread.
            drop(run_step);
            locked(&self.crashes).clear();
            outcome
        })
    }

    pub(super) fn note_readers(&self, Ran { plan, finished, chain, .. }: &Ran) {
        let mut by_file = HashMap::<_, Vec<_>>::new();
        let manifests = finished.iter().filter_map(|job| Some((job.unit, job.manifest?)));
        for (unit, manifest) in HashSet::<(usize, Hash)>::from_iter(manifests) {
            for (path, _) in chain.manifest(&manifest) {
                by_file.entry(path).or_default().push(unit);
            }
        }
        let shaders = plan.units.iter().map(|unit| unit.shader);
        let units = shaders.map(|it| (it.name.clone(), it.block.variants.numbers.len())).collect();
        let groups = plan.groups.iter().map(|group| group.units.clone()).collect();
        *locked(&self.readers) = Some(Readers { by_file, units, groups });
    }

    pub(super) fn note_first_work(&self, plan: &Plan, finished: &[Finished]) {
        for job in finished {
            let compiled = job.outputs().filter(|(_, output)| output.compiled);
            locked(&self.compiled_first)
                .extend(compiled.map(|(target, _)| output_name(plan, job, target)));
        }
    }

    pub(super) fn count_first_work(&self, plan: &Plan, finished: &mut [Finished]) {
        let compiled = std::mem::take(&mut *locked(&self.compiled_first));
        for job in finished.iter_mut().filter(|_| !compiled.is_empty()) {
            for index in 0..job.targets.len() {
                job.result.outputs[index].compiled |=
                    compiled.contains(&output_name(plan, job, job.targets[index]));
            }
        }
    }
}

/// Shows the first of `errors`, unless the round ends soon after it.
fn show_first_error(errors: Receiver<Diagnostic>, Project { session, reporter, .. }: Project) {
    let Ok(first) = errors.recv() else { return };
    let due = Instant::now() + PATIENCE;
    while let Some(left) = due.checked_duration_since(Instant::now()) {
        if errors.recv_timeout(left).err() == Some(RecvTimeoutError::Disconnected) {
            return;
        }
    }
    if !session.cancel.is_set() {
        let note = Some("this is the first error; the rest is still baking".into());
        reporter.message(&Message { note, ..Message::of(Level::Note, &first) });
    }
}

impl Readers {
    /// The shaders that read `files` and all that are linked with them, if going first is worth it.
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
    /// Makes this session a watcher's, in which an output that fails keeps its last good code. With
    /// `drops_outdated`, a round is cancelled if its sources have changed by its end.
    pub fn set_watching(&mut self, drops_outdated: bool) {
        self.watcher.get_or_insert_default().drops_outdated = drops_outdated;
    }

    pub(crate) fn may_bake_first(&self) -> bool {
        let jobs = |readers: &Readers| readers.units.iter().map(|(_, variants)| variants).sum();
        self.watcher.iter().any(|it| locked(&it.readers).as_ref().map_or(0, jobs) > MOST_JOBS)
    }

    /// `touched` are the paths that the system has told of.
    pub(crate) fn first_shaders(&self, touched: &HashSet<PathBuf>) -> Option<FirstShaders> {
        let (before, now) = (self.read.snapshot.clone(), Snapshot::new(self.root.clone()));
        let mut saved = HashSet::new();
        for path in touched {
            let path = path.relative_to(&self.root).ok()?.into_string();
            match before.known(&path).map(|then| (then, now.state(&path))) {
                Some((_, state)) if state.is_vanished() || state == FileState::Unreadable => {
                    return None;
                }
                Some((then, state)) if then != state => drop(saved.insert(path)),
                _ => {}
            }
        }
        let names = locked(&self.watcher.as_ref()?.readers).as_ref()?.names(&saved)?;
        Some(FirstShaders { names, saved, before })
    }

    pub(crate) fn bake_first(&mut self, first: &FirstShaders) {
        let _ = self.bake_scope(Scope::First(first), &Reporter::capturing(&self.options.config));
        // The whole round will meet any fault again, and must tell of it.
        self.cache_fault = None;
    }
}

fn output_name(plan: &Plan, job: &Finished, target: Target) -> OutputName {
    let unit = &plan.units[job.unit];
    (unit.shader.name.clone(), unit.entry.name.clone(), job.variant, target)
}
