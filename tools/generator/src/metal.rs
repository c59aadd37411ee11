//! Holds the MSL of seeded programs to the CPU's answer, bound and bindless.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use bake_interface::Reflection;
use bake_runner::{Data, Outcome, Shader};

use crate::hlsl::Tools;
use crate::{glsl, hlsl};

/// Each way to bake: its folder, its profile, whether it is bindless, and one in how many shaders takes it.
const WAYS: [(&str, &str, bool, usize); 3] =
    [("bound", "release", false, 1), ("bindless", "release", true, 1), ("plain", "dev", false, 4)];

/// A shader whose results are known.
pub(crate) trait Known {
    /// The lines of `bake.toml` that such shaders need, with a bindless layout named `tables`.
    fn config() -> String;
    fn file(&self) -> String;
    fn text(&self) -> &str;
    fn programs(&self) -> Vec<u64>;
    fn data_for(&self, reflection: &Reflection) -> Result<Data>;
    /// How a run's results differ from the answer, if they do.
    fn fault_in(&self, outcome: &Outcome) -> Option<String>;
}

/// The programs that did not give their answer in every bake, by seed.
#[derive(Debug, Default)]
pub struct Report {
    /// Those whose MSL did not compile or run, or gave another answer.
    pub wrong: BTreeMap<u64, String>,
    /// Those for which bake wrote no MSL, with its message.
    pub refused: BTreeMap<u64, String>,
}

/// Checks GLSL programs, `size` to a shader.
pub fn check_glsl(
    seeds: Range<u64>,
    size: u32,
    project: &Path,
    tools: &mut Tools,
) -> Result<Report> {
    check(&glsl::batches(seeds, size), project, tools)
}

/// Checks HLSL programs.
pub fn check_hlsl(seeds: Range<u64>, project: &Path, tools: &mut Tools) -> Result<Report> {
    check(&hlsl::programs(seeds, tools.wave_width), project, tools)
}

fn check<K: Known>(shaders: &[K], project: &Path, tools: &mut Tools) -> Result<Report> {
    fs::create_dir_all(project)?;
    for shader in shaders {
        fs::write(project.join(shader.file()), shader.text())?;
    }
    let mut report = Report::default();
    for (way, profile, is_bindless, share) in WAYS {
        let mut config =
            format!("targets = ['msl']\nprofile.dev.optimize = false\n{}", K::config());
        let layout = if is_bindless { "layout = 'tables'" } else { "" };
        for shader in shaders.iter().step_by(share) {
            writeln!(
                config,
                "[[shader]]\npath = '{}'\nstage = 'compute'\n{layout}",
                shader.file()
            )?;
        }
        let file = format!("{way}.toml");
        fs::write(project.join(&file), config)?;
        let mut refusals =
            (tools.bake)(project, &["export", way, "--config", &file, "--profile", profile])?;

        let note = |list: &mut BTreeMap<u64, String>, shader: &K, text: String| {
            for seed in shader.programs() {
                list.entry(seed).or_insert_with(|| format!("{way}/{}: {text}", shader.file()));
            }
        };
        let (mut runs, mut running) = (Vec::new(), Vec::new());
        for shader in shaders.iter().step_by(share) {
            let path = project.join(format!("{way}/{}.main.metal", shader.file()));
            match (Shader::load(&path), refusals.remove(&shader.file())) {
                (Ok(baked), _) => {
                    runs.push((path.into(), shader.data_for(&baked.reflection)?));
                    running.push(shader);
                }
                (Err(_), Some(reason)) => note(&mut report.refused, shader, reason),
                (Err(error), None) => note(&mut report.wrong, shader, error.to_string()),
            }
        }
        for ((result, shader), (subject, data)) in
            (tools.run)(&runs).into_iter().zip(running).zip(&runs)
        {
            let fault =
                result.map_or_else(|error| Some(error.to_string()), |it| shader.fault_in(&it));
            let Some(fault) = fault else { continue };
            fs::write(subject.file.with_added_extension("toml"), toml::to_string(data)?)?;
            note(&mut report.wrong, shader, fault);
        }
    }
    report.refused.retain(|seed, _| !report.wrong.contains_key(seed));
    Ok(report)
}
