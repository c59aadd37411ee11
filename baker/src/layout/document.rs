//! A `[layout.NAME]` as TOML: the user's own keys and comments, with entries changed and added.

use std::collections::{BTreeMap, BTreeSet};

use bake_interface::Stage;
use toml::{Table, Value};
use toml_writer::ToTomlKey;

use super::comments::{Commentary, Comments};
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
    comments: Comments,
}

#[derive(Default)]
struct Set {
    values: Table,
    entries: Vec<Entry>,
    dropped: BTreeSet<usize>,
    /// Whether the user wrote `bindings`, which may hold nothing but comments.
    has_list: bool,
}

pub struct Document {
    name: String,
    pub values: Table,
    sets: BTreeMap<u32, Set>,
    commentary: Commentary,
    pub remarks: Vec<String>,
}

impl Document {
    /// `file` is the text that has the layout, which has been checked. It is empty for a new one.
    pub fn new(name: &str, file: &str) -> Self {
        let (project, commentary) =
            (file.parse::<Table>().unwrap_or_default(), Commentary::read(file, name));
        let written = project.get("layout").and_then(|all| all.get(name)?.as_table());
        let mut written = written.cloned().unwrap_or_default();
        let table = |value: Value| value.try_into::<Table>().unwrap_or_default();
        let read_set = |(number, set): (String, Value)| {
            let mut values = table(set);
            let has_list = values.contains_key("bindings");
            let rules = values.remove("bindings").and_then(|list| list.try_into().ok());
            let rules: Vec<Table> = rules.unwrap_or_default();
            let number: u32 = number.parse().ok()?;
            let entry = |(index, values): (usize, Table)| {
                let path = ["set", &number.to_string(), "bindings", &index.to_string()];
                Entry { values, remarks: Vec::new(), comments: commentary.of(&path) }
            };
            let entries = rules.into_iter().enumerate().map(entry).collect();
            Some((number, Set { values, entries, has_list, ..Set::default() }))
        };
        let sets = written.remove("set").map(table).into_iter().flatten().filter_map(read_set);
        let sets = sets.collect();
        Self { name: name.into(), sets, values: written, commentary, remarks: Vec::new() }
    }

    /// The entry of a rule, or a new one for a name, which takes the place and keys of `replaces`.
    pub fn entry(&mut self, key: Key, replaces: &[RuleId]) -> &mut Entry {
        let (set, name, stage) = match key {
            Key::Rule((set, index)) => {
                return &mut self.sets.entry(set).or_default().entries[index];
            }
            Key::Name { set, name, stage } => (set, name, stage),
        };
        let (mut values, mut comments) = (Table::new(), Comments::default());
        for &(set, index) in replaces {
            let set = self.sets.entry(set).or_default();
            values.extend(set.entries[index].values.clone());
            let Comments { above, beside, below } =
                std::mem::take(&mut set.entries[index].comments);
            comments.above.extend(above);
            comments.beside.extend(beside);
            comments.below.extend(below);
            set.dropped.insert(index);
        }
        values.retain(|key, _| !PICKS.contains(&key) && key != "stage");
        values.insert("name".into(), name.into());
        values.extend(stage.map(|stage| ("stage".into(), stage.name().into())));
        let entry = Entry { values, remarks: Vec::new(), comments };
        self.sets.entry(set).or_default().entries.push_mut(entry)
    }

    pub fn text(&self) -> String {
        let head = format!("layout.{}", self.name.to_toml_key());
        let mut values = self.values.clone();
        let places = values.remove("places");
        // A table that was pasted has the remarks among its comments.
        let mut remarks = Vec::from_iter(self.remarks.iter().map(|it| comment(it)));
        remarks.retain(|remark| !self.commentary.of(&[]).above.contains(remark));
        let mut text: String = remarks.into_iter().map(|remark| remark + "\n").collect();
        text += &self.table(&head, &[], &values);
        if let Some(Value::Table(places)) = places {
            text += &format!("\n{}", self.table(&head, &["places"], &places));
        }
        for (number, set) in &self.sets {
            let number = &number.to_string();
            text += &format!("\n{}", self.table(&head, &["set", number], &set.values));
            let kept = set.entries.iter().enumerate().filter(|(at, _)| !set.dropped.contains(at));
            let mut entries: Vec<_> = kept.map(|(_, entry)| entry).collect();
            entries.sort_by_key(|entry| {
                let slot = entry.values.get("slot").and_then(Value::as_integer);
                (slot.is_none(), entry.values.contains_key("dynamic"), slot)
            });
            let line = |Entry { values, remarks, comments }: &&Entry| {
                let mut comments = comments.clone();
                let is_new = |it: &&String| !comments.beside.iter().any(|own| own.contains(*it));
                let new = Vec::from_iter(remarks.iter().filter(is_new).map(String::as_str));
                comments.beside.extend((!new.is_empty()).then(|| comment(&new.join("; "))));
                commented("  ", &format!("{},", inline(values)), &comments)
            };
            let comments = self.commentary.of(&["set", number, "bindings"]);
            if !entries.is_empty() || set.has_list {
                text += &commented("", "bindings = [", &comments);
                text += &format!("{}]\n", String::from_iter(entries.iter().map(line)));
            }
        }
        text
    }

    /// The header and the keys of the table at `path` inside the layout.
    fn table(&self, head: &str, path: &[&str], values: &Table) -> String {
        let header = format!("[{}]", [&[head], path].concat().join("."));
        let mut text = commented("", &header, &self.commentary.of(path));
        for (key, mut pair) in pairs(values) {
            if let Some(list) = self.commentary.varyings.as_ref().filter(|_| key == "varyings") {
                pair = format!("varyings = {list}");
            }
            text += &commented("", &pair, &self.commentary.of(&[path, &[key]].concat()));
        }
        text
    }
}

fn commented(indent: &str, line: &str, Comments { above, beside, below }: &Comments) -> String {
    let line = beside.iter().fold(line.to_owned(), |line, comment| format!("{line}  {comment}"));
    above.iter().chain([&line]).chain(below).map(|line| format!("{indent}{line}\n")).collect()
}

/// A TOML comment. Control characters are replaced, so that a user's name cannot end the line.
fn comment(text: &str) -> String {
    format!("# {}", text.replace(char::is_control, " "))
}

/// Each key, and its line.
fn pairs(table: &Table) -> impl Iterator<Item = (&str, String)> {
    let mut pairs: Vec<_> = table.iter().collect();
    pairs.sort_by_key(|(key, _)| FIRST_KEYS.iter().position(|it| it == key).unwrap_or(usize::MAX));
    pairs.into_iter().map(|(key, value)| {
        let value = value.as_table().map_or_else(|| value.to_string(), inline);
        (key.as_str(), format!("{} = {value}", key.to_toml_key()))
    })
}

fn inline(table: &Table) -> String {
    format!("{{ {} }}", Vec::from_iter(pairs(table).map(|(_, pair)| pair)).join(", "))
}
