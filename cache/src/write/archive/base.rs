//! What a patch's base holds, and so what the patch can leave out.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use rayon::prelude::*;

use super::{Axis, Hash, Listed};
use crate::Error;
use crate::archive::Archive;
use crate::format::archive::{Line, Row};

pub struct Base<'a> {
    pub id: Hash,
    pub next_address: u64,
    /// What each is for, and its bytes. New ones would cost more than most patches hold.
    pub dictionaries: Vec<(&'a str, Vec<u8>)>,
    pub code: HashMap<Hash, u64>,
    pub reflections: HashMap<Hash, Line>,
    entries: BTreeMap<(&'a str, &'a str), Entry<'a>>,
}

struct Entry<'a> {
    axes: Vec<Axis<&'a str>>,
    targets: BTreeMap<&'a str, BTreeMap<u32, Row>>,
}

impl<'a> Base<'a> {
    pub fn read(archive: &'a Archive) -> Result<Self, Error> {
        archive.verify()?;
        let mut entries = BTreeMap::new();
        for names in archive.names() {
            let Some(stack) = archive.stack(names)? else { continue };
            let targets = stack.targets().map(|target| Ok((target, stack.rows(target)?)));
            let targets = targets.collect::<Result<_, Error>>()?;
            entries.insert(names, Entry { axes: stack.axes().to_vec(), targets });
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
            Ok(Vec::from_iter(lines.map(|(line, number)| (hash(line), Line { bundle, number }))))
        });
        let dictionaries = archive.layers[0].tables.dictionaries.iter();
        let dictionaries = dictionaries.map(|(kind, at)| Ok((&**kind, archive.dictionary(*at)?)));
        Ok(Self {
            id: archive.top().pages.id,
            next_address: archive.next_address(),
            dictionaries: dictionaries.collect::<Result<_, Error>>()?,
            code: HashMap::from_iter(code.collect::<Result<Vec<_>, Error>>()?),
            reflections: lines.collect::<Result<Vec<_>, Error>>()?.into_iter().flatten().collect(),
            entries,
        })
    }

    /// The records that turn this base into `listing`.
    pub fn difference<'b>(&'b self, mut listing: Vec<Listed<'b>>) -> Vec<Listed<'b>> {
        let kept: BTreeSet<_> = listing.iter().map(|listed| (listed.name, listed.entry)).collect();
        listing.retain_mut(|listed| self.trim(listed));
        let removed = self.entries.keys().filter(|names| !kept.contains(names));
        listing.extend(removed.map(|&(name, entry)| Listed {
            name,
            entry,
            axes: &[],
            inherits: false,
            targets: Vec::new(),
        }));
        listing
    }

    /// Drops the rows that the base has, and says whether the record still differs.
    fn trim<'b>(&'b self, listed: &mut Listed<'b>) -> bool {
        let same_axes = |old: &&Entry| {
            let same =
                |(old, new): (&Axis<&str>, &Axis)| old.name == new.name && old.values == new.values;
            old.axes.len() == listed.axes.len() && old.axes.iter().zip(listed.axes).all(same)
        };
        let Some(old) = self.entries.get(&(listed.name, listed.entry)).filter(same_axes) else {
            return true;
        };
        listed.inherits = true;
        for (target, rows) in &mut listed.targets {
            let Some(old) = old.targets.get(target) else { continue };
            let is_gone =
                |variant: &&u32| rows.binary_search_by_key(variant, |row| &row.0).is_err();
            let gone = Vec::from_iter(old.keys().filter(is_gone).map(|&it| (it, Row::Removed)));
            rows.retain(|(variant, row)| {
                let in_base = row.resolve(&self.code, &self.reflections);
                in_base.is_none_or(|row| old.get(variant) != Some(&row))
            });
            rows.extend(gone);
            rows.sort_by_key(|&(variant, _)| variant);
        }
        listed.targets.iter().any(|(_, rows)| !rows.is_empty())
            || !old.targets.keys().eq(listed.targets.iter().map(|(target, _)| target))
    }
}
