//! A `[[shader]]` block.

use std::path::Path;

use bake_interface::{Language, Stage};
use bake_translator::Entry;
use bake_translator::keys::Kind::{Constant, List, Map, OneOrList, Scalar, Text, Word};
use bake_translator::keys::{Key, Kind, Names, STAGE, key};

use super::layout::NamedLayout;
use super::settings::{self, Settings};
use super::value::{Mistake, Result, Span, Value};
use super::variants::Variants;

#[rustfmt::skip]
pub(super) const KEYS: &[Key] = &[
    key("path", Text, "A file or a glob").required(),
    key("name", Text, "What the game and `bake export` call it; by default the file's path"),
    key("language", LANGUAGE, "The source's language; by default from the file's name"),
    key("stage", STAGE, "Without `entries`: the stage of `main`, or which found entry points to keep"),
    key("entries", Map(Names::Any, &STAGE), "Entry points and their stages; by default found in the source"),
    key("variants", Map(Names::Macros, &List(&Scalar)), "Macros, each with a list of values; every combination is baked"),
    key("exclude", List(&Map(Names::Any, &OneOrList(&Scalar))), "Combinations to leave out; a list of values matches any of them"),
    key("constants", Map(Names::Any, &OneOrList(&Constant)), "Specialisation constants to freeze, by name or id; a list is one more axis"),
    key("layout", Text, "The name of a layout; by default every resource stays bound"),
];

const LANGUAGE: Kind = Word(|| Language::ALL.iter().map(|language| language.name()).collect());

pub struct Block {
    /// A file or a glob.
    pub path: String,
    pub path_span: Span,
    /// Whether `path` was written as an absolute one, and leads out of the project.
    pub is_outside: bool,
    pub name: Option<String>,
    pub language: Option<Language>,
    pub stage: Option<Stage>,
    /// Empty if the entry points are to be found in the source.
    pub entries: Vec<Entry>,
    pub variants: Variants,
    /// An index into the project's layouts.
    pub layout: Option<usize>,
    pub settings: Settings,
    /// Whether `settings.targets` is the block's own list, which `--target` only narrows.
    pub has_own_targets: bool,
}

impl Block {
    /// A mistake that points at the block's `path`.
    pub fn mistake(&self, message: String) -> Mistake {
        Mistake::new(&self.path_span, message)
    }

    pub(super) fn read(
        value: &Value,
        inherited: &Settings,
        layouts: &[NamedLayout],
        root: &Path,
    ) -> Result<Self> {
        let table = value.table()?;
        let path = table.get("path").ok_or_else(|| {
            value.mistake("this shader has no `path`").with_help("add `path = \"FILE OR GLOB\"`")
        })?;
        let entries = table.read("entries", entries)?.unwrap_or_default();
        if let Some(stage) = table.get("stage").filter(|_| !entries.is_empty()) {
            let help = "`entries` gives each entry point its stage; remove `stage`";
            let mistake = stage.mistake("a shader cannot have both `stage` and `entries`");
            return Err(mistake.with_help(help));
        }
        let settings = inherited.clone().overridden_by(&table, root)?;
        let from_root = settings::path(path, root)?;
        let is_absolute = |path: &str| Path::new(path).is_absolute();
        Ok(Self {
            is_outside: is_absolute(&path.text()?.replace('\\', "/"))
                && (from_root.starts_with("../") || is_absolute(&from_root)),
            path: from_root,
            path_span: path.span(),
            name: table.read("name", name)?,
            language: table.read("language", Value::named)?,
            stage: table.read("stage", Value::named)?,
            entries,
            variants: Variants::read(&table)?,
            layout: table.read("layout", |value| layout(value, layouts, &settings))?,
            settings,
            has_own_targets: table.get("targets").is_some(),
        })
    }
}

fn name(value: &Value) -> Result<String> {
    let name = value.text()?;
    if name.is_empty() || name.contains(char::is_control) {
        return Err(value.mistake("a name cannot be empty or hold a control character"));
    }
    Ok(name.into())
}

fn entries(value: &Value) -> Result<Vec<Entry>> {
    let example = "write `entries = { vs_main = \"vertex\", ps_main = \"fragment\" }`";
    let pairs = value.pairs().map_err(|mistake| mistake.with_help(example))?;
    if pairs.is_empty() {
        return Err(value.mistake("`entries` is empty").with_help(example));
    }
    pairs.iter().map(|pair| Ok(Entry { name: pair.key.into(), stage: pair.named()? })).collect()
}

fn layout(value: &Value, layouts: &[NamedLayout], settings: &Settings) -> Result<usize> {
    let name = value.text()?;
    let names: Vec<_> = layouts.iter().map(|layout| layout.name.as_str()).collect();
    let index = names.iter().position(|other| *other == name).ok_or_else(|| {
        value.mistake(format!("there is no `[layout.{name}]`")).suggesting(name, &names)
    })?;
    let layout = &layouts[index].layout;
    if settings.preset.is_some() && !(layout.sets.is_empty() && layout.places.is_empty()) {
        return Err(value
            .mistake(format!("the layout `{name}` places resources, and so does `preset = \"sdl3\"`"))
            .with_help("SDL3 fixes every place and has no bindless sets; leave only `varyings` in the layout, or give this shader `preset = \"none\"`"));
    }
    Ok(index)
}
