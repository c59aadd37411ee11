//! Runs a command line.

mod arguments;

use std::ffi::OsString;
use std::io::Write;
use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::time::Duration;

use clap::CommandFactory;

use self::arguments::{Arguments, Command, Extras, own_flags_first};
use crate::init::Init;
use crate::layout::{LayoutForm, show_layout};
use crate::pack::Pack;
use crate::remote::{self, RemoteOptions};
use crate::timings::{self, Traced, phase};
use crate::worker::{JOBS_PER_WORKER, Metered, WorkerThreads, jobserver, serve, use_huge_pages};
use crate::{Executor, Limits, Options, ProfileName, Reporter, Session, Status, WorkerPool};

/// After compiling so many, a build of bake that kept the C++ libraries' self-checks says so.
const MANY_OUTPUTS: usize = 500;

/// Where the compilers run.
#[derive(Clone, Copy)]
enum Workers {
    Processes,
    Threads,
}

/// The `bake` program.
pub fn main() -> ExitCode {
    use_huge_pages(false);
    let mut arguments = Arguments::read(own_flags_first(std::env::args_os().collect()))
        .unwrap_or_else(|error| error.exit());
    match arguments.command {
        Some(Command::Worker { identity, memory, root }) => return serve(&identity, root, memory),
        Some(Command::Batch { identity }) => return remote::run_batch(&identity),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "bake", &mut script);
            return print(&script);
        }
        Some(Command::Schema) => {
            return print(format!("{:#}\n", crate::config::schema()).as_bytes());
        }
        Some(Command::Init(Init { folder: Some(ref folder), .. })) => {
            arguments.config = folder.join(&arguments.config);
        }
        _ => {}
    }
    let reporter = Reporter::new(arguments.message_format, &arguments.config);
    ExitCode::from(run_reported(arguments, Workers::Processes, &reporter) as u8)
}

fn print(text: &[u8]) -> ExitCode {
    std::io::stdout().write_all(text).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

/// Runs a command line in this process, and gives the JSON that the program would have printed.
pub fn run_bundled(arguments: Vec<OsString>) -> Result<(Status, String), clap::Error> {
    let arguments = Arguments::read([vec!["bake".into()], arguments].concat())?;
    let reporter = Reporter::capturing(&arguments.config);
    Ok((run_reported(arguments, Workers::Threads, &reporter), reporter.into_captured()))
}

fn run_reported(arguments: Arguments, workers: Workers, reporter: &Reporter) -> Status {
    let trace = arguments.timings.clone().inspect(|_| timings::start());
    let status = run(arguments, workers, reporter).unwrap_or_else(|error| {
        reporter.error(error.to_string());
        Status::Failed
    });
    if let Some(path) = trace
        && let Err(error) = timings::write(&path)
    {
        reporter.error(format!("cannot write {}: {error}", path.display()));
        return status.max(Status::Failed);
    }
    status
}

fn run(
    arguments: Arguments,
    workers: Workers,
    reporter: &Reporter,
) -> Result<Status, Box<dyn std::error::Error>> {
    if let Err(fault) = arguments.remote.check() {
        reporter.error(fault);
        return Ok(Status::BadConfig);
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
    let time = Duration::from_secs(arguments.timeout.into());
    let limits = Limits { time, memory: arguments.max_memory };
    let is_program = matches!(workers, Workers::Processes);
    let mut options = Options {
        config: arguments.config,
        cache: arguments.cache.map(std::path::absolute).transpose()?,
        profile: arguments.profile.unwrap_or(usual_profile),
        targets: arguments.targets,
        system: arguments.system,
        jobs: arguments.jobs.map_or_else(cores, usize::from),
        keep_last_good: matches!(arguments.command, Some(Command::Watch { .. })),
        deny_warnings: arguments.deny_warnings,
        remote: (!arguments.offline).then_some(RemoteOptions {
            flags: arguments.remote,
            limits,
            is_program,
        }),
    };
    let mut executor: Box<dyn Executor> = match workers {
        Workers::Processes => {
            let pool =
                WorkerPool::new(std::env::current_exe()?, options.root(), limits, options.jobs);
            options.jobs *= JOBS_PER_WORKER;
            Box::new(pool)
        }
        Workers::Threads => Box::new(WorkerThreads::new(options.root(), limits)),
    };
    if arguments.timings.is_some() {
        executor = Box::new(Traced(executor));
    }
    if let Some(jobserver) = jobserver {
        executor = Box::new(Metered::new(executor, jobserver)?);
    }
    let mut session = Session::new(options, executor)?;
    if let Some(Command::Watch { poll }) = arguments.command {
        let poll = poll.map(|interval| Duration::from_millis(interval.into()));
        return crate::watch::watch(&mut session, reporter, poll);
    }
    let extras = Extras::of(arguments.command.as_ref());
    let round = match &arguments.command {
        Some(Command::Layout { name, toml, root_signature }) => {
            let form = match (toml, root_signature) {
                (true, _) => LayoutForm::Toml,
                (_, true) => LayoutForm::RootSignature,
                _ => LayoutForm::Places,
            };
            show_layout(&mut session, name.as_deref(), form, reporter)
        }
        Some(Command::Init(init)) => return Ok(init.run(&mut session, reporter)),
        Some(Command::Show(show)) => return Ok(show.run(&mut session, reporter)),
        Some(Command::Explain { name }) => {
            return Ok(session.explain(name.as_deref(), reporter).unwrap_or_else(|status| status));
        }
        Some(Command::Verify { rebuild }) => return Ok(session.verify(*rebuild, reporter)?),
        Some(Command::Gc { keep }) => return Ok(session.collect(*keep, reporter)?),
        None | Some(Command::Build(_)) if extras.generate.is_empty() => {
            session.bake_unless_settled(reporter)
        }
        _ => session.bake(reporter),
    };
    let mut round = match round {
        Ok(round) => round,
        Err(status) => return Ok(status),
    };
    round.status = extras.generate.write(&session, &round, reporter);
    if extras.list_inputs {
        session.list_inputs(reporter);
    }
    let mut exported = None;
    if let Some(Command::Export { dir, .. }) = &arguments.command {
        exported = Some(dir.as_path());
        round.status = round
            .status
            .max(phase("export", || crate::export::export(&session, &round, dir, reporter)));
    }
    if let Some(pack) = pack {
        round.status = phase("pack", || pack.write(&session, &mut round, reporter));
    }
    if let Some(depfile) = &extras.depfile {
        let stamp = extras.stamp.as_ref().unwrap_or(depfile);
        if let Err(error) = session.write_depfile(depfile, stamp, exported, round.status) {
            reporter.error(format!("cannot write {}: {error}", depfile.display()));
            round.status = round.status.max(Status::Failed);
        }
    }
    if option_env!("BAKE_HAS_SLOW_CHECKS").is_some() && round.summary.compiled >= MANY_OUTPUTS {
        reporter.note(
            "this bake would compile much faster if it were built with \
             CXXFLAGS=\"-DNDEBUG -USPIRV_CHECK_CONTEXT\", which gives the same results",
        );
    }
    reporter.summary(&round.summary);
    Ok(round.status)
}
