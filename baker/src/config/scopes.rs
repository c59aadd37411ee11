//! The settings that the shaders of each file start from.
//!
//! A fragment's top-level keys hold for its own shaders, so that a library's `hlsl.args` cannot
//! change the project's code. Its `include` and `defines` serve every shader, since its headers
//! need them. The importer's macros win, so that a project can configure a library.

use std::path::Path;

use super::documents::Documents;
use super::settings::{Overrides, Settings};
use super::value::{Result, Table};

/// The keys that are about a whole bake.
const PROJECT_KEYS: [&str; 4] = ["profile", "unsupported", "cache", "remote"];
/// The keys of a fragment that mean something even if it lists no shader.
const SHARED_KEYS: [&str; 6] = ["import", "include", "defines", "axes", "layout", "pipeline"];

/// One for each of `documents`, whose `tables` these are.
pub(super) fn read(
    documents: &Documents,
    tables: &[Table],
    profile: &Overrides,
    root: &Path,
) -> Result<Vec<Settings>> {
    for (index, table) in tables.iter().enumerate().skip(1) {
        let is_below = |other: &usize| documents.chain(*other).any(|importer| importer == index);
        let mut below = (0..tables.len()).filter(is_below);
        check_fragment(table, below.any(|other| tables[other].get("shader").is_some()))?;
    }
    let own = tables.iter().map(|table| Overrides::read(table, root));
    let own = own.collect::<Result<Vec<_>>>()?;
    let shared = Overrides::shared_by(&own[1..]);
    let scope = |index: usize| {
        let chain = Vec::from_iter(documents.chain(index).map(|index| &own[index]));
        let mut settings = Settings::default();
        for overrides in [&shared].into_iter().chain(chain.iter().copied().rev()) {
            settings.apply(overrides)?;
        }
        chain.iter().chain([&profile]).for_each(|overrides| settings.apply_defines(overrides));
        settings.has_own_targets = chain[..chain.len() - 1].iter().any(|it| it.has_targets());
        Ok(settings)
    };
    (0..tables.len()).map(scope).collect()
}

fn check_fragment(table: &Table, has_shaders: bool) -> Result<()> {
    for value in table.values() {
        let key = value.key;
        let message = match () {
            () if PROJECT_KEYS.contains(&key) => format!("an imported file cannot have `{key}`"),
            () if has_shaders || SHARED_KEYS.contains(&key) => continue,
            () => format!("`{key}` holds for this file's own shaders, and it lists none"),
        };
        return Err(value.key_mistake(message).with_help("move it to the project's own file"));
    }
    Ok(())
}
