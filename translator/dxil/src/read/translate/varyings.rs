//! A stage's inputs and outputs, with the names, types and locations that DXC's SPIR-V gives them.
//! So a stage that was read back links with one that was not.

use std::rc::Rc;

use rspirv::spirv::ExecutionMode;

use super::emit::is_float;
use super::prelude::*;
use crate::read::declared::{Element, Signature, SystemValue};

#[derive(Default)]
pub(super) struct Interface {
    /// By [`Signature`], and then by the element's id.
    varyings: [Vec<Rc<Varying>>; 3],
    pub builtins: FxHashMap<BuiltIn, Id>,
    pub located: Vec<Id>,
    pub column_major: Vec<Id>,
}

struct Varying {
    variable: Id,
    class: StorageClass,
    scalar: Scalar,
    /// Whether there is an outer array, with an element for each vertex or primitive.
    is_arrayed: bool,
    layout: Layout,
}

/// How DXIL's row and column become indices.
enum Layout {
    /// The row counts through arrays of these lengths and then through a matrix's vectors, of which
    /// there are `vectors`. Each has `length` numbers.
    Nested { lengths: Vec<u32>, vectors: u32, length: u32, is_transposed: bool },
    /// All clip or all cull distances are one array, in which this element starts at `first`.
    Distances { first: u32, columns: u32 },
}

/// A variable that still needs a location.
struct Unplaced<'a> {
    variable: Id,
    element: &'a Element,
    count: u32,
}

impl<'a> Translator<'a> {
    pub(super) fn interface_variable(&mut self, class: StorageClass, content: TypeId) -> Id {
        let pointer = self.spirv.pointer_type(class, content);
        self.spirv.add_global(Op::Variable, pointer, vec![class.into()])
    }

    pub(super) fn declare_varyings(&mut self) -> Result<()> {
        let mut unplaced = [Vec::new(), Vec::new()];
        let mut order = [Signature::Input, Signature::Output, Signature::Patch];
        if self.shader.signatures.has_primitives_first {
            order.swap(1, 2);
        }
        for signature in order {
            let is_input = signature == Signature::Input
                || signature == Signature::Patch && self.stage == Stage::TessEval;
            let mut distances = FxHashMap::default();
            for (id, element) in
                self.shader.signatures.elements[signature as usize].iter().enumerate()
            {
                let is_per_vertex = is_input && self.needs.contains(&Need::PerVertex(id));
                let count =
                    if is_per_vertex { Some(3) } else { self.outer_length(signature, element)? };
                let side =
                    (if is_input { StorageClass::Input } else { StorageClass::Output }, count);
                let varying = match element.system_value {
                    SystemValue::ClipDistance | SystemValue::CullDistance => {
                        self.distances(signature, id, side, &mut distances)
                    }
                    _ => self.declare_varying(element, side, &mut unplaced[usize::from(is_input)]),
                };
                self.qualify(&varying, element, signature, is_per_vertex);
                self.semantics.entry(varying.variable).or_insert_with(|| element.semantic.clone());
                self.interface.varyings[signature as usize].push(Rc::new(varying));
            }
        }
        let [outputs, inputs] = unplaced;
        self.locate(inputs, self.stage == Stage::TessEval)?;
        self.locate(outputs, self.stage == Stage::TessControl)
    }

    fn arrays(&mut self, element: TypeId, lengths: &[u32]) -> TypeId {
        lengths.iter().rfold(element, |inner, &length| self.spirv.array_type(inner, length))
    }

    fn distances(
        &mut self,
        signature: Signature,
        id: usize,
        (class, count): (StorageClass, Option<u32>),
        known: &mut FxHashMap<BuiltIn, Id>,
    ) -> Varying {
        let all = &self.shader.signatures.elements[signature as usize];
        let (own, size) = (&all[id], |element: &Element| element.rows * element.columns);
        let alike =
            all.iter().filter(|it| (it.system_value, it.stream) == (own.system_value, own.stream));
        let first =
            alike.clone().filter(|it| it.semantic_index < own.semantic_index).map(size).sum();
        let is_clip = own.system_value == SystemValue::ClipDistance;
        let builtin = if is_clip { BuiltIn::ClipDistance } else { BuiltIn::CullDistance };
        let lowest = alike.clone().min_by_key(|it| it.semantic_index).unwrap_or(own);
        let variable = *known.entry(builtin).or_insert_with(|| {
            let float = self.scalar_type(Scalar::F32);
            let content =
                self.arrays(float, &[count.as_slice(), &[alike.map(size).sum()]].concat());
            let variable = self.interface_variable(class, content);
            self.mark_builtin(variable, builtin);
            self.semantics.insert(variable, lowest.semantic.clone());
            variable
        });
        let layout = Layout::Distances { first, columns: own.columns };
        Varying { variable, class, scalar: Scalar::F32, is_arrayed: count.is_some(), layout }
    }

    fn declare_varying(
        &mut self,
        element: &'a Element,
        (class, count): (StorageClass, Option<u32>),
        unplaced: &mut Vec<Unplaced<'a>>,
    ) -> Varying {
        let is_input = class == StorageClass::Input;
        let builtin = self
            .builtin_of(element, is_input)
            .filter(|_| element.stream == 0 || self.is_only_stream(element));
        let (mut scalar, mut lengths, mut length) =
            (element.scalar, element.lengths.clone(), element.columns);
        let (mut vectors, mut is_transposed) = (1, false);
        if let Some((_, shape)) = builtin {
            (scalar, length, lengths) =
                (shape.0, shape.1, Vec::from_iter(Some(shape.2).filter(|&it| it > 0)));
            scalar = if scalar == Scalar::U32 && element.is_signed { Scalar::I32 } else { scalar };
        } else if let Some((rows, columns, row_major)) = element.matrix {
            vectors = if row_major { rows } else { columns };
            // Between stages a matrix goes by HLSL's rows. A vertex buffer gives it as Direct3D does.
            is_transposed = !(row_major || is_input && self.stage == Stage::Vertex);
        }
        let (outer, inner) = if is_transposed { (length, vectors) } else { (vectors, length) };
        let is_one_vector = outer == 1 || inner == 1 && self.stage_passes_on(is_input);
        let vector = self.vector_type(scalar, if is_one_vector { outer * inner } else { inner });
        let ty = match outer {
            _ if is_one_vector => vector,
            _ if is_float(scalar) && inner > 1 => {
                self.spirv.intern_type(Op::TypeMatrix, vec![vector.into(), literal(outer)])
            }
            _ => self.spirv.array_type(vector, outer),
        };
        let content = self.arrays(ty, &[count.as_slice(), &lengths].concat());
        let variable = self.interface_variable(class, content);
        if let Some((builtin, _)) = builtin {
            self.mark_builtin(variable, builtin);
            self.interface.builtins.extend(is_input.then_some((builtin, variable)));
        } else {
            let prefix = if is_input { "in" } else { "out" };
            self.spirv.add_name(variable, &format!("{prefix}.var.{}", element.semantic));
            let count = lengths.iter().product::<u32>() * if is_one_vector { 1 } else { outer };
            unplaced.push(Unplaced { variable, element, count });
            self.interface.column_major.extend(is_transposed.then_some(variable));
        }
        let layout = Layout::Nested { lengths, vectors, length, is_transposed };
        Varying { variable, class, scalar, is_arrayed: count.is_some(), layout }
    }

    fn stage_passes_on(&self, is_input: bool) -> bool {
        !(is_input && self.stage == Stage::Vertex)
    }

    /// Vulkan has each built-in once, however many streams there are.
    fn is_only_stream(&self, element: &Element) -> bool {
        let outputs = &self.shader.signatures.elements[Signature::Output as usize];
        !outputs
            .iter()
            .any(|it| it.system_value == element.system_value && it.stream < element.stream)
    }

    fn qualify(
        &mut self,
        varying: &Varying,
        element: &Element,
        signature: Signature,
        is_per_vertex: bool,
    ) {
        use Decoration::{
            Centroid, Flat, NoPerspective, Patch, PerPrimitiveEXT, PerVertexKHR, RelaxedPrecision,
            Sample, Stream,
        };
        let (variable, is_input) = (varying.variable, varying.class == StorageClass::Input);
        let (builtin, is_pixel) = (self.spirv.builtin(variable), self.stage == Stage::Fragment);
        let mut notes = Vec::new();
        let is_interpolated = match builtin {
            None => {
                signature != Signature::Patch
                    && self.stage_passes_on(is_input)
                    && (is_input || !is_pixel)
            }
            Some(BuiltIn::FragCoord | BuiltIn::BaryCoordKHR | BuiltIn::BaryCoordNoPerspKHR) => true,
            Some(_) => is_pixel && is_input && matches!(varying.scalar, Scalar::U32 | Scalar::I32),
        };
        if is_per_vertex {
            self.require(Capability::FragmentBarycentricKHR, "SPV_KHR_fragment_shader_barycentric");
            notes.push(PerVertexKHR);
        } else if is_interpolated {
            notes.extend((element.interpolation == 1 || !is_float(varying.scalar)).then_some(Flat));
            notes.extend(
                (matches!(element.interpolation, 4 | 5 | 7) && builtin.is_none())
                    .then_some(NoPerspective),
            );
            notes.extend(matches!(element.interpolation, 3 | 5).then_some(Centroid));
            notes.extend(matches!(element.interpolation, 6 | 7).then_some(Sample));
        }
        if signature == Signature::Patch {
            notes.push(if self.stage == Stage::Mesh { PerPrimitiveEXT } else { Patch });
        }
        notes.extend(
            (element.is_relaxed && is_float(varying.scalar) && builtin.is_none())
                .then_some(RelaxedPrecision),
        );
        if notes.contains(&Sample) {
            self.spirv.require(Capability::SampleRateShading);
        }
        notes.into_iter().for_each(|note| self.spirv.decorate(variable, note, &[]));
        if element.stream > 0 {
            self.spirv.require(Capability::GeometryStreams);
            self.spirv.decorate(variable, Stream, &[literal(element.stream)]);
        }
        if varying.scalar.size() == 2 {
            self.spirv.require_extension("SPV_KHR_16bit_storage", (1, 3));
            self.spirv.require(Capability::StorageInputOutput16);
        }
        match element.system_value {
            SystemValue::DepthLessEqual => self.add_mode(ExecutionMode::DepthLess, &[]),
            SystemValue::DepthGreaterEqual => self.add_mode(ExecutionMode::DepthGreater, &[]),
            _ => {}
        }
    }

    /// Between the tessellation stages the order is that of the semantics, since their patch
    /// constants may be declared before the control points or after.
    fn locate(&mut self, mut varyings: Vec<Unplaced>, is_sorted: bool) -> Result<()> {
        let stated = varyings.iter().filter(|it| it.element.attributes.location.is_some()).count();
        if stated > 0 && stated < varyings.len() {
            return only_vulkan("only some varyings have a `vk::location`");
        }
        if is_sorted {
            varyings.sort_by_key(|it| &it.element.semantic);
        }
        let (mut next, mut taken) = (0_u32, rustc_hash::FxHashSet::default());
        for Unplaced { variable, element, count } in varyings {
            let own =
                (element.system_value == SystemValue::Target).then_some(element.semantic_index);
            let location = element.attributes.location.or(own).unwrap_or(next);
            next = next.saturating_add(count);
            let place =
                |at| (location.wrapping_add(at), element.attributes.blend_index.unwrap_or(0));
            if !(0..count).all(|at| taken.insert(place(at))) {
                return only_vulkan("two varyings have one `vk::location`");
            }
            self.spirv.decorate(variable, Decoration::Location, &[literal(location)]);
            self.interface.located.extend(element.attributes.location.map(|_| variable));
            if let Some(index) = element.attributes.blend_index {
                self.spirv.decorate(variable, Decoration::Index, &[literal(index)]);
            }
        }
        Ok(())
    }

    pub(super) fn varying(&mut self, call: Call) -> Result<Held> {
        use Intrinsic::*;
        let [id, row, column] = call.take()?;
        let (signature, vertex) = match call.intrinsic {
            LoadInput | AttributeAtVertex => (Signature::Input, Some(call.at(3)?)),
            LoadControlPoint => (Signature::Output, Some(call.at(3)?)),
            StoreOutput => (Signature::Output, None),
            StoreVertex => (Signature::Output, Some(call.at(4)?)),
            StorePrimitive => (Signature::Patch, Some(call.at(4)?)),
            LoadPatchConstant | StorePatchConstant => (Signature::Patch, None),
            _ => (Signature::Input, None),
        };
        let id = self.immediate(id)? as usize;
        let varying =
            self.interface.varyings[signature as usize].get(id).or_damaged("a varying")?.clone();
        let Varying { variable, class, scalar, .. } = *varying;
        if call.intrinsic == AttributeAtVertex {
            self.needs.insert(Need::PerVertex(id));
        }
        let mut path = Vec::new();
        if varying.is_arrayed {
            path.push(match vertex {
                Some(vertex) => self.index(vertex)?,
                None if self.stage == Stage::TessControl => self.control_point()?,
                None => self.uint(0),
            });
        }
        let (row, column) = (self.index(row)?, self.index(column)?);
        self.extend_path(&mut path, &varying.layout, row, column);
        let ty = self.scalar_type(scalar);
        let pointer = self.chain(class, ty, variable, &path);
        let number = match call.intrinsic {
            StoreOutput | StoreVertex | StorePrimitive | StorePatchConstant => {
                let number = self.number_as(call.at(3)?, scalar)?;
                let number = self.limit_factor(variable, number);
                self.effect(Op::Store, &[pointer, number]);
                return Ok(Held::Nothing);
            }
            EvaluateAtOffset | EvaluateAtSample | EvaluateAtCentroid
                if !self.spirv.has(variable, Decoration::Flat) =>
            {
                self.interpolate(call, pointer, ty)?
            }
            _ => self.emit(Op::Load, ty, &[pointer]),
        };
        // As a `uint`, Direct3D's `SV_IsFrontFace` has every bit set.
        if self.spirv.builtin(variable) == Some(BuiltIn::FrontFacing) && call.ty == Type::I32 {
            let operands = [number, self.uint(u32::MAX), self.uint(0)];
            return Ok(Held::Number(self.op(Op::Select, Scalar::U32, &operands)));
        }
        self.number_from(number, scalar, call.ty)
    }

    fn extend_path(&mut self, path: &mut Vec<Id>, layout: &Layout, mut row: Id, column: Id) {
        let known = |this: &Self, id| this.spirv.value(id).map(|bits| bits as u32);
        match *layout {
            Layout::Distances { first, columns } => {
                let start = self.folded(Op::IMul, row, columns);
                path.push(self.with_constant(
                    Op::IAdd,
                    start,
                    first.wrapping_add(known(self, column).unwrap_or(0)),
                ));
            }
            Layout::Nested { ref lengths, vectors, length, is_transposed } => {
                for at in 0..lengths.len() {
                    let each = lengths[at + 1..].iter().product::<u32>() * vectors;
                    path.push(self.folded(Op::UDiv, row, each));
                    row = self.folded(Op::UMod, row, each);
                }
                let mut last = [(vectors > 1).then_some(row), (length > 1).then_some(column)];
                last.rotate_left(is_transposed.into());
                path.extend(last.into_iter().flatten());
            }
        }
    }

    fn interpolate(&mut self, call: Call, pointer: Id, ty: TypeId) -> Result<Id> {
        self.spirv.require(Capability::InterpolationFunction);
        Ok(match call.intrinsic {
            Intrinsic::EvaluateAtCentroid => {
                self.standard(Std::InterpolateAtCentroid, ty, &[pointer])
            }
            Intrinsic::EvaluateAtSample => {
                let sample = self.index(call.at(3)?)?;
                self.standard(Std::InterpolateAtSample, ty, &[pointer, sample])
            }
            // Each offset is four bits with a sign, in sixteenths of a pixel.
            _ => {
                let (zero, bits, step) =
                    (self.uint(0), self.uint(4), self.float(Scalar::F32, 1.0 / 16.0));
                let offsets = [self.index(call.at(3)?)?, self.index(call.at(4)?)?].map(|offset| {
                    let steps = self.op(Op::BitFieldSExtract, Scalar::U32, &[offset, zero, bits]);
                    let steps = self.op(Op::ConvertSToF, Scalar::F32, &[steps]);
                    self.op(Op::FMul, Scalar::F32, &[steps, step])
                });
                let offset = self.vector(Scalar::F32, &offsets);
                self.standard(Std::InterpolateAtOffset, ty, &[pointer, offset])
            }
        })
    }
}
