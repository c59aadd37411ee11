//! The time and memory that one step may take.

use std::time::Duration;

use bytesize::ByteSize;

use crate::job::step::{Crash, Step};

/// The exit status of a worker that has passed its memory limit.
pub const OUT_OF_MEMORY: u8 = 86;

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
        // If several targets together are stopped, each is given the whole time alone.
        match step.preprocesses() || matches!(step, Step::EmitAll { .. }) {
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

pub(super) fn growth_for(memory: u64, step: &Step) -> u64 {
    if step.preprocesses() { memory / 4 } else { memory }
}

fn stopped(when: String, step: &Step, flag: &str) -> Crash {
    let cause = if step.preprocesses() { "look for a macro that multiplies itself; " } else { "" };
    let help = format!("{cause}if the shader really needs more, raise `{flag}`");
    Crash::new(format!("was stopped {when}"), Some(help))
}
