//! A job's texts and results in a form that holds on any machine.
//!
//! Step 1 always runs where the sources are. Only step 2's keys depend on the machine, because they
//! cover the bytes of the DXC library. The team's keys cover `dxc`, a hash of its version, instead.

use std::collections::HashMap;

use bake_cache::Error;
use bake_cache::write::Hash;
use bake_translator::Outcome;
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::steps::{ChainStep, Goal, Hashes, Keys};
use super::{Chain, MayRun, Walk};
use crate::files::locked;
use crate::job::Job;
use crate::job::step::Text;

/// Texts beyond this many bytes are made again when they are needed.
const MOST_HELD: usize = 128 << 20;

/// Texts that were made ahead of their jobs, by step 1's key.
#[derive(Default)]
pub(super) struct HeldTexts {
    texts: HashMap<Hash, Outcome<(Hashes, ByteBuf)>>,
    size: usize,
}

/// The keys under which another machine may have a job's result.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Sought {
    /// The keys of steps 2 and 3 together.
    pub keys: Keys,
    /// A hash of the job's targets and their options.
    pub outputs: Hash,
}

/// The records of one job, after step 1.
#[derive(Serialize, Deserialize)]
pub struct Made {
    /// One of [`Sought::keys`].
    pub key: Hash,
    first: Kept,
    later: Vec<(Hash, Kept)>,
}

#[derive(Serialize, Deserialize)]
struct Kept {
    value: ByteBuf,
    blobs: Vec<Hash>,
}

pub type Blobs = HashMap<Hash, Vec<u8>>;

impl Made {
    pub fn blobs(&self) -> impl Iterator<Item = &Hash> {
        self.later.iter().map(|(_, kept)| kept).chain([&self.first]).flat_map(|kept| &kept.blobs)
    }
}

impl Chain<'_> {
    /// Whether the job would reach `goal`, or fail, without a compiler.
    pub fn has(&self, job: &Job, goal: Goal) -> bool {
        self.cached(job, goal).is_some()
    }

    /// Runs step 1 if need be. `None` if that fails.
    pub fn sought(&self, job: &Job, dxc: Hash) -> Result<Option<Sought>, Error> {
        if self.cached_text(job).is_none() {
            let text = self.preprocess(job)?;
            let held = &mut *locked(&self.held);
            held.size += text.value.as_ref().map_or(0, |(_, input)| input.len());
            if held.size <= MOST_HELD {
                held.texts.insert(job.preprocess_key(&self.records), text);
            }
        }
        Ok(self.cached_text(job).and_then(|text| Some(self.sought_for(job, text.value?, dxc))))
    }

    /// Step 1's product, for another machine.
    pub fn text(&self, job: &Job) -> Result<Option<Text>, Error> {
        let text = self.preprocess(job)?.value;
        Ok(text.map(|(hashes, input)| Text { code_hash: hashes.code, input }))
    }

    /// Takes step 1's product from the machine that has the sources.
    pub fn give_text(&self, job: &Job, text: Text) -> Result<(), Error> {
        let (key, hashes) = (job.preprocess_key(&self.records), Hashes::of_text(&text));
        let held = Outcome { value: Some((hashes, text.input)), diagnostics: Vec::new() };
        locked(&self.held).texts.insert(key, held);
        let record = Outcome { value: Some(hashes), diagnostics: Vec::new() };
        self.records.put_with_files(key, Vec::new(), &record)
    }

    pub(super) fn held_text(&self, job: &Job) -> Option<Outcome<(Hashes, ByteBuf)>> {
        let held = locked(&self.held);
        let texts = Some(&held.texts).filter(|texts| !texts.is_empty())?;
        texts.get(&job.preprocess_key(&self.records)).cloned()
    }

    /// `None` unless the cache has all of the job. A crash or a time-out leaves no record, and so
    /// never gets out.
    pub fn export(&self, job: &Job, goal: Goal, dxc: Hash) -> Option<(Sought, Made)> {
        let visited = |goal| {
            let mut walk = Walk::new(self, job, MayRun::Nothing);
            walk.to(goal).ok()?.map(|_| walk.visited)
        };
        let text = self.cached_text(job)?.value?;
        let mut keys: IndexSet<_> = visited(goal)?.into_iter().collect();
        // Another machine may need the interface to link, before it asks for any output.
        keys.extend(visited(Goal::Interface).into_iter().flatten());
        let store = self.records.store;
        let kept = |key: &Hash| {
            Some(Kept { value: store.record(key)?.into_vec().into(), blobs: store.blobs_of(key) })
        };
        let (sought, local) = (self.sought_for(job, text, dxc), keys.first()?);
        let key = sought.keys[self.first_keys(job, text).iter().position(|key| key == local)?];
        let mut first = kept(local)?;
        // Nothing after step 3 reads step 2's product.
        first.blobs.clear();
        let later = keys.iter().skip(1).filter_map(|key| Some((*key, kept(key)?))).collect();
        Some((sought, Made { key, first, later }))
    }

    /// Puts `made` in the cache, if it is this job's and `blobs` has all that it names.
    pub fn import(&self, job: &Job, made: &Made, blobs: &Blobs, dxc: Hash) -> Result<bool, Error> {
        let local_key = || {
            let text = self.cached_text(job)?.value?;
            let index =
                self.sought_for(job, text, dxc).keys.iter().position(|key| *key == made.key)?;
            made.blobs()
                .all(|hash| blobs.contains_key(hash))
                .then(|| self.first_keys(job, text)[index])
        };
        let Some(first) = local_key() else { return Ok(false) };
        let store = self.records.store;
        for hash in made.blobs().filter(|hash| !store.has_blob(hash)) {
            store.put_blob(&blobs[hash])?;
        }
        // Step 2's record is written last, so that a thread that finds it finds the rest.
        let later = made.later.iter().map(|(key, kept)| (*key, kept));
        for (key, kept) in later.chain([(first, &made.first)]) {
            store.put_record(key, kept.value.to_vec(), &kept.blobs)?;
        }
        Ok(true)
    }

    pub fn blob(&self, hash: &Hash) -> Option<Vec<u8>> {
        self.records.store.blob(hash)
    }

    fn sought_for(&self, job: &Job, text: Hashes, dxc: Hash) -> Sought {
        let keys = self.first_keys(&job.portable(dxc), text);
        let keys = keys.map(|key| self.records.key("team", (key, &job.optimise)));
        Sought { keys, outputs: self.records.key("team outputs", &job.emits) }
    }

    fn first_keys(&self, job: &Job, text: Hashes) -> Keys {
        ChainStep::Compile.keys(job, text, &self.records)
    }
}
