//! The keys that stand at the top of `bake.toml`, and that a shader may override.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use bake_interface::{Language, Target};
use bake_translator::keys::Kind::{Boolean, List, Map, Scalar, Text, Versions, Word};
use bake_translator::keys::{Choices, Key, Kind, Names, Values, flag, key, words};
use bake_translator::{LanguageInfo, Preset, PresetValue, Route, TargetInfo};
use relative_path::{PathExt, RelativePath};

use super::value::{Result, Span, Table, Value, is_identifier};
use crate::metal::Sdk;

#[rustfmt::skip]
pub(super) const KEYS: &[Key] = &[
    key("targets", List(&TARGET), "The targets to bake for").default("['spirv', 'dxil', 'msl']"),
    key("preset", Word(|| words(PRESETS)), "Place resources as a host library requires").default("'none'"),
    key("include", List(&Text), "Folders searched, in order, after the including file's own"),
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
const DEFINES: Kind = Map(Names::Macros, &Scalar);
const PRESETS: Choices<Option<Preset>> = &[("none", None), ("sdl3", Some(Preset::Sdl3))];

/// Every key of a language's or a target's table, by its whole path.
static DECLARED: LazyLock<Vec<Key>> = LazyLock::new(|| {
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
    pub include: Vec<String>,
    pub defines: BTreeMap<Target, BTreeMap<String, String>>,
    /// The targets that negate Y.
    pub flip_y: BTreeSet<Target>,
    pub preset: Option<Preset>,
    /// The values of the [`DECLARED`] keys, after the preset has been applied.
    pub values: Values,
    /// The values that `bake.toml` itself states, and where. They win over a preset's defaults.
    pub(super) stated: BTreeMap<&'static str, (Key, Vec<String>, Span)>,
}

impl Default for Settings {
    fn default() -> Self {
        let (include, defines, flip_y, preset, values, stated) = Default::default();
        let targets = vec![Target::Spirv, Target::Dxil, Target::Msl];
        Self { targets, include, defines, flip_y, preset, values, stated }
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

    pub(super) fn overridden_by(mut self, table: &Table, root: &Path) -> Result<Self> {
        self.targets = table.read("targets", targets)?.unwrap_or(self.targets);
        let include = table.list("include")?;
        let include = include.iter().map(|folder| path(folder, root));
        self.include.splice(..0, include.collect::<Result<Vec<_>>>()?);
        self.preset = table.read("preset", |value| value.choice(PRESETS))?.unwrap_or(self.preset);
        self.read_declared(table)?;
        for &target in Target::ALL {
            let own = table.table(target.name())?;
            match own.read("flip_y", Value::boolean)?.or(table.read("flip_y", Value::boolean)?) {
                Some(true) => self.flip_y.extend([target]),
                Some(false) => self.flip_y.retain(|&other| other != target),
                None => {}
            }
            let defines = self.defines.entry(target).or_default();
            for define in table.pairs("defines")?.iter().chain(&own.pairs("defines")?) {
                let name = macro_name(define)?;
                match define.scalar()?.definition() {
                    Some(text) => defines.insert(name.into(), text),
                    None => defines.remove(name),
                };
            }
        }
        Ok(self)
    }

    fn read_declared(&mut self, table: &Table) -> Result<()> {
        for &key in DECLARED.iter().filter(|key| !matches!(key.kind, Kind::Table(_))) {
            if let Some(value) = table.at(key.name)? {
                self.stated.insert(key.name, (key, texts(&value)?, value.span()));
            }
        }
        self.values = Values::default();
        self.stated.values().for_each(|(key, texts, _)| self.values.set(*key, texts));
        for preset in self.preset.iter().flat_map(|preset| preset.values()) {
            match *preset {
                PresetValue::Default(key, _) if self.stated.contains_key(key.name) => {}
                PresetValue::Required(key, needed)
                    if let Some(value) = table.at(key.name)?
                        && value.text()? != needed =>
                {
                    let message =
                        format!("`preset = \"sdl3\"` needs `{} = \"{needed}\"`", value.key);
                    return Err(value.mistake(message).with_help("remove this key"));
                }
                PresetValue::Default(key, text) | PresetValue::Required(key, text) => {
                    self.values.set(key, [text]);
                }
            }
        }
        Ok(())
    }
}

/// Checks a value against its key's kind, and gives it as the texts that [`Values`] holds.
fn texts(value: &Value) -> Result<Vec<String>> {
    Ok(vec![match value.kind {
        List(_) => {
            return Ok(value.list()?.iter().map(texts).collect::<Result<Vec<_>>>()?.concat());
        }
        Boolean => value.boolean()?.to_string(),
        Kind::Number(..) => value.number()?.to_string(),
        Word(words) => {
            value.choice(&Vec::from_iter(words().into_iter().map(|it| (it, it))))?.into()
        }
        Versions(known) => version(value, known)?.into(),
        _ => value.text()?.into(),
    }])
}

fn targets(value: &Value) -> Result<Vec<Target>> {
    let mut targets = value.list()?.iter().map(Value::named).collect::<Result<Vec<_>>>()?;
    targets.sort();
    targets.dedup();
    if targets.is_empty() {
        let help = format!("list {}", alternatives(Target::ALL));
        return Err(value.mistake("`targets` is empty").with_help(help));
    }
    Ok(targets)
}

/// Joins names as "a, b or c".
pub fn alternatives(names: &[impl ToString]) -> String {
    let mut names = Vec::from_iter(names.iter().map(ToString::to_string));
    let last = names.pop().unwrap_or_default();
    format!("{} or {last}", names.join(", "))
}

fn version<'a>(value: &Value<'a>, known: &[&str]) -> Result<&'a str> {
    let help = || format!("use one of \"{}\"", known.join("\", \""));
    let text = value.text().map_err(|mistake| mistake.with_help(help()))?;
    let unknown = || value.mistake(format!("`{}` cannot be \"{text}\"", value.key));
    if known.contains(&text) { Ok(text) } else { Err(unknown().with_help(help())) }
}

pub(super) fn macro_name<'a>(pair: &Value<'a>) -> Result<&'a str> {
    if is_identifier(pair.key) {
        return Ok(pair.key);
    }
    let mistake = pair.key_mistake(format!("`{}` cannot be the name of a macro", pair.key));
    Err(mistake.with_help("use letters, digits and `_`, and do not start with a digit"))
}

/// A path from `root`, with `/`. An absolute one is made relative, to keep it out of cache keys.
pub(super) fn path(value: &Value, root: &Path) -> Result<String> {
    let text = value.text()?.replace('\\', "/");
    // In double quotes, the `\t` of `shaders\tonemap.frag` is a tab.
    if text.contains(char::is_control) {
        let mistake = value.mistake("this path has a control character");
        return Err(mistake.with_help("write `/` for `\\`"));
    }
    let relative = if Path::new(&text).is_absolute() {
        // Windows has no relative path to another drive.
        let Ok(relative) = Path::new(&text).relative_to(root) else { return Ok(text) };
        relative.normalize()
    } else {
        RelativePath::new(&text).normalize()
    };
    Ok(if relative.as_str().is_empty() { ".".into() } else { relative.into_string() })
}
