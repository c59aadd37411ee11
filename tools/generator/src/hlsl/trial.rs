//! Bakes programs in one way, runs them, and gathers what each gave.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::path::Path;

use anyhow::Result;
use bake_runner::Shader;

use super::Tools;
use super::program::{Answer, Program};

pub const COMPILER: &str =
    "hlsl = { compiler = 'dxc', args = ['-enable-16bit-types', '-Wno-parentheses-equality'] }";
const CONFIG: &str = "spirv.vulkan = '1.3'\nprofile.dev.optimize = false\n";

/// One way to bake a shader.
#[derive(Clone, Copy)]
pub struct Way {
    /// DXC's own DXIL, and not bake's SPIR-V.
    is_dxc: bool,
    is_optimised: bool,
}

impl Way {
    pub const OPTIMISED: Self = Self { is_dxc: false, is_optimised: true };
    pub const PLAIN: Self = Self { is_dxc: false, is_optimised: false };

    pub fn by_dxc(self) -> Self {
        Self { is_dxc: true, ..self }
    }

    /// The name of its folder.
    pub fn name(self) -> &'static str {
        match (self.is_dxc, self.is_optimised) {
            (false, true) => "optimised",
            (false, false) => "plain",
            (true, true) => "dxc",
            (true, false) => "dxc-plain",
        }
    }
}

#[derive(PartialEq)]
pub enum Finding {
    Gave(Answer),
    /// bake wrote no file.
    Refused(String),
    /// The file is invalid, or dxil-spirv or the driver failed on it.
    Failed(String),
}

impl Finding {
    pub fn is(&self, expected: &Answer) -> bool {
        matches!(self, Self::Gave(answer) if answer == expected)
    }
}

/// What each program gave, by seed.
pub fn run(
    way: Way,
    programs: &[&Program],
    project: &Path,
    tools: &mut Tools,
) -> Result<BTreeMap<u64, Finding>> {
    let (mut findings, mut runs, mut running) = (BTreeMap::new(), Vec::new(), Vec::new());
    if programs.is_empty() {
        return Ok(findings);
    }
    let mut refusals = bake(way, programs, project, tools)?;
    for &program in programs {
        let (name, extension) = (program.name(), if way.is_dxc { "dxil" } else { "spv" });
        let file = project.join(way.name()).join(format!("{name}.main.{extension}"));
        match Shader::load(&file) {
            Ok(shader) => {
                runs.push((file.into(), program.data(&shader.reflection)));
                running.push(program);
            }
            Err(error) => {
                let reason = refusals.remove(&name).unwrap_or(error.to_string());
                findings.insert(program.seed, Finding::Refused(reason));
            }
        }
    }
    for ((result, program), (subject, data)) in
        (tools.run)(&runs).into_iter().zip(running).zip(&runs)
    {
        let finding = match result {
            Ok(outcome) => Finding::Gave(program.answer_in(&outcome)),
            Err(error) => Finding::Failed(error.to_string()),
        };
        // With this, `bake-runner run FILE --data FILE.toml` repeats the run.
        if !finding.is(&program.answer) {
            fs::write(subject.file.with_added_extension("toml"), toml::to_string(data)?)?;
        }
        findings.insert(program.seed, finding);
    }
    Ok(findings)
}

fn bake(
    way: Way,
    programs: &[&Program],
    project: &Path,
    tools: &Tools,
) -> Result<BTreeMap<String, String>> {
    let targets =
        if way.is_dxc { "targets = ['dxil']\ndxil.route = 'dxc'" } else { "targets = ['spirv']" };
    let mut config = format!("{targets}\n{COMPILER}\n{CONFIG}");
    for program in programs {
        writeln!(config, "[[shader]]\npath = '{}'\nentries.main = 'compute'", program.name())?;
    }
    // Then `bake --profile release` in the folder repeats the main bake.
    let stem = if way.is_optimised && !way.is_dxc { "bake" } else { way.name() };
    let (file, profile) =
        (format!("{stem}.toml"), if way.is_optimised { "release" } else { "dev" });
    fs::write(project.join(&file), config)?;
    (tools.bake)(project, &["export", way.name(), "--config", &file, "--profile", profile])
}
