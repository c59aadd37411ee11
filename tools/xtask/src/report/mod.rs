//! Judges `bake report`: its figures by four of Mesa's drivers, and its page in Chromium.

mod drivers;
mod page;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use bake_judges::find;
use serde_json::Value;
use tempfile::TempDir;

use crate::fetch::mesa::Mesa;
use crate::{bake, programs};

pub fn run() -> Result<()> {
    let mesa = Mesa::fetch()?;
    programs::all_of([drivers::check(&mesa), page::check(&mesa)])
}

fn files() -> PathBuf {
    find::repository().join("tools/judges/report")
}

/// A copy of the project `game`.
struct Game {
    folder: PathBuf,
    _scratch: TempDir,
}

impl Game {
    fn new() -> Result<Self> {
        let scratch = bake::scratch()?;
        let folder = scratch.path().join("game");
        fs::create_dir(&folder)?;
        for name in ["bake.toml", "stages.glsl", "surface.frag"] {
            fs::copy(files().join("game").join(name), folder.join(name))?;
        }
        Ok(Self { folder, _scratch: scratch })
    }

    fn edit(&self, file: &str, change: impl FnOnce(String) -> String) -> Result<()> {
        let path = self.folder.join(file);
        Ok(fs::write(&path, change(fs::read_to_string(&path)?))?)
    }

    /// Has bake start its driver as `driver` would, and keeps what that prints in `driver.log`.
    fn use_driver(&self, driver: &Command) -> Result<()> {
        let variables = driver
            .get_envs()
            .filter_map(|(name, value)| Some(format!("{}={}", name.display(), value?.display())));
        let command = [driver.get_program()].into_iter().chain(driver.get_args());
        let words = Vec::from_iter(variables.chain(command.map(|it| it.display().to_string())));
        let words = shlex::try_join(words.iter().map(String::as_str))?;
        let runner = self.folder.join("runner");
        fs::write(&runner, format!("#!/bin/sh\nexec env {words} \"$@\" 2>>driver.log\n"))?;
        fs::write(self.folder.join("driver.log"), "")?;
        programs::run(Command::new("chmod").arg("+x").arg(runner))
    }

    /// Whether bake succeeded, and its lines of JSON.
    fn try_bake(&self, arguments: &[&str]) -> Result<(bool, Vec<Value>)> {
        let mut command = bake::command(&programs::built_bake()?, &self.folder)?;
        command.env("BAKE_GPU_RUNNER", self.folder.join("runner"));
        let output = command.args(arguments).arg("--message-format=json").output()?;
        let lines = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
        Ok((output.status.success(), lines.collect::<Result<_, _>>()?))
    }

    /// The line of this type.
    fn bake(&self, arguments: &[&str], kind: &str) -> Result<Value> {
        let (has_succeeded, lines) = self.try_bake(arguments)?;
        ensure!(has_succeeded, "bake {arguments:?} failed: {:#}", Value::from(lines));
        lines.into_iter().find(|line| line["type"] == kind).context("bake gave no result")
    }

    fn path(&self, file: impl AsRef<Path>) -> PathBuf {
        self.folder.join(file)
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
