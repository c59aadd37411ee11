//! Bakes some of a project's shaders without publishing them, to learn their resources.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use bake_cache::Error;
use bake_cache::write::Store;
use bake_interface::{Reflection, Stage};
use bake_translator::{Declaration, Diagnostic, Layout, Severity};
use indexmap::IndexMap;
use rayon::prelude::*;

use crate::config::{Config, ProfileName};
use crate::job::{Chain, Goal, reflection};
use crate::plan::Plan;
use crate::report::{Level, Message};
use crate::session::Finished;

/// One entry point and variant.
pub struct Surveyed {
    pub label: String,
    pub stage: Stage,
    /// The unit and the groups that it is a stage of, as numbers that no other unit or group has.
    pub linked_with: Vec<usize>,
    /// For each target that it has baked for.
    pub reflections: Vec<Arc<Reflection>>,
    /// Used or not, and whether or not it has baked.
    pub declarations: Vec<Declaration>,
}

/// One for each of `jobs`, without declarations.
pub fn outputs(plan: &Plan, jobs: &[&Finished], store: &Store) -> Vec<Surveyed> {
    let mut loaded = HashMap::new();
    let mut linked_with = HashMap::<usize, Vec<usize>>::new();
    for (index, group) in plan.groups.iter().enumerate() {
        for &unit in &group.units {
            linked_with.entry(unit).or_default().push(plan.units.len() + index);
        }
    }
    let survey = |job: &&Finished| {
        let reflections = job.result.stored().filter_map(|stored| {
            let load = || reflection(store, &stored.reflection).map(Arc::new);
            loaded.entry(stored.reflection).or_insert_with(load).clone()
        });
        let groups = linked_with.get(&job.unit).into_iter().flatten().copied();
        Surveyed {
            label: plan.units[job.unit].label(),
            stage: plan.units[job.unit].entry.stage,
            linked_with: groups.chain([job.unit]).collect(),
            reflections: reflections.collect(),
            declarations: Vec::new(),
        }
    };
    jobs.iter().map(survey).collect()
}

/// Fills in the declarations from step 3, which cannot fail for lack of slots. Gives the shaders on
/// which a rule cannot work at all, by index.
pub fn declare(
    surveyed: &mut [Surveyed],
    (plan, jobs): (&Plan, &[&Finished]),
    layout: &Layout,
    chain: &Chain,
) -> Result<Vec<(usize, Diagnostic)>, Error> {
    let each = surveyed.par_iter_mut().zip(jobs).enumerate().map(|(index, (shader, job))| {
        let job = plan.units[job.unit].job(job.variant, &job.targets);
        let Some(module) = chain.optimised_module(&job)? else { return Ok(None) };
        let declared = bake_translator::declarations(&module, layout);
        Ok(declared.map(|all| shader.declarations = all).err().map(|error| (index, *error)))
    });
    each.filter_map(Result::transpose).collect()
}

/// Bakes the jobs with a proposed layout, and gives the errors that it leaves or brings.
pub fn remaining_errors(
    plan: &Plan,
    jobs: &[&Finished],
    proposal: &str,
    chain: &Chain,
) -> Result<Vec<Message>, Error> {
    let project = format!("{proposal}[[shader]]\npath = 'any'\n");
    let layout = match Config::parse(&project, Path::new(""), ProfileName::default()) {
        Ok(mut config) => config.layouts.remove(0).layout,
        Err(mistake) => {
            let message = format!("with the proposed table, {}", mistake.message);
            return Ok(vec![Message { help: mistake.help, ..Message::error(message) }]);
        }
    };
    let results = jobs.par_iter().map(|today| {
        let mut job = plan.units[today.unit].job(today.variant, &today.targets);
        job.emits.iter_mut().for_each(|emit| emit.options.layout = layout.clone());
        chain.run(&job, Goal::Outputs)
    });
    let mut errors = IndexMap::new();
    for (today, result) in jobs.iter().zip(results.collect::<Result<Vec<_>, _>>()?) {
        let shader = plan.units[today.unit].shader;
        for (before, after) in today.result.outputs.iter().zip(result.outputs) {
            let is_reported =
                |it: &Diagnostic| it.setting.is_none() && before.diagnostics.contains(it);
            for error in after.diagnostics.into_iter().filter(|it| !is_reported(it)) {
                let is_skipped =
                    error.severity == Severity::Unsupported && shader.config.skip_unsupported;
                if error.severity != Severity::Warning && !is_skipped {
                    errors.entry(error).or_insert(&shader.path);
                }
            }
        }
    }
    let message = |(error, path): (Diagnostic, &String)| Message {
        message: format!("with the proposed table, {}", error.message),
        file: Some(path.clone()),
        ..Message::of(Level::Error, &error)
    };
    Ok(errors.into_iter().map(message).collect())
}
