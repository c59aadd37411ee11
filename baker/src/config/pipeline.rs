//! A `[[pipeline]]` block.

use std::path::Path;

use bake_translator::keys::{Key, Kind, key};

use super::mistake::{Result, Span};
use super::value::Value;

pub(super) const PIPELINE: Kind = Kind::Table(&[KEYS]);

#[rustfmt::skip]
const KEYS: &[Key] = &[
    key("shaders", Kind::List(&Kind::Text), "Each stage's name or path, or NAME:ENTRY").required(),
];

/// A shader's name or path, perhaps with `:` and an entry point after it.
pub struct PipelineMember {
    pub text: String,
    /// The same as a path, which in an imported file starts at that file's folder.
    pub as_path: String,
    pub span: Span,
}

pub(super) fn read(value: &Value, root: &Path) -> Result<Vec<PipelineMember>> {
    let shaders = value.table()?.list("shaders")?;
    if shaders.is_empty() {
        let example = "add `shaders = [\"sky.vert\", \"sky.frag\"]`";
        return Err(value.mistake("this pipeline lists no shader").with_help(example));
    }
    let member = |item: &Value| {
        let (text, as_path) = (item.path_in("", root)?, item.path(root)?);
        Ok(PipelineMember { text, as_path, span: item.span() })
    };
    shaders.iter().map(member).collect()
}
