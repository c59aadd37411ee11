//! What hull and domain shaders must agree on: the modes, and the signatures between them.
//!
//! Both build those signatures here, from one list of the hull shader's outputs.

use bake_interface::{Scalar as Number, Type as Described, Varying};
use rspirv::spirv::{BuiltIn, ExecutionMode, StorageClass};

use super::types::{Class, Scalar};
use super::varyings::{
    Distances, Leaf, Slot, add_location, component_type, find_or_add, position_element,
    split_semantic, varying_row,
};
use super::{Lowering, Result, unsupported};
use crate::Meaning;
use crate::llvm::{Intrinsic, Type, Value};
use crate::shader::{
    ComponentType, Domain, Element, Interpolation, Signature, Stage, SystemValue, Tessellation,
};

const MOST_POINTS: u32 = 32;
const ROWS: u32 = 32;
const INSIDE_ROW: u32 = 4;
const FIRST_PATCH_ROW: u32 = 6;
const PIPELINE: &str = "list it in a `[[pipeline]]` with its";

/// The scalar and the number of columns of each row that a type takes, up to more than fit.
fn rows(ty: &Described, found: &mut Vec<(Scalar, u32)>) {
    match *ty {
        _ if found.len() > ROWS as usize => {}
        Described::Scalar { scalar } => rows(&Described::Vector { scalar, length: 1 }, found),
        Described::Vector { scalar, length } => {
            let class = match scalar {
                Number::F16 | Number::F32 | Number::F64 => Class::Float,
                Number::I8 | Number::I16 | Number::I32 | Number::I64 => Class::Signed,
                _ => Class::Unsigned,
            };
            let columns = length * scalar.size().div_ceil(4);
            let scalar = Scalar { class, bits: 8 * scalar.size() };
            found.extend((0..columns).step_by(4).map(|at| (scalar, (columns - at).min(4))));
        }
        Described::Matrix { scalar, rows: height, columns, row_major, .. } => {
            let (count, length) = if row_major { (height, columns) } else { (columns, height) };
            (0..count).for_each(|_| rows(&Described::Vector { scalar, length }, found));
        }
        Described::Array { ref element, length, .. } => {
            (0..length.unwrap_or(1).min(ROWS + 1)).for_each(|_| rows(element, found));
        }
        Described::Struct(ref block) => block.members.iter().for_each(|it| rows(&it.ty, found)),
        _ => rows(&Described::Scalar { scalar: Number::U64 }, found),
    }
}

fn patch_row(location: u32) -> Result<u32> {
    let last = ROWS - 1 - FIRST_PATCH_ROW;
    if location > last {
        return unsupported(format!("a patch varying at location {location}: the last is {last}"));
    }
    Ok(FIRST_PATCH_ROW + location)
}

impl Lowering<'_> {
    /// Settles the modes, and declares what passes from hull to domain.
    pub fn declare_patch(&mut self) -> Result<()> {
        if self.stage.tessellation().is_none() {
            return Ok(());
        }
        let is_hull = matches!(self.stage, Stage::Hull(_));
        let modes = self.tessellation_modes(is_hull)?;
        self.stage = if is_hull { Stage::Hull(modes) } else { Stage::Domain(modes) };
        let options = self.options;
        let linked = options.hull_outputs.as_ref().filter(|_| !is_hull);
        if !is_hull && linked.is_none() {
            self.warn(&format!(
                "Direct3D wants a tessellation evaluation shader to declare exactly what the \
                 control shader writes, which is a guess here: {PIPELINE} control shader"
            ));
        }
        let mut points = Signature::default();
        for varying in linked.unwrap_or(&options.own_patch) {
            self.declare_varying(varying, &mut points)?;
        }
        // Always there, so that two stages baked alone are more likely to agree.
        find_or_add(&mut points, position_element(Interpolation::Linear));
        let Distances { clip, cull } = self.output_distances;
        for (built_in, count) in [(BuiltIn::ClipDistance, clip), (BuiltIn::CullDistance, cull)] {
            for index in 0..count {
                find_or_add(&mut points, self.output_distances.element(built_in, index)?.0);
            }
        }
        let (edges, insides) = match modes.domain {
            Domain::Isoline => (2, 0),
            Domain::Triangle => (3, 1),
            Domain::Quad => (4, 2),
        };
        let factors = |system_value, rows, row| {
            Element { rows, ..Element::system(system_value, ComponentType::F32, 1) }.at(row, 3)
        };
        self.patch.elements.push(factors(SystemValue::TessFactor, edges, 0));
        let inside = factors(SystemValue::InsideTessFactor, insides, INSIDE_ROW);
        self.patch.elements.extend((insides > 0).then_some(inside));
        points.elements.iter_mut().chain(&mut self.patch.elements).for_each(|it| it.kept = true);
        *(if is_hull { &mut self.outputs } else { &mut self.inputs }) = points;
        Ok(())
    }

    fn declare_varying(&mut self, varying: &Varying, points: &mut Signature) -> Result<()> {
        let mut found = Vec::new();
        rows(&varying.ty, &mut found);
        let scalars = found.iter().map(|&(_, columns)| columns).sum::<u32>();
        match varying.builtin.as_deref() {
            Some("ClipDistance") => self.output_distances.clip = scalars,
            Some("CullDistance") => self.output_distances.cull = scalars,
            _ => {}
        }
        let Some(first) = varying.location.filter(|_| varying.builtin.is_none()) else {
            return Ok(());
        };
        let (name, index) = varying.semantic.as_deref().map_or(("TEXCOORD", first), split_semantic);
        for (at, (scalar, columns)) in (0..).zip(found) {
            let location = first.saturating_add(at);
            let is_smooth = scalar.class == Class::Float && scalar.bits < 64;
            let (signature, row, interpolation) = match (varying.patch, is_smooth) {
                (true, _) => (&mut self.patch, patch_row(location)?, Interpolation::Undefined),
                (_, true) => (&mut *points, varying_row(location)?, Interpolation::Linear),
                (_, false) => (&mut *points, varying_row(location)?, Interpolation::Constant),
            };
            let (ty, columns) = (component_type(scalar), varying.component + columns);
            let element = Element {
                semantic: name.into(),
                index: index.saturating_add(at),
                interpolation,
                ..Element::system(SystemValue::None, ty, columns)
            };
            add_location(signature, element.at(row, 0))?;
        }
        Ok(())
    }

    fn tessellation_modes(&mut self, is_hull: bool) -> Result<Tessellation> {
        use ExecutionMode::*;
        let source = self.source;
        let stated = source.choose(&[
            (Isolines, Domain::Isoline),
            (Triangles, Domain::Triangle),
            (Quads, Domain::Quad),
        ]);
        let domain = stated.unwrap_or_else(|| self.likely_domain());
        if stated.is_none() {
            let other = if is_hull { "evaluation" } else { "control" };
            self.warn(&format!(
                "Direct3D needs the tessellation modes in this stage, and the guess is the \
                 {domain:?} domain, equal spacing and counter-clockwise winding: {PIPELINE} {other} shader"
            ));
        }
        let partitioning = source.choose(&[(SpacingFractionalOdd, 3), (SpacingFractionalEven, 4)]);
        let primitive = match domain {
            _ if source.has_mode(PointMode) => 1,
            Domain::Isoline => 2,
            _ if source.has_mode(VertexOrderCw) => 3,
            _ => 4,
        };
        let corners = domain as u32 + 1;
        let output_points = source.mode_number(OutputVertices);
        let input_points = match (self.declared_points()?, self.options.patch_vertices) {
            _ if !is_hull && output_points.is_some() => output_points.unwrap_or(corners),
            (Some(count), _) => count,
            (_, Some(count)) if is_hull => count,
            _ => {
                let guess = self.points_read()?.max(output_points.unwrap_or(corners));
                if is_hull {
                    self.warn(&format!(
                        "Direct3D needs the size of the input patch, and the guess is {guess}: \
                         set `patch_vertices` under `[dxil]`"
                    ));
                }
                guess
            }
        };
        let output_points = output_points.unwrap_or(input_points);
        if let Some(count) =
            [input_points, output_points].iter().find(|it| !(1..=MOST_POINTS).contains(it))
        {
            return unsupported(format!(
                "a patch of {count} points: Direct3D allows 1 to {MOST_POINTS}"
            ));
        }
        let partitioning = partitioning.unwrap_or(1);
        Ok(Tessellation { domain, partitioning, primitive, input_points, output_points })
    }

    /// HLSL states the size of an input patch, where GLSL always declares the most.
    fn declared_points(&self) -> Result<Option<u32>> {
        let inputs = self.variables.values().filter(|it| it.storage_class() == StorageClass::Input);
        let mut most = None;
        for input in inputs.filter(|_| self.options.meaning == Meaning::Direct3D) {
            let points = self.points(input.id(), self.types.pointee(input.ty())?)?;
            most = most.max(points.map(|(_, count)| count));
        }
        Ok(most)
    }

    /// One past the highest control point that the code names by a constant.
    fn points_read(&self) -> Result<u32> {
        let mut count = 0;
        for (variable, ty) in self.interface(StorageClass::Input)? {
            if self.points(variable, ty)?.is_some() {
                count = self
                    .indices(variable, 0)
                    .flatten()
                    .fold(count, |n, at| n.max(at.saturating_add(1)));
            }
        }
        Ok(count)
    }

    /// From the tessellation levels that the code uses.
    fn likely_domain(&self) -> Domain {
        let highest = |built_in| {
            let mut variables = self.source.interface.iter();
            let levels = variables.find(|&&id| self.source.built_in(id) == Some(built_in))?;
            self.indices(*levels, 0).flatten().max()
        };
        match (highest(BuiltIn::TessLevelOuter), highest(BuiltIn::TessLevelInner)) {
            (Some(3..), _) | (_, Some(1..)) => Domain::Quad,
            (Some(..=1), None) => Domain::Isoline,
            _ => Domain::Triangle,
        }
    }

    /// The element, row and column of a control point's scalar or, if `is_patch`, the patch's.
    /// None if the hull shader has no such output.
    pub fn hull_slot(&self, leaf: &Leaf, is_patch: bool) -> Result<Option<[u32; 3]>> {
        use BuiltIn::*;
        let signature = match self.stage {
            _ if is_patch => &self.patch,
            Stage::Hull(_) => &self.outputs,
            _ => &self.inputs,
        };
        let distances = self.output_distances;
        let (system_value, first_row, row, column) = match leaf.slot {
            Slot::Location { location, component } => {
                let first = if is_patch { FIRST_PATCH_ROW } else { 1 };
                (SystemValue::None, Some(location.saturating_add(first)), 0, component)
            }
            Slot::BuiltIn(Position, at) => (SystemValue::Position, None, 0, at),
            Slot::BuiltIn(TessLevelOuter, at) => (SystemValue::TessFactor, None, at, 0),
            Slot::BuiltIn(TessLevelInner, at) => (SystemValue::InsideTessFactor, None, at, 0),
            Slot::BuiltIn(ClipDistance, at) if at >= distances.clip => return Ok(None),
            Slot::BuiltIn(CullDistance, at) if at >= distances.cull => return Ok(None),
            Slot::BuiltIn(built_in @ (ClipDistance | CullDistance), at) => {
                let (element, column) = distances.element(built_in, at)?;
                (element.system_value, element.row, 0, column)
            }
            Slot::BuiltIn(PointSize, _) => return Ok(None),
            Slot::BuiltIn(other, _) => {
                return unsupported(format!("the built-in output {other:?}"));
            }
        };
        let id = signature.elements.iter().position(|it| {
            it.system_value == system_value
                && (first_row.is_none() || it.row == first_row)
                && row < it.rows
                && column + leaf.scalar.bits.div_ceil(32) <= it.columns
                && it.ty.in_code() == component_type(leaf.scalar).in_code()
        });
        Ok(id.map(|id| [id as u32, row, column]))
    }

    /// Reads a leaf that a hull shader wrote, if it is one.
    pub fn read_hull_output(&self, leaf: &Leaf) -> Result<Option<Value>> {
        use BuiltIn::{TessLevelInner, TessLevelOuter};
        let (code, ty) = (self.code, leaf.scalar.in_code());
        let load = match (self.stage, leaf.point, leaf.built_in()) {
            (Stage::Hull(_), ..) if self.is_output(leaf.variable) => Intrinsic::LoadControlPoint,
            (Stage::Domain(_), Some(_), _) => Intrinsic::LoadInput,
            (Stage::Domain(_), _, None | Some(TessLevelOuter | TessLevelInner)) => {
                Intrinsic::LoadPatchConstant
            }
            _ => return Ok(None),
        };
        let Some([id, row, column]) = self.hull_slot(leaf, leaf.point.is_none())? else {
            return Ok(Some(code.scalar(ty, 0)));
        };
        let read = |ty, column| {
            let mut arguments = vec![code.int(id), code.int(row), code.byte(column)];
            arguments.extend(leaf.point);
            code.call(load, ty, &arguments)
        };
        Ok(Some(match ty.bits() {
            64 => code.join(ty, [read(Type::I32, column), read(Type::I32, column + 1)]),
            _ => read(ty, column),
        }))
    }

    pub fn patch_built_in(&self, built_in: BuiltIn, index: u32) -> Result<Value> {
        let (code, modes) = (self.code, self.stage.tessellation().unwrap_or_default());
        Ok(match built_in {
            BuiltIn::PrimitiveId => code.call(Intrinsic::PrimitiveId, Type::I32, &[]),
            BuiltIn::PatchVertices => code.int(modes.input_points),
            BuiltIn::InvocationId => match self.hull.invocation {
                Some(invocation) => code.int(invocation),
                None => code.call(Intrinsic::ControlPointId, Type::I32, &[]),
            },
            BuiltIn::TessCoord if index == 2 && modes.domain != Domain::Triangle => code.float(0.0),
            BuiltIn::TessCoord => {
                code.call(Intrinsic::DomainLocation, Type::F32, &[code.byte(index)])
            }
            _ => return unsupported(format!("the built-in input {built_in:?}")),
        })
    }
}
