//! What each stage declares, how its entry point starts and ends, and its own operations.

use bake_spirv::effect;
use rspirv::spirv::{ExecutionMode as Mode, MemorySemantics};

use super::memory::Pointer;
use super::prelude::*;
use crate::read::declared::{Element, Property, Signature, SystemValue};
use crate::read::structure::Exit;

#[derive(Default)]
pub(super) struct State {
    pub modes: Vec<(Mode, Vec<u32>)>,
    /// The groups that a task shader starts, and its payload.
    dispatch: Option<[Id; 4]>,
    indices: Option<Id>,
    /// The variables that a stage has at most one of in a class, or one for each type.
    pub payloads: FxHashMap<(StorageClass, Type), Pointer>,
}

const GROUP_MEMORY: MemorySemantics = MemorySemantics::WORKGROUP_MEMORY;
const DEVICE_MEMORY: MemorySemantics =
    MemorySemantics::UNIFORM_MEMORY.union(MemorySemantics::IMAGE_MEMORY);

impl Translator<'_> {
    pub(super) fn add_mode(&mut self, mode: Mode, numbers: &[u32]) {
        if self.state.modes.iter().all(|(other, _)| *other != mode) {
            self.state.modes.push((mode, numbers.into()));
        }
    }

    pub(super) fn entry_point(&mut self) -> Result<()> {
        let entry = &self.shader.entry;
        self.declare_stage()?;
        self.declare_varyings()?;
        let arguments = self.ray_arguments()?;
        self.inline(entry.function, arguments)?;
        if let Some(function) = entry.patch_function() {
            // Vulkan has one function for both phases. Static variables start anew in the second.
            self.memory.globals.clear();
            let operands =
                [self.scope(Scope::Workgroup), self.scope(Scope::Invocation), self.uint(0)];
            self.effect(Op::ControlBarrier, &operands);
            let point = self.control_point()?;
            let is_first = self.with_constant(Op::IEqual, point, 0);
            self.when(is_first, |this| this.inline(function, Vec::new()).map(drop))?;
        }
        if self.state.modes.iter().any(|(mode, _)| *mode == Mode::PixelInterlockOrderedEXT) {
            self.effect(Op::EndInvocationInterlockEXT, &[]);
        }
        self.graph.nodes[self.node].exit = Exit::End(match self.state.dispatch {
            Some(operands) => effect(Op::EmitMeshTasksEXT, ids(operands)),
            None => effect(Op::Return, Vec::new()),
        });
        Ok(())
    }

    fn declare_stage(&mut self) -> Result<()> {
        const EARLY_DEPTH_STENCIL: u64 = 1 << 3;
        let entry = &self.shader.entry;
        entry.threads().into_iter().for_each(|threads| self.add_mode(Mode::LocalSize, &threads));
        let denormals = match self.module.attribute("fp32-denorm-mode") {
            Some("ftz") => Some((Mode::DenormFlushToZero, Capability::DenormFlushToZero)),
            Some("preserve") => Some((Mode::DenormPreserve, Capability::DenormPreserve)),
            _ => None,
        };
        if let Some((mode, capability)) = denormals {
            self.spirv.require_extension("SPV_KHR_float_controls", (1, 4));
            self.spirv.require(capability);
            self.add_mode(mode, &[32]);
        }
        match self.stage {
            Stage::Fragment => {
                self.add_mode(Mode::OriginUpperLeft, &[]);
                if entry.property(Property::Flags).bits().unwrap_or(0) & EARLY_DEPTH_STENCIL != 0 {
                    self.add_mode(Mode::EarlyFragmentTests, &[]);
                }
            }
            Stage::Geometry => {
                self.spirv.require(Capability::Geometry);
                let number = |index| entry.number(Property::Geometry, index);
                self.add_mode(self.input_primitive()?.0, &[]);
                self.add_mode(Mode::OutputVertices, &[number(1)?]);
                self.add_mode(Mode::Invocations, &[number(4)?]);
                let output = match number(3)? {
                    1 => Mode::OutputPoints,
                    2 | 3 => Mode::OutputLineStrip,
                    _ => Mode::OutputTriangleStrip,
                };
                self.add_mode(output, &[]);
            }
            Stage::TessControl => self.declare_hull()?,
            Stage::TessEval => self.declare_domain(entry.number(Property::Domain, 0)?),
            Stage::Task => self.require(Capability::MeshShadingEXT, "SPV_EXT_mesh_shader"),
            Stage::Mesh => {
                self.require(Capability::MeshShadingEXT, "SPV_EXT_mesh_shader");
                let number = |index| entry.number(Property::Mesh, index);
                self.add_mode(Mode::OutputVertices, &[number(1)?.max(1)]);
                self.add_mode(Mode::OutputPrimitivesEXT, &[number(2)?.max(1)]);
                self.add_mode(
                    if number(3)? == 1 { Mode::OutputLinesEXT } else { Mode::OutputTrianglesEXT },
                    &[],
                );
            }
            _ if self.is_ray_stage() => {
                self.require(Capability::RayTracingKHR, "SPV_KHR_ray_tracing")
            }
            _ => {}
        }
        Ok(())
    }

    /// A geometry shader's primitive, and its number of vertices.
    fn input_primitive(&self) -> Result<(Mode, u32)> {
        Ok(match self.shader.entry.number(Property::Geometry, 0)? {
            1 => (Mode::InputPoints, 1),
            2 => (Mode::InputLines, 2),
            3 => (Mode::Triangles, 3),
            6 => (Mode::InputLinesAdjacency, 4),
            7 => (Mode::InputTrianglesAdjacency, 6),
            _ => return unsupported("a geometry shader that is given a patch"),
        })
    }

    fn declare_domain(&mut self, domain: u32) {
        self.spirv.require(Capability::Tessellation);
        self.add_mode(
            [Mode::Isolines, Mode::Triangles, Mode::Quads][domain.clamp(1, 3) as usize - 1],
            &[],
        );
    }

    fn declare_hull(&mut self) -> Result<()> {
        let entry = &self.shader.entry;
        let number = |index| entry.number(Property::Hull, index);
        self.declare_domain(number(3)?);
        self.add_mode(Mode::OutputVertices, &[number(2)?.max(1)]);
        let spacing = match number(4)? {
            1 => Mode::SpacingEqual,
            3 => Mode::SpacingFractionalOdd,
            4 => Mode::SpacingFractionalEven,
            _ => return unsupported("`[partitioning(\"pow2\")]`"),
        };
        self.add_mode(spacing, &[]);
        match number(5)? {
            1 => self.add_mode(Mode::PointMode, &[]),
            3 => self.add_mode(Mode::VertexOrderCw, &[]),
            4 => self.add_mode(Mode::VertexOrderCcw, &[]),
            _ => {}
        }
        Ok(())
    }

    /// The number of vertices or primitives that an element has a value for, if it is not just one.
    pub(super) fn outer_length(
        &self,
        signature: Signature,
        element: &Element,
    ) -> Result<Option<u32>> {
        let number = |property, index| self.shader.entry.number(property, index);
        let length = match (self.stage, signature) {
            (_, Signature::Input) if element.system_value == SystemValue::PrimitiveId => {
                return Ok(None);
            }
            (Stage::Geometry, Signature::Input) => self.input_primitive()?.1,
            (Stage::TessControl, Signature::Input) => number(Property::Hull, 1)?,
            (Stage::TessControl, Signature::Output) => number(Property::Hull, 2)?,
            (Stage::TessEval, Signature::Input) => number(Property::Domain, 1)?,
            (Stage::Mesh, Signature::Output) => number(Property::Mesh, 1)?,
            (Stage::Mesh, Signature::Patch) => number(Property::Mesh, 2)?,
            _ => return Ok(None),
        };
        Ok(Some(length.max(1)))
    }

    pub(super) fn control_point(&mut self) -> Result<Id> {
        self.read_builtin(BuiltIn::InvocationId, (Scalar::U32, "SV_OUTPUTCONTROLPOINTID"), None)
    }

    /// Applies `[maxtessfactor]` to a number that is stored in `variable`.
    pub(super) fn limit_factor(&mut self, variable: Id, number: Id) -> Id {
        let limit = self.shader.entry.property(Property::Hull).at(6).number().map(f32::from_bits);
        let is_factor = matches!(
            self.spirv.builtin(variable),
            Some(BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner)
        );
        let Some(limit) = limit.filter(|&limit| is_factor && limit < 64.0) else { return number };
        // A NaN must stay one, since it culls the patch.
        let limit = self.float(Scalar::F32, limit.into());
        let is_over = self.op(Op::FOrdGreaterThan, Scalar::Bool, &[number, limit]);
        self.op(Op::Select, Scalar::F32, &[is_over, limit, number])
    }

    pub(super) fn require_demotion(&mut self) {
        self.spirv.require(Capability::DemoteToHelperInvocation);
        self.spirv.require_extension("SPV_EXT_demote_to_helper_invocation", (1, 6));
    }

    /// Stands before each access to a rasteriser-ordered view. Only one is kept in the end.
    pub(super) fn order_pixels(&mut self) {
        if self.stage == Stage::Fragment {
            self.require(
                Capability::FragmentShaderPixelInterlockEXT,
                "SPV_EXT_fragment_shader_interlock",
            );
            self.add_mode(Mode::PixelInterlockOrderedEXT, &[]);
            self.effect(Op::BeginInvocationInterlockEXT, &[]);
        }
    }

    pub(super) fn take_derivatives(&mut self) -> Result<()> {
        self.converge();
        match self.shader.entry.threads() {
            Some([_, 1, 1]) => self.group_lanes(
                Mode::DerivativeGroupLinearKHR,
                Capability::ComputeDerivativeGroupLinearKHR,
            ),
            Some(_) => self.group_lanes(
                Mode::DerivativeGroupQuadsKHR,
                Capability::ComputeDerivativeGroupQuadsKHR,
            ),
            None if self.stage == Stage::Fragment => {}
            None => return unsupported(format!("derivatives in a {} shader", self.stage)),
        }
        Ok(())
    }

    /// From shader model 6.6, a quad of a group with an even width and height is 2 by 2 threads.
    pub(super) fn form_quads(&mut self) {
        let is_even = |[width, height, _]: [u32; 3]| width % 2 == 0 && height % 2 == 0;
        if self.shader.entry.minor >= 6 && self.shader.entry.threads().is_some_and(is_even) {
            self.group_lanes(
                Mode::DerivativeGroupQuadsKHR,
                Capability::ComputeDerivativeGroupQuadsKHR,
            );
        }
    }

    fn group_lanes(&mut self, mode: Mode, capability: Capability) {
        self.require(capability, "SPV_KHR_compute_shader_derivatives");
        self.add_mode(mode, &[]);
    }

    pub(super) fn stage_operation(&mut self, call: Call) -> Result<Held> {
        use Intrinsic::*;
        match call.intrinsic {
            Discard => {
                self.require_demotion();
                let demote = |this: &mut Self| {
                    this.effect(Op::DemoteToHelperInvocation, &[]);
                    Ok(())
                };
                match self.module.bits(call.at(0)?) {
                    Some(0) => {}
                    Some(_) => demote(self)?,
                    None => self
                        .number(call.at(0)?)
                        .and_then(|condition| self.when(condition, demote))?,
                }
            }
            EmitVertex | EndPrimitive | EmitAndEnd => self.stream(call)?,
            SetMeshCounts => {
                self.converge();
                let counts = [self.index(call.at(0)?)?, self.index(call.at(1)?)?];
                self.effect(Op::SetMeshOutputsEXT, &counts);
            }
            EmitIndices => self.emit_indices(call)?,
            MeshPayload => {
                let ty = self.module.types.pointee(call.ty).0;
                return self.payload(StorageClass::TaskPayloadWorkgroupEXT, ty).map(Held::Pointer);
            }
            DispatchMesh => self.dispatch_mesh(call)?,
            _ => self.barrier_call(call)?,
        }
        Ok(Held::Nothing)
    }

    fn stream(&mut self, call: Call) -> Result<()> {
        let has_streams = self.shader.entry.number(Property::Geometry, 2)? > 1;
        let stream = if has_streams { vec![self.index(call.at(0)?)?] } else { Vec::new() };
        if has_streams {
            self.spirv.require(Capability::GeometryStreams);
        }
        if call.intrinsic != Intrinsic::EndPrimitive {
            self.effect(if has_streams { Op::EmitStreamVertex } else { Op::EmitVertex }, &stream);
        }
        if call.intrinsic != Intrinsic::EmitVertex {
            self.effect(
                if has_streams { Op::EndStreamPrimitive } else { Op::EndPrimitive },
                &stream,
            );
        }
        Ok(())
    }

    fn emit_indices(&mut self, call: Call) -> Result<()> {
        let (builtin, corners) = match self.shader.entry.number(Property::Mesh, 3)? {
            1 => (BuiltIn::PrimitiveLineIndicesEXT, 2),
            _ => (BuiltIn::PrimitiveTriangleIndicesEXT, 3),
        };
        let (ty, count) =
            (self.vector_type(Scalar::U32, corners), self.shader.entry.number(Property::Mesh, 2)?);
        let variable = self.state.indices.unwrap_or_else(|| {
            let content = self.spirv.array_type(ty, count.max(1));
            let variable = self.interface_variable(StorageClass::Output, content);
            self.mark_builtin(variable, builtin);
            *self.state.indices.insert(variable)
        });
        let (primitive, indices) =
            (self.index(call.at(0)?)?, self.vector_of(call.range(1, corners)?, Scalar::U32)?);
        let pointer = self.chain(StorageClass::Output, ty, variable, &[primitive]);
        self.effect(Op::Store, &[pointer, indices]);
        Ok(())
    }

    /// Vulkan's instruction ends the shader, and HLSL's call does not, so that comes last.
    fn dispatch_mesh(&mut self, call: Call) -> Result<()> {
        let [x, y, z, given] = call.take()?;
        let (mut given, class) = (self.pointer(given)?, StorageClass::TaskPayloadWorkgroupEXT);
        self.barrier(true, Scope::Workgroup, GROUP_MEMORY);
        if given.class == StorageClass::Workgroup && given.path.is_empty() {
            self.needs.extend(given.global.map(Need::Payload));
        } else if given.class != class {
            let payload = self.payload(class, given.ty)?;
            self.copy(&given, &payload)?;
            given = payload;
        }
        let operands = [self.index(x)?, self.index(y)?, self.index(z)?, given.variable];
        match self.state.dispatch.replace(operands) {
            Some(_) => unsupported("several calls of `DispatchMesh`"),
            None => Ok(()),
        }
    }

    fn barrier_call(&mut self, call: Call) -> Result<()> {
        let flags = self.immediate(*call.arguments.last().or_damaged("a barrier")?)?;
        let flag = |bit: u32| flags >> bit & 1 == 1;
        let (is_device_wide, has_views, has_shared) = match call.intrinsic {
            Intrinsic::Barrier => (flag(1), flag(1) || flag(2), flag(3)),
            Intrinsic::BarrierByHandle => (flag(2), true, false),
            _ => self
                .immediate(call.at(0)?)
                .map(|kinds| (flag(2), kinds & 1 != 0, kinds & 2 != 0))?,
        };
        let has_group = self.shader.entry.threads().is_some();
        let mut memory = MemorySemantics::empty();
        memory.set(DEVICE_MEMORY, has_views);
        memory.set(GROUP_MEMORY, has_shared && has_group);
        let scope = if is_device_wide || !has_group { Scope::Device } else { Scope::Workgroup };
        self.barrier(flag(0) && has_group, scope, memory);
        Ok(())
    }

    fn barrier(&mut self, waits: bool, scope: Scope, memory: MemorySemantics) {
        let order =
            if memory.is_empty() { memory } else { memory | MemorySemantics::ACQUIRE_RELEASE };
        let operands = [self.scope(Scope::Workgroup), self.scope(scope), self.uint(order.bits())];
        if waits {
            self.converge();
            self.effect(Op::ControlBarrier, &operands);
        } else if !memory.is_empty() {
            self.effect(Op::MemoryBarrier, &operands[1..]);
        }
    }
}
