//! The settings that the shaders of each file start from.
//!
//! A fragment's top-level keys hold for its own shaders, so that a library's `hlsl.args` cannot
//! change the project's code. Its `include` and `defines` serve every shader, since its headers
//! need them. The importer's macros win, so that a project can configure a library.

use std::path::Path;

use super::documents::Documents;
use super::mistake::Result;
use super::overrides::Overrides;
use super::settings::Settings;
use super::value::Table;

/// The keys that are about a whole bake.
const PROJECT_KEYS: [&str; 5] = ["profile", "unsupported", "cache", "budget", "remote"];
/// The keys of a fragment that mean something even if it lists no shader.
const SHARED_KEYS: [&str; 6] = ["import", "include", "defines", "axes", "layout", "pipeline"];

/// What holds for the blocks of one document.
pub(super) struct Scope {
    pub settings: Settings,
    /// The document's own index, and then those of its importers, up to the project's.
    pub chain: Vec<usize>,
}

/// One for each of `documents`, whose `tables` these are. `order` has each before its importers.
pub(super) fn read(
    (documents, order): (&Documents, &[usize]),
    tables: &[Table],
    profile: &Overrides,
    root: &Path,
) -> Result<Vec<Scope>> {
    let chain = |index| {
        let above = documents.above(index);
        Vec::from_iter(order.iter().copied().filter(|other| above.contains(other)))
    };
    let chains = Vec::from_iter((0..tables.len()).map(chain));
    for (index, table) in tables.iter().enumerate().skip(1) {
        let mut below = chains.iter().zip(tables).filter(|(chain, _)| chain.contains(&index));
        check_fragment(table, below.any(|(_, table)| table.get("shader").is_some()))?;
    }
    let own = tables.iter().map(|table| Overrides::read(table, root));
    let own = own.collect::<Result<Vec<_>>>()?;
    let folders = Overrides::folders_of(&own[1..]);
    let scope = |chain: Vec<usize>| {
        let mut settings = Settings::default();
        settings.apply(&folders)?;
        order.iter().for_each(|&index| settings.apply_defines(&own[index]));
        chain.iter().rev().try_for_each(|&index| settings.apply(&own[index]))?;
        chain.iter().for_each(|&index| settings.apply_defines(&own[index]));
        settings.apply_defines(profile);
        settings.has_own_targets =
            chain.iter().any(|&index| index > 0 && own[index].targets.is_some());
        Ok(Scope { settings, chain })
    };
    chains.into_iter().map(scope).collect()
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
