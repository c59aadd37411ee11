//! Links one set of outputs, from their interfaces.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use bake_cache::write::Hash;
use bake_interface::Target;
use bake_translator::{
    Diagnostic, Interface, Linkage, Member, Outcome, TargetInfo, UsedResource, shared_place,
};
use indexmap::IndexSet;

use super::pairing::Part;
use super::{Interfaces, Linked, OutputId};
use crate::job::{Chain, step};
use crate::plan::{Group, Plan};

/// All that linking sees of an output: its varyings, and the locations that it already has.
pub type State = (Option<Hash>, Option<*const Outcome<Linkage>>);

/// Resources are kept apart, or variants that differ only in those would each be linked with each.
struct Loaded {
    interface: Interface,
    /// A hash of `interface`.
    hash: Hash,
    resources: Vec<UsedResource>,
}

pub struct Linker<'a> {
    pub plan: &'a Plan<'a>,
    /// `None` for an output that did not compile.
    loaded: HashMap<OutputId, Option<Rc<Loaded>>>,
    /// The locations that an output has from being numbered with its shader's other entry points.
    pub numbered: HashMap<OutputId, Linked>,
}

impl<'a> Linker<'a> {
    pub fn new(plan: &'a Plan<'a>, interfaces: &Interfaces, chain: &Chain) -> Self {
        let mut distinct = HashMap::new();
        let mut load = |(unit, ..): OutputId, hash: Hash| {
            let stage = plan.units[unit].entry.stage;
            let read = || {
                let (interface, resources) = chain.interface(&hash)?.split(stage);
                let hash = blake3::hash(&step::encode(&interface)).into();
                Some(Rc::new(Loaded { interface, hash, resources }))
            };
            distinct.entry((hash, stage)).or_insert_with(read).clone()
        };
        let loaded =
            interfaces.iter().map(|(&output, hash)| (output, hash.and_then(|it| load(output, it))));
        Self { plan, loaded: loaded.collect(), numbered: HashMap::new() }
    }

    /// `None` for an output that is not linked.
    pub fn state(&self, output: OutputId) -> Option<State> {
        let hash = self.loaded.get(&output)?.as_ref().map(|loaded| loaded.hash);
        Some((hash, self.numbered.get(&output).map(Arc::as_ptr)))
    }

    fn interface(&self, output: OutputId) -> Option<Interface> {
        let interface = self.loaded[&output].as_ref()?.interface.clone();
        match self.numbered.get(&output) {
            Some(numbered) => numbered.value.as_ref().map(|linkage| interface.pinned_by(linkage)),
            None => Some(interface),
        }
    }

    pub fn link(&self, group: &Group, outputs: Vec<OutputId>) -> Vec<Linked> {
        if let Some(failure) = &group.failure {
            let failed = Arc::new(Outcome::failed(Diagnostic::error(failure)));
            return vec![failed; outputs.len()];
        }
        let interfaces: Vec<_> = outputs.iter().map(|&output| self.interface(output)).collect();
        let units: Vec<_> = outputs.iter().map(|output| &self.plan.units[output.0]).collect();
        let labels: Vec<_> = units.iter().map(|unit| unit.label()).collect();
        let target = outputs[0].2;
        let member = |at: usize| Member {
            label: &labels[at],
            stage: units[at].entry.stage,
            interface: interfaces[at].as_ref(),
            varyings: units[at].shader.layout().map_or(&[], |layout| &layout.varyings),
            flip_y: units[at].shader.block.settings.flip_y.contains(&target),
        };
        let members: Vec<_> = (0..outputs.len()).map(member).collect();
        let rules = TargetInfo::of(target).link_rules;
        let results = match group.is_pipeline {
            true => bake_translator::link(&members, rules),
            false => bake_translator::number(&members, rules),
        };
        results.into_iter().map(Arc::new).collect()
    }

    /// Warns each output that has a resource where any variant of an earlier stage has another.
    pub fn shared_places(
        &self,
        group: &Group,
        pairing: &[Part<State>],
        target: Target,
    ) -> HashMap<OutputId, Vec<Diagnostic>> {
        let sharing = TargetInfo::of(target).link_rules.sharing;
        let mut warnings = HashMap::<_, Vec<_>>::new();
        let mut earlier = Vec::<(String, IndexSet<&UsedResource>)>::new();
        for part in pairing.iter().filter(|_| group.is_pipeline && group.failure.is_none()) {
            let unit = &self.plan.units[part.unit];
            // A preset keeps each stage's resources apart.
            if unit.shader.block.settings.preset.is_some() {
                continue;
            }
            let (label, mut all) = (unit.label(), IndexSet::new());
            for output in part.variants.iter().map(|&variant| (part.unit, variant, target)) {
                for own in self.loaded[&output].iter().flat_map(|loaded| &loaded.resources) {
                    all.insert(own);
                    let mut theirs = earlier
                        .iter()
                        .flat_map(|(label, all)| all.iter().map(|&it| (&**label, it)));
                    if let Some(warning) =
                        theirs.find_map(|it| shared_place(it, (&label, own), sharing))
                    {
                        warnings.entry(output).or_default().push(warning);
                    }
                }
            }
            earlier.push((label, all));
        }
        warnings
    }
}
