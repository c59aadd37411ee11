//! Makes an archive, or a patch for one. The same outputs always give the same bytes.

mod base;
mod blobs;
mod contents;
mod dictionary;
mod encoder;
mod file;
mod form;
mod kind;
mod siblings;
mod summary;
mod usage;

use std::collections::HashMap;
use std::io;

use self::base::Base;
pub use self::contents::Contents;
pub use self::file::seal;
pub use self::summary::Summary;
pub use self::usage::{OutputUsage, Stored, Usage};
use super::{Axis, EntryPoint, Hash, State};
use crate::Library;
pub use crate::format::archive::MAGIC;
use crate::format::archive::{BundleLine, Format, Row};
use crate::format::index::VariantNumber;
pub use crate::transform::Transform;

/// A finished file.
pub struct Packed {
    /// All its bytes.
    pub bytes: Vec<u8>,
    /// How many outputs it holds code for. A patch leaves out those that its base has.
    pub outputs: usize,
    /// How many distinct code blobs it stores.
    pub blobs: usize,
}

/// Gives the blob with a hash, or `None` if that is lost.
pub type Fetch<'a> = &'a (dyn Fn(&Hash) -> Option<Vec<u8>> + Sync);

/// An entry point's record before it is written. Its rows name blobs by hash, and not by address.
struct DraftRecord<'a> {
    name: &'a str,
    entry: &'a str,
    axes: &'a [Axis],
    inherits: bool,
    targets: Vec<(&'a str, Vec<(VariantNumber, HashedRow)>)>,
}

type HashedRow = Row<Hash, Hash>;

/// Packs `entries` into an archive, or into a patch for the archive `base` and its mounted patches.
pub fn pack(
    entries: &[EntryPoint<Hash>],
    fetch: Fetch,
    base: Option<&Library>,
) -> io::Result<Packed> {
    let mut drafts = entries.iter().map(DraftRecord::whole).collect::<io::Result<Vec<_>>>()?;
    let base = base.map(|library| Base::read(library.archive()?));
    let base = base.transpose().map_err(io::Error::other)?;
    drafts.retain(|draft| !draft.targets.is_empty());
    if let Some(base) = &base {
        drafts = base.difference(drafts);
    }
    drafts.sort_by_key(|draft| (draft.name, draft.entry));
    let format = base.as_ref().map_or(Format::Two, |base| base.format);
    let data = blobs::store(&drafts, fetch, base.as_ref(), format)?;
    Ok(Packed {
        outputs: drafts.iter().flat_map(DraftRecord::baked).count(),
        blobs: data.new_code,
        bytes: file::write(&drafts, data, base.as_ref().map(|base| base.id), format)?,
    })
}

impl HashedRow {
    /// The row with addresses in place of hashes, or `None` if one of its blobs has no address.
    fn resolve(self, codes: &HashMap<Hash, u64>, lines: &HashMap<Hash, BundleLine>) -> Option<Row> {
        Some(match self {
            Row::Baked { code, reflection } => {
                Row::Baked { code: *codes.get(&code)?, reflection: *lines.get(&reflection)? }
            }
            Row::Skipped => Row::Skipped,
            Row::Removed => Row::Removed,
        })
    }
}

impl<'a> DraftRecord<'a> {
    fn whole(EntryPoint { name, entry, axes, targets }: &'a EntryPoint<Hash>) -> io::Result<Self> {
        let row = |&(variant, state): &(VariantNumber, State<Hash>)| match state {
            State::Baked { code, reflection } => Ok((variant, Row::Baked { code, reflection })),
            State::Skipped => Ok((variant, Row::Skipped)),
            State::Outdated { .. } | State::Failed => {
                Err(io::Error::other(format!("{name} failed to bake")))
            }
        };
        let mut lists = Vec::new();
        for list in targets {
            let mut rows = list.variants.iter().map(row).collect::<io::Result<Vec<_>>>()?;
            rows.sort_by_key(|&(variant, _)| variant);
            lists.push((&*list.target, rows));
        }
        lists.sort_by_key(|&(target, _)| target);
        Ok(Self { name, entry, axes, inherits: false, targets: lists })
    }

    /// Each output's target, code and reflection.
    fn baked(&self) -> impl Iterator<Item = (&'a str, Hash, Hash)> {
        self.targets.iter().flat_map(|(target, rows)| {
            rows.iter().filter_map(|&(_, row)| match row {
                Row::Baked { code, reflection } => Some((*target, code, reflection)),
                Row::Skipped | Row::Removed => None,
            })
        })
    }
}
