//! Bakes seeded programs, runs them, and compares each bake with the CPU's answer.

mod glsl;
mod hlsl;
mod metal;

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use bake_generator::hlsl::Tools;

use crate::bake::{self, Profile};
use crate::device;

/// The programs of one bake, after which their faults are printed.
const ROUND: u64 = 1000;
const LONGEST_REASON: usize = 400;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Language {
    Glsl,
    Hlsl,
}

#[derive(clap::Args)]
pub struct Options {
    /// How many programs to make
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    count: u32,
    /// The programs' language. The options of the device are for HLSL and --msl
    #[arg(long, value_enum, default_value_t = Language::Glsl)]
    language: Language,
    /// Run the programs' MSL on the CPU, bound and bindless, in place of the other targets
    #[arg(long)]
    msl: bool,
    /// The first program's seed
    #[arg(long, default_value_t = 0)]
    seed: u32,
    /// How many GLSL programs share a shader [default: 5]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    batch: Option<u32>,
    /// Keep the sources and their bakes in this folder, which must be empty
    #[arg(long, value_name = "FOLDER")]
    keep: Option<PathBuf>,
    /// The bake program [default: a dev build]
    #[arg(long, value_name = "PATH")]
    bake: Option<PathBuf>,
    #[command(flatten)]
    device: device::Options,
}

pub fn run(options: &Options) -> Result<()> {
    let is_hlsl = matches!(options.language, Language::Hlsl);
    ensure!(
        is_hlsl || options.msl || options.device.is_default(),
        "GLSL runs on lavapipe, one shader at a time"
    );
    ensure!(!is_hlsl || options.batch.is_none(), "each HLSL program is a shader of its own");
    let program = bake::program(options.bake.as_deref(), Profile::Dev)?;
    let scratch;
    let project = match &options.keep {
        Some(folder) => folder,
        None => {
            scratch = bake::scratch()?;
            scratch.path()
        }
    };
    fs::create_dir_all(project)?;
    ensure!(fs::read_dir(project)?.next().is_none(), "give --keep an empty folder");
    let seeds = u64::from(options.seed)..u64::from(options.seed) + u64::from(options.count);
    let check = match options.language {
        _ if options.msl => metal::run,
        Language::Glsl => glsl::run,
        Language::Hlsl => hlsl::run,
    };
    check(options, seeds, &program, project)
}

/// Has `check` take the seeds a round at a time, each in a folder of its own, with workers to run them.
fn in_rounds(
    options: &Options,
    seeds: Range<u64>,
    program: &Path,
    project: &Path,
    mut check: impl FnMut(Range<u64>, &Path, &mut Tools) -> Result<()>,
) -> Result<()> {
    let (mut workers, jobs) = (options.device.workers()?, options.device.jobs().to_string());
    let device = workers.device().clone();
    eprintln!("running with {}, whose waves have {} lanes", device.name, device.wave_width);
    let export = |project: &Path, arguments: &[&str]| -> Result<BTreeMap<String, String>> {
        Ok(bake::run(program, project, &[arguments, &["-j", &jobs]].concat())?.first_errors())
    };
    let run = &mut |runs: &[_]| workers.run(runs);
    let mut tools = Tools { bake: &export, run, wave_width: device.wave_width };
    for first in seeds.clone().step_by(ROUND as usize) {
        let folder = project.join(first.to_string());
        check(first..seeds.end.min(first + ROUND), &folder, &mut tools)?;
        if options.keep.is_none() {
            fs::remove_dir_all(folder)?;
        }
    }
    Ok(())
}

fn one_line(reason: &str) -> String {
    format!("{:.LONGEST_REASON$}", Vec::from_iter(reason.split_whitespace()).join(" "))
}
