//! The steps' results in the cache, by key.

use std::collections::{HashMap, HashSet};
use std::sync::{Condvar, Mutex, PoisonError};

use bake_cache::Error;
use bake_cache::write::{Hash, Store};
use bake_translator::Outcome;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::files::{FileState, Manifest, Snapshot, locked};

/// One round's view of the records.
pub struct Records<'a> {
    pub store: &'a Store,
    pub snapshot: &'a Snapshot,
    /// A hasher that has taken in bake's identity.
    keys: blake3::Hasher,
    /// Whether each manifest still holds. A shader's variants mostly share one.
    manifests: Mutex<HashMap<Hash, bool>>,
    locked_keys: Mutex<HashSet<Hash>>,
    released: Condvar,
}

/// While this guard lives, no other thread works on its key.
pub struct KeyLock<'a> {
    records: &'a Records<'a>,
    key: Hash,
}

impl<'a> Records<'a> {
    pub fn new(store: &'a Store, snapshot: &'a Snapshot) -> Self {
        Self::of_build(super::records_identity(), store, snapshot)
    }

    fn of_build(identity: &str, store: &'a Store, snapshot: &'a Snapshot) -> Self {
        Self {
            store,
            snapshot,
            keys: blake3::Hasher::new_keyed(blake3::hash(identity.as_bytes()).as_bytes()),
            manifests: Mutex::default(),
            locked_keys: Mutex::default(),
            released: Condvar::new(),
        }
    }

    /// Everything that decides a result goes through here, serialised whole, so that a new option
    /// cannot be left out.
    pub fn key(&self, step: &str, inputs: impl Serialize) -> Hash {
        self.keys.clone().update(&encode(&(step, inputs))).finalize().into()
    }

    pub fn get<T: DeserializeOwned>(&self, key: &Hash) -> Option<T> {
        postcard::from_bytes(&self.store.record(key)?).ok()
    }

    /// `blobs` are those that `value` names.
    pub fn put(&self, key: Hash, value: &impl Serialize, blobs: &[Hash]) -> Result<(), Error> {
        self.store.put_record(key, encode(value), blobs)
    }

    /// The outcome of a step that reads files, if they are all as they were then.
    pub fn get_with_files<T: DeserializeOwned>(&self, key: &Hash) -> Option<Outcome<T>> {
        let (manifest, outcome): (Hash, _) = self.get(key)?;
        let known = locked(&self.manifests).get(&manifest).copied();
        let holds = known.unwrap_or_else(|| {
            let holds = self.get::<Manifest>(&manifest).is_some_and(|files| {
                files.iter().all(|(path, state)| self.snapshot.state(path) == *state)
            });
            locked(&self.manifests).insert(manifest, holds);
            holds
        });
        holds.then_some(outcome)
    }

    /// Failures are not kept: their cause may be the machine, such as a DXC that does not load.
    pub fn put_with_files<T: Serialize>(
        &self,
        key: Hash,
        mut reads: Manifest,
        outcome: &Outcome<T>,
    ) -> Result<(), Error> {
        reads.sort_by(|a, b| a.0.cmp(&b.0));
        reads.dedup();
        reads.iter().for_each(|(path, state)| self.snapshot.note(path, *state));
        if outcome.value.is_none() || reads.iter().any(|(_, state)| *state == FileState::Unreadable)
        {
            return Ok(());
        }
        let manifest = self.key("manifest", &reads);
        self.put(manifest, &reads, &[])?;
        self.put(key, &(manifest, outcome), &[])
    }

    pub fn is_locked(&self, key: &Hash) -> bool {
        locked(&self.locked_keys).contains(key)
    }

    /// Waits for any thread that is working on `key`, whose result is then in the cache.
    pub fn lock(&self, key: Hash) -> KeyLock<'_> {
        let waited =
            self.released.wait_while(locked(&self.locked_keys), |keys| keys.contains(&key));
        waited.unwrap_or_else(PoisonError::into_inner).insert(key);
        KeyLock { records: self, key }
    }
}

impl Drop for KeyLock<'_> {
    fn drop(&mut self) {
        locked(&self.records.locked_keys).remove(&self.key);
        self.records.released.notify_all();
    }
}

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("plain data serialises")
}

#[cfg(test)]
mod tests {
    use bake_cache::write::Lock;

    use super::*;

    #[test]
    fn another_build_of_bake_misses_and_the_first_still_hits() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&Lock::take(folder.path(), || {}).unwrap(), None).unwrap();
        let snapshot = Snapshot::new(folder.path().into());
        let this = Records::new(&store, &snapshot);
        let other = Records::of_build("another", &store, &snapshot);
        this.put(this.key("step", 1), &"result", &[]).unwrap();
        let found = |records: &Records| records.get::<String>(&records.key("step", 1));
        assert_eq!([found(&other), found(&this)], [None, Some("result".into())]);
    }
}
