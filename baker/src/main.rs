//! The command line.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use bake_cli::{
    Format, LayoutForm, Limits, Options, ProfileName, Reporter, Session, Status, WorkerPool,
};
use bake_interface::Target;
use bytesize::ByteSize;
use clap::{Parser, Subcommand};

/// Bakes GLSL, HLSL and SPIR-V into SPIR-V, DXIL and MSL, in a cache that a game loads.
#[derive(Parser)]
#[command(name = "bake", version)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,

    /// The project file
    #[arg(long, global = true, value_name = "FILE", default_value = "bake.toml")]
    config: PathBuf,

    /// The profile to bake with
    #[arg(long, global = true, value_enum, default_value_t)]
    profile: ProfileName,

    /// Bake for this target (spirv, dxil or msl) in place of the project's list; repeatable
    #[arg(long = "target", global = true, value_name = "TARGET")]
    targets: Vec<Target>,

    /// How many shaders to compile at once [default: the number of cores]
    #[arg(short, long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,

    /// Stop a compiler that takes longer than this over one step of one shader
    #[arg(long, global = true, value_name = "SECONDS", default_value_t = 120, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,

    /// Stop a compiler that takes more memory than this
    #[arg(long, global = true, value_name = "SIZE", default_value = "2GiB")]
    max_memory: ByteSize,

    /// How to write messages
    #[arg(long, global = true, value_enum, value_name = "FORMAT", default_value_t)]
    message_format: Format,
}

#[derive(Subcommand)]
enum Command {
    /// Bake what changed (the default)
    Build,
    /// Bake what changed, on every save
    Watch {
        /// Look for changes this often, for network and container folders that send no events
        #[arg(long, value_name = "MILLISECONDS", num_args = 0..=1, default_missing_value = "500", value_parser = clap::value_parser!(u32).range(10..))]
        poll: Option<u32>,
    },
    /// Bake, then write each output and its reflection as files
    Export {
        /// The folder to write into
        dir: PathBuf,
    },
    /// Print where each resource lives on each target
    Layout {
        /// A layout, or else a shader [default: all]
        name: Option<String>,
        /// Print a table for bake.toml that pins those places, and gives slots to what lacks them
        #[arg(long)]
        toml: bool,
        /// Print the Direct3D 12 root signature as HLSL
        #[arg(long, conflicts_with = "toml", requires = "name")]
        root_signature: bool,
    },
    /// Say why each shader would be compiled, or last was
    Explain {
        /// A shader's name or path, or NAME:ENTRY [default: all]
        name: Option<String>,
    },
    /// Check every blob in the cache
    Verify {
        /// Also compare every output with a clean bake's
        #[arg(long)]
        rebuild: bool,
    },
    /// Drop from the cache what the last bake did not use
    Gc {
        /// Keep the most recently used of the rest, up to this size in all
        #[arg(long, value_name = "SIZE", default_value = "0")]
        keep: ByteSize,
    },
    #[command(name = bake_cli::WORKER_COMMAND, hide = true)]
    Worker { identity: String, memory: u64, root: PathBuf },
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    if let Some(Command::Worker { identity, memory, root }) = arguments.command {
        return bake_cli::serve(&identity, root, memory);
    }
    let reporter = Reporter::new(arguments.message_format, &arguments.config);
    let status = run(arguments, &reporter).unwrap_or_else(|error| {
        reporter.error(error.to_string());
        Status::Failed
    });
    ExitCode::from(status as u8)
}

fn run(arguments: Arguments, reporter: &Reporter) -> Result<Status, Box<dyn std::error::Error>> {
    let cores = || std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let options = Options {
        config: arguments.config,
        profile: arguments.profile,
        targets: arguments.targets,
        jobs: arguments.jobs.map_or_else(cores, usize::from),
        keep_last_good: matches!(arguments.command, Some(Command::Watch { .. })),
    };
    let time = Duration::from_secs(arguments.timeout.into());
    let limits = Limits { time, memory: arguments.max_memory };
    let workers = WorkerPool::new(std::env::current_exe()?, options.root(), limits);
    let mut session = Session::new(options, Box::new(workers))?;
    if let Some(Command::Watch { poll }) = arguments.command {
        let poll = poll.map(|interval| Duration::from_millis(interval.into()));
        return bake_cli::watch(&mut session, reporter, poll);
    }
    let round = match &arguments.command {
        Some(Command::Layout { name, toml, root_signature }) => {
            let form = match (toml, root_signature) {
                (true, _) => LayoutForm::Toml,
                (_, true) => LayoutForm::RootSignature,
                _ => LayoutForm::Places,
            };
            bake_cli::show_layout(&mut session, name.as_deref(), form, reporter)
        }
        Some(Command::Explain { name }) => {
            return Ok(session.explain(name.as_deref(), reporter).unwrap_or_else(|status| status));
        }
        Some(Command::Verify { rebuild }) => return Ok(session.verify(*rebuild, reporter)?),
        Some(Command::Gc { keep }) => return Ok(session.collect(*keep, reporter)?),
        _ => session.bake(reporter),
    };
    let mut round = match round {
        Ok(round) => round,
        Err(status) => return Ok(status),
    };
    if let Some(Command::Export { dir }) = &arguments.command {
        round.status = round.status.max(bake_cli::export(&session, &round, dir, reporter));
    }
    reporter.summary(&round.summary);
    Ok(round.status)
}
