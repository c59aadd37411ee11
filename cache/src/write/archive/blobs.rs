//! Builds an archive's `DATA` section, which holds each distinct blob once.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io;

use rayon::prelude::*;

use super::base::Base;
use super::dictionary::{self, Encoder};
use super::{DraftRecord, Fetch, Hash};
use crate::format::archive::{BundleLine, FIRST_ADDRESS, MAX_BUNDLE_SIZE};

/// The kind of the dictionary for reflections. The others are named for their targets.
const REFLECTION: &str = "reflection";
/// Reflections share blobs, called bundles, of this size. It is small, since a look-up unpacks one.
const BUNDLE_SIZE: usize = 12 << 10;
/// More samples take longer, and hardly make a better dictionary.
const MAX_SAMPLES: usize = 2000;
const MAX_SAMPLE_BYTES: usize = 16 << 20;

#[derive(Default)]
pub struct DataSection {
    pub bytes: Vec<u8>,
    pub dictionaries: Vec<(String, u64)>,
    pub code: HashMap<Hash, u64>,
    pub reflections: HashMap<Hash, BundleLine>,
    pub new_code: usize,
    first_address: u64,
}

pub fn store(drafts: &[DraftRecord], fetch: Fetch, base: Option<&Base>) -> io::Result<DataSection> {
    let fetch = |hash: &Hash| {
        fetch(hash).ok_or_else(|| io::Error::other("the cache is damaged; pack again"))
    };
    let mut data = DataSection { first_address: FIRST_ADDRESS, ..DataSection::default() };
    if let Some(base) = base {
        data.first_address = base.next_address;
        (data.code, data.reflections) = (base.code.clone(), base.reflections.clone());
    }

    let (mut code, mut reflections) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    let (mut seen_code, mut seen_reflections) = (HashSet::new(), HashSet::new());
    for (target, blob, reflection) in drafts.iter().flat_map(DraftRecord::baked) {
        if !data.code.contains_key(&blob) && seen_code.insert(blob) {
            code.entry(target).or_default().push(blob);
        }
        if !data.reflections.contains_key(&reflection) && seen_reflections.insert(reflection) {
            reflections.push(reflection);
        }
    }
    data.new_code = seen_code.len();

    let sizes = reflections.par_iter().map(|hash| Ok(fetch(hash)?.len()));
    let bundles = bundles(&reflections, &sizes.collect::<io::Result<Vec<_>>>()?)?;
    let join = |bundle: &&[Hash]| {
        Ok(bundle.iter().map(fetch).collect::<io::Result<Vec<_>>>()?.join(&b'\n'))
    };
    for (hashes, bundle) in bundles.iter().zip(data.add(REFLECTION, &bundles, join, base)?) {
        data.reflections.extend(
            hashes.iter().zip(0..).map(|(&hash, number)| (hash, BundleLine { bundle, number })),
        );
    }
    for (target, hashes) in code {
        let addresses = data.add(target, &hashes, fetch, base)?;
        data.code.extend(hashes.into_iter().zip(addresses));
    }
    Ok(data)
}

/// Cuts `reflections` into runs of about a bundle's size.
fn bundles<'a>(mut reflections: &'a [Hash], sizes: &[usize]) -> io::Result<Vec<&'a [Hash]>> {
    if sizes.iter().any(|&size| size > MAX_BUNDLE_SIZE as usize) {
        return Err(io::Error::other("a shader's reflection is larger than the limit of 8 MiB"));
    }
    let (mut bundles, mut count, mut total) = (Vec::new(), 0, 0);
    for size in sizes {
        if count > 0 && total + size > BUNDLE_SIZE {
            bundles.extend(reflections.split_off(..count));
            (count, total) = (0, 0);
        }
        (count, total) = (count + 1, total + size + 1);
    }
    bundles.extend((count > 0).then_some(reflections));
    Ok(bundles)
}

impl DataSection {
    /// Appends the blobs of one kind, and gives their addresses. `bytes` loads them on demand.
    fn add<T: Sync>(
        &mut self,
        kind: &str,
        items: &[T],
        bytes: impl Fn(&T) -> io::Result<Vec<u8>> + Sync + Send,
        base: Option<&Base>,
    ) -> io::Result<Vec<u64>> {
        let encoder = match base {
            Some(base) => {
                let found = (0..).zip(&base.dictionaries).find(|(_, (other, _))| *other == kind);
                found.map(|(number, (_, dictionary))| Encoder::with(number, dictionary))
            }
            None => match dictionary::train(&samples(items, &bytes)?)? {
                Some(dictionary) => {
                    let address = self.append(&Encoder::PLAIN.encode_one(&dictionary)?);
                    self.dictionaries.push((kind.into(), address));
                    Some(Encoder::with(self.dictionaries.len() as u8 - 1, &dictionary))
                }
                None => None,
            },
        };
        let blobs = encoder.unwrap_or(Encoder::PLAIN).encode_all(items.par_iter().map(bytes))?;
        Ok(blobs.into_iter().map(|blob| self.append(&blob)).collect())
    }

    fn append(&mut self, blob: &[u8]) -> u64 {
        let address = self.first_address + self.bytes.len() as u64;
        self.bytes.extend_from_slice(blob);
        address
    }
}

/// Blobs to train a dictionary on, spread evenly over `items` and in their order.
fn samples<T>(items: &[T], bytes: impl Fn(&T) -> io::Result<Vec<u8>>) -> io::Result<Vec<Vec<u8>>> {
    let (mut samples, mut total) = (Vec::new(), 0);
    let step = items.len().div_ceil(MAX_SAMPLES).max(1);
    for (place, item) in items.iter().enumerate().step_by(step) {
        // Skip items while ahead of the byte budget, so that the last items are sampled too.
        if total as u64 * items.len() as u64 <= MAX_SAMPLE_BYTES as u64 * place as u64 {
            let sample = bytes(item)?;
            total += sample.len();
            samples.push(sample);
        }
    }
    Ok(samples)
}
