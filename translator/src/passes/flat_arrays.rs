//! Flattens arrays of arrays of resources, which HLSL and GLSL allow and Vulkan does not.
//!
//! ```text
//! Texture2D grid[2][3];  grid[i][j]   →   Texture2D grid[6];  grid[i * 3 + j]
//! ```

use hashbrown::HashMap;
use rspirv::spirv::{Decoration, Op};

use crate::diagnostic::{Result, refuse};
use crate::spirv::{HasId, Id, Inst, Lookup, Shape, Spirv, TypeId, ids, rewrite};

/// A pointer to an array that is no longer there.
#[derive(Clone, Copy)]
struct Partial {
    variable: Id,
    /// The array's old type.
    array: TypeId,
    /// The index, counted in arrays of that type.
    index: Option<Id>,
    non_uniform: bool,
}

/// The resources that are arrays of arrays.
pub fn nested(spirv: &Spirv) -> Vec<Id> {
    let resources = spirv.variables().filter(|&id| spirv.has(id, Decoration::Binding));
    let is_nested = |&variable: &Id| {
        let array = spirv.content_type(variable);
        matches!(spirv.shape(array), Shape::Array { element, .. } if Ok(element) != spirv.innermost(array))
    };
    resources.filter(is_nested).collect()
}

pub fn run(spirv: &mut Spirv) -> Result<()> {
    let mut partials = HashMap::new();
    for variable in nested(spirv) {
        let array = spirv.content_type(variable)?;
        let innermost = spirv.innermost(array)?;
        let flat = match spirv.element_count(array) {
            Some(length) => spirv.array_type(innermost, length),
            None => spirv.unsized_array_type(innermost),
        };
        spirv.set_content_type(variable, flat);
        partials.insert(variable, Partial { variable, array, index: None, non_uniform: false });
    }
    if partials.is_empty() {
        return Ok(());
    }

    rewrite(spirv, |code, mut inst| {
        let Some(mut at) = inst.ids().find_map(|id| partials.get(&id).copied()) else {
            return Ok(Some(inst));
        };
        if !inst.is_access_chain() && inst.op() != Op::CopyObject {
            let name = code.spirv.name(at.variable);
            let help = "give it all of its indices at once";
            return refuse(format!("a part of `{name}` is used as an array"), help);
        }
        let mut indices = inst.ids().skip(1).collect::<Vec<_>>().into_iter();
        while let Shape::Array { element, length } = code.spirv.shape(at.array) {
            let Some(index) = indices.next() else {
                partials.insert(inst.id()?, at);
                return Ok(None);
            };
            at.non_uniform |= code.spirv.has(index, Decoration::NonUniform);
            let mut index = code.narrow(index);
            if let Some(outer) = at.index {
                let start = code.uint_op_by(Op::IMul, outer, length.unwrap_or(1));
                index = code.uint_op(Op::IAdd, start, index);
            }
            (at.array, at.index) = (element, Some(index));
        }
        if let Some(index) = at.index.filter(|_| at.non_uniform) {
            code.spirv.decorate(index, Decoration::NonUniform, &[]);
            code.spirv.decorate(inst.id(), Decoration::NonUniform, &[]);
        }
        inst.operands = ids([at.variable].into_iter().chain(at.index).chain(indices));
        Ok(Some(inst))
    })?;

    partials.retain(|_, partial| partial.index.is_some());
    spirv.edit(|module| module.annotations.retain(|inst| !inst.id_at(0).is_in(&partials)));
    Ok(())
}
