//! Where each scalar of an input or output variable lies, and the signature elements for them.
//!
//! Rows are fixed by location, so that stages which were baked apart link. Each location is one
//! element that starts at column 0, however many variables share it.

use rspirv::spirv::{BuiltIn, Decoration, StorageClass, Word};

use super::source::Target;
use super::types::{Class, Scalar, Shape};
use super::{Lowering, Result, internal, unsupported};
use crate::llvm::Value;
use crate::shader::{ComponentType, Element, Interpolation, Signature, Stage, SystemValue};

pub const POSITION_ROW: u32 = 0;
pub const LAST_LOCATION: u32 = 27;
/// Holds the layer, viewport, shading rate and primitive id, in that order.
pub const PRIMITIVE_ROW: u32 = 29;
const DISTANCE_ROW: u32 = 30;
const MOST_DISTANCES: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// With the scalar's index in the built-in.
    BuiltIn(BuiltIn, u32),
    Location {
        location: u32,
        component: u32,
    },
}

/// One scalar of an input or output.
#[derive(Clone, Copy, Debug)]
pub struct Leaf {
    pub variable: Word,
    pub slot: Slot,
    pub scalar: Scalar,
    pub interpolation: Interpolation,
    /// For a fragment input that is read at one of the triangle's vertices.
    pub vertex: Option<u32>,
    /// The vertex, control point or primitive, where the stage has several.
    pub point: Option<Value>,
    pub stream: u32,
    pub is_per_primitive: bool,
    pub is_invariant: bool,
}

impl Leaf {
    pub fn built_in(&self) -> Option<BuiltIn> {
        match self.slot {
            Slot::BuiltIn(built_in, _) => Some(built_in),
            Slot::Location { .. } => None,
        }
    }
}

/// What a variable or member passes down to its parts.
#[derive(Clone, Copy, Default)]
struct Qualifiers {
    built_in: Option<BuiltIn>,
    component: u32,
    vertex: Option<u32>,
    stream: u32,
    per_vertex: bool,
    per_primitive: bool,
    flat: bool,
    no_perspective: bool,
    centroid: bool,
    sample: bool,
    invariant: bool,
}

impl Qualifiers {
    fn interpolation(self, scalar: Scalar) -> Interpolation {
        use Interpolation::*;
        let is_flat = self.flat
            || self.per_vertex
            || self.per_primitive
            || scalar.class != Class::Float
            || scalar.bits == 64;
        match (self.no_perspective, self.centroid, self.sample) {
            _ if is_flat => Constant,
            (false, _, true) => Sample,
            (true, _, true) => NoPerspectiveSample,
            (false, true, _) => Centroid,
            (true, true, _) => NoPerspectiveCentroid,
            (false, ..) => Linear,
            (true, ..) => NoPerspective,
        }
    }
}

struct Walk<'a, 'b> {
    lowering: &'a Lowering<'b>,
    variable: Word,
    location: u32,
    leaves: Vec<Leaf>,
}

impl Walk<'_, '_> {
    fn enter(&mut self, target: Target, ty: Word, mut inherited: Qualifiers) -> Result<()> {
        use Decoration::*;
        let source = self.lowering.source;
        self.location = source.number(target, Location).unwrap_or(self.location);
        inherited.built_in = source.built_in(target);
        inherited.component = source.number(target, Component).unwrap_or(0);
        inherited.per_vertex |= source.has(target, PerVertexKHR);
        inherited.per_primitive |= source.has(target, PerPrimitiveEXT);
        inherited.stream = source.number(target, Stream).unwrap_or(inherited.stream);
        inherited.flat |= source.has(target, Flat);
        inherited.no_perspective |= source.has(target, NoPerspective);
        inherited.centroid |= source.has(target, Centroid);
        inherited.sample |= source.has(target, Sample);
        inherited.invariant |= source.has(target, Invariant);
        if source.has(target, ExplicitInterpAMD) {
            return unsupported("the decoration ExplicitInterpAMD");
        }
        self.descend(ty, inherited)
    }

    fn descend(&mut self, ty: Word, qualifiers: Qualifiers) -> Result<()> {
        let types = &self.lowering.types;
        if let Some(built_in) = qualifiers.built_in {
            let scalar = types.scalar(ty)?;
            for index in 0..types.scalar_count(ty) as u32 {
                self.push(Slot::BuiltIn(built_in, index), scalar, qualifiers);
            }
            return Ok(());
        }
        match types.shape(ty)? {
            Shape::Struct(members) => (0..)
                .zip(members.iter())
                .try_for_each(|(at, &it)| self.enter((ty, at).into(), it, qualifiers)),
            Shape::Array(element, count)
                if qualifiers.per_vertex && qualifiers.vertex.is_none() =>
            {
                let location = self.location;
                (0..count).try_for_each(|vertex| {
                    self.location = location;
                    self.descend(element, Qualifiers { vertex: Some(vertex), ..qualifiers })
                })
            }
            Shape::Array(element, count) | Shape::Matrix(element, count) => {
                (0..count).try_for_each(|_| self.descend(element, qualifiers))
            }
            _ => {
                let scalar = types.scalar(ty)?;
                let mut column = qualifiers.component;
                for _ in 0..types.scalar_count(ty) {
                    let location = self.location.saturating_add(column / 4);
                    self.push(
                        Slot::Location { location, component: column % 4 },
                        scalar,
                        qualifiers,
                    );
                    column += scalar.bits.div_ceil(32);
                }
                self.location = self.location.saturating_add(column.div_ceil(4));
                Ok(())
            }
        }
    }

    fn push(&mut self, slot: Slot, scalar: Scalar, qualifiers: Qualifiers) {
        self.leaves.push(Leaf {
            variable: self.variable,
            slot,
            scalar,
            interpolation: qualifiers.interpolation(scalar),
            vertex: qualifiers.vertex,
            point: None,
            stream: qualifiers.stream,
            is_per_primitive: qualifiers.per_primitive,
            is_invariant: qualifiers.invariant,
        });
    }
}

/// A 64-bit scalar travels as two words.
pub fn component_type(scalar: Scalar) -> ComponentType {
    match (scalar.class, scalar.bits) {
        (Class::Float, 16) => ComponentType::F16,
        (Class::Float, 32) => ComponentType::F32,
        (Class::Signed, 16) => ComponentType::I16,
        (Class::Signed, 32) => ComponentType::I32,
        (Class::Unsigned, 16) => ComponentType::U16,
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
        let mut distances = Self::default();
        for leaf in leaves {
            match leaf.slot {
                Slot::BuiltIn(BuiltIn::ClipDistance, at) => {
                    distances.clip = distances.clip.max(at + 1)
                }
                Slot::BuiltIn(BuiltIn::CullDistance, at) => {
                    distances.cull = distances.cull.max(at + 1)
                }
                _ => {}
            }
        }
        distances
    }

    /// The element that holds one distance, and the distance's column in it.
    pub fn element(self, built_in: BuiltIn, index: u32) -> Result<(Element, u32)> {
        if self.clip + self.cull > MOST_DISTANCES {
            return unsupported(format!("more than {MOST_DISTANCES} clip and cull distances"));
        }
        let (system_value, start, end) = match built_in {
            BuiltIn::ClipDistance => (SystemValue::ClipDistance, 0, self.clip),
            _ => (SystemValue::CullDistance, self.clip, self.clip + self.cull),
        };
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
    let element = Element::system(system_value, ComponentType::U32, 1);
    Element { interpolation: Interpolation::Constant, ..element }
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

impl Lowering<'_> {
    /// The entry point's variables of one storage class, with their types.
    pub fn interface(&self, class: StorageClass) -> Result<Vec<(Word, Word)>> {
        let variables = self.source.interface.iter().filter_map(|id| self.variables.get(id));
        let wanted = variables.filter(|variable| variable.storage_class() == class);
        wanted.map(|variable| Ok((variable.id(), self.types.pointee(variable.ty())?))).collect()
    }

    /// The element type and length, if the variable has an element for each vertex or primitive.
    pub fn points(&self, variable: Word, ty: Word) -> Result<Option<(Word, u32)>> {
        use BuiltIn::*;
        let has_several = match (self.stage, self.is_output(variable)) {
            (Stage::Mesh(_), is_output) => is_output,
            (Stage::Hull(_), _) | (Stage::Domain(_) | Stage::Geometry(_), false) => {
                let block = self.types.innermost(ty)?.0;
                let is_patch = self.source.has(variable, Decoration::Patch)
                    || self.source.has((block, 0), Decoration::Patch);
                let of_vertex =
                    |it| matches!(it, Position | PointSize | ClipDistance | CullDistance);
                !is_patch && self.source.built_in(variable).is_none_or(of_vertex)
            }
            _ => false,
        };
        Ok(match self.types.shape(ty)? {
            Shape::Array(element, length) if has_several => Some((element, length)),
            _ => None,
        })
    }

    pub fn is_output(&self, variable: Word) -> bool {
        self.variables.get(&variable).is_some_and(|it| it.storage_class() == StorageClass::Output)
    }

    /// For each use of a variable, its index at step `depth`, if that is a constant.
    pub fn indices(&self, variable: Word, depth: usize) -> impl Iterator<Item = Option<u32>> {
        let uses = self.source.body().filter(move |inst| inst.ids().any(|id| id == variable));
        uses.map(move |inst| {
            let index = inst.is_access_chain().then(|| self.constant(inst.word(1 + depth)).ok());
            index.flatten().map(|index| index as u32)
        })
    }

    /// The leaves of all variables of a class, but for the members of `gl_PerVertex` that the code
    /// never touches.
    pub fn declared_leaves(&self, class: StorageClass) -> Result<Vec<Leaf>> {
        let mut all = Vec::new();
        for (variable, ty) in self.interface(class)? {
            let mut leaves = self.leaves(variable, ty)?;
            let points = self.points(variable, ty)?;
            let block = points.map_or(ty, |(element, _)| element);
            let members = || self.indices(variable, points.is_some().into());
            if self.source.built_in((block, 0)).is_some() && members().all(|it| it.is_some()) {
                let touched: Vec<_> =
                    members().flatten().map(|at| self.source.built_in((block, at))).collect();
                leaves.retain(|leaf| touched.contains(&leaf.built_in()));
            }
            all.extend(leaves);
        }
        Ok(all)
    }

    /// Those of one vertex or primitive, where the variable has several.
    pub fn leaves(&self, variable: Word, ty: Word) -> Result<Vec<Leaf>> {
        let ty = self.points(variable, ty)?.map_or(ty, |(element, _)| element);
        self.types.check_flattens(ty)?;
        let mut walk = Walk { lowering: self, variable, location: 0, leaves: Vec::new() };
        walk.enter(variable.into(), ty, Qualifiers::default())?;
        Ok(walk.leaves)
    }

    /// The element, as yet without a row, that reaches as far as `leaf`.
    pub fn location_element(&self, leaf: &Leaf, location: u32, component: u32) -> Element {
        let (semantic, index) = match self.options.semantics.get(&leaf.variable) {
            Some(written) => {
                let (name, index) = split_semantic(written);
                let first = self.source.number(leaf.variable, Decoration::Location).unwrap_or(0);
                (name, index.saturating_add(location.saturating_sub(first)))
            }
            None => ("TEXCOORD", location),
        };
        let columns = component + leaf.scalar.bits.div_ceil(32);
        Element {
            semantic: semantic.into(),
            index,
            interpolation: leaf.interpolation,
            stream: leaf.stream,
            kept: true,
            ..Element::system(SystemValue::None, component_type(leaf.scalar), columns)
        }
    }
}

/// `NORMAL1` is `NORMAL` and 1.
pub fn split_semantic(written: &str) -> (&str, u32) {
    let name = written.trim_end_matches(|c: char| c.is_ascii_digit());
    (name, written[name.len()..].parse().unwrap_or(0))
}

/// The row between two stages that holds a location.
pub fn varying_row(location: u32) -> Result<u32> {
    if location > LAST_LOCATION {
        return unsupported(format!(
            "a varying at location {location}: the last is {LAST_LOCATION}"
        ));
    }
    Ok(location + 1)
}
