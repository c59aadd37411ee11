//! The two Remote Execution servers.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use bake_judges::find;

use crate::programs;

const PROGRAMS: [&str; 3] = ["buildbox-run-hosttools", "buildbox-worker", "buildbox-casd"];

/// Only Debian's unstable suite has it.
pub fn buildbox() -> Result<()> {
    if find::remote_server().is_ok() {
        return Ok(());
    }
    eprintln!("fetching buildbox");
    let root = find::fetched_buildbox();
    super::debian::unpack(&["buildbox"], &root)?;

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
