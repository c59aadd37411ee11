//! One block's `axes`, `variants`, `switches`, `constants` and `exclude`, and the project's shared `[axes]`.

use std::collections::HashSet;

use bake_cache::write::Axis;
use bake_translator::keys::Kind::{Constant, List, Map, OneOrList, Text};
use bake_translator::keys::{Key, Kind, Names, key};
use indexmap::{IndexMap, IndexSet};

use super::mistake::{Mistake, Result, Span};
use super::settings::macro_name;
use super::value::{Scalar, Table, Value, is_identifier};

#[rustfmt::skip]
pub(super) const KEYS: &[Key] = &[
    key("axes", List(&Text), "The names of the project's shared axes that this shader has"),
    key("variants", AXES, "Macros, each with a list of values; every combination is baked"),
    key("switches", Map(Names::Macros, &List(&Text)), "Axes whose values name the macros to define, with spaces between them"),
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
    /// For each value, the macros that it sets. `None` leaves one undefined.
    pub definitions: Vec<Definitions>,
}

pub(super) type Definitions = Vec<(String, Option<String>)>;

/// The project's `[axes]`, by name.
pub(super) type Shared = IndexMap<String, Listed>;

pub(super) struct Condition {
    axis: String,
    span: Span,
    /// The labels that it matches.
    values: Vec<(String, Span)>,
}

impl Condition {
    pub fn matched(&self) -> Axis {
        let values = self.values.iter().map(|(label, _)| label.clone()).collect();
        Axis { name: self.axis.clone(), values }
    }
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
                let mistake = item.mistake(format!("there is no axis `{name}` under `[axes]`"));
                mistake.with_help("give its values there first").suggesting(name, &known)
            })
        };
        let (names, own) = (table.list("axes")?, table.pairs("variants")?);
        let macros = names.iter().map(named).chain(own.iter().map(macro_axis));
        let switches = table.pairs("switches")?;
        let macros = macros.chain(switches.iter().map(switch));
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
    let (name, mut axis) = (macro_name(pair)?, listed(pair, pair.list()?, Value::scalar)?);
    axis.definitions = axis.values.iter().map(|it| vec![(name.into(), it.definition())]).collect();
    Ok(axis)
}

/// A value's label is its macros' names, joined by `_`.
fn switch(pair: &Value) -> Result<Listed> {
    macro_name(pair)?;
    let items = pair.list()?;
    let all = items.iter().map(switched_macros).collect::<Result<Vec<_>>>()?;
    let mut axis = listed(pair, items, |item| Ok(Scalar::Text(switched_macros(item)?.join("_"))))?;
    let defined = |name: &&str| (name.to_string(), Some("1".into()));
    axis.definitions = all.iter().map(|names| names.iter().map(defined).collect()).collect();
    Ok(axis)
}

fn switched_macros<'a>(item: &Value<'a>) -> Result<Vec<&'a str>> {
    let names = Vec::from_iter(item.text()?.split_whitespace());
    match names.iter().find(|name| !is_identifier(name)) {
        Some(name) => Err(item
            .mistake(format!("`{name}` is not the name of a macro"))
            .with_help("a switch defines macros as 1; for other values, use `variants`")),
        None => Ok(names),
    }
}

fn constant(pair: &Value) -> Result<Listed> {
    let items = pair.one_or_list();
    for item in &items {
        if item.scalar()?.constant().is_none() {
            let message = format!("the constant `{}` takes a number, true or false", pair.key);
            return Err(item.mistake(message));
        }
    }
    listed(pair, items, Value::scalar)
}

fn listed<'a>(
    pair: &Value,
    items: Vec<Value<'a>>,
    read: fn(&Value<'a>) -> Result<Scalar>,
) -> Result<Listed> {
    let (name, mut values, mut seen) = (pair.key, Vec::new(), HashSet::new());
    for item in items {
        let value = read(&item)?;
        if !seen.insert(value.label()) {
            return Err(item.mistake(format!("`{name}` has the value {} twice", value.label())));
        }
        values.push(value);
    }
    if values.is_empty() {
        return Err(pair.mistake(format!("`{name}` has no values")));
    }
    let (span, is_axis) = (pair.key_span.clone(), pair.is_list());
    Ok(Listed { name: name.into(), span, values, is_axis, definitions: Vec::new() })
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
