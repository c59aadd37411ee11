//! Inline ray queries.

use super::prelude::*;

impl Translator<'_> {
    pub(super) fn ray_query(&mut self, call: Call) -> Result<Held> {
        use Intrinsic::*;
        if call.intrinsic == AllocateRayQuery {
            self.require(Capability::RayQueryKHR, "SPV_KHR_ray_query");
            let ty = self.spirv.intern_type(Op::TypeRayQueryKHR, Vec::new());
            return Ok(Held::Query(self.local_variable(ty), self.immediate(call.at(0)?)?));
        }
        let Held::Query(query, fixed_flags) = self.held(call.at(0)?)? else {
            return only_vulkan("a ray query is copied or chosen at run time");
        };
        match call.intrinsic {
            QueryTrace => {
                let scene = self.descriptor(call.at(1)?)?;
                let head = [
                    query,
                    self.load_opaque(&scene)?.0,
                    self.ray_flags(call.at(2)?, fixed_flags)?,
                    self.index(call.at(3)?)?,
                ];
                let operands = [head, self.ray(call, 4)?].concat();
                self.effect(Op::RayQueryInitializeKHR, &operands);
            }
            QueryAbort => self.effect(Op::RayQueryTerminateKHR, &[query]),
            QueryCommitTriangle => self.effect(Op::RayQueryConfirmIntersectionKHR, &[query]),
            QueryCommitProcedural => {
                let distance = self.number(call.at(1)?)?;
                self.effect(Op::RayQueryGenerateIntersectionKHR, &[query, distance]);
            }
            CandidateNonOpaque => {
                let is_opaque = self.op(
                    Op::RayQueryGetIntersectionCandidateAABBOpaqueKHR,
                    Scalar::Bool,
                    &[query],
                );
                return Ok(Held::Number(self.op(Op::LogicalNot, Scalar::Bool, &[is_opaque])));
            }
            _ => return self.query_state(call, query).map(Held::Number),
        }
        Ok(Held::Nothing)
    }

    fn query_state(&mut self, call: Call, query: Id) -> Result<Id> {
        use Intrinsic::*;
        use Op::*;
        // Each is asked of the candidate, or else of the committed hit.
        const OF_HITS: [(Intrinsic, Intrinsic, Op); 13] = [
            (CandidateType, CommittedStatus, RayQueryGetIntersectionTypeKHR),
            (
                CandidateObjectToWorld,
                CommittedObjectToWorld,
                RayQueryGetIntersectionObjectToWorldKHR,
            ),
            (
                CandidateWorldToObject,
                CommittedWorldToObject,
                RayQueryGetIntersectionWorldToObjectKHR,
            ),
            (CandidateFrontFace, CommittedFrontFace, RayQueryGetIntersectionFrontFaceKHR),
            (CandidateBarycentrics, CommittedBarycentrics, RayQueryGetIntersectionBarycentricsKHR),
            (CandidateDistance, CommittedDistance, RayQueryGetIntersectionTKHR),
            (CandidateInstanceIndex, CommittedInstanceIndex, RayQueryGetIntersectionInstanceIdKHR),
            (
                CandidateInstanceId,
                CommittedInstanceId,
                RayQueryGetIntersectionInstanceCustomIndexKHR,
            ),
            (CandidateGeometry, CommittedGeometry, RayQueryGetIntersectionGeometryIndexKHR),
            (CandidatePrimitive, CommittedPrimitive, RayQueryGetIntersectionPrimitiveIndexKHR),
            (CandidateOrigin, CommittedOrigin, RayQueryGetIntersectionObjectRayOriginKHR),
            (CandidateDirection, CommittedDirection, RayQueryGetIntersectionObjectRayDirectionKHR),
            (
                CandidateHitGroup,
                CommittedHitGroup,
                RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR,
            ),
        ];
        let of_hit = OF_HITS
            .iter()
            .find(|(candidate, committed, _)| [candidate, committed].contains(&&call.intrinsic));
        let (op, operands) = match (of_hit, call.intrinsic) {
            (Some(&(_, committed, op)), asked) => {
                (op, vec![query, self.uint((asked == committed).into())])
            }
            (_, QueryProceed) => (RayQueryProceedKHR, vec![query]),
            (_, QueryFlags) => (RayQueryGetRayFlagsKHR, vec![query]),
            (_, QueryOrigin) => (RayQueryGetWorldRayOriginKHR, vec![query]),
            (_, QueryDirection) => (RayQueryGetWorldRayDirectionKHR, vec![query]),
            _ => (RayQueryGetRayTMinKHR, vec![query]),
        };
        // DXIL asks for one number: a component, or a row and then a column.
        let path = call.arguments[1..]
            .iter()
            .rev()
            .map(|&it| self.immediate(it))
            .collect::<Result<Vec<_>>>()?;
        let scalar = self.scalar_of(call.ty)?;
        let ty = match path.len() {
            0 => self.scalar_type(scalar),
            1 => self.vector_type(
                scalar,
                if op == RayQueryGetIntersectionBarycentricsKHR { 2 } else { 3 },
            ),
            _ => self.transform_type(),
        };
        let whole = self.emit(op, ty, &operands);
        Ok(self.part_of(whole, scalar, &path))
    }
}
