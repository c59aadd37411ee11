//! The steps that give a job's outputs.

use std::collections::HashMap;
use std::time::Instant;

use bake_cache::Error;
use bake_translator::Outcome;

use super::{Chain, Keys, Product, crashed, decoded};
use crate::job::step::{Emitted, Step, Written};
use crate::job::{Emit, Job, OutputResult, Stored};

/// Up to this size of module, a message to a worker costs a fair share of what writing a target does.
const SMALL_MODULE: usize = 64 << 10;

impl Chain<'_> {
    /// Steps 4 and 5.
    pub(super) fn outputs(
        &self,
        job: &Job,
        optimised: &Product,
    ) -> Result<Vec<OutputResult>, Error> {
        let keys =
            Vec::from_iter(job.emits.iter().map(|emit| self.emit_keys(emit, &optimised.hash)));
        let mut written = self.write_together(job, optimised, &keys).unwrap_or_default();
        let outputs = job.emits.iter().enumerate().map(|(at, emit)| {
            let step = || Step::Emit {
                input: optimised.bytes.clone(),
                options: emit.options.clone(),
                linkage: emit.linkage().cloned(),
            };
            let output = linked(emit, || self.output(job, keys[at], written.remove(&at), step))?;
            let Some(metal) = &emit.metallib else { return Ok(output) };
            metal.compile(&self.records, self.executor, output)
        });
        outputs.collect()
    }

    /// The missing targets, by their places. After a crash each runs alone, and so only one is lost.
    fn write_together(
        &self,
        job: &Job,
        optimised: &Product,
        keys: &[Keys],
    ) -> Option<HashMap<usize, Written>> {
        let is_missing = |(at, emit): &(usize, &Emit)| {
            emit.link.as_ref().is_none_or(|link| link.value.is_some())
                && self.cached_output(keys[*at]).is_none()
        };
        let missing = job.emits.iter().enumerate().filter(is_missing);
        let (places, emits): (Vec<_>, Vec<_>) =
            missing.map(|(at, emit)| (at, (emit.options.clone(), emit.linkage().cloned()))).unzip();
        (places.len() > 1 && optimised.bytes.len() <= SMALL_MODULE).then_some(())?;
        let reply =
            self.executor.run(&Step::EmitAll { input: optimised.bytes.clone(), emits }).ok()?;
        Some(places.into_iter().zip(decoded::<Vec<Written>>(reply.outcome).value?).collect())
    }

    /// Step 4, or the DXC route's one step. It is run unless the cache has it or it is `written`.
    pub(super) fn output(
        &self,
        job: &Job,
        keys: Keys,
        written: Option<Written>,
        step: impl FnOnce() -> Step,
    ) -> Result<OutputResult, Error> {
        let _claim = self.records.claim(keys.plain);
        if let Some(output) = self.cached_output(keys) {
            return Ok(output);
        }
        let run = || {
            let (step, started) = (step(), Instant::now());
            let reply = self
                .executor
                .run(&step)
                .map_err(|crash| vec![crashed(crash, &step, &job.source.path)])?;
            Ok((decoded(reply.outcome), started.elapsed()))
        };
        let (Outcome { value, diagnostics }, time) = match written.map_or_else(run, Ok) {
            Ok(written) => written,
            Err(diagnostics) => {
                return Ok(OutputResult { diagnostics, compiled: true, ..OutputResult::default() });
            }
        };
        let store = |emitted: Emitted| -> Result<Stored, Error> {
            Ok(Stored {
                code: self.records.store.put_blob(&emitted.code)?,
                reflection: self.records.store.put_blob(emitted.reflection_json.as_bytes())?,
                unmatched: emitted.unmatched,
            })
        };
        let key = if diagnostics.is_empty() { keys.plain } else { keys.with_diagnostics };
        let record = Outcome { value: value.map(store).transpose()?, diagnostics };
        let blobs = record.value.iter().flat_map(|stored| [stored.code, stored.reflection]);
        self.records.put(key, &(&record, time), &Vec::from_iter(blobs))?;
        Ok(OutputResult {
            stored: record.value,
            diagnostics: record.diagnostics,
            compiled: true,
            time,
        })
    }

    pub(super) fn cached_output(&self, keys: Keys) -> Option<OutputResult> {
        let (Outcome::<Stored> { value, diagnostics }, time) = self.record(keys)?;
        let blobs = value.iter().flat_map(|stored| [stored.code, stored.reflection]);
        let sound = { blobs }.all(|hash| self.records.store.has_blob(&hash));
        sound.then_some(OutputResult { stored: value, diagnostics, compiled: false, time })
    }
}

/// The output that `make` gives, unless linking has failed it, after what linking had to say.
pub(super) fn linked<E>(
    emit: &Emit,
    make: impl FnOnce() -> Result<OutputResult, E>,
) -> Result<OutputResult, E> {
    let Some(link) = &emit.link else { return make() };
    let mut output = if link.value.is_some() { make()? } else { OutputResult::default() };
    output.diagnostics.splice(..0, link.diagnostics.iter().cloned());
    Ok(output)
}
