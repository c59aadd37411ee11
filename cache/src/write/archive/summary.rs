//! What an archive or a patch says of itself, with no other file open.

use std::path::Path;

use crate::Error;
use crate::archive::Layer;
use crate::format::Hash;
use crate::format::archive::Row;
use crate::format::index::{VariantNumber, variant_count};

/// One archive or patch.
pub struct Summary(Layer);

impl Summary {
    /// Reads only the start of the file.
    pub fn open(path: &Path) -> Result<Self, Error> {
        Layer::map(path).map(Self)
    }

    /// The hash by which a patch names this file.
    pub fn id(&self) -> Hash {
        self.0.pages.id
    }

    /// The id of the file that a patch is made for. A whole archive has none.
    pub fn base(&self) -> Option<Hash> {
        self.0.tables.base
    }

    /// How many combinations an entry point's axes have, whichever of them the file holds.
    pub fn combinations(&self, name: &str, entry: &str) -> Option<VariantNumber> {
        variant_count(&self.0.record((name, entry))??.axes)
    }

    /// Each shader and entry point that the file mentions, and how many of its outputs the file
    /// holds. Every checksum is checked.
    pub fn entries(&self) -> Result<Vec<(&str, &str, usize)>, Error> {
        let Self(layer) = self;
        let counted = |number| {
            let record = layer.record(layer.names(number)?)??;
            let rows: u64 = record.targets.iter().map(|&(_, count)| u64::from(count)).sum();
            let mut count = 0;
            for row in record.first_row..record.first_row + rows {
                count += usize::from(matches!(layer.row(row)?.1, Row::Baked { .. }));
            }
            Some((record.name, record.entry, count))
        };
        let sound = layer.pages.read(layer.pages.body());
        let all = sound.and_then(|_| layer.record_numbers().map(counted).collect());
        all.ok_or_else(|| layer.pages.damaged())
    }
}
