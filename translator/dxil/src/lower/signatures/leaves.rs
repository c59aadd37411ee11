//! Flattens an input or output variable to its leaves: its scalars, each with a location and
//! component or a built-in.

use bake_spirv::About;

use crate::lower::context::{Context, ScalarExt};
use crate::lower::prelude::*;
use crate::shader::{Interpolation, Stage};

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
    pub variable: Id,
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

    /// Whether this output is a system value that the next stage may read, written or not.
    pub fn is_promised(&self, cx: &Context) -> bool {
        use BuiltIn::{ClipDistance, CullDistance, Layer, Position, PrimitiveId, ViewportIndex};
        self.built_in().is_some_and(|it| {
            matches!(
                it,
                Position | ClipDistance | CullDistance | Layer | ViewportIndex | PrimitiveId
            ) && cx.options.promised_outputs.contains(&format!("{it:?}"))
        })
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
            || !scalar.is_float()
            || scalar.bits() == 64;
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

/// Collects the leaves of one variable, and counts its locations on the way.
struct LeafWalk<'a> {
    cx: &'a Context<'a>,
    variable: Id,
    location: u32,
    leaves: Vec<Leaf>,
}

impl LeafWalk<'_> {
    fn enter(&mut self, target: About, ty: TypeId, mut inherited: Qualifiers) -> Result<()> {
        use Decoration::*;
        let spirv = self.cx.spirv;
        self.location = spirv.number(target, Location).unwrap_or(self.location);
        inherited.built_in = spirv.builtin(target);
        inherited.component = spirv.number(target, Component).unwrap_or(0);
        inherited.per_vertex |= spirv.has(target, PerVertexKHR);
        inherited.per_primitive |= spirv.has(target, PerPrimitiveEXT);
        inherited.stream = spirv.number(target, Stream).unwrap_or(inherited.stream);
        inherited.flat |= spirv.has(target, Flat);
        inherited.no_perspective |= spirv.has(target, NoPerspective);
        inherited.centroid |= spirv.has(target, Centroid);
        inherited.sample |= spirv.has(target, Sample);
        inherited.invariant |= spirv.has(target, Invariant);
        if spirv.has(target, ExplicitInterpAMD) {
            return unsupported("the decoration ExplicitInterpAMD");
        }
        self.descend(ty, inherited)
    }

    fn descend(&mut self, ty: TypeId, qualifiers: Qualifiers) -> Result<()> {
        let types = &self.cx.types;
        if let Some(built_in) = qualifiers.built_in {
            let scalar = types.scalar(ty)?;
            for index in 0..types.scalar_count(ty)? as u32 {
                self.push(Slot::BuiltIn(built_in, index), scalar, qualifiers);
            }
            return Ok(());
        }
        match *types.shape(ty)? {
            Shape::Struct(ref members) => (0..)
                .zip(members.iter())
                .try_for_each(|(at, &it)| self.enter((ty, at).into(), it, qualifiers)),
            Shape::Array { .. } if qualifiers.per_vertex && qualifiers.vertex.is_none() => {
                let (location, (element, count)) = (self.location, types.elements(ty)?);
                (0..count).try_for_each(|vertex| {
                    self.location = location;
                    self.descend(element, Qualifiers { vertex: Some(vertex), ..qualifiers })
                })
            }
            Shape::Array { .. } | Shape::Matrix { .. } => {
                let (element, count) = types.elements(ty)?;
                if self.cx.options.column_major.contains(&self.variable)
                    && matches!(types.shape(element)?, Shape::Vector { .. })
                {
                    return self.transposed(element, count, qualifiers);
                }
                (0..count).try_for_each(|_| self.descend(element, qualifiers))
            }
            _ => {
                let scalar = types.scalar(ty)?;
                let mut column = qualifiers.component;
                for _ in 0..types.scalar_count(ty)? {
                    let location = self.location.saturating_add(column / 4);
                    let slot = Slot::Location { location, component: column % 4 };
                    self.push(slot, scalar, qualifiers);
                    column += scalar.columns();
                }
                self.location = self.location.saturating_add(column.div_ceil(4));
                Ok(())
            }
        }
    }

    /// An HLSL matrix of `rows` vectors, of which each location takes one component.
    fn transposed(&mut self, vector: TypeId, rows: u32, qualifiers: Qualifiers) -> Result<()> {
        let types = &self.cx.types;
        let (scalar, columns) = (types.scalar(vector)?, types.scalar_count(vector)? as u32);
        for component in 0..rows {
            for column in 0..columns {
                let location = self.location.saturating_add(column);
                self.push(Slot::Location { location, component }, scalar, qualifiers);
            }
        }
        self.location = self.location.saturating_add(columns);
        Ok(())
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

/// The entry point's variables of one storage class, with their types.
pub fn interface(cx: &Context, class: StorageClass) -> Result<Vec<(Id, TypeId)>> {
    let wanted = cx.spirv.interface_in(class);
    wanted.map(|variable| Ok((variable, cx.spirv.content_type(variable)?))).collect()
}

/// The element type and length, if the variable has an element for each vertex or primitive.
pub fn point_array(cx: &Context, variable: Id, ty: TypeId) -> Result<Option<(TypeId, u32)>> {
    use BuiltIn::*;
    let has_several = match (cx.stage, cx.is_output(variable)) {
        (Stage::Mesh(_), is_output) => is_output,
        (Stage::Hull(_), _) | (Stage::Domain(_) | Stage::Geometry(_), false) => {
            let block = cx.types.innermost(ty)?.0;
            let is_patch = cx.spirv.has(variable, Decoration::Patch)
                || cx.spirv.has((block, 0), Decoration::Patch);
            let of_vertex = |it| matches!(it, Position | PointSize | ClipDistance | CullDistance);
            !is_patch && cx.spirv.builtin(variable).is_none_or(of_vertex)
        }
        _ => false,
    };
    Ok(match cx.types.shape(ty)? {
        Shape::Array { .. } if has_several => Some(cx.types.elements(ty)?),
        _ => None,
    })
}

/// For each use of a variable, its index at step `depth`, if that is a constant.
pub fn indices(cx: &Context, variable: Id, depth: usize) -> impl Iterator<Item = Option<u32>> {
    let body = cx.blocks.iter().flat_map(|block| &block.instructions);
    let uses = body.filter(move |inst| inst.ids().any(|id| id == variable));
    uses.map(move |inst| {
        let index = inst.is_access_chain().then(|| cx.constant(inst.id_at(1 + depth)).ok());
        index.flatten().map(|index| index as u32)
    })
}

/// The leaves of all variables of a class, but for the members of `gl_PerVertex` that the code
/// never touches.
pub fn declared_leaves(cx: &Context, class: StorageClass) -> Result<Vec<Leaf>> {
    let mut all = Vec::new();
    for (variable, ty) in interface(cx, class)? {
        let mut leaves = leaves_of(cx, variable, ty)?;
        let points = point_array(cx, variable, ty)?;
        let block = points.map_or(ty, |(element, _)| element);
        let members = || indices(cx, variable, points.is_some().into());
        if cx.spirv.builtin((block, 0)).is_some() && members().all(|it| it.is_some()) {
            let touched: Vec<_> =
                members().flatten().map(|at| cx.spirv.builtin((block, at))).collect();
            let is_promised = |leaf: &Leaf| class == StorageClass::Output && leaf.is_promised(cx);
            leaves.retain(|leaf| touched.contains(&leaf.built_in()) || is_promised(leaf));
        }
        all.extend(leaves);
    }
    Ok(all)
}

/// The leaves of a variable, or of one vertex or primitive where it has several.
pub fn leaves_of(cx: &Context, variable: Id, ty: TypeId) -> Result<Vec<Leaf>> {
    let ty = point_array(cx, variable, ty)?.map_or(ty, |(element, _)| element);
    cx.types.check_flattens(ty)?;
    let mut walk = LeafWalk { cx, variable, location: 0, leaves: Vec::new() };
    walk.enter(variable.into(), ty, Qualifiers::default())?;
    Ok(walk.leaves)
}
