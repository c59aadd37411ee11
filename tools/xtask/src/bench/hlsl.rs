//! A cold bake of HLSL for SPIR-V and DXIL, beside DXC compiling each variant for each.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::Stdio;
use std::sync::Mutex;
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::json;
use toml::Value;

use super::{Bench, emptied, median, timed};
use crate::sources;

/// What `bake init --from` writes.
#[derive(Deserialize)]
struct Project {
    #[serde(default)]
    include: Vec<String>,
    #[serde(default)]
    defines: BTreeMap<String, Value>,
    hlsl: Hlsl,
    spirv: BTreeMap<String, String>,
    dxil: BTreeMap<String, String>,
    shader: Vec<Block>,
}

#[derive(Deserialize)]
struct Hlsl {
    args: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Block {
    #[serde(rename = "name")]
    _name: String,
    #[serde(rename = "msl")]
    _msl: Option<Value>,
    path: String,
    entries: BTreeMap<String, String>,
    #[serde(default)]
    defines: BTreeMap<String, Value>,
    #[serde(default)]
    variants: BTreeMap<String, Vec<Value>>,
}

pub fn measure(bench: &mut Bench, scratch: &Path) -> Result<()> {
    let Some(config) = &bench.options.hlsl else { return Ok(()) };
    let config = sources::real(config)?;
    let project = toml::from_str(&fs::read_to_string(&config)?)
        .context("the benchmark cannot read this project")?;
    let tasks = tasks(&project, config.parent().unwrap_or(scratch))?;
    fs::write(scratch.join("tasks.json"), json!(tasks).to_string())?;

    let config = config.display().to_string();
    let arguments = ["--config", &config, "--cache=.bake", "--target=spirv", "--target=dxil"];
    let [each, loaded, their_dxil, cold, our_dxil] = bench.medians(|_| {
        let (each, _) = timed(|| dxc(bench, scratch, tasks.len(), 1))?;
        let (loaded, dxil) = timed(|| dxc(bench, scratch, tasks.len(), usize::MAX))?;
        let (cold, summary) = bench.cold(scratch, &arguments)?;
        ensure!(summary.compiled + summary.cached == 2 * tasks.len(), "bake has {summary}");
        Ok([each, loaded, median(dxil), cold, bench.floor(scratch)?.1])
    })?;
    println!("{} HLSL variants", tasks.len());
    bench.add("Cold HLSL / a DXC process for each output", [cold, each], None);
    bench.add("Cold HLSL / DXC kept loaded", [cold, loaded], Some(1.0 / 1.5));
    bench.add("Writing DXIL for HLSL / 1 ms", [our_dxil, 1e-3], Some(1.0));
    bench.add("Writing DXIL for HLSL / DXC", [our_dxil, their_dxil], Some(0.1));
    Ok(())
}

fn tasks(project: &Project, root: &Path) -> Result<Vec<serde_json::Value>> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    let minor = |version: Option<&String>| version?.split_once('.')?.1.parse::<u32>().ok();
    let versions = minor(project.dxil.get("shader_model")).zip(minor(project.spirv.get("vulkan")));
    let versions = versions.context("the project must state `shader_model` and `vulkan`")?;
    let include = Vec::from_iter(project.include.iter().map(|folder| root.join(folder)));
    let mut tasks = Vec::new();
    for block in &project.shader {
        let fixed = project.defines.iter().chain(&block.defines);
        let mut variants =
            vec![BTreeMap::from_iter(fixed.map(|(name, value)| (name, text(value))))];
        for (name, values) in &block.variants {
            let with = |defines: &BTreeMap<_, _>, value| {
                BTreeMap::from_iter(defines.clone().into_iter().chain([(name, text(value))]))
            };
            variants = variants
                .iter()
                .flat_map(|defines| values.iter().map(|value| with(defines, value)))
                .collect();
        }
        for (entry, stage) in &block.entries {
            tasks.extend(variants.iter().map(|defines| {
                json!({
                    "path": root.join(&block.path), "entry": entry, "stage": stage, "include": include,
                    "defines": defines, "arguments": project.hlsl.args, "versions": versions,
                })
            }));
        }
    }
    Ok(tasks)
}

/// Has DXC make every output, in processes that each make at most `per_process`. Gives its DXIL times.
fn dxc(bench: &Bench, scratch: &Path, tasks: usize, per_process: usize) -> Result<Vec<f64>> {
    emptied(&scratch.join("peer"))?;
    let queue = Mutex::new((0..tasks).flat_map(|task| [(task, "spirv"), (task, "dxil")]));
    let work = || -> Result<Vec<f64>> {
        let mut outputs = std::iter::from_fn(|| queue.lock().ok()?.next());
        let mut dxil = Vec::new();
        while let Some(first) = outputs.next() {
            let mut peer = bench.peer(scratch, &["dxc", "tasks.json"])?;
            let mut child = peer.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
            let (mut input, output) =
                child.stdin.take().zip(child.stdout.take()).context("no pipes")?;
            let mut times = BufReader::new(output).lines();
            for (task, target) in [first].into_iter().chain(&mut outputs).take(per_process) {
                writeln!(input, "{task} {target}")?;
                let time: f64 = times.next().context("DXC failed")??.parse()?;
                dxil.extend((target == "dxil").then_some(time));
            }
            drop(input);
            child.wait()?;
        }
        Ok(dxil)
    };
    let times = thread::scope(|scope| {
        let threads = Vec::from_iter((0..bench.jobs).map(|_| scope.spawn(work)));
        threads
            .into_iter()
            .map(|thread| thread.join().ok().context("a thread panicked")?)
            .collect::<Result<Vec<_>>>()
    });
    Ok(times?.concat())
}
