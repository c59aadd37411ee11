//! A `[layout.NAME]` as TOML: the user's own keys, with entries changed and added.

use std::collections::{BTreeMap, BTreeSet};

use bake_interface::Stage;
use toml::{Table, Value};
use toml_writer::ToTomlKey;

use crate::session::tables::resources::RuleId;

const PICKS: [&str; 3] = ["name", "binding", "register"];
/// Keys are written in this order, and then the others.
const FIRST_KEYS: &[&str] = &[
    "name", "set", "binding", "register", "stage", "to_set", "slot", "count", "bindless", "spirv",
    "dxil", "msl",
];

/// Which entry of the new table is meant.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Key<'a> {
    /// One that the user wrote.
    Rule(RuleId),
    Name {
        set: u32,
        name: &'a str,
        stage: Option<Stage>,
    },
}

#[derive(Clone, Default)]
pub struct Entry {
    pub values: Table,
    pub remarks: Vec<String>,
}

#[derive(Default)]
struct Set {
    values: Table,
    entries: Vec<Entry>,
    dropped: BTreeSet<usize>,
}

pub struct Document {
    name: String,
    pub values: Table,
    sets: BTreeMap<u32, Set>,
    pub remarks: Vec<String>,
}

impl Document {
    /// `written` is the layout as `bake.toml` has it, which has been checked.
    pub fn new(name: &str, mut written: Table) -> Self {
        let table = |value: Value| value.try_into::<Table>().unwrap_or_default();
        let read_set = |(number, set): (String, Value)| {
            let mut values = table(set);
            let rules = values.remove("bindings").and_then(|list| list.try_into().ok());
            let rules: Vec<Table> = rules.unwrap_or_default();
            let entries =
                rules.into_iter().map(|values| Entry { values, remarks: Vec::new() }).collect();
            Some((number.parse().ok()?, Set { values, entries, ..Set::default() }))
        };
        let sets = written.remove("set").map(table).into_iter().flatten().filter_map(read_set);
        Self { name: name.into(), sets: sets.collect(), values: written, remarks: Vec::new() }
    }

    /// The entry of a rule, or a new one for a name, which takes the place and keys of `replaces`.
    pub fn entry(&mut self, key: Key, replaces: &[RuleId]) -> &mut Entry {
        let (set, name, stage) = match key {
            Key::Rule((set, index)) => {
                return &mut self.sets.entry(set).or_default().entries[index];
            }
            Key::Name { set, name, stage } => (set, name, stage),
        };
        let mut values = Table::new();
        for &(set, index) in replaces {
            let set = self.sets.entry(set).or_default();
            values.extend(set.entries[index].values.clone());
            set.dropped.insert(index);
        }
        values.retain(|key, _| !PICKS.contains(&key) && key != "stage");
        values.insert("name".into(), name.into());
        values.extend(stage.map(|stage| ("stage".into(), stage.name().into())));
        self.sets.entry(set).or_default().entries.push_mut(Entry { values, remarks: Vec::new() })
    }

    pub fn text(&self) -> String {
        let pairs = |table: &Table| -> String { pairs(table).map(|pair| pair + "\n").collect() };
        let head = format!("layout.{}", self.name.to_toml_key());
        let mut text: String = self.remarks.iter().map(|it| comment(it) + "\n").collect();
        let mut values = self.values.clone();
        let places = values.remove("places");
        text += &format!("[{head}]\n{}", pairs(&values));
        if let Some(Value::Table(places)) = places {
            text += &format!("\n[{head}.places]\n{}", pairs(&places));
        }
        for (number, set) in &self.sets {
            text += &format!("\n[{head}.set.{number}]\n{}", pairs(&set.values));
            let kept = set.entries.iter().enumerate().filter(|(at, _)| !set.dropped.contains(at));
            let mut entries: Vec<_> = kept.map(|(_, entry)| entry).collect();
            entries.sort_by_key(|entry| {
                let slot = entry.values.get("slot").and_then(Value::as_integer);
                (slot.is_none(), entry.values.contains_key("dynamic"), slot)
            });
            let line = |Entry { values, remarks }: &&Entry| match &remarks[..] {
                [] => format!("  {},\n", inline(values)),
                remarks => format!("  {},  {}\n", inline(values), comment(&remarks.join("; "))),
            };
            if !entries.is_empty() {
                text +=
                    &format!("bindings = [\n{}]\n", String::from_iter(entries.iter().map(line)));
            }
        }
        text
    }
}

/// A TOML comment. Control characters are replaced, so that a user's name cannot end the line.
fn comment(text: &str) -> String {
    format!("# {}", text.replace(char::is_control, " "))
}

fn pairs(table: &Table) -> impl Iterator<Item = String> {
    let mut pairs: Vec<_> = table.iter().collect();
    pairs.sort_by_key(|(key, _)| FIRST_KEYS.iter().position(|it| it == key).unwrap_or(usize::MAX));
    pairs.into_iter().map(|(key, value)| match value {
        Value::Table(table) => format!("{} = {}", key.to_toml_key(), inline(table)),
        other => format!("{} = {other}", key.to_toml_key()),
    })
}

fn inline(table: &Table) -> String {
    format!("{{ {} }}", Vec::from_iter(pairs(table)).join(", "))
}
