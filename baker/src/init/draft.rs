//! A `bake.toml` in the making.

use bake_interface::{Language, Stage};
use bake_translator::Entry;
use indexmap::IndexMap;
use toml_writer::{ToTomlKey, ToTomlValue};

use crate::plan::naming;
use crate::report::Message;

#[derive(Clone, Default)]
pub struct Draft {
    pub keys: Vec<Key>,
    pub shaders: Vec<Block>,
    /// Each one's stages, as `bake.toml` names them.
    pub pipelines: Vec<Vec<String>>,
    /// What it does not cover, and why.
    pub left_out: Vec<Message>,
    /// Whether its entry points and HLSL's `args` were stated, and not guessed.
    pub is_converted: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Key {
    /// With its table: `spirv.vulkan`.
    pub name: &'static str,
    /// As TOML.
    pub value: String,
    pub why: &'static str,
}

/// Only what differs from bake's own reading of the file is set.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Block {
    pub path: String,
    pub name: Option<String>,
    pub language: Option<Language>,
    pub stage: Option<Stage>,
    pub entries: Vec<Entry>,
    pub keys: Vec<Key>,
    /// Whether another file includes it. It is then a shader only if it compiles alone.
    pub may_be_header: bool,
}

impl Key {
    pub fn new(name: &'static str, value: impl ToTomlValue, why: &'static str) -> Self {
        Self { name, value: value.to_toml_value(), why }
    }

    /// The values of `pairs` are TOML.
    pub fn table(
        name: &'static str,
        pairs: impl IntoIterator<Item = (impl AsRef<str>, String)>,
    ) -> Self {
        Self { name, value: inline_table(pairs), why: "" }
    }

    fn line(&self, name: &str) -> String {
        let comment = if self.why.is_empty() { String::new() } else { format!("  # {}", self.why) };
        format!("{name} = {}{comment}\n", self.value)
    }
}

pub fn inline_table(pairs: impl IntoIterator<Item = (impl AsRef<str>, String)>) -> String {
    let pairs =
        pairs.into_iter().map(|(key, value)| format!("{} = {value}", key.as_ref().to_toml_key()));
    format!("{{ {} }}", Vec::from_iter(pairs).join(", "))
}

fn set(keys: &mut Vec<Key>, key: Key) {
    keys.retain(|other| other.name != key.name);
    keys.push(key);
}

impl Block {
    pub fn set(&mut self, key: Key) {
        set(&mut self.keys, key);
    }

    pub fn is_hlsl(&self) -> bool {
        self.language.or(naming::language(&self.path)) == Some(Language::Hlsl)
    }

    fn text(&self) -> String {
        let mut keys = Vec::from_iter(self.name.iter().map(|name| Key::new("name", name, "")));
        keys.push(Key::new("path", &self.path, ""));
        keys.extend(self.language.map(|language| Key::new("language", language.name(), "")));
        keys.extend(self.stage.map(|stage| Key::new("stage", stage.name(), "")));
        let entries = self.entries.iter().map(|it| (&it.name, it.stage.name().to_toml_value()));
        keys.extend((!self.entries.is_empty()).then(|| Key::table("entries", entries)));
        let lines = keys.iter().chain(&self.keys).map(|key| key.line(key.name));
        format!("\n[[shader]]\n{}", String::from_iter(lines))
    }
}

impl Draft {
    pub fn set(&mut self, key: Key) {
        set(&mut self.keys, key);
    }

    pub fn leave_out(&mut self, file: &str, message: &str, help: &str) {
        let file = Some(file.into());
        self.left_out.push(Message { file, ..Message::error(message).with_help(help) });
    }

    /// The file, with `blocks` for its shaders.
    pub fn text(&self, blocks: &[Block]) -> String {
        let mut text =
            "# `bake` compiles these shaders into .bake/, which needs no version control.\n\
                        # Paths start at this folder.\n"
                .to_owned();
        let mut tables = IndexMap::from([("", String::new())]);
        for key in &self.keys {
            let (table, name) = key.name.rsplit_once('.').unwrap_or(("", key.name));
            *tables.entry(table).or_default() += &key.line(name);
        }
        for (table, lines) in tables.into_iter().filter(|(_, lines)| !lines.is_empty()) {
            let heading = if table.is_empty() { String::new() } else { format!("[{table}]\n") };
            text += &format!("\n{heading}{lines}");
        }
        text.extend(blocks.iter().map(Block::text));
        for stages in &self.pipelines {
            text += &format!("\n[[pipeline]]\nshaders = {}\n", stages.to_toml_value());
        }
        if !self.left_out.is_empty() {
            text += "\n# Left out, or to be looked at:\n";
        }
        for Message { file, message, .. } in &self.left_out {
            let file = file.as_ref().map_or(String::new(), |file| format!("{file}: "));
            text += &(format!("# {file}{message}").replace(char::is_control, " ") + "\n");
        }
        text
    }
}
