//! Replacing the index, and reading back the one that is there.

use std::collections::HashMap;
use std::fs;

use super::{EntryPoint, Hash, State, Store, TargetOutputs, disk};
use crate::Error;
use crate::format::index::{self, Index};

impl Store {
    /// Makes `entries` what games see. Each blob that they name must have passed
    /// [`has_blob`](Self::has_blob) or come from [`put_blob`](Self::put_blob).
    pub fn publish(&self, entries: Vec<EntryPoint<Hash>>) -> Result<(), Error> {
        let mut contents = self.contents();
        contents.note_uses();
        contents.flush()?;

        let mut entries = entries;
        entries.sort_by(|a, b| (&a.name, &a.entry).cmp(&(&b.name, &b.entry)));
        let (mut blobs, mut numbers) = (Vec::new(), HashMap::new());
        let mut number = |hash: Hash| {
            *numbers.entry(hash).or_insert_with(|| {
                blobs.push(contents.blobs[&hash].place);
                blobs.len() as u32 - 1
            })
        };
        let entries = entries.into_iter().map(|entry| rename_blobs(entry, &mut number)).collect();
        let index = Index { blobs, entries };
        let bytes = index.encode();

        let path = self.folder.join(index::FILE);
        match fs::read(&path) {
            Ok(current) if current == bytes => return Ok(()),
            Ok(current) if !index::is_whole(&current) => contents.damaged_pieces += 1,
            _ => {}
        }
        contents.packs.sync(&index.blobs)?;
        disk::replace(&path, &bytes)
    }

    /// What games see now, sorted by name and entry; nothing if the index is missing or damaged.
    pub fn published(&self) -> Vec<EntryPoint<Hash>> {
        let path = self.folder.join(index::FILE);
        let index = fs::read(&path).ok().and_then(|bytes| Index::decode(&bytes, &path).ok());
        let Some(Index { blobs, entries }) = index else { return Vec::new() };
        let mut hash = |number: u32| blobs[number as usize].hash;
        entries.into_iter().map(|entry| rename_blobs(entry, &mut hash)).collect()
    }
}

fn rename_blobs<A, B>(entry: EntryPoint<A>, rename: &mut impl FnMut(A) -> B) -> EntryPoint<B> {
    let mut renamed = |state| match state {
        State::Baked { code, reflection } => {
            State::Baked { code: rename(code), reflection: rename(reflection) }
        }
        State::Outdated { code, reflection } => {
            State::Outdated { code: rename(code), reflection: rename(reflection) }
        }
        State::Failed => State::Failed,
        State::Skipped => State::Skipped,
    };
    let EntryPoint { name, entry, axes, targets } = entry;
    let targets = targets.into_iter().map(|TargetOutputs { target, variants }| TargetOutputs {
        target,
        variants: variants.into_iter().map(|(variant, state)| (variant, renamed(state))).collect(),
    });
    EntryPoint { name, entry, axes, targets: targets.collect() }
}
