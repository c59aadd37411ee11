//! From names to an output's blobs, or to a message that says what was near.

use bake_interface::Target;

use crate::Error;
use crate::format::index::{Axis, EntryPoint, State, named_choices};

/// The most names that a message offers.
const OFFERED: usize = 5;

pub fn find(
    entries: &[EntryPoint<u32>],
    name: &str,
    entry: &str,
    variant: &[(&str, &str)],
    target: Target,
) -> Result<[u32; 2], Error> {
    let not_found = |message| Error::NotFound { message };
    let found = entry_point(entries, name, entry)?;
    let number = variant_number(name, &found.axes, variant).map_err(not_found)?;
    let Some(outputs) = found.targets.iter().find(|outputs| outputs.target == target.name()) else {
        let has = nearest(target.name(), found.targets.iter().map(|outputs| &*outputs.target));
        return Err(not_found(format!("{name} was not baked for {target}; it has {has}")));
    };
    let described = || {
        let values = named_choices(&found.axes, number).into_iter();
        values
            .fold(format!("{name}:{entry}"), |text, (axis, value)| format!("{text} {axis}={value}"))
    };
    let place = outputs.variants.binary_search_by_key(&number, |&(variant, _)| variant);
    match place.map(|place| outputs.variants[place].1) {
        Ok(State::Baked { code, reflection } | State::Outdated { code, reflection }) => {
            Ok([code, reflection])
        }
        Ok(State::Failed) => Err(Error::NotBaked {
            message: format!("{} failed to bake for {target}; run `bake` to see why", described()),
        }),
        Ok(State::Skipped) => Err(Error::NotBaked {
            message: format!("{} was skipped, as unsupported on {target}", described()),
        }),
        Err(_) => Err(not_found(format!("{} is excluded in bake.toml", described()))),
    }
}

fn entry_point<'a>(
    entries: &'a [EntryPoint<u32>],
    name: &str,
    entry: &str,
) -> Result<&'a EntryPoint<u32>, Error> {
    let start = entries.partition_point(|other| other.name.as_str() < name);
    let named = entries[start..].iter().take_while(|other| other.name == name);
    if named.clone().next().is_none() {
        let has = nearest(name, entries.iter().map(|other| &*other.name));
        let message = format!("the cache has no shader {name}; it has {has}");
        return Err(Error::NotFound { message });
    }
    named.clone().find(|other| other.entry == entry).ok_or_else(|| {
        if named.clone().any(|other| other.entry.is_empty()) {
            let message = format!("{name} failed to bake; run `bake` to see why");
            return Error::NotBaked { message };
        }
        let has = nearest(entry, named.map(|other| &*other.entry));
        Error::NotFound { message: format!("{name} has no entry point {entry}; it has {has}") }
    })
}

fn variant_number(name: &str, axes: &[Axis], variant: &[(&str, &str)]) -> Result<u32, String> {
    let mut chosen = vec![None; axes.len()];
    for &(axis, value) in variant {
        let Some(place) = axes.iter().position(|other| other.name == axis) else {
            let has = nearest(axis, axes.iter().map(|other| &*other.name));
            return Err(format!("{name} has no axis {axis}; it has {has}"));
        };
        let values = &axes[place].values;
        let position = |value: &str| values.iter().position(|other| other == value);
        let as_bool = || position(if value.parse().ok()? { "1" } else { "0" });
        let Some(choice) = position(value).or_else(as_bool) else {
            let has = nearest(value, values.iter().map(String::as_str));
            return Err(format!("{name}'s axis {axis} has no value {value}; it has {has}"));
        };
        if chosen[place].replace(choice).is_some_and(|earlier| earlier != choice) {
            return Err(format!("{name}'s axis {axis} was given two values"));
        }
    }
    let digits = axes.iter().zip(chosen).rev();
    Ok(digits.fold(0, |number, (axis, choice)| {
        number * axis.values.len() as u32 + choice.unwrap_or(0) as u32
    }))
}

/// The few candidates most like `wanted`, as text.
fn nearest<'a>(wanted: &str, candidates: impl Iterator<Item = &'a str>) -> String {
    let mut candidates: Vec<_> = candidates.collect();
    candidates.dedup();
    candidates
        .sort_by_cached_key(|name| (!name.ends_with(wanted), strsim::levenshtein(wanted, name)));
    match candidates.len() {
        0 => "none".into(),
        1..=OFFERED => candidates.join(", "),
        count => format!("{} and {} more", candidates[..OFFERED].join(", "), count - OFFERED),
    }
}
