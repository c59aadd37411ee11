//! Running a judge and reading its answer.
//!
//! A judge that cannot run, or whose answer cannot be read, is a panic and never a verdict: a test
//! that expects a rejection must not pass because of it.

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use tempfile::TempPath;

/// Few enough paths for Windows' command line.
const BATCH: usize = 100;

/// A judge's reason for rejecting some code.
#[derive(Clone, PartialEq, Eq)]
pub struct Rejection(pub String);

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Prints the text as it is, so that `unwrap` shows it on its own lines.
impl fmt::Debug for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Rejection {}

pub type Verdict = Result<(), Rejection>;

pub(crate) fn run(command: &mut Command) -> Output {
    command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"))
}

pub(crate) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end().to_owned()
}

pub(crate) fn temporary(bytes: &[u8]) -> TempPath {
    let path = tempfile::NamedTempFile::new().expect("no temporary file").into_temp_path();
    std::fs::write(&path, bytes).expect("cannot write a temporary file");
    path
}

/// The command that runs one of the files in `scripts`.
pub(crate) fn script(python: &Path, name: &str) -> Command {
    let mut command = Command::new(python);
    command.arg(crate::find::repository().join("tools/judges/scripts").join(name));
    command.env("PYTHONUTF8", "1");
    command
}

/// The verdict on each path, from a script that prints `INVALID path: reason` for each bad file
/// and then `N of M valid`.
pub(crate) fn script_verdicts(command: &dyn Fn() -> Command, paths: &[PathBuf]) -> Vec<Verdict> {
    paths.chunks(BATCH).flat_map(|batch| batch_verdicts(command, batch)).collect()
}

fn batch_verdicts(command: &dyn Fn() -> Command, paths: &[PathBuf]) -> Vec<Verdict> {
    let output = run(command().args(paths));
    let report = text(&output.stdout);
    let verdict = |path: &PathBuf| {
        let prefix = format!("INVALID {}: ", path.display());
        let reason = report.lines().find_map(|line| line.strip_prefix(&prefix));
        reason.map_or(Ok(()), |reason| Err(Rejection(reason.to_owned())))
    };
    let verdicts: Vec<_> = paths.iter().map(verdict).collect();
    let count = format!("{} of {} valid", verdicts.iter().flatten().count(), paths.len());
    let errors = text(&output.stderr);
    assert!(report.lines().last() == Some(&count), "{:?} failed:\n{report}\n{errors}", command());
    verdicts
}
