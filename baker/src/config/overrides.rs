//! What one table of `bake.toml` changes of the [settings](super::settings).

use std::path::Path;

use bake_interface::Target;
use bake_translator::Preset;
use bake_translator::keys::Kind::{Boolean, List, Versions, Word};
use bake_translator::keys::{Key, Kind};

use super::mistake::{Result, Span};
use super::settings::{DECLARED, PRESETS, alternatives, macro_name};
use super::value::{Table, Value};

/// A key that a table states, its value and where that is.
pub(super) type Stated = (Key, Vec<String>, Span);

#[derive(Default)]
pub(super) struct Overrides {
    pub targets: Option<Vec<Target>>,
    pub include: Vec<String>,
    pub include_once: Option<bool>,
    pub preset: Option<Option<Preset>>,
    pub flip_y: Vec<(Target, bool)>,
    /// In order: the one target that it is for, if any, the macro, and its text unless it is undefined.
    pub defines: Vec<(Option<Target>, String, Option<String>)>,
    pub stated: Vec<Stated>,
    /// Whether a list such as `hlsl.args` follows the earlier one, in place of replacing it.
    pub adds_to_lists: bool,
}

impl Overrides {
    pub fn read(table: &Table, root: &Path) -> Result<Self> {
        let mut overrides = Self {
            targets: table.read("targets", targets)?,
            include: table
                .list("include")?
                .iter()
                .map(|it| it.path(root))
                .collect::<Result<_>>()?,
            include_once: table.read("include_once", Value::boolean)?,
            preset: table.read("preset", |value| value.choice(PRESETS))?,
            ..Self::default()
        };
        for &key in DECLARED.iter().filter(|key| !matches!(key.kind, Kind::Table(_))) {
            if let Some(value) = table.at(key.name)? {
                overrides.stated.push((key, texts(&value)?, value.span()));
            }
        }
        overrides.read_defines(table)?;
        for &target in Target::ALL {
            let own = table.table(target.name())?;
            let flips =
                own.read("flip_y", Value::boolean)?.or(table.read("flip_y", Value::boolean)?);
            overrides.flip_y.extend(flips.map(|flips| (target, flips)));
            overrides.read_defines_for(Some(target), &own)?;
        }
        Ok(overrides)
    }

    pub fn read_defines(&mut self, table: &Table) -> Result<()> {
        self.read_defines_for(None, table)
    }

    fn read_defines_for(&mut self, target: Option<Target>, table: &Table) -> Result<()> {
        for define in table.pairs("defines")? {
            self.defines.push((target, macro_name(&define)?.into(), define.scalar()?.definition()));
        }
        Ok(())
    }

    pub fn defining(macros: &[(String, String)]) -> Self {
        let defines = macros.iter().map(|(name, text)| (None, name.clone(), Some(text.clone())));
        Self { defines: defines.collect(), ..Self::default() }
    }

    pub fn folders_of(all: &[Self]) -> Self {
        Self { include: all.iter().flat_map(|it| it.include.clone()).collect(), ..Self::default() }
    }

    pub fn macros(&self) -> impl Iterator<Item = &String> {
        self.defines.iter().map(|(_, name, _)| name)
    }

    pub fn stated(&self, key: Key) -> Option<&Stated> {
        self.stated.iter().find(|(other, ..)| other.name == key.name)
    }
}

/// Checks a value against its key's kind, and gives it as the texts that `Values` holds.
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

fn version<'a>(value: &Value<'a>, known: &[&str]) -> Result<&'a str> {
    let help = || format!("use one of \"{}\"", known.join("\", \""));
    let text = value.text().map_err(|mistake| mistake.with_help(help()))?;
    let unknown = || value.mistake(format!("`{}` cannot be \"{text}\"", value.key));
    if known.contains(&text) { Ok(text) } else { Err(unknown().with_help(help())) }
}
