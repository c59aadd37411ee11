//! How the keys of `bake.toml` are declared. The parser and the JSON Schema follow the declarations.
//!
//! A front end or back end declares its keys with [`keys!`](crate::keys!), and is given their
//! [`Values`], which are also part of its cache key. Nothing else needs to know of a new key.

use std::collections::BTreeMap;
use std::str::FromStr;

use bake_interface::Stage;
use serde::{Deserialize, Serialize};

use self::Kind::{List, Map, Number, OneOrList, Table, Word};

#[derive(Clone, Copy, Debug)]
pub struct Key {
    pub name: &'static str,
    pub kind: Kind,
    /// One line, which editors show.
    pub about: &'static str,
    /// The default value, written as TOML.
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

    /// The table and the name of a key that [`keys!`](crate::keys!) declares.
    pub fn split(self) -> (&'static str, &'static str) {
        self.name.rsplit_once('.').unwrap_or(("", self.name))
    }

    /// Tells the user how to give this key a value.
    pub(crate) fn advice(self, value: impl std::fmt::Display) -> String {
        let (table, name) = self.split();
        format!("set `{name} = \"{value}\"` under `[{table}]`")
    }

    fn default_text(self) -> Option<&'static str> {
        Some(self.default?.trim_matches('\''))
    }
}

/// What a key takes.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Boolean,
    Text,
    /// A whole number, from the first to the second.
    Number(u32, u32),
    /// Any number, true or false.
    Constant,
    /// Any number, true, false or a string.
    Scalar,
    /// One of a few strings.
    Word(fn() -> Vec<&'static str>),
    /// One of these versions, as a string.
    Versions(&'static [&'static str]),
    List(&'static Kind),
    OneOrList(&'static Kind),
    /// A table whose keys the user chooses.
    Map(Names, &'static Kind),
    /// A table that holds only these keys. They come in groups, which tables may share.
    Table(&'static [&'static [Key]]),
}

/// What the keys of a [`Kind::Map`] are.
#[derive(Clone, Copy, Debug)]
pub enum Names {
    Any,
    Macros,
    Numbers,
    /// Any, and these have meanings and kinds of their own.
    Besides(&'static [&'static [Key]]),
}

pub const NUMBER: Kind = Number(0, u32::MAX);
pub const STAGE: Kind = Word(|| Stage::ALL.iter().map(|stage| stage.name()).collect());

/// Words, each with its meaning.
pub type Choices<T> = &'static [(&'static str, T)];

pub fn words<T>(choices: &[(&'static str, T)]) -> Vec<&'static str> {
    choices.iter().map(|&(word, _)| word).collect()
}

impl Kind {
    /// The declared keys of a table.
    pub fn keys(self) -> impl Iterator<Item = &'static Key> {
        let groups = match self {
            Table(groups) | Map(Names::Besides(groups), _) => groups,
            _ => &[],
        };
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

    /// The strings that a [`Kind::Word`], or each item of a list, may be.
    pub fn words(self) -> Vec<&'static str> {
        match self.item() {
            Word(words) => words(),
            Self::Versions(versions) => versions.into(),
            _ => Vec::new(),
        }
    }
}

/// Declares keys by their whole paths, and a list of them. Each doc comment is what editors show.
#[macro_export]
macro_rules! keys {
    ($list:ident: $(#[doc = $about:literal] $key:ident = $path:literal, $kind:expr $(, $default:literal)?;)*) => {
        $(pub const $key: $crate::keys::Key =
            $crate::keys::key($path, $kind, $about.trim_ascii())$(.default($default))?;)*
        pub const $list: &[$crate::keys::Key] = &[$($key),*];
    };
}

/// The keys that differ from their defaults, by path. A value is a list of texts, mostly of one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Values(BTreeMap<String, Vec<String>>);

impl Values {
    pub fn set(&mut self, key: Key, texts: impl IntoIterator<Item: ToString>) {
        let texts = Vec::from_iter(texts.into_iter().map(|text| text.to_string()));
        match texts.iter().eq(key.default_text()) {
            true => self.0.remove(key.name),
            false => self.0.insert(key.name.into(), texts),
        };
    }

    pub fn list(&self, key: Key) -> &[String] {
        self.0.get(key.name).map_or(&[], Vec::as_slice)
    }

    /// The value or else the default, or an empty text if there is neither.
    pub fn text(&self, key: Key) -> &str {
        self.list(key).first().map(String::as_str).or(key.default_text()).unwrap_or_default()
    }

    /// The value of a key that has a default.
    pub fn get<T: FromStr + Default>(&self, key: Key) -> T {
        self.text(key).parse().unwrap_or_default()
    }

    /// The values of these keys alone, so that no other key enters a step's cache key.
    #[must_use]
    pub fn only(&self, keys: &[&[Key]]) -> Self {
        let kept = keys.iter().copied().flatten().filter_map(|key| self.0.get_key_value(key.name));
        Self(kept.map(|(path, texts)| (path.clone(), texts.clone())).collect())
    }
}
