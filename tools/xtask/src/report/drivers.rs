//! Holds the report's figures to those that each driver prints for its own developers.

use std::fs;

use anyhow::{Context, Result, ensure};
use regex_lite::Regex;
use serde_json::Value;

use super::{Game, items};
use crate::fetch::mesa::{Chip, Mesa};

struct Gpu {
    chip: Chip<'static>,
    /// The variable that makes the driver print, and its value.
    debug: [&'static str; 2],
    /// What it prints of one program. The groups have the names of the report's figures.
    printed: &'static str,
    /// The stages that it does not have.
    lacks: &'static [&'static str],
}

const GPUS: [Gpu; 4] = [
    Gpu {
        chip: Chip::amd("navi21"),
        debug: ["RADV_DEBUG", "shaderstats"],
        printed: r"\nVGPRs: (?<registers>\d+).*?Spilled VGPRs: (?<spills>\d+).*?per SIMD: (?<occupancy>\d+).*?Instructions: (?<instructions>\d+)",
        lacks: &[],
    },
    Gpu {
        chip: Chip::NVIDIA,
        debug: ["NAK_DEBUG", "print"],
        printed: r"Instruction count: (?<instructions>\d+).*?warps/SM: (?<occupancy>\d+).*?Num GPRs: (?<registers>\d+)",
        lacks: &["miss"],
    },
    Gpu {
        chip: Chip::ADRENO,
        debug: ["IR3_SHADER_DEBUG", "disasm"],
        printed: r": (?<instructions>\d+) instr,.*? (?<registers>\d+) full,.*? (?<occupancy>\d+) max_waves",
        lacks: &["miss", "task", "mesh"],
    },
    Gpu {
        chip: Chip::APPLE,
        debug: ["AGX_MESA_DEBUG", "shaderdb"],
        printed: r": (?<instructions>\d+) instrs,.*? (?<registers>\d+) gprs,.*? (?<occupancy>\d+) threads,.*? (?<spills>\d+):\d+ spills",
        lacks: &["miss", "task", "mesh"],
    },
];

/// `DETAIL=12` takes 44 more sines than `DETAIL=1`, each of a product.
const LEAST_EXTRA_INSTRUCTIONS: u64 = 88;

pub fn check(mesa: &Mesa) -> Result<()> {
    let game = Game::new()?;
    for gpu in &GPUS {
        let [variable, value] = gpu.debug;
        game.use_driver(mesa.command(gpu.chip).env(variable, value))?;
        let report = game.bake(&["report", "-o", "report.html", "--gpu", "-j1"], "report")?;
        let device = &report["gpu"]["device"];
        let printed = String::from_utf8_lossy(&fs::read(game.path("driver.log"))?).into_owned();
        let count = gpu.compare(&report, &printed).with_context(|| format!("on {device}"))?;
        println!("{device}: the driver prints the same figures for {count} variants");
    }
    game.use_driver(&mesa.command(GPUS[0].chip))?;
    check_budget(&game)
}

impl Gpu {
    fn compare(&self, report: &Value, printed: &str) -> Result<usize> {
        let pattern = Regex::new(&format!("(?s){}", self.printed))?;
        let programs = Vec::from_iter(pattern.captures_iter(printed));
        let mut count = 0;
        for entry in items(&report["entries"]) {
            let (name, variants) = (&entry["name"], items(&entry["variants"]));
            if self.lacks.iter().any(|&stage| entry["stage"] == stage) {
                ensure!(
                    variants.iter().all(|it| it["gpu_error"].is_string()),
                    "{name} has figures"
                );
                continue;
            }
            for variant in variants {
                let is_it = |program: &regex_lite::Captures| {
                    let mut figures = pattern.capture_names().flatten();
                    figures.all(|it| program[it].parse().ok() == variant["gpu"][it].as_u64())
                };
                ensure!(
                    programs.iter().any(is_it),
                    "the driver printed nothing like {name} {variant}"
                );
                count += 1;
            }
            if let [light, heavy] = variants {
                let [light, heavy] = [light, heavy].map(|it| it["gpu"]["instructions"].as_u64());
                let least = light.map(|light| light + LEAST_EXTRA_INSTRUCTIONS);
                ensure!(heavy >= least, "the work of {name} is not in its figures");
            }
        }
        Ok(count)
    }
}

/// The budget that the report says is just enough passes, and one register less does not.
fn check_budget(game: &Game) -> Result<()> {
    let report = game.bake(&["report", "-o", "report.html", "--gpu=navi21"], "report")?;
    let budget = items(&report["budgets"]).iter().find(|it| it["kind"] == "registers");
    let [limit, actual] = ["limit", "actual"].map(|key| budget.and_then(|it| it[key].as_u64()));
    let (limit, actual) = limit.zip(actual).context("the budget was not measured")?;
    for [old, new] in [[limit, actual - 1], [actual - 1, actual]] {
        let [old_line, new_line] = [old, new].map(|most| format!("registers = {most}\n"));
        game.edit("bake.toml", |text| text.replace(&old_line, &new_line))?;
        let (has_passed, lines) = game.try_bake(&["pack", "-o", "game.pak"])?;
        let is_right =
            has_passed == (new == actual) && game.path("game.pak").exists() == has_passed;
        ensure!(is_right, "with {actual} registers of {new}: {:#}", Value::from(lines));
    }
    Ok(())
}
