//! Installs Microsoft's release of DXC in a folder, for `bake install dxc`.
//!
//! The folder appears by one rename, once the archive has its pinned hash and all of its files are
//! on the disk. So a bake sees a whole install or none. This crate is an inner part of bake, and
//! its items may change in any release.

mod error;
mod receipt;
mod release;
mod source;
mod unpack;

use std::fs::{self, File};
use std::io::{self, Seek};
use std::path::Path;

pub use self::error::Error;
pub use self::release::Release;
pub use self::source::{Limits, Source};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Installed {
    Now,
    Already,
}

/// Makes `folder` hold the release's libraries and licences. `on_start` is called if there is work.
pub fn install(
    release: &Release,
    source: &Source,
    folder: &Path,
    limits: Limits,
    on_start: impl FnOnce(),
) -> Result<Installed, Error> {
    if receipt::holds(folder, release) {
        return Ok(Installed::Already);
    }
    on_start();
    let unwritable = |error| Error::Unwritable(folder.into(), error);
    let parent = folder.parent().unwrap_or(folder);
    let _lock = lock(parent).map_err(unwritable)?;
    // Another install may have ended while this one waited.
    if receipt::holds(folder, release) {
        return Ok(Installed::Already);
    }

    // The copy has no name, so nothing changes it after the check, and a crash leaves none of it.
    let mut archive = tempfile::tempfile_in(parent).map_err(unwritable)?;
    source.copy(&mut archive, limits, unwritable)?;
    let found = archive.rewind().and_then(|()| receipt::sha256(&archive)).map_err(unwritable)?;
    if found != release.sha256 {
        let (source, file) = (source.to_string(), release.file.into());
        return Err(Error::WrongHash { source, file, found, pinned: release.sha256.into() });
    }

    // Under the lock, a folder of this name can only be from an install that was interrupted.
    let scratch = parent.join("install.partial");
    let _ = fs::remove_dir_all(&scratch);
    let (new, old) = (scratch.join("new"), scratch.join("old"));
    let mut fill = || {
        archive.rewind().and_then(|()| fs::create_dir_all(&new)).map_err(unwritable)?;
        let names = unpack::unpack(release, &archive, &new, limits.bytes)?;
        receipt::write(&new, release, &names).map_err(unwritable)?;
        if folder.exists() {
            fs::rename(folder, &old).map_err(unwritable)?;
        }
        fs::rename(&new, folder).map_err(unwritable)
    };
    let filled = fill();
    let _ = fs::remove_dir_all(&scratch);
    filled.map(|()| Installed::Now)
}

/// The system releases the lock when the file is closed, or the process dies.
fn lock(folder: &Path) -> io::Result<File> {
    fs::create_dir_all(folder)?;
    let path = folder.join("install.lock");
    let file = File::options().create(true).write(true).truncate(false).open(path)?;
    file.lock()?;
    Ok(file)
}
