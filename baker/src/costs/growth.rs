//! What has changed since an older archive.

use std::collections::{HashMap, HashSet};

use bake_cache::write::Hash;
use bake_cache::write::archive::{OutputUsage, Usage};
use bake_cache::{Error, Library, Output, Target};
use indexmap::IndexMap;

use super::gpu::Measured;
use super::ledger::{Entry, Ledger, Variant};

/// The outputs of the old archive.
pub struct Old<'a> {
    library: &'a Library,
    pub bytes: u64,
    variants: IndexMap<VariantName<'a>, OldVariant>,
    /// An output that has each distinct SPIR-V module.
    pub modules: HashMap<Hash, Output<'a>>,
}

type VariantName<'a> = (&'a str, &'a str, Vec<(&'a str, &'a str)>);

#[derive(Default)]
struct OldVariant {
    codes: Vec<(Target, Hash)>,
    size: u64,
}

impl<'a> Old<'a> {
    /// With `targets`, which `--target` gives, the others are passed over.
    pub fn read(library: &'a Library, targets: &[Target]) -> Result<Self, Error> {
        let (usage, mut hashes) = (Usage::of(library)?, HashMap::new());
        let (mut variants, mut modules) = (IndexMap::<_, OldVariant>::new(), HashMap::new());
        for OutputUsage { output, code, .. } in usage.outputs {
            let Output { name, entry, ref variant, target, .. } = output;
            if !targets.is_empty() && !targets.contains(&target) {
                continue;
            }
            let hash = match hashes.get(&code.id) {
                Some(&hash) => hash,
                None => library.find(name, entry, variant, target)?.hash(),
            };
            hashes.insert(code.id, hash);
            let old = variants.entry((name, entry, variant.clone())).or_default();
            old.codes.push((target, hash));
            old.size += code.size;
            modules.extend((target == Target::Spirv).then_some((hash, output)));
        }
        Ok(Self { library, bytes: usage.total, variants, modules })
    }

    pub fn module(&self, hash: &Hash) -> Option<Vec<u8>> {
        let Output { name, entry, variant, target, .. } = self.modules.get(hash)?;
        Some(self.library.find(name, entry, variant, *target).ok()?.code().into())
    }

    /// An old variant's heir has the same values, and the first value of any new axis. A variant
    /// that is not used would not be shipped, so it is not added, and it is no heir.
    pub fn compare(&self, ledger: &mut Ledger, measured: Option<&Measured>) {
        let (mut indices, mut heirs) = (ledger.indices(), HashSet::new());
        for variant in ledger.entries.iter_mut().flat_map(|entry| &mut entry.variants) {
            if !variant.unused {
                (variant.change, variant.code_growth) = (Some("added"), Some(variant.code as i64));
            }
        }
        for (&(name, entry, ref values), old) in &self.variants {
            let at = *indices.entry((name.into(), entry.into())).or_insert_with(|| {
                let (name, entry) = (name.into(), entry.into());
                ledger.entries.push(Entry { name, entry, ..Entry::default() });
                ledger.entries.len() - 1
            });
            let entry = &mut ledger.entries[at];
            let heir = entry.number(values).and_then(|number| entry.variant(number));
            match heir.filter(|heir| !heir.unused && heirs.insert((at, heir.number))) {
                Some(heir) => old.compare(heir, measured),
                None => {
                    let removed = entry.removed.get_or_insert_default();
                    removed.variants += 1;
                    removed.code += old.size;
                }
            }
        }
    }
}

impl OldVariant {
    fn compare(&self, heir: &mut Variant, measured: Option<&Measured>) {
        let is_same = heir.outputs.len() == self.codes.len()
            && heir.outputs.iter().all(|&(target, [code, _])| self.codes.contains(&(target, code)));
        heir.change = (!is_same).then_some("changed");
        heir.code_growth = (!is_same).then_some(heir.code as i64 - self.size as i64);
        let registers = heir.gpu.and_then(|figures| figures.registers);
        let both = registers.zip(measured.and_then(|measured| self.registers(measured)));
        heir.register_growth = both.map(|(new, old)| new as i64 - old as i64);
    }

    fn registers(&self, measured: &Measured) -> Option<u64> {
        let (_, hash) = self.codes.iter().find(|(target, _)| *target == Target::Spirv)?;
        measured.figures.get(hash)?.as_ref().ok()?.registers
    }
}
