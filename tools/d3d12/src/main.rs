use std::path::PathBuf;

use anyhow::{Result, ensure};
use bake_d3d12::Shader;
use bake_d3d12::pipeline::{Unlinked, around};
use clap::Parser;

/// Has Direct3D 12 create a pipeline from each DXIL file that `bake export` wrote
#[derive(Parser)]
struct Options {
    /// The exported folder
    folder: PathBuf,
    /// Only hold the stages to Direct3D 12's rules for linking, which works on any system
    #[arg(long, conflicts_with_all = ["warp", "no_debug_layer"])]
    link_only: bool,
    /// Use Microsoft's software renderer, and not the GPU
    #[arg(long)]
    warp: bool,
    /// Go without the debug layer, which says why a pipeline fails
    #[arg(long)]
    no_debug_layer: bool,
}

/// Tries a pipeline whose stages link. `Ok` holds what the device lacks for it, if anything.
type Create = Box<dyn Fn(&[&Shader]) -> Result<Option<String>>>;

#[cfg(windows)]
fn open_device(options: &Options) -> Result<Create> {
    let gpu = bake_d3d12::gpu::Gpu::new(options.warp, !options.no_debug_layer)?;
    println!("on {}", gpu.name);
    Ok(Box::new(move |stages| match gpu.lacks(stages) {
        None => gpu.check(stages).map(|()| None),
        lack => Ok(lack),
    }))
}

#[cfg(not(windows))]
fn open_device(_: &Options) -> Result<Create> {
    anyhow::bail!("Direct3D 12 is only on Windows; run this there, or add `--link-only`")
}

fn main() -> Result<()> {
    let options = Options::parse();
    let (create, verb): (Create, _) = match options.link_only {
        true => (Box::new(|_| Ok(None)), "linked"),
        false => (open_device(&options)?, "created"),
    };
    let shaders = bake_d3d12::read_folder(&options.folder)?;
    let (mut passed, mut skipped, mut failed) = (0, 0, 0);
    for shader in &shaders {
        let verdict = match around(shader, &shaders) {
            Ok(stages) => create(&stages).map_err(|error| with_stages(&error, &stages)),
            Err(Unlinked::Alone(reason)) => Ok(Some(reason.into())),
            Err(Unlinked::Refused(fault)) => Err(fault),
        };
        match verdict {
            Ok(None) => passed += 1,
            Ok(Some(reason)) => {
                skipped += 1;
                println!("skipped {}: {reason}", shader.name);
            }
            Err(fault) => {
                failed += 1;
                println!("FAILED {}: {fault}", shader.name);
            }
        }
    }
    println!("{passed} {verb}, {skipped} skipped, {failed} failed");
    ensure!(failed == 0, "{failed} of the shaders failed");
    ensure!(passed > 0, "no pipeline could be tried");
    Ok(())
}

fn with_stages(error: &anyhow::Error, stages: &[&Shader]) -> String {
    let line = |stage: &&Shader| {
        format!("\n    with {} [{}]", stage.name, stage.reflection.host.features.join(", "))
    };
    format!("{error:#}{}", String::from_iter(stages.iter().map(line)))
}
