//! The section of an index that holds only some of the project's variants, and the requests for more.
//!
//! ```text
//! "part"       = postcard(Partial)
//! NAME.request = lines of the use log                written as NAME.draft, and then renamed
//! ```

// The writer re-exports these types for bake alone.
#![allow(missing_docs)]

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::index::{Axis, VariantNumber};

/// The extension of a file in which a game asks for variants.
pub const REQUEST: &str = "request";
/// The extension of such a file while it is written.
pub const REQUEST_DRAFT: &str = "draft";

/// A variant that such an index lacks is not baked yet, unless it is excluded.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Partial {
    /// `None` unless `bake watch --on-demand` wrote the index.
    pub watcher: Option<WatcherMark>,
    /// By shader name and entry point.
    pub exclusions: BTreeMap<(String, String), Vec<Exclusion>>,
    pub causes: Vec<Cause>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WatcherMark {
    /// A game that sees a new one tells the watcher again which variants it uses.
    pub id: u64,
    /// How often it has taken requests. A game that waits thus sees a new index even if no output is new.
    pub answers: u64,
}

/// One rule of `exclude`. Each of its axes has the values that match.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exclusion {
    pub when: Vec<Axis>,
    pub unless: Vec<Axis>,
}

/// The variants of an entry point that one of the index's errors is about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cause {
    /// An index into the errors.
    pub error: usize,
    pub name: String,
    /// `None` for a shader that failed before its entry points were known.
    pub entry: Option<String>,
    /// Sorted.
    pub variants: Vec<VariantNumber>,
}

impl Exclusion {
    pub fn excludes(&self, variant: &[(&str, &str)]) -> bool {
        let matches = |Axis { name, values }: &Axis| {
            values.iter().any(|value| variant.contains(&(name, value)))
        };
        let is_excused = !self.unless.is_empty() && self.unless.iter().all(matches);
        self.when.iter().all(matches) && !is_excused
    }
}

impl Cause {
    pub fn is_about(&self, name: &str, entry: &str, variant: VariantNumber) -> bool {
        let is_listed =
            |own: &String| own == entry && self.variants.binary_search(&variant).is_ok();
        self.name == name && self.entry.as_ref().is_none_or(is_listed)
    }
}
