//! A shader's variants, from the [axes and rules](super::axes) of its blocks.

use std::collections::{BTreeMap, HashSet};
use std::sync::OnceLock;

use bake_cache::write::{Axis, Exclusion, VariantNumber, choices, variant_count, variant_number};
use bake_translator::{ConstantKey, ConstantValue};
use indexmap::IndexMap;

use super::axes::{Condition, Definitions, Listed, VariantKeys};
use super::mistake::{Mistake, Result, Span};
use super::space::{MAX_LISTED, Space};
use super::value::Scalar;

#[derive(Clone, Default)]
pub struct Variants {
    /// It has the macros' axes, and then those of the constants that have a list.
    pub space: Space,
    /// For each axis of macros, what each value sets.
    macros: Vec<Vec<Definitions>>,
    macro_names: HashSet<String>,
    pub constants: Vec<Constant>,
    /// The first variant that is not excluded.
    pub default: VariantNumber,
    all: OnceLock<Vec<VariantNumber>>,
    /// Why the variants cannot all be baked.
    too_many: Option<Mistake>,
    /// Why the variants are not known. There are then no axes, and only this shader fails.
    pub refusal: Option<Mistake>,
}

#[derive(Clone)]
pub struct Constant {
    pub key: ConstantKey,
    pub span: Span,
    values: Vec<ConstantValue>,
    axis: Option<usize>,
}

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

        let rules = blocks.iter().flat_map(|block| &block.rules);
        let exclusions = rules.map(|rule| Exclusion {
            when: rule.when.iter().map(Condition::matched).collect(),
            unless: rule.unless.iter().map(Condition::matched).collect(),
        });
        let space = Space::new(variants.space.axes, exclusions);
        let Some(default) = space.first(vec![None; space.axes.len()]) else {
            let span = blocks.iter().rev().find_map(|block| block.exclude_span.clone());
            return Err(Mistake::new(&span.unwrap_or_default(), "`exclude` leaves no variant"));
        };
        let default = variant_number(&space.axes, default.into_iter());
        Ok(Self { space, default, ..variants })
    }

    pub(super) fn refused(refusal: Mistake) -> Self {
        Self { refusal: Some(refusal), ..Self::default() }
    }

    /// Each variant that is not excluded, in order. There is at least one.
    pub fn all(&self) -> Result<&[VariantNumber]> {
        let list = || self.space.list(&vec![None; self.space.axes.len()]).unwrap_or_default();
        self.too_many.clone().map_or_else(|| Ok(&self.all.get_or_init(list)[..]), Err)
    }

    /// Sets and unsets the macros of one variant.
    pub fn define(&self, number: VariantNumber, defines: &mut BTreeMap<String, String>) {
        // A macro that a switch has for another value is undefined, whatever `defines` says.
        defines.retain(|name, _| !self.macro_names.contains(name));
        for (values, choice) in self.macros.iter().zip(choices(&self.space.axes, number)) {
            let set = values[choice].iter();
            defines.extend(set.filter_map(|(name, text)| Some((name.clone(), text.clone()?))));
        }
    }

    /// Whether the variant leaves the macro of this axis undefined, by `false`.
    pub fn is_undefined(&self, number: VariantNumber, axis: usize) -> bool {
        let chosen = self.macros.get(axis).zip(choices(&self.space.axes, number).nth(axis));
        chosen.is_some_and(|(values, choice)| matches!(values[choice][..], [(_, None)]))
    }

    pub fn constant_values(&self, number: VariantNumber) -> Vec<(ConstantKey, ConstantValue)> {
        let value = |constant: &Constant| {
            let choice = constant.axis.and_then(|axis| choices(&self.space.axes, number).nth(axis));
            (constant.key.clone(), constant.values[choice.unwrap_or(0)])
        };
        self.constants.iter().map(value).collect()
    }

    fn add_axis(&mut self, Listed { name, span, values, .. }: &Listed) -> Result<usize> {
        if self.space.axes.iter().any(|axis| axis.name == *name) {
            let message = format!("`{name}` is an axis of both `variants` and `constants`");
            return Err(Mistake::new(span, message).with_help("name the constant by its id"));
        }
        let axes = &mut self.space.axes;
        axes.push(Axis { name: name.clone(), values: values.iter().map(Scalar::label).collect() });
        match variant_count(axes) {
            None if self.refusal.is_none() => {
                let message = format!("`{name}` takes this shader to 2^128 variants or more");
                let help = "split the shader, or branch on a specialisation constant";
                self.refusal = Some(Mistake::new(span, message).with_help(help));
            }
            Some(count) if count > MAX_LISTED as VariantNumber && self.too_many.is_none() => {
                let message = format!("`{name}` takes this shader past {MAX_LISTED} variants");
                let help = "bake only those that are drawn, with `bake watch --on-demand` and then `--used LOG`";
                self.too_many = Some(Mistake::new(span, message).with_help(help));
            }
            _ => {}
        }
        Ok(axes.len() - 1)
    }
}
