//! How an entry point's code uses each resource. This is noted before the optimiser runs, so a
//! preset may choose places by it.

use std::collections::BTreeSet;

use hashbrown::{HashMap, HashSet};
use rspirv::spirv::Op;
use serde::{Deserialize, Serialize};

use super::{DeclaredResource, Usage};
use crate::spirv::{Flow, Id, Inst, Missing, Spirv};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mentions {
    pub is_named: bool,
    pub is_written: bool,
    /// The separate samplers that a texture may be sampled with.
    pub samplers: BTreeSet<Id>,
}

impl Mentions {
    /// Adds what this code says to what is noted already.
    pub fn note<'a>(spirv: &Spirv, resources: impl IntoIterator<Item = &'a mut DeclaredResource>) {
        let (named, written, flow) = (spirv.used(), Usage::of(spirv).written, Flow::new(spirv));
        let variables = |id: Result<Id, Missing>| {
            let sources = flow.sources(id).into_iter();
            sources.filter(|&source| spirv.class_of(source).is_some()).collect::<Vec<_>>()
        };
        let mut samplers = HashMap::<Id, HashSet<Id>>::new();
        for inst in spirv.body().filter(|inst| inst.op() == Op::SampledImage) {
            for texture in variables(inst.id_at(0)) {
                samplers.entry(texture).or_default().extend(variables(inst.id_at(1)));
            }
        }
        for DeclaredResource { variable, mentions, .. } in resources {
            mentions.is_named |= named.contains(&*variable);
            mentions.is_written |= written.contains(&*variable);
            mentions.samplers.extend(samplers.remove(&*variable).into_iter().flatten());
        }
    }
}
