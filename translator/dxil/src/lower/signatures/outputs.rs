//! Outputs. The shader reads and writes a copy of its own, which is stored once, as it ends,
//! or for each vertex that it emits.

use std::collections::BTreeMap;

use super::elements::{
    Distances, PRIMITIVE_ROW, add_location, find_or_add, flat_word, location_element,
    position_element, primitive_element, varying_row,
};
use super::leaves::{Leaf, Slot};
use super::mesh::is_of_primitive;
use super::{Signatures, packed};
use crate::Conventions;
use crate::lower::context::{Context, ScalarExt, choose};
use crate::lower::prelude::*;
use crate::shader::{ComponentType, Element, Interpolation, Signature, Stage, SystemValue};

const RENDER_TARGETS: u32 = 8;

/// One scalar of the shader's copy of an output.
pub struct Output {
    pub leaf: Leaf,
    pub value: Value,
    pub is_written: bool,
}

impl Signatures {
    pub fn store_outputs(
        &mut self,
        cx: &Context,
        mut outputs: Vec<Output>,
        stream: u32,
    ) -> Result<()> {
        // GLSL declares built-ins that it never writes, and those stay out of the signature.
        let built_in = |output: &Output| output.leaf.built_in();
        let written = outputs.iter().filter(|it| it.is_written || it.leaf.is_promised(cx));
        let mut written: Vec<_> = written.filter_map(built_in).collect();
        if cx.options.conventions == Conventions::Direct3D {
            written.push(BuiltIn::Position);
        }
        // A packed signature has all that the source declares, and each system value must be stored.
        if self.outputs.is_packed {
            written
                .extend(outputs.iter().filter_map(built_in).filter(|&it| it != BuiltIn::PointSize));
        }
        outputs.retain(|output| built_in(output).is_none_or(|it| written.contains(&it)));
        outputs.retain(|output| output.leaf.stream == stream);
        let distances = Distances::count(outputs.iter().map(|output| &output.leaf));
        // The map sorts the stores by element and column.
        let mut stores = BTreeMap::new();
        for Output { leaf, value, is_written } in outputs {
            let Some((id, column)) = self.output_element(cx, &leaf, distances)? else { continue };
            // A colour that is never written is left as Direct3D leaves it.
            if !is_written && cx.stage.is_pixel() {
                continue;
            }
            stores.insert([id as u32, 0, column], (leaf, value));
        }
        for (at, (leaf, value)) in stores {
            store_leaf(cx, Intrinsic::StoreOutput, at, &leaf, value);
        }
        Ok(())
    }

    /// The element and column of a scalar, unless Direct3D has no place for it.
    pub(super) fn output_element(
        &mut self,
        cx: &Context,
        leaf: &Leaf,
        distances: Distances,
    ) -> Result<Option<(usize, u32)>> {
        let (built_in, index) = match leaf.slot {
            Slot::BuiltIn(built_in, index) => (built_in, index),
            Slot::Location { location, component } if self.outputs.is_packed => {
                let signature = self.signature_for(cx, leaf);
                return Ok(Some((
                    packed::element_of(signature, cx, leaf, [location, component])?,
                    component,
                )));
            }
            Slot::Location { location, component } => {
                let element = location_element(cx, leaf, location, component);
                let facing = flat_word(SystemValue::IsFrontFace);
                let element = match cx.stage {
                    // SPIR-V has no such built-in output. A pixel shader reads it from this row.
                    Stage::Geometry(_)
                        if element.semantic.eq_ignore_ascii_case(&facing.semantic) =>
                    {
                        Element { kept: true, stream: leaf.stream, ..facing }
                            .at(PRIMITIVE_ROW - 1, 0)
                    }
                    Stage::Pixel { .. } => colour_element(cx, leaf, location, element)?,
                    _ => element.at(varying_row(location)?, 0),
                };
                return Ok(Some((add_location(self.signature_for(cx, leaf), element)?, component)));
            }
        };

        let (element, column) = match built_in {
            BuiltIn::Position => (position_element(leaf.interpolation), index),
            BuiltIn::ClipDistance | BuiltIn::CullDistance => {
                distances.element(&self.outputs, built_in, index)?
            }
            BuiltIn::PointSize => {
                cx.warn("Direct3D's points are one pixel, so gl_PointSize is dropped");
                return Ok(None);
            }
            BuiltIn::FragDepth => match self.depth_element(cx) {
                Some(element) => (element, 0),
                None => return Ok(None),
            },
            BuiltIn::SampleMask if index > 0 => return Ok(None),
            BuiltIn::SampleMask => (Element::word(SystemValue::Coverage), 0),
            BuiltIn::CullPrimitiveEXT => {
                (Element { ty: ComponentType::Bool, ..flat_word(SystemValue::CullPrimitive) }, 0)
            }
            BuiltIn::FragStencilRefEXT => (Element::word(SystemValue::StencilRef), 0),
            _ => match primitive_element(built_in) {
                Some(element) => (element, 0),
                None => return unsupported(format!("the built-in output {built_in:?}")),
            },
        };
        let element = Element { stream: leaf.stream, ..element };
        Ok(Some((find_or_add(self.signature_for(cx, leaf), element), column)))
    }

    fn signature_for(&mut self, cx: &Context, leaf: &Leaf) -> &mut Signature {
        if is_of_primitive(cx, leaf) { &mut self.patch } else { &mut self.outputs }
    }

    /// None with early fragment tests, where Vulkan ignores a depth that the shader writes.
    fn depth_element(&mut self, cx: &Context) -> Option<Element> {
        use ExecutionMode::{DepthGreater, DepthLess, EarlyFragmentTests};
        use SystemValue::{Depth, DepthGreaterEqual, DepthLessEqual, Position};
        if cx.spirv.mode(EarlyFragmentTests).is_some() {
            return None;
        }
        let conservative =
            choose(cx.spirv, &[(DepthGreater, DepthGreaterEqual), (DepthLess, DepthLessEqual)]);
        // With conservative depth, Direct3D demands a position that is read at the centroid.
        for input in self.inputs.elements.iter_mut().filter(|_| conservative.is_some()) {
            if (input.system_value, input.interpolation) == (Position, Interpolation::NoPerspective)
            {
                input.interpolation = Interpolation::NoPerspectiveCentroid;
            }
        }
        Some(Element::system(conservative.unwrap_or(Depth), ComponentType::F32, 1))
    }
}

/// Stores to an element, row and column; and to the next column too, for a 64-bit scalar.
pub fn store_leaf(
    cx: &Context,
    store: Intrinsic,
    [id, row, column]: [u32; 3],
    leaf: &Leaf,
    value: Value,
) {
    let code = cx.code;
    let words = match code.type_of(value).bits() {
        64 => code.split(value).to_vec(),
        1 => vec![code.resize(value, Type::I32)],
        _ => vec![value],
    };
    let was_precise = code.precise.replace(leaf.is_invariant);
    for (column, word) in (column..).zip(words) {
        let mut arguments = vec![code.int(id), code.int(row), code.byte(column), word];
        arguments.extend(leaf.point);
        code.call(store, code.type_of(word), &arguments);
    }
    code.precise.set(was_precise);
}

fn colour_element(cx: &Context, leaf: &Leaf, location: u32, element: Element) -> Result<Element> {
    // Dual-source blending takes its second colour from the second target.
    let index =
        location.saturating_add(cx.spirv.number(leaf.variable, Decoration::Index).unwrap_or(0));
    if index >= RENDER_TARGETS {
        return unsupported(format!("a colour output at location {index}"));
    }
    if leaf.scalar.bits() == 64 {
        return unsupported("a 64-bit colour output");
    }
    let target = Element::system(SystemValue::Target, element.ty, element.columns);
    Ok(Element { index, kept: true, ..target }.at(index, 0))
}
