//! Compresses blobs of one kind, with a dictionary trained on them where that pays.

use std::io;

use rayon::prelude::*;
use zstd::bulk::Compressor;
use zstd::dict::EncoderDictionary;
use zstd::zstd_safe::CParameter;

use crate::format::archive::{BlobHeader, Codec};

const LEVEL: i32 = 19;
/// The dictionary sizes to try are the samples' total size divided by each of these.
const DIVISORS: [usize; 3] = [32, 12, 6];
const SIZES: std::ops::RangeInclusive<usize> = 1 << 10..=512 << 10;

pub struct Encoder {
    dictionary: Option<(u8, EncoderDictionary<'static>)>,
}

impl Encoder {
    pub const PLAIN: Self = Self { dictionary: None };

    pub fn with(number: u8, dictionary: &[u8]) -> Self {
        Self { dictionary: Some((number, EncoderDictionary::copy(dictionary, LEVEL))) }
    }

    /// Each blob with its header, in order.
    pub fn encode_all<B: AsRef<[u8]>>(
        &self,
        blobs: impl IndexedParallelIterator<Item = io::Result<B>>,
    ) -> io::Result<Vec<Vec<u8>>> {
        let encode = |compressor: &mut io::Result<Compressor>, blob: io::Result<B>| {
            let compressor = compressor.as_mut().map_err(|error| io::Error::from(error.kind()))?;
            self.encode(compressor, blob?.as_ref())
        };
        blobs.map_init(|| self.compressor(), encode).collect()
    }

    pub fn encode_one(&self, blob: &[u8]) -> io::Result<Vec<u8>> {
        self.encode(&mut self.compressor()?, blob)
    }

    fn compressor(&self) -> io::Result<Compressor<'_>> {
        let mut compressor = match &self.dictionary {
            Some((_, dictionary)) => Compressor::with_prepared_dictionary(dictionary)?,
            None => Compressor::new(LEVEL)?,
        };
        // The frame needs no dictionary id or size, because the blob's header has both.
        compressor.set_parameter(CParameter::DictIdFlag(false))?;
        compressor.set_parameter(CParameter::ContentSizeFlag(false))?;
        Ok(compressor)
    }

    fn encode(&self, compressor: &mut Compressor, blob: &[u8]) -> io::Result<Vec<u8>> {
        let frame = compressor.compress(blob)?;
        let (codec, stored) = match &self.dictionary {
            _ if frame.len() >= blob.len() => (Codec::Plain, blob),
            Some((number, _)) => (Codec::ZstdWith(*number), &frame[..]),
            None => (Codec::Zstd, &frame[..]),
        };
        let header =
            BlobHeader { codec, size: blob.len() as u32, stored_size: stored.len() as u32 };
        Ok([&postcard::to_stdvec(&header).expect("plain data serialises"), stored].concat())
    }
}

/// The dictionary that packs `samples` smallest, its own size included, or `None` if none pays.
pub fn train(samples: &[Vec<u8>]) -> io::Result<Option<Vec<u8>>> {
    let total: usize = samples.iter().map(Vec::len).sum();
    let mut sizes = Vec::from(DIVISORS.map(|divisor| (total / divisor).min(*SIZES.end())));
    sizes.retain(|size| SIZES.contains(size));
    sizes.dedup();
    // Training fails on too few samples, which are then compressed without a dictionary.
    let trained =
        sizes.into_par_iter().filter_map(|size| zstd::dict::from_samples(samples, size).ok());
    let mut best = (packed_size(&Encoder::PLAIN, samples)?, None);
    for dictionary in trained.collect::<Vec<_>>() {
        let size = Encoder::PLAIN.encode_one(&dictionary)?.len()
            + packed_size(&Encoder::with(0, &dictionary), samples)?;
        if size < best.0 {
            best = (size, Some(dictionary));
        }
    }
    Ok(best.1)
}

fn packed_size(encoder: &Encoder, samples: &[Vec<u8>]) -> io::Result<usize> {
    Ok(encoder.encode_all(samples.par_iter().map(Ok))?.iter().map(Vec::len).sum())
}
