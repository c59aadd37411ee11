//! Which files are the cache's, so that a bake pointed at the wrong folder changes nothing.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use super::{journal, packs};
use crate::Error;
use crate::format::partial::{REQUEST, REQUEST_DRAFT};
use crate::format::{self, HEADER_SIZE, index};

pub(super) const LOCK: &str = "lock";
/// The file in which a bake lists all that it read and wrote, so that the next can finish early.
pub const SETTLED: &str = "settled";
/// The file that names the projects that have exported from this cache.
pub const EXPORTERS: &str = ".bake-exporters";
/// The log of the variants that games have asked a watcher for.
pub const USE_LOG: &str = "used.log";

/// The magic bytes that a cache file of this name starts with, if it has a header.
fn magic(name: &str) -> Option<&'static [u8; 8]> {
    match name.strip_suffix(".new").unwrap_or(name) {
        index::FILE => Some(index::MAGIC),
        journal::FILE => Some(journal::MAGIC),
        _ => name.strip_suffix(".pack")?.parse::<u32>().ok().map(|_| packs::MAGIC),
    }
}

/// Whether a cache keeps a file of this name in its folder.
pub fn is_cache_file(name: &OsStr) -> bool {
    let is_request = |name: &str| {
        name.split_once('.').is_some_and(|(stem, extension)| {
            [REQUEST, REQUEST_DRAFT].contains(&extension)
                && stem.len() == 16
                && u64::from_str_radix(stem, 16).is_ok()
        })
    };
    name.to_str().is_some_and(|name| {
        [LOCK, SETTLED, EXPORTERS, USE_LOG].contains(&name)
            || magic(name).is_some()
            || is_request(name)
    })
}

/// Refuses a folder that a newer bake wrote, or where a foreign file has the name of a cache file.
pub(super) fn check(folder: &Path) -> Result<(), Error> {
    let (mut has_sound_file, mut blank, mut foreign) = (false, None, None);
    for found in fs::read_dir(folder).map_err(Error::io(folder))? {
        let found = found.map_err(Error::io(folder))?;
        let (path, name) = (found.path(), found.file_name().to_string_lossy().to_lowercase());
        let (magic, mut header) = (magic(&name), Vec::new());
        let mut read = || File::open(&path)?.take(HEADER_SIZE as u64).read_to_end(&mut header);
        if magic.is_none() && name != SETTLED || !path.is_file() || read().unwrap_or(0) == 0 {
            continue;
        }
        let Some(magic) = magic else {
            blank = Some(path);
            continue;
        };
        // A file counts as bake's if damage explains it: a flipped bit, a short file, or zeros.
        let wrong = || header.iter().zip(magic).filter(|(byte, sound)| byte != sound);
        let allowed = usize::from(header.len() >= magic.len());
        match format::after_header(&header, magic, &path) {
            Err(newer @ Error::NewerFormat { .. }) => return Err(newer),
            _ if wrong().count() <= allowed => has_sound_file = true,
            _ if wrong().all(|(&byte, _)| byte == 0) => blank = Some(path),
            _ => foreign = Some(path),
        }
    }
    // Any file in a folder named `.bake` is taken to be bake's, and may be overwritten.
    match foreign.or(blank.filter(|_| !has_sound_file)).filter(|_| !folder.ends_with(".bake")) {
        Some(path) => Err(Error::io(&path)(io::Error::other(
            "bake did not write it, and a cache needs that name; give `--cache` a folder of its own",
        ))),
        None => Ok(()),
    }
}
