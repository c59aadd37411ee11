//! The ray tracing stages.

use bake_spirv::effect;

use super::prelude::*;
use crate::read::structure::Exit;

impl Translator<'_> {
    pub(super) fn is_ray_stage(&self) -> bool {
        use Stage::{AnyHit, Callable, ClosestHit, Intersection, Miss, RayGen};
        matches!(self.stage, RayGen | ClosestHit | AnyHit | Miss | Intersection | Callable)
    }

    /// The entry point's parameters: a payload, and then a hit's attributes.
    pub(super) fn ray_arguments(&mut self) -> Result<Vec<Held>> {
        let function =
            self.module.function(self.shader.entry.function).or_damaged("the entry point")?;
        let first = match self.stage {
            Stage::Callable => StorageClass::IncomingCallableDataKHR,
            _ => StorageClass::IncomingRayPayloadKHR,
        };
        let parameters = function.parameters.iter().zip([first, StorageClass::HitAttributeKHR]);
        let argument = |(&parameter, class)| {
            let ty = self.module.types.pointee(self.module.type_of(parameter)).0;
            self.payload(class, ty).map(Held::Pointer)
        };
        parameters.map(argument).collect()
    }

    /// The ray's origin, least distance, direction and greatest distance, from its eight arguments.
    pub(super) fn ray(&mut self, call: Call, first: usize) -> Result<[Id; 4]> {
        let mut part = |at, count| self.vector_of(call.range(first + at, count)?, Scalar::F32);
        Ok([part(0, 3)?, part(3, 1)?, part(4, 3)?, part(7, 1)?])
    }

    /// The flags, with the capability that skipping a kind of primitive needs.
    pub(super) fn ray_flags(&mut self, value: Value, fixed: u32) -> Result<Id> {
        const SKIPS_PRIMITIVES: u32 = 0x300;
        let known = self.module.bits(value).map(|bits| bits as u32 | fixed);
        if known.unwrap_or(fixed) & SKIPS_PRIMITIVES != 0 {
            self.spirv.require(Capability::RayTraversalPrimitiveCullingKHR);
        }
        let flags = self.index(value)?;
        Ok(match known {
            Some(known) => self.uint(known),
            None if fixed == 0 => flags,
            None => self.with_constant(Op::BitwiseOr, flags, fixed),
        })
    }

    /// A transform has four columns of three numbers.
    pub(super) fn transform_type(&mut self) -> TypeId {
        let column = self.vector_type(Scalar::F32, 3);
        self.spirv.intern_type(Op::TypeMatrix, vec![column.into(), literal(4)])
    }

    pub(super) fn ray_tracing(&mut self, call: Call) -> Result<Held> {
        use Intrinsic::*;
        let (builtin, scalar) = match call.intrinsic {
            HitInstanceId => (BuiltIn::InstanceCustomIndexKHR, Scalar::U32),
            HitInstanceIndex => (BuiltIn::InstanceId, Scalar::U32),
            HitKind => (BuiltIn::HitKindKHR, Scalar::U32),
            HitPrimitive => (BuiltIn::PrimitiveId, Scalar::U32),
            HitGeometry => (BuiltIn::RayGeometryIndexKHR, Scalar::U32),
            RayFlags => (BuiltIn::IncomingRayFlagsKHR, Scalar::U32),
            RayIndex => (BuiltIn::LaunchIdKHR, Scalar::U32),
            RayCounts => (BuiltIn::LaunchSizeKHR, Scalar::U32),
            WorldRayOrigin => (BuiltIn::WorldRayOriginKHR, Scalar::F32),
            WorldRayDirection => (BuiltIn::WorldRayDirectionKHR, Scalar::F32),
            ObjectRayOrigin => (BuiltIn::ObjectRayOriginKHR, Scalar::F32),
            ObjectRayDirection => (BuiltIn::ObjectRayDirectionKHR, Scalar::F32),
            RayMinimum => (BuiltIn::RayTminKHR, Scalar::F32),
            RayDistance => (BuiltIn::RayTmaxKHR, Scalar::F32),
            ObjectToWorld | WorldToObject => {
                let builtin = if call.intrinsic == ObjectToWorld {
                    BuiltIn::ObjectToWorldKHR
                } else {
                    BuiltIn::WorldToObjectKHR
                };
                let (ty, float) = (self.transform_type(), self.scalar_type(Scalar::F32));
                let (variable, path) = (
                    self.builtin_input(builtin, ty, ""),
                    [self.index(call.at(1)?)?, self.index(call.at(0)?)?],
                );
                let pointer = self.chain(StorageClass::Input, float, variable, &path);
                return Ok(Held::Number(self.emit(Op::Load, float, &[pointer])));
            }
            IgnoreHit | AcceptHit => {
                let op = if call.intrinsic == IgnoreHit {
                    Op::IgnoreIntersectionKHR
                } else {
                    Op::TerminateRayKHR
                };
                let unreachable = self.graph.add();
                self.leave(Exit::End(effect(op, Vec::new())), unreachable);
                return Ok(Held::Nothing);
            }
            ReportHit => {
                let [distance, kind, attributes] = call.take()?;
                let given = self.pointer(attributes)?;
                let class = StorageClass::HitAttributeKHR;
                if self.state.payloads.keys().any(|&(other, ty)| other == class && ty != given.ty) {
                    return unsupported("hit attributes of several types in one shader");
                }
                self.payload(class, given.ty).and_then(|variable| self.copy(&given, &variable))?;
                let operands = [self.number(distance)?, self.index(kind)?];
                return Ok(Held::Number(self.op(
                    Op::ReportIntersectionKHR,
                    Scalar::Bool,
                    &operands,
                )));
            }
            _ => return self.call_shader(call).map(|()| Held::Nothing),
        };
        self.read_builtin(builtin, (scalar, ""), call.arguments.first().copied()).map(Held::Number)
    }

    /// Traces a ray or calls a shader. The payload is copied in and out.
    fn call_shader(&mut self, call: Call) -> Result<()> {
        let given = self.pointer(*call.arguments.last().or_damaged("a payload")?)?;
        let (op, class, mut operands) = if call.intrinsic == Intrinsic::TraceRay {
            let scene = self.descriptor(call.at(0)?)?;
            let mut operands = vec![self.load_opaque(&scene)?.0, self.ray_flags(call.at(1)?, 0)?];
            for &number in call.range(2, 4)? {
                operands.push(self.index(number)?);
            }
            operands.extend(self.ray(call, 6)?);
            (Op::TraceRayKHR, StorageClass::RayPayloadKHR, operands)
        } else {
            (Op::ExecuteCallableKHR, StorageClass::CallableDataKHR, vec![self.index(call.at(0)?)?])
        };
        let payload = self.payload(class, given.ty)?;
        operands.push(payload.variable);
        self.copy(&given, &payload)?;
        self.effect(op, &operands);
        self.copy(&payload, &given)
    }
}
