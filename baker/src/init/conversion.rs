//! `bake init --from`: tells a build log from a ShaderMake config, and holds what their converters share.

use std::path::Path;

use relative_path::PathExt;

use super::draft::{Draft, Key};
use super::{Refusal, log, shadermake};
use crate::config::Config;
use crate::files;
use crate::report::{ConfigText, Message};

/// `words` are the options that follow the file.
pub fn convert(file: &Path, words: &[String], root: &Path) -> Result<Draft, Refusal> {
    let name = file.display();
    let read = files::read(file).map_err(|error| format!("cannot read {name}: {error}"));
    let bytes = read.and_then(|bytes| bytes.ok_or_else(|| format!("there is no file {name}")));
    let bytes = bytes.map_err(Message::error)?;
    let is = |extension| file.extension().is_some_and(|it| it.eq_ignore_ascii_case(extension));
    if !is("cfg") {
        let text = ConfigText::new(in_project(root, file), files::text(&bytes));
        let found = log::find(&text.text).map_err(|mistake| text.message(mistake))?;
        let has_commands = found.iter().any(|call| call.tool.is_some());
        if has_commands || is("log") || is("json") || !shadermake::has_profiles(&text.text) {
            return log::convert(file, &text, found, words, root);
        }
    }
    shadermake::convert_bytes(file, &bytes, words, root)
}

/// Whether `bake.toml` can hold this.
pub fn takes(key: &Key) -> bool {
    let text = format!("{} = {}\n[[shader]]\npath = 'x'", key.name, key.value);
    Config::parse(&text, Path::new(""), Default::default()).is_ok()
}

/// A path from the working folder, as `bake.toml` spells it.
pub fn in_project(root: &Path, path: &Path) -> String {
    let full = match path.is_absolute() {
        true => path.into(),
        false => files::resolve(Path::new(".")).unwrap_or_default().join(path),
    };
    match full.relative_to(root).map(|way| way.normalize().into_string()) {
        Ok(way) if way.is_empty() => ".".into(),
        Ok(way) => way,
        Err(_) => full.display().to_string(),
    }
}

pub fn not_carried_over(written: &str) -> String {
    format!("`{written}` was not carried over")
}
