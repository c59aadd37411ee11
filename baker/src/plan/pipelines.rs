//! Which entry points are linked with each other.

use std::collections::HashMap;

use bake_interface::Stage;
use bake_translator::LINKED_STAGES;
use indexmap::IndexMap;

use super::{Plan, Unit, naming};
use crate::config::{Config, Mistake, PipelineMember};

pub struct Group {
    /// Indices into the plan's units, in the order in which their stages run.
    pub units: Vec<usize>,
    /// Whether the units form one pipeline. If not, they only share their varyings' locations.
    pub is_pipeline: bool,
    /// Why the stages cannot be linked. They then fail, since apart they might not match.
    pub failure: Option<String>,
}

/// Each shader's entry points are grouped first, since a `[[pipeline]]` keeps their locations.
pub fn find_groups(config: &Config, plan: &mut Plan) {
    let mut by_name = IndexMap::<&str, Vec<usize>>::new();
    let mut by_path = HashMap::<&str, Vec<usize>>::new();
    for (index, Unit { shader, .. }) in plan.units.iter().enumerate() {
        by_name.entry(&shader.name).or_default().push(index);
        by_path.entry(&shader.path).or_default().push(index);
    }
    let unplanned = plan.unplanned.iter().map(|failed| failed.shader);
    let failed: HashMap<_, _> = unplanned.map(|shader| (&*shader.name, &shader.path)).collect();
    let own = by_name.iter().map(|(name, units)| {
        let failure = failed.get(name).map(|path| failed_partner(path));
        group(plan, without_stray_tasks(plan, units), failure)
    });
    let mut own: Vec<_> =
        own.filter(|group| group.units.len() > 1 || group.failure.is_some()).collect();
    own.sort_by_key(|group| group.is_pipeline);

    let (mut groups, mut mistakes) = (Vec::new(), Vec::new());
    let named = |name: &str| by_name.get(name).or_else(|| by_path.get(name)).map(Vec::as_slice);
    for members in &config.pipelines {
        match listed(plan, members, named) {
            Ok(group) => {
                // A shader's own mesh and fragment stages are drawn with the task shader listed for them.
                if let [task, rest @ ..] = &group.units[..]
                    && plan.units[*task].entry.stage == Stage::Task
                {
                    own.retain(|own: &Group| own.units != rest || own.failure.is_some());
                }
                // A shader's own stages are only a part of a pipeline that tessellates with them all.
                let is_control = |&unit: &usize| plan.units[unit].entry.stage == Stage::TessControl;
                if group.units.iter().any(is_control) {
                    let is_part = |own: &Group| own.units.iter().all(|it| group.units.contains(it));
                    own.retain(|own| !is_part(own) || own.failure.is_some());
                }
                groups.push(group);
            }
            Err(mistake) => {
                mistakes.push(mistake);
                let known = members.iter().filter_map(|member| pick(plan, member, named).ok());
                let failure = "this stage is in a `[[pipeline]]` that has a mistake";
                let alone = |unit| group(plan, vec![unit], Some(failure.into()));
                groups.extend(known.flatten().flatten().map(alone));
            }
        }
    }
    plan.groups = own.into_iter().chain(groups).collect();
    plan.mistakes.extend(mistakes);
}

/// Finds unlinked stages that are named as one pipeline, such as `sky_vs` and `sky_ps`,
/// and whose varyings match by semantic. Each list is in the order in which its stages run.
pub fn namesakes(plan: &Plan) -> Vec<Vec<usize>> {
    let linked = plan.linked_units();
    let mut by_name = IndexMap::<&str, Vec<usize>>::new();
    for (index, Unit { shader, .. }) in plan.units.iter().enumerate() {
        if shader.language_info().meaning.matches_by_semantic {
            by_name.entry(naming::without_stage(&shader.path)).or_default().push(index);
        }
    }
    let groups =
        by_name.into_values().map(|units| group(plan, without_stray_tasks(plan, &units), None));
    let is_apart =
        |units: &Vec<usize>| units.len() > 1 && !units[1..].iter().all(|it| linked.contains(it));
    groups.filter(|group| group.is_pipeline).map(|group| group.units).filter(is_apart).collect()
}

/// Among stages that nobody listed, a task shader belongs only if it is the only one, beside a mesh shader.
fn without_stray_tasks(plan: &Plan, units: &[usize]) -> Vec<usize> {
    let stage = |unit: usize| plan.units[unit].entry.stage;
    let count = |wanted| units.iter().filter(|&&unit| stage(unit) == wanted).count();
    let belongs = count(Stage::Task) == 1 && count(Stage::Mesh) > 0;
    units.iter().copied().filter(|&unit| belongs || stage(unit) != Stage::Task).collect()
}

fn rank(unit: &Unit) -> Option<usize> {
    LINKED_STAGES.iter().position(|&stage| stage == unit.entry.stage)
}

fn failed_partner(name: &str) -> String {
    format!("this stage is in a pipeline with `{name}`, which failed")
}

fn group(plan: &Plan, mut units: Vec<usize>, failure: Option<String>) -> Group {
    units.retain(|&unit| rank(&plan.units[unit]).is_some());
    units.sort_by_key(|&unit| rank(&plan.units[unit]));
    let is_pipeline = rivals(plan, &units).is_none();
    Group { units, is_pipeline, failure }
}

/// Finds two units that no pipeline can hold together. `units` must be sorted by stage.
fn rivals<'a>(plan: &'a Plan, units: &[usize]) -> Option<[&'a Unit<'a>; 2]> {
    let mut pairs = units.array_windows().map(|pair| pair.map(|unit| &plan.units[unit]));
    pairs.find(|[one, two]| match (one.entry.stage, two.entry.stage) {
        (Stage::Task, Stage::Mesh) => false,
        (one, two) => one == two || matches!(two, Stage::Task | Stage::Mesh),
    })
}

/// The units that one item of a `[[pipeline]]` names, or `None` if its shader failed before it had any.
fn pick<'u>(
    plan: &Plan,
    PipelineMember { text, as_path, span }: &PipelineMember,
    named: impl Fn(&str) -> Option<&'u [usize]>,
) -> Result<Option<Vec<usize>>, Mistake> {
    let failed = |name: &str| {
        plan.unplanned.iter().any(|each| each.shader.name == name || each.shader.path == name)
    };
    let is_known = |name: &str| named(name).is_some() || failed(name);
    let is_path = is_known(as_path) || as_path.rsplit_once(':').is_some_and(|it| is_known(it.0));
    let text = if is_path { as_path } else { text };
    let (name, entry) = match text.rsplit_once(':') {
        Some((name, entry)) if !is_known(text) => (name, Some(entry)),
        _ => (text.as_str(), None),
    };
    let found = named(name).unwrap_or_default();
    let entry_of = |unit: &usize| &plan.units[*unit].entry;
    let picked = found.iter().filter(|unit| entry.is_none_or(|name| entry_of(unit).name == name));
    let picked: Vec<usize> = picked.copied().collect();
    if picked.is_empty() && failed(name) {
        return Ok(None);
    }
    if found.is_empty() {
        let names = Vec::from_iter(plan.units.iter().map(|unit| &*unit.shader.name).take(1000));
        let mistake = Mistake::new(span, format!("no `[[shader]]` has the name or path `{name}`"));
        return Err(mistake.suggesting(name, &names));
    }
    if let Some(entry) = entry.filter(|_| picked.is_empty()) {
        let entries: Vec<_> = found.iter().map(|unit| entry_of(unit).name.as_str()).collect();
        let mistake = Mistake::new(span, format!("`{name}` has no entry point `{entry}`"));
        return Err(mistake.suggesting(entry, &entries));
    }
    if !picked.iter().any(|&unit| rank(&plan.units[unit]).is_some()) {
        return Err(Mistake::new(span, format!("`{text}` is no stage of a graphics pipeline")));
    }
    Ok(Some(picked))
}

fn listed<'u>(
    plan: &Plan,
    members: &[PipelineMember],
    named: impl Fn(&str) -> Option<&'u [usize]>,
) -> Result<Group, Mistake> {
    let (mut units, mut failure) = (Vec::new(), None);
    for member in members {
        match pick(plan, member, &named)? {
            Some(picked) => units.extend(picked),
            None => failure = Some(failed_partner(&member.text)),
        }
        if let Some(pair) = rivals(plan, &group(plan, units.clone(), None).units) {
            let [one, two] =
                pair.map(|it| format!("the {} shader `{}`", it.entry.stage, it.label()));
            let message = format!("a pipeline cannot have both {one} and {two}");
            let help = "pick one entry point with \"NAME:ENTRY\"";
            return Err(Mistake::new(&member.span, message).with_help(help));
        }
    }
    Ok(group(plan, units, failure))
}
