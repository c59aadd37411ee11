use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;

/// Has Direct3D 12 create a pipeline from each DXIL file that `bake export` wrote
#[derive(Parser)]
struct Options {
    /// The exported folder
    folder: PathBuf,
    /// Use Microsoft's software renderer, and not the GPU
    #[arg(long)]
    warp: bool,
    /// Go without the debug layer, which says why a pipeline fails
    #[arg(long)]
    no_debug_layer: bool,
}

#[cfg(windows)]
fn main() -> Result<()> {
    use bake_d3d12::gpu::Gpu;

    let options = Options::parse();
    let shaders = bake_d3d12::read_folder(&options.folder)?;
    let gpu = Gpu::new(options.warp, !options.no_debug_layer)?;
    println!("on {}", gpu.name);
    let (mut created, mut skipped, mut failed) = (0, 0, 0);
    for shader in &shaders {
        let stages = bake_d3d12::pipeline::around(shader, &shaders).map_err(String::from);
        let stages = stages.and_then(|stages| gpu.lacks(&stages).map_or(Ok(stages), Err));
        match stages.map(|stages| (gpu.check(&stages), stages)) {
            Ok((Ok(()), _)) => created += 1,
            Ok((Err(error), stages)) => {
                failed += 1;
                println!("FAILED {}: {error:#}", shader.name);
                for stage in stages {
                    let features = stage.reflection.host.features.join(", ");
                    println!("    with {} [{features}]", stage.name);
                }
            }
            Err(reason) => {
                skipped += 1;
                println!("skipped {}: {reason}", shader.name);
            }
        }
    }
    println!("{created} created, {skipped} skipped, {failed} failed");
    anyhow::ensure!(failed == 0, "Direct3D 12 refused {failed} of the shaders");
    anyhow::ensure!(created > 0, "no pipeline could be tried");
    Ok(())
}

#[cfg(not(windows))]
fn main() -> Result<()> {
    Options::parse();
    anyhow::bail!(
        "Direct3D 12 is only on Windows; copy the exported folder there, and run this on it"
    )
}
