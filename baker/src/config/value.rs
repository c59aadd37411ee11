//! TOML values with their positions in `bake.toml`, so that every mistake points at its line.

use std::path::Path;
use std::str::FromStr;

use bake_interface::UnknownName;
use bake_translator::ConstantValue;
use bake_translator::keys::{Kind, words};
use relative_path::{PathExt, RelativePath};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::mistake::{Mistake, Result, Span, moved};

/// Where one file's spans and paths start.
#[derive(Clone, Default)]
pub struct Origin {
    pub start: usize,
    /// From the project's folder.
    pub folder: String,
    /// Whether an absolute path led out of the project to it.
    pub is_outside: bool,
}

/// What a macro, a variant or a constant is set to.
#[derive(Clone, Debug, PartialEq)]
pub enum Scalar {
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(String),
}

impl Scalar {
    /// The value as it is spelt in look-ups and file names.
    pub fn label(&self) -> String {
        match self {
            Self::Bool(value) => u8::from(*value).to_string(),
            Self::Int(value) => value.to_string(),
            Self::Float(value) => format!("{value:?}"),
            Self::Text(value) => value.clone(),
        }
    }

    /// A macro's text, or `None` to leave it undefined.
    pub fn definition(&self) -> Option<String> {
        (*self != Self::Bool(false)).then(|| self.label())
    }

    pub fn constant(&self) -> Option<ConstantValue> {
        match *self {
            Self::Bool(value) => Some(ConstantValue::Bool(value)),
            Self::Int(value) => Some(ConstantValue::Int(value)),
            Self::Float(value) => Some(ConstantValue::Float(value)),
            Self::Text(_) => None,
        }
    }
}

/// A value and its key. The items of a list have the list's key.
#[derive(Clone)]
pub struct Value<'a> {
    pub key: &'a str,
    pub key_span: Span,
    /// The kind of value that the key is declared to take.
    pub kind: Kind,
    value: &'a Spanned<DeValue<'a>>,
    origin: &'a Origin,
}

impl<'a> Value<'a> {
    pub fn span(&self) -> Span {
        moved(self.value.span(), self.origin.start)
    }

    pub fn mistake(&self, message: impl Into<String>) -> Mistake {
        Mistake::new(&self.span(), message)
    }

    pub fn key_mistake(&self, message: String) -> Mistake {
        Mistake::new(&self.key_span, message)
    }

    fn expected(&self, what: &str) -> Mistake {
        let found = self.value.get_ref().type_str();
        self.mistake(format!("`{}` takes {what}, not this {found}", self.key))
    }

    pub fn text(&self) -> Result<&'a str> {
        self.value.get_ref().as_str().ok_or_else(|| self.expected("a string"))
    }

    /// A path from `root`, with `/`. An absolute one is made relative, to keep it out of cache keys.
    pub fn path(&self, root: &Path) -> Result<String> {
        self.path_in(&self.origin.folder, root)
    }

    /// The same, for a path that starts at `folder` and not at its own file's.
    pub fn path_in(&self, folder: &str, root: &Path) -> Result<String> {
        let text = self.text()?.replace('\\', "/");
        // In double quotes, the `\t` of `shaders\tonemap.frag` is a tab.
        if text.contains(char::is_control) {
            let mistake = self.mistake("this path has a control character");
            return Err(mistake.with_help("write `/` for `\\`"));
        }
        let relative = if Path::new(&text).is_absolute() {
            // Windows has no relative path to another drive.
            let Ok(relative) = Path::new(&text).relative_to(root) else { return Ok(text) };
            relative.normalize()
        } else {
            RelativePath::new(folder).join_normalized(&text)
        };
        Ok(if relative.as_str().is_empty() { ".".into() } else { relative.into_string() })
    }

    /// Whether an absolute path takes this one out of the project.
    pub fn is_outside(&self, root: &Path) -> Result<bool> {
        let (from_root, is_absolute) = (self.path(root)?, |it: &str| Path::new(it).is_absolute());
        Ok((self.origin.is_outside || is_absolute(&self.text()?.replace('\\', "/")))
            && (from_root.starts_with("../") || is_absolute(&from_root)))
    }

    pub fn boolean(&self) -> Result<bool> {
        self.value.get_ref().as_bool().ok_or_else(|| self.expected("true or false"))
    }

    pub fn number(&self) -> Result<u32> {
        let integer = self.value.get_ref().as_integer().ok_or_else(|| self.expected("a number"))?;
        let (least, most) = self.kind.range();
        match u32::from_str_radix(integer.as_str(), integer.radix()) {
            Ok(number) if (least..=most).contains(&number) => Ok(number),
            Ok(_) if most == u32::MAX => {
                Err(self.mistake(format!("`{}` must be at least {least}", self.key)))
            }
            _ => Err(self.mistake(format!("`{}` must be from {least} to {most}", self.key))),
        }
    }

    pub fn scalar(&self) -> Result<Scalar> {
        let scalar = match self.value.get_ref() {
            DeValue::Boolean(value) => Some(Scalar::Bool(*value)),
            DeValue::Integer(value) => {
                i64::from_str_radix(value.as_str(), value.radix()).ok().map(Scalar::Int)
            }
            DeValue::Float(value) => {
                value.as_str().parse().ok().filter(|it: &f64| it.is_finite()).map(Scalar::Float)
            }
            DeValue::String(text) if !is_one_line(text) => {
                let message = format!("the value of `{}` must fit on one line", self.key);
                return Err(self.mistake(message));
            }
            DeValue::String(text) => Some(Scalar::Text(text.to_string())),
            _ => return Err(self.expected("a number, a string, true or false")),
        };
        scalar.ok_or_else(|| self.mistake("this number is out of range"))
    }

    /// Reads a string that must be one of `choices`, and gives what it stands for.
    pub fn choice<T: Copy>(&self, choices: &[(&'static str, T)]) -> Result<T> {
        debug_assert_eq!(words(choices), self.kind.words(), "`{}` is declared otherwise", self.key);
        let given = self.text()?;
        let found = choices.iter().find(|(word, _)| *word == given);
        found.map(|&(_, meaning)| meaning).ok_or_else(|| {
            self.mistake(format!("`{}` cannot be \"{given}\"", self.key))
                .suggesting(given, &words(choices))
        })
    }

    /// A stage, target or language.
    pub fn named<T: FromStr<Err = UnknownName>>(&self) -> Result<T> {
        self.text()?.parse().map_err(|error: UnknownName| self.mistake(error.to_string()))
    }

    pub fn is_list(&self) -> bool {
        self.value.get_ref().is_array()
    }

    pub fn list(&self) -> Result<Vec<Self>> {
        let items = self.value.get_ref().as_array();
        let item = |value| Self { value, kind: self.kind.item(), ..self.clone() };
        Ok(items.ok_or_else(|| self.expected("a list in [ ]"))?.iter().map(item).collect())
    }

    pub fn one_or_list(&self) -> Vec<Self> {
        self.list().unwrap_or_else(|_| vec![self.clone()])
    }

    /// A table whose keys the user chooses, in the order written.
    pub fn pairs(&self) -> Result<Vec<Self>> {
        let table = self.value.get_ref().as_table().ok_or_else(|| self.expected("a table"))?;
        Ok(pairs(table, self.kind.item(), self.origin))
    }

    /// A table that may hold only its declared keys.
    pub fn table(&self) -> Result<Table<'a>> {
        Table::checked(self.pairs()?, self.kind)
    }
}

fn pairs<'a>(table: &'a DeTable<'a>, kind: Kind, origin: &'a Origin) -> Vec<Value<'a>> {
    let mut pairs = Vec::new();
    for (key, value) in table {
        let key_span = moved(key.span(), origin.start);
        pairs.push(Value { key: key.get_ref(), key_span, kind, value, origin });
    }
    pairs.sort_by_key(|pair| pair.key_span.start);
    pairs
}

#[derive(Default)]
pub struct Table<'a>(Vec<Value<'a>>);

impl<'a> Table<'a> {
    pub fn document(document: &'a DeTable<'a>, kind: Kind, origin: &'a Origin) -> Result<Self> {
        Self::checked(pairs(document, kind, origin), kind)
    }

    /// Gives each pair the kind that `table` declares for its key.
    fn checked(pairs: Vec<Value<'a>>, table: Kind) -> Result<Self> {
        let declared = |pair: Value<'a>| match table.keys().find(|key| key.name == pair.key) {
            Some(key) => Ok(Value { kind: key.kind, ..pair }),
            None => Err(unknown_key(&pair, table)),
        };
        pairs.into_iter().map(declared).collect::<Result<_>>().map(Self)
    }

    pub fn get(&self, key: &str) -> Option<&Value<'a>> {
        self.0.iter().find(|pair| pair.key == key)
    }

    pub fn values(&self) -> &[Value<'a>] {
        &self.0
    }

    /// The value at a path such as `hlsl.shifts.t`.
    pub fn at(&self, path: &str) -> Result<Option<Value<'a>>> {
        match path.split_once('.') {
            Some((table, rest)) => self.table(table)?.at(rest),
            None => Ok(self.get(path).cloned()),
        }
    }

    /// The value of `key` as `read` reads it, if it is there.
    pub fn read<T>(
        &self,
        key: &str,
        read: impl FnOnce(&Value<'a>) -> Result<T>,
    ) -> Result<Option<T>> {
        self.get(key).map(read).transpose()
    }

    /// A key that is false unless it is set.
    pub fn flag(&self, key: &str) -> Result<bool> {
        Ok(self.read(key, Value::boolean)?.unwrap_or(false))
    }

    /// The `[[key]]` blocks.
    pub fn blocks(&self, key: &str) -> Result<Vec<Value<'a>>> {
        self.list(key).map_err(|it| it.with_help(format!("start each {key} with `[[{key}]]`")))
    }

    pub fn list(&self, key: &str) -> Result<Vec<Value<'a>>> {
        Ok(self.read(key, Value::list)?.unwrap_or_default())
    }

    pub fn pairs(&self, key: &str) -> Result<Vec<Value<'a>>> {
        Ok(self.read(key, Value::pairs)?.unwrap_or_default())
    }

    /// The table under `key`, which is empty if it is not there.
    pub fn table(&self, key: &str) -> Result<Self> {
        Ok(self.read(key, Value::table)?.unwrap_or_default())
    }
}

pub fn is_identifier(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit())
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}

pub fn is_one_line(text: &str) -> bool {
    !text.contains(['\n', '\r', '\0']) && !text.ends_with('\\')
}

fn unknown_key(pair: &Value, table: Kind) -> Mistake {
    let mistake = pair.key_mistake(format!("unknown key `{}`", pair.key));
    // The key may be a misspelt name of a secret, so its value is not shown.
    let mistake = Mistake { shown_until: Some(pair.key_span.end), ..mistake };
    match pair.key {
        "targets" | "preset" | "include" | "include_once" | "import" | "defines"
        | "unsupported" => mistake
            .with_help("a key belongs to the `[table]` above it; move it to the top of the file"),
        given => mistake.suggesting(given, &Vec::from_iter(table.keys().map(|key| key.name))),
    }
}
