//! Times a save until `Library::poll` gives the new shader, beside one run of glslc.

use std::io::{BufRead, BufReader, Lines};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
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

/// A project under `bake watch`, and a game's view of it.
pub struct Watched {
    watcher: Child,
    said: Lines<BufReader<ChildStdout>>,
    project: PathBuf,
    library: Library,
    saves: usize,
}

impl Drop for Watched {
    fn drop(&mut self) {
        let _ = self.watcher.kill();
        let _ = self.watcher.wait();
    }
}

impl Watched {
    /// Adds the shader that will be saved.
    pub fn start(program: &Path, project: &Path) -> Result<Self> {
        let config = fs::read_to_string(project.join("bake.toml"))?;
        fs::write(project.join("bake.toml"), format!("{config}\n[[shader]]\npath = '{SAVED}'\n"))?;
        fs::write(project.join(SAVED), SHADER.0)?;
        bake::run(program, project, &["build"])?;
        let library = Library::open(project.join(".bake"))?;
        let mut watch = bake::command(program, project)?;
        watch.args(["watch", "--message-format=json"]);
        let mut watcher = watch.stdout(Stdio::piped()).spawn()?;
        let said = BufReader::new(watcher.stdout.take().context("no pipe")?).lines();
        let mut watched = Self { watcher, said, project: project.into(), library, saves: 0 };
        watched.let_round_end().map(|()| watched)
    }

    /// The time from a save until the game has it, and then that of glslc.
    pub fn save(&mut self) -> Result<[f64; 2]> {
        self.saves += 1;
        let value = self.saves as f32 + 0.5;
        let text = SHADER.0.replace(SHADER.1, &value.to_string());
        let (ours, ()) = timed(|| {
            fs::write(self.project.join(SAVED), text)?;
            wait_for(value, &mut self.library)
        })?;
        self.let_round_end()?;
        let mut glslc = Command::new("glslc");
        glslc.args(["-O", "--target-env=vulkan1.2", SAVED, "-o", "-"]);
        glslc.current_dir(&self.project).stdout(Stdio::null());
        Ok([ours, timed(|| programs::run(&mut glslc))?.0])
    }

    fn let_round_end(&mut self) -> Result<()> {
        let is_summary = |line: &String| line.contains(r#""type":"summary""#);
        self.said
            .by_ref()
            .map_while(Result::ok)
            .find(is_summary)
            .map(drop)
            .context("the watcher ended")
    }
}

pub fn run(options: &Options) -> Result<()> {
    let sources = sources::common_glsl(&options.folder, None)?;
    which::which("glslc").context("the benchmark needs glslc on PATH")?;
    let program = bake::program(options.bake.as_deref(), Profile::Release)?;

    let scratch = bake::scratch()?;
    let project = &sources::real(scratch.path())?;
    let include = sources::include_paths(&options.include, project)?;
    fs::write(project.join("bake.toml"), bake_file(&sources, include, project)?)?;
    let mut watched = Watched::start(&program, project)?;

    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    println!("saves  watcher MiB  workers MiB");
    for save in 1..=options.saves.get() {
        let [reload, glslc] = watched.save()?;
        ours.push(reload);
        theirs.push(glslc);
        if save % options.saves.get().div_ceil(10) == 0 {
            let watcher = Pid::from_u32(watched.watcher.id());
            println!(
                "{save:5}  {:11.1}  {:11.1}",
                memory(&[watcher])?,
                memory(&children(watcher)?)?
            );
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

pub fn children(parent: Pid) -> Result<Vec<Pid>> {
    let (mut system, wanted) = (System::new()?, ProcessRefreshKind::nothing().without_tasks());
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
    let own = system.processes().values().filter(|process| process.parent() == Some(parent));
    Ok(own.map(|process| process.pid()).collect())
}

/// Their resident MiB together.
pub fn memory(processes: &[Pid]) -> Result<f64> {
    let (mut system, wanted) = (System::new()?, ProcessRefreshKind::nothing().without_tasks());
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(processes),
        true,
        wanted.with_memory(),
    );
    let bytes: u64 = system.processes().values().map(|process| process.memory()).sum();
    Ok(bytes as f64 / f64::from(1 << 20))
}
