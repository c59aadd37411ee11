//! Packages on PyPI that hold a program or a library. They are unpacked, and nothing is installed.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use bake_judges::find;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use crate::programs;

pub struct Wheel {
    pub requirement: &'static str,
    pub platform: &'static str,
    pub sha256: &'static str,
}

impl Wheel {
    /// The folder is among the judges, so its files can be renamed into place.
    pub fn unpack(&self) -> Result<TempDir> {
        eprintln!("fetching {}", self.requirement);
        let python = find::python()?;
        let scratch = tempfile::tempdir_in(find::folder())?;
        programs::run(
            Command::new(&python)
                .args(["-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"])
                .args(["--platform", self.platform, "--python-version=3.11", self.requirement])
                .current_dir(&scratch),
        )?;
        let wheel = fs::read_dir(&scratch)?.next().context("pip wrote no file")??.path();
        let hash = hex::encode(Sha256::digest(fs::read(&wheel)?));
        ensure!(hash == self.sha256, "its SHA-256 is {hash}, and should be {}", self.sha256);
        programs::run(
            Command::new(&python).args(["-m", "zipfile", "-e"]).arg(wheel).arg(scratch.path()),
        )?;
        Ok(scratch)
    }
}
