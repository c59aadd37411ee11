//! The tables of `cargo xtask cost`. Each ratio is bake's figure over DXC's.

use std::fmt::Write;

use anyhow::{Context, Result};
use bake_cache::Stage;

use super::worker::Cost;
use super::{SIDES, STAGES};
use crate::bench::median;

const INSTRUCTIONS: &str = "Instructions";
const REGISTERS: &str = "VGPRs";
/// The chip hands out registers in blocks, so the counts before scheduling show smaller changes.
const STATISTICS: [&str; 7] = [
    INSTRUCTIONS,
    REGISTERS,
    "SGPRs",
    "Pre-Sched VGPRs",
    "Pre-Sched SGPRs",
    "Spilled VGPRs",
    "Spilled SGPRs",
];
const WORST: usize = 5;

pub struct Row {
    pub name: String,
    pub stage: Stage,
    /// In the order of [`SIDES`].
    pub costs: [Cost; 2],
}

impl Row {
    fn figures(&self, statistic: &str) -> Result<[u64; 2]> {
        let [ours, theirs] = self.costs.each_ref().map(|cost| cost.statistics.get(statistic));
        let both = ours.zip(theirs).map(|(&ours, &theirs)| [ours, theirs]);
        both.with_context(|| format!("the driver does not count {statistic}"))
    }
}

/// Most shaders spill nothing on either side, and those count as equal.
fn ratio([ours, theirs]: [u64; 2]) -> f64 {
    if ours == theirs { 1.0 } else { ours as f64 / theirs as f64 }
}

pub fn summary(rows: &[Row]) -> Result<String> {
    let mut text = format!(
        "{:24} {:>7} {:>6} {:>6} {:>6} {:>11} {:>11}\n",
        "bake / DXC", "median", "fewer", "equal", "more", "bake's sum", "DXC's sum"
    );
    for statistic in STATISTICS {
        text += &line(statistic, statistic, rows.iter())?;
    }
    for stage in STAGES.into_iter().filter(|&stage| rows.iter().any(|row| row.stage == stage)) {
        let own = rows.iter().filter(|row| row.stage == stage);
        text += &line(&format!("{INSTRUCTIONS}, {stage}"), INSTRUCTIONS, own)?;
    }
    for statistic in [INSTRUCTIONS, REGISTERS] {
        let figures = rows.iter().map(|row| Ok((row.figures(statistic)?, &row.name)));
        let mut figures = figures.collect::<Result<Vec<_>>>()?;
        figures.sort_by(|left, right| ratio(right.0).total_cmp(&ratio(left.0)));
        writeln!(text, "\nThe worst by {statistic}")?;
        for (both @ [ours, theirs], name) in figures.into_iter().take(WORST) {
            writeln!(text, "{ours:7} / {theirs:6} = {:.3}  {name}", ratio(both))?;
        }
    }
    Ok(text)
}

fn line<'a>(title: &str, statistic: &str, rows: impl Iterator<Item = &'a Row>) -> Result<String> {
    let figures = rows.map(|row| row.figures(statistic)).collect::<Result<Vec<_>>>()?;
    let middle = median(figures.iter().copied().map(ratio).collect());
    let [fewer, equal, more] = [u64::lt, u64::eq, u64::gt]
        .map(|holds| figures.iter().filter(|[ours, theirs]| holds(ours, theirs)).count());
    let [ours, theirs] = [0, 1].map(|side| figures.iter().map(|it| it[side]).sum::<u64>());
    Ok(format!("{title:24} {middle:7.3} {fewer:6} {equal:6} {more:6} {ours:11} {theirs:11}\n"))
}

/// A line for each shader and statistic, with tabs between its fields.
pub fn every_figure(rows: &[Row]) -> String {
    let mut text = String::from("shader\tstatistic\t") + &SIDES.join("\t") + "\n";
    for row in rows {
        for statistic in row.costs[0].statistics.keys() {
            if let Ok([ours, theirs]) = row.figures(statistic) {
                text += &format!("{}\t{statistic}\t{ours}\t{theirs}\n", row.name);
            }
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_summary_gives_the_median_ratio_and_the_worst_shader_first() {
        let row = |name: &str, instructions: [u64; 2]| {
            let costs = instructions.map(|count| {
                let figure = |it: &str| (it.into(), if it == INSTRUCTIONS { count } else { 0 });
                Cost { driver: String::new(), statistics: STATISTICS.map(figure).into() }
            });
            Row { name: name.into(), stage: Stage::Compute, costs }
        };
        let rows = [row("a", [11, 10]), row("b", [5, 10]), row("c", [30, 10])];
        let text = summary(&rows).unwrap().split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(text.contains("Instructions 1.100 1 0 2 46 30 VGPRs 1.000 0 3 0 0 0"), "{text}");
        assert!(text.contains("worst by Instructions 30 / 10 = 3.000 c 11 / 10"), "{text}");
    }
}
