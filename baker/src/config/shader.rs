//! A `[[shader]]` or `[[settings]]` block, as it is written.

use std::path::Path;

use bake_interface::{Language, Stage};
use bake_translator::Entry;
use bake_translator::keys::Kind::{Map, OneOrList, Text, Word};
use bake_translator::keys::{Key, Kind, Names, STAGE, key};

use super::axes::{Shared, VariantKeys};
use super::budget::{self, Budget};
use super::layout::NamedLayout;
use super::mistake::{Result, Span};
use super::overrides::Overrides;
use super::value::Value;

#[rustfmt::skip]
pub(super) const KEYS: &[Key] = &[
    key("path", OneOrList(&Text), "A file or a glob, or a list of them").required(),
    key("except", OneOrList(&Text), "Files or globs that `path` does not name after all"),
    key("name", Text, "What the game and `bake export` call it, with {dir}, {file} and {stem}; by default the file's path"),
    key("language", LANGUAGE, "The source's language; by default from the file's name"),
    key("stage", STAGE, "Without `entries`: the stage of `main`, or which found entry points to keep"),
    key("entries", Map(Names::Any, &STAGE), "Entry points and their stages; by default found in the source"),
    key("layout", Text, "The name of a layout; by default every resource stays bound"),
    key("budget", budget::OF_SHADER, "Limits for each of these shaders that fail `bake pack`"),
];

const LANGUAGE: Kind = Word(|| Language::ALL.iter().map(|language| language.name()).collect());

/// A file or a glob, from the project's folder.
pub struct PathPattern {
    pub text: String,
    pub span: Span,
    /// Whether it was written as an absolute path, and leads out of the project.
    pub is_outside: bool,
}

pub struct Written {
    pub paths: Vec<PathPattern>,
    pub except: Vec<PathPattern>,
    pub(super) path_span: Span,
    /// The index of its file, among the project's documents.
    pub(super) document: usize,
    /// Blocks apply in this order: imported files first, and then from the top of the file.
    pub(super) order: (usize, usize),
    pub(super) name: Option<String>,
    pub(super) language: Option<Language>,
    pub(super) stage: Option<Stage>,
    pub(super) entries: Option<Vec<Entry>>,
    /// An index into the project's layouts.
    pub(super) layout: Option<(usize, Span)>,
    pub(super) variants: VariantKeys,
    pub(super) overrides: Overrides,
    pub(super) budget: Budget,
}

/// What reading a block needs to know of its project and its file.
pub(super) struct Context<'a> {
    pub layouts: &'a [NamedLayout],
    pub axes: &'a Shared,
    pub root: &'a Path,
    pub document: usize,
    /// How many files' blocks come before this one's.
    pub rank: usize,
}

impl Written {
    pub(super) fn read(value: &Value, context: &Context) -> Result<Self> {
        let table = value.table()?;
        let path = table.get("path").ok_or_else(|| {
            let kind = if value.key == "shader" { "shader" } else { "block" };
            let mistake = value.mistake(format!("this {kind} has no `path`"));
            mistake.with_help("add `path = \"FILE OR GLOB\"`")
        })?;
        if path.one_or_list().is_empty() {
            return Err(path.mistake("`path` is empty").with_help("list a file or a glob"));
        }
        let entries = table.read("entries", entries)?;
        if let Some(stage) = table.get("stage").filter(|_| entries.is_some()) {
            let help = "`entries` gives each entry point its stage; remove `stage`";
            let mistake = stage.mistake("a shader cannot have both `stage` and `entries`");
            return Err(mistake.with_help(help));
        }
        Ok(Self {
            overrides: Overrides::read(&table, context.root)?,
            paths: patterns(path, context.root)?,
            except: table.read("except", |it| patterns(it, context.root))?.unwrap_or_default(),
            path_span: path.span(),
            document: context.document,
            order: (context.rank, path.span().start),
            name: table.read("name", name)?,
            language: table.read("language", Value::named)?,
            stage: table.read("stage", Value::named)?,
            entries,
            budget: Budget::read(&table)?,
            variants: VariantKeys::read(&table, context.axes)?,
            layout: table.read("layout", |it| Ok((layout(it, context.layouts)?, it.span())))?,
        })
    }
}

fn patterns(value: &Value, root: &Path) -> Result<Vec<PathPattern>> {
    let pattern = |it: &Value| {
        Ok(PathPattern { text: it.path(root)?, span: it.span(), is_outside: it.is_outside(root)? })
    };
    value.one_or_list().iter().map(pattern).collect()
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

fn layout(value: &Value, layouts: &[NamedLayout]) -> Result<usize> {
    let name = value.text()?;
    let names: Vec<_> = layouts.iter().map(|layout| layout.name.as_str()).collect();
    names.iter().position(|other| *other == name).ok_or_else(|| {
        value.mistake(format!("there is no `[layout.{name}]`")).suggesting(name, &names)
    })
}
