//! Holds the SPIR-V of seeded HLSL to the CPU's answer, and to that of DXC's own DXIL.

use std::ops::Range;
use std::path::Path;

use anyhow::{Result, ensure};
use bake_generator::hlsl::{self, Report, Verdict};

use super::{Options, in_rounds, one_line};

pub fn run(options: &Options, seeds: Range<u64>, program: &Path, project: &Path) -> Result<()> {
    bake_judges::find::dxc()?;
    let mut report = Report::new();
    in_rounds(options, seeds, program, project, |round, folder, tools| {
        let found = hlsl::check(round, folder, tools)?;
        for (seed, (verdict, reason)) in found.iter().filter(|(_, it)| it.0 != Verdict::Agrees) {
            println!("{verdict}: program {seed}: {}", one_line(reason));
        }
        report.extend(found);
        Ok(())
    })?;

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
