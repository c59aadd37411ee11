//! Builds `bake.exe` with mingw, and tries it under Wine with Microsoft's DXC.

mod build;
mod excuses;
mod same_bytes;
mod sharing;
mod suites;
pub mod validator;
mod wine;

use std::path::PathBuf;

use anyhow::Result;

use self::wine::Wine;
use crate::artifacts::{self, Artifact};
use crate::fetch;
use crate::programs::{self, step};

/// It holds the cross build and Wine's prefix.
const FOLDER: &str = "target/windows";

/// The two builds of bake, each as Linux starts it.
struct Bakes {
    linux: PathBuf,
    windows: PathBuf,
}

/// `linux` has bake and its tests as they are built for this machine.
pub fn run(linux: &[Artifact]) -> Result<()> {
    let runtime = build::runtime()?;
    let mut wine = Wine::fetch()?;
    wine.path.extend(fetch::windows::programs()?);
    let windows = step("build for Windows", build::run)?;
    let launcher = wine.launcher(&artifacts::bake(&windows)?)?;
    let bakes = &Bakes { linux: artifacts::bake(linux)?, windows: launcher };

    wine.start()?;
    let results = [
        runtime.iter().try_for_each(|library| wine.install(library)),
        step("the same bytes", || same_bytes::check(&wine, bakes)),
        step("a team's cache and farm", || sharing::check(bakes)),
        step("tests under Wine", || suites::run(&wine, &windows, linux)),
    ];
    wine.stop()?;
    programs::all_of(results)
}
