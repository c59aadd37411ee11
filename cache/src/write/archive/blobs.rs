//! Builds an archive's `DATA` section, which holds each distinct blob once.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io;

use rayon::prelude::*;

use super::base::Base;
use super::kind::{Kind, REFLECTION};
use super::{DraftRecord, Fetch, Hash};
use crate::format::archive::{BundleLine, FIRST_ADDRESS, Format};

#[derive(Default)]
pub struct DataSection {
    pub bytes: Vec<u8>,
    pub dictionaries: Vec<(String, u64)>,
    pub code: HashMap<Hash, u64>,
    pub reflections: HashMap<Hash, BundleLine>,
    pub new_code: usize,
}

pub fn store(
    drafts: &[DraftRecord],
    fetch: Fetch,
    base: Option<&Base>,
    format: Format,
) -> io::Result<DataSection> {
    let mut data = DataSection::default();
    if let Some(base) = base {
        (data.code, data.reflections) = (base.code.clone(), base.reflections.clone());
    }
    let mut hashes = BTreeMap::<_, Vec<_>>::new();
    let (mut seen_code, mut seen_reflections) = (HashSet::new(), HashSet::new());
    for (target, blob, reflection) in drafts.iter().flat_map(DraftRecord::baked) {
        if !data.code.contains_key(&blob) && seen_code.insert(blob) {
            hashes.entry(target).or_default().push(blob);
        }
        if !data.reflections.contains_key(&reflection) && seen_reflections.insert(reflection) {
            hashes.entry(REFLECTION).or_default().push(reflection);
        }
    }
    data.new_code = seen_code.len();

    let kinds = hashes.iter().map(|(&name, hashes)| Kind { name, hashes, fetch, format });
    let kinds = Vec::from_iter(kinds);
    let packed = kinds.par_iter().enumerate().map(|(number, kind)| match base {
        Some(base) => kind.pack_for(base),
        None => kind.pack(number as u8),
    });
    let packed = packed.collect::<io::Result<Vec<_>>>()?;

    let first_address = base.map_or(FIRST_ADDRESS, |base| base.next_address);
    for (kind, packed) in kinds.iter().zip(&packed) {
        let start = first_address + data.bytes.len() as u64;
        let addresses = packed.starts.iter().map(|&offset| start + offset as u64);
        let addresses = kind.hashes.iter().copied().zip(addresses);
        if kind.name == REFLECTION {
            let lines = addresses.map(|(hash, bundle)| (hash, BundleLine { bundle, number: 0 }));
            data.reflections.extend(lines);
        } else {
            data.code.extend(addresses);
        }
        data.bytes.extend(&packed.blobs);
    }
    // The dictionaries come last, which keeps the rows' addresses short.
    for (kind, packed) in kinds.iter().zip(&packed) {
        if let Some(dictionary) = &packed.dictionary {
            data.dictionaries.push((kind.name.into(), first_address + data.bytes.len() as u64));
            data.bytes.extend(dictionary);
        }
    }
    Ok(data)
}
