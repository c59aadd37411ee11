//! The outputs of the project as it is now, baked or not.

use std::collections::HashSet;

use bake_cache::write::{Axis, Hash, named_choices};
use bake_interface::{Stage, Target};

use super::code::Code;
use crate::job::reflection;
use crate::plan::PlannedShader;
use crate::report::label;
use crate::session::Ran;

pub struct Output<'a> {
    pub shader: &'a PlannedShader<'a>,
    pub entry: &'a str,
    pub stage: Stage,
    pub target: Target,
    pub variant: Vec<(&'a str, &'a str)>,
    /// Whether bake has fitted its varyings to the other stages of a pipeline.
    pub is_linked: bool,
    /// Of its code and its reflection, unless it failed or was skipped.
    blobs: Option<[Hash; 2]>,
}

pub fn of_trial<'a>(trial: &'a Ran) -> Vec<Output<'a>> {
    let pipelines = trial.plan.groups.iter().filter(|it| it.is_pipeline && it.units.len() > 1);
    let linked: HashSet<usize> = pipelines.flat_map(|it| &it.units).copied().collect();
    let mut outputs = Vec::new();
    for job in &trial.finished {
        let unit = &trial.plan.units[job.unit];
        outputs.extend(job.outputs().map(|(target, output)| Output {
            shader: unit.shader,
            entry: &unit.entry.name,
            stage: unit.entry.stage,
            target,
            variant: named_choices(&unit.shader.block.variants.space.axes, job.variant),
            is_linked: linked.contains(&job.unit),
            blobs: output.stored.as_ref().map(|stored| [stored.code, stored.reflection]),
        }));
    }
    outputs
}

impl<'a> Output<'a> {
    pub fn name(&self) -> &'a str {
        &self.shader.name
    }

    pub fn axes(&self) -> &'a [Axis] {
        &self.shader.block.variants.space.axes
    }

    /// How many of these macros are not its axes, and not among its defines with that value.
    pub fn lacks(&self, macros: &[(String, String)]) -> usize {
        let defines = &self.shader.block.settings.defines[&self.target];
        let has = |(name, value): &&(String, String)| {
            self.axes().iter().any(|axis| axis.name == *name) || defines.get(name) == Some(value)
        };
        macros.iter().filter(|it| !has(it)).count()
    }

    pub fn label(&self) -> String {
        label(self.name(), self.entry, self.variant.iter().copied())
    }

    pub fn code(&self, trial: &Ran) -> Result<Code, String> {
        let store = trial.project.store;
        let Some([code, reflected]) = &self.blobs else {
            return Err(format!("{} did not bake for {}", self.label(), self.target));
        };
        let code = Code::read(&store.blob(code).unwrap_or_default(), reflection(store, reflected));
        let code = code.and_then(|code| code.ok_or("it is missing from the cache".into()));
        code.map_err(|why| format!("cannot read {}: {why}", self.label()))
    }
}
