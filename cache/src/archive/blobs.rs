//! Unpacks an archive's blobs.

use std::sync::{Arc, PoisonError};

use bake_interface::Reflection;
use zstd::zstd_safe::DDict;

use super::{Archive, Layer};
use crate::Error;
use crate::format::archive::{
    BlobHeader, BundleLine, Codec, FIRST_ADDRESS, MAX_BUNDLE_SIZE, MAX_DICTIONARY_SIZE,
};
use crate::format::blob::{MAX_SIZE, with_context};

/// These two limits bound the memory that an open archive spends on parsed reflections.
const MAX_CACHED_REFLECTIONS: usize = 1024;
const MAX_CACHED_BUNDLE_SIZE: usize = 64 << 10;

impl Archive {
    pub fn code(&self, address: u64) -> Result<Vec<u8>, Error> {
        self.blob(address, MAX_SIZE)
    }

    pub fn bundle(&self, address: u64) -> Result<Vec<u8>, Error> {
        self.blob(address, MAX_BUNDLE_SIZE)
    }

    pub(super) fn reflection(&self, line: BundleLine) -> Result<Arc<Reflection>, Error> {
        let cached = || self.reflections.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(reflection) = cached().get(&line) {
            return Ok(reflection.clone());
        }
        let bundle = self.bundle(line.bundle)?;
        let parse = || {
            let json = str::from_utf8(&bundle).ok()?.lines().nth(line.number.try_into().ok()?)?;
            serde_json::from_str::<Reflection>(json).ok()
        };
        let reflection =
            Arc::new(parse().ok_or_else(|| self.locate(line.bundle).0.pages.damaged())?);
        let mut cached = cached();
        if cached.len() >= MAX_CACHED_REFLECTIONS {
            cached.clear();
        }
        cached.extend((bundle.len() <= MAX_CACHED_BUNDLE_SIZE).then(|| (line, reflection.clone())));
        Ok(reflection)
    }

    /// The bytes of the dictionary at `address`. A dictionary is never compressed with another.
    pub fn dictionary(&self, address: u64) -> Result<Vec<u8>, Error> {
        let (layer, offset) = self.locate(address);
        let unpacked = layer
            .blob(offset)
            .and_then(|(header, stored)| unpack(header, stored, None, MAX_DICTIONARY_SIZE));
        unpacked.ok_or_else(|| layer.pages.damaged())
    }

    #[cfg(feature = "write")]
    pub fn header(&self, address: u64) -> Result<BlobHeader, Error> {
        let (layer, offset) = self.locate(address);
        Ok(layer.blob(offset).ok_or_else(|| layer.pages.damaged())?.0)
    }

    /// The address at which the blobs of one more patch would start.
    #[cfg(feature = "write")]
    pub fn next_address(&self) -> u64 {
        FIRST_ADDRESS + self.layers.iter().map(|layer| layer.tables.data.length).sum::<u64>()
    }

    /// The layer and data offset of `address`. An address in no layer gives an offset past the end.
    fn locate(&self, address: u64) -> (&Layer, u64) {
        let mut offset = address.wrapping_sub(FIRST_ADDRESS);
        for layer in &self.layers {
            match offset.checked_sub(layer.tables.data.length) {
                Some(rest) => offset = rest,
                None => return (layer, offset),
            }
        }
        (self.top(), u64::MAX)
    }

    fn blob(&self, address: u64, limit: u32) -> Result<Vec<u8>, Error> {
        let (layer, offset) = self.locate(address);
        let (header, stored) = layer.blob(offset).ok_or_else(|| layer.pages.damaged())?;
        let dictionary = match header.codec {
            Codec::ZstdWith(number) => Some(self.zstd_dictionary(number.into())?),
            Codec::Plain | Codec::Zstd => None,
        };
        unpack(header, stored, dictionary, limit).ok_or_else(|| layer.pages.damaged())
    }

    fn zstd_dictionary(&self, number: usize) -> Result<&DDict<'static>, Error> {
        let first = &self.layers[0];
        let prepare =
            || DDict::try_create(&self.dictionary(first.tables.dictionaries[number].1).ok()?);
        let prepared =
            self.dictionaries.get(number).and_then(|it| it.get_or_init(prepare).as_ref());
        prepared.ok_or_else(|| first.pages.damaged())
    }
}

/// Unpacks a blob. zstd gets room only for the stated size, so a hostile frame cannot exceed it.
fn unpack(
    header: BlobHeader,
    stored: &[u8],
    dictionary: Option<&DDict>,
    limit: u32,
) -> Option<Vec<u8>> {
    if header.size.max(header.stored_size) > limit {
        return None;
    }
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(header.size as usize).ok()?;
    match (header.codec, dictionary) {
        (Codec::Plain, _) => bytes.extend_from_slice(stored),
        (Codec::Zstd, _) => {
            with_context(|context| context.decompress(&mut bytes, stored)).ok()?;
        }
        (Codec::ZstdWith(_), dictionary) => with_context(|context| {
            context.decompress_using_ddict(&mut bytes, stored, dictionary?).ok().map(drop)
        })?,
    }
    (bytes.len() == header.size as usize).then_some(bytes)
}
