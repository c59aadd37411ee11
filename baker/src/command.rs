//! The command line.

use std::ffi::OsString;
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use bake_interface::Target;
use bytesize::ByteSize;
use clap::{Parser, Subcommand};

use crate::generate::Generate;
use crate::layout::{LayoutForm, show_layout};
use crate::pack::Pack;
use crate::worker::{Metered, WorkerThreads, jobserver, serve};
use crate::{
    Executor, Format, Limits, Options, ProfileName, Reporter, Session, Status, WorkerPool,
};

/// Bakes GLSL, HLSL and SPIR-V into SPIR-V, DXIL and MSL, in a cache that a game loads.
#[derive(Parser)]
#[command(name = "bake", version)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,

    /// The project file
    #[arg(long, global = true, value_name = "FILE", default_value = "bake.toml")]
    config: PathBuf,

    /// The cache's folder [default: .bake, beside the project file]
    #[arg(long, global = true, value_name = "DIR")]
    cache: Option<PathBuf>,

    /// The profile to bake with [default: release for pack, else dev]
    #[arg(long, global = true, value_enum)]
    profile: Option<ProfileName>,

    /// Bake for this target (spirv, dxil or msl) in place of the project's list; repeatable
    #[arg(long = "target", global = true, value_name = "TARGET")]
    targets: Vec<Target>,

    /// Choose the targets and Metal's SDK for this system: windows, macos, ios, ios-sim, linux, or another of Rust's names
    #[arg(long, global = true, value_name = "OS")]
    system: Option<String>,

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
    Build(Extras),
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
        #[command(flatten)]
        extras: Extras,
    },
    /// Bake, then write an archive that a game ships
    Pack {
        /// The archive to write
        #[arg(short, long, value_name = "FILE")]
        output: PathBuf,
        /// Write a patch for this archive; repeat it for each patch that is already mounted
        #[arg(long, value_name = "OLD")]
        base: Vec<PathBuf>,
        /// Keep only the variants that a game recorded in this log; repeatable
        #[arg(long, value_name = "LOG")]
        used: Vec<PathBuf>,
        #[command(flatten)]
        extras: Extras,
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
    /// Print the JSON Schema of bake.toml, for editors
    Schema,
    #[command(name = crate::worker::WORKER_COMMAND, hide = true)]
    Worker { identity: String, memory: u64, root: PathBuf },
}

/// What the commands that bake once can give beside their result.
#[derive(Clone, Default, clap::Args)]
struct Extras {
    #[command(flatten)]
    generate: Generate,
    /// Print the files and folders that the bake depended on
    #[arg(long)]
    list_inputs: bool,
}

/// Where the compilers run.
#[derive(Clone, Copy)]
enum Workers {
    Processes,
    Threads,
}

/// The `bake` program.
pub fn main() -> ExitCode {
    let arguments = Arguments::parse();
    if let Some(Command::Worker { identity, memory, root }) = arguments.command {
        return serve(&identity, root, memory);
    }
    let reporter = Reporter::new(arguments.message_format, &arguments.config);
    ExitCode::from(run_reported(arguments, Workers::Processes, &reporter) as u8)
}

/// Runs a command line in this process, and gives the JSON that the program would have printed.
pub fn run_bundled(arguments: Vec<OsString>) -> Result<(Status, String), clap::Error> {
    let arguments = Arguments::try_parse_from(["bake".into()].into_iter().chain(arguments))?;
    let reporter = Reporter::capturing(&arguments.config);
    Ok((run_reported(arguments, Workers::Threads, &reporter), reporter.into_captured()))
}

fn run_reported(arguments: Arguments, workers: Workers, reporter: &Reporter) -> Status {
    run(arguments, workers, reporter).unwrap_or_else(|error| {
        reporter.error(error.to_string());
        Status::Failed
    })
}

fn run(
    arguments: Arguments,
    workers: Workers,
    reporter: &Reporter,
) -> Result<Status, Box<dyn std::error::Error>> {
    if let Some(Command::Schema) = arguments.command {
        writeln!(std::io::stdout(), "{:#}", crate::config::schema())?;
        return Ok(Status::Success);
    }
    let jobserver = jobserver();
    let cores = || std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let pack = match &arguments.command {
        Some(Command::Pack { output, base, used, .. }) => {
            match Pack::prepare(output, base, used, reporter) {
                Ok(pack) => Some(pack),
                Err(status) => return Ok(status),
            }
        }
        _ => None,
    };
    let usual_profile = if pack.is_some() { ProfileName::Release } else { ProfileName::Dev };
    let options = Options {
        config: arguments.config,
        cache: arguments.cache.map(std::path::absolute).transpose()?,
        profile: arguments.profile.unwrap_or(usual_profile),
        targets: arguments.targets,
        system: arguments.system,
        jobs: arguments.jobs.map_or_else(cores, usize::from),
        keep_last_good: matches!(arguments.command, Some(Command::Watch { .. })),
    };
    let time = Duration::from_secs(arguments.timeout.into());
    let limits = Limits { time, memory: arguments.max_memory };
    let mut executor: Box<dyn Executor> = match workers {
        Workers::Processes => {
            Box::new(WorkerPool::new(std::env::current_exe()?, options.root(), limits))
        }
        Workers::Threads => Box::new(WorkerThreads::new(options.root(), limits)),
    };
    if let Some(jobserver) = jobserver {
        executor = Box::new(Metered::new(executor, jobserver)?);
    }
    let mut session = Session::new(options, executor)?;
    if let Some(Command::Watch { poll }) = arguments.command {
        let poll = poll.map(|interval| Duration::from_millis(interval.into()));
        return crate::watch::watch(&mut session, reporter, poll);
    }
    let round = match &arguments.command {
        Some(Command::Layout { name, toml, root_signature }) => {
            let form = match (toml, root_signature) {
                (true, _) => LayoutForm::Toml,
                (_, true) => LayoutForm::RootSignature,
                _ => LayoutForm::Places,
            };
            show_layout(&mut session, name.as_deref(), form, reporter)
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
    let extras = match &arguments.command {
        Some(
            Command::Build(extras) | Command::Export { extras, .. } | Command::Pack { extras, .. },
        ) => extras.clone(),
        _ => Extras::default(),
    };
    round.status = extras.generate.write(&session, &round, reporter);
    if extras.list_inputs {
        session.list_inputs(reporter);
    }
    if let Some(Command::Export { dir, .. }) = &arguments.command {
        round.status = round.status.max(crate::export::export(&session, &round, dir, reporter));
    }
    if let Some(pack) = pack {
        round.status = pack.write(&session, &mut round, reporter);
    }
    reporter.summary(&round.summary);
    Ok(round.status)
}
