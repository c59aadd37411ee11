//! Windows and Linux share a team's cache in both directions, and Windows uses a Linux farm.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use bake_judges::find;

use super::Bakes;
use super::wine::on_z;
use crate::bake::{self, Summary};
use crate::servers::Servers;
use crate::sources;

pub fn check(bakes: &Bakes) -> Result<()> {
    let [linux, windows] = [("Linux", &*bakes.linux), ("Windows", &*bakes.windows)];
    for [(writer, writing), (reader, reading)] in [[linux, windows], [windows, linux]] {
        let scratch = bake::scratch()?;
        let (_server, [address, _, instance]) = Servers::start(&bakes.linux, "0")?;
        for (place, cache) in [("folder", "team"), ("server", &address)] {
            let flags = ["--remote-cache", cache, "--remote-instance", &instance];
            let (_, written) =
                pack(writing, scratch.path(), &[&flags[..], &["--remote-write"]].concat())?;
            let (summary, read) = pack(reading, scratch.path(), &flags)?;
            ensure!(
                summary.compiled == 0,
                "{reader} missed what {writer} gave a {place}: {summary}"
            );
            ensure!(read == written, "{reader} packs another archive from the {place}");
            println!("{reader} has all {} outputs that {writer} gave a {place}", summary.cached);
        }
    }
    farm(bakes)
}

fn farm(bakes: &Bakes) -> Result<()> {
    let scratch = bake::scratch()?;
    let (_server, [address, _, instance]) = Servers::start(&bakes.linux, "0")?;
    let flags = [
        ["--remote-execute", &address],
        ["--remote-instance", &instance],
        ["--remote-worker", &on_z(&bakes.linux)],
        ["--remote-platform=OSFamily=linux", "--remote-local=false"],
    ];
    let (summary, farmed) = pack(&bakes.windows, scratch.path(), flags.as_flattened())?;
    let is_farmed = summary.remote_runs == summary.compiled && summary.compiled > 0;
    ensure!(is_farmed, "the farm ran {} of: {summary}", summary.remote_runs);
    ensure!(farmed == pack(&bakes.windows, scratch.path(), &[])?.1, "the farm's archive differs");
    println!("a Linux farm baked all {} outputs for Windows", summary.compiled);
    Ok(())
}

/// Packs the example with an empty local cache, and gives the archive.
fn pack(program: &Path, scratch: &Path, flags: &[&str]) -> Result<(Summary, Vec<u8>)> {
    let config = sources::relative(&find::repository().join("bake.toml"), scratch)?;
    let arguments = ["pack", "-o", "own/game.shaders", "--cache=own/cache", "--config", &config];
    let summary = bake::run(program, scratch, &[&arguments, flags].concat())?.summary;
    ensure!(summary.failed == 0, "{summary}");
    let archive = fs::read(scratch.join(arguments[2]))?;
    fs::remove_dir_all(scratch.join("own"))?;
    Ok((summary, archive))
}
