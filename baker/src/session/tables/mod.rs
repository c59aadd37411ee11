//! Finds the slots that shaders disagree about, which no one shader's bake can see.
//!
//! Two shaders may use one slot for different things, since they need not share a table. So only
//! two cases are mistakes: a slot that the layout lists, which then means one thing to all its
//! shaders, and the stages of one pipeline, which do share a table.

pub mod resources;
mod slots;

use std::collections::{BTreeMap, HashMap, HashSet};

use bake_cache::Error;
use bake_cache::write::{Hash, Store};
use bake_interface::Target;
use bake_translator::Setting;
use indexmap::{IndexMap, IndexSet};

use self::slots::{SlotUse, Slots, clash};
use super::Finished;
use super::links::{OutputId, pairing};
use crate::config::{Mistake, NamedLayout};
use crate::job;
use crate::plan::Plan;

pub fn check(plan: &Plan, finished: &[Finished], store: &Store) -> Result<Vec<Mistake>, Error> {
    let mut outputs = BTreeMap::<usize, Vec<(OutputId, Hash)>>::new();
    for job in finished {
        let shader = plan.units[job.unit].shader;
        let has_tables = shader.layout().is_some_and(|it| it.sets.values().any(|set| set.bindless));
        let Some(layout) = shader.block.layout.filter(|_| has_tables) else { continue };
        outputs.entry(layout).or_default().extend(job.outputs().filter_map(|(target, output)| {
            Some(((job.unit, job.variant, target), output.stored.as_ref()?.reflection))
        }));
    }
    let mut mistakes = Vec::new();
    for (layout, outputs) in outputs {
        let named = &plan.units[0].shader.config.layouts[layout];
        let pipelines = pipelines(plan, &outputs);
        let mut seen = HashSet::new();
        let distinct = outputs.iter().filter(|(_, hash)| seen.insert(*hash));
        let distinct: Vec<_> = distinct.map(|&((unit, ..), hash)| (unit, hash)).collect();

        // A pass is recorded, so that a bake in which nothing changed reads no reflection.
        let inputs = ("tables", job::build_identity(), &named.layout, &distinct, &pipelines);
        let key = blake3::hash(&job::encode(&inputs)).into();
        if store.record(&key).is_some() {
            continue;
        }
        let found = SlotUses::read(plan, named, &distinct, store).mistakes(&pipelines);
        if found.is_empty() {
            store.put_record(key, Vec::new(), &[])?;
        }
        mistakes.extend(found);
    }
    Ok(mistakes)
}

/// For each stage, reflections of which any can be drawn with any of the other stages'.
type Stages = Vec<IndexSet<Hash>>;

fn pipelines(plan: &Plan, outputs: &[(OutputId, Hash)]) -> Vec<Stages> {
    let hashes: HashMap<_, _> = outputs.iter().copied().collect();
    let units: HashSet<_> = outputs.iter().map(|((unit, ..), _)| unit).collect();
    let mut all = Vec::new();
    for group in plan.groups.iter().filter(|group| group.is_pipeline) {
        let stages: Vec<_> = group.units.iter().copied().filter(|it| units.contains(it)).collect();
        for &target in Target::ALL.iter().filter(|_| stages.len() > 1) {
            for parts in pairing::find(plan, &stages, target, |_| Some(())) {
                let reflections = parts.iter().map(|part| {
                    let outputs = part.variants.iter().map(|&variant| (part.unit, variant, target));
                    outputs.filter_map(|output| hashes.get(&output).copied()).collect()
                });
                all.push(reflections.collect());
            }
        }
    }
    all
}

struct SlotUses<'a> {
    named: &'a NamedLayout,
    /// Each distinct use of slots, with the reflections that have it.
    distinct: IndexMap<(String, Slots), (SlotUse, HashSet<Hash>)>,
    /// Indices into `distinct`, with the shader's name.
    by_reflection: HashMap<Hash, (String, Vec<usize>)>,
}

impl<'a> SlotUses<'a> {
    fn read(plan: &Plan, named: &'a NamedLayout, outputs: &[(usize, Hash)], store: &Store) -> Self {
        let mut uses = Self { named, distinct: IndexMap::new(), by_reflection: HashMap::new() };
        for &(unit, hash) in outputs {
            let Some(reflection) = job::reflection(store, &hash) else { continue };
            let (shader, mut own) = (plan.units[unit].label(), Vec::new());
            for resource in &reflection.resources {
                let Some(slots) = Slots::of(&named.layout, &reflection, resource) else { continue };
                let entry = uses.distinct.entry((resource.name.clone(), slots));
                own.push(entry.index());
                let used = || SlotUse { resource: resource.clone(), shader: shader.clone(), slots };
                entry.or_insert_with(|| (used(), HashSet::new())).1.insert(hash);
            }
            uses.by_reflection.insert(hash, (shader, own));
        }
        uses
    }

    /// Gives at most one mistake for each line of the layout.
    fn mistakes(&self, pipelines: &[Stages]) -> Vec<Mistake> {
        let mut found = BTreeMap::new();
        let mut judge = |indices: [usize; 2], shaders: Option<[&String; 2]>| {
            let [(one, in_one), (two, in_two)] = indices.map(|index| &self.distinct[index]);
            // Two resources of one shader, such as aliases, were checked when that shader was baked.
            if clash(one, two, shaders.is_some()).is_none() || !in_one.is_disjoint(in_two) {
                return;
            }
            let [one, two] = [(one, 0), (two, 1)].map(|(used, at)| SlotUse {
                shader: shaders.map_or(&used.shader, |names| names[at]).clone(),
                resource: used.resource.clone(),
                slots: used.slots,
            });
            let setting = match one.slots.rule.max(two.slots.rule) {
                Some((set, index)) => Setting::Binding { set, index },
                None => Setting::Set(one.slots.table.unwrap_or(one.resource.set)),
            };
            let span = self.named.spans.get(&setting).cloned().unwrap_or_default();
            if let Some((message, cure)) = clash(&one, &two, shaders.is_some()) {
                let help = format!("{cure}; `bake layout --toml` proposes a table");
                found.entry(span.start).or_insert(Mistake::new(&span, message).with_help(help));
            }
        };

        let all = 0..self.distinct.len();
        for listed in all.clone().filter(|&index| self.distinct[index].0.slots.rule.is_some()) {
            all.clone().for_each(|other| judge([listed, other], None));
        }
        for stages in pipelines {
            let uses = |reflections: &IndexSet<Hash>| {
                let known = || reflections.iter().filter_map(|it| self.by_reflection.get(it));
                let indices: IndexSet<usize> = known().flat_map(|(_, own)| own).copied().collect();
                Some((&known().next()?.0, indices))
            };
            let stages: Vec<_> = stages.iter().filter_map(uses).collect();
            for (at, (first, earlier)) in stages.iter().enumerate() {
                for (second, later) in &stages[at + 1..] {
                    for &one in earlier {
                        later.iter().for_each(|&two| judge([one, two], Some([first, second])));
                    }
                }
            }
        }
        found.into_values().collect()
    }
}
