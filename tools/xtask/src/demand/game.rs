//! A watcher, and a game that times what it is served.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use bake_cache::{Event, Library, Target};
use serde_json::Value;

use super::project::{Project, variant};
use crate::bake;

const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq)]
pub enum Link {
    Folder,
    Loopback,
}

pub struct Watcher {
    child: Child,
    lines: Receiver<Value>,
    /// Where it listens.
    pub address: Option<String>,
}

impl Watcher {
    pub fn start(program: &Path, project: &Project, link: Link) -> Result<Self> {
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

pub struct Game {
    library: Library,
    watcher: Watcher,
    project: Project,
    requests: usize,
    saves: usize,
}

impl Game {
    pub fn start(program: &Path, link: Link) -> Result<Self> {
        let project = Project::new()?;
        let watcher = Watcher::start(program, &project, link)?;
        watcher.next("summary")?;
        let library = match &watcher.address {
            Some(address) => Library::connect(address, None)?,
            None => Library::open(project.path().join(".bake"))?,
        };
        Ok(Self { library, watcher, project, requests: 0, saves: 0 })
    }

    pub fn request_another(&mut self) -> Result<f64> {
        self.requests += 1;
        let variant = variant(self.requests);
        let variant = Vec::from_iter(variant.iter().map(|(axis, value)| (&**axis, &**value)));
        self.time(1, |game| {
            let known = game.library.request("pbr", "ps_main", &variant, Target::Spirv)?;
            ensure!(known.is_none(), "the variant was baked already");
            Ok(())
        })
    }

    pub fn save(&mut self) -> Result<f64> {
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
