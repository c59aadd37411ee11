//! What `bake pack` ships, which `bake report` must see in just the same way.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use bake_cache::Library;
use bake_cache::write::archive::{self, Packed};
use bake_cache::write::{EntryPoint, Hash};
use bake_interface::Stage;

use crate::config::Block;
use crate::session::{Round, Session};

/// The outputs for one archive.
pub struct Shipment<'a> {
    pub session: &'a Session,
    pub entries: Vec<EntryPoint<Hash>>,
    /// The stage and the block of each of `entries`.
    pub blocks: &'a [(Stage, Arc<Block>)],
}

impl<'a> Shipment<'a> {
    pub fn whole(session: &'a Session, round: &'a Round) -> Self {
        Self { session, entries: round.entries.clone(), blocks: &round.blocks }
    }

    /// If there are logs, this drops the variants that none of them names.
    pub fn used(mut self) -> Self {
        let used = &self.session.options.demand.used;
        let all = self.entries.iter_mut().zip(self.blocks).filter(|_| !used.logs.is_empty());
        for (entry, (_, block)) in all {
            let named = used.named(&entry.name, Some(&entry.entry), &block.variants.space);
            let named = named.unwrap_or_default().variants;
            for list in &mut entry.targets {
                list.variants.retain(|(variant, _)| named.contains(variant));
            }
        }
        self
    }

    pub fn pack(&self, base: Option<&Library>) -> io::Result<Packed> {
        let (store, entries) = (self.session.store(), &self.entries);
        self.session.threads.install(|| archive::pack(entries, &|hash| store.blob(hash), base))
    }
}

/// The archive that `--base` names, with its patches.
pub fn open_base(bases: &[PathBuf]) -> Result<Option<Library>, String> {
    let [first, patches @ ..] = bases else { return Ok(None) };
    if !first.is_file() {
        return Err(format!("there is no archive {} to be the base", first.display()));
    }
    let mount = || {
        let mut library = Library::open(first)?;
        patches.iter().try_for_each(|patch| library.mount(patch))?;
        library.verify().map(|()| Some(library))
    };
    mount().map_err(|error| error.to_string())
}
