//! Relates a module's varyings to the source's, which differ once DXIL has been read back.

use bake_interface::{Language, Stage, Target, Varying};
use rspirv::spirv::BuiltIn;

use super::{Planner, check_known};
use crate::Number;
use crate::error::Result;
use crate::number::Encoding;
use crate::spirv::Slot;

/// A location and a component, as the source numbers them.
pub type Declared = (u32, u32);

/// Splits a semantic from its index.
pub(super) fn split_index(semantic: &str) -> (&str, u32) {
    let name = semantic.trim_end_matches(|c: char| c.is_ascii_digit());
    (name, semantic[name.len()..].parse().unwrap_or(0))
}

/// Splits `TEXCOORD3`, as the reflection writes it, or `TEXCOORD_3`, as dxil-spirv does.
fn split_semantic(semantic: &str) -> (String, u32) {
    let (name, index) = split_index(semantic);
    (name.trim_end_matches('_').to_ascii_uppercase(), index)
}

impl Planner<'_> {
    /// The built-in that a slot is, and its first number there. Between hull and domain shaders,
    /// dxil-spirv makes them ordinary varyings.
    pub(super) fn builtin(&self, slot: &Slot) -> Option<(BuiltIn, u32)> {
        let (name, index) = split_semantic(&slot.name);
        match (slot.builtin, name.as_str()) {
            (Some(builtin), _) => Some((builtin, slot.row)),
            _ if self.reflection.target != Target::Dxil => None,
            (_, "SV_POSITION") => Some((BuiltIn::Position, 0)),
            (_, "SV_CLIPDISTANCE") => Some((BuiltIn::ClipDistance, 4 * index + slot.word)),
            (_, "SV_CULLDISTANCE") => Some((BuiltIn::CullDistance, 4 * index + slot.word)),
            _ => None,
        }
    }

    /// The output that a slot belongs to, and its first number there.
    pub(super) fn output_name(&self, slot: &Slot) -> (String, u32) {
        match (self.builtin(slot), self.declared(slot, &self.reflection.outputs)) {
            (Some((builtin, first)), _) => (format!("{builtin:?}"), first),
            (None, Some((location, first))) => (format!("location {location}"), first),
            // To DXC this is an ordinary varying.
            (None, None) if self.is_point_size(slot) => ("PointSize".into(), 0),
            (None, None) => (format!("{}, which is not reflected", slot.name), slot.row * 4),
        }
    }

    fn is_point_size(&self, slot: &Slot) -> bool {
        let mut sizes =
            self.reflection.outputs.iter().filter(|it| it.builtin.as_deref() == Some("PointSize"));
        sizes.any(|it| {
            it.semantic.as_deref().map(split_semantic) == Some(split_semantic(&slot.name))
        })
    }

    /// One number of what the data gives under this key. Its lists repeat.
    pub(super) fn given_input(&self, key: &str, vertex: u32, lane: u32) -> Option<Number> {
        let vertices = self.data.inputs.get(key)?;
        vertices.get((vertex as usize).checked_rem(vertices.len())?)?.get(lane as usize).copied()
    }

    /// Where a slot's first component is in the source. One that the reflection lacks has no place.
    pub(super) fn declared(&self, slot: &Slot, reflected: &[Varying]) -> Option<Declared> {
        if self.reflection.target != Target::Dxil {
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
        let alike = reflected.iter().filter(|varying| varying.patch == slot.patch);
        alike.filter_map(rows_past).min().map(|(_, declared)| declared)
    }

    pub(super) fn check_inputs_known(&self) -> Result<()> {
        let mut known: Vec<String> = match self.reflection.stage {
            Stage::TessEval => ["Position", "TessLevelOuter", "TessLevelInner"].as_slice(),
            Stage::Fragment | Stage::Geometry | Stage::TessControl => &["Position"],
            Stage::ClosestHit | Stage::AnyHit | Stage::Miss | Stage::Intersection => {
                &["origin", "direction"]
            }
            _ => &[],
        }
        .iter()
        .map(|&name| name.into())
        .collect();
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
        let pick = |key: &str, first| self.given_input(key, vertex, component.checked_sub(first)?);
        let mut here = self.reflection.inputs.iter().filter(|i| i.location == Some(location));
        here.find_map(|input| pick(&input.name, input.component))
            .or_else(|| pick(&location.to_string(), 0))
            .unwrap_or_else(|| self.seeded((location, component, vertex)).number(encoding))
    }

    /// Every component of a slot, for one vertex.
    pub(super) fn slot_values(&self, slot: &Slot, vertex: u32) -> Vec<Number> {
        let declared = self.declared(slot, &self.reflection.inputs);
        let value = |lane| match (self.builtin(slot), declared) {
            // Direct3D's points are one pixel.
            (Some((BuiltIn::PointSize, _)), _) => Number::Float(1.0),
            (Some((builtin, first)), _) => {
                let name = format!("{builtin:?}");
                let seeded = self.seeded((&name, first + lane, vertex)).number(slot.encoding);
                self.given_input(&name, vertex, first + lane).unwrap_or(seeded)
            }
            (None, Some((location, first))) => {
                self.input_value((location, first + lane), vertex, slot.encoding)
            }
            (None, None) => Number::Integer(0),
        };
        (0..slot.width).map(value).collect()
    }
}
