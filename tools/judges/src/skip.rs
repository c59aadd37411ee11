//! What happens to a test whose judge is missing.

use std::fs::OpenOptions;
use std::io::Write;
use std::{env, thread};

use crate::Missing;

/// The variable that names a file to which each skipped test adds a line: its name, a tab, and the
/// judge that it lacks.
pub const SKIP_LOG: &str = "BAKE_SKIP_LOG";

/// Whether a skipped test counts as failed.
pub fn in_ci() -> bool {
    env::var_os("CI").is_some_and(|value| value == "true")
}

pub(crate) fn unless<T>(found: Result<T, Missing>) -> Option<T> {
    found.map_err(|missing| record(&missing)).ok()
}

fn record(missing: &Missing) {
    // The test harness names each test's thread after it.
    let thread = thread::current();
    let test = thread.name().unwrap_or("an unnamed test");
    assert!(!in_ci(), "{test} may not be skipped under CI=true: {missing}");

    // Unlike `eprintln!`, this is shown although the test passes.
    let _ = writeln!(std::io::stderr(), "skipped {test}: {missing}");
    if let Some(path) = env::var_os(SKIP_LOG) {
        let line = format!("{test}\t{}\n", missing.judge);
        let log = OpenOptions::new().create(true).append(true).open(path);
        log.and_then(|mut log| log.write_all(line.as_bytes())).expect("cannot record the skip");
    }
}
