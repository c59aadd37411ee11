//! The time and memory that one step may take.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;
use std::{io, thread};

use bytesize::ByteSize;

use super::system::end_now;
use crate::job::step::{Crash, Step};

/// The exit status of a worker that has passed its memory limit.
pub const OUT_OF_MEMORY: u8 = 86;

/// A compiler can touch a few tens of megabytes in this time.
const LOOK_INTERVAL: Duration = Duration::from_millis(10);

const LEAST_PREPROCESSING_TIME: Duration = Duration::from_secs(15);

/// Real preprocessing takes a sliver of what compiling may, so it gets a share of each limit, and
/// a macro that explodes is stopped early.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub time: Duration,
    /// Of a worker's resident memory.
    pub memory: ByteSize,
}

impl Limits {
    pub(super) fn time_for(self, step: &Step) -> Duration {
        match step.preprocesses() {
            true => (self.time / 8).max(LEAST_PREPROCESSING_TIME).min(self.time),
            false => self.time,
        }
    }

    pub(super) fn out_of_time(self, step: &Step) -> Crash {
        stopped(format!("after {} s", self.time_for(step).as_secs()), step, "--timeout")
    }

    pub(super) fn out_of_memory(self, step: &Step) -> Crash {
        let limit = ByteSize(growth_for(self.memory.0, step));
        stopped(format!("at its memory limit of {limit}"), step, "--max-memory")
    }
}

fn growth_for(memory: u64, step: &Step) -> u64 {
    if step.preprocesses() { memory / 4 } else { memory }
}

fn stopped(when: String, step: &Step, flag: &str) -> Crash {
    let cause = if step.preprocesses() { "look for a macro that multiplies itself; " } else { "" };
    let help = format!("{cause}if the shader really needs more, raise `{flag}`");
    Crash::new(format!("was stopped {when}"), Some(help))
}

/// Ends the process when a step takes too much memory. It looks, since macOS enforces no limit,
/// and since a compiler whose allocation fails may report an ordinary error, which would be cached.
pub(super) struct MemoryGuard {
    memory: u64,
    /// How much a step may add, once as it starts and once as it ends.
    edges: Sender<u64>,
}

impl MemoryGuard {
    pub fn start(memory: u64) -> io::Result<Self> {
        let (edges, received) = mpsc::channel::<u64>();
        thread::Builder::new().spawn(move || {
            while let Ok(growth) = received.recv() {
                let mut first = None;
                while received.recv_timeout(LOOK_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                    let now = memory_stats::memory_stats().map_or(0, |now| now.physical_mem as u64);
                    if now > memory.min(first.get_or_insert(now).saturating_add(growth)) {
                        end_now(OUT_OF_MEMORY);
                    }
                }
            }
        })?;
        Ok(Self { memory, edges })
    }

    pub fn during<T>(&self, step: &Step, run: impl FnOnce() -> T) -> T {
        let edge = || self.edges.send(growth_for(self.memory, step));
        let _ = edge();
        let result = run();
        let _ = edge();
        result
    }
}
