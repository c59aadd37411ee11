//! Ray queries. Their flags and the kinds of committed hit have the same numbers in both APIs.

use super::Lowering;
use crate::lower::context::{Context, Place};
use crate::lower::prelude::*;

pub fn allocate_ray_queries(cx: &Context, ty: TypeId, count: u32) -> Result<Place> {
    cx.require(5, "a ray query")?;
    cx.types.check_flattens(ty)?;
    let code = cx.code;
    let allocate = |_| code.call(Intrinsic::AllocateRayQuery, Type::VOID, &[code.int(0)]);
    Ok(Place::RayQuery { all: (0..count).map(allocate).collect(), index: code.int(0) })
}

impl Lowering<'_> {
    fn ray_query(&mut self, inst: &Instruction) -> Result<Value> {
        match self.pointer(inst.id_at(0))?.place {
            Place::RayQuery { all, index } => Ok(self.cx.code.pick(index, &all)),
            _ => unsupported("a struct that holds a ray query"),
        }
    }

    pub fn drive_ray_query(&mut self, inst: &Instruction) -> Result<()> {
        let mut arguments = vec![self.ray_query(inst)?];
        let (intrinsic, first) = match inst.op() {
            Op::RayQueryInitializeKHR => {
                arguments
                    .push(self.resources.handle(&self.cx, self.cx.descriptor(inst.id_at(1))?)?.0);
                (Intrinsic::QueryTrace, 2)
            }
            Op::RayQueryTerminateKHR => (Intrinsic::QueryAbort, 1),
            Op::RayQueryConfirmIntersectionKHR => (Intrinsic::QueryCommitTriangle, 1),
            Op::RayQueryGenerateIntersectionKHR => (Intrinsic::QueryCommitProcedural, 1),
            _ => return refuse(inst),
        };
        for id in inst.ids().skip(first) {
            arguments.extend(self.cx.scalars(id)?);
        }
        self.cx.code.call(intrinsic, Type::VOID, &arguments);
        Ok(())
    }

    pub fn read_ray_query(&mut self, inst: &Instruction) -> Result<Values> {
        let code = self.cx.code;
        let query = self.ray_query(inst)?;
        let Some(getters) = getters(inst.op()) else { return refuse(inst) };
        let is_committed = inst.operands.len() > 1 && self.cx.constant(inst.id_at(1))? == 1;
        let (getter, ty) = (getters[usize::from(is_committed)], self.cx.code_type(inst.ty())?);
        let count = self.cx.types.scalar_count(inst.ty())? as u32;
        let get = |at| match count {
            1 if getter == Intrinsic::CandidateNonOpaque => {
                code.not(code.call(getter, ty, &[query]))
            }
            1 => code.call(getter, ty, &[query]),
            12 => code.call(getter, ty, &[query, code.int(at % 3), code.byte(at / 3)]),
            _ => code.call(getter, ty, &[query, code.byte(at)]),
        };
        Ok((0..count).map(get).collect())
    }
}

/// The intrinsics that read a property of the candidate hit, and of the committed hit.
fn getters(op: Op) -> Option<[Intrinsic; 2]> {
    use Intrinsic::*;
    Some(match op {
        Op::RayQueryProceedKHR => [QueryProceed; 2],
        Op::RayQueryGetRayTMinKHR => [QueryMinimum; 2],
        Op::RayQueryGetRayFlagsKHR => [QueryFlags; 2],
        Op::RayQueryGetWorldRayOriginKHR => [QueryOrigin; 2],
        Op::RayQueryGetWorldRayDirectionKHR => [QueryDirection; 2],
        Op::RayQueryGetIntersectionCandidateAABBOpaqueKHR => [CandidateNonOpaque; 2],
        Op::RayQueryGetIntersectionTypeKHR => [CandidateType, CommittedStatus],
        Op::RayQueryGetIntersectionTKHR => [CandidateDistance, CommittedDistance],
        Op::RayQueryGetIntersectionInstanceCustomIndexKHR => {
            [CandidateInstanceId, CommittedInstanceId]
        }
        Op::RayQueryGetIntersectionInstanceIdKHR => {
            [CandidateInstanceIndex, CommittedInstanceIndex]
        }
        Op::RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR => {
            [CandidateHitGroup, CommittedHitGroup]
        }
        Op::RayQueryGetIntersectionGeometryIndexKHR => [CandidateGeometry, CommittedGeometry],
        Op::RayQueryGetIntersectionPrimitiveIndexKHR => [CandidatePrimitive, CommittedPrimitive],
        Op::RayQueryGetIntersectionBarycentricsKHR => {
            [CandidateBarycentrics, CommittedBarycentrics]
        }
        Op::RayQueryGetIntersectionFrontFaceKHR => [CandidateFrontFace, CommittedFrontFace],
        Op::RayQueryGetIntersectionObjectRayOriginKHR => [CandidateOrigin, CommittedOrigin],
        Op::RayQueryGetIntersectionObjectRayDirectionKHR => {
            [CandidateDirection, CommittedDirection]
        }
        Op::RayQueryGetIntersectionObjectToWorldKHR => {
            [CandidateObjectToWorld, CommittedObjectToWorld]
        }
        Op::RayQueryGetIntersectionWorldToObjectKHR => {
            [CandidateWorldToObject, CommittedWorldToObject]
        }
        _ => return None,
    })
}
