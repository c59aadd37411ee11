//! One block's `axes`, `variants`, `constants` and `exclude`, and the project's shared `[axes]`.

use std::collections::HashSet;

use bake_translator::keys::Kind::{Constant, List, Map, OneOrList, Text};
use bake_translator::keys::{Key, Kind, Names, key};
use indexmap::{IndexMap, IndexSet};

use super::settings::macro_name;
use super::value::{Mistake, Result, Scalar, Span, Table, Value};

#[rustfmt::skip]
pub(super) const KEYS: &[Key] = &[
    key("axes", List(&Text), "The names of the project's shared axes that this shader has"),
    key("variants", AXES, "Macros, each with a list of values; every combination is baked"),
    key("exclude", List(&RULE), "Combinations to leave out; a list of values matches any of them"),
    key("constants", Map(Names::Any, &OneOrList(&Constant)), "Specialisation constants to freeze, by name or id; a list is one more axis"),
];

pub(super) const AXES: Kind = Map(Names::Macros, &List(&Kind::Scalar));
const VALUES: Kind = OneOrList(&Kind::Scalar);
const RULE: Kind = Map(Names::Besides(&[&[UNLESS]]), &VALUES);
const UNLESS: Key = key("unless", Map(Names::Any, &VALUES), "Keeps the variants with these values");

/// A macro or a constant, and its values.
#[derive(Clone)]
pub(super) struct Listed {
    pub name: String,
    pub span: Span,
    pub values: Vec<Scalar>,
    pub is_axis: bool,
}

/// The project's `[axes]`, by name.
pub(super) type Shared = IndexMap<String, Listed>;

pub(super) struct Condition {
    pub axis: String,
    span: Span,
    /// The labels that it matches.
    pub values: Vec<(String, Span)>,
}

/// One rule of `exclude`.
pub(super) struct Rule {
    pub when: Vec<Condition>,
    pub unless: Vec<Condition>,
}

pub(super) struct VariantKeys {
    pub macros: Vec<Listed>,
    pub constants: Vec<Listed>,
    pub rules: Vec<Rule>,
    pub exclude_span: Option<Span>,
}

/// `tables` starts with the project's own, which may give a fragment's axis other values.
pub(super) fn read_shared(tables: &[Table]) -> Result<Shared> {
    let mut shared = Shared::new();
    for (index, table) in tables.iter().enumerate().rev() {
        for pair in table.pairs("axes")? {
            if shared.insert(pair.key.into(), macro_axis(&pair)?).is_some() && index > 0 {
                let message = format!("two imported files have an axis `{}`", pair.key);
                return Err(pair.key_mistake(message).with_help("move one into `variants`"));
            }
        }
    }
    Ok(shared)
}

impl VariantKeys {
    pub fn read(table: &Table, shared: &Shared) -> Result<Self> {
        let named = |item: &Value| {
            let name = item.text()?;
            shared.get(name).cloned().ok_or_else(|| {
                let known = Vec::from_iter(shared.keys().map(String::as_str));
                let mistake = item.mistake(format!("`[axes]` has no `{name}`"));
                mistake.with_help("give its values there first").suggesting(name, &known)
            })
        };
        let (names, own) = (table.list("axes")?, table.pairs("variants")?);
        let macros = names.iter().map(named).chain(own.iter().map(macro_axis));
        Ok(Self {
            macros: macros.collect::<Result<_>>()?,
            constants: table.pairs("constants")?.iter().map(constant).collect::<Result<_>>()?,
            rules: table.list("exclude")?.iter().map(rule).collect::<Result<_>>()?,
            exclude_span: table.get("exclude").map(Value::span),
        })
    }

    /// Checks that the rules name only axes and values that one of `blocks` has.
    pub fn check_rules<'a>(
        &self,
        owner: &str,
        blocks: impl Iterator<Item = &'a Self>,
    ) -> Result<()> {
        if self.rules.is_empty() {
            return Ok(());
        }
        let mut known = IndexMap::<&str, IndexSet<String>>::new();
        let all = blocks.flat_map(|block| block.macros.iter().chain(&block.constants));
        for listed in all.filter(|listed| listed.is_axis) {
            known.entry(&listed.name).or_default().extend(listed.values.iter().map(Scalar::label));
        }
        let conditions = self.rules.iter().flat_map(|rule| rule.when.iter().chain(&rule.unless));
        for Condition { axis, span, values } in conditions {
            let labels = known.get(&**axis).ok_or_else(|| {
                Mistake::new(span, format!("this {owner} has no axis `{axis}`"))
                    .suggesting(axis, &Vec::from_iter(known.keys().copied()))
            })?;
            if let Some((label, span)) = values.iter().find(|(label, _)| !labels.contains(label)) {
                let labels = Vec::from_iter(labels.iter().map(String::as_str));
                let message = format!("`{axis}` has no value {label}");
                return Err(Mistake::new(span, message).suggesting(label, &labels));
            }
        }
        Ok(())
    }
}

fn macro_axis(pair: &Value) -> Result<Listed> {
    macro_name(pair)?;
    listed(pair, pair.list()?)
}

fn constant(pair: &Value) -> Result<Listed> {
    let items = pair.one_or_list();
    for item in &items {
        if item.scalar()?.constant().is_none() {
            let message = format!("the constant `{}` takes a number, true or false", pair.key);
            return Err(item.mistake(message));
        }
    }
    listed(pair, items)
}

fn listed(pair: &Value, items: Vec<Value>) -> Result<Listed> {
    let (name, mut values, mut seen) = (pair.key, Vec::new(), HashSet::new());
    for item in items {
        let value = item.scalar()?;
        if !seen.insert(value.label()) {
            return Err(item.mistake(format!("`{name}` has the value {} twice", value.label())));
        }
        values.push(value);
    }
    if values.is_empty() {
        return Err(pair.mistake(format!("`{name}` has no values")));
    }
    Ok(Listed { name: name.into(), span: pair.key_span.clone(), values, is_axis: pair.is_list() })
}

fn rule(value: &Value) -> Result<Rule> {
    let mut rule = Rule { when: Vec::new(), unless: Vec::new() };
    for pair in value.pairs()? {
        match pair.pairs() {
            Ok(inner) if pair.key == UNLESS.name => {
                rule.unless = inner.iter().map(condition).collect::<Result<_>>()?;
            }
            _ => rule.when.push(condition(&pair)?),
        }
    }
    Ok(rule)
}

fn condition(pair: &Value) -> Result<Condition> {
    let label = |value: &Value| Ok((value.scalar()?.label(), value.span()));
    let values = pair.one_or_list().iter().map(label).collect::<Result<_>>()?;
    Ok(Condition { axis: pair.key.into(), span: pair.key_span.clone(), values })
}
