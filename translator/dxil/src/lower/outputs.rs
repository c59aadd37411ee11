//! Outputs. The shader reads and writes a copy of its own, which is stored once, as it ends,
//! or for each vertex that it emits.

use std::collections::BTreeMap;

use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, StorageClass};

use super::varyings::{
    Distances, Leaf, Slot, add_location, find_or_add, flat_word, position_element,
    primitive_element, varying_row,
};
use super::{Lowering, Result, unsupported};
use crate::Meaning;
use crate::llvm::{Intrinsic, Type, Value};
use crate::shader::{ComponentType, Element, Interpolation, Signature, Stage, SystemValue};

const RENDER_TARGETS: u32 = 8;

struct Output {
    leaf: Leaf,
    value: Value,
    is_written: bool,
}

impl Lowering<'_> {
    pub fn write_outputs(&mut self, stream: u32) -> Result<()> {
        let mut outputs = self.final_outputs()?;
        outputs.retain(|output| output.leaf.stream == stream);
        let distances = Distances::count(outputs.iter().map(|output| &output.leaf));
        // In the order of elements and columns.
        let mut stores = BTreeMap::new();
        for Output { leaf, value, is_written } in outputs {
            let Some((id, column)) = self.output_element(&leaf, distances)? else { continue };
            // A colour that is never written is left as Direct3D leaves it.
            if !is_written && self.stage.is_pixel() {
                continue;
            }
            stores.insert([id as u32, 0, column], (leaf, value));
        }
        for (at, (leaf, value)) in stores {
            self.store_leaf(Intrinsic::StoreOutput, at, &leaf, value);
        }
        Ok(())
    }

    /// Stores to an element, row and column; and to the next column too, for a 64-bit scalar.
    pub fn store_leaf(
        &self,
        store: Intrinsic,
        [id, row, column]: [u32; 3],
        leaf: &Leaf,
        value: Value,
    ) {
        let code = self.code;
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

    /// Each scalar that belongs in the signature. GLSL declares built-ins that it never writes.
    fn final_outputs(&mut self) -> Result<Vec<Output>> {
        let mut outputs = Vec::new();
        for (variable, ty) in self.interface(StorageClass::Output)? {
            let pointer = self.pointer(variable)?;
            let (values, written) = (self.load_scalars(&pointer)?, self.written_scalars(&pointer)?);
            let leaves = self.leaves(variable, ty)?.into_iter().zip(values).zip(written);
            outputs.extend(leaves.map(|((leaf, value), is_written)| Output {
                leaf,
                value,
                is_written,
            }));
        }
        let built_in = |output: &Output| output.leaf.built_in();
        let mut written: Vec<_> =
            outputs.iter().filter(|it| it.is_written).filter_map(built_in).collect();
        if self.options.meaning == Meaning::Direct3D {
            written.push(BuiltIn::Position);
        }
        outputs.retain(|output| built_in(output).is_none_or(|it| written.contains(&it)));
        Ok(outputs)
    }

    /// The element and column of a scalar, unless Direct3D has no place for it.
    pub fn output_element(
        &mut self,
        leaf: &Leaf,
        distances: Distances,
    ) -> Result<Option<(usize, u32)>> {
        let (built_in, index) = match leaf.slot {
            Slot::BuiltIn(built_in, index) => (built_in, index),
            Slot::Location { location, component } => {
                let element = self.location_element(leaf, location, component);
                let element = match self.stage {
                    Stage::Pixel { .. } => self.colour_element(leaf, location, element)?,
                    _ => element.at(varying_row(location)?, 0),
                };
                return Ok(Some((add_location(self.signature_for(leaf), element)?, component)));
            }
        };
        let word = |system_value| Element::system(system_value, ComponentType::U32, 1);
        let (element, column) = match built_in {
            BuiltIn::Position => (position_element(leaf.interpolation), index),
            BuiltIn::ClipDistance | BuiltIn::CullDistance => distances.element(built_in, index)?,
            BuiltIn::PointSize => {
                self.warn("Direct3D's points are one pixel, so gl_PointSize is dropped");
                return Ok(None);
            }
            BuiltIn::FragDepth => match self.depth_element() {
                Some(element) => (element, 0),
                None => return Ok(None),
            },
            BuiltIn::SampleMask if index > 0 => return Ok(None),
            BuiltIn::SampleMask => (word(SystemValue::Coverage), 0),
            BuiltIn::CullPrimitiveEXT => {
                (Element { ty: ComponentType::Bool, ..flat_word(SystemValue::CullPrimitive) }, 0)
            }
            BuiltIn::FragStencilRefEXT => (word(SystemValue::StencilRef), 0),
            _ => match primitive_element(built_in) {
                Some(element) => (element, 0),
                None => return unsupported(format!("the built-in output {built_in:?}")),
            },
        };
        let element = Element { stream: leaf.stream, ..element };
        Ok(Some((find_or_add(self.signature_for(leaf), element), column)))
    }

    fn signature_for(&mut self, leaf: &Leaf) -> &mut Signature {
        if self.is_of_primitive(leaf) { &mut self.patch } else { &mut self.outputs }
    }

    fn colour_element(&self, leaf: &Leaf, location: u32, element: Element) -> Result<Element> {
        // Dual-source blending takes its second colour from the second target.
        let index = location
            .saturating_add(self.source.number(leaf.variable, Decoration::Index).unwrap_or(0));
        if index >= RENDER_TARGETS {
            return unsupported(format!("a colour output at location {index}"));
        }
        if leaf.scalar.bits == 64 {
            return unsupported("a 64-bit colour output");
        }
        let target = Element::system(SystemValue::Target, element.ty, element.columns);
        Ok(Element { index, kept: true, ..target }.at(index, 0))
    }

    /// None where Vulkan says that the write has no effect.
    fn depth_element(&mut self) -> Option<Element> {
        let system_value = if self.source.has_mode(ExecutionMode::EarlyFragmentTests) {
            return None;
        } else if self.source.has_mode(ExecutionMode::DepthGreater) {
            SystemValue::DepthGreaterEqual
        } else if self.source.has_mode(ExecutionMode::DepthLess) {
            SystemValue::DepthLessEqual
        } else {
            SystemValue::Depth
        };
        if system_value != SystemValue::Depth {
            // Conservative depth is held against the depth at the centroid.
            for input in &mut self.inputs.elements {
                if (input.system_value, input.interpolation)
                    == (SystemValue::Position, Interpolation::NoPerspective)
                {
                    input.interpolation = Interpolation::NoPerspectiveCentroid;
                }
            }
        }
        Some(Element::system(system_value, ComponentType::F32, 1))
    }
}
