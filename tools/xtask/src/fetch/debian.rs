//! Debian's packages, unpacked into a folder. Nothing is installed.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use bake_judges::find;
use tempfile::TempDir;

use crate::programs;

/// Takes the packages from the unstable suite, with all of their libraries.
pub fn unpack(packages: &[&str], root: &Path) -> Result<()> {
    let mut apt = Apt::new()?;
    let mut ask = apt.command(&["indextargets", "--format", "$(REPO_URI)", "Label: Debian"]);
    let mirrors = String::from_utf8(ask.stdout(Stdio::piped()).output()?.stdout)?;
    let mirror = mirrors.lines().next().context("apt knows no Debian mirror")?;

    let keys = "/usr/share/keyrings/debian-archive-keyring.gpg";
    let source = format!("deb [signed-by={keys}] {mirror} unstable main\n");
    fs::write(apt.state.path().join("sources.list"), source)?;
    fs::write(apt.state.path().join("status"), "")?;
    apt.places.extend([
        ("Etc::sourcelist", "sources.list"),
        ("Etc::sourceparts", "none"),
        ("State::status", "status"),
    ]);
    programs::run(&mut apt.command(&["update"]))?;
    apt.unpack(packages, root)
}

/// Takes the packages from this machine's own suite, with those libraries that it lacks.
pub fn unpack_missing(packages: &[&str], root: &Path) -> Result<()> {
    Apt::new()?.unpack(packages, root)
}

/// With lists of its own, apt needs neither root nor an earlier update.
struct Apt {
    state: TempDir,
    /// Each of apt's options under `Dir`, and its file in `state`.
    places: Vec<(&'static str, &'static str)>,
}

impl Apt {
    fn new() -> Result<Self> {
        let state = tempfile::tempdir_in(find::folder())?;
        for folder in ["lists/partial", "archives/partial"] {
            fs::create_dir_all(state.path().join(folder))?;
        }
        let apt = Self { state, places: vec![("State::lists", "lists"), ("Cache", "")] };
        programs::run(&mut apt.command(&["update"])).context("it needs Debian's apt")?;
        Ok(apt)
    }

    fn command(&self, verb: &[&str]) -> Command {
        let option = |(option, name): &(&str, &str)| {
            format!("-oDir::{option}={}", self.state.path().join(name).display())
        };
        let mut apt = Command::new("apt-get");
        apt.args(["-qq", "-oDebug::NoLocking=1"]).args(self.places.iter().map(option));
        apt.args(verb).stdout(Stdio::null());
        apt
    }

    fn unpack(&self, packages: &[&str], root: &Path) -> Result<()> {
        let download = ["install", "--download-only", "--no-install-recommends"];
        programs::run(self.command(&download).args(packages))?;
        for package in fs::read_dir(self.state.path().join("archives"))? {
            let package = package?.path();
            if package.extension().is_some_and(|extension| extension == "deb") {
                programs::run(Command::new("dpkg-deb").arg("-x").arg(package).arg(root))?;
            }
        }
        Ok(())
    }
}
