//! Builds for Windows with mingw.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use bake_judges::find;

use crate::artifacts::{self, Artifact};
use crate::cross;

const TARGET: &str = "x86_64-pc-windows-gnu";
/// The other variant of Debian's mingw has no `std::mutex`, which glslang needs.
const GCC: &str = "x86_64-w64-mingw32-gcc-posix";
const GXX: &str = "x86_64-w64-mingw32-g++-posix";

const PACKAGES: [&str; 3] = ["bake-cli", "bake-cache", "bake-cache-c"];

/// The libraries that mingw's programs load.
pub fn runtime() -> Result<Vec<PathBuf>> {
    let locate = |library| {
        let asked = Command::new(GXX).arg(format!("-print-file-name={library}")).output();
        let cure = || format!("{GXX} is missing; install Debian's g++-mingw-w64-x86-64-posix");
        let file = PathBuf::from(String::from_utf8(asked.with_context(cure)?.stdout)?.trim_end());
        file.canonicalize().with_context(|| format!("mingw has no {library}"))
    };
    ["libstdc++-6.dll", "libgcc_s_seh-1.dll", "libwinpthread-1.dll"]
        .into_iter()
        .map(locate)
        .collect()
}

/// Builds `bake.exe`, the tests, and the stand-ins that they start.
pub fn run() -> Result<Vec<Artifact>> {
    let mut cargo = cross::cargo()?;
    cargo.args(["build", "--locked", "--target", TARGET, "--target-dir", super::FOLDER]);
    cargo.args(PACKAGES.map(|name| format!("--package={name}")));
    cargo.args(["--tests", "--examples"]);
    // conda-forge has no standard library for this target, so cargo builds it.
    cargo.arg("-Zbuild-std").env("RUSTC_BOOTSTRAP", "1");
    cargo.env("CARGO_PROFILE_DEV_DEBUG", "false");
    cargo.env(cross::variable("CARGO_TARGET", TARGET).to_uppercase() + "_LINKER", GCC);
    cargo.env(cross::variable("CC", TARGET), GCC).env("CXX", GXX);
    cargo.env(cross::variable("CXX", TARGET), find::repository().join("tools/unity/compile"));
    // A unit of many files has more sections than a plain COFF object can hold.
    cargo.env(cross::variable("CXXFLAGS", TARGET), "-O1 -Wa,-mbig-obj");
    artifacts::build(&mut cargo)
}
