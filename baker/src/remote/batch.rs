//! A batch of jobs that needs no source file, and what a farm's machine does with it.

use std::error::Error;
use std::fs;
use std::path::{self, Path};
use std::process::ExitCode;
use std::time::Duration;

use bake_cache::write::{Lock, Store};
use bytesize::ByteSize;
use serde::{Deserialize, Serialize};

use super::blob;
use super::bundle::Builder;
use crate::files::Snapshot;
use crate::job::step::{Executor, Text};
use crate::job::{Chain, Goal, Job, MayRun};
use crate::worker::{Limits, WorkerPool};

/// The hidden subcommand that runs a batch. Every version takes it with the sender's identity.
pub const BATCH_COMMAND: &str = "__batch";

/// Files in the action's folder.
pub const INPUT: &str = "batch";
pub const OUTPUT: &str = "bundle";

#[derive(Serialize, Deserialize)]
pub struct Batch {
    goal: Goal,
    time: Duration,
    memory: u64,
    /// The library's file, and the version that it must have.
    dxc: Option<(String, String)>,
    jobs: Vec<(Job, Text)>,
}

impl Batch {
    pub fn new(goal: Goal, limits: Limits, dxc: Option<(String, String)>) -> Self {
        Self { goal, time: limits.time, memory: limits.memory.0, dxc, jobs: Vec::new() }
    }

    /// Paths of this machine stay here, and so does the work of Apple's compiler.
    pub fn add(&mut self, mut job: Job, text: Text) {
        if let (Some(path), Some((name, _))) = (&mut job.front.options.dxc, &self.dxc) {
            *path = name.into();
        }
        job.emits.iter_mut().for_each(|emit| emit.metallib = None);
        self.jobs.push((job, text));
    }
}

pub fn run_batch(identity: &str) -> ExitCode {
    let Err(error) = run(identity) else { return ExitCode::SUCCESS };
    eprintln!("{error}");
    ExitCode::FAILURE
}

fn run(identity: &str) -> Result<(), Box<dyn Error>> {
    if identity != crate::job::records_identity() {
        let fault = "`remote.worker` is another version of bake; build both from the same sources";
        return Err(fault.into());
    }
    let Batch { goal, time, memory, dxc, jobs } =
        blob::unpack(&fs::read(INPUT)?).ok_or("the batch is damaged")?;
    let folder = tempfile::tempdir_in(".")?;
    let lock = Lock::take(folder.path(), || {})?;
    let (store, snapshot) = (Store::open(&lock, None)?, Snapshot::new(folder.path().into()));
    // A farm gives an action one core.
    let limits = Limits { time, memory: ByteSize(memory) };
    let workers = WorkerPool::new(std::env::current_exe()?, folder.path().into(), limits, 1);
    let run_step = |step: &_| workers.run(step);
    let chain = Chain::new(&store, &snapshot, &run_step, MayRun::Everything);

    let (library, version) = dxc.unwrap_or_default();
    if !version.is_empty() {
        let found = chain.dxc_version(&path::absolute(Path::new(&library))?);
        let found = found.ok_or(
            "DXC does not load there; set `remote.dxc` to a library for the farm's system",
        )?;
        if found != version {
            let fault = format!("`remote.dxc` is DXC {found}, and this machine's is {version}");
            return Err(fault.into());
        }
    }
    let mut bundle = Builder::default();
    for (mut job, text) in jobs {
        if let Some(library) = &mut job.front.options.dxc {
            *library = path::absolute(&*library)?;
        }
        chain.give_text(&job, text)?;
        chain.run(&job, goal)?;
        if let Some((_, made)) = chain.export(&job, goal, blake3::hash(version.as_bytes()).into()) {
            bundle.add(&chain, made, None);
        }
    }
    Ok(fs::write(OUTPUT, bundle.finish().bytes)?)
}
