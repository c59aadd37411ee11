//! Times a cold bake beside the usual way: a build system that starts a compiler for each file.

use std::fmt::Write;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use regex_lite::Regex;
use toml::{Value, toml};

use crate::bake::{self, Profile};
use crate::sources::{self, Source};

#[derive(clap::Args)]
pub struct Options {
    /// Its vertex, fragment and compute GLSL shaders are baked, at any depth
    folder: PathBuf,
    /// Only shaders whose path inside the folder matches this regular expression
    #[arg(long)]
    filter: Option<Regex>,
    /// A folder to search for includes (repeatable)
    #[arg(long, short = 'I', value_name = "FOLDER")]
    include: Vec<PathBuf>,
    /// How many times each side runs
    #[arg(long, default_value = "5")]
    repeats: NonZero<usize>,
    /// The jobs that each side may run at once [default: all cores]
    #[arg(long, short)]
    jobs: Option<NonZero<usize>>,
    /// The bake program [default: a release build]
    #[arg(long, value_name = "PATH")]
    bake: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    let sources = sources::common_glsl(&options.folder, options.filter.as_ref())?;
    ensure!(!sources.is_empty(), "there is no vertex, fragment or compute shader");
    for peer in ["ninja", "glslc", "spirv-cross"] {
        which::which(peer).with_context(|| format!("the benchmark needs {peer} on PATH"))?;
    }
    let program = bake::program(options.bake.as_deref(), Profile::Release)?;
    let jobs = format!("-j{}", options.jobs.map_or_else(thread::available_parallelism, Ok)?);

    let scratch = bake::scratch()?;
    let project = &sources::real(scratch.path())?;
    let include = sources::include_paths(&options.include, project)?;
    fs::write(project.join("build.ninja"), ninja_file(&sources, &include, project)?)?;
    fs::write(project.join("bake.toml"), bake_file(&sources, include, project)?)?;

    let bake = || timed(|| bake::run(&program, project, &["build", &jobs]));
    let ninja = || {
        let mut command = Command::new("ninja");
        timed(|| Ok(command.args([&jobs, "-k0"]).current_dir(project).output()?))
    };

    println!("{} shaders, {jobs}", sources.len());
    let (mut theirs, mut cold, mut warm) = (Vec::new(), Vec::new(), Vec::new());
    let (mut failed, mut recompiled) = (0, 0);
    for round in 1..=options.repeats.get() {
        let (peer_time, _) = ninja()?;
        // The summary cannot show this, since a copy of another shader counts as cached.
        ensure!(!project.join(".bake").exists(), "the cold bake would not be cold");
        let (cold_time, first) = bake()?;
        let (warm_time, second) = bake()?;
        println!("round {round}: ninja {peer_time:.2} s, bake {cold_time:.2} s");
        theirs.push(peer_time);
        cold.push(cold_time);
        warm.push(warm_time);
        failed = failed.max(first.summary.failed);
        recompiled = recompiled.max(second.summary.compiled);

        // A side that gives up is quick, so show what each one made.
        let made = fs::read_dir(project.join("peer"))?.count();
        ensure!(made > 0, "glslc compiled nothing");
        if round == options.repeats.get() {
            println!("ninja made {made} of {} outputs; bake: {}", 2 * sources.len(), first.summary);
        }
        fs::remove_dir_all(project.join("peer"))?;
        fs::remove_dir_all(project.join(".bake"))?;
    }

    let [theirs, cold, warm] = [theirs, cold, warm].map(median);
    println!("\nmedians");
    println!("  ninja + glslc -O + spirv-cross, two targets {theirs:8.3} s");
    println!("  bake, cold, three targets                   {cold:8.3} s");
    println!("  bake again                                  {warm:8.3} s, {recompiled} compiled");
    println!("a cold bake is {:.1} times as fast", theirs / cold);
    ensure!(recompiled == 0, "a second bake compiled {recompiled} outputs");
    ensure!(failed == 0, "{failed} outputs failed, which flatters bake; see `cargo xtask corpus`");
    Ok(())
}

pub fn bake_file(sources: &[Source], include: Vec<String>, project: &Path) -> Result<String> {
    let blocks = sources.iter().map(|source| source.block(project).map(Value::from));
    let blocks = blocks.collect::<Result<Vec<_>>>()?;
    let config = toml! {
        unsupported = "skip"
        include = include
        shader = blocks
    };
    Ok(toml::to_string(&config)?)
}

/// The same Vulkan and MSL versions as bake's defaults.
fn ninja_file(sources: &[Source], include: &[String], project: &Path) -> Result<String> {
    let escape = |path: &str| path.replace('$', "$$").replace(' ', "$ ").replace(':', "$:");
    let mut flags = String::new();
    for folder in include {
        write!(flags, " -I {}", escape(&shlex::try_quote(folder)?))?;
    }
    let mut text = format!(
        "rule spirv\n  command = glslc -O --target-env=vulkan1.2{flags} $stage $in -o $out\n\
         rule msl\n  command = spirv-cross --msl --msl-version 30000 $in --output $out\n"
    );
    for (index, source) in sources.iter().enumerate() {
        let path = escape(&sources::relative(&source.path, project)?);
        writeln!(text, "build peer/{index}.spv: spirv {path}")?;
        writeln!(text, "  stage = -fshader-stage={}", source.stage().unwrap_or_default())?;
        writeln!(text, "build peer/{index}.metal: msl peer/{index}.spv")?;
    }
    Ok(text)
}

pub fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(f64, T)> {
    let start = Instant::now();
    work().map(|result| (start.elapsed().as_secs_f64(), result))
}

pub fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    (times[(times.len() - 1) / 2] + times[times.len() / 2]) / 2.0
}
