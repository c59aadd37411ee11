//! The Rust toolchain that builds for other systems.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use bake_judges::find;

use crate::{fetch, programs};

pub const MSVC: &str = "x86_64-pc-windows-msvc";
pub const MACOS: &str = "aarch64-apple-darwin";
pub const WEB: &str = "wasm32-unknown-unknown";

/// Gives the folder of its programs, which include actionlint.
pub fn fetch() -> Result<PathBuf> {
    let prefix = find::folder().join("cross");
    if !["bin/actionlint", "lib/rustlib/src"].iter().all(|it| prefix.join(it).exists()) {
        let libraries = [MSVC, MACOS, WEB].map(|it| format!("rust-std-{it}"));
        let others = ["rust=1.96", "rust-src=1.96", "actionlint"];
        let packages = libraries.iter().map(String::as_str).chain(others);
        fetch::conda_install(&prefix, &Vec::from_iter(packages))?;
    }
    Ok(prefix.join("bin"))
}

pub fn cargo() -> Result<Command> {
    cargo_through(&fetch()?.join("cargo"))
}

/// The same for a program that runs cargo itself. Its folder joins `PATH`.
pub fn cargo_through(program: &Path) -> Result<Command> {
    let mut command = programs::cargo_at(program);
    let own = [fetch()?, program.with_file_name("")];
    let path = env::join_paths(own.into_iter().chain(env::split_paths(&find::path())))?;
    command.env("PATH", path).env_remove("CARGO").env_remove("RUSTUP_TOOLCHAIN");
    Ok(command)
}

/// The variable in which the `cc` crate looks for a tool or its flags.
pub fn variable(name: &str, target: &str) -> String {
    format!("{name}_{}", target.replace('-', "_"))
}
