//! A cold bake of GLSL, beside a process for each file, the bare compilers and another bake.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::json;
use toml::{Value, toml};

use super::{Bench, emptied};
use crate::sources::{self, Source};

pub fn measure(bench: &mut Bench, project: &Path) -> Result<()> {
    let options = bench.options;
    let sources = options.glsl()?;
    ensure!(!sources.is_empty(), "there is no vertex, fragment or compute shader");
    let include = sources::include_paths(&options.include, project)?;
    fs::write(project.join("build.ninja"), ninja_file(&sources, &include, project)?)?;
    fs::write(project.join("tasks.json"), tasks(&sources, &include, project)?)?;
    fs::write(project.join("bake.toml"), bake_file(&sources, include, project)?)?;

    let mut made = String::new();
    let [ninja, cold, floor, dxil] = bench.medians(|_| {
        emptied(&project.join("peer"))?;
        let (ninja, _) = bench.ninja(project)?;
        let files = fs::read_dir(project.join("peer"))?.count();
        ensure!(files > 0, "glslc compiled nothing");
        let (cold, summary) = bench.cold(project, &[])?;
        bench.unchanged(project)?;
        made = format!("ninja made {files} of {} files; bake: {summary}", 2 * sources.len());
        let (floor, dxil) = bench.floor(project)?;
        Ok([ninja, cold, floor, dxil])
    })?;
    println!("{} GLSL shaders; {made}", sources.len());
    bench.add("Cold GLSL / ninja, glslc and spirv-cross", [cold, ninja], Some(1.0 / 20.0));
    bench.add("Cold GLSL / the bare compilers", [cold, floor], Some(1.25));
    bench.add("Writing DXIL for GLSL / 1 ms", [dxil, 1e-3], Some(1.0));
    options.beside.iter().try_for_each(|other| beside(bench, &sources::real(other)?, project))
}

fn beside(bench: &mut Bench, other: &Path, project: &Path) -> Result<()> {
    let mut made = String::new();
    let times = bench.medians(|turn| {
        let mut times = [0.0; 2];
        // The second side finds memory that the first has just freed, so they go first in turn.
        for side in [turn % 2, 1 - turn % 2] {
            emptied(&project.join(".bake"))?;
            let (time, summary) = bench.run([&bench.bake, other][side], project, &[])?;
            times[side] = time;
            if side == 1 {
                made = summary.to_string();
            }
        }
        Ok(times)
    })?;
    println!("{}: {made}", other.display());
    bench.add("Cold GLSL / the other bake", times, None);
    Ok(())
}

fn tasks(sources: &[Source], include: &[String], project: &Path) -> Result<String> {
    let task = |source: &Source| {
        let stage = match source.stage() {
            Some("vert") => "vertex",
            Some("frag") => "fragment",
            _ => "compute",
        };
        Ok(json!({
            "path": sources::relative(&source.path, project)?, "entry": "main", "stage": stage,
            "include": include, "defines": {}, "versions": [6, 2],
        }))
    };
    Ok(json!(sources.iter().map(task).collect::<Result<Vec<_>>>()?).to_string())
}

pub fn bake_file(sources: &[Source], include: Vec<String>, project: &Path) -> Result<String> {
    let blocks = sources.iter().map(|source| source.block(project).map(Value::from));
    let blocks = blocks.collect::<Result<Vec<_>>>()?;
    let config = toml! {
        unsupported = "skip"
        include = include
        shader = blocks
    };
    Ok(toml::to_string(&config)?)
}

/// The same Vulkan and MSL versions as bake's defaults.
fn ninja_file(sources: &[Source], include: &[String], project: &Path) -> Result<String> {
    let escape = |path: &str| path.replace('$', "$$").replace(' ', "$ ").replace(':', "$:");
    let mut flags = String::new();
    for folder in include {
        write!(flags, " -I {}", escape(&shlex::try_quote(folder)?))?;
    }
    let mut text = format!(
        "rule spirv\n  command = glslc -O --target-env=vulkan1.2{flags} $stage $in -o $out\n\
         rule msl\n  command = spirv-cross --msl --msl-version 30000 $in --output $out\n"
    );
    for (index, source) in sources.iter().enumerate() {
        let path = escape(&sources::relative(&source.path, project)?);
        writeln!(text, "build peer/{index}.spv: spirv {path}")?;
        writeln!(text, "  stage = -fshader-stage={}", source.stage().unwrap_or_default())?;
        writeln!(text, "build peer/{index}.metal: msl peer/{index}.spv")?;
    }
    Ok(text)
}
