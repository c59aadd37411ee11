//! Adds the variants that linking needs, where only some are baked.
//!
//! A stage must need the same code beside every variant of its partners that it meets. So any one
//! of those gives it the linkage that it has when all are baked.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use bake_cache::write::{VariantNumber, choices, named_choices, variant_number};
use bake_interface::Target;

use super::{Plan, Unit};
use crate::config::Space;

/// An index into the plan's units, and one of that unit's variants.
type Stage = (usize, VariantNumber);

/// A value for each of some axes, by name.
type Values<'a> = BTreeMap<&'a str, &'a str>;

/// A unit's variants, by their choices on some of its axes.
type Lookup = HashMap<Vec<usize>, Vec<VariantNumber>>;

struct Search<'a> {
    units: &'a [Unit<'a>],
    /// Each unit's variants that cost nothing more: those that are wanted, and those in `known`.
    at_hand: HashMap<usize, BTreeSet<VariantNumber>>,
    /// By unit, and the axes that it is asked about.
    lookups: HashMap<(usize, Vec<usize>), Lookup>,
    joint_spaces: HashMap<&'a [usize], Space>,
}

/// `known` gives a unit's variants that are published already. Each of those that meets a new variant
/// is added too, so that the round can see that it still fits.
pub(super) fn add(plan: &mut Plan, known: impl Fn(&Unit) -> Vec<VariantNumber>) {
    let linked = linked_sets(plan);
    let mut sets_of = BTreeMap::<usize, Vec<&[usize]>>::new();
    for set in &linked {
        set.iter().for_each(|&unit| sets_of.entry(unit).or_default().push(set));
    }
    let known = HashMap::<_, _>::from_iter(sets_of.keys().map(|&it| (it, known(&plan.units[it]))));
    let at_hand = known.iter().map(|(&unit, known)| {
        (unit, known.iter().chain(&plan.units[unit].variants).copied().collect())
    });
    let (lookups, joint_spaces) = Default::default();
    let mut search =
        Search { units: &plan.units, at_hand: at_hand.collect(), lookups, joint_spaces };

    let wanted = |&unit: &usize| plan.units[unit].variants.iter().map(move |&it| (unit, it));
    let mut waiting = Vec::from_iter(sets_of.keys().flat_map(wanted));
    let mut chosen = BTreeSet::from_iter(waiting.iter().copied());
    while let Some(stage @ (unit, variant)) = waiting.pop() {
        let is_new = known[&unit].binary_search(&variant).is_err();
        for &set in &sets_of[&unit] {
            let mut partners =
                search.at_hand(stage, set).unwrap_or_else(|| search.lowest(stage, set));
            for &other in set.iter().filter(|&&it| is_new && it != unit && !known[&it].is_empty()) {
                let values = search.values(stage);
                partners.extend(search.agreeing(other, &values).iter().map(|&it| (other, it)));
            }
            waiting.extend(partners.into_iter().filter(|&partner| chosen.insert(partner)));
        }
    }
    for unit in sets_of.into_keys() {
        let own = chosen.range((unit, 0)..(unit + 1, 0));
        plan.units[unit].variants = own.map(|&(_, variant)| variant).collect();
    }
}

/// The units that are linked on some target, unless all their variants are baked.
fn linked_sets(plan: &Plan) -> BTreeSet<Vec<usize>> {
    let groups = plan.groups.iter();
    let partial = groups.filter(|group| group.units.iter().any(|&it| plan.units[it].is_partial));
    let sets = partial.flat_map(|group| {
        Target::ALL.iter().map(|target| {
            let has = |&&unit: &&usize| plan.units[unit].shader.has_target(*target);
            Vec::from_iter(group.units.iter().filter(has).copied())
        })
    });
    sets.filter(|set| set.len() > 1).collect()
}

impl<'a> Search<'a> {
    fn space(&self, unit: usize) -> &'a Space {
        &self.units[unit].shader.block.variants.space
    }

    fn values(&self, (unit, variant): Stage) -> Values<'a> {
        named_choices(&self.space(unit).axes, variant).into_iter().collect()
    }

    /// The variants at hand that have `values`, on the axes that the unit has.
    fn agreeing(&mut self, unit: usize, values: &Values) -> &[VariantNumber] {
        let axes = &self.space(unit).axes;
        let given = axes.iter().enumerate().filter_map(|(at, axis)| {
            let wanted = values.get(&*axis.name)?;
            Some((at, axis.values.iter().position(|value| value == wanted)))
        });
        let (given, key): (Vec<_>, Vec<_>) = given.unzip();
        let lookup = self.lookups.entry((unit, given)).or_insert_with_key(|(_, given)| {
            let mut lookup = Lookup::new();
            for &variant in &self.at_hand[&unit] {
                let all = Vec::from_iter(choices(axes, variant));
                lookup.entry(given.iter().map(|&at| all[at]).collect()).or_default().push(variant);
            }
            lookup
        });
        let key = key.into_iter().collect::<Option<Vec<_>>>();
        key.and_then(|key| lookup.get(&key)).map_or(&[], Vec::as_slice)
    }

    /// A variant of each other unit of `set` that meets `stage`, from those at hand.
    fn at_hand(&mut self, stage: Stage, set: &[usize]) -> Option<Vec<Stage>> {
        let mut values = self.values(stage);
        let pick = |&other: &usize| {
            let partner = (other, *self.agreeing(other, &values).first()?);
            values.extend(self.values(partner));
            Some(partner)
        };
        set.iter().filter(|&&other| other != stage.0).map(pick).collect()
    }

    /// The lowest variants that meet `stage`. There are none if it pairs with nothing.
    fn lowest(&mut self, stage: Stage, set: &'a [usize]) -> Vec<Stage> {
        let (values, spaces) =
            (self.values(stage), Vec::from_iter(set.iter().map(|&it| self.space(it))));
        let joint =
            self.joint_spaces.entry(set).or_insert_with(|| Space::joint(spaces.iter().copied()));
        let pattern = joint.axes.iter().map(|axis| match values.get(&*axis.name) {
            Some(wanted) => axis.values.iter().position(|value| value == wanted).map(Some),
            None => Some(None),
        });
        let Some(found) = pattern.collect::<Option<_>>().and_then(|it| joint.first(it)) else {
            return Vec::new();
        };
        let found = joint.axes.iter().zip(found).map(|(axis, at)| (&*axis.name, &*axis.values[at]));
        let found = Values::from_iter(found);
        let partner = |(&unit, space): (&usize, &Space)| {
            let choices =
                space.axes.iter().map(|axis| axis.choice(found[&*axis.name]).unwrap_or(0));
            (unit, variant_number(&space.axes, choices))
        };
        set.iter().zip(spaces).map(partner).collect()
    }
}
