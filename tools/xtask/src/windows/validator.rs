//! Microsoft's `dxil.dll`, which is newer than the validator that the tests have on Linux.

use std::path::PathBuf;

use anyhow::{Context, Result};
use bake_judges::find;

use super::wine::{Wine, on_z};
use crate::{programs, sources};

#[derive(clap::Args)]
pub struct Options {
    /// Containers, or folders whose .dxil files are checked at any depth
    #[arg(required = true)]
    paths: Vec<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    validate(&Wine::fetch()?, &options.paths)
}

/// Prints each container that is invalid or unsigned, and then a count.
pub(super) fn validate(wine: &Wine, paths: &[PathBuf]) -> Result<()> {
    let script = find::repository().join("tools/judges/scripts/dxil_validate.py");
    let mut python = wine.command("python.exe");
    python.arg(on_z(&script)).arg("--signed").env("PYTHONUTF8", "1");
    for path in paths {
        python.arg(on_z(&sources::real(path)?));
    }
    programs::run(&mut python).context("Microsoft's validator did not accept every container")
}
