//! Which variants of a group's entry points meet: those that agree on the axes that they share.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;
use std::rc::Rc;

use bake_cache::write::{VariantNumber, named_choices};
use bake_interface::Target;
use indexmap::IndexMap;

use super::OutputId;
use crate::plan::Plan;

/// The variants of one entry point that its partners cannot tell apart.
#[derive(Clone)]
pub struct Part<S> {
    pub unit: usize,
    pub state: S,
    pub variants: Rc<[VariantNumber]>,
}

type Choices<'a> = BTreeMap<&'a str, &'a str>;

/// Each pairing has a part for every unit that has this target. `state` is all that linking sees
/// of an output, so the work grows with the distinct interfaces and not with the variants.
pub fn find<S: Clone + Eq + Hash>(
    plan: &Plan,
    units: &[usize],
    target: Target,
    state: impl Fn(OutputId) -> Option<S>,
) -> Vec<Vec<Part<S>>> {
    let variants_of = |unit: usize| &plan.units[unit].shader.block.variants;
    let has_target = |&unit: &usize| match plan.units[unit].variants.first() {
        Some(&variant) => state((unit, variant, target)).is_some(),
        // None of its variants meets a baked one, which leaves those unpaired as in a whole bake.
        None => plan.units[unit].shader.has_target(target),
    };
    let units: Vec<usize> = units.iter().copied().filter(has_target).collect();
    let owners = |axis: &str, among: &[usize]| {
        let has_it =
            |&&unit: &&usize| variants_of(unit).space.axes.iter().any(|it| it.name == axis);
        among.iter().filter(has_it).count()
    };

    let mut pairings: Vec<(Choices, Vec<Part<S>>)> = vec![Default::default()];
    for (at, &unit) in units.iter().enumerate() {
        let variants = variants_of(unit);
        let axes = || variants.space.axes.iter().map(|axis| axis.name.as_str());
        let shared: Vec<&str> = axes().filter(|axis| owners(axis, &units) > 1).collect();
        let settled: Vec<&str> = axes().filter(|axis| owners(axis, &units[..at]) > 0).collect();

        let mut alike = IndexMap::<(Choices, S), Vec<VariantNumber>>::new();
        for &variant in &plan.units[unit].variants {
            let mut choices = named_choices(&variants.space.axes, variant);
            choices.retain(|(axis, _)| shared.contains(axis));
            if let Some(state) = state((unit, variant, target)) {
                alike.entry((choices.into_iter().collect(), state)).or_default().push(variant);
            }
        }
        let values = |choices: &Choices<'_>| {
            Vec::from_iter(settled.iter().map(|axis| choices[axis].to_owned()))
        };
        let mut parts = HashMap::<_, Vec<_>>::new();
        for ((choices, state), variants) in alike {
            let part = Part { unit, state, variants: variants.into() };
            parts.entry(values(&choices)).or_default().push((choices, part));
        }
        let mut longer = Vec::new();
        for (choices, earlier) in &pairings {
            for (own, part) in parts.get(&values(choices)).into_iter().flatten() {
                let both = choices.iter().chain(own).map(|(&axis, &value)| (axis, value)).collect();
                longer.push((both, [&earlier[..], std::slice::from_ref(part)].concat()));
            }
        }
        pairings = longer;
    }
    pairings.into_iter().map(|(_, parts)| parts).filter(|parts| !parts.is_empty()).collect()
}
