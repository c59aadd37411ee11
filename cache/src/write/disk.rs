//! What the writers ask of the file system.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::Path;
use std::time::SystemTime;

use crate::Error;

/// Tells a long-lived bake that someone else has written to a file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    pub length: u64,
    modified: Option<SystemTime>,
}

impl Stamp {
    pub fn of(metadata: io::Result<Metadata>) -> Option<Self> {
        metadata.ok().map(|found| Self { length: found.len(), modified: found.modified().ok() })
    }
}

/// Whatever happens, `path` holds either its old bytes or all the new ones.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    let draft = path.with_extension("new");
    let write = |mut file: File| file.write_all(bytes).and_then(|()| file.sync_data());
    let replaced = File::create(&draft).and_then(write).and_then(|()| fs::rename(&draft, path));
    if replaced.is_err() {
        // On a full disk, its room is wanted.
        let _ = fs::remove_file(&draft);
    }
    replaced.map_err(Error::io(path))
}

/// Waits until the renames in `folder` are on the disk. Windows has no such call, and some network
/// file systems refuse it; both keep renames and removals in order themselves.
pub fn sync_folder(folder: &Path) {
    if cfg!(unix) {
        let _ = File::open(folder).and_then(|folder| folder.sync_all());
    }
}
