//! The worker's side.

use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::process::ExitCode;
use std::thread;
use std::time::Duration;

use super::limits::{OUT_OF_MEMORY, growth_for};
use super::sentry::Sentry;
use super::system::{end_now, forbid_dialogs, use_huge_pages};
use super::wire::{self, Said};
use crate::job::step::{Compilers, Step};

/// The C++ compilers recurse as deep as a shader nests, and Windows gives a main thread 1 MiB.
pub const STACK_SIZE: usize = 64 << 20;

/// A compiler can touch a few tens of megabytes in this time.
const LOOK_INTERVAL: Duration = Duration::from_millis(10);

/// What glslang takes for its built-ins, in whichever step first needs them.
const WARM_UP: u64 = 96 << 20;

/// After so many polls of its memory, a worker that hangs checks that bake has not died.
const LOOKS_FOR_BAKE: u32 = 10;

/// Runs steps from standard input until it closes.
pub fn serve(identity: &str, root: PathBuf, memory: u64) -> ExitCode {
    if identity != crate::job::build_identity() {
        eprintln!("the bake program was replaced while it ran; start it again");
        return ExitCode::FAILURE;
    }
    forbid_dialogs();
    use_huge_pages(true);
    let thread =
        thread::Builder::new().stack_size(STACK_SIZE).spawn(move || run_steps(root, memory));
    match thread.map(|thread| thread.join()) {
        Ok(Ok(Ok(()))) => end_now(0),
        Ok(Ok(Err(error))) | Err(error) => eprintln!("{error}"),
        Ok(Err(_)) => {}
    }
    end_now(101)
}

struct Running {
    looks: u32,
    /// How much memory the step may add to that of the first look.
    growth: u64,
    first: Option<u64>,
}

fn run_steps(root: PathBuf, memory: u64) -> io::Result<()> {
    // The worker polls its own memory use, because macOS enforces no limit, and because a compiler
    // whose allocation fails may report an ordinary error, which would be cached.
    let sentry = Sentry::start(LOOK_INTERVAL, move |step: &mut Running| {
        let now = memory_stats::memory_stats().map_or(0, |now| now.physical_mem as u64);
        let allowed = step.first.get_or_insert(now).saturating_add(step.growth);
        if now > memory.min(allowed.saturating_add(WARM_UP)) {
            end_now(OUT_OF_MEMORY);
        }
        step.looks += 1;
        if step.looks.is_multiple_of(LOOKS_FOR_BAKE) && say(&Said::Busy).is_err() {
            end_now(0);
        }
    })?;
    // Unloading DXC while the process exits can crash it.
    let mut compilers = ManuallyDrop::new(Compilers::new(root));
    let mut input = io::stdin().lock();
    while let Ok(step) = wire::receive::<Step>(&mut input, &mut Vec::new()) {
        let mut told = Ok(());
        let mut on_read = |path: &str, state| {
            if told.is_ok() {
                told = say(&Said::Read(path.into(), state));
            }
        };
        let running = Running { looks: 0, growth: growth_for(memory, &step), first: None };
        let (outcome, _) = sentry.during(running, || compilers.run(&step, &mut on_read));
        told.and_then(|()| say(&Said::Outcome(outcome)))?;
    }
    Ok(())
}

/// Standard error shares the pipe, and is not cut into lines.
fn say(said: &Said) -> io::Result<()> {
    io::stderr().write_all(&wire::encode(said)?)
}
