//! Relates a module's varyings to the source's, which differ once DXIL has been read back.

use bake_interface::{Language, Target, Varying};

use super::{Planner, check_known};
use crate::Number;
use crate::error::Result;
use crate::number::Encoding;
use crate::spirv::Slot;

/// A location and a component, as the source numbers them.
pub type Declared = (u32, u32);

/// Splits `TEXCOORD3`, as the reflection writes it, or `TEXCOORD_3`, as dxil-spirv does.
fn split_semantic(semantic: &str) -> (String, u32) {
    let name = semantic.trim_end_matches(|c: char| c.is_ascii_digit());
    let index = semantic[name.len()..].parse().unwrap_or(0);
    (name.trim_end_matches('_').to_ascii_uppercase(), index)
}

impl Planner<'_> {
    /// Where a slot's first component is in the source. One that the reflection lacks has no place.
    pub(super) fn declared(&self, slot: &Slot, reflected: &[Varying]) -> Option<Declared> {
        if self.reflection.target == Target::Spirv {
            return Some((slot.location, slot.component));
        }
        let (name, index) = split_semantic(&slot.name);
        let index = index + slot.row;
        if self.reflection.language != Language::Hlsl {
            return (name == "TEXCOORD").then_some((index, slot.component));
        }
        let rows_past = |varying: &Varying| {
            let (its_name, first) = split_semantic(varying.semantic.as_ref()?);
            let rows = index.checked_sub(first).filter(|_| its_name == name)?;
            Some((rows, (varying.location? + rows, varying.component)))
        };
        reflected.iter().filter_map(rows_past).min().map(|(_, declared)| declared)
    }

    pub(super) fn check_inputs_known(&self) -> Result<()> {
        let mut known = vec!["Position".to_string()];
        for input in &self.reflection.inputs {
            known.extend(input.location.map(|_| input.name.clone()));
        }
        let named = self.data.inputs.keys().filter(|key| key.parse::<u32>().is_err());
        check_known("input", named, &known)
    }

    /// One component of one vertex's input.
    pub(super) fn input_value(
        &self,
        (location, component): Declared,
        vertex: u32,
        encoding: Encoding,
    ) -> Number {
        let pick = |key: &str, first: u32| {
            let vertices = self.data.inputs.get(key)?;
            let components = vertices.iter().cycle().nth(vertex as usize)?;
            components.get(component.checked_sub(first)? as usize).copied()
        };
        let mut here = self.reflection.inputs.iter().filter(|i| i.location == Some(location));
        here.find_map(|input| pick(&input.name, input.component))
            .or_else(|| pick(&location.to_string(), 0))
            .unwrap_or_else(|| self.seeded((location, component, vertex)).number(encoding))
    }

    /// Every component of a slot, for one vertex.
    pub(super) fn slot_values(&self, slot: &Slot, vertex: u32) -> Vec<Number> {
        let declared = self.declared(slot, &self.reflection.inputs);
        let value = |lane| match declared {
            Some((location, first)) => {
                self.input_value((location, first + lane), vertex, slot.encoding)
            }
            None => Number::Integer(0),
        };
        (0..slot.width).map(value).collect()
    }
}
