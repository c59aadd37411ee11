//! Holds the MSL of seeded programs, run on the CPU, to their answers.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use anyhow::{Result, ensure};
use bake_generator::metal::{self, Report};

use super::{Language, Options, in_rounds, one_line};

pub fn run(options: &Options, seeds: Range<u64>, program: &Path, project: &Path) -> Result<()> {
    bake_judges::find::clang()?;
    let mut report = Report::default();
    in_rounds(options, seeds, program, project, |round, folder, tools| {
        let found = match options.language {
            Language::Glsl => metal::check_glsl(round, options.batch.unwrap_or(5), folder, tools)?,
            Language::Hlsl => metal::check_hlsl(round, folder, tools)?,
        };
        for (seed, fault) in &found.wrong {
            println!("wrong: program {seed}: {}", one_line(fault));
        }
        report.wrong.extend(found.wrong);
        report.refused.extend(found.refused);
        Ok(())
    })?;

    let mut reasons = BTreeMap::<String, Vec<u64>>::new();
    for (&seed, reason) in &report.refused {
        // The names in a message differ from one program to the next.
        let reason = reason.split_once(": ").map_or(&**reason, |it| it.1);
        reasons
            .entry(one_line(&String::from_iter(reason.split('`').step_by(2))))
            .or_default()
            .push(seed);
    }
    for (reason, seeds) in reasons {
        println!("refused: {} programs, such as {}: {reason}", seeds.len(), seeds[0]);
    }
    let (wrong, refused) = (report.wrong.len(), report.refused.len());
    let agree = options.count as usize - wrong - refused;
    println!(
        "the MSL of {agree} programs gives their answers; {wrong} are wrong, and {refused} refused"
    );
    ensure!(
        wrong == 0 && agree > 0,
        "to see one program alone: generated 1 --msl --seed N --keep FOLDER"
    );
    Ok(())
}
