//! Loads a shader by its key, and fills in what it reads. With `--watch`, it then reports each save
//! that `bake watch` bakes.

use std::time::Duration;

use bake_cache::{Entry, Event, Target, bytemuck};

bake_cache::include_shaders!(mod shaders);

use shaders::{pbr, scene};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut library = shaders::open()?;
    let key = pbr::PsMain { skinned: true, shadows: pbr::Shadows::Hard, ..Default::default() };
    let shader = library.get(key, Target::Spirv)?;
    println!("{} has {} words", shader.entry_point(), shader.words().len());

    let material = pbr::Material { tint: [1.0, 0.5, 0.25], roughness: 0.4, tiling: [1.0; 2] };
    println!("a material has {} bytes", bytemuck::bytes_of(&material).len());

    let mut table = [Entry::default(); 5];
    table[scene::MATERIAL] = Entry::buffer(0, 256)?;
    table[scene::ALBEDO_MAP] = Entry::texture(7);
    println!(
        "its table starts {:?}",
        table[..2].iter().map(|it| it.to_bytes()).collect::<Vec<_>>()
    );

    while std::env::args().any(|argument| argument == "--watch") {
        for event in library.poll() {
            match event {
                Event::Changed { .. } => {
                    println!("now {} words", library.get(key, Target::Spirv)?.words().len())
                }
                Event::Failed { diagnostics, .. } => {
                    diagnostics.iter().for_each(|it| eprintln!("{it}"))
                }
                _ => {}
            }
        }
        std::thread::sleep(Duration::from_millis(16));
    }
    Ok(())
}
