//! Holds the SPIR-V of seeded HLSL to the CPU's answer, and to that of DXC's own DXIL.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::path::Path;

use anyhow::{Result, ensure};
use bake_generator::hlsl::{self, Report, Tools, Verdict};

use super::Options;
use crate::bake;

/// The programs of one bake, after which their faults are printed.
const ROUND: u64 = 1000;
const LONGEST_REASON: usize = 400;

pub fn run(options: &Options, seeds: Range<u64>, program: &Path, project: &Path) -> Result<()> {
    bake_judges::find::dxc()?;
    let (mut workers, jobs) = (options.device.workers()?, options.device.jobs().to_string());
    let device = workers.device().clone();
    eprintln!("running on {}, whose waves have {} lanes", device.name, device.wave_width);
    let export = |project: &Path, arguments: &[&str]| -> Result<BTreeMap<String, String>> {
        Ok(bake::run(program, project, &[arguments, &["-j", &jobs]].concat())?.first_errors())
    };
    let run = &mut |runs: &[_]| workers.run(runs);
    let mut tools = Tools { bake: &export, run, wave_width: device.wave_width };

    let mut report = Report::new();
    for first in seeds.clone().step_by(ROUND as usize) {
        let (round, folder) =
            (first..seeds.end.min(first + ROUND), project.join(first.to_string()));
        let found = hlsl::check(round, &folder, &mut tools)?;
        for (seed, (verdict, reason)) in found.iter().filter(|(_, it)| it.0 != Verdict::Agrees) {
            let reason = Vec::from_iter(reason.split_whitespace()).join(" ");
            println!("{verdict}: program {seed}: {reason:.LONGEST_REASON$}");
        }
        report.extend(found);
        if options.keep.is_none() {
            fs::remove_dir_all(folder)?;
        }
    }

    println!();
    for verdict in Verdict::ALL {
        println!("{verdict:12}{:7}", report.values().filter(|it| it.0 == verdict).count());
    }
    let confirmed = report.values().filter(|it| it.0.is_confirmed()).count();
    println!("the SPIR-V of {confirmed} of {} programs gives the CPU's answer", options.count);
    // DXC crashes on a rare program. More than one in 200 points to a fault of bake's.
    let uncompiled = report.values().filter(|it| it.0 == Verdict::Uncompiled).count();
    ensure!(
        confirmed + uncompiled.min(report.len() / 200) == options.count as usize,
        "to see one program alone: generated 1 --language hlsl --seed N --keep FOLDER"
    );
    Ok(())
}
