//! A `bake.toml` in the making.

use bake_interface::{Language, Stage};
use bake_translator::Entry;
use indexmap::IndexMap;
use toml_writer::{ToTomlKey, ToTomlValue};

use super::globs::Cover;
use super::grouping::Grouped;
use super::log::Export;
use crate::plan::naming;
use crate::report::Message;

/// A longer list or table is broken into lines.
const WIDTH: usize = 100;

#[derive(Clone, Default)]
pub struct Draft {
    pub keys: Vec<Key>,
    pub shaders: Vec<Block>,
    /// Each one's stages, as `bake.toml` names them.
    pub pipelines: Vec<Vec<String>>,
    /// What it does not cover, and why.
    pub left_out: Vec<Message>,
    pub origin: Origin,
    /// How to get the files that a log made.
    pub exports: Vec<Export>,
}

/// Only in a folder are entry points and HLSL's `args` guessed.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Origin {
    #[default]
    Folder,
    ShaderMake,
    Log,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Key {
    /// With its table: `spirv.vulkan`.
    pub name: &'static str,
    /// As TOML.
    pub value: String,
    pub why: &'static str,
    /// A table's members, each as `KEY = VALUE`.
    members: Vec<String>,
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
        Self { name, value: value.to_toml_value(), why, members: Vec::new() }
    }

    /// `items` are TOML.
    pub fn list(name: &'static str, items: impl Iterator<Item = String>) -> Self {
        Self { name, value: list(items), why: "", members: Vec::new() }
    }

    /// The values of `pairs` are TOML.
    pub fn table(
        name: &'static str,
        pairs: impl IntoIterator<Item = (impl AsRef<str>, String)>,
    ) -> Self {
        let members = members(pairs);
        Self { name, value: format!("{{ {} }}", members.join(", ")), why: "", members }
    }

    /// A list with `items` after those that it has in `present`.
    pub fn extended(
        name: &'static str,
        present: Option<&Self>,
        items: &[&str],
        why: &'static str,
    ) -> Self {
        let mut all: Vec<String> = present
            .and_then(|key| key.value.parse::<toml::Value>().ok()?.try_into().ok())
            .unwrap_or_default();
        all.extend(items.iter().map(|&item| item.into()));
        Self::new(name, all, why)
    }

    pub fn because(self, why: &'static str) -> Self {
        Self { why, ..self }
    }

    fn line(&self, name: &str) -> String {
        if self.value.len() > WIDTH && !self.members.is_empty() {
            return self.members.iter().map(|member| format!("{name}.{member}\n")).collect();
        }
        let comment = if self.why.is_empty() { String::new() } else { format!("  # {}", self.why) };
        format!("{name} = {}{comment}\n", self.value)
    }
}

fn members(pairs: impl IntoIterator<Item = (impl AsRef<str>, String)>) -> Vec<String> {
    pairs
        .into_iter()
        .map(|(key, value)| format!("{} = {value}", key.as_ref().to_toml_key()))
        .collect()
}

pub fn inline_table(pairs: impl IntoIterator<Item = (impl AsRef<str>, String)>) -> String {
    format!("{{ {} }}", members(pairs).join(", "))
}

/// `items` are TOML.
pub fn list(items: impl Iterator<Item = String>) -> String {
    let items = Vec::from_iter(items);
    if items.iter().map(|item| item.len() + 2).sum::<usize>() <= WIDTH {
        return format!("[{}]", items.join(", "));
    }
    let mut lines = Vec::<String>::new();
    for item in items {
        match lines.last_mut().filter(|line| line.len() + item.len() < WIDTH) {
            Some(line) => *line += &format!(" {item},"),
            None => lines.push(format!("  {item},")),
        }
    }
    format!("[\n{}\n]", lines.join("\n"))
}

fn paths_key(name: &'static str, paths: &[String]) -> Option<Key> {
    match paths {
        [] => None,
        [path] => Some(Key::new(name, path, "")),
        _ => Some(Key::list(name, paths.iter().map(|it| it.to_toml_value()))),
    }
}

fn set(keys: &mut Vec<Key>, key: Key) {
    keys.retain(|other| other.name != key.name);
    keys.push(key);
}

impl Block {
    pub fn set(&mut self, key: Key) {
        set(&mut self.keys, key);
    }

    pub fn with(&self, key: Key) -> Self {
        let mut block = self.clone();
        block.set(key);
        block
    }

    pub fn cover(&self) -> Cover {
        Cover { paths: vec![self.path.clone()], except: Vec::new() }
    }

    pub fn is_hlsl(&self) -> bool {
        self.language.or(naming::language(&self.path)) == Some(Language::Hlsl)
    }

    fn text(&self, table: &str, Cover { paths, except }: &Cover) -> String {
        let mut keys = Vec::from_iter(self.name.iter().map(|name| Key::new("name", name, "")));
        keys.extend(paths_key("path", paths).into_iter().chain(paths_key("except", except)));
        keys.extend(self.language.map(|language| Key::new("language", language.name(), "")));
        keys.extend(self.stage.map(|stage| Key::new("stage", stage.name(), "")));
        let entries = self.entries.iter().map(|it| (&it.name, it.stage.name().to_toml_value()));
        keys.extend((!self.entries.is_empty()).then(|| Key::table("entries", entries)));
        let lines = keys.iter().chain(&self.keys).map(|key| key.line(key.name));
        format!("\n[[{table}]]\n{}", String::from_iter(lines))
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
        self.around(blocks.iter().map(|block| block.text("shader", &block.cover())).collect())
    }

    /// The same, where each block stands for the files of its cover.
    pub fn grouped_text(&self, Grouped { shaders, settings }: &Grouped) -> String {
        let shaders = shaders.iter().map(|(cover, block)| block.text("shader", cover));
        let settings = settings.iter().map(|(cover, block)| block.text("settings", cover));
        self.around(shaders.chain(settings).collect())
    }

    fn around(&self, blocks: String) -> String {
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
        text += &blocks;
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
