//! Turns a patch's levels into Metal's factors, which are halves: the edges' and then the inside's.
//!
//! A level is rounded up, so that 3.0001 still gives four segments. The arithmetic is on the floats'
//! bits, since fast math need not keep a NaN, and a NaN must discard the patch.

use bake_interface::Domain;
use rspirv::spirv::Op;

use super::buffers::Buffer;
use super::{compare, select, smaller};
use crate::link::Patch;
use crate::spirv::{Code, Id};

const LARGEST_FACTOR: f32 = 64.0;
/// How many more bits a float's fraction has than a half's.
const DROPPED_BITS: u32 = 13;
/// The difference between the two exponents' biases, in a half's exponent.
const BIAS: u32 = (127 - 15) << 10;

/// The number of outer levels, and of inner ones.
fn counts(domain: Domain) -> (u32, u32) {
    if domain == Domain::Quad { (4, 2) } else { (3, 1) }
}

/// The 32-bit words in one patch's factors.
pub fn words(domain: Domain) -> u32 {
    let (outer, inner) = counts(domain);
    u32::midpoint(outer, inner)
}

/// `start` is the patch's first word in `patches`, and `number` counts the patches before it.
pub fn write(
    code: &mut Code,
    domain: Domain,
    (patches, start): (Buffer, Id),
    (factors, number): (Buffer, Id),
) {
    let (outer, inner) = counts(domain);
    // An outer level that is not positive discards the patch. An inner one counts as 1.
    let outer = (0..outer).map(|index| (Patch::OUTER_LEVELS + index, half::f16::ZERO));
    let inner = (0..inner).map(|index| (Patch::INNER_LEVELS + index, half::f16::ONE));
    let halves = Vec::from_iter(outer.chain(inner).map(|(offset, if_not_positive)| {
        let at = code.uint_op_by(Op::IAdd, start, offset);
        let level = patches.load(code, at);
        factor(code, level, if_not_positive)
    }));
    let first = code.uint_op_by(Op::IMul, number, words(domain));
    for (pair, word) in halves.chunks(2).zip(0..) {
        let high = code.uint_op_by(Op::ShiftLeftLogical, pair[1], 16);
        let both = code.uint_op(Op::BitwiseOr, pair[0], high);
        let at = code.uint_op_by(Op::IAdd, first, word);
        factors.store(code, at, both);
    }
}

/// Positive floats are in the order of their bits.
fn factor(code: &mut Code, level: Id, if_not_positive: half::f16) -> Id {
    let [one, largest, infinity] =
        [1.0, LARGEST_FACTOR, f32::INFINITY].map(|it| code.spirv.uint(it.to_bits()));
    let below = code.uint_op_by(Op::ISub, level, 1);
    let is_positive = compare(code, Op::ULessThan, below, infinity);
    let is_small = compare(code, Op::ULessThan, level, one);
    let raised = select(code, is_small, [one, level]);
    let clamped = smaller(code, raised, largest);
    let rounded = code.uint_op_by(Op::IAdd, clamped, (1 << DROPPED_BITS) - 1);
    let shortened = code.uint_op_by(Op::ShiftRightLogical, rounded, DROPPED_BITS);
    let half = code.uint_op_by(Op::ISub, shortened, BIAS);
    let other = code.spirv.uint(if_not_positive.to_bits().into());
    select(code, is_positive, [half, other])
}
