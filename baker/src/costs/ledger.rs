//! Each variant that has code, and what it costs. These fields are the JSON that tools and the page read.
//!
//! Outputs share work and bytes, and each is counted once. Entry points that share something split
//! it evenly. Within an entry point its first variant pays, so the others show what they add.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use bake_cache::write::archive::{OutputUsage, Usage};
use bake_cache::write::{Axis, EntryPoint, Hash, VariantNumber, choices, variant_number};
use bake_cache::{Error, Library};
use bake_gpu::Figures;
use bake_interface::{Stage, Target};
use serde::Serialize;

use super::gpu::Measured;
use super::idle::changes_nothing;
use super::shipping::Shipment;
use crate::report::label;

/// Its entry points are in the order of the shipment's.
#[derive(Default, Serialize)]
pub struct Ledger {
    pub outputs: usize,
    /// The size of the archive, and what each target's code and reflection take of it.
    pub bytes: u64,
    pub target_bytes: BTreeMap<Target, u64>,
    pub entries: Vec<Entry>,
}

#[derive(Default, Serialize)]
pub struct Entry {
    pub name: String,
    pub entry: String,
    /// `None` if only the base has it.
    pub stage: Option<Stage>,
    pub axes: Vec<Axis>,
    pub idle_axes: Vec<String>,
    /// Whether only some of its variants were baked.
    pub partial: bool,
    /// In the order of their numbers.
    pub variants: Vec<Variant>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub removed: Option<Removed>,
}

/// The variants that only the base has.
#[derive(Default, Serialize)]
pub struct Removed {
    pub variants: usize,
    pub code: u64,
}

#[derive(Default, Serialize)]
pub struct Variant {
    #[serde(skip)]
    pub number: VariantNumber,
    /// The hashes of each target's code and reflection.
    #[serde(skip)]
    pub outputs: Vec<(Target, [Hash; 2])>,
    /// The size of each target's code when unpacked.
    #[serde(skip)]
    pub sizes: Vec<(Target, u64)>,
    pub choices: Vec<usize>,
    pub seconds: f32,
    pub bytes: u64,
    /// The size of its code when unpacked, on all targets.
    pub code: u64,
    /// Whether an earlier variant has the same code on every target.
    #[serde(skip_serializing_if = "is_false")]
    pub duplicate: bool,
    #[serde(skip_serializing_if = "is_false")]
    pub unused: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu: Option<Figures>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu_error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code_growth: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub register_growth: Option<i64>,
}

fn is_false(flag: &bool) -> bool {
    !flag
}

/// An amount that a variant needs. `key` is the same for all that need the very same thing.
pub struct Claim<K> {
    /// An index into the entry points.
    pub entry: usize,
    pub variant: VariantNumber,
    pub key: K,
    pub amount: u64,
}

impl Ledger {
    pub fn of(shipment: &Shipment) -> Self {
        let entries = shipment.entries.iter().zip(shipment.blocks);
        let entries = Vec::from_iter(entries.map(|(entry, &(stage, _))| Entry::of(entry, stage)));
        let outputs = entries.iter().flat_map(|it| &it.variants).map(|it| it.outputs.len()).sum();
        Self { outputs, entries, ..Self::default() }
    }

    pub fn indices(&self) -> HashMap<(String, String), usize> {
        self.entries.iter().map(|it| (it.name.clone(), it.entry.clone())).zip(0..).collect()
    }

    /// `archive` holds just these outputs.
    pub fn add_bytes(&mut self, archive: Vec<u8>) -> Result<(), Error> {
        let library = Library::from_bytes(archive)?;
        let (usage, indices) = (Usage::of(&library)?, self.indices());
        let (mut claims, mut seen) = (Vec::new(), HashSet::new());
        for OutputUsage { output, code, reflection } in usage.outputs {
            let entry = indices[&(output.name.into(), output.entry.into())];
            let variant = self.entries[entry].number(&output.variant).expect("it was packed");
            if let Some(variant) = self.entries[entry].variant(variant) {
                variant.code += code.size;
                variant.sizes.push((output.target, code.size));
            }
            for (is_code, stored) in [(true, code), (false, reflection)] {
                let (key, amount) = ((is_code, stored.id), stored.bytes);
                claims.push(Claim { entry, variant, key, amount });
                if seen.insert(key) {
                    *self.target_bytes.entry(output.target).or_default() += amount;
                }
            }
        }
        self.bytes = usage.total;
        self.share(claims, |variant, bytes| variant.bytes += bytes);
        Ok(())
    }

    /// The amounts are nanoseconds.
    pub fn add_times<K: Copy + Eq + std::hash::Hash>(&mut self, claims: Vec<Claim<K>>) {
        self.share(claims, |variant, time| variant.seconds += time as f32 / 1e9);
    }

    fn share<K: Copy + Eq + std::hash::Hash>(
        &mut self,
        mut claims: Vec<Claim<K>>,
        charge: impl Fn(&mut Variant, u64),
    ) {
        claims.sort_by_key(|claim| (claim.entry, claim.variant));
        let mut seen = HashSet::new();
        claims.retain(|claim| seen.insert((claim.entry, claim.key)));
        // For each key, how many have yet to pay, and how much.
        let mut owed = HashMap::<K, (u64, u64)>::new();
        claims.iter().for_each(|claim| owed.entry(claim.key).or_insert((0, claim.amount)).0 += 1);
        for Claim { entry, variant, key, .. } in claims {
            let (payers, left) = owed.get_mut(&key).expect("it was counted");
            let part = *left / *payers;
            (*payers, *left) = (*payers - 1, *left - part);
            self.entries[entry].variant(variant).into_iter().for_each(|it| charge(it, part));
        }
    }

    pub fn add_figures(&mut self, measured: &Measured) {
        for variant in self.entries.iter_mut().flat_map(|entry| &mut entry.variants) {
            match variant.spirv().map(|hash| measured.figures.get(&hash)) {
                Some(Some(Ok(figures))) => variant.gpu = Some(*figures),
                Some(Some(Err(fault))) => variant.gpu_error = Some(fault.clone()),
                Some(None) => {}
                None => variant.gpu_error = Some("it has no SPIR-V among its targets".into()),
            }
        }
    }
}

impl Entry {
    fn of(EntryPoint { name, entry, axes, targets }: &EntryPoint<Hash>, stage: Stage) -> Self {
        let mut outputs = BTreeMap::<_, Vec<_>>::new();
        for list in targets {
            let target = list.target.parse().expect("bake named it");
            for (number, hashes) in
                list.variants.iter().filter_map(|it| Some((it.0, it.1.blobs()?)))
            {
                outputs.entry(number).or_default().push((target, hashes));
            }
        }
        let mut seen = HashSet::new();
        let variant = |(number, outputs): (_, Vec<(Target, [Hash; 2])>)| Variant {
            number,
            choices: choices(axes, number).collect(),
            duplicate: !seen.insert(Vec::from_iter(outputs.iter().map(|(_, [code, _])| *code))),
            outputs,
            ..Variant::default()
        };
        let variants = outputs.into_iter().map(variant).collect();
        let (name, entry, axes) = (name.clone(), entry.clone(), axes.clone());
        Self { name, entry, stage: Some(stage), axes, variants, ..Self::default() }
    }

    /// Only a bake of every variant can show that an axis changes nothing.
    pub fn find_idle_axes(&mut self) {
        let mut stride = 1;
        for (at, axis) in self.axes.iter().enumerate().filter(|_| !self.partial) {
            let others = |it: &Variant| it.number - it.choices[at] as VariantNumber * stride;
            let outputs =
                self.variants.iter().map(|it| (others(it), it.choices[at] == 0, &it.outputs));
            if changes_nothing(outputs) {
                self.idle_axes.push(axis.name.clone());
            }
            stride *= axis.values.len() as VariantNumber;
        }
    }

    /// An axis that is left out has its first value. `None` if a value is not one of its axis's.
    pub fn number(&self, values: &[(&str, &str)]) -> Option<VariantNumber> {
        let choice = |axis: &Axis| match values.iter().find(|(name, _)| *name == axis.name) {
            Some((_, value)) => axis.choice(value),
            None => Some(0),
        };
        let choices = self.axes.iter().map(choice).collect::<Option<Vec<_>>>()?;
        Some(variant_number(&self.axes, choices.into_iter()))
    }

    pub fn variant(&mut self, number: VariantNumber) -> Option<&mut Variant> {
        let at = self.variants.binary_search_by_key(&number, |variant| variant.number).ok()?;
        Some(&mut self.variants[at])
    }

    pub fn modules(&self) -> BTreeSet<Hash> {
        self.variants.iter().filter_map(Variant::spirv).collect()
    }

    pub fn label(&self, variant: &Variant) -> String {
        let values = self.axes.iter().zip(&variant.choices);
        label(&self.name, &self.entry, values.map(|(axis, &at)| (&axis.name, &axis.values[at])))
    }
}

impl Variant {
    fn spirv(&self) -> Option<Hash> {
        let output = self.outputs.iter().find(|(target, _)| *target == Target::Spirv);
        output.map(|(_, [code, _])| *code)
    }
}
