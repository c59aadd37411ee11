//! Running other programs.

use std::env;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use bake_judges::find;

/// Cargo, at the root of the repository, where it finds our settings for the C++ compilers.
pub fn cargo() -> Command {
    cargo_at(env::var_os("CARGO").unwrap_or("cargo".into()))
}

/// The same for the cargo of another toolchain.
pub fn cargo_at(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(find::repository());
    // `cargo run` describes this package in these. ring's build script watches them, and would
    // be run again at every change between this cargo and one started by hand.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            command.env_remove(name);
        }
    }
    command
}

/// Runs a command that must succeed.
pub fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let status = command.status().with_context(|| format!("cannot run {program}"))?;
    ensure!(status.success(), "{program} failed ({status})");
    Ok(())
}

/// For steps that each run whatever became of the others. The error lists every failure.
pub fn all_of(results: impl IntoIterator<Item = Result<()>>) -> Result<()> {
    let errors = results.into_iter().filter_map(Result::err);
    let errors: Vec<_> = errors.map(|error| format!("{error:#}")).collect();
    ensure!(errors.is_empty(), "{}", errors.join("\n"));
    Ok(())
}

/// Where building the workspace puts bake, which is beside this program.
pub fn built_bake() -> Result<PathBuf> {
    Ok(env::current_exe()?.with_file_name(format!("bake{}", env::consts::EXE_SUFFIX)))
}

/// Does one step of a long command, and says how long it took.
pub fn step<T>(name: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    eprintln!("== {name}");
    let start = Instant::now();
    let result = work().with_context(|| format!("in the step \"{name}\""));
    eprintln!("== {name}: {} s", start.elapsed().as_secs());
    result
}
