//! What a patch's base holds, and so what the patch can leave out.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use rayon::prelude::*;

use super::{Axis, DraftRecord, Hash};
use crate::Error;
use crate::archive::Archive;
use crate::format::archive::{BundleLine, Format, Row};
use crate::format::index::VariantNumber;

pub struct Base<'a> {
    pub id: Hash,
    pub format: Format,
    pub next_address: u64,
    /// Each dictionary's kind and bytes. They are reused, as new ones would outweigh most patches.
    pub dictionaries: Vec<(&'a str, Vec<u8>)>,
    pub code: HashMap<Hash, u64>,
    pub reflections: HashMap<Hash, BundleLine>,
    entries: BTreeMap<(&'a str, &'a str), BaseEntryPoint<'a>>,
}

struct BaseEntryPoint<'a> {
    axes: Vec<Axis<&'a str>>,
    targets: BTreeMap<&'a str, BTreeMap<VariantNumber, Row>>,
}

impl<'a> Base<'a> {
    pub fn read(archive: &'a Archive) -> Result<Self, Error> {
        archive.verify()?;
        let mut entries = BTreeMap::new();
        for names in archive.names() {
            let Some(stack) = archive.stack(names)? else { continue };
            let targets = stack.targets().map(|target| Ok((target, stack.rows(target)?)));
            let targets = targets.collect::<Result<_, Error>>()?;
            entries.insert(names, BaseEntryPoint { axes: stack.axes().to_vec(), targets });
        }
        let rows = entries.values().flat_map(|it| it.targets.values()).flat_map(BTreeMap::values);
        let (code, bundles): (BTreeSet<u64>, BTreeSet<u64>) = rows
            .filter_map(|row| match row {
                Row::Baked { code, reflection } => Some((code, reflection.bundle)),
                Row::Skipped | Row::Removed => None,
            })
            .unzip();

        let hash = |bytes: &[u8]| Hash::from(blake3::hash(bytes));
        let code = code.into_par_iter().map(|address| Ok((hash(&archive.code(address)?), address)));
        let lines = bundles.into_par_iter().map(|bundle| {
            let bytes = archive.bundle(bundle)?;
            let lines = bytes.split(|&byte| byte == b'\n').zip(0..);
            Ok(Vec::from_iter(
                lines.map(|(line, number)| (hash(line), BundleLine { bundle, number })),
            ))
        });
        let dictionaries = archive.layers[0].tables.dictionaries.iter();
        let dictionaries = dictionaries.map(|(kind, at)| Ok((&**kind, archive.dictionary(*at)?)));
        Ok(Self {
            id: archive.top().pages.id,
            format: archive.top().pages.format,
            next_address: archive.next_address(),
            dictionaries: dictionaries.collect::<Result<_, Error>>()?,
            code: HashMap::from_iter(code.collect::<Result<Vec<_>, Error>>()?),
            reflections: lines.collect::<Result<Vec<_>, Error>>()?.into_iter().flatten().collect(),
            entries,
        })
    }

    /// The records that turn this base into `drafts`.
    pub fn difference<'b>(&'b self, mut drafts: Vec<DraftRecord<'b>>) -> Vec<DraftRecord<'b>> {
        let kept: BTreeSet<_> = drafts.iter().map(|draft| (draft.name, draft.entry)).collect();
        drafts.retain_mut(|draft| self.trim(draft));
        let removed = self.entries.keys().filter(|names| !kept.contains(names));
        drafts.extend(removed.map(|&(name, entry)| DraftRecord {
            name,
            entry,
            axes: &[],
            inherits: false,
            targets: Vec::new(),
        }));
        drafts
    }

    /// Drops the rows that the base has, and says whether the record still differs.
    fn trim<'b>(&'b self, draft: &mut DraftRecord<'b>) -> bool {
        let same_axes = |old: &&BaseEntryPoint| {
            let same =
                |(old, new): (&Axis<&str>, &Axis)| old.name == new.name && old.values == new.values;
            old.axes.len() == draft.axes.len() && old.axes.iter().zip(draft.axes).all(same)
        };
        let Some(old) = self.entries.get(&(draft.name, draft.entry)).filter(same_axes) else {
            return true;
        };
        draft.inherits = true;
        for (target, rows) in &mut draft.targets {
            let Some(old) = old.targets.get(target) else { continue };
            let is_gone = |variant: &&VariantNumber| {
                rows.binary_search_by_key(variant, |row| &row.0).is_err()
            };
            let gone = Vec::from_iter(old.keys().filter(is_gone).map(|&it| (it, Row::Removed)));
            rows.retain(|(variant, row)| {
                let in_base = row.resolve(&self.code, &self.reflections);
                in_base.is_none_or(|row| old.get(variant) != Some(&row))
            });
            rows.extend(gone);
            rows.sort_by_key(|&(variant, _)| variant);
        }
        draft.targets.iter().any(|(_, rows)| !rows.is_empty())
            || !old.targets.keys().eq(draft.targets.iter().map(|(target, _)| target))
    }
}
