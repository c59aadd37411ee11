//! A Remote Execution server on loopback, run by `bake-servers`.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Lines, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;

/// `bake-servers`, which stops its server when its input closes.
pub struct Servers {
    process: Child,
    said: Lines<BufReader<ChildStdout>>,
}

impl Servers {
    /// Also gives the server's address, an address that delays each request, and the instance.
    pub fn start(bake: &Path, delay_milliseconds: &str) -> Result<(Self, [String; 3])> {
        let program = bake.with_file_name(format!("bake-servers{}", std::env::consts::EXE_SUFFIX));
        let mut process = Command::new(program)
            .arg(delay_milliseconds)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let said = BufReader::new(process.stdout.take().context("no output")?).lines();
        let mut servers = Self { process, said };
        let names = servers.next()?;
        Ok((servers, names))
    }

    fn next<T: DeserializeOwned>(&mut self) -> Result<T> {
        Ok(serde_json::from_str(&self.said.next().context("the server did not start")??)?)
    }

    pub fn requests(&mut self) -> Result<String> {
        writeln!(self.process.stdin.as_ref().context("no input")?)?;
        let counts: BTreeMap<String, usize> = self.next()?;
        Ok(format!("{} requests {counts:?}", counts.values().sum::<usize>()))
    }
}

impl Drop for Servers {
    fn drop(&mut self) {
        let _ = self.process.wait();
    }
}
