//! The command line.

mod compare;
mod create;
mod folder;
mod report;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use bake_interface::Target;
use bake_runner::{Data, Error, Options, Outcome, Worker};
use clap::{Args, Parser, Subcommand};
use report::{Tally, Verdict};

/// Runs the shaders that `bake export` wrote, on Vulkan, vkd3d or the CPU.
#[derive(Parser)]
#[command(name = "bake-runner")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Prints one shader's outputs as JSON, or says which shaders of a folder run
    Run {
        /// A .spv, .dxil or .metal file with its .json beside it, or a folder of them
        path: PathBuf,
        #[command(flatten)]
        common: Common,
    },
    /// Compares two folders file by file, or one folder's SPIR-V with another target, DXIL by default
    Compare(compare::Options),
    /// Creates a pipeline of each .spv file, on a device with only what the loader says that it needs
    Create(create::Options),
    #[command(hide = true)]
    Worker { options: String },
}

#[derive(Args)]
struct Common {
    /// A TOML file of values to use in place of seeded ones
    #[arg(long)]
    data: Option<PathBuf>,
    /// The seed, or the first of them
    #[arg(long)]
    seed: Option<u64>,
    /// Takes only this target's files from a folder, or compares them with its SPIR-V
    #[arg(long)]
    target: Option<Target>,
    /// Takes only the files whose path in the folder contains this
    #[arg(long, default_value = "", hide_default_value = true)]
    only: String,
    /// Runs on the system's device whose name contains this, not on lavapipe
    #[arg(long)]
    device: Option<String>,
    /// Runs DXIL on vkd3d's Direct3D 12, in place of reading it back for Vulkan
    #[arg(long, conflicts_with = "device")]
    vkd3d: bool,
    /// Runs without the validation layer
    #[arg(long)]
    no_validation: bool,
    /// The seconds that one shader may take
    #[arg(long, default_value_t = 60)]
    timeout: u32,
}

impl Common {
    fn data(&self) -> Result<Data, Error> {
        let read = |path: &PathBuf| {
            let at = |error: &dyn std::fmt::Display| {
                Error::Input(format!("{}: {error}", path.display()))
            };
            fs::read_to_string(path).map_err(|e| at(&e))?.parse().map_err(|e| at(&e))
        };
        let mut data: Data = self.data.as_ref().map(read).transpose()?.unwrap_or_default();
        data.seed = self.seed.unwrap_or(data.seed);
        Ok(data)
    }

    fn worker(&self) -> Result<Worker, Error> {
        let lavapipe = bake_judges::find::vulkan().ok();
        let options = Options {
            loader: lavapipe.as_ref().map(|vulkan| vulkan.loader.clone()),
            device: self.device.clone(),
            validation: !self.no_validation,
            readback: bake_judges::find::dxil_readback().ok(),
            vkd3d: self.vkd3d,
            timeout: Duration::from_secs(self.timeout.into()),
        };
        // Any loader finds the system's drivers, unless it is led to lavapipe.
        Worker::start(options, lavapipe.filter(|_| self.device.is_none()))
    }
}

pub fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Run { path, common } => run(&path, &common),
        Command::Compare(options) => compare::run(&options),
        Command::Create(options) => create::run(&options),
        Command::Worker { options } => bake_runner::serve(&options).map(|()| ExitCode::SUCCESS),
    };
    result.unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::from(if matches!(error, Error::Input(_)) { 2 } else { 1 })
    })
}

fn run(path: &Path, common: &Common) -> Result<ExitCode, Error> {
    let data = common.data()?;
    if !path.is_dir() {
        let outcome: Outcome = common.worker()?.run(&path.to_path_buf().into(), &data)?;
        println!("{}", serde_json::json!(outcome));
        return Ok(ExitCode::SUCCESS);
    }
    let files = folder::list(path, common.target, &common.only)?;
    let mut worker = common.worker()?;
    let mut tally = Tally::new("ran");
    for file in files {
        let verdict = match worker.run(&path.join(&file).into(), &data) {
            Ok(outcome) if outcome.is_blank() => Verdict::Blank,
            Ok(_) => Verdict::Good,
            Err(error) => Verdict::of_error(&path.join(&file), error),
        };
        tally.add(&file, verdict);
    }
    Ok(tally.finish(&format!("on {}", worker.device.name)))
}
