//! Keeps only the variants that games' logs name.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::path::PathBuf;

use bake_cache::write::{Axis, EntryPoint, Hash, Use, choices};
use indexmap::IndexMap;

use crate::files;
use crate::report::{Message, label};

/// Each distinct line, and the file and line where it first stands.
#[derive(Default)]
pub struct Used(IndexMap<Use, String>);

impl Used {
    pub fn read(logs: &[PathBuf]) -> Result<Self, Box<Message>> {
        let mut used = Self::default();
        for log in logs {
            let name = log.display().to_string();
            let unread = |error| Message::error(format!("cannot read {name}: {error}"));
            used.add(&name, &fs::read(log).map_err(unread)?)?;
        }
        Ok(used)
    }

    pub fn add(&mut self, log: &str, bytes: &[u8]) -> Result<(), Box<Message>> {
        let text = files::text(bytes);
        for (line, number) in text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()) {
            let used: Use = serde_json::from_str(line).map_err(|error| {
let help = r#"remove it, or write it as {"name":"pbr","entry":"main","variant":{"FOG":"1"}}"#;
let fault = "is not a line from `Library::record_use`";
Message::error(format!("{log}:{number} {fault}: {error}")).with_help(help)
})?;
            self.0.entry(used).or_insert_with(|| format!("{log}:{number}"));
        }
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Drops every output that no line names, and gives a message for each line that names none.
    pub fn trim(&self, entries: &mut [EntryPoint<Hash>]) -> Vec<Message> {
        let mut by_entry = HashMap::<_, Vec<_>>::new();
        for (line, (used, _)) in self.0.iter().enumerate() {
            by_entry.entry((&*used.name, &*used.entry)).or_default().push((line, used));
        }
        let mut matched = HashSet::new();
        for EntryPoint { name, entry, axes, targets } in entries {
            // An axis that is newer than a line keeps all its values, so lines group by the axes that they give.
            let mut patterns = BTreeMap::<Vec<bool>, HashMap<Vec<usize>, Vec<usize>>>::new();
            for &(line, used) in by_entry.get(&(&**name, &**entry)).into_iter().flatten() {
                let given = axes.iter().map(|axis| used.variant.contains_key(&axis.name)).collect();
                if let Some(chosen) = chosen(axes, used) {
                    patterns.entry(given).or_default().entry(chosen).or_default().push(line);
                }
            }
            for list in targets {
                list.variants.retain(|&(variant, _)| {
                    let lines = patterns.iter().filter_map(|(given, lines)| {
                        let digits = choices(axes, variant).zip(given).filter(|(_, given)| **given);
                        lines.get(&Vec::from_iter(digits.map(|(digit, _)| digit)))
                    });
                    lines.flatten().map(|&line| matched.insert(line)).count() > 0
                });
            }
        }
        let stale = self.0.iter().enumerate().filter(|(line, _)| !matched.contains(line));
        stale.map(|(_, (used, line))| names_nothing(used, line)).collect()
    }
}

/// The line's choice for each axis that it gives, unless one is no longer there.
fn chosen(axes: &[Axis], used: &Use) -> Option<Vec<usize>> {
    let given = axes.iter().filter_map(|axis| Some((axis, used.variant.get(&axis.name)?)));
    given.map(|(axis, value)| axis.choice(value)).collect()
}

fn names_nothing(Use { name, entry, variant }: &Use, line: &str) -> Message {
    let label = label(name, entry, variant);
    Message::error(format!("{line} names {label}, which is not among the outputs"))
        .with_help("if it was renamed, record a new log")
}
