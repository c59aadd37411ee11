//! Subgroups, which Direct3D calls waves, and quads.

use rspirv::spirv::GroupOperation;

use super::arithmetic::reduce;
use super::integer::highest_bit;
use crate::lower::context::{Context, ScalarExt, Sign};
use crate::lower::prelude::*;

/// How a reduction or a scan joins two lanes' values.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Join {
    Sum,
    Product,
    Min,
    Max,
    And,
    Or,
    Xor,
}

fn lane_index(code: &Builder) -> Value {
    code.call(Intrinsic::WaveLaneIndex, Type::VOID, &[])
}

fn lane_count(code: &Builder) -> Value {
    code.call(Intrinsic::WaveLaneCount, Type::VOID, &[])
}

fn ballot(code: &Builder, truth: Value) -> Values {
    let ballot = code.call(Intrinsic::WaveBallot, Type::VOID, &[truth]);
    (0..4).map(|word| code.extract(ballot, word)).collect()
}

/// One word of the mask of the lanes below `limit`.
fn lanes_below(code: &Builder, limit: Value, word: u32) -> Value {
    let count = code.sub(limit, code.int(32 * word));
    let some = code.sub(code.shift_left(code.int(1), code.and(count, code.int(31))), code.int(1));
    let any = code.select(code.compare(Predicate::SignedGt, count, code.int(0)), some, code.int(0));
    code.select(code.compare(Predicate::SignedGt, count, code.int(31)), code.int(u32::MAX), any)
}

fn has_lane(code: &Builder, mask: &[Value], lane: Value) -> Value {
    let word = code.pick(code.shift_right(lane, code.int(5)), mask);
    code.is_set(code.and(code.shift_right(word, code.and(lane, code.int(31))), code.int(1)))
}

/// Calls a wave function of one value, as a word if the value is a Boolean.
fn across(code: &Builder, intrinsic: Intrinsic, value: Value, rest: &[Value]) -> Value {
    if code.type_of(value) == Type::I1 {
        return code.is_set(across(code, intrinsic, code.resize(value, Type::I32), rest));
    }
    code.apply(intrinsic, &[&[value], rest].concat())
}

pub fn wave(cx: &Context, inst: &Instruction) -> Result<Values> {
    use Op::*;
    let (code, op) = (cx.code, inst.op());
    if let Some((join, sign)) = join_of(op) {
        return wave_arithmetic(cx, inst, join, sign);
    }
    // The older `OpSubgroup…KHR` instructions have no scope operand.
    let first = usize::from(inst.class.opname.starts_with("Group"));
    let argument = |at: usize| cx.scalars(inst.id_at(first + at));
    let index = || argument(1).map(|index| code.resize(index[0], Type::I32));
    let each = |intrinsic, rest: &[Value]| -> Result<Values> {
        Ok(argument(0)?.iter().map(|&value| across(code, intrinsic, value, rest)).collect())
    };
    let vote = |intrinsic| Ok(smallvec![code.call(intrinsic, Type::VOID, argument(0)?)]);
    let read_lane = |lane| each(Intrinsic::WaveReadLane, &[lane]);
    match op {
        GroupNonUniformElect => {
            Ok(smallvec![code.call(Intrinsic::WaveIsFirstLane, Type::VOID, &[])])
        }
        GroupNonUniformAll | SubgroupAllKHR => vote(Intrinsic::WaveAll),
        GroupNonUniformAny | SubgroupAnyKHR => vote(Intrinsic::WaveAny),
        GroupNonUniformAllEqual | SubgroupAllEqualKHR => {
            let equal = |&value: &Value| code.apply(Intrinsic::WaveAllEqual, &[value]);
            let equal: Values = argument(0)?.iter().map(equal).collect();
            Ok(smallvec![reduce(code, Binary::And, &equal)])
        }
        GroupNonUniformBallot | SubgroupBallotKHR => Ok(ballot(code, argument(0)?[0])),
        GroupNonUniformBroadcastFirst | SubgroupFirstInvocationKHR => {
            each(Intrinsic::WaveReadFirst, &[])
        }
        GroupNonUniformBroadcast | GroupNonUniformShuffle | SubgroupReadInvocationKHR => {
            read_lane(index()?)
        }
        GroupNonUniformShuffleXor => read_lane(code.xor(lane_index(code), index()?)),
        GroupNonUniformShuffleUp => read_lane(code.sub(lane_index(code), index()?)),
        GroupNonUniformShuffleDown => read_lane(code.add(lane_index(code), index()?)),
        GroupNonUniformRotateKHR => {
            let size = if inst.operands.len() > 3 { argument(2)?[0] } else { lane_count(code) };
            let (lane, within) = (lane_index(code), code.sub(size, code.int(1)));
            let moved = code.and(code.add(lane, index()?), within);
            read_lane(code.or(moved, code.and(lane, code.not(within))))
        }
        _ if inst.class.opname.contains("Quad")
            && !(cx.stage.is_pixel() || cx.stage.threads().is_some()) =>
        {
            unsupported("quad operations in this stage")
        }
        GroupNonUniformQuadAllKHR | GroupNonUniformQuadAnyKHR => {
            let join = if op == GroupNonUniformQuadAllKHR { Binary::And } else { Binary::Or };
            let with_neighbour = |truth, direction| {
                let other = across(code, Intrinsic::QuadSwap, truth, &[code.byte(direction)]);
                code.binary(join, truth, other)
            };
            Ok(smallvec![(0..2).fold(cx.scalar(inst.id_at(0))?, with_neighbour)])
        }
        GroupNonUniformQuadBroadcast => each(Intrinsic::QuadReadLane, &[index()?]),
        GroupNonUniformQuadSwap => {
            each(Intrinsic::QuadSwap, &[code.byte(cx.constant(inst.id_at(2))? as u32)])
        }
        GroupNonUniformInverseBallot => {
            Ok(smallvec![has_lane(code, argument(0)?, lane_index(code))])
        }
        GroupNonUniformBallotBitExtract => Ok(smallvec![has_lane(code, argument(0)?, index()?)]),
        GroupNonUniformBallotBitCount
        | GroupNonUniformBallotFindLSB
        | GroupNonUniformBallotFindMSB => {
            Ok(smallvec![code.resize(search_ballot(cx, inst)?, cx.code_type(inst.ty())?)])
        }
        _ => refuse(inst),
    }
}

fn search_ballot(cx: &Context, inst: &Instruction) -> Result<Value> {
    let code = cx.code;
    let limit = match inst.operands.get(1) {
        Some(Operand::GroupOperation(GroupOperation::ExclusiveScan)) => lane_index(code),
        Some(Operand::GroupOperation(GroupOperation::InclusiveScan)) => {
            code.add(lane_index(code), code.int(1))
        }
        _ => lane_count(code),
    };
    let mask = (0..).zip(cx.scalars(inst.id_at(inst.operands.len() - 1))?);
    let words = mask.map(|(at, &word)| (at, code.and(word, lanes_below(code, limit, at))));
    // A search that finds no bit gives -1, which stays -1 when the word's base is or-ed into it.
    let (join, found): (_, Values) = match inst.op() {
        Op::GroupNonUniformBallotBitCount => {
            let counts: Values =
                words.map(|(_, word)| code.apply(Intrinsic::CountBits, &[word])).collect();
            return Ok(reduce(code, Binary::Add, &counts));
        }
        Op::GroupNonUniformBallotFindLSB => {
            let lowest = |(at, word): (u32, _)| {
                code.or(code.apply(Intrinsic::FirstBitLow, &[word]), code.int(32 * at))
            };
            (Intrinsic::UnsignedMin, words.map(lowest).collect())
        }
        _ => {
            let highest = |(at, word): (u32, _)| {
                code.or(highest_bit(code, Intrinsic::FirstBitHigh, word), code.int(32 * at))
            };
            (Intrinsic::SignedMax, words.map(highest).collect())
        }
    };
    Ok(found[1..].iter().fold(found[0], |best, &next| code.apply(join, &[best, next])))
}

fn wave_arithmetic(cx: &Context, inst: &Instruction, join: Join, sign: Sign) -> Result<Values> {
    use GroupOperation::*;
    let code = cx.code;
    let Some(&Operand::GroupOperation(operation)) = inst.operands.get(1) else {
        return refuse(inst);
    };
    let bits = cx.types.scalar(inst.ty())?.bits();
    let is_native_scan = matches!(join, Join::Sum | Join::Product);
    let (lane, signedness) = (lane_index(code), code.byte((sign == Sign::Unsigned).into()));
    let mut results = Values::new();
    for value in cx.operand(inst.id_at(2), sign)? {
        let by_lanes = |wanted: &dyn Fn(Value) -> Value| {
            let start = identity(code, join, sign, value, bits);
            join_lanes(code, value, start, (join, sign), wanted)
        };
        let natively = |call| across(code, call, value, &[code.byte(join as u32), signedness]);
        results.push(match operation {
            Reduce if matches!(join, Join::And | Join::Or | Join::Xor) => {
                let kind = code.byte(join as u32 - Join::And as u32);
                across(code, Intrinsic::WaveReduceBits, value, &[kind])
            }
            Reduce => natively(Intrinsic::WaveReduce),
            ExclusiveScan if is_native_scan => natively(Intrinsic::WavePrefix),
            InclusiveScan if is_native_scan => {
                combine(code, (join, sign), natively(Intrinsic::WavePrefix), value)
            }
            ExclusiveScan => by_lanes(&|other| code.compare(Predicate::UnsignedLt, other, lane)),
            InclusiveScan => by_lanes(&|other| code.compare(Predicate::UnsignedLe, other, lane)),
            ClusteredReduce => {
                let size = code.resize(cx.scalar(inst.id_at(3))?, Type::I32);
                by_lanes(&|other| code.compare(Predicate::UnsignedLt, code.xor(other, lane), size))
            }
            _ => return unsupported("partitioned subgroup operations"),
        });
    }
    Ok(cx.wrap(inst.ty()?, results))
}

pub fn wave_built_in(
    cx: &Context,
    built_in: BuiltIn,
    word: u32,
    wave_index: impl FnOnce() -> Result<Value>,
) -> Result<Value> {
    let code = cx.code;
    let (lane, count) = (lane_index(code), lane_count(code));
    let next = code.add(lane, code.int(1));
    let between = |from, to| code.xor(lanes_below(code, from, word), lanes_below(code, to, word));
    Ok(match built_in {
        BuiltIn::SubgroupSize => count,
        BuiltIn::SubgroupLocalInvocationId => lane,
        BuiltIn::SubgroupId => code.in_entry(wave_index)?,
        BuiltIn::NumSubgroups => {
            let threads: u32 = cx.stage.threads().unwrap_or([1; 3]).iter().product();
            code.binary(Binary::UnsignedDiv, code.add(count, code.int(threads - 1)), count)
        }
        BuiltIn::SubgroupEqMask => between(lane, next),
        BuiltIn::SubgroupGeMask => between(lane, count),
        BuiltIn::SubgroupGtMask => between(next, count),
        BuiltIn::SubgroupLeMask => lanes_below(code, next, word),
        _ => lanes_below(code, lane, word),
    })
}

fn join_of(op: Op) -> Option<(Join, Sign)> {
    use Op::*;
    Some(match op {
        GroupNonUniformIAdd | GroupNonUniformFAdd => (Join::Sum, Sign::Signed),
        GroupNonUniformIMul | GroupNonUniformFMul => (Join::Product, Sign::Signed),
        GroupNonUniformSMin | GroupNonUniformFMin => (Join::Min, Sign::Signed),
        GroupNonUniformSMax | GroupNonUniformFMax => (Join::Max, Sign::Signed),
        GroupNonUniformUMin => (Join::Min, Sign::Unsigned),
        GroupNonUniformUMax => (Join::Max, Sign::Unsigned),
        GroupNonUniformBitwiseAnd | GroupNonUniformLogicalAnd => (Join::And, Sign::Unsigned),
        GroupNonUniformBitwiseOr | GroupNonUniformLogicalOr => (Join::Or, Sign::Unsigned),
        GroupNonUniformBitwiseXor | GroupNonUniformLogicalXor => (Join::Xor, Sign::Unsigned),
        _ => return None,
    })
}

fn combine(code: &Builder, (join, sign): (Join, Sign), a: Value, b: Value) -> Value {
    let extreme = |[float, signed, unsigned]: [Intrinsic; 3]| match sign {
        _ if code.type_of(a).is_float() => code.apply(float, &[a, b]),
        Sign::Signed => code.apply(signed, &[a, b]),
        Sign::Unsigned => code.apply(unsigned, &[a, b]),
    };
    match join {
        Join::Sum => code.add(a, b),
        Join::Product => code.mul(a, b),
        Join::Min => extreme([Intrinsic::FloatMin, Intrinsic::SignedMin, Intrinsic::UnsignedMin]),
        Join::Max => extreme([Intrinsic::FloatMax, Intrinsic::SignedMax, Intrinsic::UnsignedMax]),
        Join::And => code.and(a, b),
        Join::Or => code.or(a, b),
        Join::Xor => code.xor(a, b),
    }
}

/// The identity element of `join`, in the type of `model`, for integers of `bits` bits.
fn identity(code: &Builder, join: Join, sign: Sign, model: Value, bits: u32) -> Value {
    let ty = code.type_of(model);
    let most_signed = Type::int(bits).mask() >> 1;
    match (join, sign) {
        (Join::Min, _) if ty.is_float() => code.like(model, f64::INFINITY),
        (Join::Max, _) if ty.is_float() => code.like(model, f64::NEG_INFINITY),
        (Join::Min, Sign::Signed) => code.scalar(ty, most_signed),
        (Join::Max, Sign::Signed) => code.scalar(ty, !most_signed),
        (Join::Min | Join::And, _) => code.like(model, -1.0),
        (Join::Product, _) => code.like(model, 1.0),
        _ => code.like(model, 0.0),
    }
}

/// Joins the values of the active lanes that are `wanted` in a loop, for the scans and reductions
/// that Direct3D lacks. All lanes run every iteration, so each active one can be read.
fn join_lanes(
    code: &Builder,
    value: Value,
    identity: Value,
    join: (Join, Sign),
    wanted: &dyn Fn(Value) -> Value,
) -> Value {
    let active = ballot(code, code.boolean(true));
    let (turn, done) = (code.new_block(), code.new_block());
    code.exit(Exit::Jump(turn));
    code.move_to(turn);
    let (lane, so_far) = (code.phi(Type::I32), code.phi(code.type_of(value)));
    let joined = combine(code, join, so_far, across(code, Intrinsic::WaveReadLane, value, &[lane]));
    let result = code.select(code.and(has_lane(code, &active, lane), wanted(lane)), joined, so_far);
    let next = code.add(lane, code.int(1));
    for (phi, first, later) in [(lane, code.int(0), next), (so_far, identity, result)] {
        code.add_incoming(phi, first);
        code.add_incoming(phi, later);
    }
    let has_more = code.compare(Predicate::UnsignedLt, next, lane_count(code));
    code.exit(Exit::Branch(has_more, [turn, done]));
    code.move_to(done);
    result
}
