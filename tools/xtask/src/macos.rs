//! Links the loader and bake for macOS with zig. Nothing that it links is run.

use std::process::Command;

use anyhow::Result;
use bake_judges::find;

use crate::cross::{self, MACOS};
use crate::programs;

const ZIG: [&str; 2] = ["cargo-zigbuild==0.24.1", "ziglang==0.15.2"];

pub fn run() -> Result<()> {
    let prefix = find::folder().join("zig");
    let programs = prefix.join("bin");
    if !programs.join("cargo-zigbuild").is_file() {
        programs::run(Command::new(find::python()?).args(["-m", "venv"]).arg(&prefix))?;
        programs::run(Command::new(programs.join("pip")).args(["install", "--quiet"]).args(ZIG))?;
    }
    Ok(())
}
