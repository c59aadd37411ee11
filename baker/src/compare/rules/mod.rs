//! The differences between two shaders, and which of them break a host.
//!
//! The host is one that served the old code. A difference breaks it if the new code asks for
//! something that the old did not, or no longer gives something that the old did.

mod buffers;
mod fixes;
mod leaves;
mod members;
mod needs;
mod resources;
mod stage;
mod varyings;
mod views;

use bake_interface::contract::EntryPoint;
use bake_interface::{Language, Target};
use serde::Serialize;

pub use self::fixes::Fix;
use super::code::Code;
use super::outputs::Output;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    EntryPoint,
    Binding,
    Resource,
    Member,
    Constant,
    VertexInput,
    Varying,
    RenderTarget,
    RootSignature,
    Stage,
    Version,
    Feature,
    Precision,
    Unchecked,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Difference {
    pub breaks: bool,
    pub kind: Kind,
    pub fix: Option<Fix>,
    pub message: String,
}

impl Kind {
    fn breaking(self, message: impl Into<String>) -> Difference {
        self.breaking_if(true, message)
    }

    fn harmless(self, message: impl Into<String>) -> Difference {
        self.breaking_if(false, message)
    }

    fn breaking_if(self, breaks: bool, message: impl Into<String>) -> Difference {
        Difference { breaks, kind: self, fix: None, message: message.into() }
    }
}

impl Difference {
    fn fixed_by(self, fix: impl Into<Option<Fix>>) -> Self {
        Self { fix: fix.into(), ..self }
    }
}

/// The two sides of a pair.
#[derive(Clone, Copy)]
pub struct Sides<'a> {
    pub old: &'a Code,
    pub new: &'a Code,
    pub output: &'a Output<'a>,
    /// The values of `--host-has`.
    pub host_has: &'a [String],
}

impl Sides<'_> {
    /// `entry` is an index into the old file's entry points, or `None` for all of them.
    pub fn differences(self, entry: Option<usize>) -> Vec<Difference> {
        let (old, new) = (&self.old.contract.entries, &self.new.contract.entries);
        let mut found = [needs::compare(self), stage::whole_files(self)].concat();
        for old_entry in entry.map_or(&old[..], |at| &old[at..=at]) {
            let is_one = entry.is_some() || old.len() == 1;
            let namesake = |name: &str| new.iter().find(|it| it.name == name);
            let only = new.first().filter(|_| is_one && new.len() == 1);
            let wanted = namesake(self.output.entry).filter(|_| entry.is_some());
            match only.or(wanted).or(namesake(&old_entry.name)) {
                Some(new_entry) => found.extend(self.of_entries(old_entry, new_entry)),
                None => found.push(stage::missing_export(&old_entry.name)),
            }
        }
        found.sort();
        found.dedup();
        found
    }

    fn of_entries(self, old: &EntryPoint, new: &EntryPoint) -> Vec<Difference> {
        let mut found = stage::entry_points(self, old, new);
        if old.stage == new.stage {
            found.extend(resources::compare(self, &old.bindings, &new.bindings));
            found.extend(varyings::compare(self, old, new));
        }
        found
    }

    fn is_dxil(self) -> bool {
        self.output.target == Target::Dxil
    }

    fn is_hlsl(self) -> bool {
        self.output.shader.language == Some(Language::Hlsl)
    }
}

/// Of the alias that fits best.
fn fewest(choices: impl Iterator<Item = Vec<Difference>>) -> Option<Vec<Difference>> {
    /// A hostile file could have any number.
    const MOST_ALIASES: usize = 64;
    let cost = |found: &Vec<Difference>| (found.iter().filter(|it| it.breaks).count(), found.len());
    choices.take(MOST_ALIASES).min_by_key(cost)
}
