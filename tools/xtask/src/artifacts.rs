//! The programs that a cargo command builds.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

#[derive(Deserialize)]
pub struct Artifact {
    pub executable: PathBuf,
    pub manifest_path: PathBuf,
    pub target: Target,
    pub profile: Profile,
}

#[derive(Deserialize)]
pub struct Target {
    pub name: String,
    pub src_path: PathBuf,
}

#[derive(Deserialize)]
pub struct Profile {
    pub test: bool,
}

pub fn build(cargo: &mut Command) -> Result<Vec<Artifact>> {
    cargo.arg("--message-format=json-render-diagnostics").stderr(Stdio::inherit());
    let output = cargo.output().context("cannot run cargo")?;
    ensure!(output.status.success(), "cargo failed ({})", output.status);
    let lines = output.stdout.split(|&byte| byte == b'\n');
    Ok(lines.filter_map(|line| serde_json::from_slice(line).ok()).collect())
}

pub fn bake(artifacts: &[Artifact]) -> Result<PathBuf> {
    let found = artifacts.iter().find(|it| it.target.name == "bake");
    Ok(found.context("cargo did not say where bake is")?.executable.clone())
}
