//! A running `bake watch`, and its JSON lines.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde_json::Value;

use crate::project::{Project, counts};

const PATIENCE: Duration = Duration::from_secs(120);

pub struct Watcher {
    pub child: Child,
    pub lines: Receiver<Value>,
}

impl Watcher {
    /// Returns once the first round is over.
    pub fn start(project: &Project) -> Self {
        let watcher = Self::of(&mut project.command(&["watch"]));
        assert_eq!(watcher.round()[2], 0);
        watcher
    }

    pub fn of(command: &mut Command) -> Self {
        let mut child =
            command.arg("--message-format=json").stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            let mut parsed =
                output.lines().map(|line| serde_json::from_str(&line.unwrap()).unwrap());
            parsed.try_for_each(|line| sender.send(line))
        });
        Self { child, lines }
    }

    pub fn next(&self, kind: &str) -> Value {
        loop {
            let line = self.lines.recv_timeout(PATIENCE).expect("a line from the watcher");
            println!("{line}");
            if line["type"] == kind {
                return line;
            }
        }
    }

    pub fn round(&self) -> [u64; 4] {
        counts(&self.next("summary"))
    }

    /// For changes that take several calls, between which a round may run.
    pub fn until(&self, is_done: impl Fn() -> bool) {
        while self.round()[2] > 0 || !is_done() {}
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

/// Replaces a file in one step, so that exactly one round follows.
pub fn save(project: &Project, file: &str, text: impl AsRef<[u8]>) {
    project.write("draft.tmp", text);
    fs::create_dir_all(project.path(file).parent().unwrap()).unwrap();
    // Windows may refuse while bake reads the file, so this tries again as an editor does.
    bake_cache::write::rename(&project.path("draft.tmp"), &project.path(file)).unwrap();
}
