//! What a watcher keeps between rounds.
//!
//! A round's messages come at its end, so a long one also shows its first error early.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use bake_cache::write::{EntryPoint, Hash, Notes, VariantNumber, WatcherMark};
use bake_interface::Target;
use bake_translator::{Diagnostic, Severity};

use super::first::Readers;
use super::in_use::InUse;
use super::round::{Outcome, Project, Scope};
use super::{Finished, Session};
use crate::files::locked;
use crate::job::step::{self, Crash, RunStep, Step};
use crate::plan::{Breadth, Plan};
use crate::report::{Level, Message};

/// A round that ends within this time of its first error does not show it twice.
const PATIENCE: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct Watcher {
    /// Whether a round is cancelled if its sources have changed by its end.
    pub(super) drops_outdated: bool,
    /// What this watcher last published. Another bake may since have dropped its last good code.
    pub(super) published: Mutex<Option<(Vec<EntryPoint<Hash>>, Notes)>>,
    /// `None` unless it bakes on demand.
    pub(super) in_use: Option<InUse>,
    /// `None` unless the last whole round succeeded.
    pub(super) readers: Mutex<Option<Readers>>,
    /// The outputs that were compiled ahead of the whole round, which counts them as its own.
    compiled_first: Mutex<HashSet<OutputName>>,
    /// The crashes and time-outs ahead of the whole round, by a hash of the step, so that it need not
    /// wait for them again.
    crashes: Mutex<HashMap<Hash, Crash>>,
    /// On demand, an error ahead of the whole round. That finds it cached, and would not show it early.
    first_error: Mutex<Option<Diagnostic>>,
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
        locked(&self.first_error).take().into_iter().for_each(|error| _ = errors.send(error));
        let run_step = move |step: &Step| {
            let key = || *blake3::hash(&step::encode(step)).as_bytes();
            let known = Some(locked(&self.crashes)).filter(|all| !all.is_empty());
            if let Some(crash) = known.and_then(|all| all.get(&key()).cloned()) {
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

    pub(super) fn mark(&self) -> Option<WatcherMark> {
        self.in_use.as_ref().map(|in_use| in_use.mark)
    }

    pub(super) fn note_first_work(&self, plan: &Plan, finished: &[Finished]) {
        let own = finished.iter().flat_map(|job| &job.result.diagnostics);
        let outputs = finished.iter().flat_map(|job| &job.result.outputs);
        let mut said = own.chain(outputs.flat_map(|output| &output.diagnostics));
        *locked(&self.first_error) =
            said.find(|said| self.in_use.is_some() && said.severity == Severity::Error).cloned();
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

impl Session {
    /// Makes this session a watcher's, in which an output that fails keeps its last good code. With
    /// `drops_outdated`, a round is cancelled if its sources have changed by its end.
    pub fn set_watching(&mut self, drops_outdated: bool) {
        let watcher = self.watcher.get_or_insert_with(|| {
            let is_on_demand = self.options.demand.breadth == Breadth::Defaults;
            Watcher { in_use: is_on_demand.then(|| InUse::new(&self.cache)), ..Watcher::default() }
        });
        watcher.drops_outdated = drops_outdated;
    }
}

fn output_name(plan: &Plan, job: &Finished, target: Target) -> OutputName {
    let unit = &plan.units[job.unit];
    (unit.shader.name.clone(), unit.entry.name.clone(), job.variant, target)
}
