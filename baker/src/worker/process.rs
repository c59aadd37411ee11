//! One worker process, which takes steps in the order sent.

use std::io::{self, BufReader, PipeReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::limits::OUT_OF_MEMORY;
use super::sentry::Sentry;
use super::wire::{self, Said};
use super::{Limits, WORKER_COMMAND, system};
use crate::files::{Manifest, locked};
use crate::job::Cancel;
use crate::job::step::{Crash, Reply, Step};
use crate::spawn::one_at_a_time;

/// A cancelled step may run this long, since a new worker takes about as long to warm up.
const GRACE: Duration = Duration::from_millis(400);

/// How often a running step is checked on.
const TICK: Duration = Duration::from_millis(20);

/// One thread allocates, so mimalloc need not offer its full pages to others. It also takes the first
/// page that has room, and does not search for a fuller one.
const ALLOCATOR_OPTIONS: [(&str, &str); 2] =
    [("MIMALLOC_PAGE_FULL_RETAIN", "-1"), ("MIMALLOC_PAGE_MAX_CANDIDATES", "1")];

pub struct Worker {
    child: Arc<Mutex<Child>>,
    input: Mutex<ChildStdin>,
    output: Mutex<BufReader<PipeReader>>,
    has_ended: AtomicBool,
    /// Pipes have no time-outs, so this kills the worker to end a wait.
    sentry: Sentry<Running>,
    /// The same, for a request that the worker does not take.
    send_sentry: Sentry<Running>,
}

struct Running {
    started: Instant,
    limit: Duration,
    was_killed: bool,
}

impl Worker {
    pub fn start(program: &Path, root: &Path, limits: Limits, cancel: Cancel) -> io::Result<Self> {
        let (output, mut child) = one_at_a_time(|| -> io::Result<_> {
            let (output, output_end) = io::pipe()?;
            let child = system::without_console(Command::new(program))
                .args([WORKER_COMMAND, "--", &crate::job::build_identity()])
                .arg(limits.memory.0.to_string())
                .arg(root)
                .envs(ALLOCATOR_OPTIONS)
                .stdin(Stdio::piped())
                .stdout(output_end.try_clone()?)
                .stderr(output_end)
                .spawn()?;
            Ok((output, child))
        })?;
        let input = Mutex::new(child.stdin.take().expect("its input is piped"));
        let child = Arc::new(Mutex::new(child));
        let post = || {
            let (watched, cancel) = (child.clone(), cancel.clone());
            Sentry::start(TICK, move |step: &mut Running| {
                if step.started.elapsed() > if cancel.is_set() { GRACE } else { step.limit } {
                    step.was_killed = true;
                    let _ = locked(&watched).kill();
                }
            })
        };
        let (sentry, send_sentry) = (post()?, post()?);
        let output = Mutex::new(BufReader::with_capacity(1 << 16, output));
        Ok(Self { child, input, output, has_ended: AtomicBool::new(false), sentry, send_sentry })
    }

    pub fn has_ended(&self) -> bool {
        self.has_ended.load(Ordering::Relaxed)
    }

    /// Asks the system, because an idle worker may have been killed from outside.
    pub fn has_exited(&self) -> bool {
        !matches!(locked(&self.child).try_wait(), Ok(None))
    }

    /// `None` if a step that was sent earlier ended the worker. `request` is `step`, encoded.
    pub fn run(&self, step: &Step, request: &[u8], limits: Limits) -> Option<Result<Reply, Crash>> {
        // The second lock is taken under the first, so replies are read in the order of the requests.
        let mut input = locked(&self.input);
        // If the worker is dead the read fails too, and finds what it printed last.
        let limited = |limit| Running { started: Instant::now(), limit, was_killed: false };
        // Sending may have to wait for the worker's previous step, so it gets twice the time.
        let (_, sending) =
            self.send_sentry.during(limited(2 * limits.time), || input.write_all(request));
        let mut output = locked(&self.output);
        drop(input);
        if self.has_ended() {
            return None;
        }

        let running = Running { was_killed: sending.was_killed, ..limited(limits.time_for(step)) };
        let (mut reads, mut printed) = (Manifest::new(), Vec::new());
        let (outcome, running) = self.sentry.during(running, || {
            loop {
                match wire::receive(&mut *output, &mut printed).ok()? {
                    Said::Read(path, state) => reads.push((path, state)),
                    Said::Busy => {}
                    Said::Outcome(outcome) => return Some(outcome),
                }
            }
        });
        self.has_ended.store(outcome.is_none() || running.was_killed, Ordering::Relaxed);
        let crash = match outcome {
            Some(outcome) => {
                return Some(Ok(Reply { reads, outcome, time: running.started.elapsed() }));
            }
            None if running.was_killed => limits.out_of_time(step),
            None => match self.end() {
                Ok(end) if end.code() == Some(OUT_OF_MEMORY.into()) => limits.out_of_memory(step),
                end => {
                    let status = end.map_or_else(|error| error.to_string(), |end| end.to_string());
                    let printed = String::from_utf8_lossy(&printed);
                    let help = (!printed.trim().is_empty())
                        .then(|| format!("it printed: {}", printed.trim()));
                    Crash::new(format!("crashed ({status})"), help)
                }
            },
        };
        Some(Err(Crash { reads, ..crash }))
    }

    pub fn kill(&self) {
        self.has_ended.store(true, Ordering::Relaxed);
        let _ = locked(&self.child).kill();
    }

    /// Kills the worker. If it was already exiting, this gives its own exit status.
    fn end(&self) -> io::Result<std::process::ExitStatus> {
        self.kill();
        locked(&self.child).wait()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // A worker holds nothing worth saving, and may be hung.
        let _ = self.end();
    }
}
