//! A cold bake of HLSL for three targets, beside DXC compiling each variant to SPIR-V and to DXIL.

use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use bake_cache::{Library, Target};

use super::{Bench, emptied, median, timed};
use crate::bake;
use crate::hlsl_project::{Project, Task};
use crate::pool::{Answer, Pool};

const TARGETS: [&str; 3] = ["--target=spirv", "--target=dxil", "--target=msl"];

pub fn measure(bench: &mut Bench, scratch: &Path) -> Result<()> {
    let Some(config) = &bench.options.hlsl else { return Ok(()) };
    let project = Project::read(config)?;
    let tasks = common_tasks(bench, &project, scratch)?;
    project.write(scratch, &tasks)?;

    let [each, loaded, their_dxil, cold, our_dxil] = bench.medians(|_| {
        let (each, _) = timed(|| dxil_times(dxc(bench, scratch, tasks.len(), 1)?))?;
        let (loaded, dxil) = timed(|| dxil_times(dxc(bench, scratch, tasks.len(), usize::MAX)?))?;
        let (cold, summary) = bench.cold(scratch, &TARGETS)?;
        let outputs = TARGETS.len() * tasks.len();
        ensure!(summary.compiled + summary.cached == outputs, "bake has {summary}");
        Ok([each, loaded, median(dxil), cold, bench.floor(scratch)?.1])
    })?;
    bench.add("Cold HLSL / a DXC process for each output", [cold, each], None);
    bench.add("Cold HLSL / DXC kept loaded", [cold, loaded], Some(1.0 / 1.5));
    bench.add("Writing DXIL for HLSL / 1 ms", [our_dxil, 1e-3], Some(1.0));
    bench.add("Writing DXIL for HLSL / DXC", [our_dxil, their_dxil], Some(0.1));
    Ok(())
}

/// The tasks for which both sides write every output, since a side that gives up is quick.
fn common_tasks(bench: &Bench, project: &Project, scratch: &Path) -> Result<Vec<Task>> {
    let all = project.tasks()?;
    project.write(scratch, &all)?;
    let jobs = format!("-j{}", bench.jobs);
    bake::run(&bench.bake, scratch, &[&TARGETS[..], &[&jobs]].concat())?;
    let library = Library::open(scratch.join(".bake"))?;
    let answers = dxc(bench, scratch, all.len(), usize::MAX)?;

    let mut refused = Vec::new();
    for (task, [spirv, dxil]) in all.iter().zip(answers.as_chunks().0) {
        let lacks = |target| task.output(&library, target).is_none();
        let gaps = [
            ("DXC's SPIR-V", spirv.is_err()),
            ("DXC's DXIL", dxil.is_err()),
            ("bake's SPIR-V", lacks(Target::Spirv)),
            ("bake's DXIL", lacks(Target::Dxil)),
            ("bake's MSL", lacks(Target::Msl)),
        ];
        let gaps = Vec::from_iter(gaps.iter().filter(|gap| gap.1).map(|gap| gap.0));
        if !gaps.is_empty() {
            println!("left out: {}, for want of {}", task.label(), gaps.join(", "));
            refused.push(task);
        }
    }
    let kept = all.iter().filter(|task| !refused.iter().any(|it| it.shares_variant(task)));
    let kept = Vec::from_iter(kept.cloned());
    println!("{} HLSL variants; {} more are left out", kept.len(), all.len() - kept.len());
    ensure!(!kept.is_empty(), "both sides together take no shader");
    Ok(kept)
}

/// Has DXC make each task's SPIR-V and then its DXIL, in processes that each make at most
/// `per_process` outputs. Each answer is a time.
fn dxc(bench: &Bench, scratch: &Path, tasks: usize, per_process: usize) -> Result<Vec<Answer>> {
    emptied(&scratch.join("peer"))?;
    let outputs = (0..tasks).flat_map(|task| ["spirv", "dxil"].map(|it| format!("{task} {it}")));
    let program = || bench.peer(scratch, &["dxc", "tasks.json"]);
    Pool { program: &program, jobs: bench.jobs, per_process }.ask(&Vec::from_iter(outputs))
}

fn dxil_times(answers: Vec<Answer>) -> Result<Vec<f64>> {
    let times = answers.into_iter().collect::<Result<Vec<_>, _>>();
    let times = times.map_err(|said| anyhow!("DXC failed: {said}"))?;
    times.iter().skip(1).step_by(2).map(|time| Ok(time.parse()?)).collect()
}
