//! Opening archives, and looking up shaders beside zstd alone.

use std::hint::black_box;
use std::path::Path;

use anyhow::Result;
use bake_cache::{Library, Output, Target};
use serde_json::json;
use zstd::bulk::{Compressor, Decompressor};

use crate::timed;

const OPENINGS: usize = 200;

pub fn run(small: &Path, large: &Path) -> Result<()> {
    let (mut open_small, mut open_large) = (Vec::new(), Vec::new());
    for _ in 0..OPENINGS {
        for (path, times) in [(small, &mut open_small), (large, &mut open_large)] {
            let (time, library) = timed(|| Library::open(path));
            times.push(library.map(|_| time)?);
        }
    }

    let library = Library::open(small)?;
    let (mut first, mut again, mut zstd) = (Vec::new(), Vec::new(), Vec::new());
    for &target in Target::ALL {
        let outputs = Vec::from_iter(library.outputs().filter(|output| output.target == target));
        let find = |it: &Output| timed(|| library.find(it.name, it.entry, &it.variant, target));
        let mut blobs = Vec::new();
        for (time, shader) in outputs.iter().map(find) {
            first.push(time);
            blobs.push(shader?.code().to_vec());
        }
        // The peer is zstd at its best for small blobs, with a dictionary trained on them.
        let size = blobs.iter().map(Vec::len).sum::<usize>() / 12;
        let dictionary = zstd::dict::from_samples(&blobs, size).unwrap_or_default();
        let mut compressor = Compressor::with_dictionary(19, &dictionary)?;
        let frames =
            blobs.iter().map(|blob| compressor.compress(blob)).collect::<Result<Vec<_>, _>>()?;
        let mut decompressor = Decompressor::with_dictionary(&dictionary)?;
        again.extend(outputs.iter().map(|output| black_box(find(output)).0));
        for (frame, blob) in frames.iter().zip(&blobs) {
            let (time, unpacked) = timed(|| decompressor.decompress(frame, blob.len()));
            zstd.push(unpacked.map(|_| time)?);
        }
    }
    println!("{}", json!([open_small, open_large, first, again, zstd]));
    Ok(())
}
