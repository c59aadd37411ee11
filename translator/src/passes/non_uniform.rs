//! Puts `NonUniform` on every step from a non-uniform index to the access.
//!
//! Vulkan asks for it on the access's own operand, compilers often put it on the index alone, and
//! the optimiser drops it from what it rebuilds. No validator notices. So this runs before the
//! optimiser and after each pass that moves accesses.

use std::collections::BTreeSet;

use bake_interface::ResourceKind;
use hashbrown::{HashMap, HashSet};
use rspirv::dr::Instruction;
use rspirv::spirv::{Capability, Decoration, Op};

use crate::reflect::kind_of;
use crate::spirv::{Flow, HasId, Id, Inst, Lookup, Shape, Spirv, reachable};

pub fn run(spirv: &mut Spirv) {
    if !spirv.decorates_any(Decoration::NonUniform) {
        return;
    }
    let marked =
        || spirv.body().flat_map(HasId::id).filter(|&id| spirv.has(id, Decoration::NonUniform));
    let behind_marked = Flow::new(spirv).sources(marked());
    let varying = varying_integers(spirv, marked());

    // Pointers to arrays of descriptors, with the variable that they are in and their own type.
    let mut arrays: HashMap<Id, (Id, Shape)> = spirv
        .variables()
        .filter(|&variable| spirv.has(variable, Decoration::Binding))
        .map(|variable| (variable, (variable, spirv.shape(spirv.content_type(variable)))))
        .collect();
    let mut accesses = BTreeSet::new();
    let mut capabilities = Vec::new();
    for (id, inst) in spirv.body().filter_map(|inst| Some((inst.id().ok()?, inst))) {
        if let Some((variable, mut shape)) = inst.id_at(0).look_up(&arrays).cloned()
            && (inst.is_access_chain() || inst.op() == Op::CopyObject)
        {
            for index in inst.ids().skip(1) {
                let Shape::Array { element, .. } = shape else { break };
                shape = spirv.shape(element);
                if !spirv.has_global(index)
                    && (varying.contains(&index) || behind_marked.contains(&id))
                {
                    accesses.insert(id);
                    capabilities.extend(kind_of(spirv, variable).and_then(capability));
                }
            }
            arrays.insert(id, (variable, shape));
        }
        if let Some(count) = Flow::source_count(spirv, inst)
            && inst.ids().take(count).any(|source| accesses.contains(&source))
        {
            accesses.insert(id);
        }
    }
    for id in accesses {
        spirv.decorate(id, Decoration::NonUniform, &[]);
    }
    for capability in capabilities {
        spirv.require_descriptor_indexing(capability);
    }
}

/// `marked`, and the integers worked out from them.
fn varying_integers(spirv: &Spirv, marked: impl Iterator<Item = Id>) -> HashSet<Id> {
    let carries = |inst: &&Instruction| {
        matches!(
            inst.op(),
            Op::CopyObject
                | Op::Bitcast
                | Op::UConvert
                | Op::SConvert
                | Op::CompositeExtract
                | Op::IAdd
                | Op::ISub
                | Op::IMul
                | Op::UDiv
                | Op::SDiv
                | Op::UMod
                | Op::SMod
                | Op::SRem
                | Op::BitwiseAnd
                | Op::BitwiseOr
                | Op::BitwiseXor
                | Op::ShiftLeftLogical
                | Op::ShiftRightLogical
                | Op::ShiftRightArithmetic
                | Op::Select
                | Op::Phi
        )
    };
    let mut users = HashMap::<Id, Vec<Id>>::new();
    for inst in spirv.body().filter(carries) {
        inst.ids().for_each(|operand| users.entry(operand).or_default().extend(inst.id()));
    }
    reachable(marked, |id| Some(users.get(&id)?.iter().copied()))
}

fn capability(kind: ResourceKind) -> Option<Capability> {
    Some(match kind {
        ResourceKind::Sampler | ResourceKind::Texture | ResourceKind::CombinedSampler => {
            Capability::SampledImageArrayNonUniformIndexing
        }
        ResourceKind::StorageImage => Capability::StorageImageArrayNonUniformIndexing,
        ResourceKind::UniformTexelBuffer => Capability::UniformTexelBufferArrayNonUniformIndexing,
        ResourceKind::StorageTexelBuffer => Capability::StorageTexelBufferArrayNonUniformIndexing,
        ResourceKind::UniformBuffer => Capability::UniformBufferArrayNonUniformIndexing,
        ResourceKind::StorageBuffer => Capability::StorageBufferArrayNonUniformIndexing,
        ResourceKind::InputAttachment => Capability::InputAttachmentArrayNonUniformIndexing,
        _ => return None,
    })
}
