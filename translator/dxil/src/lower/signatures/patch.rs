//! The signatures between a hull shader and a domain shader, which must be the same in both.
//!
//! Both stages build them here, from one list of the hull shader's outputs.

use std::collections::BTreeMap;

use bake_interface::{Type as Described, Varying};

use super::elements::{
    Distances, add_location, component_type, find_or_add, position_element, split_semantic,
    varying_row,
};
use super::leaves::{Leaf, Slot};
use super::outputs::{Output, store_leaf};
use super::{Signatures, packed};
use crate::lower::context::{Context, ScalarExt};
use crate::lower::prelude::*;
use crate::shader::{
    ComponentType, Domain, Element, Interpolation, Signature, Stage, SystemValue, Tessellation,
};

const ROWS: u32 = 32;
const INSIDE_ROW: u32 = 4;
const FIRST_PATCH_ROW: u32 = 6;
/// The advice in each warning about a tessellation stage that is baked alone.
pub const PIPELINE: &str = "list it in a `[[pipeline]]` with its";

/// Lists the scalar and column count of each row that a type takes, until there are too many.
fn rows(ty: &Described, found: &mut Vec<(Scalar, u32)>) {
    match *ty {
        _ if found.len() > ROWS as usize => {}
        Described::Scalar { scalar } => rows(&Described::Vector { scalar, length: 1 }, found),
        Described::Vector { scalar, length } => {
            let columns = length * scalar.columns();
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
        _ => rows(&Described::Scalar { scalar: Scalar::U64 }, found),
    }
}

fn patch_row(location: u32) -> Result<u32> {
    let last = ROWS - 1 - FIRST_PATCH_ROW;
    if location > last {
        return unsupported(format!("a patch varying at location {location}: the last is {last}"));
    }
    Ok(FIRST_PATCH_ROW + location)
}

impl Signatures {
    /// Declares what passes from the hull shader to the domain shader.
    pub fn declare_patch(
        &mut self,
        cx: &Context,
        modes: Tessellation,
        is_hull: bool,
    ) -> Result<()> {
        let options = cx.options;
        let points = if is_hull { &self.outputs } else { &self.inputs };
        if points.is_packed {
            let count = |kind| {
                points
                    .elements
                    .iter()
                    .filter(|it| it.system_value == kind)
                    .map(|it| it.columns)
                    .sum()
            };
            self.output_distances = Distances {
                clip: count(SystemValue::ClipDistance),
                cull: count(SystemValue::CullDistance),
            };
            return Ok(());
        }
        let linked = options.hull_outputs.as_ref().filter(|_| !is_hull);
        if !is_hull && linked.is_none() {
            cx.warn(&format!(
                "Direct3D wants a tessellation evaluation shader to declare exactly what the \
                 control shader writes, which is a guess here: {PIPELINE} control shader"
            ));
        }
        let mut points = Signature::default();
        for varying in linked.unwrap_or(&options.own_patch) {
            self.declare_varying(varying, &mut points)?;
        }
        // The position is always declared, so that two stages baked alone are more likely to agree.
        find_or_add(&mut points, position_element(Interpolation::Linear));
        let Distances { clip, cull } = self.output_distances;
        for (built_in, count) in [(BuiltIn::ClipDistance, clip), (BuiltIn::CullDistance, cull)] {
            for index in 0..count {
                let (element, _) = self.output_distances.element(&points, built_in, index)?;
                find_or_add(&mut points, element);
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
            let is_smooth = scalar.is_float() && scalar.bits() < 64;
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

    /// The element, row and column of a control point's scalar or, if `is_patch`, the patch's.
    /// None if the hull shader has no such output.
    fn hull_slot(&self, cx: &Context, leaf: &Leaf, is_patch: bool) -> Result<Option<[u32; 3]>> {
        use BuiltIn::*;
        let signature = match cx.stage {
            _ if is_patch => &self.patch,
            Stage::Hull(_) => &self.outputs,
            _ => &self.inputs,
        };
        let distances = self.output_distances;
        let (system_value, first_row, row, column) = match leaf.slot {
            Slot::Location { location, component } if signature.is_packed => {
                let id = packed::element_of(signature, cx, leaf, [location, component])?;
                return Ok(Some([id as u32, 0, component]));
            }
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
                let (element, column) = distances.element(signature, built_in, at)?;
                let id = signature.elements.iter().position(|it| {
                    (it.system_value, it.index) == (element.system_value, element.index)
                });
                return Ok(id.map(|id| [id as u32, 0, column]));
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
                && column + leaf.scalar.columns() <= it.columns
                && it.ty.in_code() == component_type(leaf.scalar).in_code()
        });
        Ok(id.map(|id| [id as u32, row, column]))
    }

    /// Reads a leaf that a hull shader wrote, if it is one.
    pub fn read_hull_output(&self, cx: &Context, leaf: &Leaf) -> Result<Option<Value>> {
        use BuiltIn::{TessLevelInner, TessLevelOuter};
        let (code, ty) = (cx.code, leaf.scalar.in_code());
        let load = match (cx.stage, leaf.point, leaf.built_in()) {
            (Stage::Hull(_), ..) if cx.is_output(leaf.variable) => Intrinsic::LoadControlPoint,
            (Stage::Domain(_), Some(_), _) => Intrinsic::LoadInput,
            (Stage::Domain(_), _, None | Some(TessLevelOuter | TessLevelInner)) => {
                Intrinsic::LoadPatchConstant
            }
            _ => return Ok(None),
        };
        let Some([id, row, column]) = self.hull_slot(cx, leaf, leaf.point.is_none())? else {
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

    pub fn store_control_point(&self, cx: &Context, outputs: Vec<Output>) -> Result<()> {
        for Output { leaf, value, is_written } in outputs {
            if is_written && leaf.built_in() == Some(BuiltIn::PointSize) {
                cx.warn("Direct3D's points are one pixel, so gl_PointSize is dropped");
            }
            if let Some(slot) = self.hull_slot(cx, &leaf, false)? {
                store_leaf(cx, Intrinsic::StoreOutput, slot, &leaf, value);
            }
        }
        Ok(())
    }

    pub fn store_patch(&self, cx: &Context, outputs: Vec<Output>) -> Result<()> {
        let code = cx.code;
        let mut stores = BTreeMap::new();
        for Output { leaf, value, .. } in outputs {
            stores.extend(self.hull_slot(cx, &leaf, true)?.map(|slot| (slot, (leaf, value))));
        }
        // Every tessellation factor must be stored, even if the shader has no variable for it.
        for (id, factor) in (0..).zip(&self.patch.elements) {
            let rows = (0..factor.rows).filter(|_| factor.system_value != SystemValue::None);
            for row in rows.filter(|&row| !stores.contains_key(&[id, row, 0])) {
                let arguments = [code.int(id), code.int(row), code.byte(0), code.float(0.0)];
                code.call(Intrinsic::StorePatchConstant, Type::F32, &arguments);
            }
        }
        for (slot, (leaf, value)) in stores {
            store_leaf(cx, Intrinsic::StorePatchConstant, slot, &leaf, value);
        }
        Ok(())
    }
}
