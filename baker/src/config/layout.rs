//! A `[layout.NAME]` table.

use std::collections::{BTreeMap, HashSet};

use bake_interface::{Register, RegisterClass};
use bake_translator::{BindingRule, Layout, Pick, Semantic, SetLayout, Setting};

use super::value::{Mistake, Result, Span, Value};

const RULE_KEYS: &[&str] = &["name", "binding", "register", "stage", "slot", "count", "access"];

pub struct NamedLayout {
    pub name: String,
    pub layout: Layout,
    /// Where each part was written.
    pub spans: BTreeMap<Setting, Span>,
}

impl NamedLayout {
    pub(super) fn read(value: &Value) -> Result<Self> {
        let table = value.table(&["heap_set", "set", "varyings"])?;
        let mut layout = Layout::default();
        let heap_span = table.get("heap_set").map_or(value.key_span.clone(), Value::span);
        let mut spans = BTreeMap::from([(Setting::HeapSet, heap_span)]);
        layout.heap_set = table.read("heap_set", Value::number)?;
        layout.varyings = read_varyings(&table.list("varyings")?)?;

        for pair in table.pairs("set")? {
            let at_key = |message: String| Mistake::new(&pair.key_span, message);
            let set = pair.key.parse::<u32>().map_err(|_| {
                at_key(format!("`{}` is not the number of a set", pair.key))
                    .with_help(format!("write `[layout.{}.set.0]`", value.key))
            })?;
            if layout.heap_set == Some(set) {
                return Err(at_key(format!("set {set} is also this layout's `heap_set`"))
                    .with_help("give the heaps a set of their own"));
            }
            spans.insert(Setting::Set(set), pair.key_span.clone());
            if layout.sets.insert(set, read_set(&pair, set, &mut spans)?).is_some() {
                return Err(at_key(format!("set {set} is given twice")));
            }
        }
        Ok(Self { name: value.key.into(), layout, spans })
    }
}

fn read_varyings(items: &[Value]) -> Result<Vec<String>> {
    let mut seen = HashSet::new();
    let read = |item: &Value| {
        let text = item.text()?;
        let is_name = text.starts_with(|first: char| !first.is_ascii_digit())
            && text.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        if !is_name {
            return Err(item.mistake("this is not a semantic").with_help("write \"TEXCOORD0\""));
        }
        if !seen.insert(Semantic::parse(text)) {
            return Err(item.mistake(format!("{text} is listed twice")));
        }
        Ok(text.into())
    };
    items.iter().map(read).collect()
}

fn read_set(value: &Value, set: u32, spans: &mut BTreeMap<Setting, Span>) -> Result<SetLayout> {
    let table = value.table(&["bindless", "bindings"])?;
    let bindless = table.read("bindless", Value::boolean)?.unwrap_or(false);
    let mut bindings = Vec::new();
    for (index, rule) in table.list("bindings")?.iter().enumerate() {
        bindings.push(read_rule(rule, set)?);
        spans.insert(Setting::Binding { set, index }, rule.span());
        if !bindless {
            return Err(rule
                .mistake(format!("only a bindless set has slots, and set {set} is bound"))
                .with_help("add `bindless = true` to the set"));
        }
    }
    Ok(SetLayout { bindless, bindings })
}

fn read_rule(value: &Value, set: u32) -> Result<BindingRule> {
    let table = value.table(RULE_KEYS)?;
    let pick = match (table.get("name"), table.get("binding"), table.get("register")) {
        (Some(name), None, None) => Pick::Name(name.text()?.into()),
        (None, Some(binding), None) => Pick::Binding(binding.number()?),
        (None, None, Some(register)) => {
            Pick::Register(parse_register(register.text()?, set).ok_or_else(|| {
                register
                    .mistake("this is not a register")
                    .with_help("write \"t3\" or \"t3, space1\"")
            })?)
        }
        _ => {
            return Err(
                value.mistake("pick the resource by one of `name`, `binding` and `register`")
            );
        }
    };
    let slot = table.read("slot", Value::number)?.ok_or_else(|| {
        value.mistake("this rule has no `slot`").with_help("add its place in the table: `slot = 0`")
    })?;
    let count = table.read("count", |count| match count.number()? {
        0 => Err(count.mistake("`count` must be at least 1")),
        number => Ok(number),
    })?;
    Ok(BindingRule {
        pick,
        stage: table.read("stage", Value::named)?,
        slot,
        count,
        read_only: table.read("access", |access| access.choice(&[("read", ())]))?.is_some(),
    })
}

fn parse_register(text: &str, set: u32) -> Option<Register> {
    let (register, space) = match text.split_once(',') {
        Some((register, space)) => (register, space.trim().strip_prefix("space")?.parse().ok()?),
        None => (text, set),
    };
    let (letter, index) = register.trim().split_at_checked(1)?;
    let class = match letter {
        "b" => RegisterClass::B,
        "t" => RegisterClass::T,
        "u" => RegisterClass::U,
        "s" => RegisterClass::S,
        _ => return None,
    };
    Some(Register { class, index: index.parse().ok()?, space })
}
