//! Takes one job through its [steps](super::steps). Every lookup and every bake is such a walk.
//!
//! Each step in turn goes through these states:
//!
//! | State | Waits for | Next |
//! |---|---|---|
//! | Look up | Nothing. A shared step's blob is not read. | On a hit, the next step. On a miss, Fetch, if [`MayRun`] allows the step. |
//! | Fetch | The bytes of the product before it. | Lock. If the cache lacks them, the walk steps back and runs that step again. |
//! | Lock | Any thread that has the same job, and then any that has the same key. | The next step, if that thread left a record. Otherwise Run. |
//! | Run | A worker. | Record. A crash fails the step and is not recorded. |
//! | Record | The cache. | The next step. A shared step that failed ends the walk. |
//!
//! A step that runs again may give another product, for instance if a file was saved meanwhile. So
//! keys are computed from the product in hand, and again after Fetch.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use bake_cache::Error;
use bake_cache::write::Hash;
use bake_translator::{Diagnostic, Outcome};
use serde_bytes::ByteBuf;

use super::steps::{ChainStep, Goal, Hashes, Keys, Recorded};
use super::{Chain, crashed, decoded};
use crate::job::records::KeyLock;
use crate::job::step::{Step, Timed};
use crate::job::{Job, JobResult, OutputResult, Stored};

/// Up to this size of module, a message to a worker costs a fair share of what writing a target does.
const SMALL_MODULE: usize = 64 << 10;

/// What a walk does about a step that the cache lacks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MayRun {
    /// The walk ends without a result.
    Nothing,
    /// Any later step fails without a message, and counts as compiled.
    Preprocessor,
    Everything,
}

pub struct Walk<'a> {
    chain: &'a Chain<'a>,
    job: &'a Job,
    may_run: MayRun,
    /// Whether the walk ends without a result if the job has a twin: another variant with the same
    /// preprocessed text, which is being compiled or has been.
    pub yields_to_twin: bool,
    /// One for each shared step so far.
    products: Vec<Product>,
    /// Whether a shared step was compiled.
    compiled: bool,
    /// Of twins, the one that holds this does all the work, and the others count as cached.
    job_lock: Option<KeyLock<'a>>,
    /// The key of each record that was found after step 1, in the order of the steps.
    pub visited: Vec<Hash>,
}

struct Product {
    step: ChainStep<'static>,
    /// `None` if the step failed.
    hashes: Option<Hashes>,
    /// `None` until a step needs them.
    bytes: Option<ByteBuf>,
    diagnostics: Vec<Diagnostic>,
    time: Duration,
}

/// Why a walk ends before its goal.
enum Stop {
    /// A shared step failed.
    Failed,
    NotCached,
    HasTwin,
    Cache(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Cache(error)
    }
}

/// What one step after preprocessing came to.
struct Taken<T> {
    record: Timed<T>,
    /// The product, if the step ran and gave one.
    bytes: Option<ByteBuf>,
    compiled: bool,
}

impl<T> Taken<T> {
    /// A failure that is not recorded.
    fn lost(diagnostics: Vec<Diagnostic>) -> Self {
        let record = (Outcome { value: None, diagnostics }, Duration::ZERO);
        Self { record, bytes: None, compiled: true }
    }
}

impl<'a> Walk<'a> {
    pub fn new(chain: &'a Chain<'a>, job: &'a Job, may_run: MayRun) -> Self {
        let (yields_to_twin, products, compiled, job_lock, visited) = Default::default();
        Self { chain, job, may_run, yields_to_twin, products, compiled, job_lock, visited }
    }

    /// `None` if the walk needed a step that it may not run, or yielded to a twin. For any goal but
    /// [`Goal::Outputs`], the result's outputs are empty and [`hash`](Self::hash) names the product.
    pub fn to(&mut self, goal: Goal) -> Result<Option<JobResult>, Error> {
        let mut steps = ChainStep::shared(self.job, goal).iter();
        let mut outputs = match steps
            .try_for_each(|&step| self.advance(step, false))
            .and_then(|()| (goal == Goal::Outputs).then(|| self.outputs()).transpose())
        {
            Ok(Some(outputs)) => outputs,
            Ok(None) | Err(Stop::Failed) => vec![OutputResult::default(); self.job.emits.len()],
            Err(Stop::NotCached | Stop::HasTwin) => return Ok(None),
            Err(Stop::Cache(error)) => return Err(error),
        };
        outputs.iter_mut().for_each(|output| output.compiled |= self.compiled);
        let times = outputs.iter().map(|output| output.time);
        let time = times.chain(self.products.iter().map(|product| product.time)).sum();
        let diagnostics = self.products.iter().flat_map(|it| it.diagnostics.clone()).collect();
        Ok(Some(JobResult { diagnostics, outputs, time }))
    }

    /// The hash of the last shared product, unless its step failed.
    pub fn hash(&self) -> Option<Hash> {
        Some(self.products.last()?.hashes?.whole)
    }

    /// The bytes of the last shared product, unless its step failed.
    pub fn bytes(&mut self) -> Result<Option<ByteBuf>, Error> {
        match self.hash().map(|_| self.fetch()) {
            Some(Err(Stop::Cache(error))) => Err(error),
            fetched => Ok(fetched.and_then(Result::ok)),
        }
    }

    fn keys(&self, step: ChainStep) -> Keys {
        let input = self.products.last().and_then(|product| product.hashes);
        step.keys(self.job, input.unwrap_or_default(), &self.chain.records)
    }

    /// Takes a shared step. With `needs_bytes`, a record is a hit only if its blob can be read.
    fn advance(&mut self, step: ChainStep<'static>, needs_bytes: bool) -> Result<(), Stop> {
        let product = match step {
            ChainStep::Preprocess => self.text(needs_bytes)?,
            _ => self.blob(step, needs_bytes)?,
        };
        self.products.push(product);
        self.hash().map(drop).ok_or(Stop::Failed)
    }

    /// Step 1 records only hashes, because the text is large and quick to make again.
    fn text(&mut self, needs_bytes: bool) -> Result<Product, Stop> {
        let (chain, job, step) = (self.chain, self.job, ChainStep::Preprocess);
        let cached = if needs_bytes { None } else { chain.cached_text(job) };
        let (hashes, bytes, diagnostics) = match cached {
            Some(Outcome { value, diagnostics }) => (value, None, diagnostics),
            None if self.may_run == MayRun::Nothing => return Err(Stop::NotCached),
            None => {
                let Outcome { value, diagnostics } = chain.preprocess(job)?;
                let (hashes, bytes) = value.unzip();
                (hashes, bytes, diagnostics)
            }
        };
        // The twin may have finished already, and then `lock_job` would not see it.
        let is_compiled = |text| {
            let keys = ChainStep::Compile.keys(job, text, &chain.records);
            chain.record::<Hash>(keys).is_some()
        };
        if self.yields_to_twin && bytes.is_some() && hashes.is_some_and(is_compiled) {
            return Err(Stop::HasTwin);
        }
        Ok(Product { step, hashes, bytes, diagnostics, time: Duration::ZERO })
    }

    fn blob(&mut self, step: ChainStep<'static>, needs_bytes: bool) -> Result<Product, Stop> {
        let (store, mut read) = (self.chain.records.store, None);
        // Linking reads the interface after the walk has ended, too late to step back.
        let is_interface = matches!(step, ChainStep::Describe);
        let is_sound = |hash: &Hash| match needs_bytes {
            true => store.blob(hash).map(|bytes| read = Some(bytes.into())).is_some(),
            false => !is_interface || store.has_blob(hash),
        };
        let Taken { record: (Outcome { value, diagnostics }, time), bytes, compiled } =
            self.take(step, self.may_run, is_sound, None)?;
        // Reading an interface is not compiling, so it counts only if the job ends there.
        self.compiled |= compiled && !(is_interface && value.is_some());
        let hashes = value.map(|hash| Hashes { code: hash, whole: hash });
        Ok(Product { step, hashes, bytes: bytes.or(read), diagnostics, time })
    }

    /// Takes a step through all its states. `written` is its reply, if it has run along with others.
    fn take<T: Recorded>(
        &mut self,
        step: ChainStep,
        may_run: MayRun,
        mut is_sound: impl FnMut(&T) -> bool,
        written: Option<Timed<ByteBuf>>,
    ) -> Result<Taken<T>, Stop> {
        let mut look_up = |walk: &mut Self, keys| {
            let (key, record) = walk.chain.record::<T>(keys)?;
            record.0.value.as_ref().is_none_or(&mut is_sound).then(|| {
                walk.visited.push(key);
                Taken { record, bytes: None, compiled: false }
            })
        };
        match (look_up(self, self.keys(step)), may_run) {
            (Some(hit), _) => return Ok(hit),
            (None, MayRun::Nothing) => return Err(Stop::NotCached),
            (None, MayRun::Preprocessor) => return Ok(Taken::lost(Vec::new())),
            (None, MayRun::Everything) => {}
        }
        let input = self.fetch()?;
        self.lock_job()?;
        let (records, keys) = (&self.chain.records, self.keys(step));
        let _lock = records.lock(keys.plain);
        if let Some(hit) = look_up(self, keys) {
            return Ok(hit);
        }

        let run = || {
            let (request, started) = (step.request(self.job, input), Instant::now());
            let reply = (self.chain.run_step)(&request)
                .map_err(|crash| vec![crashed(crash, &request, &self.job.source.path)])?;
            Ok((reply.outcome, started.elapsed()))
        };
        let (Outcome { value: bytes, mut diagnostics }, time) = match written.map_or_else(run, Ok) {
            Ok(written) => written,
            Err(diagnostics) => return Ok(Taken::lost(diagnostics)),
        };
        let stored = bytes.as_ref().map(|bytes| T::store(bytes, records.store)).transpose()?;
        let value = stored.and_then(|stored| {
            diagnostics.extend(stored.diagnostics);
            stored.value
        });
        let key = if diagnostics.is_empty() { keys.plain } else { keys.with_diagnostics };
        let blobs = Vec::from_iter(value.iter().flat_map(T::blobs));
        let record = (Outcome { value, diagnostics }, time);
        records.put(key, &record, &blobs)?;
        Ok(Taken { record, bytes, compiled: true })
    }

    /// The bytes of the last product. If the cache lacks them, its step is taken again.
    fn fetch(&mut self) -> Result<ByteBuf, Stop> {
        loop {
            let last = self.products.last().expect("a walk starts with preprocessing");
            if let Some(bytes) = &last.bytes {
                return Ok(bytes.clone());
            }
            let step = last.step;
            self.products.pop();
            self.advance(step, true)?;
        }
    }

    fn lock_job(&mut self) -> Result<(), Stop> {
        let (job, records) = (self.job, &self.chain.records);
        let Some(text) = self.products[0].hashes.filter(|_| self.job_lock.is_none()) else {
            return Ok(());
        };
        let compile = ChainStep::Compile.keys(job, text, records).plain;
        let key = records.key("job", (compile, &job.optimise, &job.emits));
        if self.yields_to_twin && records.is_locked(&key) {
            return Err(Stop::HasTwin);
        }
        // From here on this walk does the work, and its twins yield to it.
        (self.job_lock, self.yields_to_twin) = (Some(records.lock(key)), false);
        Ok(())
    }

    /// Steps 4 and 5. If one target is missing, all are looked up again after Fetch, so that all
    /// come from one module.
    fn outputs(&mut self) -> Result<Vec<OutputResult>, Stop> {
        if self.may_run != MayRun::Everything {
            return self.each_output(self.may_run, HashMap::new());
        }
        if let Ok(cached) = self.each_output(MayRun::Nothing, HashMap::new()) {
            return Ok(cached);
        }
        let input = self.fetch()?;
        self.lock_job()?;
        let written = self.write_together(input).unwrap_or_default();
        self.each_output(MayRun::Everything, written)
    }

    fn each_output(
        &mut self,
        may_run: MayRun,
        mut written: HashMap<usize, Timed<ByteBuf>>,
    ) -> Result<Vec<OutputResult>, Stop> {
        let (chain, job, mut outputs) = (self.chain, self.job, Vec::new());
        for (index, emit) in job.emits.iter().enumerate() {
            let mut output = OutputResult::default();
            if emit.is_linkable() {
                let Taken { record: (Outcome { value, diagnostics }, time), compiled, .. } =
                    self.output(ChainStep::for_target(job, emit), may_run, written.remove(&index))?;
                output = OutputResult { stored: value, diagnostics, compiled, time };
            }
            let of_linking = emit.link.iter().flat_map(|link| link.diagnostics.clone());
            output.diagnostics.splice(..0, of_linking);
            if let Some((metal, text)) = emit.metallib.as_ref().zip(output.stored.clone()) {
                self.visited.push(metal.key(&chain.records, &text));
                output = metal.library(chain, may_run, text, output)?.ok_or(Stop::NotCached)?;
            }
            outputs.push(output);
        }
        Ok(outputs)
    }

    fn output(
        &mut self,
        step: ChainStep,
        may_run: MayRun,
        written: Option<Timed<ByteBuf>>,
    ) -> Result<Taken<Stored>, Stop> {
        let store = self.chain.records.store;
        self.take(step, may_run, |it: &Stored| it.blobs().all(|it| store.has_blob(&it)), written)
    }

    /// Runs the missing targets of a small module in one request, and gives each reply by its index
    /// in the job's `emits`. After a crash it gives none, so each runs alone and only one is lost.
    fn write_together(&mut self, input: ByteBuf) -> Option<HashMap<usize, Timed<ByteBuf>>> {
        let all = self.job.emits.iter().enumerate();
        let (indices, emits): (Vec<_>, Vec<_>) = all
            .filter(|(_, emit)| emit.is_linkable())
            .filter(|(_, emit)| self.output(ChainStep::Emit(emit), MayRun::Nothing, None).is_err())
            .map(|(index, emit)| (index, (emit.options.clone(), emit.linkage().cloned())))
            .unzip();
        (indices.len() > 1 && input.len() <= SMALL_MODULE).then_some(())?;
        let reply = (self.chain.run_step)(&Step::EmitAll { input, emits }).ok()?;
        Some(indices.into_iter().zip(decoded::<Vec<_>>(reply.outcome).value?).collect())
    }
}
