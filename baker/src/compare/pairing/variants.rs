//! Reads a variant from the words of a file's path, such as `pbr_SKINNED_QUALITY=2`.

use std::cmp::Reverse;

use bake_cache::write::Axis;

use super::words::{joined, take};

/// The words of a path that the shader's own name has not explained.
pub struct Rest {
    /// Those of the file's name.
    pub own: Vec<String>,
    /// Those of its folders and its extension, which need not mean anything.
    pub around: Vec<String>,
}

pub struct Choice<'a> {
    pub values: Vec<&'a str>,
    /// Whether a value is not spelt out: a flag that is not named, or a number with no axis.
    pub is_assumed: bool,
}

impl Rest {
    fn take(&mut self, wanted: &str) -> bool {
        take(&mut self.own, wanted) || take(&mut self.around, wanted)
    }
}

/// Takes the variant's words from `rest`. `None` if they leave an axis open.
pub fn choose<'a>(axes: &'a [Axis], rest: &mut Rest) -> Option<Choice<'a>> {
    // `FOG_HEIGHT` goes before `FOG`, which would take half of its name.
    let mut order = Vec::from_iter(0..axes.len());
    order.sort_by_key(|&at| Reverse(axes[at].name.len()));
    let mut chosen = vec![None; axes.len()];
    for &at in &order {
        chosen[at] = by_name(&axes[at], rest);
    }
    let open = Vec::from_iter(order.into_iter().filter(|&at| chosen[at].is_none()));
    let mut is_assumed = false;
    for &at in &open {
        let is_shared = |value: &str| {
            let mut others = open.iter().filter(|&&other| other != at).map(|&it| &axes[it].values);
            others.any(|values| values.iter().any(|other| joined(other) == joined(value)))
        };
        // A number alone may be the index of a permutation, so it counts only for a lone axis.
        let is_telling = |value: &str| !is_shared(value) && (axes.len() == 1 || !is_number(value));
        chosen[at] = value_of(&axes[at], |it| is_telling(it) && rest.take(&joined(it)));
        is_assumed |= chosen[at].is_some_and(is_number);
    }
    let value = |(axis, chosen): (&'a Axis, Option<&'a str>)| match (chosen, &axis.values[..]) {
        (Some(value), _) => Some(value),
        (None, [only]) => Some(only.as_str()),
        // Engines name a flag only when it is on. A word that is left over might be its name.
        (None, _) if is_flag(axis) && rest.own.is_empty() => {
            is_assumed = true;
            Some("0")
        }
        (None, values) if values.iter().any(String::is_empty) && rest.own.is_empty() => {
            is_assumed = true;
            Some("")
        }
        _ => None,
    };
    let values = axes.iter().zip(chosen).map(value).collect::<Option<_>>()?;
    Some(Choice { values, is_assumed })
}

/// The variant that has these macros, in which a flag that is off may be left out.
pub fn of_macros<'a>(axes: &'a [Axis], macros: &[(String, String)]) -> Option<Vec<&'a str>> {
    let value = |axis: &'a Axis| match macros.iter().find(|(name, _)| *name == axis.name) {
        Some((_, value)) => axis.choice(value).map(|at| &*axis.values[at]),
        None => is_flag(axis).then_some("0"),
    };
    axes.iter().map(value).collect()
}

fn by_name<'a>(axis: &'a Axis, rest: &mut Rest) -> Option<&'a str> {
    let name = joined(&axis.name);
    let stated = value_of(axis, |value| rest.take(&format!("{name}{}", joined(value))));
    let spellings = [
        ("no", "", "0"),
        ("", "false", "0"),
        ("", "off", "0"),
        ("", "true", "1"),
        ("", "on", "1"),
        ("", "", "1"),
    ];
    stated.or_else(|| {
        let mut spellings = spellings.into_iter().filter(|_| is_flag(axis));
        let found =
            spellings.find(|(before, after, _)| rest.take(&format!("{before}{name}{after}")));
        found.map(|(.., value)| value)
    })
}

/// The longest value that `is_there` finds, unless another has the same words, as -1 and 1 do.
fn value_of(axis: &Axis, mut is_there: impl FnMut(&str) -> bool) -> Option<&str> {
    let mut values = Vec::from_iter(axis.values.iter().map(String::as_str));
    values.retain(|value| !value.is_empty());
    values.sort_by_key(|value| Reverse(value.len()));
    let found = values.iter().copied().find(|value| is_there(value))?;
    (values.iter().filter(|value| joined(value) == joined(found)).count() == 1).then_some(found)
}

fn is_flag(axis: &Axis) -> bool {
    axis.values.len() == 2 && axis.values.iter().all(|value| value == "0" || value == "1")
}

fn is_number(value: &str) -> bool {
    value.parse::<f64>().is_ok()
}
