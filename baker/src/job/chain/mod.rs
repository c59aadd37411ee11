//! Takes a job through its four steps. Each key holds the hash of the product before it, so work
//! stops at the first step whose product is unchanged.

mod outputs;
mod portable;

use std::cell::Cell;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use bake_cache::Error;
use bake_cache::write::{Hash, Store};
use bake_translator::{
    Diagnostic, DirectOptions, FoundEntry, Interface, Outcome, Preprocessed, Source,
};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use self::outputs::linked;
use self::portable::HeldTexts;
pub use self::portable::{Blobs, Goal, Made, Sought};
use super::records::{Claim, Records};
use super::step::{self, Crash, Executor, Reply, Step, Text};
use super::trail::Trails;
use super::{Emit, FrontEnd, Job, JobResult, MetalCompiler, OutputResult};
use crate::files::{Manifest, Snapshot};
use crate::metal::Sdk;

pub struct Chain<'a> {
    records: Records<'a>,
    executor: &'a dyn Executor,
    held: Mutex<HeldTexts>,
}

pub enum Described {
    /// `compiled` is whether step 2 or 3 ran.
    Ready {
        interface: Hash,
        compiled: bool,
    },
    Failed(JobResult),
}

struct Product {
    hash: Hash,
    bytes: ByteBuf,
}

/// What is kept of step 1. The text itself is large, and quick to make again.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct TextHashes {
    code: Hash,
    whole: Hash,
}

impl TextHashes {
    fn of(text: &Text) -> Self {
        Self { code: text.code_hash, whole: blake3::hash(&text.input).into() }
    }
}

/// A step's record lies under `plain` unless it has diagnostics, which depend on more.
#[derive(Clone, Copy)]
struct Keys {
    plain: Hash,
    with_diagnostics: Hash,
}

impl From<Hash> for Keys {
    fn from(key: Hash) -> Self {
        Self { plain: key, with_diagnostics: key }
    }
}

/// What steps 1 to 3 have come to so far.
#[derive(Default)]
struct Shared<'a> {
    diagnostics: Vec<Diagnostic>,
    compiled: bool,
    time: Duration,
    /// If it is there, a job whose text is already in hand sets it, and stops.
    is_twin: Option<&'a Cell<bool>>,
}

/// The record of one of steps 2 to 4, with how long the step took.
type Timed<T> = (Outcome<T>, Duration);

impl Shared<'_> {
    fn take_timed<T>(&mut self, (outcome, time): Timed<T>) -> Option<T> {
        self.time += time;
        self.take(outcome)
    }

    fn take<T>(&mut self, outcome: Outcome<T>) -> Option<T> {
        self.diagnostics.extend(outcome.diagnostics);
        outcome.value
    }

    fn failed(self, job: &Job) -> JobResult {
        self.finished(vec![OutputResult::default(); job.emits.len()])
    }

    fn finished(self, mut outputs: Vec<OutputResult>) -> JobResult {
        outputs.iter_mut().for_each(|output| output.compiled |= self.compiled);
        let time = outputs.iter().fold(self.time, |time, output| time + output.time);
        JobResult { diagnostics: self.diagnostics, outputs, time }
    }
}

impl<'a> Chain<'a> {
    pub fn new(store: &'a Store, snapshot: &'a Snapshot, executor: &'a dyn Executor) -> Self {
        Self { records: Records::new(store, snapshot), executor, held: Mutex::default() }
    }

    pub fn trails(&self) -> Trails<'_> {
        Trails(&self.records)
    }

    pub fn find_metal(&self, sdk: Sdk) -> MetalCompiler {
        MetalCompiler::find(sdk, self.executor)
    }

    /// The version and commit of the DXC library at `path`, unless it does not load.
    pub fn dxc_version(&self, path: &std::path::Path) -> Option<String> {
        decoded(self.executor.run(&Step::DxcVersion(path.into())).ok()?.outcome).value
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
        let Reply { reads, outcome } = obvious.unwrap_or_else(|| {
            let path = source.path.clone();
            self.read_sources(&Step::Entries { source, options: front.options.clone() }, &path)
        });
        let outcome = decoded(outcome);
        self.records.put_with_files(key, reads, &outcome)?;
        Ok(outcome)
    }

    /// The job's result, if the cache has all of it. No product is unpacked.
    pub fn cached(&self, job: &Job) -> Option<JobResult> {
        let mut shared = Shared::default();
        let text = self.cached_text(job, &mut shared)?;
        if let Some(direct) = job.direct() {
            let output = self.cached_output(self.direct_keys(job, text, direct))?;
            return Some(shared.finished(vec![output]));
        }
        let Some(optimised) = self.cached_optimised(job, text, &mut shared)? else {
            return Some(shared.failed(job));
        };
        let output = |emit| {
            let make = || self.cached_output(self.emit_keys(emit, &optimised)).ok_or(());
            let output = linked(emit, make).ok()?;
            let Some(metal) = &emit.metallib else { return Some(output) };
            metal.cached(&self.records, &output)
        };
        Some(shared.finished(job.emits.iter().map(output).collect::<Option<_>>()?))
    }

    pub fn run(&self, job: &Job) -> Result<JobResult, Error> {
        match self.cached(job) {
            Some(result) => Ok(result),
            None => self.make(job, Shared::default()),
        }
    }

    /// `None` if another variant has the same text, so that running this one later will cost little.
    pub fn run_unless_twin(&self, job: &Job) -> Result<Option<JobResult>, Error> {
        if let Some(result) = self.cached(job) {
            return Ok(Some(result));
        }
        let is_twin = Cell::new(false);
        let result = self.make(job, Shared { is_twin: Some(&is_twin), ..Shared::default() })?;
        Ok((!is_twin.get()).then_some(result))
    }

    fn make(&self, job: &Job, mut shared: Shared) -> Result<JobResult, Error> {
        if let Some(direct) = job.direct() {
            let Some((text, input)) = shared.take(self.preprocess(job)?) else {
                return Ok(shared.failed(job));
            };
            let (entry, options) = (job.entry.clone(), job.front.options.clone());
            let step = || Step::Direct { input, entry, options, direct };
            let output = self.output(job, self.direct_keys(job, text, direct), None, step)?;
            return Ok(shared.finished(vec![output]));
        }
        let Some((optimised, _claim)) = self.optimised(job, &mut shared)? else {
            return Ok(shared.failed(job));
        };
        Ok(shared.finished(self.outputs(job, &optimised)?))
    }

    /// The blob with the job's interface, if the cache has it.
    pub fn cached_interface(&self, job: &Job) -> Option<Hash> {
        let mut shared = Shared::default();
        let optimised =
            self.cached_optimised(job, self.cached_text(job, &mut shared)?, &mut shared)??;
        self.record(self.describe_keys(&optimised))?
            .0
            .value
            .filter(|hash| self.records.store.has_blob(hash))
    }

    /// Steps 1 to 3, for a job that must be linked before step 4.
    pub fn describe(&self, job: &Job) -> Result<Described, Error> {
        if let Some(interface) = self.cached_interface(job) {
            return Ok(Described::Ready { interface, compiled: false });
        }
        let mut shared = Shared::default();
        let Some((optimised, _claim)) = self.optimised(job, &mut shared)? else {
            return Ok(Described::Failed(shared.failed(job)));
        };
        let (keys, compiled) = (self.describe_keys(&optimised.hash), shared.compiled);
        Ok(
            match self.product(
                job,
                keys,
                &Step::Describe { input: optimised.bytes },
                &mut shared,
            )? {
                Some(product) => Described::Ready { interface: product.hash, compiled },
                None => Described::Failed(shared.failed(job)),
            },
        )
    }

    /// The product of step 3, unless the job fails before it or takes the DXC route.
    pub fn optimised_module(&self, job: &Job) -> Result<Option<bake_translator::Optimised>, Error> {
        if job.direct().is_some() {
            return Ok(None);
        }
        let optimised = self.optimised(job, &mut Shared::default())?;
        Ok(optimised.and_then(|(product, _)| step::decode(&product.bytes).ok()))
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

    fn cached_text(&self, job: &Job, shared: &mut Shared) -> Option<TextHashes> {
        shared.take(self.records.get_with_files(&job.preprocess_key(&self.records))?)
    }

    /// The hash of step 3's product, or `Some(None)` for a failure, if the cache has steps 2 and 3.
    fn cached_optimised(
        &self,
        job: &Job,
        text: TextHashes,
        shared: &mut Shared,
    ) -> Option<Option<Hash>> {
        let Some(module) = shared.take_timed(self.record(self.compile_keys(job, text))?) else {
            return Some(None);
        };
        Some(shared.take_timed(self.record(self.optimise_keys(job, &module))?))
    }

    /// Steps 1 to 3. Of variants that preprocess alike, the one that holds the claim does all the
    /// work, and the others count as cached.
    fn optimised(
        &self,
        job: &Job,
        shared: &mut Shared,
    ) -> Result<Option<(Product, Claim<'_>)>, Error> {
        let key = |text| {
            self.records.key("job", (self.compile_keys(job, text).plain, &job.optimise, &job.emits))
        };
        let mut known = Shared::default();
        if let Some(text) = self.cached_text(job, &mut known)
            && let Some(hash) = self.cached_optimised(job, text, &mut known).flatten()
            && let Some(bytes) = self.records.store.blob(&hash)
        {
            *shared = known;
            return Ok(Some((
                Product { hash, bytes: bytes.into() },
                self.records.claim(key(text)),
            )));
        }

        let Some((text, input)) = shared.take(self.preprocess(job)?) else { return Ok(None) };
        if let Some(is_twin) = shared.is_twin {
            let is_made = || self.record::<Hash>(self.compile_keys(job, text)).is_some();
            is_twin.set(self.records.is_claimed(&key(text)) || is_made());
            if is_twin.get() {
                return Ok(None);
            }
        }
        let claim = self.records.claim(key(text));
        let (entry, options) = (job.entry.clone(), job.front.options.clone());
        let step = Step::Compile { input, entry, options };
        let Some(module) = self.product(job, self.compile_keys(job, text), &step, shared)? else {
            return Ok(None);
        };
        let keys = self.optimise_keys(job, &module.hash);
        let step = Step::Optimise { input: module.bytes, options: job.optimise.clone() };
        Ok(self.product(job, keys, &step, shared)?.map(|optimised| (optimised, claim)))
    }

    /// Comments and line positions reach a result only through diagnostics and `debug`.
    fn compile_keys(&self, job: &Job, text: TextHashes) -> Keys {
        let rest = (job.source.language, &job.entry, job.front.keyed());
        let whole = self.records.key("compile whole", (text.whole, &rest));
        let plain = match job.front.options.debug {
            true => whole,
            false => self.records.key("compile code", (text.code, &rest)),
        };
        Keys { plain, with_diagnostics: whole }
    }

    fn optimise_keys(&self, job: &Job, module: &Hash) -> Keys {
        self.records.key("optimise", (module, &job.optimise)).into()
    }

    fn describe_keys(&self, optimised: &Hash) -> Keys {
        self.records.key("describe", optimised).into()
    }

    fn record<T: serde::de::DeserializeOwned>(&self, keys: Keys) -> Option<Timed<T>> {
        self.records.get(&keys.plain).or_else(|| self.records.get(&keys.with_diagnostics))
    }

    fn emit_keys(&self, emit: &Emit, optimised: &Hash) -> Keys {
        self.records.key("emit", (optimised, &emit.options, emit.linkage())).into()
    }

    fn direct_keys(&self, job: &Job, text: TextHashes, direct: DirectOptions) -> Keys {
        let Keys { plain, with_diagnostics } = self.compile_keys(job, text);
        let key = |compile| self.records.key("direct", (compile, direct));
        Keys { plain: key(plain), with_diagnostics: key(with_diagnostics) }
    }

    /// Step 1.
    fn preprocess(&self, job: &Job) -> Result<Outcome<(TextHashes, ByteBuf)>, Error> {
        if let Some(held) = self.held_text(job) {
            return Ok(held);
        }
        let (source, entry) = (job.source.clone(), job.entry.clone());
        let step = Step::Preprocess { source, entry, options: job.front.options.clone() };
        let Reply { reads, outcome } = self.read_sources(&step, &job.source.path);
        let Outcome { value, diagnostics } = decoded(outcome);
        let value = value.map(|text| (TextHashes::of(&text), text.input));
        let record = Outcome { value: value.as_ref().map(|(hashes, _)| *hashes), diagnostics };
        self.records.put_with_files(job.preprocess_key(&self.records), reads, &record)?;
        Ok(Outcome { value, diagnostics: record.diagnostics })
    }

    fn read_sources(&self, step: &Step, path: &str) -> Reply {
        // So that a watcher sees it change while the step runs.
        self.records.snapshot.state(path);
        self.executor.run(step).unwrap_or_else(|mut crash| Reply {
            reads: std::mem::take(&mut crash.reads),
            outcome: Outcome::failed(crashed(crash, step, path)),
        })
    }

    /// Step 2 or 3.
    fn product(
        &self,
        job: &Job,
        keys: Keys,
        step: &Step,
        shared: &mut Shared,
    ) -> Result<Option<Product>, Error> {
        let store = self.records.store;
        let _claim = self.records.claim(keys.plain);
        if let Some(record) = self.record::<Hash>(keys) {
            let bytes = record.0.value.and_then(|hash| store.blob(&hash));
            if bytes.is_some() == record.0.value.is_some() {
                let found = shared.take_timed(record).zip(bytes);
                return Ok(found.map(|(hash, bytes)| Product { hash, bytes: bytes.into() }));
            }
        }
        shared.compiled = true;
        let started = Instant::now();
        let Outcome { value, diagnostics } = match self.executor.run(step) {
            Ok(reply) => reply.outcome,
            Err(crash) => {
                return Ok(shared.take(Outcome::failed(crashed(crash, step, &job.source.path))));
            }
        };
        let hash = value.as_ref().map(|bytes| store.put_blob(bytes)).transpose()?;
        let key = if diagnostics.is_empty() { keys.plain } else { keys.with_diagnostics };
        let record = (Outcome { value: hash, diagnostics }, started.elapsed());
        self.records.put(key, &record, hash.as_slice())?;
        Ok(shared.take_timed(record).zip(value).map(|(hash, bytes)| Product { hash, bytes }))
    }
}

pub fn decoded<T: serde::de::DeserializeOwned>(outcome: Outcome<ByteBuf>) -> Outcome<T> {
    match outcome.value.map(|product| step::decode(&product)).transpose() {
        Ok(value) => Outcome { value, diagnostics: outcome.diagnostics },
        Err(error) => Outcome::failed(*error),
    }
}

pub fn crashed(crash: Crash, step: &Step, path: &str) -> Diagnostic {
    let message = format!("the compiler {} while {} {path}", crash.what, step.activity());
    Diagnostic { help: crash.help, ..Diagnostic::error(message) }
}
