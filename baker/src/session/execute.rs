//! Runs a plan's jobs on all threads, and counts what came of them.

use bake_cache::Error;
use bake_cache::write::{Hash, State};
use bake_interface::Target;
use bake_translator::{Diagnostic, Severity};
use rayon::prelude::*;

use crate::job::{Chain, JobResult, OutputResult};
use crate::plan::{Plan, Unit};
use crate::report::{Reporter, Summary};

/// A job and its result. They come in the plan's order: by unit, then by variant.
pub struct Finished {
    /// An index into the plan's units.
    pub unit: usize,
    pub variant: u32,
    pub targets: Vec<Target>,
    pub result: JobResult,
}

impl Finished {
    pub fn outputs(&self) -> impl Iterator<Item = (Target, &OutputResult)> {
        self.targets.iter().copied().zip(&self.result.outputs)
    }
}

pub fn run(plan: &Plan, chain: &Chain, reporter: &Reporter) -> Result<Vec<Finished>, Error> {
    let mut jobs = Vec::new();
    for (index, Unit { shader, .. }) in plan.units.iter().enumerate() {
        let groups = shader.groups(&shader.targets);
        for &variant in &shader.block.variants.numbers {
            jobs.extend(groups.iter().map(|targets| (index, variant, targets.clone())));
        }
    }
    let progress = reporter.progress(jobs.iter().map(|(.., targets)| targets.len() as u64).sum());
    // Jobs differ a thousandfold in cost, so each must be free to be stolen.
    let finished = jobs.into_par_iter().with_max_len(1).map(|(unit, variant, targets)| {
        let result = chain.run(&plan.units[unit].job(variant, &targets))?;
        progress.inc(targets.len() as u64);
        Ok(Finished { unit, variant, targets, result })
    });
    finished.collect()
}

/// What became of one of a job's outputs.
pub fn state(unit: &Unit, job: &JobResult, output: &OutputResult) -> State<Hash> {
    if let Some(stored) = &output.stored {
        return State::Baked { code: stored.code, reflection: stored.reflection };
    }
    let any = |severity| {
        let has = |diagnostic: &Diagnostic| diagnostic.severity == severity;
        job.diagnostics.iter().chain(&output.diagnostics).any(has)
    };
    if unit.shader.config.skip_unsupported && any(Severity::Unsupported) && !any(Severity::Error) {
        State::Skipped
    } else {
        State::Failed
    }
}

pub fn count(plan: &Plan, finished: &[Finished]) -> Summary {
    let mut summary = Summary::default();
    for job in finished {
        for output in &job.result.outputs {
            *match state(&plan.units[job.unit], &job.result, output) {
                State::Failed => &mut summary.failed,
                State::Skipped => &mut summary.skipped,
                _ if output.compiled => &mut summary.compiled,
                _ => &mut summary.cached,
            } += 1;
        }
    }
    for shader in plan.unplanned.iter().map(|unplanned| unplanned.shader) {
        let entries = shader.block.entries.len().max(1);
        summary.failed += entries * shader.block.variants.numbers.len() * shader.targets.len();
    }
    summary.outputs = summary.compiled + summary.cached + summary.failed + summary.skipped;
    summary
}
