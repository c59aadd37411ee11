//! The major versions of the file formats. Headers hold them, and error messages quote them.

const CACHE: u16 = 1;
const ARCHIVE: u16 = 1;

/// The major version that this build reads and writes for a kind of file.
pub fn major(is_archive: bool) -> u16 {
    if is_archive { ARCHIVE } else { CACHE }
}
