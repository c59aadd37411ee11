//! Long-lived worker processes, so that a compiler that aborts or hangs costs one step.

mod limits;
mod serve;
mod system;
mod threads;
mod tokens;
mod wire;

use std::io::{self, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use bake_translator::Outcome;
use serde_bytes::ByteBuf;

pub use self::limits::Limits;
pub use self::serve::serve;
pub use self::system::one_at_a_time;
pub use self::threads::WorkerThreads;
pub use self::tokens::{Metered, jobserver};
use self::wire::Said;
use crate::files::{Manifest, locked};
use crate::job::Cancel;
use crate::job::step::{Crash, Executor, Reply, Step};

/// The hidden subcommand that makes `bake` a worker.
pub const WORKER_COMMAND: &str = "__worker";

/// A cancelled step may run this long, since a new worker takes about as long to warm up.
const GRACE: Duration = Duration::from_millis(400);

/// How often a running step is checked on.
const TICK: Duration = Duration::from_millis(20);

/// Starts a worker whenever a step finds none idle, so a bake with nothing to do starts none.
pub struct WorkerPool {
    program: PathBuf,
    root: PathBuf,
    limits: Limits,
    cancel: Cancel,
    /// The last is the warmest.
    idle: Mutex<Vec<Worker>>,
}

struct Worker {
    child: Child,
    requests: Sender<Vec<u8>>,
    /// A reply, or what the worker printed before it died.
    replies: Receiver<Result<Outcome<ByteBuf>, Vec<u8>>>,
    /// Of the step that it is running.
    reads: Arc<Mutex<Manifest>>,
}

impl WorkerPool {
    pub fn new(program: PathBuf, root: PathBuf, limits: Limits) -> Self {
        Self { program, root, limits, cancel: Cancel::default(), idle: Mutex::default() }
    }

    fn take(&self) -> io::Result<Worker> {
        loop {
            let Some(mut worker) = locked(&self.idle).pop() else { return self.start() };
            if worker.child.try_wait()?.is_none() {
                return Ok(worker);
            }
        }
    }

    fn start(&self) -> io::Result<Worker> {
        let (output, mut child) = one_at_a_time(|| -> io::Result<_> {
            let (output, output_end) = io::pipe()?;
            let child = system::without_console(Command::new(&self.program))
                .args([WORKER_COMMAND, "--", &crate::job::identity()])
                .arg(self.limits.memory.0.to_string())
                .arg(&self.root)
                .stdin(Stdio::piped())
                .stdout(output_end.try_clone()?)
                .stderr(output_end)
                .spawn()?;
            Ok((output, child))
        })?;
        let mut input = child.stdin.take().expect("its input is piped");
        let (requests, requested) = mpsc::channel::<Vec<u8>>();
        let (replied, replies) = mpsc::channel();
        let reads = Arc::<Mutex<Manifest>>::default();
        let worker = Worker { child, requests, replies, reads: reads.clone() };
        // Pipes have no time-outs, so a thread blocks on them in the job's stead.
        thread::Builder::new().spawn(move || {
            let (mut output, mut printed) = (BufReader::with_capacity(1 << 16, output), Vec::new());
            for request in requested {
                // If the worker is dead the read fails too, and finds its last words.
                let _ = input.write_all(&request);
                let reply = loop {
                    match wire::receive(&mut output, &mut printed) {
                        Ok(Said::Read(path, state)) => locked(&reads).push((path, state)),
                        Ok(Said::Outcome(outcome)) => break Ok(outcome),
                        Err(_) => break Err(printed.clone()),
                    }
                };
                if replied.send(reply).is_err() {
                    break;
                }
            }
        })?;
        Ok(worker)
    }
}

impl Executor for WorkerPool {
    fn run(&self, step: &Step) -> Result<Reply, Crash> {
        let unstarted = |error| Crash::new(format!("could not start ({error})"), None);
        let cancelled = || Crash::new("was cancelled".into(), None);
        if self.cancel.is_set() {
            return Err(cancelled());
        }
        // It is a process of its own already, which a worker's death would leave running.
        if let Step::Metal(call) = step {
            return Ok(Reply { reads: Vec::new(), outcome: call.run(self.limits.time) });
        }
        let request = wire::encode(step).map_err(unstarted)?;
        let mut worker = self.take().map_err(unstarted)?;
        let _ = worker.requests.send(request);
        let (started, limit) = (Instant::now(), self.limits.time_for(step));
        let reply = loop {
            match worker.replies.recv_timeout(TICK) {
                Err(RecvTimeoutError::Timeout) if started.elapsed() < limit => {}
                reply => break reply,
            }
            if self.cancel.is_set() && started.elapsed() > GRACE {
                return Err(cancelled());
            }
        };
        let reads = std::mem::take(&mut *locked(&worker.reads));
        let crash = match reply {
            Ok(Ok(outcome)) => {
                locked(&self.idle).push(worker);
                return Ok(Reply { reads, outcome });
            }
            Ok(Err(_)) if worker.has_run_out_of_memory() => self.limits.out_of_memory(step),
            Ok(Err(printed)) => worker.crash(&printed),
            Err(RecvTimeoutError::Disconnected) => worker.crash(&[]),
            Err(RecvTimeoutError::Timeout) => self.limits.out_of_time(step),
        };
        Err(Crash { reads, ..crash })
    }

    fn restart(&self) {
        locked(&self.idle).clear();
    }

    fn cancel_flag(&self) -> Cancel {
        self.cancel.clone()
    }
}

impl Worker {
    /// For a worker that gave no reply. One that is already exiting keeps its own status.
    fn has_run_out_of_memory(&mut self) -> bool {
        let _ = self.child.kill();
        self.child.wait().is_ok_and(|end| end.code() == Some(limits::OUT_OF_MEMORY.into()))
    }

    fn crash(&mut self, printed: &[u8]) -> Crash {
        let _ = self.child.kill();
        let status =
            self.child.wait().map_or_else(|error| error.to_string(), |end| end.to_string());
        let printed = String::from_utf8_lossy(printed);
        let help = (!printed.trim().is_empty()).then(|| format!("it printed: {}", printed.trim()));
        Crash::new(format!("crashed ({status})"), help)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // A worker holds nothing worth saving, and may be hung.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
