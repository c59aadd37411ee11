//! Outputs. The shader reads and writes a copy of its own, which is stored once, as it ends.

use std::collections::BTreeMap;

use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, StorageClass};

use super::varyings::{
    Distances, Leaf, Slot, add_location, find_or_add, position_element, primitive_element,
    varying_row,
};
use super::{Lowering, Result, unsupported};
use crate::Meaning;
use crate::llvm::{Intrinsic, Value};
use crate::shader::{ComponentType, Element, Interpolation, Stage, SystemValue};

const RENDER_TARGETS: u32 = 8;

struct Output {
    leaf: Leaf,
    value: Value,
    is_written: bool,
}

impl Lowering<'_> {
    pub fn write_outputs(&mut self) -> Result<()> {
        let code = self.code;
        let outputs = self.final_outputs()?;
        let distances = Distances::count(outputs.iter().map(|output| &output.leaf));
        // By element and column: the value, and whether it is invariant.
        let mut stores = BTreeMap::new();
        for Output { leaf, value, is_written } in outputs {
            let Some((id, column)) = self.output_element(&leaf, distances)? else { continue };
            // A colour that is never written is left as Direct3D leaves it.
            if !is_written && self.stage.is_pixel() {
                continue;
            }
            let words =
                if leaf.scalar.bits == 64 { code.split(value).to_vec() } else { vec![value] };
            stores.extend(
                (column..).zip(words).map(|(at, word)| ((id, at), (word, leaf.is_invariant))),
            );
        }
        for ((id, column), (value, is_invariant)) in stores {
            let was_precise = code.precise.replace(is_invariant);
            let arguments = [code.int(id as u32), code.int(0), code.byte(column), value];
            code.call(Intrinsic::StoreOutput, code.type_of(value), &arguments);
            code.precise.set(was_precise);
        }
        Ok(())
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
        let built_in = |output: &Output| match output.leaf.slot {
            Slot::BuiltIn(built_in, _) => Some(built_in),
            Slot::Location { .. } => None,
        };
        let mut written: Vec<_> =
            outputs.iter().filter(|it| it.is_written).filter_map(built_in).collect();
        if self.options.meaning == Meaning::Direct3D {
            written.push(BuiltIn::Position);
        }
        outputs.retain(|output| built_in(output).is_none_or(|it| written.contains(&it)));
        Ok(outputs)
    }

    /// The element and column of a scalar, unless Direct3D has no place for it.
    fn output_element(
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
                return Ok(Some((add_location(&mut self.outputs, element)?, component)));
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
            BuiltIn::FragStencilRefEXT => (word(SystemValue::StencilRef), 0),
            _ => match primitive_element(built_in) {
                Some(element) => (element, 0),
                None => return unsupported(format!("the built-in output {built_in:?}")),
            },
        };
        Ok(Some((find_or_add(&mut self.outputs, element), column)))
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
