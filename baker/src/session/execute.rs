//! Runs a plan's jobs on all threads, and counts what came of them.

use bake_cache::Error;
use bake_cache::write::{Hash, State};
use bake_interface::Target;
use bake_translator::{Diagnostic, Severity};
use rayon::iter::Either;
use rayon::prelude::*;

use super::links::{Interfaces, Links};
use crate::job::{Chain, Described, Job, JobResult, OutputResult};
use crate::plan::{Plan, Unit};
use crate::report::{Reporter, Summary};
use crate::timings::span;

/// A job and its result. They come in the plan's order: by unit, then by variant.
pub struct Finished {
    /// An index into the plan's units.
    pub unit: usize,
    pub variant: u32,
    pub targets: Vec<Target>,
    pub result: JobResult,
    /// The key of the list of files that it read, if the job was noted.
    pub manifest: Option<Hash>,
}

impl Finished {
    pub fn outputs(&self) -> impl Iterator<Item = (Target, &OutputResult)> {
        self.targets.iter().copied().zip(&self.result.outputs)
    }
}

/// A job that is yet to run: an index into the plan's units, a variant, and targets.
type Planned = (usize, u32, Vec<Target>);

/// A job's place in the plan, and what linking has learnt of it.
type Waiting = (usize, (Planned, Option<Described>));

/// Is shown each job as it finishes, with its unit and variant. It may give the job's manifest.
type Observer<'a> = dyn Fn(&Unit, u32, &Job, &JobResult) -> Result<Option<Hash>, Error> + Sync + 'a;

pub fn run(plan: &Plan, chain: &Chain, reporter: &Reporter) -> Result<Vec<Finished>, Error> {
    run_observed(plan, chain, reporter, &|_, _, _, _| Ok(None))
}

/// Also notes what each job was made from, for `bake explain`.
pub fn run_noted(plan: &Plan, chain: &Chain, reporter: &Reporter) -> Result<Vec<Finished>, Error> {
    run_observed(plan, chain, reporter, &|unit, variant, job, result| {
        chain.trails().note(&unit.job_name(variant, job), job, result)
    })
}

pub fn run_observed(
    plan: &Plan,
    chain: &Chain,
    reporter: &Reporter,
    observe: &Observer,
) -> Result<Vec<Finished>, Error> {
    let mut jobs: Vec<Planned> = Vec::new();
    for (index, Unit { shader, .. }) in plan.units.iter().enumerate() {
        let groups = shader.groups(&shader.targets);
        for &variant in &shader.block.variants.numbers {
            jobs.extend(groups.iter().map(|targets| (index, variant, targets.clone())));
        }
    }
    let progress = reporter.progress(jobs.iter().map(|(.., targets)| targets.len() as u64).sum());
    let (described, links) = link(plan, &jobs, chain)?;

    let finish = |(at, ((unit, variant, targets), described)): Waiting, may_wait: bool| {
        let compiled = matches!(described, Some(Described::Ready { compiled: true, .. }));
        let job = links.job(plan, unit, variant, &targets);
        let run = || if may_wait { chain.run(&job).map(Some) } else { chain.run_unless_twin(&job) };
        let mut result = match described {
            Some(Described::Failed(result)) => result,
            _ => match span("job", || plan.units[unit].describe(variant), run)? {
                Some(result) => result,
                None => return Ok(Either::Right((at, ((unit, variant, targets), described)))),
            },
        };
        result.outputs.iter_mut().for_each(|output| output.compiled |= compiled);
        let manifest = observe(&plan.units[unit], variant, &job, &result)?;
        progress.inc(targets.len() as u64);
        Ok(Either::Left((at, Finished { unit, variant, targets, result, manifest })))
    };
    // A variant that shares another's work goes after it, so that it is the one counted as cached,
    // and holds up no thread meanwhile.
    let (mut twins, first): (Vec<_>, Vec<_>) =
        jobs.into_iter().zip(described).enumerate().partition(|(_, (_, described))| {
            matches!(described, Some(Described::Ready { compiled: false, .. }))
        });
    let pass = |jobs: Vec<Waiting>, may_wait| {
        // Jobs differ a thousandfold in cost, so each must be free to be stolen.
        let results = jobs.into_par_iter().with_max_len(1).map(|job| finish(job, may_wait));
        results.collect::<Result<(Vec<_>, Vec<_>), Error>>()
    };
    let (mut finished, found) = pass(first, false)?;
    twins.extend(found);
    finished.extend(pass(twins, true)?.0);
    finished.sort_by_key(|(at, _)| *at);
    Ok(finished.into_iter().map(|(_, job)| job).collect())
}

/// Takes the jobs that have partners through step 3, and links them.
fn link(
    plan: &Plan,
    jobs: &[Planned],
    chain: &Chain,
) -> Result<(Vec<Option<Described>>, Links), Error> {
    let linked = plan.linked_units();
    let described = jobs.par_iter().with_max_len(1).map(|(unit, variant, targets)| {
        let job = linked.contains(unit).then(|| plan.units[*unit].job(*variant, targets));
        let describe =
            |job| span("job", || plan.units[*unit].describe(*variant), || chain.describe(&job));
        job.filter(|job| job.direct().is_none()).map(describe).transpose()
    });
    let described = described.collect::<Result<Vec<_>, _>>()?;
    let mut interfaces = Interfaces::new();
    for ((unit, variant, targets), described) in jobs.iter().zip(&described) {
        let interface = match described {
            Some(Described::Ready { interface, .. }) => Some(*interface),
            Some(Described::Failed(_)) => None,
            None => continue,
        };
        interfaces.extend(targets.iter().map(|&target| ((*unit, *variant, target), interface)));
    }
    Ok((described, Links::resolve(plan, &interfaces, chain)))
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
