//! Maps a file into memory.

#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::path::Path;

use memmap2::Mmap;

pub fn map(path: &Path) -> io::Result<Mmap> {
    // SAFETY: the file must not change while it is mapped. bake only ever replaces an archive by a
    // rename, and `Library::open` asks the same of others.
    unsafe { Mmap::map(&File::open(path)?) }
}
