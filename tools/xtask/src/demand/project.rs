//! The example's project, grown to 2^30 variants.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use bake_judges::find;
use tempfile::TempDir;

use crate::bake;

/// The example's `pbr` has three axes of its own.
const EXTRA_AXES: usize = 27;
const SOURCE: &str = "shaders/pbr.hlsl";
/// The number in it that each variant and each save changes.
const HAZE: &str = "-0.02 *";

/// A copy of the project with nothing baked.
pub struct Project {
    folder: TempDir,
    source: String,
}

/// Every axis, with the extra ones set to the bits of `number`.
pub fn variant(number: usize) -> Vec<(String, String)> {
    let own = [("SKINNED", "0"), ("MIRROR", "0"), ("SHADOWS", "SOFT")];
    let extra = (0..EXTRA_AXES).map(|bit| (format!("BIT{bit}"), (number >> bit & 1).to_string()));
    own.into_iter().map(|(axis, value)| (axis.into(), value.into())).chain(extra).collect()
}

impl Project {
    pub fn new() -> Result<Self> {
        let (folder, repository) = (bake::scratch()?, find::repository());
        for file in walkdir::WalkDir::new(repository.join("shaders")) {
            let file = file?;
            let copy = folder.path().join(file.path().strip_prefix(&repository)?);
            match file.file_type().is_dir() {
                true => fs::create_dir(copy)?,
                false => drop(fs::copy(file.path(), copy)?),
            }
        }
        let axes = String::from_iter((0..EXTRA_AXES).map(|bit| format!("BIT{bit} = [0, 1], ")));
        let config = fs::read_to_string(repository.join("bake.toml"))?;
        let config = config.replace("variants = { ", &format!("variants = {{ {axes}"));
        fs::write(folder.path().join("bake.toml"), config)?;
        let project = Self { source: fs::read_to_string(repository.join(SOURCE))?, folder };
        ensure!(project.source.contains(HAZE), "{SOURCE} no longer has `{HAZE}`");
        project.save(0).map(|()| project)
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn save(&self, version: usize) -> Result<()> {
        let bits = String::from_iter((0..EXTRA_AXES).map(|bit| format!("(BIT{bit} << {bit}) + ")));
        let haze = format!("-(0.02 + 1e-6 * ({bits}{})) *", 1000 * version);
        Ok(fs::write(self.path().join(SOURCE), self.source.replace(HAZE, &haze))?)
    }
}
