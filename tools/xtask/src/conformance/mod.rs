//! Runs the compute tests of llvm/offload-test-suite, and holds each bake to the test's own numbers.

mod features;
mod file_check;
mod inputs;
mod listing;
mod numbers;
mod pipeline;
mod project;
mod report;
mod root;
mod rules;
mod suite;
mod views;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use bake_interface::Target;
use bake_runner::{Error, Outcome};
use clap::ValueEnum;
use inputs::Inputs;
use project::{Column, Project};
use regex_lite::Regex;
use report::{Row, Verdict};
use suite::{Half, Test};

use crate::bake::{self, Profile};
use crate::device;

#[derive(clap::Args)]
pub struct Options {
    /// A checkout of llvm/offload-test-suite, or its `test` folder
    folder: PathBuf,
    /// Which tests to take, by the CRC-32 of their path under `test/`
    #[arg(long, value_enum, default_value_t = Half::Even)]
    half: Half,
    /// Only the tests whose path under `test/` matches this
    #[arg(long, value_name = "REGEX")]
    filter: Option<Regex>,
    /// Run only these bakes, with commas between [default: all]
    #[arg(long, value_enum, value_delimiter = ',')]
    columns: Vec<Column>,
    /// Keep each test's files, a bake.toml for it, and the bakes in this folder
    #[arg(long, value_name = "FOLDER")]
    keep: Option<PathBuf>,
    /// The bake program [default: a dev build]
    #[arg(long, value_name = "PATH")]
    bake: Option<PathBuf>,
    #[command(flatten)]
    device: device::Options,
}

pub fn run(options: &Options) -> Result<()> {
    bake_judges::find::dxc()?;
    let mut workers = options.device.workers()?;
    let device = workers.device().clone();
    let suite = suite::read(&options.folder, options.half, options.filter.as_ref(), &device)?;
    ensure!(!suite.tests.is_empty(), "found no compute test to run");
    let is_chosen = |it: &Column| options.columns.is_empty() || options.columns.contains(it);
    let columns = Vec::from_iter(Column::value_variants().iter().copied().filter(is_chosen));

    let program = bake::program(options.bake.as_deref(), Profile::Dev)?;
    let scratch = options.keep.is_none().then(bake::scratch).transpose()?;
    let folder = options.keep.as_deref().or(scratch.as_ref().map(|it| it.path()));
    eprintln!("baking {} tests", suite.tests.len());
    let mut project = Project::new(folder.context("no folder")?, program, options.device.jobs())?;
    project.bake(&suite.tests, &columns)?;

    eprintln!("running them on {}, whose waves have {} lanes", device.name, device.wave_width);
    let (mut rows, mut runs, mut waiting) = (Vec::new(), Vec::new(), Vec::new());
    for test in &suite.tests {
        let mut row = Row::new(test);
        for &column in &columns {
            match prepare(&project, test, column) {
                Ok((file, inputs)) => {
                    runs.push((file.into(), inputs.data.clone()));
                    waiting.push((rows.len(), column, inputs));
                }
                Err(verdict) => drop(row.verdicts.insert(column, verdict)),
            }
        }
        rows.push(row);
    }
    for ((index, column, inputs), result) in waiting.into_iter().zip(workers.run(&runs)) {
        rows[index].verdicts.insert(column, judge(&suite.tests[index], column, &inputs, result));
    }

    print!("{}", report::text(&suite.left_out, &rows, &columns));
    let faults = Vec::from_iter(rows.iter().filter(|row| row.is_fault()).map(|row| row.name));
    ensure!(faults.is_empty(), "bake gets {} wrong: {}", faults.len(), faults.join(", "));
    let any_right = rows.iter().flat_map(|row| row.verdicts.values()).any(Verdict::is_right);
    ensure!(any_right, "no test is right in any bake");
    Ok(())
}

fn prepare(project: &Project, test: &Test, column: Column) -> Result<(PathBuf, Inputs), Verdict> {
    let shader = project.shader(test, column).map_err(Verdict::Refused)?;
    let signature = project.shader(test, Column::Dxc).ok().and_then(|it| root::read(&it.code));
    match Inputs::new(test, &signature.unwrap_or_default(), &shader.reflection) {
        Ok(inputs) => Ok((project.file(test, column), inputs)),
        // A host that follows the test could not bind this shader.
        Err(error) if error.is::<inputs::Misplaced>() => Err(Verdict::Wrong(error.to_string())),
        Err(error) => Err(Verdict::NotRun(error.to_string())),
    }
}

fn judge(test: &Test, column: Column, inputs: &Inputs, result: Result<Outcome, Error>) -> Verdict {
    let check = |outcome| {
        let after = inputs.buffers_after(test, &outcome)?;
        test.pipeline.results.iter().try_for_each(|result| rules::check(result, &after))?;
        file_check::check(&test.checks, &listing::text(&after))
    };
    match result {
        Ok(outcome) => {
            check(outcome).map_or_else(|it| Verdict::Wrong(it.to_string()), |()| Verdict::Right)
        }
        // The layer sees only dxil-spirv's reading of DXIL, which proves nothing about it.
        Err(error @ (Error::Validation(_) | Error::Metal(_)))
            if column.target() != Target::Dxil =>
        {
            Verdict::Wrong(error.to_string())
        }
        // No driver comes between MSL and the CPU.
        Err(error @ (Error::Crashed(_) | Error::Hung)) if column.target() == Target::Msl => {
            Verdict::Wrong(error.to_string())
        }
        Err(error) => Verdict::NotRun(error.to_string()),
    }
}
