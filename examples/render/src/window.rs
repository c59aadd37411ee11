//! Hot reload: a window that follows `bake watch`.

use anyhow::Result;
use bake_cache::{Event, Library};
use minifb::{Key, Window, WindowOptions};

use crate::{Gpu, Picture, draw};

const TITLE: &str = "bake";

/// Shows the scene until the window is closed.
pub fn show(gpu: &Gpu, mut library: Library, width: u32, height: u32) -> Result<()> {
    let mut shown = pixels(&draw(gpu, &mut library, width, height)?);
    let (columns, rows) = (width as usize, height as usize);
    let mut window = Window::new(TITLE, columns, rows, WindowOptions::default())?;
    window.set_target_fps(60);

    while window.is_open() && !window.is_key_down(Key::Escape) {
        for event in library.poll() {
            match event {
                // A larger renderer would replace only the pipelines that the changes name.
                Event::Changed { changes, .. } => match draw(gpu, &mut library, width, height) {
                    Ok(picture) => {
                        shown = pixels(&picture);
                        println!("reloaded {} outputs", changes.len());
                    }
                    // A shader may now ask for something that the scene does not have.
                    Err(error) => eprintln!("the old picture stays: {error:#}"),
                },
                Event::Failed { diagnostics, .. } => {
                    diagnostics.iter().for_each(|diagnostic| eprintln!("{diagnostic}"));
                    window.set_title(&format!("{TITLE}: {} error(s)", diagnostics.len()));
                }
                Event::Recovered => window.set_title(TITLE),
                _ => {}
            }
        }
        window.update_with_buffer(&shown, columns, rows)?;
    }
    Ok(())
}

fn pixels(picture: &Picture) -> Vec<u32> {
    let pixel = |rgba: &[u8]| u32::from_be_bytes([0, rgba[0], rgba[1], rgba[2]]);
    picture.rgba.chunks(4).map(pixel).collect()
}
