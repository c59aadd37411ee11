//! The parser, the schema and the manual agree. Taplo judges the schema.

mod agreement;
mod declarations;
mod manual;

use std::fs;
use std::path::Path;
use std::process::Command;

use bake_translator::keys::Kind;
use serde_json::Value;

use super::{Chosen, Config, Documents, Mistake, PROJECT};

fn parse(text: &str) -> Result<Config, Mistake> {
    let documents = &mut Documents::new("bake.toml".into(), text.into());
    let (root, empty_file) = (Path::new(env!("CARGO_MANIFEST_DIR")), Vec::new);
    Config::load(documents, root, Chosen::default(), &|_| Ok(Some(empty_file())))
}

fn from_toml(text: &str) -> Value {
    toml::from_str(text).unwrap()
}

fn to_toml(config: &Value) -> String {
    toml::to_string(config).unwrap()
}

fn every_key() -> Value {
    from_toml(include_str!("every_key.toml"))
}

/// Each value in a config, as its JSON pointer and its declared kind.
fn values(config: &Value) -> Vec<(String, Kind)> {
    let mut all = vec![(String::new(), *PROJECT)];
    let mut done = 0;
    while let Some((pointer, kind)) = all.get(done).cloned() {
        let names: Vec<_> = match config.pointer(&pointer).unwrap() {
            Value::Object(table) => table.keys().cloned().collect(),
            Value::Array(list) => (0..list.len()).map(|index| index.to_string()).collect(),
            _ => Vec::new(),
        };
        for name in names {
            let declared = kind.keys().find(|key| key.name == name);
            all.push((format!("{pointer}/{name}"), declared.map_or(kind.item(), |key| key.kind)));
        }
        done += 1;
    }
    all
}

/// Whether each text fits the schema, which Taplo finds as the manual says that editors do.
fn fit_the_schema(texts: &[&str]) -> Option<Vec<bool>> {
    let taplo = bake_judges::taplo()?;
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("bake.schema.json"), super::schema().to_string()).unwrap();
    let name = |index| format!("config-{index}.toml");
    for (index, text) in texts.iter().enumerate() {
        let text = format!("#:schema ./bake.schema.json\n{text}");
        fs::write(folder.path().join(name(index)), text).unwrap();
    }
    let mut command = Command::new(taplo);
    command.args(["check", "--no-auto-config", "--colors=never"]).env("RUST_LOG", "error");
    let output = command.current_dir(&folder).output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    // Taplo can exit before its last log line is written, but the error before that names the file too.
    let refusals: Vec<_> = said.lines().filter(|line| line.contains("config-")).collect();
    assert_eq!(output.status.success(), refusals.is_empty(), "{said}");
    let fits = |index| {
        let name = name(index);
        !refusals.iter().any(|line| line.contains(&name))
    };
    Some((0..texts.len()).map(fits).collect())
}
