//! Runs a command line.

mod arguments;
mod gc;
#[cfg(feature = "install")]
mod install;
mod results;

use std::error::Error;
use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::CommandFactory;

use self::arguments::{Arguments, Command, Extras, own_flags_first};
use crate::config::ProfileName;
use crate::costs::{self, Drivers, Report};
use crate::init::Init;
use crate::job::step::Executor;
use crate::outputs::{Kind, Outputs};
use crate::pack::Pack;
use crate::plan::Demand;
use crate::remote::{self, RemoteOptions};
use crate::report::{Format, Reporter, Status, unwritable};
use crate::session::{Options, Round, Scope, Session};
use crate::timings;
use crate::worker::{
    JOBS_PER_WORKER, Metered, WorkerPool, WorkerThreads, jobserver, serve, use_huge_pages,
};

/// Where the compilers run.
#[derive(Clone, Copy)]
enum Workers {
    Processes,
    Threads,
}

/// The `bake` program.
pub fn main() -> ExitCode {
    use_huge_pages(false);
    let mut arguments = match Arguments::read(own_flags_first(std::env::args_os().collect())) {
        Ok(arguments) => arguments,
        Err(help) if !help.use_stderr() && !std::io::stdout().is_terminal() => {
            return print(help.to_string().as_bytes());
        }
        Err(error) => error.exit(),
    };
    match arguments.command {
        Some(Command::Worker { identity, memory, root }) => return serve(&identity, root, memory),
        Some(Command::Batch { identity }) => return remote::run_batch(&identity),
        Some(Command::Gpu { device, memory }) => return costs::serve(device, memory),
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
    ExitCode::from(run_reported(&arguments, Workers::Processes, &reporter) as u8)
}

fn print(text: &[u8]) -> ExitCode {
    let reporter = Reporter::new(Format::Human, "".as_ref());
    reporter.print(text);
    ExitCode::from(reporter.conclude(Status::Success) as u8)
}

/// Runs a command line in this process, and gives the JSON that the program would have printed.
pub fn run_bundled(arguments: Vec<OsString>) -> Result<(Status, String), clap::Error> {
    let arguments = Arguments::read([vec!["bake".into()], arguments].concat())?;
    let reporter = Reporter::capturing(&arguments.config);
    Ok((run_reported(&arguments, Workers::Threads, &reporter), reporter.into_captured()))
}

fn run_reported(arguments: &Arguments, workers: Workers, reporter: &Reporter) -> Status {
    let status = run(arguments, workers, reporter);
    reporter.conclude(status.unwrap_or_else(|error| reporter.fail(error.to_string())))
}

fn run(
    arguments: &Arguments,
    workers: Workers,
    reporter: &Reporter,
) -> Result<Status, Box<dyn Error>> {
    #[cfg(feature = "install")]
    if let Some(Command::Install(install)) = &arguments.command {
        return Ok(install.run(reporter));
    }
    if let Err(fault) = arguments.remote.check() {
        reporter.error(fault);
        return Ok(Status::BadConfig);
    }
    arguments.timings.iter().for_each(|_| timings::start());
    let demand = match arguments.demand() {
        Ok(demand) => demand,
        Err(message) => return Ok(reporter.stop(Status::Failed, &message)),
    };
    let mut session = open_session(arguments, demand, workers)?;
    let mut outputs = Outputs::new(arguments.outputs(), &session.cache);
    let exports = matches!(arguments.command, Some(Command::Export { .. }));
    let mut may_write = |session: &Session, inputs: &dyn Fn() -> Vec<PathBuf>| {
        if exports || !outputs.is_empty() {
            let inputs = inputs();
            session.threads.install(|| outputs.protect(inputs));
        }
        outputs.check().map_err(|refusal| reporter.message(&refusal)).is_ok()
    };
    if !may_write(&session, &|| arguments.inputs()) {
        return Ok(Status::BadConfig);
    }
    let is_program = matches!(workers, Workers::Processes);
    let drivers = Drivers { is_program, limits: arguments.limits(), jobs: arguments.job_count() };
    let pack = arguments.pack_files().map(|it| Pack::prepare(it, drivers, reporter));
    let report = arguments.report_files().map(|it| Report::prepare(it, drivers, reporter));
    let (pack, mut report) = match (pack.transpose(), report.transpose()) {
        (Ok(pack), Ok(report)) => (pack, report),
        (Err(status), _) | (_, Err(status)) => return Ok(status),
    };
    let round = match &mut report {
        Some(report) => report.bake(&mut session, reporter),
        None => work(arguments.command.as_ref(), &mut session, reporter)?,
    };
    if !may_write(&session, &|| session.input_files()) {
        return Ok(Status::BadConfig);
    }
    let status = match round {
        Ok(round) => results::write(
            arguments,
            (pack, report, workers),
            (&session, round),
            &outputs,
            reporter,
        ),
        Err(status) => status,
    };
    if let Some(path) = &arguments.timings
        && let Err(error) = outputs.write(path, Kind::Timings, &timings::take())
    {
        return Ok(status.max(reporter.fail(unwritable(path, error))));
    }
    Ok(status)
}

fn open_session(
    arguments: &Arguments,
    demand: Demand,
    workers: Workers,
) -> Result<Session, Box<dyn Error>> {
    let jobserver = jobserver();
    let packs = arguments.pack_files().is_some();
    let ships = packs
        || arguments.report_files().is_some()
        || matches!(&arguments.command, Some(Command::Compare(it)) if it.old.is_file());
    let usual_profile = if ships { ProfileName::release() } else { ProfileName::default() };
    let limits = arguments.limits();
    let is_program = matches!(workers, Workers::Processes);
    let remote = RemoteOptions { flags: arguments.remote.clone(), limits, is_program };
    let mut options = Options {
        config: arguments.config.clone(),
        cache: arguments.cache.as_ref().map(std::path::absolute).transpose()?,
        profile: arguments.profile.clone().unwrap_or(usual_profile),
        defines: arguments.defines.clone(),
        only: arguments.shader_names().into(),
        demand,
        targets: arguments.targets.clone(),
        system: arguments.system.clone(),
        jobs: arguments.job_count(),
        deny_warnings: arguments.deny_warnings,
        symbols: arguments.symbol_folder().is_some(),
        validates: packs,
        remote: (!arguments.offline).then_some(remote),
    };
    let executor: Box<dyn Executor> = match workers {
        Workers::Processes => {
            let pool =
                WorkerPool::new(std::env::current_exe()?, options.root(), limits, options.jobs);
            options.jobs *= JOBS_PER_WORKER;
            Box::new(pool)
        }
        Workers::Threads => Box::new(WorkerThreads::new(options.root(), limits)),
    };
    let mut session = Session::new(options, executor)?;
    session.jobserver = jobserver.map(Metered::new).transpose()?;
    Ok(session)
}

/// Gives the round that the command baked, or else how it ended.
fn work(
    command: Option<&Command>,
    session: &mut Session,
    reporter: &Reporter,
) -> Result<Result<Round, Status>, Box<dyn Error>> {
    Ok(match command {
        Some(Command::Watch(watch)) => Err(watch.run(session, reporter)?),
        Some(Command::Layout(layout)) => layout.run(session, reporter),
        Some(Command::Init(init)) => Err(init.run(session, reporter)),
        Some(Command::Compare(compare)) => Err(compare.run(session, reporter)),
        Some(Command::Show(show)) => Err(show.run(session, reporter)),
        Some(Command::Explain { name, .. }) => Err(session.explain(name.as_deref(), reporter)),
        Some(Command::Verify { rebuild, .. }) => Err(session.verify(*rebuild, reporter)?),
        Some(Command::Gc(gc)) => Err(gc.run(session, reporter)?),
        None | Some(Command::Build { .. }) if Extras::of(command).generate.is_empty() => {
            session.bake_scope(Scope::CachedOnly, reporter)
        }
        _ => session.bake(reporter),
    })
}
