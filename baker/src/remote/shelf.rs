//! Which bundle holds which job.
//!
//! An action cache answers for one key at a time, so a key for each job would cost a request for
//! each job. Jobs are spread over a few shelves by name instead, and a shelf's listing names the
//! bundles that hold any version of them. A listing is only a guide: a bundle has the whole keys.

use std::collections::HashMap;

use bake_cache::write::{Hash, VariantNumber};
use serde::{Deserialize, Serialize};

use super::Owner;
use super::blob::Digest;
use crate::job::{Job, encode};

/// Every name in the team's cache holds this, so that bake never reads another format.
pub const FORMAT: &str = "bake-1";

const SHELVES: u8 = 16;
/// A shader with more variants than this has further shelves.
const VARIANTS: VariantNumber = 1024;

/// A listing keeps this many versions of a job, and this many entries in all.
const MOST_VERSIONS: usize = 64;
const MOST_ENTRIES: usize = 1 << 19;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Shelf(u8, VariantNumber);

impl Shelf {
    pub fn of((unit, variant): Owner) -> Self {
        Self(blake3::hash(unit.shader.name.as_bytes()).as_bytes()[0] % SHELVES, variant / VARIANTS)
    }

    pub fn name(self) -> String {
        format!("{}-{}", self.0, self.1)
    }
}

pub type NameTag = [u8; 4];
pub type KeyTag = [u8; 8];

pub fn tag<const N: usize>(hash: &Hash) -> [u8; N] {
    std::array::from_fn(|at| hash[at])
}

pub fn name_tag((unit, variant): Owner, job: &Job) -> NameTag {
    tag(blake3::hash(&encode(&unit.job_name(variant, job))).as_bytes())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Entry {
    pub name: NameTag,
    pub key: KeyTag,
    pub outputs: [u8; 4],
}

/// One bundle's jobs on one shelf.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Listed {
    pub bundle: Digest,
    /// In seconds since 1970.
    pub written: u64,
    pub entries: Vec<Entry>,
}

/// The newest comes first.
pub type Listing = Vec<Listed>;

/// Joins listings, without repeats and without each job's oldest versions.
pub fn merge(mut all: Listing) -> Listing {
    all.sort_by_key(|listed| std::cmp::Reverse(listed.written));
    let (mut versions, mut count) = (HashMap::<NameTag, Vec<Entry>>::new(), 0);
    for listed in &mut all {
        listed.entries.retain(|entry| {
            let newer = versions.entry(entry.name).or_default();
            let is_kept =
                count < MOST_ENTRIES && newer.len() < MOST_VERSIONS && !newer.contains(entry);
            if is_kept {
                newer.push(*entry);
                count += 1;
            }
            is_kept
        });
    }
    all.retain(|listed| !listed.entries.is_empty());
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_that_changes_often_pushes_out_only_its_own_old_versions() {
        let entry =
            |name, key: u64| Entry { name: [name; 4], key: key.to_le_bytes(), outputs: [0; 4] };
        let listed = |written: u64, entries| Listed {
            bundle: Digest::of(&written.to_le_bytes()),
            written,
            entries,
        };
        let mut all = vec![listed(0, vec![entry(1, 0), entry(2, 0)])];
        all.extend((1..100).map(|version| listed(version, vec![entry(1, version)])));
        let merged = merge([all.clone(), all].concat());
        let newest = (36..100).rev().map(|version| listed(version, vec![entry(1, version)]));
        assert_eq!(merged, Vec::from_iter(newest.chain([listed(0, vec![entry(2, 0)])])));
    }
}
