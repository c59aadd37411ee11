//! A shader's variants, from the [axes and rules](super::axes) of its blocks.

use std::collections::{BTreeMap, HashSet};

use bake_cache::write::{Axis, VariantNumber, choices};
use bake_translator::{ConstantKey, ConstantValue};
use indexmap::IndexMap;

use super::axes::{Condition, Definitions, Listed, VariantKeys};
use super::mistake::{Mistake, Result, Span};
use super::value::Scalar;

/// The most combinations that one shader's axes may have, before `exclude`.
const MAX_VARIANTS: u32 = 1 << 18;

#[derive(Clone, Default)]
pub struct Variants {
    /// The macros' axes, and then those of the constants that have a list.
    pub axes: Vec<Axis>,
    /// For each axis of macros, what each value sets.
    macros: Vec<Vec<Definitions>>,
    macro_names: HashSet<String>,
    pub constants: Vec<Constant>,
    /// The number of each variant that is not excluded, in order. There is at least one.
    pub numbers: Vec<VariantNumber>,
    /// Why the variants are not known. `axes` is then empty, and only this shader fails.
    pub refusal: Option<Mistake>,
}

#[derive(Clone)]
pub struct Constant {
    pub key: ConstantKey,
    pub span: Span,
    values: Vec<ConstantValue>,
    axis: Option<usize>,
}

/// Each axis that a rule names, with the indices of the values that it matches.
type Conditions = Vec<(usize, Vec<usize>)>;

impl Variants {
    /// A later block's axis or constant takes the place of an earlier one of the same name.
    pub(super) fn new(blocks: &[&VariantKeys]) -> Result<Self> {
        let merged = |of: fn(&VariantKeys) -> &Vec<Listed>| {
            let all = blocks.iter().flat_map(|&block| of(block));
            IndexMap::<_, _>::from_iter(all.map(|listed| (&listed.name, listed))).into_values()
        };
        let mut variants = Self::default();
        for listed in merged(|block| &block.macros) {
            variants.add_axis(listed)?;
            variants.macro_names.extend(listed.definitions.iter().flatten().map(|it| it.0.clone()));
            variants.macros.push(listed.definitions.clone());
        }
        for listed @ Listed { name, span, values, .. } in merged(|block| &block.constants) {
            let axis = listed.is_axis.then(|| variants.add_axis(listed)).transpose()?;
            let values = values.iter().filter_map(Scalar::constant).collect();
            let key = name.parse().map_or(ConstantKey::Name(name.clone()), ConstantKey::Id);
            variants.constants.push(Constant { key, values, span: span.clone(), axis });
        }
        if let Some(refusal) = variants.refusal {
            return Ok(Self::refused(refusal));
        }

        // A rule for many shaders passes over those that lack one of its axes.
        let rules = blocks.iter().flat_map(|block| &block.rules).filter_map(|rule| {
            Some((variants.conditions(&rule.when)?, variants.conditions(&rule.unless)?))
        });
        let rules = Vec::from_iter(rules);
        let is_kept = |&number: &VariantNumber| {
            let chosen: Vec<_> = choices(&variants.axes, number).collect();
            let hold = |all: &Conditions| all.iter().all(|(axis, it)| it.contains(&chosen[*axis]));
            !rules.iter().any(|(when, unless)| hold(when) && (unless.is_empty() || !hold(unless)))
        };
        variants.numbers = (0..variants.combinations() as VariantNumber).filter(is_kept).collect();
        match blocks.iter().rev().find_map(|block| block.exclude_span.as_ref()) {
            Some(span) if variants.numbers.is_empty() => {
                Err(Mistake::new(span, "`exclude` leaves no variant"))
            }
            _ => Ok(variants),
        }
    }

    pub(super) fn refused(refusal: Mistake) -> Self {
        Self { numbers: vec![0], refusal: Some(refusal), ..Self::default() }
    }

    /// Sets and unsets the macros of one variant.
    pub fn define(&self, number: VariantNumber, defines: &mut BTreeMap<String, String>) {
        // A macro that a switch has for another value is undefined, whatever `defines` says.
        defines.retain(|name, _| !self.macro_names.contains(name));
        for (values, choice) in self.macros.iter().zip(choices(&self.axes, number)) {
            let set = values[choice].iter();
            defines.extend(set.filter_map(|(name, text)| Some((name.clone(), text.clone()?))));
        }
    }

    /// Whether the variant leaves the macro of this axis undefined, by `false`.
    pub fn is_undefined(&self, number: VariantNumber, axis: usize) -> bool {
        let chosen = self.macros.get(axis).zip(choices(&self.axes, number).nth(axis));
        chosen.is_some_and(|(values, choice)| matches!(values[choice][..], [(_, None)]))
    }

    pub fn constant_values(&self, number: VariantNumber) -> Vec<(ConstantKey, ConstantValue)> {
        let value = |constant: &Constant| {
            let choice = constant.axis.and_then(|axis| choices(&self.axes, number).nth(axis));
            (constant.key.clone(), constant.values[choice.unwrap_or(0)])
        };
        self.constants.iter().map(value).collect()
    }

    fn combinations(&self) -> u64 {
        self.axes.iter().map(|axis| axis.values.len() as u64).product()
    }

    fn add_axis(&mut self, Listed { name, span, values, .. }: &Listed) -> Result<usize> {
        if self.axes.iter().any(|axis| axis.name == *name) {
            let message = format!("`{name}` is an axis of both `variants` and `constants`");
            return Err(Mistake::new(span, message).with_help("name the constant by its id"));
        }
        self.axes
            .push(Axis { name: name.clone(), values: values.iter().map(Scalar::label).collect() });
        if self.refusal.is_none() && self.combinations() > MAX_VARIANTS.into() {
            let message = format!("`{name}` takes this shader past {MAX_VARIANTS} variants");
            let help = "split the shader, or branch on a specialisation constant";
            self.refusal = Some(Mistake::new(span, message).with_help(help));
        }
        Ok(self.axes.len() - 1)
    }

    fn conditions(&self, written: &[Condition]) -> Option<Conditions> {
        let resolved = |condition: &Condition| {
            let axis = self.axes.iter().position(|axis| axis.name == condition.axis)?;
            let index = |(label, _): &(String, Span)| {
                self.axes[axis].values.iter().position(|value| value == label)
            };
            Some((axis, condition.values.iter().filter_map(index).collect()))
        };
        written.iter().map(resolved).collect()
    }
}
