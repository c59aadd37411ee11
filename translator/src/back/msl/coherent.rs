//! `coherent` and `volatile`. MSL has them only for a whole buffer, and SPIRV-Cross drops those of
//! one member, or of one access under Vulkan's memory model.

use hashbrown::{HashMap, HashSet};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Capability, Decoration, ImageOperands, MemoryAccess, StorageClass};

use super::bindings::Bindings;
use crate::back::Emission;
use crate::spirv::{HasId, Id, Inst, Lookup, Shape, Spirv};

/// The coherent memory that the code uses, in words for a message.
pub fn find(Emission { spirv, resources, .. }: &Emission) -> Option<String> {
    let mut used = resources.plan.all.iter().filter(|it| it.used);
    let resource = used.find(|it| it.declared.qualifiers.coherent).map(|it| it.name());
    let name = resource.or_else(|| decorated(spirv).map(|id| spirv.name(id)));
    let named = name.map(|name| format!("the coherent `{name}`"));
    named.or_else(|| is_said_by_accesses(spirv).then(|| "coherent memory".into()))
}

/// Anything coherent in device memory, but for a block whose address the code never takes.
fn decorated(spirv: &Spirv) -> Option<Id> {
    let addresses = spirv.types_global_values.iter();
    let addresses = addresses.filter(|it| it.class() == Some(StorageClass::PhysicalStorageBuffer));
    let mut unreached = HashSet::<Id>::from_iter(addresses.flat_map(|it| it.id_at(1)));
    for pointee in spirv.body().flat_map(|inst| spirv.pointee(inst.ty())) {
        unreached.remove(&Id::from(pointee));
    }
    let is_coherent = |inst: &&Instruction| inst.operands.contains(&Decoration::Coherent.into());
    let mut subjects = spirv.annotations.iter().filter(is_coherent).flat_map(|it| it.id_at(0));
    subjects
        .find(|&id| spirv.class_of(id) != Some(StorageClass::Workgroup) && !unreached.contains(&id))
}

pub fn is_said_by(access: &Instruction) -> bool {
    access.operands.iter().any(|operand| match operand {
        Operand::MemoryAccess(it) => {
            it.intersects(MemoryAccess::MAKE_POINTER_AVAILABLE | MemoryAccess::MAKE_POINTER_VISIBLE)
        }
        Operand::ImageOperands(it) => {
            it.intersects(ImageOperands::MAKE_TEXEL_AVAILABLE | ImageOperands::MAKE_TEXEL_VISIBLE)
        }
        _ => false,
    })
}

/// Whether any access to device memory says so. Every storage resource then counts as coherent.
pub fn is_said_by_accesses(spirv: &Spirv) -> bool {
    if !spirv.has_capability(Capability::VulkanMemoryModel) {
        return false;
    }
    let classes = pointer_classes(spirv);
    let mut accesses = spirv.body().filter(|inst| is_said_by(inst));
    accesses.any(|inst| inst.id_at(0).look_up(&classes) != Some(&StorageClass::Workgroup))
}

pub fn pointer_classes(spirv: &Spirv) -> HashMap<Id, StorageClass> {
    let class = |inst: &Instruction| match spirv.shape(inst.ty()) {
        Shape::Pointer { class, .. } => Some((inst.id().ok()?, class)),
        _ => None,
    };
    spirv.all_inst_iter().filter_map(class).collect()
}

/// Puts the qualifiers on whole resources, where SPIRV-Cross keeps them.
pub fn spread(spirv: &mut Spirv, bindings: &Bindings) {
    for &(variable, _, view) in &bindings.buffers {
        let both = [Decoration::Coherent, Decoration::Volatile];
        for decoration in view.qualifiers.decorations().filter(|it| both.contains(it)) {
            if spirv.has_global(variable) {
                spirv.decorate(variable, decoration, &[]);
            }
        }
    }
    if !is_said_by_accesses(spirv) {
        return;
    }
    let is_storage = |&id: &Id| {
        let image = spirv.image_type(spirv.innermost(spirv.content_type(id)));
        spirv.class_of(id) == Some(StorageClass::StorageBuffer)
            || image.is_some_and(|it| it.storage)
    };
    for variable in Vec::from_iter(spirv.variables().filter(is_storage)) {
        spirv.decorate(variable, Decoration::Coherent, &[]);
    }
}
