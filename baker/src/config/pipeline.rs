//! A `[[pipeline]]` block.

use std::path::Path;

use bake_translator::keys::{Key, Kind, key};

use super::settings;
use super::value::{Result, Span, Value};

pub(super) const PIPELINE: Kind = Kind::Table(&[KEYS]);

#[rustfmt::skip]
const KEYS: &[Key] = &[
    key("shaders", Kind::List(&Kind::Text), "Each stage's name or path, or NAME:ENTRY").required(),
];

/// A shader's name or path, perhaps with `:` and an entry point after it.
pub struct PipelineMember {
    pub text: String,
    pub span: Span,
}

pub(super) fn read(value: &Value, root: &Path) -> Result<Vec<PipelineMember>> {
    let shaders = value.table()?.list("shaders")?;
    if shaders.is_empty() {
        let example = "add `shaders = [\"sky.vert\", \"sky.frag\"]`";
        return Err(value.mistake("this pipeline lists no shader").with_help(example));
    }
    let member =
        |item: &Value| Ok(PipelineMember { text: settings::path(item, root)?, span: item.span() });
    shaders.iter().map(member).collect()
}
