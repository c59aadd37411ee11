//! System values: which built-in each is, and those that DXIL reads by a call of their own.

use rspirv::spirv::ExecutionMode;

use super::prelude::*;
use crate::read::declared::{Element, SystemValue};

/// A built-in's type: a scalar, its vector's length, and its array's length or 0.
pub(super) type Shape = (Scalar, u32, u32);

const UINT: Shape = (Scalar::U32, 1, 0);
const BOOL: Shape = (Scalar::Bool, 1, 0);
const FLOAT: Shape = (Scalar::F32, 1, 0);

impl Translator<'_> {
    /// `None` for what is an ordinary varying on Vulkan, at least at this end of this stage.
    pub(super) fn builtin_of(&self, element: &Element, is_input: bool) -> Option<(BuiltIn, Shape)> {
        use SystemValue::*;
        let is_pixel = self.stage == Stage::Fragment;
        let reaches_rasteriser = !is_input && self.stage != Stage::TessControl;
        Some(match element.system_value {
            _ if element.attributes.is_point_size => (BuiltIn::PointSize, FLOAT),
            VertexId => (BuiltIn::VertexIndex, UINT),
            InstanceId => (BuiltIn::InstanceIndex, UINT),
            Position if is_pixel => (BuiltIn::FragCoord, (Scalar::F32, 4, 0)),
            Position => (BuiltIn::Position, (Scalar::F32, 4, 0)),
            Layer if is_pixel || reaches_rasteriser => (BuiltIn::Layer, UINT),
            Viewport if is_pixel || reaches_rasteriser => (BuiltIn::ViewportIndex, UINT),
            PrimitiveId => (BuiltIn::PrimitiveId, UINT),
            SampleIndex => (BuiltIn::SampleId, UINT),
            IsFrontFace if is_pixel => (BuiltIn::FrontFacing, BOOL),
            Coverage => (BuiltIn::SampleMask, (Scalar::U32, 1, 1)),
            Depth | DepthLessEqual | DepthGreaterEqual => (BuiltIn::FragDepth, FLOAT),
            StencilRef => (BuiltIn::FragStencilRefEXT, UINT),
            TessFactor => (BuiltIn::TessLevelOuter, (Scalar::F32, 1, 4)),
            InsideTessFactor => (BuiltIn::TessLevelInner, (Scalar::F32, 1, 2)),
            Barycentrics if matches!(element.interpolation, 4 | 5 | 7) => {
                (BuiltIn::BaryCoordNoPerspKHR, (Scalar::F32, 3, 0))
            }
            Barycentrics => (BuiltIn::BaryCoordKHR, (Scalar::F32, 3, 0)),
            ShadingRate if is_pixel => (BuiltIn::ShadingRateKHR, UINT),
            ShadingRate if reaches_rasteriser && self.stage != Stage::TessEval => {
                (BuiltIn::PrimitiveShadingRateKHR, UINT)
            }
            CullPrimitive if !is_input => (BuiltIn::CullPrimitiveEXT, BOOL),
            _ => return Option::None,
        })
    }

    /// Marks a variable as a built-in, and declares what that needs.
    pub(super) fn mark_builtin(&mut self, variable: Id, builtin: BuiltIn) {
        use BuiltIn::*;
        use Capability as Needs;
        self.spirv.decorate(variable, Decoration::BuiltIn, &[builtin.into()]);
        let is_vertex = matches!(self.stage, Stage::Vertex | Stage::TessEval);
        // The capability, the extension, and the version of SPIR-V that includes it.
        let (capability, extension, core) = match builtin {
            Layer if is_vertex && self.spirv.version() >= (1, 5) => (Needs::ShaderLayer, "", 0),
            ViewportIndex if is_vertex && self.spirv.version() >= (1, 5) => {
                (Needs::ShaderViewportIndex, "", 0)
            }
            Layer | ViewportIndex if is_vertex => {
                (Needs::ShaderViewportIndexLayerEXT, "SPV_EXT_shader_viewport_index_layer", u8::MAX)
            }
            Layer | PrimitiveId if self.stage == Stage::Fragment => (Needs::Geometry, "", 0),
            ViewportIndex if self.stage != Stage::Mesh => (Needs::MultiViewport, "", 0),
            ClipDistance => (Needs::ClipDistance, "", 0),
            CullDistance => (Needs::CullDistance, "", 0),
            SampleId => (Needs::SampleRateShading, "", 0),
            SubgroupSize | SubgroupLocalInvocationId => (Needs::GroupNonUniform, "", 0),
            ViewIndex => (Needs::MultiView, "SPV_KHR_multiview", 3),
            BaseVertex | BaseInstance => {
                (Needs::DrawParameters, "SPV_KHR_shader_draw_parameters", 3)
            }
            FragStencilRefEXT => {
                (Needs::StencilExportEXT, "SPV_EXT_shader_stencil_export", u8::MAX)
            }
            FullyCoveredEXT => {
                (Needs::FragmentFullyCoveredEXT, "SPV_EXT_fragment_fully_covered", u8::MAX)
            }
            BaryCoordKHR | BaryCoordNoPerspKHR => {
                (Needs::FragmentBarycentricKHR, "SPV_KHR_fragment_shader_barycentric", u8::MAX)
            }
            ShadingRateKHR | PrimitiveShadingRateKHR => {
                (Needs::FragmentShadingRateKHR, "SPV_KHR_fragment_shading_rate", u8::MAX)
            }
            _ => (Needs::Shader, "", 0),
        };
        self.spirv.require(capability);
        self.spirv.require_extension(extension, (1, core));
        match builtin {
            TessCoord => self.spirv.decorate(variable, Decoration::Patch, &[]),
            FragDepth => self.add_mode(ExecutionMode::DepthReplacing, &[]),
            FragStencilRefEXT => self.add_mode(ExecutionMode::StencilRefReplacingEXT, &[]),
            _ => {}
        }
    }

    /// A built-in input's variable, declared if it is missing.
    pub(super) fn builtin_input(&mut self, builtin: BuiltIn, ty: TypeId, semantic: &str) -> Id {
        if let Some(&known) = self.interface.builtins.get(&builtin) {
            return known;
        }
        let variable = self.interface_variable(StorageClass::Input, ty);
        self.mark_builtin(variable, builtin);
        if self.stage == Stage::Fragment
            && matches!(self.spirv.scalar_of(ty), Some(Scalar::U32 | Scalar::I32))
        {
            self.spirv.decorate(variable, Decoration::Flat, &[]);
        }
        // A ray's lanes may be regrouped, and an intersection shader's hits shorten it.
        let may_change =
            matches!(builtin, BuiltIn::SubgroupSize | BuiltIn::SubgroupLocalInvocationId)
                && self.is_ray_stage()
                || builtin == BuiltIn::RayTmaxKHR && self.stage == Stage::Intersection;
        if may_change {
            self.spirv.decorate(variable, Decoration::Volatile, &[]);
        }
        let spelling = self.shader.signatures.spellings.get(semantic);
        self.semantics.extend(spelling.map(|(spelling, _)| (variable, spelling.clone())));
        self.interface.builtins.insert(builtin, variable);
        variable
    }

    /// Reads a built-in, or with `component` a part of one. `semantic` is in capitals.
    pub(super) fn read_builtin(
        &mut self,
        builtin: BuiltIn,
        (scalar, semantic): (Scalar, &str),
        component: Option<Value>,
    ) -> Result<Id> {
        let written = self.shader.signatures.spellings.get(semantic).map(|&(_, scalar)| scalar);
        let own = if scalar == Scalar::U32 && written == Some(Scalar::I32) {
            Scalar::I32
        } else {
            scalar
        };
        let ty = self.vector_type(own, if component.is_some() { 3 } else { 1 });
        let variable = self.builtin_input(builtin, ty, semantic);
        // The signature may have declared it already.
        let own = self.spirv.scalar_of(self.spirv.content_type(variable)).unwrap_or(own);
        let (part, path) = (
            self.scalar_type(own),
            Vec::from_iter(component.map(|it| self.index(it)).transpose()?),
        );
        let pointer = self.chain(StorageClass::Input, part, variable, &path);
        let number = self.emit(Op::Load, part, &[pointer]);
        Ok(self.convert(number, own, scalar))
    }

    pub(super) fn system_value(&mut self, call: Call) -> Result<Held> {
        use Intrinsic::*;
        let (builtin, scalar, semantic) = match call.intrinsic {
            ThreadId => (BuiltIn::GlobalInvocationId, Scalar::U32, "SV_DISPATCHTHREADID"),
            GroupId => (BuiltIn::WorkgroupId, Scalar::U32, "SV_GROUPID"),
            ThreadIdInGroup => (BuiltIn::LocalInvocationId, Scalar::U32, "SV_GROUPTHREADID"),
            ThreadIndexInGroup => (BuiltIn::LocalInvocationIndex, Scalar::U32, "SV_GROUPINDEX"),
            SampleIndex => (BuiltIn::SampleId, Scalar::U32, "SV_SAMPLEINDEX"),
            InnerCoverage => (BuiltIn::FullyCoveredEXT, Scalar::Bool, "SV_INNERCOVERAGE"),
            GeometryInstance => (BuiltIn::InvocationId, Scalar::U32, "SV_GSINSTANCEID"),
            ControlPointId => (BuiltIn::InvocationId, Scalar::U32, "SV_OUTPUTCONTROLPOINTID"),
            DomainLocation => (BuiltIn::TessCoord, Scalar::F32, "SV_DOMAINLOCATION"),
            PrimitiveId => (BuiltIn::PrimitiveId, Scalar::U32, "SV_PRIMITIVEID"),
            ViewId => (BuiltIn::ViewIndex, Scalar::U32, "SV_VIEWID"),
            StartVertex => (BuiltIn::BaseVertex, Scalar::U32, "SV_STARTVERTEXLOCATION"),
            StartInstance => (BuiltIn::BaseInstance, Scalar::U32, "SV_STARTINSTANCELOCATION"),
            WaveLaneIndex => (BuiltIn::SubgroupLocalInvocationId, Scalar::U32, ""),
            WaveLaneCount => (BuiltIn::SubgroupSize, Scalar::U32, ""),
            Coverage => {
                let (uint, zero) = (self.common.uint, self.uint(0));
                let words = self.spirv.array_type(uint, 1);
                let variable = self.builtin_input(BuiltIn::SampleMask, words, "SV_COVERAGE");
                let pointer = self.chain(StorageClass::Input, uint, variable, &[zero]);
                return Ok(Held::Number(self.emit(Op::Load, uint, &[pointer])));
            }
            _ if self.stage == Stage::Fragment => {
                self.require_demotion();
                return Ok(Held::Number(self.op(Op::IsHelperInvocationEXT, Scalar::Bool, &[])));
            }
            _ => return Ok(Held::Number(self.constant(Scalar::Bool, 0))),
        };
        let number =
            self.read_builtin(builtin, (scalar, semantic), call.arguments.first().copied())?;
        self.number_from(number, scalar, call.ty)
    }
}
