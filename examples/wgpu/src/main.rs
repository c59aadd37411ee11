//! Draws a textured quad with wgpu into a PNG, with shaders that bake made.

mod draw;
mod layout;
mod module;
mod scene;

use std::{env, fs};

use anyhow::{Context, Result, bail};
use bake_cache::{Library, Target};

use crate::module::Route;

const USAGE: &str =
    "usage: bake-example-wgpu CACHE naga|passthrough VERTEX:ENTRY FRAGMENT:ENTRY PICTURE.png";

fn main() -> Result<()> {
    // wgpu passes on what the validation layer says through `log`.
    env_logger::init();
    let arguments: Vec<_> = env::args().skip(1).collect();
    let [cache, route, vertex, fragment, picture] = &arguments[..] else { bail!(USAGE) };
    let route = match route.as_str() {
        "naga" => Route::Naga,
        "passthrough" => Route::Passthrough,
        _ => bail!(USAGE),
    };

    let library = Library::open(cache)?;
    let find = |shader: &str| {
        let (name, entry) = shader.rsplit_once(':').context(USAGE)?;
        anyhow::Ok(library.find(name, entry, &[], Target::Spirv)?)
    };
    let pixels = pollster::block_on(draw::picture(route, &find(vertex)?, &find(fragment)?))?;

    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, draw::SIDE, draw::SIDE);
    encoder.set_color(png::ColorType::Rgba);
    encoder.write_header()?.write_image_data(&pixels)?;
    fs::write(picture, bytes).with_context(|| format!("cannot write {picture}"))
}
