//! An open archive as the outputs that [`pack`](super::pack) takes.

use std::collections::{HashMap, HashSet};

use rayon::prelude::*;

use super::{Axis, EntryPoint, Hash, State};
use crate::archive::Archive;
use crate::format::archive::{BundleLine, Row};
use crate::write::TargetOutputs;
use crate::{Error, Library};

/// The code and reflections that look-ups can reach. What a patch replaced is not among them.
pub struct Contents<'a> {
    archive: &'a Archive,
    blobs: HashMap<Hash, (Place, u64)>,
}

#[derive(Clone, Copy, PartialEq, Eq, std::hash::Hash)]
enum Place {
    Code(u64),
    Reflection(u64, u64),
}

impl<'a> Contents<'a> {
    /// Also gives the entry points, as the mounted patches leave them. A cache folder is refused.
    pub fn of(library: &'a Library) -> Result<(Self, Vec<EntryPoint<Hash>>), Error> {
        let archive = library.archive()?;
        archive.verify()?;
        let (mut records, mut places) = (Vec::new(), HashSet::new());
        for names in archive.names() {
            let Some(stack) = archive.stack(names)? else { continue };
            let lists = stack.targets().map(|target| Ok((target, stack.rows(target)?)));
            let lists = lists.collect::<Result<Vec<_>, Error>>()?;
            let rows = lists.iter().flat_map(|(_, rows)| rows.values());
            places.extend(rows.filter_map(Place::of).flatten());
            records.push((names, stack.axes().to_vec(), lists));
        }
        let found = places.into_par_iter().map(|place| {
            let bytes = place.read(archive)?;
            Ok((place, (Hash::from(blake3::hash(&bytes)), bytes.len() as u64)))
        });
        let found = found.collect::<Result<HashMap<_, _>, Error>>()?;

        let state = |row: &Row| match Place::of(row).map(|places| places.map(|it| found[&it].0)) {
            Some([code, reflection]) => Some(State::Baked { code, reflection }),
            None => matches!(row, Row::Skipped).then_some(State::Skipped),
        };
        let mut entries = Vec::new();
        for ((name, entry), axes, lists) in records {
            let axes = axes.iter().map(|axis| Axis {
                name: axis.name.into(),
                values: axis.values.iter().map(|&value| value.into()).collect(),
            });
            let targets = lists.into_iter().map(|(target, rows)| TargetOutputs {
                target: target.into(),
                variants: rows.iter().filter_map(|(&at, row)| Some((at, state(row)?))).collect(),
            });
            let (axes, targets) = (axes.collect(), targets.collect());
            entries.push(EntryPoint { name: name.into(), entry: entry.into(), axes, targets });
        }
        let blobs = found.into_iter().map(|(place, (hash, size))| (hash, (place, size))).collect();
        Ok((Self { archive, blobs }, entries))
    }

    /// Unpacks the code or reflection that has this hash.
    pub fn blob(&self, hash: &Hash) -> Option<Vec<u8>> {
        self.blobs.get(hash)?.0.read(self.archive).ok()
    }

    /// Its size when unpacked.
    pub fn size(&self, hash: &Hash) -> Option<u64> {
        Some(self.blobs.get(hash)?.1)
    }
}

impl Place {
    fn of(row: &Row) -> Option<[Self; 2]> {
        let Row::Baked { code, reflection: BundleLine { bundle, number } } = *row else {
            return None;
        };
        Some([Self::Code(code), Self::Reflection(bundle, number)])
    }

    fn read(self, archive: &Archive) -> Result<Vec<u8>, Error> {
        match self {
            Self::Code(address) => Ok(archive.code(address)?.to_vec()),
            Self::Reflection(bundle, number) => {
                let text = archive.bundle(bundle)?;
                let line = text.split(|&byte| byte == b'\n').nth(number as usize);
                line.map(<[u8]>::to_vec).ok_or_else(|| archive.top().pages.damaged())
            }
        }
    }
}
