//! Times bake beside its peers. Each figure is a ratio of medians, from turns taken in one run.

mod chart;
mod glsl;
mod growth;
mod hlsl;
mod large;
mod remote;
mod variants;

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use regex_lite::Regex;
use serde::de::DeserializeOwned;

pub use self::glsl::bake_file;
use crate::bake::{self, Profile, Summary};
use crate::sources::{self, Source};

#[derive(clap::Args)]
pub struct Options {
    /// Its vertex, fragment and compute GLSL shaders are baked, at any depth
    #[arg(required_unless_present = "hlsl")]
    folder: Option<PathBuf>,
    /// Only shaders whose path inside the folder matches this regular expression
    #[arg(long)]
    filter: Option<Regex>,
    /// A folder to search for includes (repeatable)
    #[arg(long, short = 'I', value_name = "FOLDER")]
    include: Vec<PathBuf>,
    /// A project of HLSL to set beside DXC, as `bake init --from` writes it
    #[arg(long, value_name = "BAKE.TOML")]
    hlsl: Option<PathBuf>,
    /// Measure only these [default: all]
    #[arg(long, value_delimiter = ',')]
    only: Vec<Part>,
    /// The size of the large project; the scale part also bakes ten times as many
    #[arg(long, default_value = "10000")]
    outputs: usize,
    /// How many times each side runs
    #[arg(long, default_value = "5")]
    repeats: NonZero<usize>,
    /// The jobs that each side may run at once [default: all cores]
    #[arg(long, short)]
    jobs: Option<NonZero<usize>>,
    /// Draw the results in this SVG file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// The bake program, with bake-peers and bake-servers beside it [default: a release build]
    #[arg(long, value_name = "PATH")]
    bake: Option<PathBuf>,
    /// Another bake program, such as an earlier release, for the glsl part to time too
    #[arg(long, value_name = "PATH")]
    beside: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    Glsl,
    Hlsl,
    Variants,
    Large,
    Scale,
    Growth,
    Remote,
}

/// Our time, and the one that it is set beside.
struct Row {
    work: String,
    ours: f64,
    theirs: f64,
    /// The most that their ratio should be.
    goal: Option<f64>,
}

struct Bench<'a> {
    options: &'a Options,
    bake: PathBuf,
    jobs: usize,
    rows: Vec<Row>,
}

pub fn run(options: &Options) -> Result<()> {
    if options.only == [Part::Hlsl] {
        ensure!(options.hlsl.is_some(), "the hlsl part needs a project in --hlsl");
    } else {
        for peer in ["ninja", "glslc", "spirv-cross"] {
            which::which(peer).with_context(|| format!("the benchmark needs {peer} on PATH"))?;
        }
    }
    let bake = bake::program(options.bake.as_deref(), Profile::Release)?;
    let jobs = options.jobs.map_or_else(thread::available_parallelism, Ok)?.get();
    let bench = &mut Bench { options, bake, jobs, rows: Vec::new() };
    type Measure = fn(&mut Bench, &Path) -> Result<()>;
    let parts: [(Part, Measure); 7] = [
        (Part::Glsl, glsl::measure),
        (Part::Hlsl, hlsl::measure),
        (Part::Variants, variants::measure),
        (Part::Large, large::measure),
        (Part::Scale, large::measure_growth),
        (Part::Growth, growth::measure),
        (Part::Remote, remote::measure),
    ];
    println!("-j{jobs}, medians of {}", options.repeats);
    for (_, measure) in
        parts.iter().filter(|(part, _)| options.only.is_empty() || options.only.contains(part))
    {
        let scratch = bake::scratch()?;
        measure(bench, &sources::real(scratch.path())?)?;
    }
    options.chart.iter().try_for_each(|path| Ok(fs::write(path, chart::svg(&bench.rows))?))
}

impl Options {
    fn glsl(&self) -> Result<Vec<Source>> {
        let folder = self.folder.as_ref().context("name a folder of GLSL, or add --only hlsl")?;
        sources::common_glsl(folder, self.filter.as_ref())
    }
}

impl Bench<'_> {
    fn add(&mut self, work: impl Into<String>, [ours, theirs]: [f64; 2], goal: Option<f64>) {
        let (work, ratio) = (work.into(), ours / theirs);
        let verdict = goal.map_or(String::new(), |goal| {
            format!("goal {goal:.3}: {}", if ratio <= goal { "met" } else { "NOT met" })
        });
        println!("{work:62} {:>9} / {:>9} = {ratio:7.3}  {verdict}", shown(ours), shown(theirs));
        self.rows.push(Row { work, ours, theirs, goal });
    }

    /// The median of each of the times that `turn` gives.
    fn medians<const N: usize>(
        &self,
        mut turn: impl FnMut(usize) -> Result<[f64; N]>,
    ) -> Result<[f64; N]> {
        let turns = (0..self.options.repeats.get()).map(&mut turn).collect::<Result<Vec<_>>>()?;
        Ok(std::array::from_fn(|side| median(turns.iter().map(|times| times[side]).collect())))
    }

    fn bake(&self, project: &Path, arguments: &[&str]) -> Result<(f64, Summary)> {
        self.run(&self.bake, project, arguments)
    }

    /// A side that gives up is quick, so a failure is an error.
    fn run(&self, program: &Path, project: &Path, arguments: &[&str]) -> Result<(f64, Summary)> {
        let jobs = format!("-j{}", self.jobs);
        let (time, said) = timed(|| bake::run(program, project, &[arguments, &[&jobs]].concat()))?;
        ensure!(said.summary.failed == 0, "{}; see `cargo xtask corpus`", said.summary);
        Ok((time, said.summary))
    }

    fn cold(&self, project: &Path, arguments: &[&str]) -> Result<(f64, Summary)> {
        emptied(&project.join(".bake"))?;
        self.bake(project, arguments)
    }

    fn unchanged(&self, project: &Path) -> Result<f64> {
        let (time, summary) = self.bake(project, &[])?;
        ensure!(summary.compiled == 0, "a bake with nothing to compile has {summary}");
        Ok(time)
    }

    fn ninja(&self, project: &Path) -> Result<(f64, String)> {
        let mut ninja = Command::new("ninja");
        let (time, output) = timed(|| {
            Ok(ninja.args([&format!("-j{}", self.jobs), "-k0"]).current_dir(project).output()?)
        })?;
        Ok((time, String::from_utf8_lossy(&output.stdout).into()))
    }

    fn peer(&self, project: &Path, arguments: &[&str]) -> Result<Command> {
        bake::peer(&self.bake, project, arguments)
    }

    /// How long a peer ran, and what it printed.
    fn ask<T: DeserializeOwned>(&self, project: &Path, arguments: &[&str]) -> Result<(f64, T)> {
        let (time, output) =
            timed(|| self.peer(project, arguments)?.output().context("cannot run bake-peers"))?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok((time, serde_json::from_slice(&output.stdout)?))
    }

    /// The time of the bare compilers on `tasks.json`, and their median time for writing DXIL.
    fn floor(&self, project: &Path) -> Result<(f64, f64)> {
        let (time, dxil) = self.ask(project, &["floor", "tasks.json", &self.jobs.to_string()])?;
        Ok((time, median(dxil)))
    }
}

fn emptied(folder: &Path) -> Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    Ok(fs::create_dir(folder)?)
}

fn shown(seconds: f64) -> String {
    match seconds {
        1.0.. => format!("{seconds:.2} s"),
        1e-3.. => format!("{:.1} ms", seconds * 1e3),
        _ => format!("{:.1} µs", seconds * 1e6),
    }
}

pub fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(f64, T)> {
    let start = Instant::now();
    work().map(|result| (start.elapsed().as_secs_f64(), result))
}

pub fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    (times[(times.len() - 1) / 2] + times[times.len() / 2]) / 2.0
}
