//! Times `bake watch --on-demand` on the example's project, grown to 2^30 variants.

mod game;
mod project;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use bake_judges::find;
use serde_json::json;

use self::game::{Game, Link, Watcher};
use self::project::{Project, variant};
use crate::bake::{self, Profile};
use crate::bench::{median, timed};
use crate::{artifacts, programs};

/// How many variants are in use at a save.
const IN_USE: [usize; 2] = [1, 32];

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

struct Example<'a> {
    program: &'a Path,
    driver_cache: Option<&'a Path>,
}

pub fn run(options: &Options) -> Result<()> {
    let program = &bake::program(options.bake.as_deref(), Profile::Release)?;
    let example = &std::path::absolute(options.example.clone().map_or_else(build_example, Ok)?)?;
    let turns = |work: &mut dyn FnMut() -> Result<f64>| {
        (0..options.repeats).map(|_| work()).collect::<Result<_>>().map(|it| 1e3 * median(it))
    };
    // lavapipe compiles on the processor, which takes most of the time unless it has its cache.
    let (driver_cache, baked) = (bake::scratch()?, Project::new()?);
    let examples = [("with", Some(driver_cache.path())), ("without", None)]
        .map(|(name, driver_cache)| (name, Example { program: example, driver_cache }));
    for (name, example) in &examples {
        first_frame(program, example, &baked, Link::Folder)?;
        let alone = turns(&mut || Ok(timed(|| programs::run(&mut example.draw(&baked)?))?.0))?;
        println!("the example with its shaders baked, {name} the driver's cache  {alone:.1} ms");
    }

    for (link, name) in [(Link::Folder, "through the folder"), (Link::Loopback, "over loopback")] {
        println!("\n{name}");
        for (name, example) in &examples {
            let cold = turns(&mut || first_frame(program, example, &Project::new()?, link))?;
            let what = format!("a cold start, {name} the driver's cache");
            println!("  {what:42}  {cold:7.1} ms, goal 2000");
        }
        let mut games = vec![("a request".to_owned(), Game::start(program, link)?, None)];
        for count in IN_USE {
            let mut game = Game::start(program, link)?;
            (0..count).try_for_each(|_| game.request_another().map(drop))?;
            games.push((format!("a save with {count} in use"), game, Some(count)));
        }
        // The machine's speed drifts, so the compile that sets the goal takes turns with them.
        let (mut compiles, mut times) = (Vec::new(), vec![Vec::new(); games.len()]);
        for _ in 0..options.repeats {
            compiles.push(one_compile(program)?);
            for ((_, game, in_use), times) in games.iter_mut().zip(&mut times) {
                times.push(if in_use.is_some() { game.save()? } else { game.request_another()? });
            }
        }
        let compile = 1e3 * median(compiles);
        println!("  {:42}  {compile:7.1} ms", "one compile: two stages, three targets");
        for ((cause, _, in_use), times) in games.iter().zip(times) {
            let (time, goal) = (1e3 * median(times), in_use.unwrap_or(1) as f64 * (compile + 10.0));
            let what = format!("from {cause} to `poll`");
            println!("  {what:42}  {time:7.1} ms, goal {goal:.1}, ratio {:.2}", time / goal);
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
        let line = |number| {
            let variant = BTreeMap::from_iter(variant(number));
            json!({ "name": "pbr", "entry": "ps_main", "variant": variant })
        };
        let log = String::from_iter((1..=count).map(|number| format!("{}\n", line(number))));
        fs::write(project.path().join("used.log"), log)?;
        let (time, said) =
            timed(|| bake::run(program, project.path(), &["-j1", "--used=used.log"]))?;
        ensure!(said.summary.failed == 0 && said.summary.compiled >= 3 * count, "{}", said.summary);
        Ok(time)
    };
    Ok((time(MANY + 1)? - time(1)?) / MANY as f64)
}

impl Example<'_> {
    fn draw(&self, project: &Project) -> Result<Command> {
        let (mut command, vulkan) = (Command::new(self.program), find::vulkan()?);
        let [(variable, driver), ..] = vulkan.environment();
        command.current_dir(project.path()).env(variable, driver).stdout(Stdio::null());
        match self.driver_cache {
            Some(folder) => command.env("MESA_SHADER_CACHE_DIR", folder),
            None => command.env("MESA_SHADER_CACHE_DISABLE", "true"),
        };
        command.args(["--width=280", "--height=120", "--loader"]).arg(&vulkan.loader);
        Ok(command)
    }
}

/// From the start of a watcher until the example has written its picture.
fn first_frame(program: &Path, example: &Example, project: &Project, link: Link) -> Result<f64> {
    let mut example = example.draw(project)?;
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
