//! `bake explain`: a bake in which no compiler goes past the preprocessor, and nothing is published.

use std::sync::Mutex;

use bake_cache::write::VariantNumber;
use bake_interface::Target;
use indexmap::IndexMap;
use serde_json::json;

use super::execute::Observer;
use super::round::Project;
use super::{Round, Scope, Session};
use crate::files::locked;
use crate::job::Verdict;
use crate::plan::Sources;
use crate::report::{Reporter, Status, label};

/// Why one job would be compiled, or last was.
struct Explanation {
    name: String,
    entry: String,
    variant: VariantNumber,
    values: IndexMap<String, String>,
    targets: Vec<Target>,
    verdict: Verdict,
    reasons: Vec<String>,
}

impl Session {
    /// `wanted` is a shader's name or path, or `NAME:ENTRY`.
    pub fn explain(&mut self, wanted: Option<&str>, reporter: &Reporter) -> Status {
        let is_wanted = |names: [&str; 3]| wanted.is_none_or(|wanted| names.contains(&wanted));
        let (told, mut unplanned, mut names) = (Mutex::new(Vec::new()), Vec::new(), Vec::new());
        let tell: &Observer = &|chain, team, (unit, variant), job, result| {
            if is_wanted([&unit.shader.name, &unit.shader.path, &unit.label()]) {
                let name = unit.job_name(variant, job);
                let (verdict, mut reasons) = chain.trails().explain(&name, job, result);
                if let Some(team) = team
                    && !matches!(verdict, Verdict::WouldFail | Verdict::WasReused)
                {
                    reasons.extend(team.explain(chain, (unit, variant), job));
                }
                let values = name.2.iter().map(|&(axis, value)| (axis.into(), value.into()));
                locked(&told).push(Explanation {
                    name: name.0.into(),
                    entry: name.1.into(),
                    variant,
                    values: values.collect(),
                    targets: job.emits.iter().map(|emit| emit.options.target).collect(),
                    verdict,
                    reasons,
                });
            }
            Ok(None)
        };
        let work = |project: Project| {
            project.run(|ran| {
                let Sources { shaders, mistakes, .. } = project.sources;
                let failed = ran.plan.unplanned.iter().map(|failed| failed.shader);
                let failed =
                    failed.filter(|shader| is_wanted([&shader.name, &shader.path, &shader.name]));
                unplanned.extend(failed.map(|shader| shader.name.clone()));
                names.extend(shaders.iter().map(|shader| shader.name.clone()));
                mistakes
                    .iter()
                    .for_each(|each| reporter.message(&project.text.message(each.clone())));
                // Nothing was rebuilt, so there is no notice to give.
                project.store.take_damage();
                Ok(Some(Round::default()))
            })
        };
        if let Err(status) = self.round(Scope::Explain(tell), reporter, |_| Ok(()), work) {
            return status;
        }
        let mut told = std::mem::take(&mut *locked(&told));

        if let Some(wanted) = wanted.filter(|_| told.is_empty() && unplanned.is_empty()) {
            let nearest = names.iter().min_by_key(|name| strsim::levenshtein(wanted, name));
            let hint = nearest.map_or(String::new(), |name| format!("; the nearest is `{name}`"));
            reporter.error(format!("the project has no shader `{wanted}`{hint}"));
            return Status::BadConfig;
        }
        told.sort_by_cached_key(|job| {
            (job.name.clone(), job.entry.clone(), job.variant, job.targets.clone())
        });
        let mut alike = IndexMap::<_, Vec<&Explanation>>::new();
        for job in &told {
            let said = (&job.name, &job.entry, &job.targets, job.verdict, &job.reasons);
            alike.entry(said).or_default().push(job);
        }
        alike.values().for_each(|jobs| report(jobs, reporter));
        let fail = |_, name| reporter.fail(format!("{name} cannot be baked; `bake` says why"));
        unplanned.iter().fold(Status::Success, fail)
    }
}

/// `jobs` are the variants of one entry point that have the same to say.
fn report(jobs: &[&Explanation], reporter: &Reporter) {
    let Explanation { name, entry, values, targets, verdict, reasons, .. } = jobs[0];
    let mut text = label(name, entry, values);
    if jobs.len() > 1 {
        text += &format!(" and {} more", jobs.len() - 1);
    }
    let verdict_text = match verdict {
        Verdict::WouldCompile => "would be compiled, because",
        Verdict::WouldFail => "would fail or be skipped; `bake` says why",
        Verdict::WouldReuse => "would come from the cache, although",
        Verdict::WasCompiled => "is up to date; it was compiled because",
        Verdict::WasReused => "is up to date; it came from the cache, although",
    };
    let target_names = Vec::from_iter(targets.iter().map(|target| target.name()));
    text += &format!(" ({}) {verdict_text}", target_names.join(", "));
    text.extend(reasons.iter().map(|reason| format!("\n  {reason}")));
    let fields = json!({
        "type": "explanation", "name": name, "entry": entry, "targets": targets,
        "variants": jobs.len(), "first": values, "verdict": verdict, "reasons": reasons,
    });
    reporter.result(&(text + "\n"), fields);
}
