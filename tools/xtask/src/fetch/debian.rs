//! Packages that only Debian's unstable suite has.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use bake_judges::find;

use crate::programs;

/// Unpacks the packages into `root` with all of their libraries. Nothing is installed.
pub fn unpack(packages: &[&str], root: &Path) -> Result<()> {
    let state = tempfile::tempdir_in(find::folder())?;
    let at = |name: &str| state.path().join(name);
    ["lists/partial", "archives/partial"]
        .iter()
        .try_for_each(|name| fs::create_dir_all(at(name)))?;
    fs::write(at("status"), "")?;
    // With lists of its own, apt needs neither root nor an earlier update.
    let apt = |sources: &[(&str, &str)], verb: &[&str]| {
        let own = [("State::lists", "lists"), ("State::status", "status"), ("Cache", "")];
        let option =
            |&(option, name): &(&str, &str)| format!("-oDir::{option}={}", at(name).display());
        let mut apt = Command::new("apt-get");
        apt.args(["-qq", "-oDebug::NoLocking=1"]).args(own.iter().chain(sources).map(option));
        apt.args(verb).stdout(Stdio::null());
        apt
    };
    programs::run(&mut apt(&[], &["update"])).context("it needs Debian's apt")?;
    let mut ask = apt(&[], &["indextargets", "--format", "$(REPO_URI)", "Label: Debian"]);
    let mirrors = String::from_utf8(ask.stdout(Stdio::piped()).output()?.stdout)?;
    let mirror = mirrors.lines().next().context("apt knows no Debian mirror")?;

    let keys = "/usr/share/keyrings/debian-archive-keyring.gpg";
    fs::write(at("sources.list"), format!("deb [signed-by={keys}] {mirror} unstable main\n"))?;
    let unstable = [("Etc::sourcelist", "sources.list"), ("Etc::sourceparts", "none")];
    programs::run(&mut apt(&unstable, &["update"]))?;
    let download = ["install", "--download-only", "--no-install-recommends"];
    programs::run(apt(&unstable, &download).args(packages))?;
    for package in fs::read_dir(at("archives"))? {
        let package = package?.path();
        if package.extension().is_some_and(|extension| extension == "deb") {
            programs::run(Command::new("dpkg-deb").arg("-x").arg(package).arg(root))?;
        }
    }
    Ok(())
}
