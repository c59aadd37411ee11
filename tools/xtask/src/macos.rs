//! Links the loader and bake for macOS with zig. Nothing that it links is run.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use bake_judges::find;

use crate::cross::{self, MACOS};
use crate::programs;

const ZIG: [&str; 2] = ["cargo-zigbuild==0.24.1", "ziglang==0.15.2"];

/// zig has Apple's C and C++ libraries, but none of the frameworks. Each file here lists the
/// symbols that bake's dependencies take from one.
const FRAMEWORKS: &str = "tools/xtask/frameworks";

pub fn run() -> Result<()> {
    let zigbuild = fetch_zig()?;
    let link = |arguments: &[&str]| {
        let mut cargo = cross::cargo_through(&zigbuild)?;
        cargo.args(["rustc", "--locked", "--target", MACOS, "--target-dir=target/macos"]);
        cargo.env(cross::variable("CXXFLAGS", MACOS), "-O0");
        // For a newer macOS, mimalloc includes CommonCrypto's headers, which zig lacks.
        cargo.env(cross::variable("CFLAGS", MACOS), "-O0 -DMAC_OS_X_VERSION_MIN_REQUIRED=1070");
        programs::run(cargo.arg("--profile=type-check").args(arguments))
    };
    link(&["--package=bake-cache-c", "--lib"])?;
    let [frameworks, libraries] = ["framework", "native"].map(|it| format!("-L{it}={FRAMEWORKS}"));
    link(&["--package=bake-cli", "--bin=bake", "--", &frameworks, &libraries])
}

/// Gives the program `cargo-zigbuild`.
fn fetch_zig() -> Result<PathBuf> {
    let prefix = find::folder().join("zig");
    let zigbuild = prefix.join("bin/cargo-zigbuild");
    if !zigbuild.is_file() {
        eprintln!("fetching zig");
        programs::run(Command::new(find::python()?).args(["-m", "venv"]).arg(&prefix))?;
        programs::run(Command::new(prefix.join("bin/pip")).args(["install", "--quiet"]).args(ZIG))?;
    }
    Ok(zigbuild)
}
