//! Compares bake's SPIR-V with that of `dxc -spirv -O3`, by what AMD's compiler makes of each.

mod report;
mod worker;

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::{env, fs, thread};

use anyhow::{Result, ensure};
use bake_cache::{Library, Stage, Target};
use regex_lite::Regex;

use self::report::Row;
pub use self::worker::serve;
use self::worker::{Cost, Request};
use crate::bake::{self, Profile};
use crate::fetch::mesa::{Chip, Mesa};
use crate::hlsl_project::{Project, Task};
use crate::pool::{Answer, Pool};
use crate::sources;

#[derive(clap::Args)]
pub struct Options {
    /// A project of HLSL, as `bake init --from` writes it
    #[arg(value_name = "BAKE.TOML")]
    project: PathBuf,
    /// Only shaders whose NAME.ENTRY matches this regular expression
    #[arg(long)]
    filter: Option<Regex>,
    /// The chip to compile for, such as navi31, gfx1201 or vangogh
    #[arg(long, default_value = "navi21")]
    chip: String,
    /// Keep each side's SPIR-V, NIR and assembly in this folder, with every figure in costs.tsv
    #[arg(long, value_name = "FOLDER")]
    keep: Option<PathBuf>,
    /// How many shaders to compile at once [default: all cores]
    #[arg(long, short)]
    jobs: Option<NonZero<usize>>,
    /// The bake program, with bake-peers beside it [default: a dev build]
    #[arg(long, value_name = "PATH")]
    bake: Option<PathBuf>,
}

const STAGES: [Stage; 3] = [Stage::Vertex, Stage::Fragment, Stage::Compute];
const SIDES: [&str; 2] = ["bake", "dxc"];

/// Each side's file, in the order of [`SIDES`], or why one is missing.
type Modules = Result<[PathBuf; 2], String>;

pub fn run(options: &Options) -> Result<()> {
    let project = Project::read(&options.project)?;
    let mut tasks = project.tasks()?;
    tasks.retain(|task| options.filter.as_ref().is_none_or(|it| it.is_match(&task.label())));
    let chosen = tasks.len();
    tasks.retain(|task| STAGES.contains(&task.stage));
    ensure!(!tasks.is_empty(), "no vertex, fragment or compute shader is chosen");
    tasks.iter_mut().for_each(match_bake);

    let mesa = Mesa::fetch()?;
    let bake = bake::program(options.bake.as_deref(), Profile::Dev)?;
    let jobs = options.jobs.map_or_else(thread::available_parallelism, Ok)?.get();
    let temporary = bake::scratch()?;
    let scratch = &sources::real(temporary.path())?;
    let folder = options.keep.as_ref().unwrap_or(scratch);
    fs::create_dir_all(folder)?;
    project.write(scratch, &tasks)?;
    let modules = compile(&bake, &tasks, jobs, scratch, folder)?;

    let listings = options.keep.is_some();
    let request =
        |module: &PathBuf| serde_json::to_string(&Request { module: module.clone(), listings });
    let requests =
        modules.iter().flatten().flatten().map(request).collect::<Result<Vec<_>, _>>()?;
    let program = || {
        let mut worker = mesa.command(Chip::amd(&options.chip));
        worker.arg(env::current_exe()?).arg("cost-worker");
        Ok(worker)
    };
    let answers = Pool { program: &program, jobs, per_process: usize::MAX }.ask(&requests)?;

    let (mut rows, mut pairs) = (Vec::new(), answers.as_chunks().0.iter());
    for (task, modules) in tasks.iter().zip(modules) {
        match modules.and_then(|_| costs(pairs.next().ok_or("the driver was not asked")?)) {
            Ok(costs) => rows.push(Row { name: task.label(), stage: task.stage, costs }),
            Err(reason) => println!("left out: {}: {reason}", task.label()),
        }
    }
    ensure!(!rows.is_empty(), "no shader could be measured");
    let (left_out, others) = (tasks.len() - rows.len(), chosen - tasks.len());
    println!("{}", rows[0].costs[0].driver);
    println!("{} shaders; {left_out} left out, and {others} of other stages\n", rows.len());
    print!("{}", report::summary(&rows)?);
    Ok(fs::write(folder.join("costs.tsv"), report::every_figure(&rows))?)
}

/// Asks DXC for the bindings and the meaning that bake gives. `bake-peers` adds the packing.
fn match_bake(task: &mut Task) {
    let fixed = ["-O3", "-fvk-use-dx-position-w", "-fvk-support-nonzero-base-instance"];
    task.arguments.extend(fixed.map(String::from));
    for (letter, shift) in &task.shifts {
        task.arguments.extend([format!("-fvk-{letter}-shift"), shift.to_string(), "all".into()]);
    }
}

/// Has both sides compile the project in `scratch`, and puts their modules in `folder`.
fn compile(
    bake: &Path,
    tasks: &[Task],
    jobs: usize,
    scratch: &Path,
    folder: &Path,
) -> Result<Vec<Modules>> {
    bake::run(bake, scratch, &["--target=spirv", &format!("-j{jobs}")])?;
    let library = Library::open(scratch.join(".bake"))?;
    fs::create_dir(scratch.join("peer"))?;
    let program = || bake::peer(bake, scratch, &["dxc", "tasks.json"]);
    let questions = Vec::from_iter((0..tasks.len()).map(|index| format!("{index} spirv")));
    let answers = Pool { program: &program, jobs, per_process: usize::MAX }.ask(&questions)?;

    let mut modules = Vec::new();
    for (index, (task, answer)) in tasks.iter().zip(answers).enumerate() {
        modules.push(match (task.output(&library, Target::Spirv), answer) {
            (None, _) => Err("bake gives no SPIR-V".into()),
            (_, Err(said)) => Err(format!("DXC gives no SPIR-V: {}", first_error(&said))),
            (Some(ours), Ok(_)) => {
                let is_odd = |letter: char| !letter.is_alphanumeric() && !".=-".contains(letter);
                let name = task.label().replace(is_odd, "_");
                let files = SIDES.map(|side| folder.join(format!("{name}.{side}.spv")));
                fs::write(&files[0], ours.code())?;
                fs::copy(scratch.join(format!("peer/{index}.spirv")), &files[1])?;
                Ok(files)
            }
        });
    }
    Ok(modules)
}

fn costs(answers: &[Answer; 2]) -> Result<[Cost; 2], String> {
    let cost = |side: usize| {
        let fault =
            |said: &str| format!("no cost for {}'s module: {}", SIDES[side], first_error(said));
        let line = answers[side].as_ref().map_err(|said| fault(said))?;
        serde_json::from_str(line).map_err(|_| fault(line))
    };
    Ok([cost(0)?, cost(1)?])
}

/// The last line, which gives the exit status, serves if the program named no error.
fn first_error(said: &str) -> &str {
    said.lines().find(|line| line.contains("error")).or(said.lines().last()).unwrap_or_default()
}
