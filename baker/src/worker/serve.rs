//! The worker's side.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::mpsc;
use std::thread;

use super::limits::MemoryGuard;
use super::system::{end_now, forbid_dialogs};
use super::wire::{self, Said};
use crate::job::step::{Compilers, Step};

/// The C++ compilers recurse as deep as a shader nests, and Windows gives a main thread 1 MiB.
pub const STACK_SIZE: usize = 64 << 20;

/// Runs steps from standard input until it closes.
pub fn serve(identity: &str, root: PathBuf, memory: u64) -> ExitCode {
    if identity != crate::job::identity() {
        eprintln!("the bake program was replaced while it ran; start it again");
        return ExitCode::FAILURE;
    }
    forbid_dialogs();
    // This thread goes on reading, so that it sees bake die even while a compiler hangs.
    let (steps, received) = mpsc::channel::<Step>();
    let compile = move || {
        let served = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            let mut compilers = Compilers::new(root);
            let guard = MemoryGuard::start(memory)?;
            received.iter().try_for_each(|step| {
                let mut told = Ok(());
                let outcome = guard.during(&step, || {
                    compilers.run(&step, &mut |path, state| {
                        if told.is_ok() {
                            told = say(&Said::Read(path.into(), state));
                        }
                    })
                });
                told.and_then(|()| say(&Said::Outcome(outcome)))
            })
        }));
        if !matches!(served, Ok(Ok(()))) {
            end_now(101);
        }
    };
    if let Err(error) = thread::Builder::new().stack_size(STACK_SIZE).spawn(compile) {
        eprintln!("cannot start a thread: {error}");
        return ExitCode::FAILURE;
    }
    let mut input = io::stdin().lock();
    while let Ok(step) = wire::receive(&mut input, &mut Vec::new()) {
        if steps.send(step).is_err() {
            break;
        }
    }
    end_now(0)
}

fn say(said: &Said) -> io::Result<()> {
    let mut output = io::stdout();
    output.write_all(&wire::encode(said)?)?;
    output.flush()
}
