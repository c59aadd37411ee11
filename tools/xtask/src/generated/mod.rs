//! Bakes seeded programs, runs them, and compares each bake with the CPU's answer.

mod glsl;
mod hlsl;

use std::fs;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::bake::{self, Profile};
use crate::device;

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
    /// The programs' language. The options of the device are for HLSL alone
    #[arg(long, value_enum, default_value_t = Language::Glsl)]
    language: Language,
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
    ensure!(is_hlsl || options.device.is_default(), "GLSL runs on lavapipe, one shader at a time");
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
    let check = if is_hlsl { hlsl::run } else { glsl::run };
    check(options, seeds, &program, project)
}
