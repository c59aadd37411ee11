//! The variants that games' logs name.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::PathBuf;

use bake_cache::write::{Axis, Use, VariantNumber};
use indexmap::IndexMap;

use crate::config::{MAX_LISTED, Pattern, Space};
use crate::files;
use crate::report::{Message, label};

#[derive(Default)]
pub struct Used {
    pub logs: Vec<PathBuf>,
    /// Each distinct line, and the file and line where it first stands.
    lines: IndexMap<Use, String>,
    /// Indices into `lines`, by shader name.
    by_name: HashMap<String, Vec<usize>>,
}

/// What the logs say of one entry point.
#[derive(Default)]
pub struct Named {
    pub variants: BTreeSet<VariantNumber>,
    /// The indices of the lines that name one of them.
    pub lines: Vec<usize>,
}

impl Used {
    pub fn read(logs: &[PathBuf]) -> Result<Self, Box<Message>> {
        let mut used = Self { logs: logs.into(), ..Self::default() };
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
            let used: Use =
                serde_json::from_str(line).map_err(|error| unreadable(log, number, error))?;
            if !self.lines.contains_key(&used) {
                self.by_name.entry(used.name.clone()).or_default().push(self.lines.len());
                self.lines.insert(used, format!("{log}:{number}"));
            }
        }
        Ok(())
    }

    /// Each distinct line, and where it stands.
    pub fn lines(&self) -> impl ExactSizeIterator<Item = (&Use, &String)> {
        self.lines.iter()
    }

    /// With no `entry`, this takes the lines of all the shader's. An axis that is newer than a line
    /// keeps all its values, so the error is the place of a line that makes too many variants.
    pub fn named(&self, name: &str, entry: Option<&str>, space: &Space) -> Result<Named, &str> {
        let (mut named, mut is_matched) = (Named::default(), HashMap::new());
        for &line in self.by_name.get(name).into_iter().flatten() {
            let (used, place) = self.lines.get_index(line).expect("it was added");
            let is_own = entry.is_none_or(|entry| entry == used.entry);
            let Some(pattern) = is_own.then(|| pattern(&space.axes, used)).flatten() else {
                continue;
            };
            if !is_matched.contains_key(&pattern) {
                let variants = space.list(&pattern).ok_or(&**place)?;
                is_matched.insert(pattern.clone(), !variants.is_empty());
                named.variants.extend(variants);
            }
            if named.variants.len() > MAX_LISTED {
                return Err(place);
            }
            named.lines.extend(is_matched[&pattern].then_some(line));
        }
        Ok(named)
    }

    /// A message for each line that is not among `matched`.
    pub fn stale(&self, matched: &BTreeSet<usize>) -> Vec<Message> {
        let stale = self.lines.iter().enumerate().filter(|(line, _)| !matched.contains(line));
        stale.map(|(_, (used, line))| names_nothing(used, line)).collect()
    }
}

/// The line's choice for each axis that it gives, unless one is no longer there.
fn pattern(axes: &[Axis], used: &Use) -> Option<Pattern> {
    let choice = |axis: &Axis| match used.variant.get(&axis.name) {
        Some(value) => axis.choice(value).map(Some),
        None => Some(None),
    };
    axes.iter().map(choice).collect()
}

fn unreadable(log: &str, line: usize, error: serde_json::Error) -> Message {
    let help = r#"remove it, or write it as {"name":"pbr","entry":"main","variant":{"FOG":"1"}}"#;
    let fault = "is not a line from `Library::record_use`";
    Message::error(format!("{log}:{line} {fault}: {error}")).with_help(help)
}

fn names_nothing(Use { name, entry, variant }: &Use, line: &str) -> Message {
    let label = label(name, entry, variant);
    Message::error(format!("{line} names {label}, which is not among the outputs"))
        .with_help("if it was renamed, record a new log")
}
