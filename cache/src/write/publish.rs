//! Replacing the index, and reading back the one that is there.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use super::{Contents, EntryPoint, Hash, Lock, State, Store, TargetOutputs, disk};
use crate::format::index::{self, Index, Notes};
use crate::{Diagnostic, Error};

impl Store {
    /// Makes `entries` what games see. Each blob that they name must have passed
    /// [`has_blob`](Self::has_blob) or come from [`put_blob`](Self::put_blob).
    pub fn publish(&self, entries: Vec<EntryPoint<Hash>>) -> Result<(), Error> {
        self.publish_noted(entries, Notes::default())
    }

    /// As `publish`, with the bake's errors and what it left unbaked.
    pub fn publish_noted(&self, entries: Vec<EntryPoint<Hash>>, notes: Notes) -> Result<(), Error> {
        let mut contents = self.contents();
        let bake = contents.note_uses();
        contents.flush()?;

        let index = contents.index_of(entries, notes);
        let bytes = index.encode();
        contents.forget_old_work(bake, &index.blobs);

        let path = self.folder.join(index::FILE);
        match fs::read(&path) {
            Ok(current) if current == bytes => return Ok(()),
            Ok(current) if index::checked_sections(&current, &path).is_err() => {
                contents.damaged_pieces += 1
            }
            _ => {}
        }
        contents.packs.sync(&index.blobs)?;
        disk::replace(&path, &bytes)
    }

    /// Publishes `entries` before the bake ends, and says so, unless a blob that they name is unchecked.
    pub fn publish_meanwhile(
        &self,
        entries: Vec<EntryPoint<Hash>>,
        notes: Notes,
    ) -> Result<bool, Error> {
        let mut contents = self.contents();
        if !entries.iter().flat_map(EntryPoint::blobs).all(|hash| contents.is_checked(&hash)) {
            return Ok(false);
        }
        contents.flush()?;
        let index = contents.index_of(entries, notes);
        contents.packs.sync(&index.blobs)?;
        disk::replace(&self.folder.join(index::FILE), &index.encode()).map(|()| true)
    }

    /// Changes nothing but the errors of the index, if there is a sound one.
    pub fn replace_errors(lock: &Lock, errors: Vec<Diagnostic>) -> Result<(), Error> {
        let Some(mut index) = current(&lock.folder).filter(|index| index.notes.errors != errors)
        else {
            return Ok(());
        };
        index.notes.errors = errors;
        index.notes.partial.iter_mut().for_each(|partial| partial.causes.clear());
        disk::replace(&lock.folder.join(index::FILE), &index.encode())
    }

    /// What games see now, sorted by name and entry; nothing if the index is missing or damaged.
    pub fn published(&self) -> Vec<EntryPoint<Hash>> {
        let Some(Index { blobs, entries, .. }) = current(&self.folder) else { return Vec::new() };
        let mut hash = |number: u32| blobs[number as usize].hash;
        entries.into_iter().map(|entry| map_blobs(entry, &mut hash)).collect()
    }
}

impl Contents {
    fn index_of(&self, mut entries: Vec<EntryPoint<Hash>>, notes: Notes) -> Index {
        entries.sort_by(|a, b| (&a.name, &a.entry).cmp(&(&b.name, &b.entry)));
        let (mut blobs, mut numbers) = (Vec::new(), HashMap::new());
        let mut number = |hash: Hash| {
            *numbers.entry(hash).or_insert_with(|| {
                blobs.push(self.blobs[&hash].place);
                blobs.len() as u32 - 1
            })
        };
        let entries = entries.into_iter().map(|entry| map_blobs(entry, &mut number)).collect();
        Index { blobs, entries, notes }
    }
}

pub(super) fn current(folder: &Path) -> Option<Index> {
    let path = folder.join(index::FILE);
    Index::decode(&fs::read(&path).ok()?, &path).ok()
}

fn map_blobs<A, B>(entry: EntryPoint<A>, rename: &mut impl FnMut(A) -> B) -> EntryPoint<B> {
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
