//! From a list of permutations to `defines`, `variants` and `exclude`.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};
use toml_writer::ToTomlValue;

use crate::init::draft::{Key, inline_table};

/// Beyond this many, a list of holes is no longer fit to read.
const MAX_HOLES: usize = 64;

/// Each macro's text.
pub type Defines = IndexMap<String, String>;

pub fn define(word: &str) -> (String, String) {
    let (name, value) = word.split_once('=').unwrap_or((word, "1"));
    (name.into(), value.into())
}

/// A macro's value as TOML.
pub fn value(text: Option<&str>) -> String {
    let is_number = |text: &str| text.parse::<i64>().is_ok_and(|it| it.to_string() == text);
    match text {
        None => "false".into(),
        Some(text) if is_number(text) => text.into(),
        Some(text) => text.to_toml_value(),
    }
}

/// The keys that give just these permutations, unless no one block can.
pub fn keys<'a>(permutations: &[&'a Defines]) -> Option<Vec<Key>> {
    let names = IndexSet::<&String>::from_iter(permutations.iter().flat_map(|it| it.keys()));
    let of =
        |name| IndexSet::from_iter(permutations.iter().map(|it| it.get(name).map(String::as_str)));
    let (fixed, axes): (Vec<(_, IndexSet<_>)>, Vec<_>) =
        names.into_iter().map(|name| (name, of(name))).partition(|(_, values)| values.len() == 1);
    // An undefined macro's label is 0 as well.
    if axes.iter().any(|(_, values)| values.contains(&None) && values.contains(&Some("0"))) {
        return None;
    }
    let row = |defines: &&'a Defines| {
        Vec::from_iter(axes.iter().map(|(name, _)| defines.get(*name).map(String::as_str)))
    };
    let present = HashSet::<_>::from_iter(permutations.iter().map(row));
    let mut all = vec![Vec::new()];
    for (_, values) in &axes {
        let longer =
            |row: &Vec<_>| Vec::from_iter(values.iter().map(|&it| [row, &[it][..]].concat()));
        all = all.iter().flat_map(longer).collect();
        if all.len() > present.len() + MAX_HOLES {
            return None;
        }
    }
    let hole =
        |row: Vec<_>| inline_table(axes.iter().zip(row).map(|(axis, it)| (axis.0, value(it))));
    let holes = Vec::from_iter(all.into_iter().filter(|row| !present.contains(row)).map(hole));
    let list = |items: Vec<String>| format!("[{}]", items.join(", "));

    let fixed = Vec::from_iter(fixed.iter().map(|(name, values)| (name, value(values[0]))));
    let lists =
        axes.iter().map(|(name, values)| (name, list(values.iter().copied().map(value).collect())));
    let keys = [
        (!fixed.is_empty()).then(|| Key::table("defines", fixed)),
        (!axes.is_empty()).then(|| Key::table("variants", lists)),
        (!holes.is_empty()).then(|| Key { name: "exclude", value: list(holes), why: "" }),
    ];
    Some(keys.into_iter().flatten().collect())
}
