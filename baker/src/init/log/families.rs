//! Folds the commands that differ only in their macros into the variants of one shader.

use std::collections::{BTreeMap, HashMap, HashSet};

use bake_interface::Language;
use indexmap::IndexMap;
use toml_writer::ToTomlValue;

use super::compiles::{Compile, Recipe};
use crate::init::axes::{self, Axes, Defines, Order};
use crate::init::draft::{Key, list};

/// The name of the one axis whose values list macros.
pub const SWITCH: &str = "FEATURES";

/// The variants of one entry point, for one target. There is at least one.
#[derive(Clone)]
pub struct Family {
    pub compiles: Vec<Compile>,
    pub axes: Axes,
}

impl Family {
    pub fn alone(compile: Compile) -> Self {
        let axes = Axes { fixed: compile.defines.clone(), ..Axes::default() };
        Self { compiles: vec![Compile { switch: None, ..compile }], axes }
    }

    /// With one switch, such as `["", "FOG", "FOG SKIN"]`, if each macro that varies is 1 or undefined.
    pub fn switched(compiles: &[Compile]) -> Option<Self> {
        let mut values = axes::values(&Vec::from_iter(compiles.iter().map(|it| &it.defines)));
        let fixed = values.extract_if(.., |_, values| values.len() == 1);
        let fixed =
            Defines::from_iter(fixed.filter_map(|(name, it)| Some((name.into(), it[0]?.into()))));
        if values.is_empty() || !values.values().flatten().all(|it| matches!(it, None | Some("1")))
        {
            return None;
        }
        let defined = |compile: &Compile| {
            let names = compile.defines.keys().filter(|name| !fixed.contains_key(*name));
            Vec::from_iter(names.map(String::as_str)).join(" ")
        };
        let mut texts = Vec::from_iter(compiles.iter().map(defined));
        let labelled = |(compile, text): (&Compile, &String)| Compile {
            switch: Some(text.replace(' ', "_")),
            ..compile.clone()
        };
        let compiles = Vec::from_iter(compiles.iter().zip(&texts).map(labelled));
        texts.sort();
        let keys = vec![Key::table(
            "switches",
            [(SWITCH, list(texts.iter().map(|it| it.to_toml_value())))],
        )];
        let names = values.keys().map(|&name| name.into()).collect();
        let are_distinct =
            HashSet::<_>::from_iter(compiles.iter().map(|it| &it.switch)).len() == compiles.len();
        are_distinct.then(|| Self { compiles, axes: Axes { fixed, names, rules: 0, keys } })
    }

    pub fn recipe(&self) -> &Recipe {
        &self.compiles[0].recipe
    }

    /// Each axis and its value, as file names spell them.
    pub fn variant<'a>(&'a self, compile: &'a Compile) -> Vec<(&'a str, &'a str)> {
        let label = |name: &'a String| (&**name, compile.defines.get(name).map_or("0", |it| &**it));
        match &compile.switch {
            Some(value) => vec![(SWITCH, value)],
            None => self.axes.names.iter().map(label).collect(),
        }
    }
}

/// With `keeps_names`, each command that names its output stays alone.
pub fn fold(compiles: Vec<Compile>, keeps_names: bool) -> Vec<Family> {
    let mut compiles = without_repeats(compiles);
    forget_scratch_files(&mut compiles);
    let mut compiles = without_repeats(compiles);
    // A parallel build's order is chance.
    compiles.sort_by(|a, b| (&a.recipe.source, &a.file).cmp(&(&b.recipe.source, &b.file)));

    let (mut alike, mut copies) = (IndexMap::<_, Vec<_>>::new(), HashMap::new());
    for compile in compiles {
        // The same variant in a second file is a second shader.
        let copy = copies.entry((compile.recipe.clone(), macros(&compile))).or_insert(0);
        *copy += 1;
        let file = compile.file.clone().filter(|_| keeps_names);
        alike.entry((compile.recipe.clone(), *copy, file)).or_default().push(compile);
    }
    alike.into_values().flat_map(with_axes).collect()
}

fn macros(compile: &Compile) -> BTreeMap<String, String> {
    compile.defines.clone().into_iter().collect()
}

/// ninja prints a failed command twice, and a log may hold several builds.
fn without_repeats(mut compiles: Vec<Compile>) -> Vec<Compile> {
    let mut seen = HashSet::new();
    compiles.retain(|it| seen.insert((it.recipe.clone(), macros(it), it.file.clone())));
    compiles
}

/// A file that several commands write, such as `tmp.spv`, is no shader's name.
fn forget_scratch_files(compiles: &mut [Compile]) {
    let mut writers = HashMap::<String, usize>::new();
    for file in compiles.iter().filter_map(|it| it.file.clone()) {
        *writers.entry(file).or_default() += 1;
    }
    compiles.iter_mut().for_each(|it| _ = it.file.take_if(|file| writers[file] > 1));
}

fn with_axes(mut compiles: Vec<Compile>) -> Vec<Family> {
    let values = axes::values(&Vec::from_iter(compiles.iter().map(|it| &it.defines)));
    let named = |has: &dyn Fn(&_) -> bool| {
        HashSet::<String>::from_iter(values.iter().filter(|it| has(it.1)).map(|it| (*it.0).into()))
    };
    let ambiguous = named(&|it| axes::has_two_zeros(it));
    if !ambiguous.is_empty() {
        let mut parts = IndexMap::<Vec<_>, Vec<_>>::new();
        for compile in compiles {
            let defined = macros(&compile).into_keys().filter(|name| ambiguous.contains(name));
            parts.entry(defined.collect()).or_default().push(compile);
        }
        return parts.into_values().flat_map(with_axes).collect();
    }
    // glslang's `-DFOG` has no text, which would leave the variant without a label.
    let switches = named(&|it| it.len() == 2 && it.contains(&None) && it.contains(&Some("")));
    for compile in compiles.iter_mut().filter(|it| it.recipe.language == Language::Glsl) {
        let switched = compile.defines.iter_mut().filter(|(name, _)| switches.contains(*name));
        switched.for_each(|(_, text)| *text = "1".into());
    }
    match Axes::of(&Vec::from_iter(compiles.iter().map(|it| &it.defines)), Order::Sorted) {
        Some(axes) => vec![Family { compiles, axes }],
        None if let Some(family) = Family::switched(&compiles) => vec![family],
        None => compiles.into_iter().map(Family::alone).collect(),
    }
}
