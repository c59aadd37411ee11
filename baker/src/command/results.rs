//! Writes what a command line asks of a bake.

use super::Workers;
use super::arguments::{Arguments, Command, Extras};
use crate::costs::{Report, Shipment};
use crate::depfile::Rule;
use crate::outputs::{Kind, Outputs};
use crate::pack::Pack;
use crate::report::{Reporter, Status, unwritable};
use crate::session::{Round, Session};
use crate::symbols;
use crate::timings::phase;

/// After compiling so many, a build of bake that kept the C++ libraries' self-checks says so.
const MANY_OUTPUTS: usize = 500;

pub fn write(
    arguments: &Arguments,
    (mut pack, report, workers): (Option<Pack>, Option<Report>, Workers),
    (session, mut round): (&Session, Round),
    outputs: &Outputs,
    reporter: &Reporter,
) -> Status {
    let extras = Extras::of(arguments.command.as_ref());
    // The code and the PDBs belong to the archive, so they wait until it is within its budgets.
    let mut is_refused = false;
    if let Some(pack) = pack.as_mut().filter(|_| round.status == Status::Success) {
        round.status = phase("pack", || pack.assemble(session, &round, reporter));
        is_refused = round.status != Status::Success;
    }
    if !is_refused {
        round.status = extras.generate.write(session, &round, outputs, reporter);
    }
    if extras.list_inputs {
        session.list_inputs(reporter);
    }
    if let Some(folder) = arguments.symbol_folder().filter(|_| !is_refused) {
        let written = || symbols::write(session, &round, folder, outputs, reporter);
        round.status = round.status.max(phase("symbols", written));
    }
    let mut exported = None;
    if let Some(Command::Export { files, .. }) = &arguments.command {
        round.entries = Shipment::whole(session, &round).used().entries;
        let (status, names) = phase("export", || files.write(session, &round, outputs, reporter));
        (round.status, exported) = (round.status.max(status), Some((files.dir.as_path(), names)));
    }
    if let Some(pack) = pack {
        round.status = pack.write(round.status, outputs, reporter);
    }
    if let Some(report) = report {
        round.status = phase("report", || report.write(session, &round, outputs, reporter));
    }
    if let Some(depfile) = &extras.depfile {
        let mut wanted = arguments.outputs();
        wanted.retain(|it| matches!(it.kind, Kind::Archive | Kind::Code));
        let rule = Rule {
            depfile,
            stamp: extras.stamp.as_ref().unwrap_or(depfile),
            cache: &session.cache,
            inputs: session.prerequisites(),
            files: wanted.into_iter().map(|it| it.path).collect(),
            exported,
        };
        let is_current = || round.status == Status::Success && session.is_current();
        if let Err(error) = rule.write(is_current, outputs, reporter) {
            round.status = round.status.max(reporter.fail(unwritable(depfile, error)));
        }
    }
    // The program has worker processes, and on Linux it is linked without the slowest check.
    let is_spared = cfg!(target_os = "linux") && matches!(workers, Workers::Processes);
    if option_env!("BAKE_HAS_SLOW_CHECKS").is_some()
        && !is_spared
        && round.summary.compiled >= MANY_OUTPUTS
    {
        reporter.note(
            "this bake would compile much faster if it were built with \
             CXXFLAGS=\"-DNDEBUG -USPIRV_CHECK_CONTEXT\", which gives the same results",
        );
    }
    reporter.summary(&round.summary);
    round.status
}
