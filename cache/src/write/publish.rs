//! Replacing the index, and reading back the one that is there.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use super::{Contents, EntryPoint, Hash, Lock, State, Store, TargetOutputs, disk};
use crate::format::index::{self, Index};
use crate::{Diagnostic, Error};

impl Store {
    /// Makes `entries` what games see. Each blob that they name must have passed
    /// [`has_blob`](Self::has_blob) or come from [`put_blob`](Self::put_blob).
    pub fn publish(&self, entries: Vec<EntryPoint<Hash>>) -> Result<(), Error> {
        self.publish_with_errors(entries, Vec::new())
    }

    /// As `publish`, with the errors that [`Library::poll`](crate::Library::poll) is to report.
    pub fn publish_with_errors(
        &self,
        entries: Vec<EntryPoint<Hash>>,
        errors: Vec<Diagnostic>,
    ) -> Result<(), Error> {
        let mut contents = self.contents();
        let bake = contents.note_uses();
        contents.flush()?;

        let index = contents.index_of(entries, errors);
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

    /// Publishes `entries` before the bake ends, unless a blob that they name is unchecked.
    pub fn publish_meanwhile(&self, entries: Vec<EntryPoint<Hash>>) -> Result<(), Error> {
        let mut contents = self.contents();
        if !entries.iter().flat_map(EntryPoint::blobs).all(|hash| contents.is_checked(&hash)) {
            return Ok(());
        }
        contents.flush()?;
        let index = contents.index_of(entries, Vec::new());
        contents.packs.sync(&index.blobs)?;
        disk::replace(&self.folder.join(index::FILE), &index.encode())
    }

    /// Changes nothing but the errors of the index, if there is a sound one.
    pub fn replace_errors(lock: &Lock, errors: Vec<Diagnostic>) -> Result<(), Error> {
        match current(&lock.folder).filter(|index| index.errors != errors) {
            Some(index) => {
                disk::replace(&lock.folder.join(index::FILE), &Index { errors, ..index }.encode())
            }
            None => Ok(()),
        }
    }

    /// What games see now, sorted by name and entry; nothing if the index is missing or damaged.
    pub fn published(&self) -> Vec<EntryPoint<Hash>> {
        let Some(Index { blobs, entries, .. }) = current(&self.folder) else { return Vec::new() };
        let mut hash = |number: u32| blobs[number as usize].hash;
        entries.into_iter().map(|entry| map_blobs(entry, &mut hash)).collect()
    }
}

impl Contents {
    fn index_of(&self, mut entries: Vec<EntryPoint<Hash>>, errors: Vec<Diagnostic>) -> Index {
        entries.sort_by(|a, b| (&a.name, &a.entry).cmp(&(&b.name, &b.entry)));
        let (mut blobs, mut numbers) = (Vec::new(), HashMap::new());
        let mut number = |hash: Hash| {
            *numbers.entry(hash).or_insert_with(|| {
                blobs.push(self.blobs[&hash].place);
                blobs.len() as u32 - 1
            })
        };
        let entries = entries.into_iter().map(|entry| map_blobs(entry, &mut number)).collect();
        Index { blobs, entries, errors }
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
