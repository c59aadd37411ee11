//! The combinations of some axes that `exclude` leaves. There may be far too many to list.

use bake_cache::write::{Axis, Exclusion, VariantNumber, choices, variant_number};

/// The most variants of one entry point that a bake lists, before `exclude`.
pub const MAX_LISTED: usize = 1 << 18;

#[derive(Clone, Default)]
pub struct Space {
    pub axes: Vec<Axis>,
    pub exclusions: Vec<Exclusion>,
    /// The `when` and the `unless` of each exclusion.
    rules: Vec<[Conditions; 2]>,
}

/// Each axis that a rule names, with the indices of the values that it matches.
type Conditions = Vec<(usize, Vec<usize>)>;

/// The index of each axis's value, or `None` where any will do.
pub type Pattern = Vec<Option<usize>>;

impl Space {
    /// A rule for many shaders passes over those that lack one of its axes.
    pub fn new(axes: Vec<Axis>, exclusions: impl IntoIterator<Item = Exclusion>) -> Self {
        let resolve = |condition: &Axis| {
            let axis = axes.iter().position(|axis| axis.name == condition.name)?;
            let index = |label: &String| axes[axis].values.iter().position(|value| value == label);
            Some((axis, condition.values.iter().filter_map(index).collect()))
        };
        let conditions = |all: &[Axis]| all.iter().map(resolve).collect::<Option<Conditions>>();
        let known = exclusions.into_iter().filter_map(|exclusion| {
            let rule = [conditions(&exclusion.when)?, conditions(&exclusion.unless)?];
            Some((exclusion, rule))
        });
        let (exclusions, rules) = known.unzip();
        Self { axes, exclusions, rules }
    }

    /// The space of a pipeline, in which stages that have an axis of one name share its value.
    pub fn joint<'a>(spaces: impl Iterator<Item = &'a Self>) -> Self {
        let (mut axes, mut exclusions) = (Vec::<Axis>::new(), Vec::new());
        for space in spaces {
            for axis in &space.axes {
                match axes.iter_mut().find(|known| known.name == axis.name) {
                    Some(known) => known.values.retain(|value| axis.values.contains(value)),
                    None => axes.push(axis.clone()),
                }
            }
            exclusions.extend(space.exclusions.iter().cloned());
        }
        Self::new(axes, exclusions)
    }

    pub fn keeps(&self, variant: VariantNumber) -> bool {
        self.rules.is_empty()
            || !self.rules_out(&Vec::from_iter(choices(&self.axes, variant).map(Some)))
    }

    /// Whether one rule excludes every variant that fits `pattern`.
    fn rules_out(&self, pattern: &[Option<usize>]) -> bool {
        let is = |wanted: bool, (axis, values): &(usize, Vec<usize>)| {
            pattern[*axis].is_some_and(|choice| values.contains(&choice) == wanted)
        };
        self.rules.iter().any(|[when, unless]| {
            when.iter().all(|it| is(true, it))
                && (unless.is_empty() || unless.iter().any(|it| is(false, it)))
        })
    }

    /// The variants that fit `pattern`, in order, or `None` if there are too many to list.
    pub fn list(&self, pattern: &[Option<usize>]) -> Option<Vec<VariantNumber>> {
        let first = variant_number(&self.axes, pattern.iter().map(|choice| choice.unwrap_or(0)));
        let (mut all, mut stride) = (vec![first], 1);
        for (axis, choice) in self.axes.iter().zip(pattern) {
            let (count, values) = (all.len(), axis.values.len());
            if choice.is_none() {
                count.checked_mul(values).filter(|&total| total <= MAX_LISTED)?;
                for value in 1..values as VariantNumber {
                    all.extend_from_within(..count);
                    all.iter_mut().rev().take(count).for_each(|number| *number += value * stride);
                }
            }
            stride *= values as VariantNumber;
        }
        all.retain(|&variant| self.keeps(variant));
        Some(all)
    }

    /// The choices of the lowest variant that fits `pattern`. Rules can pose any puzzle, so the
    /// search ends after as many dead ends as the largest list has variants.
    pub fn first(&self, mut pattern: Pattern) -> Option<Vec<usize>> {
        if self.axes.iter().any(|axis| axis.values.is_empty()) {
            return None;
        }
        let mut is_ruled = vec![false; self.axes.len()];
        self.rules.iter().flatten().flatten().for_each(|&(axis, _)| is_ruled[axis] = true);
        let is_open = |&axis: &usize| is_ruled[axis] && pattern[axis].is_none();
        let open = Vec::from_iter((0..self.axes.len()).rev().filter(is_open));
        let (mut depth, mut dead_ends) = (0, 0);
        while dead_ends <= MAX_LISTED {
            if !self.rules_out(&pattern) {
                let Some(&axis) = open.get(depth) else {
                    return Some(pattern.iter().map(|choice| choice.unwrap_or(0)).collect());
                };
                (pattern[axis], depth) = (Some(0), depth + 1);
                continue;
            }
            dead_ends += 1;
            loop {
                let axis = open[depth.checked_sub(1)?];
                let next = pattern[axis].map(|choice| choice + 1);
                pattern[axis] = next.filter(|&next| next < self.axes[axis].values.len());
                if pattern[axis].is_some() {
                    break;
                }
                depth -= 1;
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use bake_cache::write::named_choices;
    use fastrand::Rng;

    use super::*;

    fn axis(number: usize, values: impl Iterator<Item = usize>) -> Axis {
        Axis { name: format!("A{number}"), values: values.map(|it| it.to_string()).collect() }
    }

    #[test]
    fn lists_and_searches_agree_with_trying_every_variant() {
        let rng = &mut Rng::with_seed(19);
        for _ in 0..500 {
            let axes = Vec::from_iter((0..4).map(|number| axis(number, 0..rng.usize(1..4))));
            let mut conditions = |count: usize| {
                let some = |_| axis(rng.usize(..4), (0..3).filter(|_| rng.bool()));
                Vec::from_iter((0..count).map(some))
            };
            let rule =
                |at: usize| Exclusion { when: conditions(1 + at / 2), unless: conditions(at % 3) };
            let exclusions = Vec::from_iter((0..4).map(rule));
            let choice = |axis: &Axis| (rng.u8(..4) == 0).then(|| rng.usize(..axis.values.len()));
            let pattern = Vec::from_iter(axes.iter().map(choice));

            let count = axes.iter().map(|axis| axis.values.len() as VariantNumber).product();
            let expected = Vec::from_iter((0..count).filter(|&variant| {
                let named = named_choices(&axes, variant);
                choices(&axes, variant)
                    .zip(&pattern)
                    .all(|(it, own)| own.is_none_or(|own| own == it))
                    && !exclusions.iter().any(|rule| rule.excludes(&named))
            }));
            let space = Space::new(axes.clone(), exclusions);
            assert_eq!(space.list(&pattern).unwrap(), expected);
            let first = space.first(pattern).map(|it| variant_number(&axes, it.into_iter()));
            assert_eq!(first, expected.first().copied());
        }
    }

    #[test]
    fn a_huge_space_is_searched_and_not_listed() {
        let axes = Vec::from_iter((0..100).map(|number| axis(number, 0..2)));
        let needs_last = Exclusion { when: vec![axis(0, 0..2)], unless: vec![axis(99, 1..2)] };
        let space = Space::new(axes.clone(), [needs_last]);
        assert_eq!(space.list(&[None; 100]), None);
        let first = space.first(vec![None; 100]).unwrap();
        assert_eq!(variant_number(&axes, first.into_iter()), 1 << 99);
    }
}
