//! The files of a cache folder and archives, which `docs/cache.md` and `docs/archives.md` give
//! field by field.
//!
//! ```text
//! header = magic[8] major:u16 minor:u16 check[4]     check = BLAKE3 of the 12 bytes before it
//! ```

pub mod archive;
pub mod blob;
pub mod index;
pub mod partial;

use std::path::Path;

use crate::Error;
use crate::version::major;

/// A BLAKE3 hash.
pub type Hash = [u8; 32];

pub const HEADER_SIZE: usize = 16;

/// The header of a file in format 1.
#[cfg(feature = "write")]
pub fn header(magic: &[u8; 8]) -> Vec<u8> {
    header_of_version(magic, 1)
}

#[cfg(feature = "write")]
pub fn header_of_version(magic: &[u8; 8], major: u16) -> Vec<u8> {
    const MINOR: u16 = 0;
    let mut bytes = [&magic[..], &major.to_le_bytes(), &MINOR.to_le_bytes()].concat();
    bytes.extend_from_slice(&blake3::hash(&bytes).as_bytes()[..4]);
    bytes
}

/// Checks a file's header and gives the rest.
pub fn after_header<'a>(bytes: &'a [u8], magic: &[u8; 8], path: &Path) -> Result<&'a [u8], Error> {
    Ok(version_and_rest(bytes, magic, path)?.1)
}

/// Checks a file's header, whose checksum tells damage from a newer version.
pub fn version_and_rest<'a>(
    bytes: &'a [u8],
    magic: &[u8; 8],
    path: &Path,
) -> Result<(u16, &'a [u8]), Error> {
    let is_archive = magic == archive::MAGIC;
    let damaged = || Error::Damaged { path: path.into(), is_archive };
    let (header, rest) = bytes.split_at_checked(HEADER_SIZE).ok_or_else(damaged)?;
    let (fields, check) = header.split_at(12);
    if !fields.starts_with(magic) || !blake3::hash(fields).as_bytes().starts_with(check) {
        return Err(damaged());
    }
    match u16::from_le_bytes([fields[8], fields[9]]) {
        0 => Err(damaged()),
        version if version <= major(is_archive) => Ok((version, rest)),
        version => Err(Error::NewerFormat { path: path.into(), version, is_archive }),
    }
}
