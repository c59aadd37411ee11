//! Wave and quad operations.

use rspirv::dr::Operand;
use rspirv::spirv::GroupOperation::{self, ExclusiveScan, Reduce};

use super::emit::{is_float, unsigned_of};
use super::prelude::*;
use crate::read::structure::Exit;

const UINT: Scalar = Scalar::U32;

impl Translator<'_> {
    pub(super) fn wave(&mut self, call: Call) -> Result<Held> {
        use Capability::*;
        use Intrinsic::*;
        if call.intrinsic == WaveAny && self.module.bits(call.at(0)?).is_some() {
            return self.held(call.at(0)?);
        }
        self.converge();
        if call.intrinsic == WaveIsFirstLane {
            return Ok(Held::Number(self.group(
                GroupNonUniform,
                Op::GroupNonUniformElect,
                Scalar::Bool,
                &[],
            )));
        }
        let ty = self.module.type_of(call.at(0)?);
        let (number, scalar) = (self.number(call.at(0)?)?, self.scalar_of(ty)?);
        let is_signed = call.intrinsic == WaveReduce && self.immediate(call.at(2)?)? == 0;
        let x = self.extended(number, ty, is_signed)?;
        Ok(Held::Number(match call.intrinsic {
            WaveAny => self.group(GroupNonUniformVote, Op::GroupNonUniformAny, scalar, &[x]),
            WaveAll => self.group(GroupNonUniformVote, Op::GroupNonUniformAll, scalar, &[x]),
            WaveAllEqual => {
                self.group(GroupNonUniformVote, Op::GroupNonUniformAllEqual, Scalar::Bool, &[x])
            }
            WaveReadFirst => self.first_lane(x, scalar),
            WaveReadLane => {
                let lane = self.index(call.at(1)?)?;
                self.read_lane(x, scalar, lane)
            }
            WaveBallot | WaveMatch => {
                let ballot = if call.intrinsic == WaveBallot {
                    self.ballot(x)
                } else {
                    self.matching_lanes(x, scalar)
                };
                return self
                    .fields(call, 4, |this, at| Ok(Held::Number(this.extract(UINT, ballot, at))));
            }
            WaveCountBits | WavePrefixCountBits => {
                let ballot = self.ballot(x);
                let operation =
                    if call.intrinsic == WaveCountBits { Reduce } else { ExclusiveScan };
                self.across(Op::GroupNonUniformBallotBitCount, operation, UINT, ballot)
            }
            WaveReduce | WavePrefix | WaveReduceBits => {
                let first = if call.intrinsic == WaveReduceBits { 4 } else { 0 };
                let kind = self.immediate(call.at(1)?)?.saturating_add(first);
                let operation = if call.intrinsic == WavePrefix { ExclusiveScan } else { Reduce };
                self.across(arithmetic(kind, scalar, is_signed)?, operation, scalar, x)
            }
            WaveMultiPrefix | WaveMultiPrefixCountBits => {
                self.partitioned_prefix(call, x, scalar)?
            }
            _ => self.quad(call, x, scalar)?,
        }))
    }

    fn group(&mut self, capability: Capability, op: Op, result: Scalar, operands: &[Id]) -> Id {
        self.spirv.require(Capability::GroupNonUniform);
        self.spirv.require(capability);
        let scope = self.scope(Scope::Subgroup);
        self.op(op, result, &[&[scope], operands].concat())
    }

    fn across(&mut self, op: Op, operation: GroupOperation, result: Scalar, x: Id) -> Id {
        self.spirv.require(Capability::GroupNonUniform);
        if op != Op::GroupNonUniformBallotBitCount {
            self.spirv.require(Capability::GroupNonUniformArithmetic);
        }
        let (ty, scope) = (self.scalar_type(result), self.scope(Scope::Subgroup));
        self.emit_with(op, ty, vec![scope.into(), Operand::GroupOperation(operation), x.into()])
    }

    fn ballot(&mut self, condition: Id) -> Id {
        self.spirv.require(Capability::GroupNonUniform);
        self.spirv.require(Capability::GroupNonUniformBallot);
        let (ty, scope) = (self.vector_type(UINT, 4), self.scope(Scope::Subgroup));
        self.emit(Op::GroupNonUniformBallot, ty, &[scope, condition])
    }

    fn first_lane(&mut self, x: Id, scalar: Scalar) -> Id {
        self.group(
            Capability::GroupNonUniformBallot,
            Op::GroupNonUniformBroadcastFirst,
            scalar,
            &[x],
        )
    }

    fn read_lane(&mut self, x: Id, scalar: Scalar, lane: Id) -> Id {
        match self.spirv.value(lane) {
            Some(_) => self.group(
                Capability::GroupNonUniformBallot,
                Op::GroupNonUniformBroadcast,
                scalar,
                &[x, lane],
            ),
            None => self.group(
                Capability::GroupNonUniformShuffle,
                Op::GroupNonUniformShuffle,
                scalar,
                &[x, lane],
            ),
        }
    }

    /// Runs `turn` once for each set of lanes whose `keys` are equal, telling it which lanes those
    /// are. Each lane gets the result of its own turn.
    fn for_each_key(
        &mut self,
        keys: &[(Id, Scalar)],
        turn: impl FnOnce(&mut Self, Id) -> Id,
    ) -> Id {
        let (body, after) = (self.graph.add(), self.graph.add());
        self.leave(Exit::Jump(body), body);
        self.converge();
        let mut is_own = self.constant(Scalar::Bool, 1);
        for &(key, scalar) in keys {
            let first = self.first_lane(key, scalar);
            let is_equal = self.op(Op::IEqual, Scalar::Bool, &[key, first]);
            is_own = self.op(Op::LogicalAnd, Scalar::Bool, &[is_own, is_equal]);
        }
        let result = turn(self, is_own);
        self.leave(Exit::Branch(is_own, [after, body]), after);
        result
    }

    fn matching_lanes(&mut self, x: Id, scalar: Scalar) -> Id {
        let bits = unsigned_of(scalar.size());
        let key = self.convert(x, scalar, bits);
        self.for_each_key(&[(key, bits)], Self::ballot)
    }

    fn partitioned_prefix(&mut self, call: Call, x: Id, scalar: Scalar) -> Result<Id> {
        // The bits of lanes that are not active do not count.
        let always = self.constant(Scalar::Bool, 1);
        let (active, mut keys) = (self.ballot(always), Vec::new());
        for (&mask, at) in call.range(1, 4)?.iter().zip(0..) {
            let operands = [self.index(mask)?, self.extract(UINT, active, at)];
            keys.push((self.op(Op::BitwiseAnd, UINT, &operands), UINT));
        }
        let (kind, x, scalar) = match call.intrinsic {
            Intrinsic::WaveMultiPrefix => (self.immediate(call.at(5)?)?, x, scalar),
            _ => (0, self.convert(x, scalar, UINT), UINT),
        };
        let (op, identity) = match kind {
            1 => (
                arithmetic(4, scalar, false)?,
                self.constant(scalar, u64::MAX >> (64 - 8 * scalar.size())),
            ),
            2 | 3 => (arithmetic(kind + 3, scalar, false)?, self.constant(scalar, 0)),
            4 if is_float(scalar) => (arithmetic(1, scalar, false)?, self.float(scalar, 1.0)),
            4 => (arithmetic(1, scalar, false)?, self.constant(scalar, 1)),
            _ => (arithmetic(0, scalar, false)?, self.constant(scalar, 0)),
        };
        Ok(self.for_each_key(&keys, |this, is_own| {
            let own = this.op(Op::Select, scalar, &[is_own, x, identity]);
            this.across(op, ExclusiveScan, scalar, own)
        }))
    }

    fn quad(&mut self, call: Call, x: Id, scalar: Scalar) -> Result<Id> {
        self.form_quads();
        let (quads, second) = (Capability::GroupNonUniformQuad, self.index(call.at(1)?)?);
        Ok(match call.intrinsic {
            Intrinsic::QuadSwap => {
                self.group(quads, Op::GroupNonUniformQuadSwap, scalar, &[x, second])
            }
            Intrinsic::QuadVote => {
                let op =
                    if self.immediate(call.at(1)?)? == 0 { Op::LogicalOr } else { Op::LogicalAnd };
                [0, 1].into_iter().fold(x, |own, direction| {
                    let direction = self.uint(direction);
                    let other =
                        self.group(quads, Op::GroupNonUniformQuadSwap, scalar, &[own, direction]);
                    self.op(op, scalar, &[own, other])
                })
            }
            _ if self.spirv.value(second).is_some() => {
                self.group(quads, Op::GroupNonUniformQuadBroadcast, scalar, &[x, second])
            }
            // Vulkan wants the same lane from the whole quad, and Direct3D does not.
            _ => (0..4).fold(x, |others, lane| {
                let (is_chosen, lane) =
                    (self.with_constant(Op::IEqual, second, lane), self.uint(lane));
                let read = self.group(quads, Op::GroupNonUniformQuadBroadcast, scalar, &[x, lane]);
                self.op(Op::Select, scalar, &[is_chosen, read, others])
            }),
        })
    }
}

/// `kind` counts through sum, product, least, greatest, and, or and exclusive or.
fn arithmetic(kind: u32, scalar: Scalar, is_signed: bool) -> Result<Op> {
    use Op::*;
    Ok(match (kind, scalar) {
        (1 | 2 | 4, Scalar::Bool) => GroupNonUniformLogicalAnd,
        (3 | 5, Scalar::Bool) => GroupNonUniformLogicalOr,
        (0 | 6, Scalar::Bool) => GroupNonUniformLogicalXor,
        (0, _) if is_float(scalar) => GroupNonUniformFAdd,
        (1, _) if is_float(scalar) => GroupNonUniformFMul,
        (2, _) if is_float(scalar) => GroupNonUniformFMin,
        (3, _) if is_float(scalar) => GroupNonUniformFMax,
        (0, _) => GroupNonUniformIAdd,
        (1, _) => GroupNonUniformIMul,
        (2, _) if is_signed => GroupNonUniformSMin,
        (3, _) if is_signed => GroupNonUniformSMax,
        (2, _) => GroupNonUniformUMin,
        (3, _) => GroupNonUniformUMax,
        (4, _) => GroupNonUniformBitwiseAnd,
        (5, _) => GroupNonUniformBitwiseOr,
        (6, _) => GroupNonUniformBitwiseXor,
        _ => return damaged("a wave operation"),
    })
}
