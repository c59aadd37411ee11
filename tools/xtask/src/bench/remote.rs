//! The team's cache and the farm, on loopback: the same bytes, and what they cost.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

use super::{Bench, bake_file, large};
use crate::servers::Servers;
use crate::sources;

const DELAY_MILLISECONDS: &str = "30";
const PACK: [&str; 5] = ["pack", "-o", "game.shaders", "--profile=dev", "--cache=.bake"];

pub fn measure(bench: &mut Bench, scratch: &Path) -> Result<()> {
    let (mut servers, [near, far, instance]) = Servers::start(&bench.bake, DELAY_MILLISECONDS)?;
    let (instance, execute) =
        (format!("--remote-instance={instance}"), format!("--remote-execute={near}"));
    let farm = [
        &*execute,
        &instance,
        "--remote-platform=OSFamily=linux",
        "--remote-local=false",
        "--remote-actions=4",
    ];
    let [near, far] = [near, far].map(|address| format!("--remote-cache={address}"));
    let folder = format!("--remote-cache={}", scratch.join("team").display());

    let options = bench.options;
    let sources = options.glsl()?;
    let include = sources::include_paths(&options.include, scratch)?;
    fs::write(scratch.join("bake.toml"), bake_file(&sources, include, scratch)?)?;
    for config in [Some(scratch.join("bake.toml")), options.hlsl.clone()].into_iter().flatten() {
        let config = format!("--config={}", sources::real(&config)?.display());
        let pack = |flags: &[&str]| -> Result<_> {
            let (_, summary) = bench.cold(scratch, &[&PACK[..], &[&config], flags].concat())?;
            Ok((summary, fs::read(scratch.join(PACK[2]))?))
        };
        let (_, alone) = pack(&[&folder, "--remote-write"])?;
        let (summary, farmed) = pack(&[&farm[..], &[&near, "--remote-write"]].concat())?;
        ensure!(
            summary.remote_runs == summary.compiled && summary.compiled > 0,
            "the farm did not do it all"
        );
        ensure!(farmed == alone, "the farm's archive differs");
        for cache in [&near, &folder] {
            let (summary, pulled) = pack(&[cache, &instance])?;
            ensure!(
                summary.compiled == 0 && pulled == alone,
                "with {cache}: {summary}, or another archive"
            );
        }
        println!(
            "the farm, the server's cache and a folder give the same archive; on the farm, {summary}"
        );
    }

    let outputs = options.outputs;
    let (root, _) = &large::project(scratch, outputs)?;
    servers.requests()?;
    bench.cold(root, &[])?;
    let (push, _) = bench.bake(root, &[&near, &instance, "--remote-write"])?;
    println!("writing {outputs} outputs: {}", servers.requests()?);
    bench.bake(root, &[&folder, "--remote-write"])?;
    let mut requests = [String::new(), String::new()];
    let [cold, from_near, from_far, from_folder, farmed] = bench.medians(|_| {
        let pull = |cache: &str| {
            let (time, summary) = bench.cold(root, &[cache, &instance])?;
            ensure!(summary.compiled == 0, "with {cache}: {summary}");
            Ok(time)
        };
        let (cold, from_far, from_folder) = (bench.cold(root, &[])?.0, pull(&far)?, pull(&folder)?);
        servers.requests()?;
        let from_near = pull(&near)?;
        requests[0] = servers.requests()?;
        let (farmed, summary) = bench.cold(root, &farm)?;
        ensure!(summary.remote_runs == summary.compiled, "the farm did not do it all");
        requests[1] = servers.requests()?;
        Ok([cold, from_near, from_far, from_folder, farmed])
    })?;
    println!("reading them: {}\nbaking them on the farm: {}", requests[0], requests[1]);
    bench.add("Writing to a server / cold", [push, cold], None);
    bench.add("Reading from a folder / cold", [from_folder, cold], None);
    bench.add("Reading from a server / cold", [from_near, cold], None);
    bench.add(
        format!("The same, {DELAY_MILLISECONDS} ms later for each request / cold"),
        [from_far, cold],
        None,
    );
    bench.add("A farm on the same cores / cold", [farmed, cold], None);
    Ok(())
}
