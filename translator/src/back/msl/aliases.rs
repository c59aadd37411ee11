//! Buffers that share a binding. SPIRV-Cross gives them one argument, typed after the first, and
//! casts it for each of the others. So they must agree in address space, and in being arrays.

use hashbrown::HashMap;
use rspirv::spirv::{Decoration, StorageClass};

use crate::diagnostic::Result;
use crate::passes::retype::change_class;
use crate::spirv::{Id, Inst, Shape, Spirv, rewrite};

/// Makes a single resource the first element of an array, as Vulkan does on an array's binding.
pub fn make_first_element(spirv: &mut Spirv, variable: Id) -> Result<()> {
    let Some(class) = spirv.class_of(variable) else { return Ok(()) };
    let (element, first) = (spirv.content_type(variable)?, spirv.uint(0));
    let array = spirv.array_type(element, 1);
    spirv.set_content_type(variable, array);
    rewrite(spirv, |code, mut inst| {
        if inst.ids().any(|id| id == variable) {
            let pointer = code.at_start(|code| code.chain(class, element, [variable, first]));
            inst.replace_ids(|id| if id == variable { pointer } else { id });
        }
        Ok(Some(inst))
    })
}

/// Moves an aliased uniform buffer from `constant` to `device` memory if its argument must be
/// there: for a storage buffer's sake, or as a list of addresses.
pub fn share_address_space(spirv: &mut Spirv) -> Result<()> {
    let is_uniform = |id| {
        spirv.class_of(id) == Some(StorageClass::Uniform)
            && !spirv.has(spirv.innermost(spirv.content_type(id)), Decoration::BufferBlock)
    };
    let is_list =
        |id| matches!(spirv.shape(spirv.content_type(id)), Shape::Array { length: None, .. });
    let mut sharers = HashMap::<u32, Vec<Id>>::new();
    for variable in spirv.variables() {
        if let Some(binding) = spirv.number(variable, Decoration::Binding) {
            sharers.entry(binding).or_default().push(variable);
        }
    }
    let needs_device = |variable| {
        let all = spirv.number(variable, Decoration::Binding).map(|it| &sharers[&it]);
        all.is_some_and(|all| all.len() > 1 && all.iter().any(|&id| !is_uniform(id) || is_list(id)))
    };
    let moved = Vec::from_iter(spirv.variables().filter(|&id| is_uniform(id) && needs_device(id)));
    for &variable in &moved {
        spirv.decorate(variable, Decoration::NonWritable, &[]);
    }
    change_class(spirv, &moved, StorageClass::StorageBuffer)
}
