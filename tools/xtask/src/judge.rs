//! The outside checks that are too slow for every change.

use std::env;
use std::process::Command;

use anyhow::{Result, ensure};
use bake_judges::find;
use clap::ValueEnum;

use crate::programs::{self, cargo, step};
use crate::test::{BUILD_SCRIPT_EXAMPLE, cargo_test};
use crate::{artifacts, cross, fetch, macos, report, windows};

#[derive(clap::Args)]
pub struct Options {
    /// Run only these [default: all]
    checks: Vec<Check>,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Check {
    /// The tests of the wgpu example
    Wgpu,
    /// The corpus, benchmark and reload commands, once each on our own shaders; they need glslc and spirv-cross
    Commands,
    /// bake report's figures on four of Mesa's drivers, and its page in Chromium; it needs Node.js
    Report,
    /// The C example, built by CMake and run under valgrind if that is installed
    C,
    /// clippy for Windows and macOS, the loader for the web, and the workflows
    Platforms,
    /// bake.exe and its tests under Wine, with Microsoft's DXC; it needs mingw
    Windows,
    /// The loader and bake, linked for macOS by zig
    Macos,
    /// The build script example, with the compilers bundled
    Bundled,
}

pub fn run(options: &Options) -> Result<()> {
    step("fetch", fetch::run)?;
    let mut build = cargo();
    // Without the tests the features would differ, and much would be built again.
    build.args(["build", "--workspace", "--tests"]);
    // By name, since `--bins` would replace this program while it runs.
    build.args(["--bin=bake", "--bin=bake-peers", "--bin=bake-servers"]);
    let built = step("build", || artifacts::build(&mut build))?;
    let all = Check::value_variants();
    for check in if options.checks.is_empty() { all } else { &options.checks } {
        step(&format!("{check:?}"), || match check {
            Check::Wgpu => example(&["examples/wgpu/Cargo.toml", "--target-dir=target/wgpu"]),
            Check::Commands => commands(),
            Check::Report => report::run(),
            Check::C => c_example(),
            Check::Platforms => platforms(),
            Check::Windows => windows::run(&built),
            Check::Macos => macos::run(),
            Check::Bundled => bundled(),
        })?;
    }
    Ok(())
}

fn example(manifest: &[&str]) -> Result<()> {
    let log = tempfile::NamedTempFile::new()?;
    let mut test = cargo_test(log.path());
    programs::run(test.arg("--manifest-path").args(manifest).env("BAKE", programs::built_bake()?))?;
    ensure!(log.as_file().metadata()?.len() == 0, "a test was skipped for want of a judge");
    Ok(())
}

fn bundled() -> Result<()> {
    let mut test = cargo();
    test.args(["test", "--locked", BUILD_SCRIPT_EXAMPLE[0], "--target-dir=target/bundled"]);
    programs::run(test.env_remove("BAKE"))
}

fn at_root(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(find::repository()).env("PATH", find::path());
    command
}

fn commands() -> Result<()> {
    let all: [&[&str]; 3] =
        [&["corpus"], &["bench", "--repeats=1", "--outputs=30"], &["reload", "--saves=10"]];
    all.into_iter().try_for_each(|arguments| {
        let mut xtask = at_root(env::current_exe()?);
        xtask.args(arguments).args(["shaders", "--include=shaders/include", "--bake"]);
        programs::run(xtask.arg(programs::built_bake()?))
    })
}

fn c_example() -> Result<()> {
    let bake = format!("-DBAKE={}", programs::built_bake()?.display());
    let flags = "-DCMAKE_C_FLAGS=-Wall -Wextra -Werror";
    programs::run(at_root("cmake").args(["-Sexamples/c", "-Btarget/c-example", &bake, flags]))?;
    programs::run(at_root("cmake").args(["--build", "target/c-example"]))?;
    programs::run(at_root("ctest").args(["--test-dir", "target/c-example", "--output-on-failure"]))
}

/// Type-checking links nothing, so it needs each system's standard library and no C compiler.
fn platforms() -> Result<()> {
    const SYSTEMS: [&str; 2] = [cross::MSVC, cross::MACOS];
    let clippy = |targets: &[&str], arguments: &[&str]| {
        let mut command = cross::cargo()?;
        command.env("BAKE", programs::built_bake()?);
        command.args(["clippy", "--locked", "--target-dir=target/cross", "--profile=type-check"]);
        for target in targets {
            for tool in ["CC", "CXX", "AR"] {
                let variable = cross::variable(tool, target);
                command.env(variable, find::repository().join("tools/xtask/no-compiler"));
            }
            command.args(["--target", target]);
        }
        programs::run(command.args(arguments).args(["--", "-D", "warnings"]))
    };
    let [manifest, _, unbundled] = BUILD_SCRIPT_EXAMPLE;
    clippy(&SYSTEMS, &["--workspace", "--all-targets"])?;
    clippy(&SYSTEMS, &[manifest, unbundled, "--all-targets"])?;
    clippy(&[cross::WEB], &["--package=bake-cache"])?;
    programs::run(&mut at_root(cross::fetch()?.join("actionlint")))
}
