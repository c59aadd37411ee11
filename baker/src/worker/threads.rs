//! Runs the compilers on threads, for a build script, which has no `bake` program to start.
//!
//! A compiler that aborts takes the process along, and nothing limits its memory. One that passes
//! the time limit is left behind, and ends with the process.

use std::io;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Instant;

use super::Limits;
use super::serve::STACK_SIZE;
use crate::files::{Manifest, locked};
use crate::job::step::{Compilers, Crash, Executor, Reply, Step};

pub struct WorkerThreads {
    root: PathBuf,
    limits: Limits,
    idle: Mutex<Vec<(Sender<Step>, Receiver<Reply>)>>,
}

impl WorkerThreads {
    pub fn new(root: PathBuf, limits: Limits) -> Self {
        Self { root, limits, idle: Mutex::default() }
    }

    fn start(&self) -> io::Result<(Sender<Step>, Receiver<Reply>)> {
        let ((steps, given), (replied, replies)) = (mpsc::channel(), mpsc::channel());
        let root = self.root.clone();
        std::thread::Builder::new().stack_size(STACK_SIZE).spawn(move || {
            let mut compilers = Compilers::new(root);
            for step in given {
                let (mut reads, started) = (Manifest::new(), Instant::now());
                let outcome =
                    compilers.run(&step, &mut |path, state| reads.push((path.into(), state)));
                let _ = replied.send(Reply { reads, outcome, time: started.elapsed() });
            }
            // Unloading DXC while the process exits can crash it.
            std::mem::forget(compilers);
        })?;
        Ok((steps, replies))
    }
}

impl Executor for WorkerThreads {
    fn run(&self, step: &Step) -> Result<Reply, Crash> {
        let idle = locked(&self.idle).pop();
        let worker = idle.map_or_else(|| self.start(), Ok);
        let (steps, replies) =
            worker.map_err(|error| Crash::new(format!("could not start ({error})"), None))?;
        let _ = steps.send(step.clone());
        let reply =
            replies.recv_timeout(self.limits.time_for(step)).map_err(|error| match error {
                RecvTimeoutError::Timeout => self.limits.out_of_time(step),
                RecvTimeoutError::Disconnected => Crash::new("panicked".into(), None),
            })?;
        locked(&self.idle).push((steps, replies));
        Ok(reply)
    }

    fn restart(&self) {
        locked(&self.idle).clear();
    }
}
