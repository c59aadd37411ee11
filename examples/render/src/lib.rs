//! A small renderer that uses bake as a game would: it links no compiler, loads its shaders from
//! the cache, and knows no set, binding, location or offset. All of those come from the reflection,
//! so it draws the same picture whether `bake.toml` makes its materials bindless or not.

mod picture;
mod pipeline;
mod renderer;
mod scene;
mod values;
mod vulkan;
mod window;

use anyhow::Result;
use bake_cache::Library;

pub use picture::Picture;
pub use vulkan::{Gpu, GpuOptions};
pub use window::show;

/// Draws the scene with the shaders in `library`.
pub fn draw(gpu: &Gpu, library: &mut Library, width: u32, height: u32) -> Result<Picture> {
    let (arena, scene) = (vulkan::Arena::new(gpu), scene::Scene::new());
    renderer::load(library, &scene)?;
    let frame = renderer::prepare(&arena, library, &scene, [width, height])?;
    arena.run(&frame.passes)?;
    Ok(Picture { width, height, rgba: arena.download(&frame.output)? })
}
