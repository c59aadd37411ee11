//! Works out what its partners add to each linked output, between steps 3 and 4.

mod linker;
pub mod pairing;

use std::collections::HashMap;
use std::sync::Arc;

use bake_cache::write::{Hash, VariantNumber};
use bake_interface::Target;
use bake_translator::{Diagnostic, Linkage, Outcome};

use self::linker::Linker;
use crate::job::{Chain, Job, step};
use crate::plan::Plan;

/// An index into the plan's units, a variant and a target.
pub type OutputId = (usize, VariantNumber, Target);

/// The blob that holds each linked output's interface, or `None` if it did not compile.
pub type Interfaces = HashMap<OutputId, Option<Hash>>;

type Linked = Arc<Outcome<Linkage>>;

/// Each output's linkage, with the group that gave it.
#[derive(Default)]
pub struct Links(HashMap<OutputId, (Linked, usize)>);

impl Links {
    pub fn resolve(plan: &Plan, interfaces: &Interfaces, chain: &Chain) -> Self {
        let mut linker = Linker::new(plan, interfaces, chain);
        let mut links = Self::default();
        for (index, group) in plan.groups.iter().enumerate() {
            for &target in Target::ALL {
                let mut known = HashMap::new();
                let pairings =
                    pairing::find(plan, &group.units, target, |output| linker.state(output));
                for pairing in &pairings {
                    let states: Vec<_> =
                        pairing.iter().map(|part| (part.unit, part.state)).collect();
                    let outputs =
                        || pairing.iter().map(|part| (part.unit, part.variants[0], target));
                    let link = || linker.link(group, outputs().collect());
                    let results = known.entry(states).or_insert_with(link);
                    let mut warnings = linker.shared_places(group, pairing, target);
                    for (part, linked) in pairing.iter().zip(results.iter()) {
                        for &variant in part.variants.iter() {
                            let output = (part.unit, variant, target);
                            if !group.is_pipeline {
                                linker.numbered.insert(output, linked.clone());
                            }
                            let warned = warnings.remove(&output).map(|warnings| {
                                let diagnostics = [linked.diagnostics.clone(), warnings].concat();
                                Arc::new(Outcome { value: linked.value.clone(), diagnostics })
                            });
                            links.add(plan, output, warned.as_ref().unwrap_or(linked), index);
                        }
                    }
                }
            }
        }
        for group in 0..plan.groups.len() {
            links.add_unpaired(&linker, group, interfaces);
        }
        links
    }

    /// Warns of the variants of a group that meet no variant of their partners.
    fn add_unpaired(&mut self, linker: &Linker, index: usize, interfaces: &Interfaces) {
        let plan = linker.plan;
        let group = &plan.groups[index];
        for &unit in &group.units {
            let variants = plan.units[unit].variants.iter();
            let outputs = variants.flat_map(|&variant| {
                Target::ALL.iter().map(move |&target| (unit, variant, target))
            });
            for output in outputs.filter(|output| interfaces.contains_key(output)) {
                let giver = self.0.get(&output).map(|&(_, giver)| &plan.groups[giver]);
                if giver.is_some_and(|giver| giver.is_pipeline || !group.is_pipeline) {
                    continue;
                }
                let mut alone = Arc::unwrap_or_clone(linker.link(group, vec![output]).remove(0));
                alone.diagnostics.push(unpaired(plan, unit, index));
                self.0.insert(output, (Arc::new(alone), index));
            }
        }
    }

    fn add(&mut self, plan: &Plan, output: OutputId, linked: &Linked, group: usize) {
        let (earlier, earlier_group) =
            self.0.entry(output).or_insert_with(|| (linked.clone(), group));
        if Arc::ptr_eq(earlier, linked) || earlier.value.is_none() {
            return;
        }
        let is_replaced = linked.value.is_none()
            || !plan.groups[*earlier_group].is_pipeline && plan.groups[group].is_pipeline;
        if is_replaced {
            (*earlier, *earlier_group) = (linked.clone(), group);
        } else if earlier.value != linked.value {
            let both = earlier.value.as_ref().zip(linked.value.as_ref());
            let cure = both.and_then(|(one, two)| one.difference(two));
            let error = conflict(plan, output.0, [*earlier_group, group], cure);
            *earlier = Arc::new(Outcome::failed(error));
        } else if linked.diagnostics.iter().any(|said| !earlier.diagnostics.contains(said)) {
            let diagnostics = [&earlier.diagnostics[..], &linked.diagnostics].concat();
            *earlier = Arc::new(Outcome { value: linked.value.clone(), diagnostics });
        }
    }

    /// The job for some of a unit's targets, with their linkages.
    pub fn job(&self, plan: &Plan, unit: usize, variant: VariantNumber, targets: &[Target]) -> Job {
        let mut job = plan.units[unit].job(variant, targets);
        for (emit, &target) in job.emits.iter_mut().zip(targets) {
            emit.link = self.0.get(&(unit, variant, target)).map(|(linked, _)| Outcome {
                value: linked.value.as_ref().map(step::encode),
                diagnostics: linked.diagnostics.clone(),
            });
        }
        job
    }
}

fn partners(plan: &Plan, unit: usize, group: usize) -> String {
    let others = plan.groups[group].units.iter().filter(|&&other| other != unit);
    Vec::from_iter(others.map(|&other| format!("`{}`", plan.units[other].label()))).join(" and ")
}

fn unpaired(plan: &Plan, unit: usize, group: usize) -> Diagnostic {
    Diagnostic::warning(format!(
        "this variant pairs with no variant of {}, so it is baked alone and its varyings may not fit",
        partners(plan, unit, group)
    ))
    .with_help("give the axes that the stages share the same values, and the same `exclude`")
}

fn conflict(plan: &Plan, unit: usize, groups: [usize; 2], cure: Option<String>) -> Diagnostic {
    let label = plan.units[unit].label();
    let message = match groups.map(|group| partners(plan, unit, group)) {
        [one, _] if groups[0] == groups[1] => {
            format!("`{label}` needs different code for different variants of {one}")
        }
        [one, two] => format!("`{label}` needs different code to link with {one} than with {two}"),
    };
    let cure = cure.as_deref().unwrap_or("fix HLSL's locations with the layout's `varyings` list");
    let help = format!("{cure}, or bake the file again under another `name` for each");
    Diagnostic::error(message).with_help(help)
}
