//! From a list of permutations to `defines`, `variants` and `exclude`.

use indexmap::{IndexMap, IndexSet};
use toml_writer::ToTomlValue;

use super::draft::{Key, inline_table};
use super::holes;

/// As many as one of bake's shaders may have.
pub const MAX_VARIANTS: usize = 1 << 18;

/// Each macro's text.
pub type Defines = IndexMap<String, String>;

/// A macro's values. `None` leaves it undefined.
type Values<'a> = IndexSet<Option<&'a str>>;

#[derive(Clone, Default)]
pub struct Axes {
    /// The macros that are the same in every permutation.
    pub fixed: Defines,
    /// The other macros.
    pub names: Vec<String>,
    /// How many rules `exclude` has.
    pub rules: usize,
    /// `variants` and `exclude`, or `switches`.
    pub keys: Vec<Key>,
}

/// The order of an axis's values, of which the first is its default.
#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    AsGiven,
    /// A parallel build's order is chance.
    Sorted,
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

pub fn defines_key(defines: &Defines) -> Option<Key> {
    let pairs = defines.iter().map(|(name, text)| (name, value(Some(text))));
    (!defines.is_empty()).then(|| Key::table("defines", pairs))
}

pub fn values<'a>(permutations: &[&'a Defines]) -> IndexMap<&'a str, Values<'a>> {
    let mut all = IndexMap::<&str, (Values, usize)>::new();
    for (index, defines) in permutations.iter().enumerate() {
        for (name, text) in *defines {
            let (values, count) = all.entry(name).or_default();
            values.extend((*count < index).then_some(None).into_iter().chain([Some(&**text)]));
            *count += 1;
        }
    }
    let ended = all.into_iter().map(|(name, (mut values, count))| {
        values.extend((count < permutations.len()).then_some(None));
        (name, values)
    });
    ended.collect()
}

/// An undefined macro's label is 0 as well, so no axis can have both.
pub fn has_two_zeros(values: &Values) -> bool {
    values.contains(&None) && values.contains(&Some("0"))
}

impl Axes {
    /// What gives just these permutations, unless no one block can.
    pub fn of(permutations: &[&Defines], order: Order) -> Option<Self> {
        let (fixed, mut axes): (Vec<_>, Vec<_>) =
            values(permutations).into_iter().partition(|(_, values)| values.len() == 1);
        let count = axes.iter().fold(1, |count, (_, values)| values.len().saturating_mul(count));
        if count > MAX_VARIANTS || axes.iter().any(|(_, values)| has_two_zeros(values)) {
            return None;
        }
        for (_, values) in axes.iter_mut().filter(|_| order == Order::Sorted) {
            values.sort_by_cached_key(|it| it.map(|text| (text.parse::<i64>().ok(), text)));
        }
        let row = |defines: &&Defines| {
            let index = |(name, values): &(&str, Values)| {
                values.get_index_of(&defines.get(*name).map(String::as_str))
            };
            Vec::from_iter(axes.iter().filter_map(index))
        };
        let sizes = Vec::from_iter(axes.iter().map(|(_, values)| values.len()));
        let rules = holes::find(permutations.iter().map(row).collect(), &sizes)?;

        let spelt = Vec::from_iter(axes.iter().map(|(name, values)| (*name, spell(values))));
        let rule = |rule: &holes::Rule| {
            let conditions = spelt.iter().zip(rule).filter(|(_, has)| has.contains(&false));
            inline_table(conditions.map(|((name, values), has)| {
                let named = values.iter().zip(has).filter(|(_, has)| **has);
                match &Vec::from_iter(named.map(|(value, _)| value.clone()))[..] {
                    [one] => (name, one.clone()),
                    many => (name, format!("[{}]", many.join(", "))),
                }
            }))
        };
        let lists = spelt.iter().map(|(name, values)| (name, format!("[{}]", values.join(", "))));
        let exclude = Key::list("exclude", rules.iter().map(rule));
        let keys = [
            (!axes.is_empty()).then(|| Key::table("variants", lists)),
            (!rules.is_empty()).then_some(exclude),
        ];
        let fixed = fixed.iter().filter_map(|(name, it)| Some(((*name).into(), it[0]?.into())));
        Some(Self {
            fixed: fixed.collect(),
            rules: rules.len(),
            names: axes.iter().map(|(name, _)| (*name).into()).collect(),
            keys: keys.into_iter().flatten().collect(),
        })
    }
}

/// A switch reads better as `[false, true]` than as `[false, 1]`.
fn spell(values: &Values) -> Vec<String> {
    let is_switch = values.iter().all(|it| matches!(it, None | Some("1")));
    values.iter().map(|&it| if is_switch { it.is_some().to_string() } else { value(it) }).collect()
}
