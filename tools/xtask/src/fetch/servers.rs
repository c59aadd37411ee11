//! The two Remote Execution servers.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use bake_judges::find;

use crate::programs;

const PROGRAMS: [&str; 3] = ["buildbox-run-hosttools", "buildbox-worker", "buildbox-casd"];

/// Only Debian's unstable suite has it. It is unpacked with its libraries, and nothing is installed.
pub fn buildbox() -> Result<()> {
    if find::remote_server().is_ok() {
        return Ok(());
    }
    eprintln!("fetching buildbox");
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
    for verb in
        [&["update"][..], &["install", "--download-only", "--no-install-recommends", "buildbox"]]
    {
        programs::run(&mut apt(&unstable, verb))?;
    }
    let root = find::fetched_buildbox();
    for package in fs::read_dir(at("archives"))? {
        let package = package?.path();
        if package.extension().is_some_and(|extension| extension == "deb") {
            programs::run(Command::new("dpkg-deb").arg("-x").arg(package).arg(&root))?;
        }
    }

    // Each runs through its own suite's loader, which what it starts does not inherit.
    fs::create_dir_all(root.join("bin"))?;
    let arch = std::env::consts::ARCH;
    for program in PROGRAMS {
        let script = format!(
            "#!/bin/sh\nusr=$(dirname \"$0\")/../usr\nlib=$usr/lib/{arch}-linux-gnu\n\
             exec \"$lib\"/ld-linux-*.so.* --library-path \"$lib\" \"$usr/bin/{program}\" \"$@\"\n"
        );
        fs::write(root.join("bin").join(program), script)?;
        programs::run(Command::new("chmod").arg("+x").arg(root.join("bin").join(program)))?;
    }
    Ok(())
}

/// Gives the prefix that holds BuildGrid and PostgreSQL.
pub fn buildgrid() -> Result<PathBuf> {
    let prefix = find::folder().join("buildgrid");
    if !prefix.join("bin/bgd").is_file() {
        super::conda_install(&prefix, &["python=3.13", "pip", "postgresql"])?;
        programs::run(Command::new(prefix.join("bin/pip")).args([
            "install",
            "--quiet",
            "buildgrid==0.9.1",
        ]))?;
    }
    Ok(prefix)
}
