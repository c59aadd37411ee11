//! Unpacks an archive's blobs.

use std::borrow::Cow;
use std::sync::{Arc, PoisonError};

use bake_interface::Reflection;
use zstd::zstd_safe::DDict;

use super::{Archive, Layer};
use crate::Error;
use crate::format::archive::{
    BlobHeader, BundleLine, Codec, FIRST_ADDRESS, Format, MAX_BUNDLE_SIZE, MAX_DICTIONARY_SIZE,
    MAX_SIBLINGS,
};
use crate::format::blob::{MAX_SIZE, with_context};
use crate::transform::{MAX_FORM_SIZE, Transform};

/// These two limits bound the memory that an open archive spends on parsed reflections.
const MAX_CACHED_REFLECTIONS: usize = 1024;
const MAX_CACHED_BUNDLE_SIZE: usize = 64 << 10;

pub enum Dictionary {
    /// Format 1 has dictionaries that zstd trained.
    Trained(DDict<'static>),
    /// Those of format 2 are blobs' forms, end to end.
    Forms(Vec<u8>),
}

impl Archive {
    pub fn code(&self, address: u64) -> Result<Cow<'_, [u8]>, Error> {
        self.blob(address, MAX_SIZE)
    }

    pub fn bundle(&self, address: u64) -> Result<Cow<'_, [u8]>, Error> {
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
        let unpacked = layer.blob(offset).and_then(|(header, stored)| {
            let is_alone = matches!(header.codec, Codec::Plain | Codec::Zstd);
            let is_sound = is_alone && header.transform == Transform::None;
            is_sound
                .then(|| self.form(layer, offset, (header, stored), MAX_DICTIONARY_SIZE, 0).ok())?
        });
        let unpacked = unpacked.map(Cow::into_owned);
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

    fn blob(&self, address: u64, limit: u32) -> Result<Cow<'_, [u8]>, Error> {
        let (layer, offset) = self.locate(address);
        let damaged = || layer.pages.damaged();
        let blob =
            layer.blob(offset).filter(|(header, _)| header.size <= limit).ok_or_else(damaged)?;
        match blob.0 {
            BlobHeader { transform: Transform::None, .. } => {
                self.form(layer, offset, blob, limit, MAX_SIBLINGS)
            }
            BlobHeader { transform, size, .. } => {
                let form = self.form(layer, offset, blob, MAX_FORM_SIZE, MAX_SIBLINGS)?;
                transform.restore(&form, size as usize).map(Cow::Owned).ok_or_else(damaged)
            }
        }
    }

    /// The form of the blob at `offset`, for which at most `siblings` others may be unpacked.
    fn form<'a>(
        &'a self,
        layer: &'a Layer,
        offset: u64,
        (header, stored): (BlobHeader, &'a [u8]),
        limit: u32,
        siblings: u8,
    ) -> Result<Cow<'a, [u8]>, Error> {
        let damaged = || layer.pages.damaged();
        if header.form_size.max(header.stored_size) > limit {
            return Err(damaged());
        }
        let size = header.form_size as usize;
        let form = match header.codec {
            Codec::Plain => Some(stored.into()),
            Codec::Zstd => decompress(stored, size, &[]),
            Codec::ZstdWith(number) => match self.prepared(number)? {
                Dictionary::Forms(forms) => decompress(stored, size, forms),
                Dictionary::Trained(trained) => reserved(size).and_then(|mut form| {
                    with_context(|it| it.decompress_using_ddict(&mut form, stored, trained))
                        .ok()?;
                    Some(form.into())
                }),
            },
            Codec::Within(number, start) => match self.prepared(number)? {
                Dictionary::Forms(forms) => {
                    forms.get(start as usize..).and_then(|it| it.get(..size)).map(Cow::from)
                }
                Dictionary::Trained(_) => None,
            },
            Codec::ZstdAfter(distance) => {
                let earlier = offset.checked_sub(distance.into()).ok_or_else(damaged)?;
                let siblings = siblings.checked_sub(1).ok_or_else(damaged)?;
                let sibling = layer.blob(earlier).ok_or_else(damaged)?;
                let sibling = self.form(layer, earlier, sibling, MAX_FORM_SIZE, siblings)?;
                decompress(stored, size, &sibling)
            }
        };
        form.filter(|form| form.len() == size).ok_or_else(damaged)
    }

    /// A dictionary, which is unpacked when it is first needed and then kept.
    fn prepared(&self, number: u8) -> Result<&Dictionary, Error> {
        let (first, number) = (&self.layers[0], usize::from(number));
        let prepare = || {
            let bytes = self.dictionary(first.tables.dictionaries[number].1).ok()?;
            match first.pages.format {
                Format::One => DDict::try_create(&bytes).map(Dictionary::Trained),
                Format::Two => Some(Dictionary::Forms(bytes)),
            }
        };
        let prepared =
            self.dictionaries.get(number).and_then(|it| it.get_or_init(prepare).as_ref());
        prepared.ok_or_else(|| first.pages.damaged())
    }
}

/// zstd gets room only for the stated size, so a hostile frame cannot exceed it.
fn reserved(size: usize) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size).ok().map(|()| bytes)
}

/// Unpacks a frame that may repeat parts of `earlier`.
fn decompress(frame: &[u8], size: usize, earlier: &[u8]) -> Option<Cow<'static, [u8]>> {
    let mut form = reserved(size)?;
    with_context(|context| context.decompress_using_dict(&mut form, frame, earlier)).ok()?;
    Some(form.into())
}
