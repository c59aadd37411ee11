//! Runs Windows programs, with Microsoft's DXC.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use bake_judges::find;

use crate::{fetch, programs};

pub struct Wine {
    programs: PathBuf,
    /// Drive C and the registry.
    prefix: PathBuf,
    dxc: PathBuf,
    /// Folders to add to Windows' `PATH`.
    pub path: Vec<PathBuf>,
}

impl Wine {
    pub fn fetch() -> Result<Self> {
        let wine = Self {
            programs: fetch::wine::fetch()?,
            prefix: find::repository().join(super::FOLDER).join("wine"),
            dxc: fetch::windows::dxc()?,
            path: vec![fetch::windows::python()?],
        };
        fs::create_dir_all(&wine.prefix)?;
        Ok(wine)
    }

    /// Keeps Wine's services running until [`Self::stop`]. Otherwise the first program would start
    /// them, and they would hold its pipes open.
    pub fn start(&self) -> Result<()> {
        self.stop()?;
        programs::run(self.server("--persistent").stdout(Stdio::null()).stderr(Stdio::null()))?;
        programs::run(self.command("wineboot").stdout(Stdio::null()).stderr(Stdio::null()))
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(self.programs.join("wine"));
        command.arg(program).stdin(Stdio::null());
        command.env("WINEPREFIX", &self.prefix).env("WINEDEBUG", "-all");
        // Otherwise it offers to install .NET and a browser, looks for a screen, and adds menus.
        command.env(
            "WINEDLLOVERRIDES",
            "mscoree,mshtml,winex11.drv,winewayland.drv,winemenubuilder.exe=",
        );
        // Wine decodes the names of files by the locale.
        command.env("LC_ALL", "C.UTF-8");
        command.env("WINEPATH", Vec::from_iter(self.path.iter().map(|it| on_z(it))).join(";"));
        command.env("BAKE_DXC", on_z(&self.dxc.join("dxcompiler.dll")));
        command.env("BAKE_DXIL_VALIDATOR", on_z(&self.dxc.join("dxil.dll")));
        command
    }

    /// Puts a library where a program finds it even after a test has emptied `PATH`.
    pub fn install(&self, library: &Path) -> Result<()> {
        let name = library.file_name().context("a library has a name")?;
        fs::copy(library, self.prefix.join("drive_c/windows/system32").join(name))?;
        Ok(())
    }

    /// Writes a script beside a Windows program, with which Linux runs it as one of its own.
    pub fn launcher(&self, program: &Path) -> Result<PathBuf> {
        let command = self.command(program);
        let settings = command.get_envs().map(|(name, value)| {
            format!("{}={}", name.display(), value.unwrap_or_default().display())
        });
        let line = [command.get_program()].into_iter().chain(command.get_args());
        let words = Vec::from_iter(settings.chain(line.map(|word| word.display().to_string())));
        let words = shlex::try_join(words.iter().map(String::as_str))?;
        let script = program.with_extension("");
        fs::write(&script, format!("#!/bin/sh\nexec env {words} \"$@\"\n"))?;
        programs::run(Command::new("chmod").arg("+x").arg(&script))?;
        Ok(script)
    }

    /// Ends every program in the prefix, such as a watcher that a failed test left.
    pub fn stop(&self) -> Result<()> {
        // It fails if nothing is running.
        self.server("--kill").status().context("cannot stop Wine")?;
        programs::run(&mut self.server("--wait"))
    }

    fn server(&self, order: &str) -> Command {
        let mut server = Command::new(self.programs.join("wineserver"));
        server.arg(order).env("WINEPREFIX", &self.prefix).stdin(Stdio::null());
        server
    }
}

/// An absolute path of Linux, as a Windows program spells it.
pub fn on_z(path: &Path) -> String {
    format!("Z:{}", path.display()).replace('/', "\\")
}
