//! Times a save until `Library::poll` gives the new shader, beside one run of glslc.

use std::num::NonZero;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use bake_cache::{Library, Target};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::bake::{self, Profile};
use crate::bench::{bake_file, median, timed};
use crate::{programs, sources};

const SAVED: &str = "saved.frag";
/// An ordinary shader, and the number in it that each save changes.
pub const SHADER: (&str, &str) = (include_str!("../../../shaders/tonemap.frag"), "0.42");

#[derive(clap::Args)]
pub struct Options {
    /// Its vertex, fragment and compute GLSL shaders are the rest of the project
    folder: PathBuf,
    /// A folder to search for includes (repeatable)
    #[arg(long, short = 'I', value_name = "FOLDER")]
    include: Vec<PathBuf>,
    /// How many times the shader is saved
    #[arg(long, default_value = "1000")]
    saves: NonZero<usize>,
    /// The bake program [default: a release build]
    #[arg(long, value_name = "PATH")]
    bake: Option<PathBuf>,
}

struct Watcher(Child);

impl Drop for Watcher {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub fn run(options: &Options) -> Result<()> {
    let sources = sources::common_glsl(&options.folder, None)?;
    which::which("glslc").context("the benchmark needs glslc on PATH")?;
    let program = bake::program(options.bake.as_deref(), Profile::Release)?;

    let scratch = bake::scratch()?;
    let project = &sources::real(scratch.path())?;
    let include = sources::include_paths(&options.include, project)?;
    let config = bake_file(&sources, include, project)?;
    fs::write(project.join("bake.toml"), format!("{config}\n[[shader]]\npath = '{SAVED}'\n"))?;
    fs::write(project.join(SAVED), SHADER.0)?;
    println!("{}", bake::run(&program, project, &["build"])?.summary);

    let mut library = Library::open(project.join(".bake"))?;
    let mut watch = Command::new(program);
    let watcher = Watcher(watch.arg("watch").current_dir(project).stderr(Stdio::null()).spawn()?);
    let mut glslc = Command::new("glslc");
    glslc.args(["-O", "--target-env=vulkan1.2", SAVED, "-o", "-"]);
    glslc.current_dir(project).stdout(Stdio::null());

    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    println!("saves  watcher MiB  workers MiB");
    for save in 1..=options.saves.get() {
        let value = save as f32 + 0.5;
        let text = SHADER.0.replace(SHADER.1, &value.to_string());
        let (time, ()) = timed(|| {
            fs::write(project.join(SAVED), text)?;
            wait_for(value, &mut library)
        })?;
        ours.push(time);
        theirs.push(timed(|| programs::run(&mut glslc))?.0);
        if save % options.saves.get().div_ceil(10) == 0 {
            let [own, workers] = memory(Pid::from_u32(watcher.0.id()))?;
            println!("{save:5}  {own:11.1}  {workers:11.1}");
        }
    }

    let [ours, theirs] = [ours, theirs].map(|times| 1e3 * median(times));
    println!("\nmedians");
    println!("  one glslc -O                      {theirs:8.1} ms");
    println!("  a save until poll, three targets  {ours:8.1} ms");
    println!("a reload takes {:.2} of glslc's time", ours / theirs);
    Ok(())
}

/// Polls until the saved shader holds `value`.
fn wait_for(value: f32, library: &mut Library) -> Result<()> {
    let start = Instant::now();
    while library.poll().is_empty()
        || !library.find(SAVED, "main", &[], Target::Spirv)?.words().contains(&value.to_bits())
    {
        ensure!(start.elapsed() < Duration::from_secs(60), "the save never arrived");
        thread::sleep(Duration::from_micros(500));
    }
    Ok(())
}

/// The resident MiB of the watcher, and of its workers together.
fn memory(watcher: Pid) -> Result<[f64; 2]> {
    let (mut system, wanted) = (System::new()?, ProcessRefreshKind::nothing().without_tasks());
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted.with_memory());
    let own = system.process(watcher).map_or(0, |process| process.memory());
    let workers = system.processes().values().filter(|process| process.parent() == Some(watcher));
    let bytes = [own, workers.map(|worker| worker.memory()).sum()];
    Ok(bytes.map(|bytes| bytes as f64 / f64::from(1 << 20)))
}
