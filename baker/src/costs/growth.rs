//! What has changed since an older archive.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::error::Error;

use bake_cache::write::archive::{self, Contents};
use bake_cache::write::{EntryPoint, Hash, VariantNumber, named_choices};
use bake_cache::{Library, Target};

use super::gpu::Measured;
use super::ledger::{Entry, Ledger, Variant};
use super::shipping::Shipment;

/// The outputs of the old archive that can be compared with the new ones.
pub struct Old<'a> {
    pub contents: Contents<'a>,
    entries: Vec<EntryPoint<Hash>>,
    /// The targets that both the old archive and this bake have.
    pub targets: BTreeSet<Target>,
}

#[derive(Default)]
struct OldVariant {
    outputs: Vec<(Target, [Hash; 2])>,
    size: u64,
}

fn targets_of(entries: &[EntryPoint<Hash>]) -> BTreeSet<Target> {
    entries.iter().flat_map(|entry| &entry.targets).flat_map(|list| list.target.parse()).collect()
}

fn keep_targets(entries: &mut [EntryPoint<Hash>], targets: &BTreeSet<Target>) {
    for entry in entries {
        entry.targets.retain(|list| list.target.parse().is_ok_and(|it| targets.contains(&it)));
    }
}

impl<'a> Old<'a> {
    pub fn read(library: &'a Library, new: &Shipment) -> Result<Self, bake_cache::Error> {
        let (contents, mut entries) = new.session.threads.install(|| Contents::of(library))?;
        let targets = &targets_of(&entries) & &targets_of(&new.entries);
        keep_targets(&mut entries, &targets);
        Ok(Self { contents, entries, targets })
    }

    /// Leaves out the variants that the project still has, and did not bake. `ledger` is of `new`.
    pub fn pass_over_unbaked(&mut self, new: &Shipment, ledger: &Ledger) {
        let indices = ledger.indices();
        for EntryPoint { name, entry, axes, targets } in &mut self.entries {
            let at = indices.get(&(name.clone(), entry.clone()));
            let Some(&at) = at.filter(|&&at| ledger.entries[at].partial) else { continue };
            let rows = new.entries[at].targets.iter().flat_map(|list| &list.variants);
            let baked = HashSet::<_>::from_iter(rows.map(|&(number, _)| number));
            let space = &new.blocks[at].1.variants.space;
            for list in targets {
                list.variants.retain(|&(number, _)| {
                    let heir = ledger.entries[at].number(&named_choices(axes, number));
                    heir.is_none_or(|heir| baked.contains(&heir) || !space.keeps(heir))
                });
            }
        }
    }

    /// The sizes of an archive of the old outputs, and of one of the new. The old files would not
    /// do, since they may hold other targets and what patches replaced. `new` packs into `bytes`.
    pub fn sizes(&self, new: &Shipment, bytes: u64) -> Result<[u64; 2], Box<dyn Error>> {
        let old = || archive::pack(&self.entries, &|hash| self.contents.blob(hash), None);
        let old = new.session.threads.install(old)?.bytes.len() as u64;
        if targets_of(&new.entries) == self.targets {
            return Ok([old, bytes]);
        }
        let mut shared = Shipment { entries: new.entries.clone(), ..*new };
        keep_targets(&mut shared.entries, &self.targets);
        Ok([old, shared.pack(None)?.bytes.len() as u64])
    }

    /// The hashes of its SPIR-V.
    pub fn modules(&self) -> impl Iterator<Item = Hash> {
        let lists = self.entries.iter().flat_map(|entry| &entry.targets);
        let lists = lists.filter(|list| list.target == Target::Spirv.name());
        lists.flat_map(|list| &list.variants).filter_map(|(_, state)| Some(state.blobs()?[0]))
    }

    fn variants(&self, entry: &EntryPoint<Hash>) -> BTreeMap<VariantNumber, OldVariant> {
        let mut variants = BTreeMap::<_, OldVariant>::new();
        for list in &entry.targets {
            let target = list.target.parse().expect("only known targets were kept");
            for (number, state) in &list.variants {
                let Some(hashes @ [code, _]) = state.blobs() else { continue };
                let old = variants.entry(*number).or_default();
                old.outputs.push((target, hashes));
                old.size += self.contents.size(&code).unwrap_or_default();
            }
        }
        variants
    }

    /// The size of a new variant's code on the shared targets, or `None` if it has none there.
    fn size_of(&self, variant: &Variant) -> Option<i64> {
        let shared = variant.sizes.iter().filter(|(target, _)| self.targets.contains(target));
        shared.map(|&(_, size)| size as i64).reduce(|sum, size| sum + size)
    }

    /// An old variant's heir has the same values, and the first value of any new axis. A variant
    /// that is not used would not be shipped, so it is not added, and it is no heir.
    pub fn compare(&self, ledger: &mut Ledger, measured: Option<&Measured>) {
        let (indices, mut heirs) = (ledger.indices(), HashSet::new());
        for variant in ledger.entries.iter_mut().flat_map(|entry| &mut entry.variants) {
            variant.code_growth = self.size_of(variant).filter(|_| !variant.unused);
            variant.change = variant.code_growth.map(|_| "added");
        }
        for old_entry @ EntryPoint { name, entry, axes, .. } in &self.entries {
            let variants = self.variants(old_entry);
            if variants.is_empty() {
                continue;
            }
            let at = indices.get(&(name.clone(), entry.clone())).copied().unwrap_or_else(|| {
                let (name, entry) = (name.clone(), entry.clone());
                ledger.entries.push(Entry { name, entry, ..Entry::default() });
                ledger.entries.len() - 1
            });
            let entry = &mut ledger.entries[at];
            for (number, old) in variants {
                let heir = entry.number(&named_choices(axes, number));
                let heir = heir.and_then(|number| entry.variant(number));
                match heir.filter(|heir| heir.change.is_some() && heirs.insert((at, heir.number))) {
                    Some(heir) => self.compare_heir(&old, heir, measured),
                    None => {
                        let removed = entry.removed.get_or_insert_default();
                        removed.variants += 1;
                        removed.code += old.size;
                    }
                }
            }
        }
    }

    fn compare_heir(&self, old: &OldVariant, heir: &mut Variant, measured: Option<&Measured>) {
        let mut shared = heir.outputs.iter().filter(|(target, _)| self.targets.contains(target));
        let is_same = shared.clone().count() == old.outputs.len()
            && shared.all(|output| old.outputs.contains(output));
        heir.change = (!is_same).then_some("changed");
        heir.code_growth = self.size_of(heir).filter(|_| !is_same).map(|it| it - old.size as i64);
        let registers = heir.gpu.and_then(|figures| figures.registers);
        let both = registers.zip(measured.and_then(|measured| old.registers(measured)));
        heir.register_growth = both.map(|(new, old)| new as i64 - old as i64);
    }
}

impl OldVariant {
    fn registers(&self, measured: &Measured) -> Option<u64> {
        let (_, [hash, _]) = self.outputs.iter().find(|(target, _)| *target == Target::Spirv)?;
        measured.figures.get(hash)?.as_ref().ok()?.registers
    }
}
