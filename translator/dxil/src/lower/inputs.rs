//! Inputs: locations, and the built-in values with the meaning that the source language gives them.

use std::rc::Rc;

use bake_interface::RegisterClass;
use rspirv::spirv::{BuiltIn, StorageClass, Word};
use smallvec::SmallVec;

use super::pointer::Place;
use super::types::Shape;
use super::varyings::{
    Distances, Leaf, PRIMITIVE_ROW, Slot, add_location, find_or_add, flat_word, position_element,
    primitive_element, varying_row,
};
use super::{Lowering, Result, internal, unsupported};
use crate::Meaning;
use crate::llvm::{Cast, Intrinsic, Type, Value, Values};
use crate::shader::{
    ComponentType, Element, Interpolation, ResourceKind, Stage, SystemValue, View,
};

const VERTEX_ROWS: u32 = 32;

/// Words of the draw parameters.
const BASE_VERTEX: u32 = 0;
const BASE_INSTANCE: u32 = 1;
const DRAW_INDEX: u32 = 2;
const GROUP_COUNTS: u32 = 4;

#[derive(Default)]
pub struct Inputs {
    pub distances: Distances,
    pub wave_index: Option<Value>,
}

/// A part of an input, or of an output that the shader has no copy of.
#[derive(Clone, Debug)]
pub struct InputPlace {
    leaves: Rc<[Leaf]>,
    first: usize,
    /// Each index that is only known at run time, with its stride and its bound.
    pub choices: SmallVec<[(Value, usize, u32); 1]>,
    /// Whether the next index picks a vertex or primitive.
    pub is_all_points: bool,
    point: Option<Value>,
}

impl InputPlace {
    /// The first leaf for each value of the run-time indices, the last index running fastest.
    pub fn starts(&self) -> Vec<usize> {
        let mut starts = vec![self.first];
        for &(_, stride, count) in &self.choices {
            let spread = |start: usize| (0..count as usize).map(move |at| start + at * stride);
            starts = starts.into_iter().flat_map(spread).collect();
        }
        starts
    }

    pub fn leaf(&self, at: usize) -> Leaf {
        Leaf { point: self.point, ..self.leaves[at] }
    }
}

impl Lowering<'_> {
    pub fn declare_inputs(&mut self) -> Result<()> {
        if let Stage::Domain(_) = self.stage {
            return Ok(());
        }
        let leaves = self.declared_leaves(StorageClass::Input)?;
        self.input_state.distances = Distances::count(leaves.iter());
        let keeps_all = self.options.meaning == Meaning::Direct3D;
        for leaf in &leaves {
            match leaf.slot {
                Slot::Location { location, component } => {
                    let mut element = self.location_element(leaf, location, component);
                    element.row = Some(self.input_row(location)?);
                    element.kept = keeps_all;
                    if self.stage == Stage::Vertex {
                        element.interpolation = Interpolation::Undefined;
                    }
                    add_location(&mut self.inputs, element)?;
                }
                // Reading it declares its element, and the read itself is dead code.
                Slot::BuiltIn(built_in, _) if keeps_all && is_in_signature(built_in) => {
                    self.read_input(leaf)?;
                }
                Slot::BuiltIn(..) => {}
            }
        }
        self.inputs.elements.iter_mut().for_each(|element| element.kept |= keeps_all);
        Ok(())
    }

    fn input_row(&self, location: u32) -> Result<u32> {
        match self.stage {
            Stage::Vertex if location < VERTEX_ROWS => Ok(location),
            Stage::Vertex => unsupported(format!("a vertex input at location {location}")),
            _ => varying_row(location),
        }
    }

    /// Gives a free row to each input that no earlier stage writes.
    pub fn place_floating_inputs(&mut self) -> Result<()> {
        for id in 0..self.inputs.elements.len() {
            let is_free = |&row: &u32| self.inputs.is_free(row);
            let row = match self.inputs.elements[id].system_value {
                SystemValue::VertexID | SystemValue::InstanceID => {
                    (self.inputs.row_count(0)..VERTEX_ROWS).chain(0..VERTEX_ROWS).find(is_free)
                }
                // High rows are the least likely to hold an output that this stage ignores.
                SystemValue::IsFrontFace => {
                    (0..PRIMITIVE_ROW).rev().chain(PRIMITIVE_ROW..32).find(is_free)
                }
                _ => continue,
            };
            if row.is_none() {
                return unsupported("more than 32 rows of inputs");
            }
            self.inputs.elements[id].row = row;
        }
        Ok(())
    }

    pub fn input_place(&self, variable: Word, ty: Word) -> Result<Place> {
        let leaves = self.leaves(variable, ty)?.into();
        let (choices, is_all_points) = (SmallVec::new(), self.points(variable, ty)?.is_some());
        Ok(Place::Input(InputPlace { leaves, first: 0, choices, is_all_points, point: None }))
    }

    pub fn step_in_input(
        &self,
        mut place: InputPlace,
        ty: Word,
        index: Value,
    ) -> Result<InputPlace> {
        if place.is_all_points {
            // GLSL declares more control points than a patch has.
            let last = self.stage.input_points().filter(|_| !self.reads_outputs(&place));
            let known = self.code.bits(index).zip(last);
            let point =
                known.map_or(index, |(at, count)| self.code.int((at as u32).min(count - 1)));
            return Ok(InputPlace { is_all_points: false, point: Some(point), ..place });
        }
        match (self.types.shape(ty)?, self.code.bits(index)) {
            (Shape::Struct(_), Some(member)) => {
                place.first += self.types.part(ty, member as u32)?.1
            }
            (shape, known) => {
                let Some((element, count)) = shape.sequence() else {
                    return internal("an access chain goes into a scalar");
                };
                let stride = self.types.scalar_count(element);
                match known {
                    Some(at) => place.first += stride * at.min(u64::from(count) - 1) as usize,
                    None => place.choices.push((index, stride, count)),
                }
            }
        }
        Ok(place)
    }

    fn reads_outputs(&self, place: &InputPlace) -> bool {
        place.leaves.first().is_some_and(|leaf| self.is_output(leaf.variable))
    }

    /// Each element is one row, so a run-time index reads every candidate and picks one.
    pub fn load_input(
        &mut self,
        place: &InputPlace,
        ty: Word,
        mut read: impl FnMut(&mut Self, &Leaf) -> Result<Value>,
    ) -> Result<Values> {
        let starts = place.starts();
        let mut values = Values::new();
        for offset in 0..self.types.scalar_count(ty) {
            let reads = starts.iter().map(|start| read(self, &place.leaf(start + offset)));
            let mut candidates = reads.collect::<Result<Values>>()?;
            for &(index, _, count) in place.choices.iter().rev() {
                candidates =
                    candidates.chunks(count as usize).map(|it| self.code.pick(index, it)).collect();
            }
            values.extend(candidates);
        }
        Ok(values)
    }

    /// The element id, row and column of a component.
    pub fn location_arguments(&self, location: u32, component: u32) -> Result<[Value; 3]> {
        let wanted = (SystemValue::None, Some(self.input_row(location)?));
        match self.inputs.elements.iter().position(|it| (it.system_value, it.row) == wanted) {
            Some(id) => Ok([self.code.int(id as u32), self.code.int(0), self.code.byte(component)]),
            None => internal("an input is not in the entry point's interface"),
        }
    }

    pub fn read_input(&mut self, leaf: &Leaf) -> Result<Value> {
        let (code, ty) = (self.code, leaf.scalar.in_code());
        if self.is_output(leaf.variable) && matches!(self.stage, Stage::Mesh(_)) {
            self.needs_fallback = true;
            return Ok(code.scalar(ty, 0));
        }
        if leaf.built_in() == Some(BuiltIn::PointSize) {
            self.warn("Direct3D's points are one pixel, so gl_PointSize is 1");
            return Ok(code.float(1.0));
        }
        if let Some(value) = self.read_hull_output(leaf)? {
            return Ok(value);
        }
        let (location, component) = match leaf.slot {
            Slot::BuiltIn(built_in, index) => {
                let value = self.read_built_in(built_in, index, leaf)?;
                let is_flag = ty == Type::I1 && code.type_of(value) != ty;
                return Ok(if is_flag { code.is_set(value) } else { code.resize(value, ty) });
            }
            Slot::Location { location, component } => (location, component),
        };
        let read = |ty, component| -> Result<Value> {
            let [id, row, column] = self.location_arguments(location, component)?;
            if let Some(point) = leaf.point {
                return Ok(code.call(Intrinsic::LoadInput, ty, &[id, row, column, point]));
            }
            Ok(code.in_entry(|| match leaf.vertex {
                Some(at) => {
                    code.call(Intrinsic::AttributeAtVertex, ty, &[id, row, column, code.byte(at)])
                }
                None => code.call(
                    Intrinsic::LoadInput,
                    ty,
                    &[id, row, column, code.undefined(Type::I32)],
                ),
            }))
        };
        if ty.bits() == 64 {
            return Ok(
                code.join(ty, [read(Type::I32, component)?, read(Type::I32, component + 1)?])
            );
        }
        read(ty, component)
    }

    fn read_element(&mut self, element: Element, column: u32) -> Value {
        let (code, ty) = (self.code, element.ty.in_code());
        let id = find_or_add(&mut self.inputs, element) as u32;
        let arguments = [code.int(id), code.int(0), code.byte(column), code.undefined(Type::I32)];
        code.in_entry(|| code.call(Intrinsic::LoadInput, ty, &arguments))
    }

    /// A built-in of one of the vertices that a hull or geometry shader is given.
    fn vertex_built_in(&mut self, built_in: BuiltIn, index: u32, leaf: &Leaf) -> Result<Value> {
        let code = self.code;
        let (element, column) = match built_in {
            BuiltIn::Position => (position_element(Interpolation::Linear), index),
            _ => self.input_state.distances.element(built_in, index)?,
        };
        let id = code.int(find_or_add(&mut self.inputs, element) as u32);
        let point = leaf.point.unwrap_or_else(|| code.int(0));
        Ok(code.call(Intrinsic::LoadInput, Type::F32, &[id, code.int(0), code.byte(column), point]))
    }

    fn read_built_in(&mut self, built_in: BuiltIn, index: u32, leaf: &Leaf) -> Result<Value> {
        use BuiltIn::*;
        let code = self.code;
        let word = |intrinsic, arguments: &[Value]| {
            code.in_entry(|| code.call(intrinsic, Type::I32, arguments))
        };
        Ok(match built_in {
            VertexIndex | InstanceIndex => {
                let (system_value, base) = match built_in {
                    VertexIndex => (SystemValue::VertexID, BASE_VERTEX),
                    _ => (SystemValue::InstanceID, BASE_INSTANCE),
                };
                let id = self.read_element(Element::system(system_value, ComponentType::U32, 1), 0);
                match self.options.meaning {
                    Meaning::Vulkan if self.options.has_bases => {
                        code.add(id, self.draw_parameter(base)?)
                    }
                    _ => id,
                }
            }
            BaseVertex => self.draw_parameter(BASE_VERTEX)?,
            BaseInstance => self.draw_parameter(BASE_INSTANCE)?,
            DrawIndex => self.draw_parameter(DRAW_INDEX)?,
            NumWorkgroups => {
                self.check_group_counts_are_known()?;
                self.draw_parameter(GROUP_COUNTS + index)?
            }
            GlobalInvocationId => word(Intrinsic::ThreadId, &[code.int(index)]),
            WorkgroupId => word(Intrinsic::GroupId, &[code.int(index)]),
            LocalInvocationId => word(Intrinsic::ThreadIdInGroup, &[code.int(index)]),
            LocalInvocationIndex => word(Intrinsic::ThreadIndexInGroup, &[]),
            WorkgroupSize => code.int(self.stage.threads().unwrap_or_default()[index as usize]),
            DeviceIndex => code.int(0),
            ViewIndex => word(Intrinsic::ViewId, &[]),
            SubgroupSize
            | SubgroupLocalInvocationId
            | SubgroupId
            | NumSubgroups
            | SubgroupEqMask
            | SubgroupGeMask
            | SubgroupGtMask
            | SubgroupLeMask
            | SubgroupLtMask => self.wave_built_in(built_in, index)?,
            _ if self.stage.is_pixel() => {
                self.pixel_built_in(built_in, index, leaf.interpolation)?
            }
            _ if self.stage.is_ray() => self.ray_built_in(built_in, index)?,
            Position | ClipDistance | CullDistance => {
                self.vertex_built_in(built_in, index, leaf)?
            }
            PrimitiveId if matches!(self.stage, Stage::Geometry(_)) => {
                let element = Element::system(SystemValue::PrimitiveID, ComponentType::U32, 1);
                find_or_add(&mut self.inputs, Element { kept: true, ..element });
                word(Intrinsic::PrimitiveId, &[])
            }
            InvocationId if matches!(self.stage, Stage::Geometry(_)) => {
                word(Intrinsic::GeometryInstance, &[])
            }
            _ if self.stage.tessellation().is_some() => self.patch_built_in(built_in, index)?,
            _ => return unsupported(format!("the built-in input {built_in:?}")),
        })
    }

    fn pixel_built_in(
        &mut self,
        built_in: BuiltIn,
        index: u32,
        mode: Interpolation,
    ) -> Result<Value> {
        use BuiltIn::*;
        let code = self.code;
        if let Some(element) = primitive_element(built_in) {
            return Ok(self.read_element(element, 0));
        }
        Ok(match built_in {
            FragCoord => {
                let value = self.read_element(position_element(mode), index);
                let is_inverse = index == 3 && self.options.meaning == Meaning::Vulkan;
                if is_inverse { code.div(code.float(1.0), value) } else { value }
            }
            FrontFacing => self.read_element(flat_word(SystemValue::IsFrontFace), 0),
            ClipDistance | CullDistance => {
                let (element, column) = self.input_state.distances.element(built_in, index)?;
                self.read_element(element, column)
            }
            PointCoord => {
                self.warn("Direct3D's points are one pixel, so gl_PointCoord is (0.5, 0.5)");
                code.float(0.5)
            }
            SampleId => self.sample_index(),
            SamplePosition => {
                let position =
                    code.call(Intrinsic::SamplePosition, Type::VOID, &[self.sample_index()]);
                code.add(code.extract(position, index), code.float(0.5))
            }
            SampleMask if index == 0 => code.call(Intrinsic::Coverage, Type::I32, &[]),
            SampleMask => code.int(0),
            FullyCoveredEXT => code.call(Intrinsic::InnerCoverage, Type::I32, &[]),
            HelperInvocation if self.options.shader_model_minor >= 6 => self.is_helper_lane()?[0],
            HelperInvocation => code.equals(code.call(Intrinsic::Coverage, Type::I32, &[]), 0),
            BaryCoordKHR | BaryCoordNoPerspKHR => {
                let interpolation = match (built_in, position_element(mode).interpolation) {
                    (BaryCoordKHR, _) => mode,
                    (_, without_perspective) => without_perspective,
                };
                // The two kinds take the two semantic indices, in the order of first use.
                let elements = self.inputs.elements.iter();
                let kinds = elements.filter(|it| it.system_value == SystemValue::Barycentrics);
                let before =
                    kinds.take_while(|it| it.interpolation != interpolation).count() as u32;
                let element = Element::system(SystemValue::Barycentrics, ComponentType::F32, 3);
                self.read_element(Element { index: before, interpolation, ..element }, index)
            }
            _ => return unsupported(format!("the built-in input {built_in:?}")),
        })
    }

    /// Its element makes the shader run for each sample, so it stays even if the value is unused.
    fn sample_index(&mut self) -> Value {
        find_or_add(
            &mut self.inputs,
            Element { kept: true, ..flat_word(SystemValue::SampleIndex) },
        );
        self.code.call(Intrinsic::SampleIndex, Type::I32, &[])
    }

    pub fn pixel_position(&mut self) -> Values {
        let code = self.code;
        let mut axis = |at| self.read_element(position_element(Interpolation::Linear), at);
        (0..2).map(|at| code.cast(Cast::FloatToSigned, axis(at), Type::I32)).collect()
    }

    fn draw_parameter(&mut self, word: u32) -> Result<Value> {
        let code = self.code;
        let view = View { bytes: 32, ..View::new(RegisterClass::B, ResourceKind::ConstantBuffer) };
        let resource =
            self.declare("DrawParameters", self.options.draw_parameters, Some(1), view)?;
        let handle = self.bound_handle(resource, view, code.int(0), false);
        let row =
            code.call(Intrinsic::ConstantBufferLoad, Type::I32, &[handle, code.int(word / 4)]);
        Ok(code.extract(row, word % 4))
    }
}

fn is_in_signature(built_in: BuiltIn) -> bool {
    use BuiltIn::*;
    primitive_element(built_in).is_some()
        || matches!(
            built_in,
            VertexIndex
                | InstanceIndex
                | Position
                | FragCoord
                | FrontFacing
                | ClipDistance
                | CullDistance
                | SampleId
                | BaryCoordKHR
                | BaryCoordNoPerspKHR
        )
}
