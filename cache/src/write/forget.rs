//! Bounds the memory of `bake watch`. Records that it made many saves ago are dropped from memory,
//! but stay on disk for the next bake that opens the folder.

use std::collections::HashSet;

use super::journal::LastUse;
use super::{Contents, Store};
use crate::Error;
use crate::format::blob::Blob;

/// An unused record stays in memory for at least this many bakes. Old ones are dropped this often.
const BAKES_IN_MEMORY: u64 = 50;

impl Contents {
    /// `published` are the blobs that the index of bake `number` names.
    pub(super) fn forget_old_work(&mut self, number: u64, published: &[Blob]) {
        if !number.is_multiple_of(BAKES_IN_MEMORY) {
            return;
        }
        let oldest = LastUse::Earlier(number.saturating_sub(BAKES_IN_MEMORY));
        let mut unnamed = HashSet::new();
        for (_, old) in self.records.extract_if(|_, info| info.is_own && info.last_use < oldest) {
            self.is_partial = true;
            unnamed.extend(old.record.blobs);
        }
        let named = self.records.values().flat_map(|info| &info.record.blobs);
        for hash in named.chain(published.iter().map(|blob| &blob.hash)) {
            unnamed.remove(hash);
        }
        self.blobs.retain(|hash, _| !unnamed.contains(hash));
    }
}

impl Store {
    /// Reads the journal again if `forget_old_work` has dropped records from memory.
    pub(super) fn recall(&self) -> Result<(), Error> {
        let mut contents = self.contents();
        if contents.is_partial {
            contents.flush()?;
            *contents = Contents::read(&self.folder)?;
        }
        Ok(())
    }
}
