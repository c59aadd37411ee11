//! What `cargo xtask bench` sets beside bake. Each command prints its times as JSON, in seconds.

mod archive;
mod dxc;
mod floor;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use bake_cache::Stage;
use clap::Parser;
use serde::Deserialize;

// The peers get bake's allocator and its short built-ins, so that those are no part of any ratio.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

bake_translator::hook_glslang!();

#[derive(Parser)]
enum Command {
    /// Call the compilers for three targets in a bare loop
    Floor { tasks: PathBuf, threads: usize },
    /// Keep DXC loaded, and compile each `INDEX spirv` or `INDEX dxil` of standard input
    Dxc { tasks: PathBuf },
    /// Open two archives, and look up each output of the first
    Archive { small: PathBuf, large: PathBuf },
}

/// One entry point in one variant.
#[derive(Deserialize)]
struct Task {
    path: String,
    entry: String,
    stage: Stage,
    include: Vec<String>,
    defines: BTreeMap<String, String>,
    /// Those of HLSL, which alone has them.
    arguments: Option<Vec<String>>,
    /// The minor versions of the shader model and of Vulkan.
    versions: (u32, u32),
}

fn main() -> Result<()> {
    let read = |path| -> Result<Vec<Task>> { Ok(serde_json::from_slice(&std::fs::read(path)?)?) };
    match Command::parse() {
        Command::Floor { tasks, threads } => floor::run(&read(tasks)?, threads),
        Command::Dxc { tasks } => dxc::serve(&read(tasks)?),
        Command::Archive { small, large } => archive::run(&small, &large),
    }
}

fn timed<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let (start, result) = (Instant::now(), work());
    (start.elapsed().as_secs_f64(), result)
}
