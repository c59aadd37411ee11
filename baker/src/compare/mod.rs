//! `bake compare`: what a host would notice between the shaders that it has and bake's.
//!
//! ```text
//! old.rs      \
//!              > pairing/ > rules/ > findings.rs > listing.rs
//! outputs.rs  /
//! ```

mod code;
mod findings;
mod listing;
mod old;
mod outputs;
mod pairing;
mod rules;

use std::path::PathBuf;

use rayon::iter::Either;
use rayon::prelude::*;

use self::code::Code;
use self::findings::{Compared, Findings};
use self::old::Old;
use self::outputs::Output;
use self::pairing::Pair;
use self::rules::Sides;
use crate::pattern::Pattern;
use crate::plan::PlannedShader;
use crate::report::{Level, Message, Reporter, Status};
use crate::session::{Ran, Session};

#[derive(clap::Args)]
pub struct Compare {
    /// A folder of SPIR-V and DXIL files, or an archive
    pub old: PathBuf,
    /// What the folder's files are called, as for `export` [default: pair by the nearest name]
    #[arg(long)]
    pattern: Option<Pattern>,
    /// A feature, extension, `vulkan1.N` or `sm6.N` that the host has already; repeatable
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    host_has: Vec<String>,
    /// Do not fail for an old file that has no partner
    #[arg(long)]
    partial: bool,
    /// List every difference and pair, and not only the first few
    #[arg(long)]
    all: bool,
}

impl Compare {
    pub fn run(&self, session: &mut Session, reporter: &Reporter) -> Status {
        if self.pattern.is_some() && self.old.is_file() {
            let message =
                Message::error("`--pattern` is for a folder; an archive has its own names");
            return reporter.stop(Status::BadConfig, &message);
        }
        let old = match session.threads.install(|| Old::read(&self.old, &session.options.targets)) {
            Ok(old) => old,
            Err(error) => return reporter.fail(error),
        };
        old.errors.iter().for_each(|error| reporter.error(error.clone()));
        if old.files.is_empty() {
            let path = self.old.display();
            return reporter.fail(format!("{path} has no SPIR-V or DXIL to compare with"));
        }
        let targets = old.targets();
        let choose = |shaders: &mut [PlannedShader]| {
            shaders.iter_mut().for_each(|it| it.targets.retain(|own| targets.contains(own)));
            Ok(())
        };
        let round = session.try_out(reporter, choose, |trial| Ok(self.look(&old, trial, reporter)));
        round.map_or_else(|status| status, |round| round.status)
    }

    fn look(&self, old: &Old, trial: &Ran, reporter: &Reporter) -> Status {
        let errors = trial.messages().into_iter().filter(|it| it.level == Level::Error);
        let bake_errors = errors.map(|message| reporter.message(&message)).count();
        let outputs = outputs::of_trial(trial);
        let pairing = pairing::pair(old, &outputs, self.pattern.as_ref());

        let compare = |pair: &Pair| self.compare(old, *pair, &outputs[pair.output], trial);
        let (compared, faults): (Vec<_>, Vec<_>) =
            pairing.pairs.par_iter().map(compare).partition_map(|result| match result {
                Ok(compared) => Either::Left(compared),
                Err(fault) => Either::Right(fault),
            });
        faults.iter().for_each(|fault: &String| reporter.error(fault.clone()));

        let errors = bake_errors + old.errors.len() + faults.len();
        let findings = Findings::new(old, &outputs, &pairing, compared, errors);
        let verdict = findings.verdict(self.partial);
        listing::print(&findings, &verdict, self.all, reporter);
        if verdict.is_ok() { Status::Success } else { Status::Failed }
    }

    fn compare(
        &self,
        old: &Old,
        pair: Pair,
        output: &Output,
        trial: &Ran,
    ) -> Result<Compared, String> {
        let label = old.label(pair.old);
        let new = output.code(trial).map_err(|why| format!("cannot compare {label}: {why}"))?;
        old.with_code(pair.old.file, |old: &Code| {
            let sides = Sides { old, new: &new, output, host_has: &self.host_has };
            let is_identical = old.hash == new.hash;
            Compared {
                pair,
                is_identical,
                bytes: [old.size, new.size],
                instructions: [old.contract.instructions, new.contract.instructions],
                differences: sides.differences(pair.old.entry),
            }
        })
    }
}
