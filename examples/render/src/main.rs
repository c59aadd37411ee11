use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bake_cache::{Error, Library};
use bake_example_render::{Gpu, GpuOptions, draw, show};
use clap::{Parser, value_parser};

/// Draws the default project with Vulkan and writes a PNG
#[derive(Parser)]
struct Arguments {
    /// The file to write
    #[arg(default_value = "example.png")]
    output: PathBuf,
    /// Show the picture in place of writing it, and draw it again whenever a shader is baked
    #[arg(long, conflicts_with = "output")]
    window: bool,
    /// The cache that `bake` wrote, or an archive from `bake pack`
    #[arg(long, visible_alias = "archive", default_value = ".bake")]
    cache: PathBuf,
    /// Wait for a `bake watch` that has only just started
    #[arg(long)]
    wait: bool,
    /// Take the shaders from `bake watch --listen` at HOST:PORT, with the token in BAKE_LISTEN_TOKEN
    #[arg(long, value_name = "ADDRESS", conflicts_with_all = ["cache", "wait"])]
    connect: Option<String>,
    #[arg(long, default_value_t = 1120, value_parser = value_parser!(u32).range(1..=2048))]
    width: u32,
    #[arg(long, default_value_t = 480, value_parser = value_parser!(u32).range(1..=2048))]
    height: u32,
    /// The Vulkan loader library, if not the system's
    #[arg(long)]
    loader: Option<PathBuf>,
    /// Run under the validation layer, and fail if it reports anything
    #[arg(long)]
    validate: bool,
}

fn open(cache: &Path, waits: bool) -> Result<Library, Error> {
    loop {
        match Library::open(cache) {
            Err(Error::NoCache { .. }) if waits => std::thread::sleep(Duration::from_millis(5)),
            opened => return opened,
        }
    }
}

fn main() -> Result<()> {
    let Arguments { output, window, cache, wait, connect, width, height, loader, validate } =
        Arguments::parse();
    let gpu = Gpu::new(&GpuOptions { loader, validate })?;
    let mut library = match connect {
        Some(address) => Library::connect(&address, env::var("BAKE_LISTEN_TOKEN").ok().as_deref())?,
        None => open(&cache, wait).context("cannot load the shaders; run `bake` first")?,
    };
    let picture = match window {
        true => show(&gpu, library, width, height).map(|()| None),
        false => draw(&gpu, &mut library, width, height).map(Some),
    };

    let complaints = gpu.complaints();
    ensure!(complaints.is_empty(), "the validation layer reports:\n{}", complaints.join("\n"));
    if let Some(picture) = picture? {
        picture.save(&output).with_context(|| format!("cannot write {}", output.display()))?;
        println!("wrote {}", output.display());
    }
    Ok(())
}
