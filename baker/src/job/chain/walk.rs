//! Takes one job through its [steps](super::steps). Every lookup and every bake is such a walk.
//!
//! Each step in turn goes through these states:
//!
//! | State | Waits for | Next |
//! |---|---|---|
//! | Look up | Nothing. A shared step's blob is not read. | On a hit, the next step. On a miss, Fetch, if [`MayRun`] allows the step. |
//! | Fetch | The bytes of the product before it. | Lock. If the cache lacks them, the walk steps back and runs that step again. |
//! | Lock | Any thread that has the same job, and then any that has the same key. | The next step, if that thread left a record. Otherwise Run. |
//! | Run | A worker. | Record. A crash fails the step, or [one side](super::salvage) of it, and is not recorded. |
//! | Record | The cache. | The next step. A shared step that failed ends the walk. |
//!
//! A step that runs again may give another product, for instance if a file was saved meanwhile. So
//! keys are computed from the product in hand, and again after Fetch.

use std::collections::HashMap;
use std::thread;
use std::time::{Duration, Instant};

use bake_cache::Error;
use bake_cache::write::Hash;
use bake_translator::{Diagnostic, Outcome};
use serde_bytes::ByteBuf;

use super::steps::{ChainStep, Goal, Hashes, Keys, Recorded};
use super::{Chain, crashed, decoded, salvage};
use crate::job::records::KeyLock;
use crate::job::step::{Step, Timed};
use crate::job::{Emit, Job, JobResult, OutputResult, Stored};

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
    /// preprocessed text, which another thread is working on.
    pub yields_to_twin: bool,
    /// One for each shared step so far.
    products: Vec<(ChainStep<'static>, Taken<Hashes>)>,
    /// Whether a shared step was compiled.
    compiled: bool,
    /// Of twins, the one that holds this does all the work, and the others count as cached.
    job_lock: Option<KeyLock<'a>>,
    /// The replies for targets that were written together, by their keys.
    written: HashMap<Hash, Timed<ByteBuf>>,
    /// The key of each record that was found after step 1, in the order of the steps.
    pub visited: Vec<Hash>,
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

/// What one step came to.
struct Taken<T> {
    /// `None` if the step failed.
    value: Option<T>,
    diagnostics: Vec<Diagnostic>,
    time: Duration,
    /// The product, if it is in hand.
    bytes: Option<ByteBuf>,
    compiled: bool,
}

impl<T> Taken<T> {
    fn new((outcome, time): Timed<T>, bytes: Option<ByteBuf>, compiled: bool) -> Self {
        Self { value: outcome.value, diagnostics: outcome.diagnostics, time, bytes, compiled }
    }
}

impl<'a> Walk<'a> {
    pub fn new(chain: &'a Chain<'a>, job: &'a Job, may_run: MayRun) -> Self {
        let (yields_to_twin, products, compiled, job_lock, written, visited) = Default::default();
        Self { chain, job, may_run, yields_to_twin, products, compiled, job_lock, written, visited }
    }

    /// `None` if the walk needed a step that it may not run, or yielded to a twin.
    pub fn to(&mut self, goal: Goal) -> Result<Option<JobResult>, Error> {
        let mut steps = ChainStep::shared(goal).iter();
        let reached =
            steps.try_for_each(|&step| self.advance(step, false)).and_then(|()| match goal {
                Goal::Interface => Ok(None),
                Goal::Module => self.fetch().map(|_| None),
                Goal::Outputs => self.outputs().map(Some),
            });
        let mut outputs = match reached {
            Ok(Some(outputs)) => outputs,
            Ok(None) | Err(Stop::Failed) => vec![OutputResult::default(); self.job.emits.len()],
            Err(Stop::NotCached | Stop::HasTwin) => return Ok(None),
            Err(Stop::Cache(error)) => return Err(error),
        };
        outputs.iter_mut().for_each(|output| output.compiled |= self.compiled);
        // The records of step 4 outlast edits that only move lines, so they hold none.
        let diagnostics = outputs.iter_mut().flat_map(|output| &mut output.diagnostics);
        for diagnostic in diagnostics.filter(|it| it.member.is_some()) {
            if let Some(text) = self.chain.preprocessed(self.job)?.value {
                *diagnostic = text.place_member(diagnostic.clone());
            }
        }
        let times = outputs.iter().map(|output| output.time);
        let time = times.chain(self.products.iter().map(|(_, it)| it.time)).sum();
        let diagnostics = self.products.iter().flat_map(|(_, it)| it.diagnostics.clone()).collect();
        let product = self.products.last().and_then(|(_, it)| Some(it.value?.whole));
        Ok(Some(JobResult { diagnostics, product, outputs, time }))
    }

    /// The optimised module, after a walk to [`Goal::Module`] that did not fail.
    pub fn into_module(mut self) -> Option<ByteBuf> {
        self.products.pop()?.1.bytes
    }

    fn keys(&self, step: ChainStep) -> Keys {
        let input = self.products.last().and_then(|(_, product)| product.value);
        step.keys(self.job, input.unwrap_or_default(), &self.chain.records)
    }

    /// Takes a shared step. With `needs_bytes`, a record is a hit only if its product can be read.
    fn advance(&mut self, step: ChainStep<'static>, needs_bytes: bool) -> Result<(), Stop> {
        let taken = match step {
            ChainStep::Preprocess => self.text(needs_bytes)?,
            _ => self.blob(step, needs_bytes)?,
        };
        let has_failed = taken.value.is_none();
        // Reading an interface is not compiling, so it counts only if the job ends there.
        self.compiled |= taken.compiled && (has_failed || !matches!(step, ChainStep::Describe));
        self.products.push((step, taken));
        if has_failed { Err(Stop::Failed) } else { Ok(()) }
    }

    /// Step 1 records only hashes, because the text is large and quick to make again.
    fn text(&self, needs_bytes: bool) -> Result<Taken<Hashes>, Stop> {
        if !needs_bytes && let Some(record) = self.chain.cached_text(self.job) {
            return Ok(Taken::new((record, Duration::ZERO), None, false));
        }
        if self.may_run == MayRun::Nothing {
            return Err(Stop::NotCached);
        }
        let Outcome { value, diagnostics } = self.chain.preprocess(self.job)?;
        let (value, bytes) = value.unzip();
        Ok(Taken::new((Outcome { value, diagnostics }, Duration::ZERO), bytes, false))
    }

    fn blob(&mut self, step: ChainStep, needs_bytes: bool) -> Result<Taken<Hashes>, Stop> {
        let (store, mut read) = (self.chain.records.store, None);
        let is_sound = |hash: &Hash| match needs_bytes {
            true => store.blob(hash).map(|bytes| read = Some(bytes.into())).is_some(),
            // Linking reads the interface after the walk has ended, too late to step back.
            false => !matches!(step, ChainStep::Describe) || store.has_blob(hash),
        };
        let Taken { value, diagnostics, time, bytes, compiled } = self.take(step, is_sound)?;
        let value = value.map(|hash| Hashes { code: hash, whole: hash });
        Ok(Taken { value, diagnostics, time, bytes: bytes.or(read), compiled })
    }

    /// Takes a step after preprocessing through all its states.
    fn take<T: Recorded>(
        &mut self,
        step: ChainStep,
        mut is_sound: impl FnMut(&T) -> bool,
    ) -> Result<Taken<T>, Stop> {
        let mut look_up = |walk: &mut Self, keys: Keys| {
            let get = |key| Some((key, walk.chain.records.get::<Timed<T>>(&key)?));
            let (key, record) = keys.into_iter().find_map(get)?;
            record.0.value.as_ref().is_none_or(&mut is_sound).then(|| walk.visited.push(key))?;
            Some(Taken::new(record, None, false))
        };
        let unrecorded = |diagnostics| {
            Ok(Taken::new((Outcome { value: None, diagnostics }, Duration::ZERO), None, true))
        };
        match (look_up(self, self.keys(step)), self.may_run) {
            (Some(hit), _) => return Ok(hit),
            (None, MayRun::Nothing) => return Err(Stop::NotCached),
            (None, MayRun::Preprocessor) => return unrecorded(Vec::new()),
            (None, MayRun::Everything) => {}
        }
        let input = self.fetch()?;
        self.lock_job()?;
        let (chain, job) = (self.chain, self.job);
        let keys @ [plain, with_diagnostics] = self.keys(step);
        let _lock = chain.records.lock(plain);
        if let Some(hit) = look_up(self, keys) {
            return Ok(hit);
        }

        let (request, started) = (step.request(job, input), Instant::now());
        let run = || (chain.run_step)(&request).map(|reply| (reply.outcome, reply.time));
        let ((reply, time), is_whole) = match self.written.remove(&plain).map_or_else(run, Ok) {
            Ok(timed) => (timed, true),
            Err(crash) => {
                let crash = crashed(crash, &request, &job.source.path);
                match salvage::one_side(chain.run_step, &request, &crash) {
                    Some(reply) => ((reply, started.elapsed()), false),
                    None => return unrecorded(vec![crash]),
                }
            }
        };
        // A debug build finds faults of bake's that a release build does not, under the same key.
        if reply.diagnostics.iter().any(Diagnostic::is_internal) {
            return unrecorded(reply.diagnostics);
        }
        let product = Outcome { value: reply.value.as_ref(), diagnostics: reply.diagnostics };
        let outcome = T::store(product, chain.records.store)?;
        let held = reply.value.as_ref().map_or(Vec::new(), |it| step.held_messages(job, it));
        if is_whole && !held.iter().any(Diagnostic::is_internal) {
            let is_silent = outcome.diagnostics.is_empty() && held.is_empty();
            let key = if is_silent { plain } else { with_diagnostics };
            let blobs = Vec::from_iter(outcome.value.iter().flat_map(T::blobs));
            chain.records.put(key, &(&outcome, time), &blobs)?;
        }
        Ok(Taken::new((outcome, time), reply.value, true))
    }

    /// The bytes of the last product. If they are not in hand, its step is taken again.
    fn fetch(&mut self) -> Result<ByteBuf, Stop> {
        if let Some((step, _)) = self.products.pop_if(|(_, product)| product.bytes.is_none()) {
            self.advance(step, true)?;
        }
        self.products.last().and_then(|(_, product)| product.bytes.clone()).ok_or(Stop::Failed)
    }

    fn lock_job(&mut self) -> Result<(), Stop> {
        let (job, records) = (self.job, &self.chain.records);
        let Some(text) = self.products[0].1.value.filter(|_| self.job_lock.is_none()) else {
            return Ok(());
        };
        let compile = ChainStep::Compile.keys(job, text, records)[0];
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
        let all = |walk: &mut Self| walk.job.emits.iter().map(|emit| walk.output(emit)).collect();
        if self.may_run == MayRun::Everything {
            if let Some(cached) = self.cached(all) {
                return Ok(cached);
            }
            let input = self.fetch()?;
            self.lock_job()?;
            self.written = self.write_together(input).unwrap_or_default();
        }
        all(self)
    }

    /// What `part` of the walk gives without running a step.
    fn cached<T>(&mut self, part: impl FnOnce(&mut Self) -> Result<T, Stop>) -> Option<T> {
        let may_run = std::mem::replace(&mut self.may_run, MayRun::Nothing);
        let found = part(self).ok();
        self.may_run = may_run;
        found
    }

    fn output(&mut self, emit: &Emit) -> Result<OutputResult, Stop> {
        let mut output = self.code(emit)?;
        let of_linking = emit.link.iter().flat_map(|link| link.diagnostics.clone());
        output.diagnostics.splice(..0, of_linking);
        let Some(metal) = &emit.metallib else { return Ok(output) };
        self.visited.extend(output.stored.iter().map(|text| metal.key(&self.chain.records, text)));
        let is_done = metal.replace_text(self.chain, self.may_run, &mut output)?;
        is_done.then_some(output).ok_or(Stop::NotCached)
    }

    /// Step 4, unless linking has failed the output.
    fn code(&mut self, emit: &Emit) -> Result<OutputResult, Stop> {
        if emit.link.as_ref().is_some_and(|link| link.value.is_none()) {
            return Ok(OutputResult::default());
        }
        let store = self.chain.records.store;
        let is_sound = |stored: &Stored| stored.blobs().all(|hash| store.has_blob(&hash));
        let Taken { value: stored, diagnostics, time, compiled, .. } =
            self.take(ChainStep::Emit(emit), is_sound)?;
        Ok(OutputResult { stored, diagnostics, compiled, time })
    }

    /// Runs the missing targets of a small module in one request, or two if a worker is idle. After a crash it gives no replies,
    /// so each target runs alone and only one is lost.
    fn write_together(&mut self, input: ByteBuf) -> Option<HashMap<Hash, Timed<ByteBuf>>> {
        let mut missing = Vec::from_iter(&self.job.emits);
        missing.retain(|emit| self.cached(|walk| walk.code(emit)).is_none());
        (missing.len() > 1 && input.len() <= SMALL_MODULE).then_some(())?;
        let run_step = self.chain.run_step;
        let write = |emits: &[&Emit]| {
            let emits =
                emits.iter().map(|it| (it.options.clone(), it.linkage().cloned())).collect();
            let reply = run_step(&Step::EmitAll { input: input.clone(), emits }).ok()?;
            decoded::<Vec<_>>(reply.outcome).value
        };
        let written = match missing.split_last().filter(|_| self.chain.has_idle_workers) {
            Some((last, rest)) => thread::scope(|scope| {
                let last = scope.spawn(|| write(&[last]));
                Some(Vec::from_iter(write(rest)?.into_iter().chain(last.join().ok()??)))
            }),
            None => write(&missing),
        };
        let keys = missing.iter().map(|emit| self.keys(ChainStep::Emit(emit))[0]);
        Some(keys.zip(written?).collect())
    }
}
