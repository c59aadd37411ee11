//! Finds the constants and binding rules that match nothing in any shader, which are most likely
//! misspelt.

use std::collections::BTreeMap;

use bake_translator::{ConstantKey, Setting};

use super::execute::Finished;
use super::messages::setting_span;
use crate::config::Mistake;
use crate::plan::{Plan, PlannedShader, Unit};

pub fn find(plan: &Plan, finished: &[Finished]) -> Vec<Mistake> {
    // By where it was written: the mistake, or `None` once some shader has, or may have, a match.
    let mut verdicts: BTreeMap<usize, Option<Mistake>> = BTreeMap::new();
    let mut judge = |shader: &PlannedShader, is_unmatched: &dyn Fn(&Setting) -> bool| {
        for setting in settings(shader) {
            let Some(span) = setting_span(shader, &setting) else { continue };
            if is_unmatched(&setting) {
                verdicts.entry(span.start).or_insert_with(|| Some(mistake(&setting, &span)));
            } else {
                verdicts.insert(span.start, None);
            }
        }
    };
    for job in finished {
        judge(plan.units[job.unit].shader, &|setting| {
            let mut artifacts = job.result.stored().peekable();
            artifacts.peek().is_some() && artifacts.all(|stored| stored.unmatched.contains(setting))
        });
    }
    // A target, a variant or a shader that was not baked may have the constant or the resource.
    let is_partly_baked = |Unit { shader, is_partial, .. }: &&Unit| {
        let defines = &shader.block.settings.defines;
        let has_twin =
            |other| shader.targets.iter().any(|target| defines[target] == defines[other]);
        *is_partial || !shader.other_targets().iter().all(has_twin)
    };
    let partly_baked = plan.units.iter().filter(is_partly_baked).map(|unit| unit.shader);
    for shader in partly_baked.chain(plan.unplanned.iter().map(|failed| failed.shader)) {
        judge(shader, &|_| false);
    }
    verdicts.into_values().flatten().collect()
}

fn settings<'a>(shader: &'a PlannedShader) -> impl Iterator<Item = Setting> + 'a {
    let constants = shader.block.variants.constants.iter();
    let layout = shader.block.layout.map(|index| &shader.config.layouts[index]);
    let parts = layout.into_iter().flat_map(|layout| layout.spans.keys());
    let rules = parts.filter(|part| matches!(part, Setting::Binding { .. })).cloned();
    constants.map(|constant| Setting::Constant(constant.key.clone())).chain(rules)
}

fn mistake(setting: &Setting, span: &crate::config::Span) -> Mistake {
    let message = match setting {
        Setting::Constant(ConstantKey::Name(name)) => {
            format!("no shader of this block has a specialisation constant `{name}`")
        }
        Setting::Constant(ConstantKey::Id(id)) => {
            format!("no shader of this block has a specialisation constant with id {id}")
        }
        _ => "this rule matches no resource of its set, in any shader with this layout".into(),
    };
    Mistake::new(span, message).with_help("check its spelling against the source, or remove it")
}
