//! Exports the example and the snapshots' shaders on both systems, and compares every file.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use bake_judges::find;
use walkdir::WalkDir;

use super::Bakes;
use super::validator::validate;
use super::wine::Wine;
use crate::{bake, sources};

/// Each project, and whether DXC compiles its HLSL. The systems have different releases of that.
const PROJECTS: [(&str, bool); 2] =
    [("bake.toml", false), ("baker/tests/snapshots/shaders/bake.toml", true)];

pub fn check(wine: &Wine, bakes: &Bakes) -> Result<()> {
    for (project, uses_dxc) in PROJECTS {
        for profile in ["dev", "release"] {
            let scratch = bake::scratch()?;
            let config = sources::relative(&find::repository().join(project), scratch.path())?;
            let export = |program: &Path, out: &str| {
                let cache = format!("--cache={out}-cache");
                let arguments = ["export", out, "--config", &config, "--profile", profile, &cache];
                let summary = bake::run(program, scratch.path(), &arguments)?.summary;
                ensure!(summary.failed == 0 && summary.compiled > 0, "on {out}: {summary}");
                files_in(&scratch.path().join(out))
            };
            let linux = export(&bakes.linux, "linux")?;
            let windows = export(&bakes.windows, "windows")?;

            let names = BTreeSet::from_iter(linux.keys().chain(windows.keys()));
            let (by_dxc, comparable): (Vec<&String>, Vec<_>) =
                names.into_iter().partition(|name| uses_dxc && name.contains(".hlsl"));
            let lone =
                by_dxc.iter().filter(|&&it| linux.contains_key(it) != windows.contains_key(it));
            let unequal = comparable.iter().filter(|&&it| linux.get(it) != windows.get(it));
            let differing = Vec::from_iter(lone.chain(unequal));
            ensure!(differing.is_empty(), "{project}, {profile}: these differ: {differing:#?}");
            println!("{project}, {profile}: {} files have the same bytes", comparable.len());
            validate(wine, &["linux", "windows"].map(|out| scratch.path().join(out)))?;
        }
    }
    Ok(())
}

fn files_in(folder: &Path) -> Result<BTreeMap<String, Vec<u8>>> {
    let mut files = BTreeMap::new();
    for entry in WalkDir::new(folder) {
        let path = entry?.into_path();
        if path.is_file() {
            files.insert(sources::relative(&path, folder)?, fs::read(&path)?);
        }
    }
    Ok(files)
}
