//! Which compiler reads HLSL.

use std::fs::File;
use std::path::{self, PathBuf};
use std::time::SystemTime;

use bake_cache::write::Hash;
use bake_translator::{Diagnostic, Front, INSTALL_DXC};

use super::PlannedShader;
use crate::config::Mistake;

#[derive(Clone, PartialEq, Eq)]
pub struct Dxc {
    pub path: PathBuf,
    /// A hash of the library's bytes.
    pub hash: Hash,
    /// The file's size and time, which spare a watcher from hashing the library on every save.
    stamp: (u64, Option<SystemTime>),
}

impl Dxc {
    /// `earlier` is the DXC that was found last time. Its hash is reused if the file is the same.
    pub fn find(earlier: Option<&Self>) -> Result<Option<Self>, Box<Diagnostic>> {
        let Some(path) = Front::find_dxc()? else { return Ok(None) };
        let open = || -> std::io::Result<Self> {
            let (file, path) = (File::open(&path)?, path::absolute(&path)?);
            let metadata = file.metadata()?;
            let stamp = (metadata.len(), metadata.modified().ok());
            let hash = match earlier.filter(|it| it.path == path && it.stamp == stamp) {
                Some(earlier) => earlier.hash,
                None => blake3::Hasher::new().update_reader(file)?.finalize().into(),
            };
            Ok(Self { path, hash, stamp })
        };
        let unreadable =
            |error| Diagnostic::error(format!("cannot read {}: {error}", path.display()));
        Ok(Some(open().map_err(unreadable)?))
    }
}

/// The built-in compiler never takes DXC's place unasked, since it gives other results.
pub(super) fn check(shader: &PlannedShader, dxc: Option<&Dxc>) -> Result<(), Mistake> {
    if dxc.is_some() || !shader.may_use_dxc() {
        return Ok(());
    }
    let help =
        format!("{INSTALL_DXC}; or set `[hlsl] compiler = \"builtin\"`, which takes less of HLSL");
    Err(shader.block.mistake("HLSL needs DXC, which was not found".to_owned()).with_help(help))
}
