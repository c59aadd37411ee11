//! The signature element, row and columns that each location and built-in gets.

use super::leaves::{Leaf, Slot};
use super::packed;
use crate::lower::context::{Context, ScalarExt};
use crate::lower::prelude::*;
use crate::shader::{ComponentType, Element, Interpolation, Signature, SystemValue};

const POSITION_ROW: u32 = 0;
const LAST_LOCATION: u32 = 27;
/// Holds the layer, viewport, shading rate and primitive id, in that order.
pub const PRIMITIVE_ROW: u32 = 29;
const DISTANCE_ROW: u32 = 30;
const MOST_DISTANCES: u32 = 8;

/// A 64-bit scalar travels as two words.
pub fn component_type(scalar: Scalar) -> ComponentType {
    match scalar {
        Scalar::F16 => ComponentType::F16,
        Scalar::F32 => ComponentType::F32,
        Scalar::I16 => ComponentType::I16,
        Scalar::I32 => ComponentType::I32,
        Scalar::U16 => ComponentType::U16,
        _ => ComponentType::U32,
    }
}

/// The id of the element that has this one's semantic, which is added if it is new.
pub fn find_or_add(signature: &mut Signature, element: Element) -> usize {
    let key = |it: &Element| (it.system_value, it.index, it.stream);
    signature.elements.iter().position(|it| key(it) == key(&element)).unwrap_or_else(|| {
        signature.elements.push(element);
        signature.elements.len() - 1
    })
}

/// Adds a location's element, or widens the one that is in its row, and gives its id.
pub fn add_location(signature: &mut Signature, element: Element) -> Result<usize> {
    let elements = &mut signature.elements;
    let kind = |it: &Element| (it.system_value, it.row, it.stream);
    if let Some(id) = elements.iter().position(|it| kind(it) == kind(&element)) {
        let known = &mut elements[id];
        if known.ty.in_code() != element.ty.in_code()
            || known.interpolation != element.interpolation
        {
            return unsupported("one location with two types or two kinds of interpolation");
        }
        known.columns = known.columns.max(element.columns);
        return Ok(id);
    }
    let Element { semantic, index, .. } = &element;
    let mut rivals = elements.iter().filter(|it| it.stream == element.stream);
    if rivals.any(|it| it.index == *index && it.semantic.eq_ignore_ascii_case(semantic)) {
        return unsupported(format!("two variables with the semantic {semantic}{index}"));
    }
    elements.push(element);
    Ok(elements.len() - 1)
}

/// How many clip and cull distances a signature has. They share two rows.
#[derive(Clone, Copy, Default)]
pub struct Distances {
    pub clip: u32,
    pub cull: u32,
}

impl Distances {
    pub fn count<'a>(leaves: impl Iterator<Item = &'a Leaf>) -> Self {
        let (mut clip, mut cull) = (0, 0);
        for leaf in leaves {
            match leaf.slot {
                Slot::BuiltIn(BuiltIn::ClipDistance, at) => clip = clip.max(at + 1),
                Slot::BuiltIn(BuiltIn::CullDistance, at) => cull = cull.max(at + 1),
                _ => {}
            }
        }
        Self { clip, cull }
    }

    /// The element that holds one distance, and the distance's column in it.
    pub fn element(
        self,
        signature: &Signature,
        built_in: BuiltIn,
        index: u32,
    ) -> Result<(Element, u32)> {
        if self.clip + self.cull > MOST_DISTANCES {
            return unsupported(format!("more than {MOST_DISTANCES} clip and cull distances"));
        }
        let (system_value, start, end) = match built_in {
            BuiltIn::ClipDistance => (SystemValue::ClipDistance, 0, self.clip),
            _ => (SystemValue::CullDistance, self.clip, self.clip + self.cull),
        };
        if signature.is_packed {
            return packed::distance(signature, system_value, index);
        }
        let row = (start + index) / 4;
        let (first, past) = (start.max(4 * row), end.min(4 * row + 4));
        if past <= first {
            return internal("a distance is not in the entry point's interface");
        }
        let element = Element {
            index: row - start / 4,
            interpolation: Interpolation::Linear,
            ..Element::system(system_value, ComponentType::F32, past - first)
        };
        Ok((element.at(DISTANCE_ROW + row, first % 4), start + index - first))
    }
}

/// The element for a built-in that has a fixed column of [`PRIMITIVE_ROW`].
pub fn primitive_element(built_in: BuiltIn) -> Option<Element> {
    let (system_value, column) = match built_in {
        BuiltIn::Layer => (SystemValue::RenderTargetArrayIndex, 0),
        BuiltIn::ViewportIndex => (SystemValue::ViewportArrayIndex, 1),
        BuiltIn::PrimitiveShadingRateKHR | BuiltIn::ShadingRateKHR => (SystemValue::ShadingRate, 2),
        BuiltIn::PrimitiveId => (SystemValue::PrimitiveID, 3),
        _ => return None,
    };
    Some(flat_word(system_value).at(PRIMITIVE_ROW, column))
}

pub fn flat_word(system_value: SystemValue) -> Element {
    Element { interpolation: Interpolation::Constant, ..Element::word(system_value) }
}

pub fn position_element(interpolation: Interpolation) -> Element {
    use Interpolation::*;
    let interpolation = match interpolation {
        Centroid | NoPerspectiveCentroid => NoPerspectiveCentroid,
        Sample | NoPerspectiveSample => NoPerspectiveSample,
        _ => NoPerspective,
    };
    let element = Element::system(SystemValue::Position, ComponentType::F32, 4);
    Element { interpolation, ..element }.at(POSITION_ROW, 0)
}

/// The element for a location, wide enough to hold `leaf`. The caller gives it a row.
pub fn location_element(cx: &Context, leaf: &Leaf, location: u32, component: u32) -> Element {
    let (semantic, index) = match cx.options.semantics.get(&leaf.variable) {
        Some(written) => {
            let (name, index) = split_semantic(written);
            let first = cx.spirv.number(leaf.variable, Decoration::Location).unwrap_or(0);
            (name, index.saturating_add(location.saturating_sub(first)))
        }
        None => ("TEXCOORD", location),
    };
    let columns = component + leaf.scalar.columns();
    Element {
        semantic: semantic.into(),
        index,
        interpolation: leaf.interpolation,
        stream: leaf.stream,
        kept: true,
        ..Element::system(SystemValue::None, component_type(leaf.scalar), columns)
    }
}

/// `NORMAL1` is `NORMAL` and 1.
pub fn split_semantic(written: &str) -> (&str, u32) {
    let name = written.trim_end_matches(|c: char| c.is_ascii_digit());
    (name, written[name.len()..].parse().unwrap_or(0))
}

/// The signature row that passes a location from one stage to the next.
pub fn varying_row(location: u32) -> Result<u32> {
    if location > LAST_LOCATION {
        return unsupported(format!(
            "a varying at location {location}: the last is {LAST_LOCATION}"
        ));
    }
    Ok(location + 1)
}
