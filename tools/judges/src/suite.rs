//! Packages of Debian's unstable suite, which are unpacked with their libraries and never installed.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// The folder that holds the packages' `usr`.
#[derive(Clone, Debug)]
pub struct Suite {
    root: PathBuf,
    loader: PathBuf,
}

impl Suite {
    /// `None` if the folder has no dynamic loader.
    pub fn at(root: &Path) -> Option<Self> {
        let libraries = root.join(format!("usr/lib/{}-linux-gnu", env::consts::ARCH));
        let mut files = fs::read_dir(libraries).ok()?.flatten();
        let loader = files.find(|it| it.file_name().to_string_lossy().starts_with("ld-linux"))?;
        Some(Self { root: root.into(), loader: loader.path() })
    }

    /// A path inside `usr`, such as `include`.
    pub fn path(&self, within: &str) -> PathBuf {
        self.root.join("usr").join(within)
    }

    pub fn library(&self, name: &str) -> PathBuf {
        self.loader.with_file_name(name)
    }

    /// The suite's libraries need its own glibc, so a program that loads them must start through
    /// this command. The program and its arguments come next.
    pub fn loader(&self) -> Command {
        let mut command = Command::new(&self.loader);
        command.arg("--library-path").arg(self.library(""));
        command
    }
}
