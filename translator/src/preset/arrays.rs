//! Splits each array of resources into its elements, as SDL_shadercross has DXC do. SDL gives
//! every binding one descriptor.
//!
//! ```text
//! Texture2D maps[2] : register(t3);  ->  `maps[0]` at t3, `maps[1]` at t4
//! OpAccessChain %maps %1 ...         ->  OpAccessChain %"maps[1]" ...
//! ```

use bake_interface::Count;
use hashbrown::HashMap;
use rspirv::dr::Instruction;

use crate::back::Emission;
use crate::diagnostic::{Result, refuse};
use crate::place::PlannedResource;
use crate::spirv::{HasId, Id, Inst, Lookup, Missing, Spirv};

/// No kind of resource has more slots than this.
pub const MOST_ELEMENTS: u32 = 16;

/// Each array's variable, and those of its elements.
type Elements = HashMap<Id, Vec<Id>>;

pub fn split(shader: &mut Emission) -> Result<()> {
    let all = shader.resources.plan.all.iter();
    let lengths =
        HashMap::<Id, u32>::from_iter(all.filter_map(|it| Some((it.variable(), length(it)?))));
    if lengths.is_empty() {
        return Ok(());
    }
    if stray_use(&shader.spirv, &lengths).is_some() {
        // An index may become a constant once calls are inlined and loops unrolled.
        shader.optimise()?;
    }
    let Emission { spirv, resources, .. } = shader;
    if let Some(array) = stray_use(spirv, &lengths) {
        let planned = resources.plan.all.iter().find(|it| it.variable() == array);
        let name = planned.map_or("", |it| it.name());
        let message = format!(
            "SDL3 cannot bind `{name}`: each element takes a slot of its own, so each index must \
             be a constant within the array"
        );
        return refuse(message, "unroll the loop, or use one texture with layers");
    }

    make_room(spirv, &mut resources.plan.all);
    let (mut elements, mut split) = (Elements::new(), Vec::new());
    for planned in std::mem::take(&mut resources.plan.all) {
        let Some(length) = length(&planned) else {
            split.push(planned);
            continue;
        };
        for index in 0..length {
            let element = element(spirv, &planned, index)?;
            elements.entry(planned.variable()).or_default().push(element.variable());
            split.push(element);
        }
    }
    for samplers in split.iter_mut().map(|it| &mut it.declared.mentions.samplers) {
        let each = |id: &Id| elements.get(id).cloned().unwrap_or_else(|| vec![*id]);
        *samplers = samplers.iter().flat_map(each).collect();
    }
    split.sort_by_key(PlannedResource::order);
    resources.plan.all = split;
    redirect(spirv, &elements)?;
    shader.tidy()
}

/// An array's elements take the bindings after its own. GLSL leaves no room there, so later
/// resources move up, in their order.
fn make_room(spirv: &mut Spirv, all: &mut [PlannedResource]) {
    for set in all.chunk_by_mut(|one, two| one.set == two.set) {
        let mut free = 0;
        for neighbours in set.chunk_by_mut(|one, two| one.order() == two.order()) {
            let binding = neighbours[0].declared.resource.binding.max(free);
            free = binding.saturating_add(neighbours.iter().filter_map(length).max().unwrap_or(1));
            for planned in neighbours {
                planned.declared.resource.binding = binding;
                if spirv.has_global(planned.variable()) {
                    spirv.bind(planned.variable(), planned.set, binding);
                }
            }
        }
    }
}

fn length(planned: &PlannedResource) -> Option<u32> {
    match planned.declared.resource.count {
        Count::Array(length @ ..=MOST_ELEMENTS) => Some(length),
        _ => None,
    }
}

/// An array that the code uses otherwise than by a constant index.
fn stray_use(spirv: &Spirv, lengths: &HashMap<Id, u32>) -> Option<Id> {
    spirv.body().find_map(|inst| {
        let array = inst.ids().find(|id| lengths.contains_key(id))?;
        let index = spirv.fixed_value(inst.id_at(1)).filter(|_| inst.is_access_chain());
        index.is_none_or(|index| index >= lengths[&array].into()).then_some(array)
    })
}

fn element(spirv: &mut Spirv, array: &PlannedResource, index: u32) -> Result<PlannedResource> {
    let (mut element, old) = (array.clone(), array.variable());
    let declared = &mut element.declared;
    let resource = &mut declared.resource;
    (resource.name, resource.count) = (format!("{}[{index}]", resource.name), Count::One);
    resource.register.iter_mut().for_each(|it| it.index = it.index.saturating_add(index));
    resource.binding = resource.binding.saturating_add(index);
    let Some(class) = spirv.class_of(old) else {
        declared.variable = spirv.new_id();
        return Ok(element);
    };
    let new = spirv.add_variable(class, spirv.innermost(spirv.content_type(old))?, &resource.name);
    let is_own = |note: &&Instruction| note.id_at(0) == Ok(old);
    let mut notes = Vec::from_iter(spirv.annotations.iter().filter(is_own).cloned());
    notes.iter_mut().for_each(|note| note.operands[0] = new.into());
    spirv.edit(|module| module.annotations.extend(notes));
    spirv.bind(new, resource.set, resource.binding);
    declared.variable = new;
    Ok(element)
}

fn redirect(spirv: &mut Spirv, elements: &Elements) -> Result<(), Missing> {
    let mut replaced = HashMap::new();
    spirv.try_rewrite(|code, mut inst| {
        if let Some(all) = inst.id_at(0).look_up(elements) {
            let index = code.spirv.fixed_value(inst.id_at(1)).ok_or(Missing("a constant index"))?;
            let element = all[index as usize];
            if inst.operands.len() == 2 {
                replaced.insert(inst.id()?, element);
                return Ok(None);
            }
            inst.operands.splice(..2, [element.into()]);
        }
        Ok(Some(inst))
    })?;
    spirv.body_mut().for_each(|it| it.replace_ids(|id| replaced.get(&id).copied().unwrap_or(id)));
    Ok(())
}
