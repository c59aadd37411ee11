//! Signatures that the caller has packed. They are declared whole before any code is lowered, so
//! that each varying and system value finds its element already in place.

use super::Signatures;
use super::elements::{component_type, location_element};
use super::leaves::Leaf;
use crate::Options;
use crate::lower::context::Context;
use crate::lower::prelude::*;
use crate::shader::{Element, Field, Signature, SystemValue};

impl Signatures {
    pub fn declare_packed(&mut self, options: &Options) {
        let Self { inputs, outputs, patch, .. } = self;
        for (own, fields) in [(inputs, &options.packed_inputs), (outputs, &options.packed_outputs)]
        {
            own.is_packed = fields.is_some();
            for field in fields.iter().flatten() {
                declare(if field.is_patch { &mut *patch } else { &mut *own }, field);
            }
        }
    }
}

fn declare(signature: &mut Signature, field: &Field) {
    use SystemValue::{InsideTessFactor, TessFactor};
    let &Field { system_value, index, interpolation, stream, .. } = field;
    signature.is_packed = true;
    // The factors of one kind must be one element. Any other array is split into its rows.
    let mut known = signature.elements.iter_mut().filter(|it| it.system_value == system_value);
    if let (TessFactor | InsideTessFactor, Some(factors)) = (system_value, known.next()) {
        factors.rows += 1;
        return;
    }
    let mut element = Element::system(system_value, component_type(field.scalar), field.columns);
    if system_value == SystemValue::None {
        element.semantic.clone_from(&field.semantic);
    }
    let element = Element { index, interpolation, stream, kept: true, ..element };
    signature.elements.push(element.at(field.row, field.column));
}

/// The id of the element that holds a scalar of a varying.
pub(super) fn element_of(
    signature: &Signature,
    cx: &Context,
    leaf: &Leaf,
    [location, component]: [u32; 2],
) -> Result<usize> {
    let Element { semantic, index, stream, columns, ty, .. } =
        location_element(cx, leaf, location, component);
    let holds = |it: &Element| {
        it.semantic.eq_ignore_ascii_case(&semantic)
            && (it.index, it.stream, it.ty.in_code()) == (index, stream, ty.in_code())
            && columns <= it.columns
    };
    match signature.elements.iter().position(holds) {
        Some(id) => Ok(id),
        None => unsupported(format!("the varying {semantic}{index}, which the other stage lacks")),
    }
}

/// The element that holds one of the clip or cull distances, which SPIR-V has in one array in the
/// order of their semantics. Also gives the distance's column.
pub(super) fn distance(
    signature: &Signature,
    kind: SystemValue,
    mut index: u32,
) -> Result<(Element, u32)> {
    let mut elements =
        Vec::from_iter(signature.elements.iter().filter(|it| it.system_value == kind));
    elements.sort_by_key(|it| (it.stream, it.index));
    for element in elements {
        if index < element.columns {
            return Ok((element.clone(), index));
        }
        index -= element.columns;
    }
    internal("a distance is not in the packed signature")
}
