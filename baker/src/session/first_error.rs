//! A round's messages come at its end, folded. In a long round, a watcher shows the first error early.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use bake_translator::{Diagnostic, Severity};

use crate::job::step::{Crash, Executor, Reply, Step};
use crate::report::{Level, Message, Reporter};

/// A round that ends within this time of its first error does not show it twice.
const PATIENCE: Duration = Duration::from_millis(200);

struct Listener<'a> {
    executor: &'a dyn Executor,
    errors: Sender<Diagnostic>,
}

impl Executor for Listener<'_> {
    fn run(&self, step: &Step) -> Result<Reply, Crash> {
        let reply = self.executor.run(step)?;
        let mut said = reply.outcome.diagnostics.iter();
        if let Some(error) = said.find(|said| said.severity == Severity::Error) {
            let _ = self.errors.send(error.clone());
        }
        Ok(reply)
    }

    fn restart(&self) {
        self.executor.restart();
    }
}

/// Runs `work`, and shows the first error of the executor that it is given unless it soon ends.
pub fn shown_early<T>(
    executor: &dyn Executor,
    reporter: &Reporter,
    work: impl FnOnce(&dyn Executor) -> T,
) -> T {
    let (errors, heard) = mpsc::channel();
    thread::scope(|scope| {
        scope.spawn(move || {
            let Ok(first) = heard.recv() else { return };
            let due = Instant::now() + PATIENCE;
            while let Some(left) = due.checked_duration_since(Instant::now()) {
                if heard.recv_timeout(left).err() == Some(RecvTimeoutError::Disconnected) {
                    return;
                }
            }
            if !executor.cancel_flag().is_set() {
                let note = Some("this is the first error; the rest is still baking".into());
                reporter.message(&Message { note, ..Message::of(Level::Note, &first) });
            }
        });
        work(&Listener { executor, errors })
    })
}
