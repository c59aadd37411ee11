//! Ray queries. Their flags and the kinds of committed hit have the same numbers in both APIs.

use rspirv::spirv::{Op, Word};

use super::pointer::Place;
use super::source::Inst;
use super::{Lowering, Result, unsupported};
use crate::llvm::{Intrinsic, Type, Value, Values};

impl Lowering<'_> {
    pub fn allocate_ray_queries(&self, ty: Word, count: u32) -> Result<Place> {
        self.require(5, "a ray query")?;
        self.types.check_flattens(ty)?;
        let code = self.code;
        let allocate = |_| code.call(Intrinsic::AllocateRayQuery, Type::VOID, &[code.int(0)]);
        Ok(Place::RayQuery { all: (0..count).map(allocate).collect(), index: code.int(0) })
    }

    fn ray_query(&mut self, inst: Inst) -> Result<Value> {
        match self.pointer(inst.word(0))?.place {
            Place::RayQuery { all, index } => Ok(self.code.pick(index, &all)),
            _ => unsupported("a struct that holds a ray query"),
        }
    }

    pub fn drive_ray_query(&mut self, inst: Inst) -> Result<()> {
        let mut arguments = vec![self.ray_query(inst)?];
        let (intrinsic, first) = match inst.op() {
            Op::RayQueryInitializeKHR => {
                arguments.push(self.handle(self.descriptor(inst.word(1))?)?.0);
                (Intrinsic::QueryTrace, 2)
            }
            Op::RayQueryTerminateKHR => (Intrinsic::QueryAbort, 1),
            Op::RayQueryConfirmIntersectionKHR => (Intrinsic::QueryCommitTriangle, 1),
            Op::RayQueryGenerateIntersectionKHR => (Intrinsic::QueryCommitProcedural, 1),
            _ => return inst.refuse(),
        };
        for id in inst.words(first) {
            arguments.extend(self.scalars(id)?);
        }
        self.code.call(intrinsic, Type::VOID, &arguments);
        Ok(())
    }

    pub fn read_ray_query(&mut self, inst: Inst) -> Result<Values> {
        let code = self.code;
        let query = self.ray_query(inst)?;
        let Some(getters) = getters(inst.op()) else { return inst.refuse() };
        let is_committed = inst.len() > 1 && self.constant(inst.word(1))? == 1;
        let (getter, ty) = (getters[usize::from(is_committed)], self.code_type(inst.ty())?);
        let count = self.types.scalar_count(inst.ty()) as u32;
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

/// For the candidate hit, and for the committed one.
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
