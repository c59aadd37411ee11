//! An archive's body, each page of which is checked when it is first read.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::Error;
use crate::format::archive::{CHECK_SIZE, Format, MAGIC, PAGE_SIZE, page_check};
use crate::format::{HEADER_SIZE, Hash, version_and_rest};

const BODY_START: usize = HEADER_SIZE + size_of::<Hash>() + size_of::<u64>();

pub type Bytes = Box<dyn AsRef<[u8]> + Send + Sync>;

pub struct Pages {
    pub path: PathBuf,
    pub id: Hash,
    pub format: Format,
    bytes: Bytes,
    size: usize,
    checked_pages: Vec<AtomicBool>,
}

/// A part of the body.
#[derive(Clone, Copy, Default)]
pub struct Span {
    pub start: u64,
    pub length: u64,
}

impl Span {
    pub fn part(self, offset: u64, length: u64) -> Option<Self> {
        let fits = offset.checked_add(length)? <= self.length;
        fits.then(|| Self { start: self.start + offset, length })
    }

    pub fn after(self, offset: u64) -> Option<Self> {
        self.part(offset, self.length.checked_sub(offset)?)
    }
}

impl Pages {
    pub fn new(bytes: Bytes, path: PathBuf) -> Result<Self, Error> {
        let file = (*bytes).as_ref();
        if !file.starts_with(MAGIC) && !MAGIC.starts_with(file) {
            return Err(Error::NotAnArchive { path });
        }
        let (version, rest) = version_and_rest(file, MAGIC, &path)?;
        let format = if version == 1 { Format::One } else { Format::Two };
        let Some((id, size)) = id_and_size(rest) else {
            return Err(Error::Damaged { path, is_archive: true });
        };
        let checked_pages = (0..size.div_ceil(PAGE_SIZE)).map(|_| AtomicBool::new(false)).collect();
        Ok(Self { path, id, format, bytes, size, checked_pages })
    }

    pub fn damaged(&self) -> Error {
        Error::Damaged { path: self.path.clone(), is_archive: true }
    }

    #[cfg(feature = "write")]
    pub fn file_size(&self) -> u64 {
        (*self.bytes).as_ref().len() as u64
    }

    pub fn body(&self) -> Span {
        Span { start: 0, length: self.size as u64 }
    }

    /// The bytes of `span`, or `None` if a page that they touch fails its checksum.
    pub fn read(&self, span: Span) -> Option<&[u8]> {
        let (body, checks) =
            (*self.bytes).as_ref().get(BODY_START..)?.split_at_checked(self.size)?;
        let start = usize::try_from(span.start).ok()?;
        let bytes = body.get(start..)?.get(..span.length.try_into().ok()?)?;
        for number in start / PAGE_SIZE..(start + bytes.len()).div_ceil(PAGE_SIZE) {
            if !self.checked_pages[number].load(Ordering::Relaxed) {
                let page = body.chunks(PAGE_SIZE).nth(number)?;
                if checks.chunks(CHECK_SIZE).nth(number)? != page_check(&self.id, number, page) {
                    return None;
                }
                self.checked_pages[number].store(true, Ordering::Relaxed);
            }
        }
        Some(bytes)
    }

    /// The little-endian number of `width` bytes, at most 8, at `offset` in `span`.
    pub fn number(&self, span: Span, offset: u64, width: u64) -> Option<u64> {
        Some(little_endian(self.read(span.part(offset, width)?)?))
    }
}

pub fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// The archive's id and its body's size, or `None` if the file's length does not match that size.
fn id_and_size(after_header: &[u8]) -> Option<(Hash, usize)> {
    let (id, rest) = after_header.split_first_chunk()?;
    let (size, rest) = rest.split_first_chunk()?;
    let size = usize::try_from(u64::from_le_bytes(*size)).ok()?;
    (rest.len().checked_sub(size)? == size.div_ceil(PAGE_SIZE) * CHECK_SIZE).then_some((*id, size))
}
