//! The formatters, linters and type checkers, on every crate and script.

use std::process::Command;

use anyhow::Result;
use bake_judges::find;

use crate::fetch;
use crate::programs::{self, cargo, step};
use crate::test::BUILD_SCRIPT_EXAMPLE;

const WORKSPACES: [&str; 4] =
    [".", "examples/build-script", "examples/wgpu", "tools/dxil-readback"];

pub fn run() -> Result<()> {
    step("ruff and mypy", python)?;
    step("biome and tsc", javascript)?;
    step("rustfmt", || {
        WORKSPACES.iter().try_for_each(|folder| {
            let manifest = format!("--manifest-path={folder}/Cargo.toml");
            programs::run(cargo().args(["fmt", "--all", "--check", &manifest]))
        })
    })?;
    step("clippy", clippy)?;
    step("rustdoc", || {
        let packages = ["--package=bake-cache", "--package=bake-build", "--package=bake-interface"];
        let mut doc = cargo();
        doc.args(["doc", "--locked", "--no-default-features", "--no-deps"]).args(packages);
        programs::run(doc.env("RUSTDOCFLAGS", "-D warnings"))
    })
}

fn python() -> Result<()> {
    let prefix = find::folder().join("python");
    programs::run(Command::new(find::python()?).args(["-m", "venv"]).arg(&prefix))?;
    let folder = prefix.join(if cfg!(windows) { "Scripts" } else { "bin" });
    let commands: [(_, &[_]); 3] = [
        ("pip", &["install", "--quiet", "ruff==0.17.8", "mypy==2.5.0"]),
        ("ruff", &["check", "tools/judges/scripts"]),
        ("mypy", &["--strict", "tools/judges/scripts"]),
    ];
    commands.into_iter().try_for_each(|(program, arguments)| {
        let mut command = Command::new(folder.join(program));
        programs::run(command.args(arguments).current_dir(find::repository()))
    })
}

fn javascript() -> Result<()> {
    const SETTINGS: &str = "tools/judges/report";
    const PAGE: &str = "baker/src/costs/page";
    let packages = fetch::web::packages()?;
    let commands: [(_, &[_]); 2] = [
        (
            "@biomejs/biome/bin/biome",
            &[
                "ci",
                "--error-on-warnings",
                "--indent-style=space",
                "--line-width=100",
                PAGE,
                SETTINGS,
            ],
        ),
        ("typescript/bin/tsc", &["--checkJs", "--project", SETTINGS]),
    ];
    commands.into_iter().try_for_each(|(program, arguments)| {
        let mut node = Command::new("node");
        programs::run(
            node.arg(packages.join(program)).args(arguments).current_dir(find::repository()),
        )
    })
}

fn clippy() -> Result<()> {
    let check = |mut command: Command| {
        programs::run(command.args(["--all-targets", "--", "-D", "warnings"]))
    };
    let with = |arguments: &[&str]| {
        let mut command = cargo();
        command.args(["clippy", "--locked"]).args(arguments);
        command
    };
    check(with(&["--workspace", "--features=bake-fuzz/libfuzzer"]))?;
    check(with(&["--package=bake-build", "--no-default-features"]))?;
    check(with(&["--manifest-path=examples/wgpu/Cargo.toml", "--target-dir=target/wgpu"]))?;
    check(fetch::readback_cargo("clippy")?)?;
    let mut example = with(&BUILD_SCRIPT_EXAMPLE);
    example.env("BAKE", programs::built_bake()?);
    check(example)
}
