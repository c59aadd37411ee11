//! Which entry points are linked with each other.

use std::collections::HashMap;

use bake_interface::{Stage, Target};
use bake_translator::{LINKED_STAGES, Route};
use indexmap::IndexMap;

use super::{Plan, Unit};
use crate::config::{Config, Mistake, PipelineMember};

pub struct Group {
    /// Indices into the plan's units, in the order in which their stages run.
    pub units: Vec<usize>,
    /// Whether it is one pipeline. If not, its varyings are only numbered together.
    pub is_pipeline: bool,
    /// A listed shader that failed before its stages were known.
    pub missing: Option<String>,
}

/// A shader's own groups come first, since a pipeline keeps the numbers that they give.
pub fn find_groups(config: &Config, plan: &mut Plan) {
    let mut by_name = IndexMap::<&str, Vec<usize>>::new();
    let mut by_path = HashMap::<&str, Vec<usize>>::new();
    for (index, Unit { shader, .. }) in plan.units.iter().enumerate() {
        by_name.entry(&shader.name).or_default().push(index);
        by_path.entry(&shader.path).or_default().push(index);
    }
    let own = by_name.values().map(|units| group(plan, units.clone(), None));
    let mut groups: Vec<_> = own.filter(|group| group.units.len() > 1).collect();
    groups.sort_by_key(|group| group.is_pipeline);

    let mut mistakes: Vec<_> =
        groups.iter().filter_map(|group| mixed_routes(plan, group)).collect();
    let named = |name: &str| by_name.get(name).or_else(|| by_path.get(name)).map(Vec::as_slice);
    for members in &config.pipelines {
        match listed(plan, members, named) {
            Ok(group) => groups.push(group),
            Err(mistake) => mistakes.push(mistake),
        }
    }
    plan.groups = groups;
    plan.mistakes.extend(mistakes);
}

fn rank(unit: &Unit) -> Option<usize> {
    LINKED_STAGES.iter().position(|&stage| stage == unit.entry.stage)
}

fn group(plan: &Plan, mut units: Vec<usize>, missing: Option<String>) -> Group {
    units.retain(|&unit| rank(&plan.units[unit]).is_some());
    units.sort_by_key(|&unit| rank(&plan.units[unit]));
    let is_pipeline = rivals(plan, &units).is_none();
    Group { units, is_pipeline, missing }
}

/// Two of `units`, which are in order, that no pipeline can hold together.
fn rivals<'a>(plan: &'a Plan, units: &[usize]) -> Option<[&'a Unit<'a>; 2]> {
    let mut pairs = units.array_windows().map(|pair| pair.map(|unit| &plan.units[unit]));
    pairs.find(|[one, two]| one.entry.stage == two.entry.stage || two.entry.stage == Stage::Mesh)
}

fn listed<'u>(
    plan: &Plan,
    members: &[PipelineMember],
    named: impl Fn(&str) -> Option<&'u [usize]>,
) -> Result<Group, Mistake> {
    let (mut units, mut missing) = (Vec::new(), None);
    for PipelineMember { text, span } in members {
        let failed = |name: &str| {
            plan.unplanned.iter().any(|each| each.shader.name == name || each.shader.path == name)
        };
        let (name, entry) = match text.rsplit_once(':') {
            Some((name, entry)) if named(text).is_none() && !failed(text) => (name, Some(entry)),
            _ => (text.as_str(), None),
        };
        let Some(found) = named(name) else {
            if failed(name) {
                missing = Some(name.to_owned());
                continue;
            }
            let names: Vec<_> =
                plan.units.iter().map(|unit| unit.shader.name.as_str()).take(1000).collect();
            let mistake =
                Mistake::new(span, format!("no `[[shader]]` has the name or path `{name}`"));
            return Err(mistake.suggesting(name, &names));
        };
        let entry_of = |unit: &usize| &plan.units[*unit].entry;
        let picked =
            found.iter().filter(|unit| entry.is_none_or(|name| entry_of(unit).name == name));
        let picked: Vec<usize> = picked.copied().collect();
        if let Some(entry) = entry.filter(|_| picked.is_empty()) {
            let entries: Vec<_> = found.iter().map(|unit| entry_of(unit).name.as_str()).collect();
            let mistake = Mistake::new(span, format!("`{name}` has no entry point `{entry}`"));
            return Err(mistake.suggesting(entry, &entries));
        }
        let draws = |unit: &usize| {
            rank(&plan.units[*unit]).is_some() || entry_of(unit).stage == Stage::Task
        };
        if !picked.iter().any(draws) {
            return Err(Mistake::new(span, format!("`{text}` is no stage of a graphics pipeline")));
        }
        units.extend(picked);
        if let Some([one, two]) = rivals(plan, &group(plan, units.clone(), None).units) {
            let message = format!(
                "a pipeline cannot have both the {} shader `{}` and the {} shader `{}`",
                one.entry.stage,
                one.label(),
                two.entry.stage,
                two.label()
            );
            return Err(
                Mistake::new(span, message).with_help("pick one entry point with \"NAME:ENTRY\"")
            );
        }
    }
    let group = group(plan, units, missing);
    match mixed_routes(plan, &group) {
        Some(mistake) => Err(Mistake { span: members[0].span.clone(), ..mistake }),
        None => Ok(group),
    }
}

fn mixed_routes(plan: &Plan, group: &Group) -> Option<Mistake> {
    let units = group.units.iter().map(|&unit| &plan.units[unit]);
    let mut units = units.filter(|unit| unit.shader.block.settings.targets.contains(&Target::Dxil));
    let takes = |unit: &&Unit, route| unit.shader.block.settings.route == route;
    let direct =
        units.clone().find(|unit| takes(unit, Route::Dxc)).filter(|_| group.is_pipeline)?;
    let other = units.find(|unit| takes(unit, Route::Spirv))?;
    let message = format!(
        "`{}` takes `route = \"dxc\"`, but its partner `{}` does not",
        direct.label(),
        other.label()
    );
    let mistake = Mistake::new(&direct.shader.block.settings.route_span, message);
    Some(mistake.with_help("the routes pack varyings differently, so give all the stages one"))
}
