//! The keys that stand at the top of `bake.toml`, and that a shader may override.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use bake_interface::{Language, Target};
use bake_translator::keys::Kind::{Boolean, List, Map, Scalar, Text, Word};
use bake_translator::keys::{Choices, Key, Kind, Names, Values, flag, key, words};
use bake_translator::{LanguageInfo, Preset, PresetValue, Route, TargetInfo};
use indexmap::IndexSet;

use super::mistake::{Mistake, Result, Span};
use super::overrides::{Overrides, Stated};
use super::value::{Value, is_identifier, is_one_line};
use crate::metal::Sdk;

#[rustfmt::skip]
pub(super) const KEYS: &[Key] = &[
    key("targets", List(&TARGET), "The targets to bake for").default("['spirv', 'dxil', 'msl']"),
    key("preset", Word(|| words(PRESETS)), "Place resources as a host library requires").default("'none'"),
    key("include", List(&Text), "Folders searched, in order, after the including file's own"),
    flag("include_once", "Every file counts as if it began with #pragma once"),
    key("defines", DEFINES, "Macros: true is defined as 1, and false is left undefined"),
    flag("flip_y", "Negate Y before rasterising"),
];

const EACH_TARGET: &[Key] = &[
    key("defines", DEFINES, "Macros for this target alone"),
    key("flip_y", Boolean, "Negate Y before rasterising, on this target alone"),
];

// These keys choose which compilers and last steps run, so the baker reads them, and no front or
// back end does.
bake_translator::keys! {
    COMPILER_KEYS:
    /// With auto or dxc, HLSL needs DXC; builtin needs nothing installed, but takes less of HLSL
    COMPILER = "hlsl.compiler", Word(|| vec!["auto", "builtin", "dxc"]), "'auto'";
    /// What writes HLSL's DXIL: DXC where it can (auto), always bake (spirv), or always DXC (dxc)
    ROUTE = "dxil.route", Word(|| vec!["auto", "spirv", "dxc"]), "'auto'";
    /// Embed the root signature of the shader's layout in its DXIL
    ROOT_SIGNATURE = "dxil.root_signature", Boolean, "false";
    /// Have Apple's compiler turn the text into a library
    METALLIB = "msl.metallib", Boolean, "false";
    /// The system that a Metal library is for
    SDK = "msl.sdk", Word(|| Sdk::ALL.map(Sdk::name).into()), "'macosx'";
}

const TARGET: Kind = Word(|| Target::ALL.iter().map(|target| target.name()).collect());
pub(super) const DEFINES: Kind = Map(Names::Macros, &Scalar);
pub(super) const PRESETS: Choices<Option<Preset>> = &[("none", None), ("sdl3", Some(Preset::Sdl3))];

/// Every key of a language's or a target's table, by its whole path.
pub(super) static DECLARED: LazyLock<Vec<Key>> = LazyLock::new(|| {
    let languages = Language::ALL.iter().map(|&language| LanguageInfo::of(language).keys);
    let targets = Target::ALL.iter().map(|&target| TargetInfo::of(target).keys);
    let lists = languages.chain(targets).flatten().chain([&COMPILER_KEYS]);
    let mut paths = BTreeSet::new();
    lists.copied().flatten().copied().filter(|key| paths.insert(key.name)).collect()
});

/// The keys of the languages' and targets' tables, such as `[hlsl]` and `[dxil]`.
pub(super) static TABLES: LazyLock<Vec<Key>> = LazyLock::new(|| {
    let of_target = |&target: &Target| {
        let about = format!("Settings of the {} target", TargetInfo::of(target).label).leak();
        key(target.name(), table_of(&[keys_in(target.name()).leak(), EACH_TARGET]), about)
    };
    keys_in("").into_iter().chain(Target::ALL.iter().map(of_target)).collect()
});

fn keys_in(table: &str) -> Vec<Key> {
    let nested = |key: &Key| match key.kind {
        Kind::Table(_) => table_of(&[keys_in(key.name).leak()]),
        kind => kind,
    };
    let own = DECLARED.iter().filter(|key| key.split().0 == table);
    own.map(|key| Key { name: key.split().1, kind: nested(key), ..*key }).collect()
}

/// A table whose keys are gathered at run time. `Kind` needs `'static`, so they are leaked, once.
pub(super) fn table_of(groups: &[&'static [Key]]) -> Kind {
    Kind::Table(groups.to_vec().leak())
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub targets: Vec<Target>,
    /// Whether `targets` is not the project's list, so that `--target` only narrows it.
    pub has_own_targets: bool,
    pub include: Vec<String>,
    pub include_once: bool,
    pub defines: BTreeMap<Target, BTreeMap<String, String>>,
    /// The targets that negate Y.
    pub flip_y: BTreeSet<Target>,
    pub preset: Option<Preset>,
    /// The values of the [`DECLARED`] keys, after the preset has been applied.
    pub values: Values,
    /// The values that `bake.toml` itself states, and where. They win over a preset's defaults.
    pub(super) stated: BTreeMap<&'static str, Stated>,
    /// What `[[settings]]` blocks put after the stated lists.
    added: Vec<(Key, Vec<String>)>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            targets: vec![Target::Spirv, Target::Dxil, Target::Msl],
            has_own_targets: false,
            include: Vec::new(),
            include_once: false,
            defines: Target::ALL.iter().map(|&target| (target, BTreeMap::new())).collect(),
            flip_y: BTreeSet::new(),
            preset: None,
            values: Values::default(),
            stated: BTreeMap::new(),
            added: Vec::new(),
        }
    }
}

impl Settings {
    /// Where the file gives the key its value.
    pub fn span(&self, key: Key) -> Span {
        self.stated.get(key.name).map_or(0..0, |(.., span)| span.clone())
    }

    pub fn compiler(&self) -> &str {
        self.values.text(COMPILER)
    }

    /// The route that `bake.toml` asks for.
    pub fn route(&self) -> Route {
        match self.values.text(ROUTE) {
            "dxc" => Route::Dxc,
            "spirv" => Route::Spirv,
            _ => Route::Auto,
        }
    }

    pub fn embeds_root_signature(&self) -> bool {
        self.values.get(ROOT_SIGNATURE)
    }

    /// The SDK to make Metal libraries with, or `None` unless `metallib` is set.
    pub fn sdk(&self) -> Option<Sdk> {
        let named = Sdk::ALL.into_iter().find(|sdk| sdk.name() == self.values.text(SDK));
        named.filter(|_| self.values.get(METALLIB))
    }

    pub(super) fn apply(&mut self, overrides: &Overrides) -> Result<()> {
        if let Some(targets) = &overrides.targets {
            (self.targets, self.has_own_targets) = (targets.clone(), true);
        }
        let folders = overrides.include.iter().chain(&self.include).cloned();
        self.include = IndexSet::<_>::from_iter(folders).into_iter().collect();
        self.include_once = overrides.include_once.unwrap_or(self.include_once);
        self.preset = overrides.preset.unwrap_or(self.preset);
        for &(target, flips) in &overrides.flip_y {
            self.flip_y.retain(|&other| other != target);
            self.flip_y.extend(flips.then_some(target));
        }
        self.apply_defines(overrides);
        self.apply_declared(overrides)
    }

    pub(super) fn apply_defines(&mut self, overrides: &Overrides) {
        for (only, name, definition) in &overrides.defines {
            let targets = self.defines.iter_mut();
            for (_, defines) in targets.filter(|(it, _)| only.is_none_or(|only| only == **it)) {
                match definition {
                    Some(text) => defines.insert(name.clone(), text.clone()),
                    None => defines.remove(name),
                };
            }
        }
    }

    fn apply_declared(&mut self, overrides: &Overrides) -> Result<()> {
        for stated @ (key, texts, _) in &overrides.stated {
            if overrides.adds_to_lists && matches!(key.kind, List(_)) {
                self.added.push((*key, texts.clone()));
            } else {
                self.stated.insert(key.name, stated.clone());
            }
        }
        self.values = Values::default();
        self.stated.values().for_each(|(key, texts, _)| self.values.set(*key, texts));
        for (key, texts) in &self.added {
            self.values.set(*key, [self.values.list(*key), texts].concat());
        }
        for preset in self.preset.iter().flat_map(|preset| preset.values()) {
            match *preset {
                PresetValue::Default(key, _) if self.stated.contains_key(key.name) => {}
                PresetValue::Required(key, needed)
                    if let Some((_, texts, span)) = overrides.stated(key)
                        && *texts != [needed] =>
                {
                    let name = key.split().1;
                    let message = format!("`preset = \"sdl3\"` needs `{name} = \"{needed}\"`");
                    return Err(Mistake::new(span, message).with_help("remove this key"));
                }
                PresetValue::Default(key, text) | PresetValue::Required(key, text) => {
                    self.values.set(key, [text]);
                }
            }
        }
        Ok(())
    }
}

/// Joins names as "a, b or c".
pub fn alternatives(names: &[impl ToString]) -> String {
    let mut names = Vec::from_iter(names.iter().map(ToString::to_string));
    let last = names.pop().unwrap_or_default();
    format!("{} or {last}", names.join(", "))
}

pub(super) fn macro_name<'a>(pair: &Value<'a>) -> Result<&'a str> {
    if is_identifier(pair.key) {
        return Ok(pair.key);
    }
    let mistake = pair.key_mistake(format!("`{}` cannot be the name of a macro", pair.key));
    Err(mistake.with_help("use letters, digits and `_`, and do not start with a digit"))
}

/// Reads the `NAME[=VALUE]` of `-D`.
pub fn definition(text: &str) -> std::result::Result<(String, String), &'static str> {
    match text.split_once('=').unwrap_or((text, "1")) {
        (name, _) if !is_identifier(name) => Err("a macro's name has letters, digits and `_`"),
        (_, value) if !is_one_line(value) => Err("a macro's value must fit on one line"),
        (name, value) => Ok((name.into(), value.into())),
    }
}
