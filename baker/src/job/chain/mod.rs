//! What the rest of bake asks of the cache and the compilers about a job.

mod portable;
mod salvage;
mod steps;
mod walk;

use std::sync::Mutex;

use bake_cache::Error;
use bake_cache::write::{Hash, Store};
use bake_translator::{Diagnostic, FoundEntry, Interface, Outcome, Preprocessed, Source};
use serde::de::DeserializeOwned;
use serde_bytes::ByteBuf;

use self::portable::HeldTexts;
pub use self::portable::{Blobs, Made, Sought};
pub use self::steps::Goal;
use self::steps::{ChainStep, Hashes};
pub use self::walk::MayRun;
use self::walk::Walk;
use super::records::Records;
use super::step::{self, Crash, Reply, RunStep, Step, Text};
use super::trail::Trails;
use super::{FrontEnd, Job, JobResult, MetalCompiler};
use crate::files::{Manifest, Snapshot};
use crate::metal::Sdk;

pub struct Chain<'a> {
    /// Whether the jobs are so few that one ends sooner if its targets are written side by side.
    pub has_idle_workers: bool,
    pub(super) records: Records<'a>,
    pub run_step: &'a RunStep<'a>,
    may_run: MayRun,
    held: Mutex<HeldTexts>,
}

impl<'a> Chain<'a> {
    /// `may_run` must allow at least the preprocessor.
    pub fn new(
        store: &'a Store,
        snapshot: &'a Snapshot,
        run_step: &'a RunStep<'a>,
        may_run: MayRun,
    ) -> Self {
        Self {
            has_idle_workers: false,
            records: Records::new(store, snapshot),
            run_step,
            may_run,
            held: Mutex::default(),
        }
    }

    pub fn store(&self) -> &'a Store {
        self.records.store
    }

    pub fn trails(&self) -> Trails<'_> {
        Trails(&self.records)
    }

    pub fn find_metal(&self, sdk: Sdk) -> MetalCompiler {
        MetalCompiler::find(sdk, self.run_step)
    }

    /// The version and commit of the DXC library at `path`, unless it does not load.
    pub fn dxc_version(&self, path: &std::path::Path) -> Option<String> {
        decoded((self.run_step)(&Step::DxcVersion(path.into())).ok()?.outcome).value
    }

    pub fn entries(
        &self,
        source: Source,
        front: &FrontEnd,
    ) -> Result<Outcome<Vec<FoundEntry>>, Error> {
        let key = self.records.key("entries", (&source, front.keyed()));
        if let Some(outcome) = self.records.get_with_files(&key) {
            return Ok(outcome);
        }
        let obvious = step::obvious_entries(&self.records.snapshot.root, &source, &front.options);
        let Reply { reads, outcome, .. } = obvious.unwrap_or_else(|| {
            let path = source.path.clone();
            self.read_sources(&Step::Entries { source, options: front.options.clone() }, &path)
        });
        let outcome = decoded(outcome);
        self.records.put_with_files(key, reads, &outcome)?;
        Ok(outcome)
    }

    /// The job's result, if the cache takes it to `goal` or to a failure. No product is unpacked.
    pub fn cached(&self, job: &Job, goal: Goal) -> Option<JobResult> {
        Walk::new(self, job, MayRun::Nothing).to(goal).ok()?
    }

    pub fn run(&self, job: &Job, goal: Goal) -> Result<JobResult, Error> {
        let result = Walk::new(self, job, self.may_run).to(goal)?;
        Ok(result.expect("a walk that may preprocess has a result"))
    }

    /// `None` if another variant has the same text, so that running this one later will cost little.
    pub fn run_unless_twin(&self, job: &Job) -> Result<Option<JobResult>, Error> {
        let mut walk = Walk::new(self, job, self.may_run);
        walk.yields_to_twin = true;
        walk.to(Goal::Outputs)
    }

    /// The product of step 3, unless the job fails before it.
    pub fn optimised_module(&self, job: &Job) -> Result<Option<bake_translator::Optimised>, Error> {
        let mut walk = Walk::new(self, job, self.may_run);
        walk.to(Goal::Module)?;
        Ok(walk.into_module().and_then(|bytes| step::decode(&bytes).ok()))
    }

    /// The text that step 2 is given.
    pub fn preprocessed(&self, job: &Job) -> Result<Outcome<Preprocessed>, Error> {
        let Outcome { value, diagnostics } = self.preprocess(job)?;
        Ok(decoded(Outcome { value: value.map(|(_, input)| input), diagnostics }))
    }

    pub fn manifest(&self, key: &Hash) -> Manifest {
        self.records.get(key).unwrap_or_default()
    }

    pub fn interface(&self, hash: &Hash) -> Option<Interface> {
        step::decode(&self.records.store.blob(hash)?).ok()
    }

    /// The record of step 1, if the files that it read are unchanged.
    fn cached_text(&self, job: &Job) -> Option<Outcome<Hashes>> {
        self.records.get_with_files(&job.preprocess_key(&self.records))
    }

    /// Runs and records step 1.
    fn preprocess(&self, job: &Job) -> Result<Outcome<(Hashes, ByteBuf)>, Error> {
        if let Some(held) = self.held_text(job) {
            return Ok(held);
        }
        let step = ChainStep::Preprocess.request(job, ByteBuf::new());
        let Reply { reads, outcome, .. } = self.read_sources(&step, &job.source.path);
        let Outcome { value, diagnostics } = decoded::<Text>(outcome);
        let value = value.map(|text| (Hashes::of_text(&text), text.input));
        let record = Outcome { value: value.as_ref().map(|(hashes, _)| *hashes), diagnostics };
        self.records.put_with_files(job.preprocess_key(&self.records), reads, &record)?;
        Ok(Outcome { value, diagnostics: record.diagnostics })
    }

    fn read_sources(&self, step: &Step, path: &str) -> Reply {
        // The file is noted first, so that a watcher sees it change while the step runs.
        self.records.snapshot.state(path);
        (self.run_step)(step).unwrap_or_else(|mut crash| Reply {
            time: Default::default(),
            reads: std::mem::take(&mut crash.reads),
            outcome: Outcome::failed(crashed(crash, step, path)),
        })
    }
}

pub fn decoded<T: DeserializeOwned>(outcome: Outcome<impl AsRef<[u8]>>) -> Outcome<T> {
    match outcome.value.map(|product| step::decode(product.as_ref())).transpose() {
        Ok(value) => Outcome { value, diagnostics: outcome.diagnostics },
        Err(error) => Outcome::failed(*error),
    }
}

pub fn crashed(crash: Crash, step: &Step, path: &str) -> Diagnostic {
    let message = format!("the compiler {} while {} {path}", crash.what, step.words().1);
    Diagnostic { help: crash.help, ..Diagnostic::error(message) }
}
