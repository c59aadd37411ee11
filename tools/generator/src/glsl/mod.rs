//! Makes small GLSL programs from a seed, and checks that every bake computes what they mean.
//!
//! Each part of a program is made twice at once: as text, and as a closure that does the same on
//! the CPU. So SPIR-V and DXIL are held to the answer, and not only to each other.

mod batch;
mod calls;
mod expression;
mod native;
mod state;
mod statement;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::fs;
use std::ops::Range;
use std::path::Path;

use crate::metal::Known;
use anyhow::Result;
use bake_runner::{Error, Number, Runner, Shader};
use batch::Batch;
pub use native::Native;

/// A profile, and the folder that it is exported to.
const PROFILES: [(&str, &str); 2] = [("release", "optimised"), ("dev", "plain")];

/// Runs `bake` in a folder with these arguments.
pub type Bake<'a> = &'a dyn Fn(&Path, &[&str]) -> Result<()>;

/// The programs that did not give their answer in all four bakes, by seed.
#[derive(Debug, Default)]
pub struct Report {
    /// Those with a bake that is missing, fails or gives another answer.
    pub wrong: BTreeMap<u64, String>,
    /// Those for which dxil-spirv wrote no valid SPIR-V. Their DXIL is right on the CPU.
    pub unread: BTreeMap<u64, String>,
    /// Those whose DXIL gives another answer by way of dxil-spirv, and the right one on the CPU.
    pub misread: BTreeMap<u64, String>,
}

pub(crate) fn batches(seeds: Range<u64>, size: u32) -> Vec<Batch> {
    let batch = |start: u64| Batch::new(start..seeds.end.min(start + u64::from(size)));
    seeds.clone().step_by(size as usize).map(batch).collect()
}

/// Checks these programs, `size` to a shader. Those of a shader that fails are checked again, alone.
pub fn check(
    seeds: Range<u64>,
    size: u32,
    folder: &Path,
    (runner, native): (&mut Runner, &Native),
    bake: Bake,
) -> Result<Report> {
    let batches = batches(seeds.clone(), size);
    let together = check_batches(&batches, &folder.join("together"), (runner, native), bake)?;
    if size == 1 {
        return Ok(together);
    }
    let again = together.wrong.keys().chain(together.unread.keys()).chain(together.misread.keys());
    let again = BTreeSet::from_iter(again).into_iter();
    let batches: Vec<Batch> = again.map(|&seed| Batch::new(seed..seed + 1)).collect();
    let mut alone = check_batches(&batches, &folder.join("alone"), (runner, native), bake)?;
    // A fault that needs the neighbours is a fault all the same.
    for (&seed, fault) in &together.wrong {
        let first = seed - (seed - seeds.start) % u64::from(size);
        if alone.wrong.range(first..first + u64::from(size)).next().is_none() {
            alone.unread.remove(&seed);
            alone.misread.remove(&seed);
            alone.wrong.insert(seed, format!("only in its batch: {fault}"));
        }
    }
    Ok(alone)
}

fn check_batches(
    batches: &[Batch],
    project: &Path,
    (runner, native): (&mut Runner, &Native),
    bake: Bake,
) -> Result<Report> {
    let mut report = Report::default();
    if batches.is_empty() {
        return Ok(report);
    }
    fs::create_dir_all(project)?;
    let mut config = String::from("targets = ['spirv', 'dxil']\n[profile.dev]\noptimize = false\n");
    for batch in batches {
        fs::write(project.join(&batch.name), &batch.text)?;
        writeln!(config, "[[shader]]\npath = '{}'", batch.name)?;
    }
    fs::write(project.join("bake.toml"), config)?;
    for (profile, folder) in PROFILES {
        bake(project, &["export", folder, "--profile", profile])?;
    }

    for batch in batches {
        let data = batch.data()?;
        for ((_, folder), extension) in
            PROFILES.into_iter().flat_map(|it| [(it, "spv"), (it, "dxil")])
        {
            let file = format!("{folder}/{}.main.{extension}", batch.name);
            let path = project.join(&file);
            let outcome = Shader::load(&path).and_then(|it| runner.run(&it, &data));
            let (mut list, mut fault) = match outcome {
                Ok(outcome) => (
                    if extension == "dxil" { &mut report.misread } else { &mut report.wrong },
                    batch.fault_in(&outcome),
                ),
                Err(error) if extension == "dxil" && is_unread(&error) => {
                    (&mut report.unread, Some(error.to_string()))
                }
                Err(error) => (&mut report.wrong, Some(error.to_string())),
            };
            if extension == "dxil"
                && fault.is_some()
                && let Some(second) = native_fault(native, &path, batch)
            {
                (list, fault) = (&mut report.wrong, Some(format!("on the CPU too: {second}")));
            }
            let Some(fault) = fault else { continue };
            for seed in batch.seeds() {
                list.entry(seed).or_insert_with(|| format!("{file}: {fault}"));
            }
        }
    }
    report.misread.retain(|seed, _| !report.wrong.contains_key(seed));
    report
        .unread
        .retain(|seed, _| !report.wrong.contains_key(seed) && !report.misread.contains_key(seed));
    Ok(report)
}

fn native_fault(native: &Native, dxil: &Path, batch: &Batch) -> Option<String> {
    if !dxil.is_file() {
        return None;
    }
    match native.run(dxil, batch.result_count()) {
        Ok(sums) => {
            batch.fault(&Vec::from_iter(sums.into_iter().map(|sum| Number::Integer(sum.into()))))
        }
        Err(error) => Some(error.to_string()),
    }
}

/// DXIL has plain branches, and dxil-spirv fails to find the structure of some.
fn is_unread(error: &Error) -> bool {
    match error {
        Error::Validation(messages) => messages.iter().all(|it| it.contains("spirv-val produced")),
        error => matches!(error, Error::Readback(_)),
    }
}
