//! Declares and reads inputs. Built-in values are in [`super::built_ins`].

use rspirv::spirv::GlslStd450Op as Glsl;

use super::elements::{
    Distances, PRIMITIVE_ROW, add_location, find_or_add, location_element, position_element,
    primitive_element, varying_row,
};
use super::leaves::{Leaf, Slot, declared_leaves, leaves_of, point_array};
use super::{Signatures, packed};
use crate::Conventions;
use crate::lower::context::{Context, InputPlace, Place, Pointer, ScalarExt};
use crate::lower::math::clamp;
use crate::lower::memory::Memory;
use crate::lower::prelude::*;
use crate::lower::resources::Resources;
use crate::shader::{Element, Interpolation, Stage, SystemValue};

const VERTEX_ROWS: u32 = 32;

/// Reads inputs. It needs more than the signatures, since some built-ins come from the draw
/// parameters or from workgroup memory.
pub struct InputReader<'a> {
    pub cx: &'a Context<'a>,
    pub signatures: &'a mut Signatures,
    pub resources: &'a mut Resources,
    pub memory: &'a mut Memory,
}

impl InputReader<'_> {
    pub fn declare_inputs(&mut self) -> Result<()> {
        if let Stage::Domain(_) = self.cx.stage {
            return Ok(());
        }
        let leaves = declared_leaves(self.cx, StorageClass::Input)?;
        let supplied = &self.cx.options.supplied;
        self.signatures.input_distances = match supplied.distances {
            Some([clip, cull]) if !self.signatures.inputs.is_packed => Distances { clip, cull },
            _ => Distances::count(leaves.iter()),
        };
        let keeps_all = self.cx.options.conventions == Conventions::Direct3D;
        for leaf in &leaves {
            match leaf.slot {
                Slot::Location { .. } if self.signatures.inputs.is_packed => {}
                Slot::Location { location, component } => {
                    let mut element = location_element(self.cx, leaf, location, component);
                    element.row = Some(input_row(self.cx, location)?);
                    element.kept = keeps_all;
                    let written = supplied.columns.get(&location).copied();
                    element.columns = element.columns.max(written.unwrap_or(0));
                    if self.cx.stage == Stage::Vertex {
                        element.interpolation = Interpolation::Undefined;
                    }
                    add_location(&mut self.signatures.inputs, element)?;
                }
                // Reading it declares its element, and the read itself is dead code.
                Slot::BuiltIn(built_in, _) if keeps_all && is_in_signature(built_in) => {
                    self.read_input(leaf)?;
                }
                Slot::BuiltIn(..) => {}
            }
        }
        self.signatures.inputs.elements.iter_mut().for_each(|element| element.kept |= keeps_all);
        Ok(())
    }

    /// Each element is one row, so a run-time index reads every candidate and picks one.
    pub fn load_input(
        &mut self,
        place: &InputPlace,
        ty: TypeId,
        mut read: impl FnMut(&mut Self, &Leaf) -> Result<Value>,
    ) -> Result<Values> {
        let (code, starts) = (self.cx.code, candidate_starts(place));
        let mut values = Values::new();
        for offset in 0..self.cx.types.scalar_count(ty)? {
            let reads =
                starts.iter().map(|start| read(self, &self.signatures.leaf(place, start + offset)));
            let mut candidates = reads.collect::<Result<Values>>()?;
            for &(index, _, count) in place.choices.iter().rev() {
                candidates =
                    candidates.chunks(count as usize).map(|it| code.pick(index, it)).collect();
            }
            values.extend(candidates);
        }
        Ok(values)
    }

    pub fn read_input(&mut self, leaf: &Leaf) -> Result<Value> {
        let (code, ty) = (self.cx.code, leaf.scalar.in_code());
        if self.cx.is_output(leaf.variable) && matches!(self.cx.stage, Stage::Mesh(_)) {
            self.signatures.needs_fallback = true;
            return Ok(code.scalar(ty, 0));
        }
        if leaf.built_in() == Some(BuiltIn::PointSize) {
            self.cx.warn("Direct3D's points are one pixel, so gl_PointSize is 1");
            return Ok(code.float(1.0));
        }
        if let Some(value) = self.signatures.read_hull_output(self.cx, leaf)? {
            return Ok(value);
        }
        let (location, component) = match leaf.slot {
            Slot::BuiltIn(built_in, index) if is_unwritten(self.cx, built_in, index) => {
                return Ok(code.scalar(ty, 0));
            }
            Slot::BuiltIn(built_in, index) => {
                let value = self.read_built_in(built_in, index, leaf)?;
                let is_flag = ty == Type::I1 && code.type_of(value) != ty;
                return Ok(if is_flag { code.is_set(value) } else { code.resize(value, ty) });
            }
            Slot::Location { location, component } => (location, component),
        };
        let read = |ty, component| -> Result<Value> {
            let [id, row, column] = self.signatures.locate(self.cx, leaf, location, component)?;
            let call = |call, vertex| code.call(call, ty, &[id, row, column, vertex]);
            Ok(match (leaf.point, leaf.vertex) {
                (Some(point), _) => call(Intrinsic::LoadInput, point),
                (_, Some(at)) => {
                    code.in_entry(|| call(Intrinsic::AttributeAtVertex, code.byte(at)))
                }
                _ => code.in_entry(|| call(Intrinsic::LoadInput, code.undefined(Type::I32))),
            })
        };
        match ty.bits() {
            64 => Ok(code.join(ty, [read(Type::I32, component)?, read(Type::I32, component + 1)?])),
            _ => read(ty, component),
        }
    }

    pub fn interpolate(
        &mut self,
        inst: &Instruction,
        function: Glsl,
        pointer: &Pointer,
    ) -> Result<Values> {
        let code = self.cx.code;
        let Place::Input(place) = &pointer.place else {
            return unsupported("interpolating what is not an input");
        };
        let (intrinsic, position) = match function {
            Glsl::InterpolateAtCentroid => (Intrinsic::EvaluateAtCentroid, Values::new()),
            Glsl::InterpolateAtSample => {
                (Intrinsic::EvaluateAtSample, self.cx.scalars_32(inst.id_at(3))?)
            }
            _ => {
                // Direct3D takes sixteenths of a pixel, from -8 to 7.
                let snap = |offset| {
                    let steps = code.apply(Intrinsic::Floor, &[code.mul(offset, code.float(16.0))]);
                    let steps = clamp(code, [steps, code.float(-8.0), code.float(7.0)]);
                    code.cast(Cast::FloatToSigned, steps, Type::I32)
                };
                let offsets = self.cx.scalars_32(inst.id_at(3))?;
                (Intrinsic::EvaluateAtOffset, offsets.into_iter().map(snap).collect())
            }
        };
        self.load_input(place, pointer.ty, |this, leaf| {
            if leaf.interpolation == Interpolation::Constant {
                return this.read_input(leaf);
            }
            let Slot::Location { location, component } = leaf.slot else {
                return unsupported("interpolating a built-in input at another position");
            };
            let mut arguments =
                this.signatures.locate(this.cx, leaf, location, component)?.to_vec();
            arguments.extend(&position);
            Ok(code.call(intrinsic, leaf.scalar.in_code(), &arguments))
        })
    }
}

impl Signatures {
    /// Gives a free row to each system value that no earlier stage writes, such as `SV_VertexID`.
    pub fn place_floating_inputs(&mut self) -> Result<()> {
        for id in 0..self.inputs.elements.len() {
            if self.inputs.elements[id].row.is_some() {
                continue;
            }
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

    pub fn input_place(&mut self, cx: &Context, variable: Id, ty: TypeId) -> Result<Place> {
        self.leaves.insert(variable, leaves_of(cx, variable, ty)?);
        let (choices, is_all_points) = (SmallVec::new(), point_array(cx, variable, ty)?.is_some());
        Ok(Place::Input(InputPlace { variable, first: 0, choices, is_all_points, point: None }))
    }

    /// Reads one column of a system value, and declares its element.
    pub(super) fn read(&mut self, code: &Builder, element: Element, column: u32) -> Value {
        let ty = element.ty.in_code();
        let id = find_or_add(&mut self.inputs, element) as u32;
        let arguments = [code.int(id), code.int(0), code.byte(column), code.undefined(Type::I32)];
        code.in_entry(|| code.call(Intrinsic::LoadInput, ty, &arguments))
    }

    pub fn pixel_position(&mut self, cx: &Context) -> Values {
        let code = cx.code;
        let mut axis = |at| self.read(code, position_element(Interpolation::Linear), at);
        (0..2).map(|at| code.cast(Cast::FloatToSigned, axis(at), Type::I32)).collect()
    }

    /// The element id, row and column of a component.
    fn locate(
        &self,
        cx: &Context,
        leaf: &Leaf,
        location: u32,
        component: u32,
    ) -> Result<[Value; 3]> {
        let of = |id: usize| [cx.code.int(id as u32), cx.code.int(0), cx.code.byte(component)];
        if self.inputs.is_packed {
            return packed::element_of(&self.inputs, cx, leaf, [location, component]).map(of);
        }
        let wanted = (SystemValue::None, Some(input_row(cx, location)?));
        match self.inputs.elements.iter().position(|it| (it.system_value, it.row) == wanted) {
            Some(id) => Ok(of(id)),
            None => internal("an input is not in the entry point's interface"),
        }
    }

    /// The leaf at index `at` of the variable that `place` points into.
    pub(super) fn leaf(&self, place: &InputPlace, at: usize) -> Leaf {
        Leaf { point: place.point, ..self.leaves[&place.variable][at] }
    }
}

fn is_unwritten(cx: &Context, built_in: BuiltIn, index: u32) -> bool {
    let supplied = &cx.options.supplied;
    match (built_in, supplied.distances) {
        (BuiltIn::ClipDistance, Some([count, _])) | (BuiltIn::CullDistance, Some([_, count])) => {
            index >= count
        }
        _ => supplied.unwritten.contains(&format!("{built_in:?}")),
    }
}

fn input_row(cx: &Context, location: u32) -> Result<u32> {
    match cx.stage {
        Stage::Vertex if location < VERTEX_ROWS => Ok(location),
        Stage::Vertex => unsupported(format!("a vertex input at location {location}")),
        _ => varying_row(location),
    }
}

/// The first leaf for each value of the run-time indices, the last index running fastest.
pub fn candidate_starts(place: &InputPlace) -> Vec<usize> {
    let mut starts = vec![place.first];
    for &(_, stride, count) in &place.choices {
        let spread = |start: usize| (0..count as usize).map(move |at| start + at * stride);
        starts = starts.into_iter().flat_map(spread).collect();
    }
    starts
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
