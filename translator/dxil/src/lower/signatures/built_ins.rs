//! Built-in inputs, with the values that the source language's conventions give them.

use super::elements::{find_or_add, flat_word, position_element, primitive_element};
use super::inputs::InputReader;
use super::leaves::Leaf;
use crate::Conventions;
use crate::lower::context::Context;
use crate::lower::math::{is_helper_lane, wave_built_in};
use crate::lower::prelude::*;
use crate::shader::{ComponentType, Domain, Element, Interpolation, Mesh, Stage, SystemValue};

/// The index of each value's first word in the draw parameters' constant buffer.
const BASE_VERTEX: u32 = 0;
const BASE_INSTANCE: u32 = 1;
const DRAW_INDEX: u32 = 2;
const GROUP_COUNTS: u32 = 4;

impl InputReader<'_> {
    pub fn read_built_in(&mut self, built_in: BuiltIn, index: u32, leaf: &Leaf) -> Result<Value> {
        use BuiltIn::*;
        let (cx, code) = (self.cx, self.cx.code);
        let word = |intrinsic, arguments: &[Value]| {
            code.in_entry(|| code.call(intrinsic, Type::I32, arguments))
        };
        Ok(match built_in {
            VertexIndex | InstanceIndex => {
                let (system_value, base) = match built_in {
                    VertexIndex => (SystemValue::VertexID, BASE_VERTEX),
                    _ => (SystemValue::InstanceID, BASE_INSTANCE),
                };
                let id = self.signatures.read(code, Element::word(system_value), 0);
                let adds_base =
                    cx.options.conventions == Conventions::Vulkan && cx.options.has_bases;
                if adds_base { code.add(id, self.resources.draw_parameter(cx, base)?) } else { id }
            }
            BaseVertex => self.resources.draw_parameter(cx, BASE_VERTEX)?,
            BaseInstance => self.resources.draw_parameter(cx, BASE_INSTANCE)?,
            DrawIndex => self.resources.draw_parameter(cx, DRAW_INDEX)?,
            NumWorkgroups => {
                check_group_counts_are_known(cx)?;
                self.resources.draw_parameter(cx, GROUP_COUNTS + index)?
            }
            GlobalInvocationId => word(Intrinsic::ThreadId, &[code.int(index)]),
            WorkgroupId => word(Intrinsic::GroupId, &[code.int(index)]),
            LocalInvocationId => word(Intrinsic::ThreadIdInGroup, &[code.int(index)]),
            LocalInvocationIndex => word(Intrinsic::ThreadIndexInGroup, &[]),
            WorkgroupSize => code.int(cx.stage.threads().unwrap_or_default()[index as usize]),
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
            | SubgroupLtMask => wave_built_in(cx, built_in, index, || self.memory.wave_index(cx))?,
            _ if cx.stage.is_pixel() => self.pixel_built_in(built_in, index, leaf)?,
            _ if cx.stage.is_ray() => ray_built_in(cx, built_in, index)?,
            Position | ClipDistance | CullDistance => {
                self.vertex_built_in(built_in, index, leaf)?
            }
            PrimitiveId if matches!(cx.stage, Stage::Geometry(_)) => {
                let element = Element { kept: true, ..Element::word(SystemValue::PrimitiveID) };
                find_or_add(&mut self.signatures.inputs, element);
                word(Intrinsic::PrimitiveId, &[])
            }
            InvocationId if matches!(cx.stage, Stage::Geometry(_)) => {
                word(Intrinsic::GeometryInstance, &[])
            }
            _ if cx.stage.tessellation().is_some() => self.patch_built_in(built_in, index)?,
            _ => return unsupported(format!("the built-in input {built_in:?}")),
        })
    }

    /// A built-in of one of the vertices that a hull or geometry shader is given.
    fn vertex_built_in(&mut self, built_in: BuiltIn, index: u32, leaf: &Leaf) -> Result<Value> {
        let code = self.cx.code;
        let (element, column) = match built_in {
            BuiltIn::Position => (position_element(Interpolation::Linear), index),
            _ => {
                self.signatures.input_distances.element(&self.signatures.inputs, built_in, index)?
            }
        };
        let id = code.int(find_or_add(&mut self.signatures.inputs, element) as u32);
        let point = leaf.point.unwrap_or_else(|| code.int(0));
        Ok(code.call(Intrinsic::LoadInput, Type::F32, &[id, code.int(0), code.byte(column), point]))
    }

    fn pixel_built_in(&mut self, built_in: BuiltIn, index: u32, leaf: &Leaf) -> Result<Value> {
        use BuiltIn::*;
        let (cx, code, mode) = (self.cx, self.cx.code, leaf.interpolation);
        if let Some(element) = primitive_element(built_in) {
            return Ok(self.signatures.read(code, element, 0));
        }
        Ok(match built_in {
            FragCoord => {
                let value = self.signatures.read(code, position_element(mode), index);
                let is_inverse = index == 3 && cx.options.conventions == Conventions::Vulkan;
                if is_inverse { code.div(code.float(1.0), value) } else { value }
            }
            FrontFacing => self.signatures.read(code, flat_word(SystemValue::IsFrontFace), 0),
            ClipDistance | CullDistance => {
                let (element, column) = self.signatures.input_distances.element(
                    &self.signatures.inputs,
                    built_in,
                    index,
                )?;
                self.signatures.read(code, element, column)
            }
            PointCoord => {
                cx.warn("Direct3D's points are one pixel, so gl_PointCoord is (0.5, 0.5)");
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
            HelperInvocation if cx.options.shader_model_minor >= 6 => is_helper_lane(cx)?[0],
            HelperInvocation => code.equals(code.call(Intrinsic::Coverage, Type::I32, &[]), 0),
            BaryCoordKHR | BaryCoordNoPerspKHR => {
                let interpolation = match (built_in, position_element(mode).interpolation) {
                    (BaryCoordKHR, _) => mode,
                    (_, without_perspective) => without_perspective,
                };
                // The two kinds take the two semantic indices, in the order of first use.
                let elements = self.signatures.inputs.elements.iter();
                let kinds = elements.filter(|it| it.system_value == SystemValue::Barycentrics);
                let before =
                    kinds.take_while(|it| it.interpolation != interpolation).count() as u32;
                let element = Element::system(SystemValue::Barycentrics, ComponentType::F32, 3);
                self.signatures.read(
                    code,
                    Element { index: before, interpolation, ..element },
                    index,
                )
            }
            _ => return unsupported(format!("the built-in input {built_in:?}")),
        })
    }

    /// Its element makes the shader run for each sample, so it stays even if the value is unused.
    fn sample_index(&mut self) -> Value {
        let element = Element { kept: true, ..flat_word(SystemValue::SampleIndex) };
        find_or_add(&mut self.signatures.inputs, element);
        self.cx.code.call(Intrinsic::SampleIndex, Type::I32, &[])
    }

    fn patch_built_in(&self, built_in: BuiltIn, index: u32) -> Result<Value> {
        let (code, modes) = (self.cx.code, self.cx.stage.tessellation().unwrap_or_default());
        Ok(match built_in {
            BuiltIn::PrimitiveId => code.call(Intrinsic::PrimitiveId, Type::I32, &[]),
            BuiltIn::PatchVertices => code.int(modes.input_points),
            BuiltIn::InvocationId => match self.signatures.invocation {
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

fn ray_built_in(cx: &Context, built_in: BuiltIn, index: u32) -> Result<Value> {
    use BuiltIn::*;
    let code = cx.code;
    let word = |call| code.call(call, Type::I32, &[]);
    let component = |call, ty| code.call(call, ty, &[code.byte(index)]);
    let cell = |call| code.call(call, Type::F32, &[code.int(index % 3), code.byte(index / 3)]);
    Ok(match built_in {
        LaunchIdKHR => component(Intrinsic::RayIndex, Type::I32),
        LaunchSizeKHR => component(Intrinsic::RayCounts, Type::I32),
        WorldRayOriginKHR => component(Intrinsic::WorldRayOrigin, Type::F32),
        WorldRayDirectionKHR => component(Intrinsic::WorldRayDirection, Type::F32),
        ObjectRayOriginKHR => component(Intrinsic::ObjectRayOrigin, Type::F32),
        ObjectRayDirectionKHR => component(Intrinsic::ObjectRayDirection, Type::F32),
        ObjectToWorldKHR => cell(Intrinsic::ObjectToWorld),
        WorldToObjectKHR => cell(Intrinsic::WorldToObject),
        RayTminKHR => code.call(Intrinsic::RayMinimum, Type::F32, &[]),
        RayTmaxKHR | HitTNV => code.call(Intrinsic::RayDistance, Type::F32, &[]),
        IncomingRayFlagsKHR => word(Intrinsic::RayFlags),
        InstanceCustomIndexKHR => word(Intrinsic::HitInstanceId),
        InstanceId => word(Intrinsic::HitInstanceIndex),
        PrimitiveId => word(Intrinsic::HitPrimitive),
        RayGeometryIndexKHR => word(Intrinsic::HitGeometry),
        HitKindKHR => word(Intrinsic::HitKind),
        _ => return unsupported(format!("the built-in input {built_in:?}")),
    })
}

/// `gl_NumWorkGroups` comes from the host, which cannot know the counts that a task shader chooses.
fn check_group_counts_are_known(cx: &Context) -> Result<()> {
    let Stage::Mesh(Mesh { payload_size: own, .. }) = cx.stage else { return Ok(()) };
    match (cx.options.payload_size, own) {
        (Some(0), _) => {}
        (_, 1..) => {
            return unsupported("gl_NumWorkGroups after a task shader: pass it in the payload");
        }
        _ => cx.warn(
            "on Direct3D, gl_NumWorkGroups comes from the host, so it is wrong after a task \
             shader: pass it in the payload if there is one",
        ),
    }
    Ok(())
}
