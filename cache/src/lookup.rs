//! Turns axis names and values into a variant's number, and words the errors of a look-up.

use bake_interface::Target;

use crate::Error;
use crate::format::index::{Axis, VariantNumber, named_choices, variant_number};
use crate::used::{Use, UseLog};

/// The most names that an error message suggests.
const MAX_NAMES: usize = 5;

pub struct Query<'a> {
    pub name: &'a str,
    pub entry: &'a str,
    pub variant: &'a [(&'a str, &'a str)],
    pub target: Target,
    pub log: Option<&'a UseLog>,
}

impl Query<'_> {
    /// The variant's number. It is logged even if it then proves missing, so that the log of a game
    /// with a trimmed archive says what to add.
    pub fn number<S: AsRef<str>>(&self, axes: &[Axis<S>]) -> Result<VariantNumber, Error> {
        let number = number_of(self.name, axes, self.variant)
            .map_err(|message| Error::NotFound { message })?;
        if let Some(log) = self.log {
            log.note(Use::new(self.name, self.entry, named_choices(axes, number)))?;
        }
        Ok(number)
    }

    /// The error for a missing entry point. `known` lists all those in the cache or archive.
    pub fn no_entry(&self, source: &str, known: Vec<(&str, &str)>) -> Error {
        let Self { name, entry, .. } = *self;
        let entries = known.iter().filter(|known| known.0 == name).map(|known| known.1);
        let message = if entries.clone().any(str::is_empty) {
            let message = format!("{name} failed to bake; run `bake` to see why");
            return Error::NotBaked { message };
        } else if entries.clone().next().is_some() {
            format!("{name} has no entry point {entry}; it has {}", nearest(entry, entries))
        } else {
            let has = nearest(name, known.iter().map(|known| known.0));
            format!("the {source} has no shader {name}; it has {has}")
        };
        Error::NotFound { message }
    }

    pub fn no_target<'a>(&self, targets: impl Iterator<Item = &'a str>) -> Error {
        let Self { name, target, .. } = *self;
        let has = nearest(target.name(), targets);
        Error::NotFound { message: format!("{name} was not baked for {target}; it has {has}") }
    }

    pub fn described<S: AsRef<str>>(&self, axes: &[Axis<S>], number: VariantNumber) -> String {
        let values = named_choices(axes, number).into_iter();
        let values: String = values.map(|(axis, value)| format!(" {axis}={value}")).collect();
        format!("{}:{}{values}", self.name, self.entry)
    }

    pub fn failed(&self, output: String) -> Error {
        let message = format!("{output} failed to bake for {}; run `bake` to see why", self.target);
        Error::NotBaked { message }
    }

    pub fn skipped(&self, output: String) -> Error {
        Error::NotBaked {
            message: format!("{output} was skipped, as unsupported on {}", self.target),
        }
    }
}

fn number_of<S: AsRef<str>>(
    name: &str,
    axes: &[Axis<S>],
    variant: &[(&str, &str)],
) -> Result<VariantNumber, String> {
    let mut chosen = vec![None; axes.len()];
    for &(axis, value) in variant {
        let Some(place) = axes.iter().position(|other| other.name.as_ref() == axis) else {
            let has = nearest(axis, axes.iter().map(|other| other.name.as_ref()));
            return Err(format!("{name} has no axis {axis}; it has {has}"));
        };
        let Some(choice) = axes[place].choice(value) else {
            let has = nearest(value, axes[place].values.iter().map(S::as_ref));
            return Err(format!("{name}'s axis {axis} has no value {value}; it has {has}"));
        };
        if chosen[place].replace(choice).is_some_and(|earlier| earlier != choice) {
            return Err(format!("{name}'s axis {axis} was given two values"));
        }
    }
    Ok(variant_number(axes, chosen.into_iter().map(|choice| choice.unwrap_or(0))))
}

/// The few candidates most like `wanted`, as text.
fn nearest<'a>(wanted: &str, candidates: impl Iterator<Item = &'a str>) -> String {
    let mut candidates: Vec<_> = candidates.collect();
    candidates.dedup();
    candidates
        .sort_by_cached_key(|name| (!name.ends_with(wanted), strsim::levenshtein(wanted, name)));
    match candidates.len() {
        0 => "none".into(),
        1..=MAX_NAMES => candidates.join(", "),
        count => format!("{} and {} more", candidates[..MAX_NAMES].join(", "), count - MAX_NAMES),
    }
}
