//! How the keys of `bake.toml` are declared. The parser and the JSON Schema both follow these.
//!
//! To add a table, list its keys in a `const` beside the code that reads them, and give its parent a
//! key of `Kind::Table`. The tests then ask for it in `every_key.toml`, the manual and the schema file.

use bake_interface::Stage;

use self::Kind::{List, Map, Number, OneOrList, Table, Word};

#[derive(Clone, Copy)]
pub struct Key {
    pub name: &'static str,
    pub kind: Kind,
    /// One line, which editors show.
    pub about: &'static str,
    /// As TOML.
    pub default: Option<&'static str>,
    pub is_required: bool,
}

pub const fn key(name: &'static str, kind: Kind, about: &'static str) -> Key {
    Key { name, kind, about, default: None, is_required: false }
}

/// A key that is false unless it is set.
pub const fn flag(name: &'static str, about: &'static str) -> Key {
    key(name, Kind::Boolean, about).default("false")
}

impl Key {
    pub const fn default(self, toml: &'static str) -> Self {
        Self { default: Some(toml), ..self }
    }

    pub const fn required(self) -> Self {
        Self { is_required: true, ..self }
    }
}

/// What a key takes.
#[derive(Clone, Copy)]
pub enum Kind {
    Boolean,
    Text,
    /// A whole number, from the first to the second.
    Number(u32, u32),
    /// Any number, true or false.
    Constant,
    /// The same, or a string.
    Scalar,
    /// One of a few strings.
    Word(fn() -> Vec<&'static str>),
    List(&'static Kind),
    OneOrList(&'static Kind),
    /// A table whose keys the user chooses.
    Map(Names, &'static Kind),
    /// A table that holds only these keys. They come in groups, which tables may share.
    Table(&'static [&'static [Key]]),
}

/// What the keys of a [`Kind::Map`] are.
#[derive(Clone, Copy)]
pub enum Names {
    Any,
    Macros,
    Numbers,
}

pub const NUMBER: Kind = Number(0, u32::MAX);
pub const STAGE: Kind = Word(|| Stage::ALL.iter().map(|stage| stage.name()).collect());

/// Words, each with its meaning.
pub type Choices<T> = &'static [(&'static str, T)];

pub fn words<T>(choices: &[(&'static str, T)]) -> Vec<&'static str> {
    choices.iter().map(|&(word, _)| word).collect()
}

impl Kind {
    /// Those of a [`Kind::Table`].
    pub fn keys(self) -> impl Iterator<Item = &'static Key> {
        let groups = if let Table(groups) = self { groups } else { &[] };
        groups.iter().copied().flatten()
    }

    /// The kind of each thing in a list or a map.
    pub fn item(self) -> Self {
        match self {
            List(item) | OneOrList(item) | Map(_, item) => *item,
            _ => self,
        }
    }

    /// The least and the most of a [`Kind::Number`].
    pub fn range(self) -> (u32, u32) {
        if let Number(least, most) = self { (least, most) } else { (0, u32::MAX) }
    }

    /// Those of a [`Kind::Word`], or of each in a list.
    pub fn words(self) -> Vec<&'static str> {
        if let Word(words) = self.item() { words() } else { Vec::new() }
    }
}
