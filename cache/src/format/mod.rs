//! The files of a cache folder, which `docs/cache.md` gives field by field.
//!
//! ```text
//! header = magic[8] major:u16 minor:u16 check[4]     check = BLAKE3 of the 12 bytes before it
//! ```

pub mod blob;
pub mod index;

use std::path::Path;

use crate::Error;

/// A BLAKE3 hash.
pub type Hash = [u8; 32];

pub const MAJOR: u16 = 1;
pub const HEADER_SIZE: usize = 16;

#[cfg(feature = "write")]
pub fn header(magic: &[u8; 8]) -> Vec<u8> {
    const MINOR: u16 = 0;
    let mut bytes = [&magic[..], &MAJOR.to_le_bytes(), &MINOR.to_le_bytes()].concat();
    bytes.extend_from_slice(&blake3::hash(&bytes).as_bytes()[..4]);
    bytes
}

/// What follows the header. The header's own check tells a flipped bit from a newer version.
pub fn after_header<'a>(bytes: &'a [u8], magic: &[u8; 8], path: &Path) -> Result<&'a [u8], Error> {
    let (header, rest) = bytes.split_at_checked(HEADER_SIZE).ok_or_else(|| Error::damaged(path))?;
    let (fields, check) = header.split_at(12);
    if !fields.starts_with(magic) || !blake3::hash(fields).as_bytes().starts_with(check) {
        return Err(Error::damaged(path));
    }
    match u16::from_le_bytes([fields[8], fields[9]]) {
        MAJOR => Ok(rest),
        version if version > MAJOR => Err(Error::NewerFormat { path: path.into(), version }),
        _ => Err(Error::damaged(path)),
    }
}
