//! Long-lived worker processes, so that a compiler that aborts or hangs costs one step.

mod limits;
mod process;
mod sentry;
mod serve;
mod system;
mod threads;
mod tokens;
mod wire;

use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Instant;

pub use self::limits::Limits;
use self::process::Worker;
pub use self::serve::serve;
pub use self::system::use_huge_pages;
pub use self::threads::WorkerThreads;
pub use self::tokens::{Metered, jobserver};
use crate::files::locked;
use crate::job::Cancel;
use crate::job::step::{Crash, Executor, Reply, Step};

/// The hidden subcommand that makes `bake` a worker.
pub const WORKER_COMMAND: &str = "__worker";

/// With a second step waiting in its pipe, a worker never sleeps while bake stores a result.
pub const JOBS_PER_WORKER: usize = 2;

/// Starts a worker whenever a step finds none idle, so a bake with nothing to do starts none.
pub struct WorkerPool {
    program: PathBuf,
    root: PathBuf,
    limits: Limits,
    cancel: Cancel,
    most: usize,
    /// The oldest, whose compilers are warmed up, is first. Each step holds a reference to its worker.
    workers: Mutex<Vec<Arc<Worker>>>,
    /// Apple's compiler is a process of its own, which a worker's death would leave running.
    metal_turns: Vec<Arc<Mutex<()>>>,
}

impl WorkerPool {
    pub fn new(program: PathBuf, root: PathBuf, limits: Limits, most: usize) -> Self {
        let metal_turns = (0..most).map(|_| Arc::default()).collect();
        Self {
            program,
            root,
            limits,
            cancel: Cancel::default(),
            most,
            workers: Mutex::default(),
            metal_turns,
        }
    }

    fn least_busy(&self) -> io::Result<Arc<Worker>> {
        let mut workers = locked(&self.workers);
        let is_idle = |worker: &Arc<Worker>| Arc::strong_count(worker) == 1;
        workers.retain(|worker| !worker.has_ended());
        while let Some(at) = workers.iter().position(is_idle) {
            if !workers[at].has_exited() {
                return Ok(workers[at].clone());
            }
            workers.remove(at);
        }
        if workers.len() < self.most {
            let worker = Worker::start(&self.program, &self.root, self.limits, self.cancel.clone());
            workers.push(worker?.into());
        }
        Ok(least_shared(&workers))
    }
}

impl Drop for WorkerPool {
    /// Kills all the workers before waiting for any, so that they exit in parallel.
    fn drop(&mut self) {
        self.wind_down();
    }
}

fn least_shared<T>(all: &[Arc<T>]) -> Arc<T> {
    all.iter().min_by_key(|each| Arc::strong_count(each)).expect("there is at least one").clone()
}

impl Executor for WorkerPool {
    fn run(&self, step: &Step) -> Result<Reply, Crash> {
        let unstarted = |error| Crash::new(format!("could not start ({error})"), None);
        let request = wire::encode(step).map_err(unstarted)?;
        while !self.cancel.is_set() {
            if let Step::Metal(call) = step {
                let turn = least_shared(&self.metal_turns);
                let _turn = locked(&turn);
                let (started, outcome) = (Instant::now(), call.run(self.limits.time));
                return Ok(Reply { reads: Vec::new(), outcome, time: started.elapsed() });
            }
            match self.least_busy().map_err(unstarted)?.run(step, &request, self.limits) {
                Some(Err(_)) if self.cancel.is_set() => {}
                Some(result) => return result,
                None => {}
            }
        }
        Err(Crash::new("was cancelled".into(), None))
    }

    fn restart(&self) {
        locked(&self.workers).clear();
    }

    fn wind_down(&self) {
        locked(&self.workers).iter().for_each(|worker| worker.kill());
    }

    fn cancel_flag(&self) -> Cancel {
        self.cancel.clone()
    }
}
