use std::io::Cursor;
use std::path::Path;

use anyhow::{Context, Result};

/// An sRGB picture, row by row from the top.
pub struct Picture {
    pub width: u32,
    pub height: u32,
    pub rgba: Vec<u8>,
}

impl Picture {
    /// Reads a file that [`save`](Self::save) wrote.
    pub fn load(path: &Path) -> Result<Self> {
        let mut reader = png::Decoder::new(Cursor::new(std::fs::read(path)?)).read_info()?;
        let mut rgb = vec![0; reader.output_buffer_size().context("the picture is too large")?];
        let png::OutputInfo { width, height, .. } = reader.next_frame(&mut rgb)?;
        let rgba =
            rgb.chunks_exact(3).flat_map(|pixel| [pixel[0], pixel[1], pixel[2], 255]).collect();
        Ok(Self { width, height, rgba })
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        let rgb: Vec<u8> = self.rgba.chunks(4).flat_map(|pixel| &pixel[..3]).copied().collect();
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, self.width, self.height);
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_compression(png::Compression::High);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&rgb)?;
        writer.finish()?;
        Ok(std::fs::write(path, bytes)?)
    }
}
