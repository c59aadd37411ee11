//! clang, with a stand-in for Metal's standard library.

use std::path::PathBuf;

use crate::Verdict;
use crate::process::{script, script_verdicts, temporary};

/// Type-checks MSL. It is not Apple's compiler, and misses address spaces and most stage rules.
#[derive(Clone, Debug)]
pub struct MslChecker {
    pub(crate) python: PathBuf,
    pub(crate) clang: PathBuf,
    pub(crate) version: Option<String>,
}

impl MslChecker {
    /// For a version from 3.0 to 3.2. Otherwise a file has that of the reflection beside it, or 3.0.
    #[must_use]
    pub fn for_version(self, version: &str) -> Self {
        Self { version: Some(version.into()), ..self }
    }

    pub fn validate(&self, source: &[u8]) -> Verdict {
        self.validate_files(&[temporary(source).to_path_buf()]).remove(0)
    }

    /// The verdict on each file, in order. Much faster than one by one: the library is read once.
    pub fn validate_files(&self, paths: &[PathBuf]) -> Vec<Verdict> {
        let command = || {
            let mut command = script(&self.python, "msl_check.py");
            command
                .env("CLANG", &self.clang)
                .args(self.version.iter().map(|it| format!("--version={it}")));
            command
        };
        script_verdicts(&command, paths)
    }
}
