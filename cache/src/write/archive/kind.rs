//! Packs the blobs of one kind: a target's code, or the reflections. Each lies in the kind's
//! dictionary, or is compressed against that or against a sibling.

use std::io;

use rayon::prelude::*;
use zstd::zstd_safe::CDict;

use super::base::Base;
use super::dictionary::Dictionary;
use super::encoder::{Earlier, Encoder, LEVEL};
use super::form::Form;
use super::{Fetch, Hash, siblings};
use crate::format::archive::{BlobHeader, Codec, Format, MAX_BUNDLE_SIZE};
use crate::transform::Transform;

/// The kind of the reflections. The others are named for their targets.
pub const REFLECTION: &str = "reflection";
/// More samples take longer, and hardly make a better dictionary.
const MAX_SAMPLES: usize = 2000;
const MAX_SAMPLE_BYTES: usize = 8 << 20;
/// Whether a transform pays is tried on this much code, at a quick level of zstd.
const TRIAL_BYTES: usize = 512 << 10;
const TRIAL_LEVEL: i32 = 6;
/// A batch ends once it has this many bytes of forms. A sibling is one of them.
const BATCH_BYTES: usize = 16 << 20;
/// A batch grows by this many blobs at a time, or by as many as reach `BATCH_BYTES`.
const GROUP: usize = 128;
/// An encoder takes time to set up, so a thread takes this many forms, or this many bytes of them.
const TASK_FORMS: usize = 16;
const TASK_BYTES: usize = 1 << 20;

pub struct Kind<'a> {
    pub name: &'a str,
    pub hashes: &'a [Hash],
    pub fetch: Fetch<'a>,
    pub format: Format,
}

#[derive(Default)]
pub struct PackedKind {
    pub blobs: Vec<u8>,
    /// Where each of the hashes has its blob.
    pub starts: Vec<usize>,
    /// The blob of a new dictionary.
    pub dictionary: Option<Vec<u8>>,
}

impl Kind<'_> {
    /// Packs them for a whole archive, with a new dictionary that will have this number.
    pub fn pack(&self, number: u8) -> io::Result<PackedKind> {
        let samples = self.samples()?;
        let transforms = self.transform_pays(&samples, &[])?;
        let samples = samples.into_par_iter().map(|(at, code)| (at, Form::new(code, transforms)));
        let dictionary = Dictionary::of(&samples.collect::<Vec<_>>());
        let alone = || {
            let form = Form::new(dictionary.bytes.clone(), false);
            let frame = Encoder::new().frame(&form.bytes, Earlier::Bytes(&[]), LEVEL)?;
            io::Result::Ok(self.blob(&form, Codec::Zstd, &frame))
        };
        let (blob, packed) =
            rayon::join(alone, || self.blobs(Some(number), &dictionary, transforms));
        Ok(PackedKind { dictionary: Some(blob?), ..packed? })
    }

    /// Packs them for a patch.
    pub fn pack_for(&self, base: &Base) -> io::Result<PackedKind> {
        let found = (0..).zip(&base.dictionaries).find(|(_, (kind, _))| *kind == self.name);
        let dictionary = Dictionary::existing(found.map_or(&[], |(_, (_, bytes))| bytes));
        let transforms = self.format != Format::One
            && self.transform_pays(&self.samples()?, &dictionary.bytes)?;
        self.blobs(found.map(|(number, _)| number), &dictionary, transforms)
    }

    fn code(&self, at: usize) -> io::Result<Vec<u8>> {
        match (self.fetch)(&self.hashes[at]) {
            None => Err(io::Error::other("the cache is damaged; pack again")),
            Some(json) if self.name == REFLECTION && json.len() > MAX_BUNDLE_SIZE as usize => {
                Err(io::Error::other("a shader's reflection is larger than the limit of 8 MiB"))
            }
            Some(code) => Ok(code),
        }
    }

    /// Blobs with their numbers, spread evenly over all and in their order.
    fn samples(&self) -> io::Result<Vec<(usize, Vec<u8>)>> {
        let (mut samples, mut total, count) = (Vec::new(), 0, self.hashes.len());
        for at in (0..count).step_by(count.div_ceil(MAX_SAMPLES)) {
            // Past half of the budget, skip blobs while ahead of it, so that the last are sampled too.
            let allowed = MAX_SAMPLE_BYTES as u64 / 2 * (count + at) as u64;
            if total as u64 * count as u64 <= allowed {
                let code = self.code(at)?;
                total += code.len();
                samples.push((at, code));
            }
        }
        Ok(samples)
    }

    /// Restoring takes time for each byte of code, so a transform must save one in a hundred of those.
    /// A reflection takes far longer to parse than to restore.
    fn transform_pays(&self, samples: &[(usize, Vec<u8>)], dictionary: &[u8]) -> io::Result<bool> {
        if self.name == REFLECTION {
            return Ok(true);
        }
        let total: usize = samples.iter().map(|(_, code)| code.len()).sum();
        let (mut code, mut forms) = (Vec::new(), Vec::new());
        for (_, sample) in samples.iter().step_by(total / TRIAL_BYTES + 1) {
            code.extend(sample);
            forms.extend(Transform::apply(sample).as_ref().map_or(sample, |(_, form)| form));
        }
        let size = |bytes| {
            Encoder::new().frame(bytes, Earlier::Bytes(dictionary), TRIAL_LEVEL).map(|it| it.len())
        };
        Ok(size(&forms)? + code.len() / 100 < size(&code)?)
    }

    fn blobs(
        &self,
        number: Option<u8>,
        dictionary: &Dictionary,
        transforms: bool,
    ) -> io::Result<PackedKind> {
        let is_needed = number.is_some() && dictionary.starts.len() < self.hashes.len();
        let prepared = is_needed.then(|| CDict::create(&dictionary.bytes, LEVEL));
        let mut packed = PackedKind::default();
        let (mut forms, mut starts) = (Vec::new(), Vec::<usize>::new());
        while packed.starts.len() < self.hashes.len() {
            let (first, kept) = (packed.starts.len(), forms.len());
            let are_large = self.add_batch(&mut forms, first, transforms)?;
            let siblings = match self.format {
                Format::One => vec![None; forms.len()],
                Format::Two => siblings::choose(&forms, &dictionary.marks),
            };
            let within = |at| number.zip(dictionary.starts.get(&(first + at - kept)).copied());
            let mean = forms.iter().map(|form| form.bytes.len()).sum::<usize>() / forms.len();
            let task = (TASK_BYTES / mean.max(1)).clamp(1, TASK_FORMS);
            let frames = forms.par_iter().enumerate().skip(kept).with_min_len(task);
            let frames = frames.map_init(Encoder::new, |encoder, (at, form)| {
                let earlier = match (within(at), siblings[at], &prepared) {
                    (Some(_), ..) => return Ok(Vec::new()),
                    (_, Some(sibling), _) => Earlier::Bytes(&forms[sibling].bytes),
                    (.., Some(prepared)) => Earlier::Prepared(prepared),
                    _ => Earlier::Bytes(&[]),
                };
                encoder.frame(&form.bytes, earlier, LEVEL)
            });
            for (at, frame) in (kept..).zip(frames.collect::<io::Result<Vec<_>>>()?) {
                let start = packed.blobs.len();
                let codec = match (within(at), siblings[at]) {
                    (Some((number, offset)), _) => Codec::Within(number, offset),
                    (_, Some(sibling)) => {
                        let distance = start - starts[sibling];
                        Codec::ZstdAfter(distance.try_into().map_err(io::Error::other)?)
                    }
                    _ => number.map_or(Codec::Zstd, Codec::ZstdWith),
                };
                packed.starts.push(start);
                starts.push(start);
                packed.blobs.extend(self.blob(&forms[at], codec, &frame));
            }
            // A batch holds few large forms, so one stays as a sibling for the next batch.
            let stays = siblings.iter().rposition(Option::is_none).filter(|_| are_large);
            (forms, starts) =
                stays.map(|at| (forms.swap_remove(at), starts[at])).into_iter().unzip();
        }
        Ok(packed)
    }

    /// Adds the forms from number `first` on, as many as make a batch. Says whether they are so
    /// large that less than a group filled one.
    fn add_batch(&self, forms: &mut Vec<Form>, first: usize, transforms: bool) -> io::Result<bool> {
        let (mut left, mut total, mut are_large) = (first..self.hashes.len(), 0, false);
        while total < BATCH_BYTES && !left.is_empty() {
            // A blob's size is known only once it is fetched, so they are fetched one by one.
            let (mut group, mut fetched) = (Vec::new(), 0);
            for at in left.by_ref().take(GROUP) {
                let code = self.code(at)?;
                fetched += code.len();
                group.push(code);
                if fetched >= BATCH_BYTES {
                    are_large = true;
                    break;
                }
            }
            let group = group.into_par_iter().map(|code| Form::new(code, transforms));
            let group: Vec<_> = group.collect();
            total += group.iter().map(|form| form.bytes.len()).sum::<usize>();
            forms.extend(group);
        }
        Ok(are_large)
    }

    /// A header and what it stores: `frame`, or the form itself if that is no longer.
    fn blob(&self, form: &Form, codec: Codec, frame: &[u8]) -> Vec<u8> {
        let Form { ref bytes, transform, size, .. } = *form;
        let (codec, stored) =
            if frame.len() < bytes.len() { (codec, frame) } else { (Codec::Plain, &bytes[..]) };
        let (form_size, stored_size) = (bytes.len() as u32, stored.len() as u32);
        let header = BlobHeader { codec, form_size, stored_size, transform, size };
        [&header.bytes(self.format), stored].concat()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    #[test]
    fn a_batch_of_large_blobs_fetches_only_those_that_fill_it() {
        let fetched = AtomicUsize::new(0);
        let fetch = &|_: &Hash| {
            fetched.fetch_add(1, Ordering::Relaxed);
            Some(vec![0; 6 << 20])
        };
        let hashes = &[Hash::from(blake3::hash(b"")); 8];
        let (kind, mut forms) = (Kind { name: "msl", hashes, fetch, format: Format::Two }, vec![]);
        assert!(kind.add_batch(&mut forms, 0, false).unwrap());
        assert_eq!([forms.len(), fetched.into_inner()], [3, 3]);
    }
}
