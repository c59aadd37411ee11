//! The major versions of the file formats. Headers hold them, and error messages quote them.

/// Only an index that needs it has this version. The cache's other files are in format 1.
const CACHE: u16 = 2;
const ARCHIVE: u16 = 2;

/// The latest major version of a kind of file. This build reads it, and all before it.
pub fn major(is_archive: bool) -> u16 {
    if is_archive { ARCHIVE } else { CACHE }
}
