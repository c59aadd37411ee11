//! Times `bake watch --on-demand` on the example's project, grown to 2^30 variants.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result, bail, ensure};
use bake_cache::{Event, Library, Target};
use bake_judges::find;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::bake::{self, Profile};
use crate::bench::{median, timed};
use crate::{artifacts, programs};

/// The example's `pbr` has three axes of its own.
const EXTRA_AXES: usize = 27;
const SOURCE: &str = "shaders/pbr.hlsl";
/// The number in it that each variant and each save changes.
const HAZE: &str = "-0.02 *";
/// How many variants are in use at a save.
const IN_USE: [usize; 2] = [1, 32];
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Options {
    /// How often each thing is timed
    #[arg(long, default_value_t = 9, value_parser = clap::value_parser!(u8).range(1..))]
    repeats: u8,
    /// The bake program [default: a release build]
    #[arg(long, value_name = "PATH")]
    bake: Option<PathBuf>,
    /// The example's program [default: a release build]
    #[arg(long, value_name = "PATH")]
    example: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq)]
enum Link {
    Folder,
    Loopback,
}

/// A copy of the project with nothing baked.
struct Project {
    folder: TempDir,
    source: String,
}

struct Watcher {
    child: Child,
    lines: Receiver<Value>,
    /// Where it listens.
    address: Option<String>,
}

pub fn run(options: &Options) -> Result<()> {
    let program = &bake::program(options.bake.as_deref(), Profile::Release)?;
    let example = &options.example.clone().map_or_else(build_example, Ok)?;
    let turns = |work: &mut dyn FnMut() -> Result<f64>| {
        (0..options.repeats).map(|_| work()).collect::<Result<_>>().map(|it| 1e3 * median(it))
    };
    let compile = turns(&mut || one_compile(program))?;
    let baked = Project::new()?;
    first_frame(program, example, &baked, Link::Folder)?;
    let alone = turns(&mut || Ok(timed(|| programs::run(&mut draw(example, &baked)?))?.0))?;
    println!("one compile of a variant: two stages, three targets, one core  {compile:7.1} ms");
    println!("the example alone, with its shaders baked                      {alone:7.1} ms");

    for (link, name) in [(Link::Folder, "through the folder"), (Link::Loopback, "over loopback")] {
        println!("\n{name}");
        let cold = turns(&mut || first_frame(program, example, &Project::new()?, link))?;
        println!("  from a cold start to the example's picture  {cold:7.1} ms, goal 2000");
        let say = |what: &str, time: f64, variants: usize| {
            let goal = variants as f64 * (compile + 10.0);
            println!("  {what:42}  {time:7.1} ms, goal {goal:.1}, ratio {:.2}", time / goal);
        };
        let mut game = Game::start(program, link)?;
        say("from a request to `poll`", turns(&mut || game.request_another())?, 1);
        for count in IN_USE {
            let mut game = Game::start(program, link)?;
            (0..count).try_for_each(|_| game.request_another().map(drop))?;
            say(
                &format!("from a save to `poll`, with {count} in use"),
                turns(&mut || game.save())?,
                count,
            );
        }
    }
    Ok(())
}

fn build_example() -> Result<PathBuf> {
    let mut cargo = programs::cargo();
    let built = artifacts::build(cargo.args(["build", "--release", "-p", "bake-example-render"]))?;
    Ok(built.into_iter().next().context("cargo did not say where the example is")?.executable)
}

/// What one more variant adds to a plain bake, so it leaves out the compilers' start.
fn one_compile(program: &Path) -> Result<f64> {
    const MANY: usize = 40;
    let time = |count: usize| {
        let project = Project::new()?;
        let line = |number| json!({ "name": "pbr", "entry": "ps_main", "variant": serde_json::Map::from_iter(variant(number).into_iter().map(|(axis, value)| (axis, value.into()))) });
        let log = String::from_iter((1..=count).map(|number| format!("{}\n", line(number))));
        fs::write(project.path().join("used.log"), log)?;
        let (time, said) =
            timed(|| bake::run(program, project.path(), &["-j1", "--used=used.log"]))?;
        ensure!(said.summary.failed == 0 && said.summary.compiled >= 3 * count, "{}", said.summary);
        Ok(time)
    };
    Ok((time(MANY + 1)? - time(1)?) / MANY as f64)
}

/// Every axis, with the extra ones set to the bits of `number`.
fn variant(number: usize) -> Vec<(String, String)> {
    let own = [("SKINNED", "0"), ("MIRROR", "0"), ("SHADOWS", "SOFT")];
    let extra = (0..EXTRA_AXES).map(|bit| (format!("BIT{bit}"), (number >> bit & 1).to_string()));
    own.into_iter().map(|(axis, value)| (axis.into(), value.into())).chain(extra).collect()
}

fn draw(example: &Path, project: &Project) -> Result<Command> {
    let (mut command, vulkan) = (Command::new(example), find::vulkan()?);
    let [driver, ..] = vulkan.environment();
    command.current_dir(project.path()).env(driver.0, driver.1).arg("--loader").arg(&vulkan.loader);
    // The driver's own cache would hide its compiles, which a first frame must wait for.
    command.env("MESA_SHADER_CACHE_DISABLE", "true").stdout(Stdio::null());
    command.args(["--width=280", "--height=120"]);
    Ok(command)
}

fn first_frame(program: &Path, example: &Path, project: &Project, link: Link) -> Result<f64> {
    let mut example = draw(example, project)?;
    let (time, _watcher) = timed(|| {
        let watcher = Watcher::start(program, project, link)?;
        match &watcher.address {
            Some(address) => example.args(["--connect", address]),
            None => example.arg("--wait"),
        };
        programs::run(&mut example).map(|()| watcher)
    })?;
    Ok(time)
}

impl Project {
    fn new() -> Result<Self> {
        let (folder, repository) = (bake::scratch()?, find::repository());
        for file in walkdir::WalkDir::new(repository.join("shaders")) {
            let file = file?;
            let copy = folder.path().join(file.path().strip_prefix(&repository)?);
            match file.file_type().is_dir() {
                true => fs::create_dir(copy)?,
                false => drop(fs::copy(file.path(), copy)?),
            }
        }
        let axes = String::from_iter((0..EXTRA_AXES).map(|bit| format!("BIT{bit} = [0, 1], ")));
        let config = fs::read_to_string(repository.join("bake.toml"))?;
        let config = config.replace("variants = { ", &format!("variants = {{ {axes}"));
        fs::write(folder.path().join("bake.toml"), config)?;
        let project = Self { source: fs::read_to_string(repository.join(SOURCE))?, folder };
        ensure!(project.source.contains(HAZE), "{SOURCE} no longer has `{HAZE}`");
        project.save(0).map(|()| project)
    }

    fn path(&self) -> &Path {
        self.folder.path()
    }

    fn save(&self, version: usize) -> Result<()> {
        let bits = String::from_iter((0..EXTRA_AXES).map(|bit| format!("(BIT{bit} << {bit}) + ")));
        let haze = format!("-(0.02 + 1e-6 * ({bits}{})) *", 1000 * version);
        Ok(fs::write(self.path().join(SOURCE), self.source.replace(HAZE, &haze))?)
    }
}

impl Watcher {
    fn start(program: &Path, project: &Project, link: Link) -> Result<Self> {
        let mut command = bake::command(program, project.path())?;
        command.args(["watch", "--on-demand", "--message-format=json"]);
        command.args((link == Link::Loopback).then_some("--listen=0"));
        let mut child = command.stdout(Stdio::piped()).spawn()?;
        let said = BufReader::new(child.stdout.take().context("no pipe")?).lines();
        let mut said = said.map_while(|line| serde_json::from_str(&line.ok()?).ok());
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || said.try_for_each(|line| sender.send(line)));
        let mut watcher = Self { child, lines, address: None };
        if link == Link::Loopback {
            watcher.address = watcher.next("listening")?["address"].as_str().map(String::from);
        }
        Ok(watcher)
    }

    fn next(&self, kind: &str) -> Result<Value> {
        let mut lines = std::iter::from_fn(|| self.lines.recv_timeout(PATIENCE).ok());
        lines.find(|line| line["type"] == kind).context("the watcher ended")
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

struct Game {
    library: Library,
    watcher: Watcher,
    project: Project,
    requests: usize,
    saves: usize,
}

impl Game {
    fn start(program: &Path, link: Link) -> Result<Self> {
        let project = Project::new()?;
        let watcher = Watcher::start(program, &project, link)?;
        watcher.next("summary")?;
        let library = match &watcher.address {
            Some(address) => Library::connect(address, None)?,
            None => Library::open(project.path().join(".bake"))?,
        };
        Ok(Self { library, watcher, project, requests: 0, saves: 0 })
    }

    fn request_another(&mut self) -> Result<f64> {
        self.requests += 1;
        let variant = variant(self.requests);
        let variant = Vec::from_iter(variant.iter().map(|(axis, value)| (&**axis, &**value)));
        self.time(1, |game| {
            let known = game.library.request("pbr", "ps_main", &variant, Target::Spirv)?;
            ensure!(known.is_none(), "the variant was baked already");
            Ok(())
        })
    }

    fn save(&mut self) -> Result<f64> {
        self.saves += 1;
        self.time(self.requests, |game| game.project.save(game.saves))
    }

    /// The time from `cause` until `poll` has told of so many of the requested fragment shaders.
    fn time(
        &mut self,
        mut count: usize,
        cause: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<f64> {
        let started = Instant::now();
        cause(self)?;
        while count > 0 {
            ensure!(started.elapsed() < PATIENCE, "the shader never arrived");
            thread::sleep(Duration::from_micros(200));
            for event in self.library.poll() {
                let Event::Changed { changes, .. } = event else { bail!("{event:?}") };
                let requested = changes.iter().filter(|it| {
                    let is_default = it.variant.iter().all(|(_, value)| value != "1");
                    it.entry == "ps_main" && it.target == Target::Spirv && !is_default
                });
                count = count.saturating_sub(requested.count());
            }
        }
        let time = started.elapsed().as_secs_f64();
        self.watcher.next("summary")?;
        self.library.poll();
        Ok(time)
    }
}
