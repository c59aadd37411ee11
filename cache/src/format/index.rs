//! The index: what the last bake made. It is replaced whole, by renaming.
//!
//! ```text
//! index   = header("BAKEINDX") hash[32] section*     hash = BLAKE3 of all the sections
//! section = tag[4] length:u64 body                   a lower-case tag may be skipped
//! "BLOB"  = postcard(Vec<Blob>)
//! "ENTR"  = postcard(Vec<EntryPoint<u32>>)           sorted by name, then entry
//! "errs"  = postcard(Vec<Diagnostic>)                only if the bake had errors
//! "part"  = postcard(Partial)                        only if some variants were left unbaked
//! ```

// The writer re-exports these types for bake alone.
#![allow(missing_docs)]

use std::path::Path;

use bake_interface::Target;
use serde::{Deserialize, Serialize};

use super::blob::Blob;
use super::partial::Partial;
use crate::{Diagnostic, Error};

pub const FILE: &str = "index";
pub const MAGIC: &[u8; 8] = b"BAKEINDX";

/// One variant of an entry point; see [`choices`].
pub type VariantNumber = u128;

#[derive(Debug)]
pub struct Index {
    pub blobs: Vec<Blob>,
    pub entries: Vec<EntryPoint<u32>>,
    pub notes: Notes,
}

/// What an index says beside its outputs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Notes {
    pub errors: Vec<Diagnostic>,
    pub partial: Option<Partial>,
}

/// All the outputs of one entry point. `B` names a blob: by hash, or by index into `Index::blobs`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EntryPoint<B> {
    pub name: String,
    /// Empty, with no axes, for a shader that failed before its entry points were known.
    pub entry: String,
    pub axes: Vec<Axis>,
    pub targets: Vec<TargetOutputs<B>>,
}

impl<B: Copy> EntryPoint<B> {
    /// Each output's target, variant and state. Unknown targets are left out.
    pub(crate) fn outputs(&self) -> impl Iterator<Item = (Target, VariantNumber, State<B>)> {
        let lists = self.targets.iter();
        let lists = lists.filter_map(|list| Some((list.target.parse().ok()?, &list.variants)));
        lists.flat_map(|(target, all)| {
            all.iter().map(move |&(variant, state)| (target, variant, state))
        })
    }

    /// The code and reflection blobs of all its outputs.
    pub fn blobs(&self) -> impl Iterator<Item = B> {
        let states = self.targets.iter().flat_map(|outputs| &outputs.variants);
        states.filter_map(|(_, state)| state.blobs()).flatten()
    }
}

/// Where an entry point is among `entries`, which are sorted by name and then entry.
pub fn entry_place<B>(entries: &[EntryPoint<B>], name: &str, entry: &str) -> Option<usize> {
    entries.binary_search_by(|other| (&*other.name, &*other.entry).cmp(&(name, entry))).ok()
}

/// The entry point at its `entry_place`.
pub fn find_entry<'a, B>(
    entries: &'a [EntryPoint<B>],
    name: &str,
    entry: &str,
) -> Option<&'a EntryPoint<B>> {
    Some(&entries[entry_place(entries, name, entry)?])
}

/// One way in which a shader's variants differ. Its first value is the default.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Axis<S = String> {
    pub name: S,
    pub values: Vec<S>,
}

impl<S: AsRef<str>> Axis<S> {
    /// The index of `value` in `values`. `true` and `false` also stand for `1` and `0`.
    pub fn choice(&self, value: &str) -> Option<usize> {
        let position = |value: &str| self.values.iter().position(|other| other.as_ref() == value);
        position(value).or_else(|| position(if value.parse().ok()? { "1" } else { "0" }))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TargetOutputs<B> {
    /// The target's name, and not its number, so that a reader can skip one that it does not know.
    pub target: String,
    /// Sorted by variant number; see [`choices`]. Excluded variants are left out.
    pub variants: Vec<(VariantNumber, State<B>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum State<B> {
    Baked {
        code: B,
        reflection: B,
    },
    /// The source no longer compiles, and this is the last result that did.
    Outdated {
        code: B,
        reflection: B,
    },
    Failed,
    Skipped,
}

impl<B: Copy> State<B> {
    /// The code and the reflection.
    pub fn blobs(self) -> Option<[B; 2]> {
        match self {
            Self::Baked { code, reflection } | Self::Outdated { code, reflection } => {
                Some([code, reflection])
            }
            Self::Failed | Self::Skipped => None,
        }
    }
}

/// The index of each axis's value in a variant: the digits of its number, the first axis lowest.
pub fn choices<S>(axes: &[Axis<S>], mut variant: VariantNumber) -> impl Iterator<Item = usize> {
    axes.iter().map(move |axis| {
        let radix = axis.values.len() as VariantNumber;
        let choice = variant % radix;
        variant /= radix;
        choice as usize
    })
}

/// The variant that has these [`choices`].
pub fn variant_number<S>(
    axes: &[Axis<S>],
    choices: impl DoubleEndedIterator<Item = usize>,
) -> VariantNumber {
    axes.iter().rev().zip(choices.rev()).fold(0, |number, (axis, choice)| {
        number * axis.values.len() as VariantNumber + choice as VariantNumber
    })
}

/// A variant as pairs of axis and value.
pub fn named_choices<S: AsRef<str>>(axes: &[Axis<S>], variant: VariantNumber) -> Vec<(&str, &str)> {
    let chosen = axes.iter().zip(choices(axes, variant));
    chosen.map(|(axis, choice)| (axis.name.as_ref(), axis.values[choice].as_ref())).collect()
}

/// Whether every axis has a value, and a [`VariantNumber`] can number all the variants.
pub fn axes_are_valid<S>(axes: &[Axis<S>]) -> bool {
    variant_count(axes).is_some_and(|count| count > 0)
}

/// How many combinations the axes have, unless that is too many to number.
pub fn variant_count<S>(axes: &[Axis<S>]) -> Option<VariantNumber> {
    let mut counts = axes.iter().map(|axis| axis.values.len() as VariantNumber);
    counts.try_fold(1, VariantNumber::checked_mul)
}

impl Index {
    pub fn decode(bytes: &[u8], path: &Path) -> Result<Self, Error> {
        let damaged = || Error::damaged(path);
        let mut rest = checked_sections(bytes, path)?;
        let (mut blobs, mut entries, mut notes) = (None, None, Notes::default());
        while !rest.is_empty() {
            let (tag, section) = take_section(&mut rest).ok_or_else(damaged)?;
            match tag {
                b"BLOB" => blobs = postcard::from_bytes(section).ok(),
                b"ENTR" => entries = postcard::from_bytes(section).ok(),
                b"errs" => notes.errors = postcard::from_bytes(section).map_err(|_| damaged())?,
                b"part" => {
                    notes.partial = Some(postcard::from_bytes(section).map_err(|_| damaged())?)
                }
                [b'a'..=b'z', ..] => {}
                _ => return Err(damaged()),
            }
        }
        let index = blobs.zip(entries).map(|(blobs, entries)| Self { blobs, entries, notes });
        index.filter(Self::is_valid).ok_or_else(damaged)
    }

    /// Whether all axes and blob indices are valid, so that look-ups need not check them.
    fn is_valid(&self) -> bool {
        self.entries.iter().all(|entry| {
            axes_are_valid(&entry.axes)
                && entry.blobs().all(|blob| (blob as usize) < self.blobs.len())
        })
    }

    pub fn entry(&self, name: &str, entry: &str) -> Option<&EntryPoint<u32>> {
        find_entry(&self.entries, name, entry)
    }

    /// Each output's entry point, target, variant and state. Unknown targets are left out.
    pub fn outputs(
        &self,
    ) -> impl Iterator<Item = (&EntryPoint<u32>, Target, VariantNumber, State<u32>)> {
        self.entries.iter().flat_map(|entry| {
            entry.outputs().map(move |(target, variant, state)| (entry, target, variant, state))
        })
    }

    #[cfg(feature = "write")]
    pub fn encode(&self) -> Vec<u8> {
        let mut sections = Vec::new();
        let bodies = [postcard::to_stdvec(&self.blobs), postcard::to_stdvec(&self.entries)];
        let Notes { errors, partial } = &self.notes;
        let errors = (!errors.is_empty()).then(|| (b"errs", postcard::to_stdvec(errors)));
        let partial = partial.as_ref().map(|partial| (b"part", postcard::to_stdvec(partial)));
        for (tag, body) in [b"BLOB", b"ENTR"].into_iter().zip(bodies).chain(errors).chain(partial) {
            let body = body.expect("plain data serialises");
            sections.extend_from_slice(tag);
            sections.extend_from_slice(&(body.len() as u64).to_le_bytes());
            sections.extend_from_slice(&body);
        }
        // Format 1 numbers variants in 32 bits.
        let is_wide = |entry: &EntryPoint<u32>| variant_count(&entry.axes) > Some(u32::MAX.into());
        let header =
            super::header_of_version(MAGIC, 1 + u16::from(self.entries.iter().any(is_wide)));
        [&header[..], blake3::hash(&sections).as_bytes(), &sections].concat()
    }
}

/// The sections of an index file, if its header and its hash are valid.
pub fn checked_sections<'a>(bytes: &'a [u8], path: &Path) -> Result<&'a [u8], Error> {
    match super::after_header(bytes, MAGIC, path)?.split_first_chunk::<32>() {
        Some((hash, sections)) if blake3::hash(sections) == *hash => Ok(sections),
        _ => Err(Error::damaged(path)),
    }
}

fn take_section<'a>(bytes: &mut &'a [u8]) -> Option<(&'a [u8; 4], &'a [u8])> {
    let (tag, rest) = bytes.split_first_chunk()?;
    let (length, rest) = rest.split_first_chunk()?;
    let (body, rest) = rest.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
    *bytes = rest;
    Some((tag, body))
}
