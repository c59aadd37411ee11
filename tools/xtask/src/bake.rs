//! Runs the `bake` program, and reads its JSON messages.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fmt, fs};

use anyhow::{Context, Result, ensure};
use bake_interface::Target;
use bake_judges::find;
use serde::Deserialize;
use tempfile::TempDir;

use crate::{artifacts, programs, sources};

#[derive(Clone, Copy, PartialEq)]
pub enum Profile {
    Dev,
    Release,
}

/// The program at `given`, or else a fresh build.
pub fn program(given: Option<&Path>, profile: Profile) -> Result<PathBuf> {
    if let Some(path) = given {
        return sources::real(path);
    }
    let mut command = programs::cargo();
    command.args(["build", "--package", "bake-cli", "--package", "bake-peers", "--bins"]);
    command.args(["--package", "bake-servers"]);
    command.args((profile == Profile::Release).then_some("--release"));
    artifacts::bake(&artifacts::build(&mut command).context("cannot build bake")?)
}

/// A folder for a project. It is beside the build, since `/tmp` may be in memory and flatter bake.
pub fn scratch() -> Result<TempDir> {
    let parent = find::repository().join("target");
    fs::create_dir_all(&parent)?;
    Ok(tempfile::tempdir_in(parent)?)
}

pub struct Messages {
    pub diagnostics: Vec<Diagnostic>,
    pub summary: Summary,
}

impl Messages {
    /// The first error of each shader that has one, by the shader's name.
    pub fn first_errors(&self) -> BTreeMap<String, String> {
        let errors = self.diagnostics.iter().rev().filter(|it| it.is_error());
        errors
            .flat_map(|it| it.affected.iter().map(|on| (on.name.clone(), it.message.clone())))
            .collect()
    }
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Message {
    Diagnostic(Diagnostic),
    Summary(Summary),
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub struct Diagnostic {
    severity: String,
    pub message: String,
    unsupported: bool,
    pub affected: Vec<Affected>,
}

impl Diagnostic {
    pub fn is_error(&self) -> bool {
        self.severity == "error"
    }

    /// Whether it is the warning with which bake skips an output.
    pub fn is_refusal(&self) -> bool {
        self.severity == "warning" && self.unsupported
    }
}

#[derive(Deserialize)]
pub struct Affected {
    pub name: String,
    /// `None` if bake could not even find the file's entry points.
    pub entry: Option<String>,
    pub targets: Vec<Target>,
}

#[derive(Deserialize)]
pub struct Summary {
    pub compiled: usize,
    pub cached: usize,
    pub failed: usize,
    pub skipped: usize,
    #[serde(default)]
    pub remote_runs: usize,
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { compiled, cached, failed, skipped, .. } = self;
        write!(f, "{compiled} compiled, {cached} cached, {failed} failed, {skipped} skipped")
    }
}

/// Every run gets the same DXC, since another HLSL compiler would miss the cache.
pub fn command(program: &Path, project: &Path) -> Result<Command> {
    let mut command = Command::new(program);
    command.current_dir(project);
    if let Ok(dxc) = find::dxc() {
        command.env("BAKE_DXC", sources::real(&dxc)?);
    }
    Ok(command)
}

/// `bake-peers`, which is built beside bake.
pub fn peer(bake: &Path, project: &Path, arguments: &[&str]) -> Result<Command> {
    let program = bake.with_file_name(format!("bake-peers{}", std::env::consts::EXE_SUFFIX));
    ensure!(program.is_file(), "{} is missing; build the package bake-peers", program.display());
    let mut command = command(&program, project)?;
    command.args(arguments);
    Ok(command)
}

/// Runs bake in `project`. Shaders may fail, but it must reach its summary.
pub fn run(program: &Path, project: &Path, arguments: &[&str]) -> Result<Messages> {
    let mut command = command(program, project)?;
    command.args(arguments).args(["--message-format", "json"]);
    let output = command.output().with_context(|| format!("cannot run {}", program.display()))?;

    let (mut diagnostics, mut summary) = (Vec::new(), None);
    for message in serde_json::Deserializer::from_slice(&output.stdout).into_iter() {
        match message.context("cannot read bake's messages")? {
            Message::Diagnostic(diagnostic) => diagnostics.push(diagnostic),
            Message::Summary(counts) => summary = Some(counts),
            Message::Other => {}
        }
    }
    let summary = summary.with_context(|| {
        let said: Vec<_> = diagnostics.iter().map(|diagnostic| &*diagnostic.message).collect();
        let errors = String::from_utf8_lossy(&output.stderr);
        format!("bake stopped early ({})\n{}\n{errors}", output.status, said.join("\n"))
    })?;
    Ok(Messages { diagnostics, summary })
}
