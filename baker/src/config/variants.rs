//! A shader's `variants`, `constants` and `exclude`.

use std::collections::{BTreeMap, HashSet};

use bake_cache::write::{Axis, choices};
use bake_translator::{ConstantKey, ConstantValue};

use super::settings::macro_name;
use super::value::{Mistake, Result, Scalar, Span, Table, Value};

/// The most combinations that one shader's axes may have, before `exclude`.
const MAX_VARIANTS: u32 = 1 << 18;

#[derive(Default)]
pub struct Variants {
    /// The macros' axes, and then those of the constants that have a list.
    pub axes: Vec<Axis>,
    /// For each macro's axis, the text of each value, or `None` for undefined.
    macros: Vec<Vec<Option<String>>>,
    pub constants: Vec<Constant>,
    /// The number of each variant that is not excluded, in order. There is at least one.
    pub numbers: Vec<u32>,
    /// The error if there are too many variants. `axes` is then empty, and only this shader fails.
    pub refusal: Option<Mistake>,
}

pub struct Constant {
    pub key: ConstantKey,
    pub span: Span,
    values: Vec<ConstantValue>,
    axis: Option<usize>,
}

/// One rule of `exclude`: each axis that it names, with the indices of the values that it matches.
type Exclusion = Vec<(usize, Vec<usize>)>;

impl Variants {
    pub(super) fn read(table: &Table) -> Result<Self> {
        let mut variants = Self::default();
        for pair in table.pairs("variants")? {
            macro_name(&pair)?;
            variants.add_axis(&pair)?;
            let values = pair.list()?;
            let definitions = values.iter().map(|value| Ok(value.scalar()?.definition()));
            variants.macros.push(definitions.collect::<Result<_>>()?);
        }
        for pair in table.pairs("constants")? {
            let axis = pair.is_list().then(|| variants.add_axis(&pair)).transpose()?;
            let values = if pair.is_list() { pair.list()? } else { vec![pair.clone()] };
            let values = values.iter().map(constant_value).collect::<Result<_>>()?;
            let key = pair.key.parse().map_or(ConstantKey::Name(pair.key.into()), ConstantKey::Id);
            variants.constants.push(Constant { key, values, span: pair.key_span, axis });
        }

        if variants.refusal.is_some() {
            return Ok(Self { numbers: vec![0], refusal: variants.refusal, ..Self::default() });
        }

        let rules = table.list("exclude")?;
        let rules = rules.iter().map(|rule| variants.exclusion(rule));
        let rules = rules.collect::<Result<Vec<_>>>()?;
        let is_kept = |&number: &u32| {
            let chosen: Vec<_> = choices(&variants.axes, number).collect();
            let holds = |(axis, named): &(usize, Vec<usize>)| named.contains(&chosen[*axis]);
            !rules.iter().any(|rule| rule.iter().all(holds))
        };
        variants.numbers = (0..variants.combinations() as u32).filter(is_kept).collect();
        if let Some(exclude) = table.get("exclude").filter(|_| variants.numbers.is_empty()) {
            return Err(exclude.mistake("`exclude` leaves no variant"));
        }
        Ok(variants)
    }

    /// Sets and unsets the macros of one variant.
    pub fn define(&self, number: u32, defines: &mut BTreeMap<String, String>) {
        let chosen = self.axes.iter().zip(choices(&self.axes, number));
        for ((axis, choice), definitions) in chosen.zip(&self.macros) {
            match &definitions[choice] {
                Some(text) => defines.insert(axis.name.clone(), text.clone()),
                None => defines.remove(&axis.name),
            };
        }
    }

    pub fn constant_values(&self, number: u32) -> Vec<(ConstantKey, ConstantValue)> {
        let value = |constant: &Constant| {
            let choice = constant.axis.and_then(|axis| choices(&self.axes, number).nth(axis));
            (constant.key.clone(), constant.values[choice.unwrap_or(0)])
        };
        self.constants.iter().map(value).collect()
    }

    fn combinations(&self) -> u64 {
        self.axes.iter().map(|axis| axis.values.len() as u64).product()
    }

    fn add_axis(&mut self, pair: &Value) -> Result<usize> {
        let name = pair.key;
        if self.axes.iter().any(|axis| axis.name == name) {
            let message = format!("`{name}` is an axis of both `variants` and `constants`");
            return Err(pair.key_mistake(message).with_help("name the constant by its id"));
        }
        let (mut values, mut seen) = (Vec::new(), HashSet::new());
        for value in pair.list()? {
            let label = value.scalar()?.label();
            if !seen.insert(label.clone()) {
                return Err(value.mistake(format!("`{name}` has the value {label} twice")));
            }
            values.push(label);
        }
        if values.is_empty() {
            return Err(pair.mistake(format!("`{name}` has no values")));
        }
        self.axes.push(Axis { name: name.into(), values });
        if self.refusal.is_none() && self.combinations() > MAX_VARIANTS.into() {
            let message = format!("`{name}` takes this shader past {MAX_VARIANTS} variants");
            let help = "split the shader, or branch on a specialisation constant";
            self.refusal = Some(pair.key_mistake(message).with_help(help));
        }
        Ok(self.axes.len() - 1)
    }

    fn exclusion(&self, rule: &Value) -> Result<Exclusion> {
        let names: Vec<_> = self.axes.iter().map(|axis| axis.name.as_str()).collect();
        let condition = |pair: &Value| {
            let axis = names.iter().position(|name| *name == pair.key).ok_or_else(|| {
                pair.key_mistake(format!("this shader has no axis `{}`", pair.key))
                    .suggesting(pair.key, &names)
            })?;
            let known: Vec<_> = self.axes[axis].values.iter().map(String::as_str).collect();
            let choice = |value: &Value| {
                let label = value.scalar()?.label();
                known.iter().position(|other| *other == label).ok_or_else(|| {
                    let message = format!("`{}` has no value {label}", pair.key);
                    value.mistake(message).suggesting(&label, &known)
                })
            };
            let values = if pair.is_list() { pair.list()? } else { vec![pair.clone()] };
            Ok((axis, values.iter().map(choice).collect::<Result<_>>()?))
        };
        rule.pairs()?.iter().map(condition).collect()
    }
}

fn constant_value(value: &Value) -> Result<ConstantValue> {
    let key = value.key;
    match value.scalar()? {
        Scalar::Bool(value) => Ok(ConstantValue::Bool(value)),
        Scalar::Int(value) => Ok(ConstantValue::Int(value)),
        Scalar::Float(value) => Ok(ConstantValue::Float(value)),
        Scalar::Text(_) => {
            Err(value.mistake(format!("the constant `{key}` takes a number, true or false")))
        }
    }
}
