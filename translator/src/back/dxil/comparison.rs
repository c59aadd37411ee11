//! Holds DXC's container to the reflection that bake plans for the same text. DXC ignores `vk::`
//! attributes, so whatever they would move shows here as a difference.

use bake_interface::{Block, PushConstants, Reflection, Stage, Type, Varying};

use super::choice::Reason;
use crate::link::Semantic;

pub(super) fn check(planned: &Reflection, direct: &Reflection) -> Result<(), Reason> {
    let blocks = [
        (&planned.push_constants, &direct.push_constants),
        (&planned.shader_record, &direct.shader_record),
    ];
    for (ours, theirs) in blocks {
        let Some(PushConstants { name, place, block, .. }) = ours else { continue };
        if theirs.as_ref().is_none_or(|it| it.place != *place) {
            return Err(format!("DXC would move `{name}`").into());
        }
        check_block(name, Some(block), theirs.as_ref().map(|it| &it.block))?;
    }
    for theirs in &direct.resources {
        let Some(ours) = planned.resource(&theirs.name) else { continue };
        let mut namesakes = planned.resources.iter().filter(|it| it.name == theirs.name);
        if !namesakes.any(|it| it.place == theirs.place) {
            return Err(format!("DXC would move `{}`", ours.name).into());
        }
        if ours.place == theirs.place {
            check_block(&ours.name, ours.block.as_ref(), theirs.block.as_ref())?;
        }
    }
    if let Some(input) = direct.inputs.iter().find(|it| is_vulkan_built_in(it, &planned.inputs)) {
        return Err(format!("its input {} is a built-in of Vulkan's", input.name).into());
    }
    if planned.stage == Stage::Fragment && planned.outputs.iter().any(is_other_target) {
        return Err("`vk::location` places its colours".into());
    }
    Ok(())
}

fn check_block(name: &str, ours: Option<&Block>, theirs: Option<&Block>) -> Result<(), Reason> {
    match ours.zip(theirs) {
        Some((ours, theirs)) if !are_packed_alike(ours, theirs) => {
            Err(format!("DXC would move the members of `{name}`").into())
        }
        _ => Ok(()),
    }
}

/// Members are paired by name, since the two list bit fields and empty structures differently.
fn are_packed_alike(ours: &Block, theirs: &Block) -> bool {
    ours.members.iter().all(|one| {
        let two = theirs.members.iter().find(|it| it.name == one.name);
        two.is_none_or(|two| one.offset == two.offset && have_same_offsets(&one.ty, &two.ty))
    })
}

fn have_same_offsets(ours: &Type, theirs: &Type) -> bool {
    match (ours, theirs) {
        (Type::Struct(one), Type::Struct(two)) => are_packed_alike(one, two),
        (
            Type::Array { element, stride, .. },
            Type::Array { element: other, stride: theirs, .. },
        ) => stride == theirs && have_same_offsets(element, other),
        (Type::Matrix { stride, .. }, Type::Matrix { stride: theirs, .. }) => stride == theirs,
        _ => true,
    }
}

/// To DXC, an input with `vk::builtin` is one more that the stage before must write. That suits
/// only a point's size.
fn is_vulkan_built_in(theirs: &Varying, planned: &[Varying]) -> bool {
    let Some(semantic) = Semantic::of(theirs) else { return false };
    let is_passed = |it: &Varying| it.builtin.as_ref().is_none_or(|name| name == "PointSize");
    let named = planned.iter().filter_map(|it| Some((Semantic::parse(it.semantic.as_ref()?), it)));
    // An array of structures is one varying to SPIR-V, and several with later indices to DXC.
    let nearest =
        named.filter(|(start, _)| semantic.continues(start)).max_by_key(|it| it.0.clone());
    !nearest.is_some_and(|(_, ours)| is_passed(ours))
}

fn is_other_target(colour: &Varying) -> bool {
    let target = |location| Semantic::parse(&format!("SV_Target{}", location + colour.blend_index));
    colour.location.map(target).zip(Semantic::of(colour)).is_some_and(|(one, two)| one != two)
}

/// The planned reflection, which agrees with the other targets', with what only the code can say.
pub(super) fn merged(planned: Reflection, direct: Reflection) -> Reflection {
    let mut resources = direct.resources;
    for theirs in &mut resources {
        let mut ours = planned.resources.iter();
        if let Some(ours) = ours.find(|it| it.name == theirs.name && it.place == theirs.place) {
            let counter_place = theirs.counter_place;
            *theirs = ours.clone();
            theirs.counter_place = counter_place;
        }
    }
    resources.sort_by_key(|resource| (resource.set, resource.binding));
    let mut merged = planned;
    merged.resources = resources;
    merged.push_constants = merged.push_constants.or(direct.push_constants);
    merged.shader_record = merged.shader_record.or(direct.shader_record);
    (merged.heaps, merged.host, merged.wave_size) = (direct.heaps, direct.host, direct.wave_size);
    merged
}
