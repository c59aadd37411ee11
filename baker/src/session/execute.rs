//! Runs a plan's jobs on all threads, and counts what came of them.

use std::collections::HashMap;

use bake_cache::Error;
use bake_cache::write::{Hash, State, VariantNumber};
use bake_interface::Target;
use bake_translator::{Diagnostic, Severity};
use rayon::iter::Either;
use rayon::prelude::*;

use super::links::{Interfaces, Links};
use crate::job::{Chain, Goal, Job, JobResult, OutputResult};
use crate::plan::{Plan, Unit, Unplanned};
use crate::remote::{Jobs, Origin, Team};
use crate::report::{RemoteCounts, Reporter, Summary};
use crate::timings::span;

/// A job and its result. They come in the plan's order: by unit, then by variant.
pub struct Finished {
    /// An index into the plan's units.
    pub unit: usize,
    pub variant: VariantNumber,
    pub targets: Vec<Target>,
    pub result: JobResult,
    /// The key of the list of files that it read, if the job was noted.
    pub manifest: Option<Hash>,
    pub origin: Origin,
}

impl Finished {
    pub fn outputs(&self) -> impl Iterator<Item = (Target, &OutputResult)> {
        self.targets.iter().copied().zip(&self.result.outputs)
    }

    pub fn output_mut(&mut self, target: Target) -> Option<&mut OutputResult> {
        self.result.outputs.get_mut(self.targets.iter().position(|&own| own == target)?)
    }
}

/// A job that is yet to run: an index into the plan's units, a variant, and targets.
type Planned = (usize, VariantNumber, Vec<Target>);

/// Is shown each job as it finishes, with its unit and variant. It may give the job's manifest.
pub type Observer<'a> = dyn Fn(
        &Chain,
        Option<&Team>,
        (&Unit, VariantNumber),
        &Job,
        &JobResult,
    ) -> Result<Option<Hash>, Error>
    + Sync
    + 'a;

pub fn run(
    plan: &Plan,
    chain: &Chain,
    team: Option<&Team>,
    reporter: &Reporter,
    observe: &Observer,
) -> Result<Vec<Finished>, Error> {
    let mut jobs: Vec<Planned> = Vec::new();
    for (index, Unit { shader, variants, .. }) in plan.units.iter().enumerate() {
        let groups = shader.groups(&shader.targets);
        for &variant in variants {
            jobs.extend(groups.iter().map(|targets| (index, variant, targets.clone())));
        }
    }
    let progress = reporter.progress(jobs.iter().map(|(.., targets)| targets.len() as u64).sum());
    let (described, links) = link(plan, &jobs, chain, team)?;

    let failure = |at: &usize| described.get(at).filter(|result| result.product.is_none());
    let job_at = |at: usize| links.job(plan, jobs[at].0, jobs[at].1, &jobs[at].2);
    // Without `may_wait`, this gives `None` for a variant whose work another variant is doing.
    let finish = |at: usize, may_wait: bool| {
        let ((unit, variant, targets), job) = (jobs[at].clone(), job_at(at));
        let run = || match may_wait {
            true => chain.run(&job, Goal::Outputs).map(Some),
            false => chain.run_unless_twin(&job),
        };
        let result = match failure(&at) {
            Some(result) => Some(result.clone()),
            None => span("job", || plan.units[unit].describe(variant), run)?,
        };
        let Some(mut result) = result else { return Ok(None) };
        let origin = team.map_or(Origin::Here, |team| team.origin(at));
        let compiled =
            origin == Origin::Farm || described.get(&at).is_some_and(JobResult::has_compiled);
        result.outputs.iter_mut().for_each(|output| output.compiled |= compiled);
        let manifest = observe(chain, team, (&plan.units[unit], variant), &job, &result)?;
        progress.inc(targets.len() as u64);
        Ok(Some(Finished { unit, variant, targets, result, manifest, origin }))
    };
    let pass = |indices: Vec<usize>, may_wait| {
        // Jobs differ a thousandfold in cost, so each must be free to be stolen.
        let results = indices.into_par_iter().with_max_len(1).map(|at| {
            Ok(finish(at, may_wait)?.map_or(Either::Right(at), |job| Either::Left((at, job))))
        });
        results.collect::<Result<(Vec<_>, Vec<_>), Error>>()
    };
    let mut finished = if let Some(team) = team {
        let (failed, rest): (Vec<_>, Vec<_>) =
            (0..jobs.len()).partition(|at| failure(at).is_some());
        let all = Jobs { chain, job: &job_at, owner: &|at| (&plan.units[jobs[at].0], jobs[at].1) };
        let done = team.run(&all, &rest, Goal::Outputs, &|at| finish(at, true))?;
        team.push(&all, jobs.len());
        let done = done.into_iter().filter_map(|(at, job)| Some((at, job?)));
        Vec::from_iter(done.chain(pass(failed, true)?.0))
    } else {
        // A variant that shares another's work goes after it, so that it is the one counted as
        // cached, and holds up no thread meanwhile.
        let is_known = |at: &usize| described.get(at).is_some_and(|result| !result.has_compiled());
        let (twins, first): (Vec<_>, Vec<_>) = (0..jobs.len()).partition(is_known);
        let (mut finished, found) = pass(first, false)?;
        finished.extend(pass([twins, found].concat(), true)?.0);
        finished
    };
    finished.sort_by_key(|(at, _)| *at);
    Ok(finished.into_iter().map(|(_, job)| job).collect())
}

/// Takes the jobs that have partners through step 3, and links them. The map's keys are indices into
/// `jobs`.
fn link(
    plan: &Plan,
    jobs: &[Planned],
    chain: &Chain,
    team: Option<&Team>,
) -> Result<(HashMap<usize, JobResult>, Links), Error> {
    let linked = plan.linked_units();
    let owner = |at: usize| (&plan.units[jobs[at].0], jobs[at].1);
    let job = |at: usize| owner(at).0.job(jobs[at].1, &jobs[at].2);
    let has_partners = |&at: &usize| linked.contains(&jobs[at].0);
    let indices: Vec<_> = (0..jobs.len()).into_par_iter().filter(has_partners).collect();
    let describe = |at| {
        span("job", || owner(at).0.describe(jobs[at].1), || chain.run(&job(at), Goal::Interface))
    };
    let all = Jobs { chain, job: &job, owner: &owner };
    let described = HashMap::<_, _>::from_iter(match team {
        Some(team) => team.run(&all, &indices, Goal::Interface, &describe)?,
        None => {
            let each = indices.par_iter().with_max_len(1).map(|&at| Ok((at, describe(at)?)));
            each.collect::<Result<_, Error>>()?
        }
    });
    let mut interfaces = Interfaces::new();
    for (&at, result) in &described {
        let (unit, variant, targets) = &jobs[at];
        interfaces.extend(targets.iter().map(|&it| ((*unit, *variant, it), result.product)));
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
    for Unplanned { shader, variants, .. } in &plan.unplanned {
        let entries = shader.block.entries.len().max(1);
        summary.failed += entries * variants.len() * shader.targets.len();
    }
    summary.outputs = summary.compiled + summary.cached + summary.failed + summary.skipped;
    summary
}

pub fn count_remote(finished: &[Finished]) -> RemoteCounts {
    let mut counts = RemoteCounts::default();
    for job in finished {
        for output in job.result.outputs.iter().filter(|output| output.stored.is_some()) {
            match (job.origin, output.compiled) {
                (Origin::Farm, _) => counts.remote_runs += 1,
                (Origin::Team, false) => counts.remote_hits += 1,
                (Origin::Here, false) => counts.local_hits += 1,
                (_, true) => {}
            }
        }
    }
    counts
}
