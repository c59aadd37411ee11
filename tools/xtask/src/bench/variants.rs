//! Variants whose macros change nothing, beside those that differ.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

use super::Bench;
use crate::reload::SHADER;

pub fn measure(bench: &mut Bench, project: &Path) -> Result<()> {
    // The idle macros are asked about, so only the preprocessor can tell that they change nothing.
    let idle = "#if defined(NEVER) && I0 + I1 + I2 + I3 > 0\n#error\n#endif\n";
    let number = "(0.42 + A0 + 2 * A1 + 4 * A2 + 8 * A3 + 16 * A4 + 32 * A5)";
    fs::write(project.join("a.frag"), SHADER.0.replace(SHADER.1, number) + idle)?;
    let axes =
        |letter, count| (0..count).map(move |at| format!("variants.{letter}{at} = [0, 1]\n"));
    let few = format!("[[shader]]\npath = 'a.frag'\n{}", String::from_iter(axes('A', 6)));
    let many = few.clone() + &String::from_iter(axes('I', 4));
    let cold = |config: &str| {
        fs::write(project.join("bake.toml"), config)?;
        let (time, summary) = bench.cold(project, &[])?;
        ensure!(summary.compiled == 3 * 64, "bake has {summary}");
        Ok(time)
    };
    let times = bench.medians(|_| Ok([cold(&many)?, cold(&few)?]))?;
    bench.add("1,024 variants of which 64 differ / those 64", times, Some(2.0));
    Ok(())
}
