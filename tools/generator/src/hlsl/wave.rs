//! Wave operations. What they give depends on which lanes are active, and on the wave's width.
//!
//! A wave is taken to hold neighbouring threads of the group, in order.

use super::expression::{Expression, wrap};
use super::group::{Group, Mask, threads};
use super::maker::Maker;
use super::types::{Kind, Scalar, UINT};

/// What one lane sees of its wave.
struct View<'a> {
    /// The operand in each active lane.
    values: &'a [i128],
    /// The index in the wave of each active lane.
    lanes: &'a [usize],
    /// How many active lanes come before this one.
    rank: usize,
}

impl View<'_> {
    fn before(&self) -> &[i128] {
        &self.values[..self.rank]
    }

    fn fold(&self, combine: fn(i128, i128) -> i128) -> i128 {
        self.values[1..].iter().copied().fold(self.values[0], combine)
    }
}

type Operation = (&'static str, fn(&View) -> i128);

const ON_NUMBERS: &[Operation] = &[
    ("WaveActiveSum($)", |it| it.values.iter().sum()),
    ("WaveActiveMin($)", |it| it.fold(i128::min)),
    ("WaveActiveMax($)", |it| it.fold(i128::max)),
    ("WavePrefixSum($)", |it| it.before().iter().sum()),
    ("WaveReadLaneFirst($)", |it| it.values[0]),
    ("WaveReadLaneAt($, WaveActiveMax(WaveGetLaneIndex()))", |it| it.fold(|_, last| last)),
];

const ON_UNSIGNED: &[Operation] = &[
    ("WaveActiveBitAnd($)", |it| it.fold(|a, b| a & b)),
    ("WaveActiveBitOr($)", |it| it.fold(|a, b| a | b)),
    ("WaveActiveBitXor($)", |it| it.fold(|a, b| a ^ b)),
    ("WaveActiveProduct($)", |it| it.fold(i128::wrapping_mul)),
    ("WavePrefixProduct($)", |it| it.before().iter().copied().fold(1, i128::wrapping_mul)),
];

const COUNTS: &[Operation] = &[
    ("WaveActiveCountBits($)", |it| it.values.iter().sum()),
    ("WavePrefixCountBits($)", |it| it.before().iter().sum()),
    ("WaveActiveBallot($).x", |it| it.values.iter().zip(it.lanes).map(|(bit, at)| bit << at).sum()),
    ("WaveActiveBallot(true).x", |it| it.lanes.iter().map(|at| 1 << at).sum()),
];

const VOTES: &[Operation] = &[
    ("WaveActiveAnyTrue($)", |it| it.fold(i128::max)),
    ("WaveActiveAllTrue($)", |it| it.fold(i128::min)),
    ("WaveActiveAllEqual($)", |it| (it.fold(i128::min) == it.fold(i128::max)).into()),
    ("WaveIsFirstLane()", |it| (it.rank == 0).into()),
    ("(WaveReadLaneFirst($) == $)", |it| (it.values[0] == it.values[it.rank]).into()),
    ("(WavePrefixCountBits($) < 2u)", |it| (it.before().iter().sum::<i128>() < 2).into()),
];

pub struct WaveCall {
    pub text: String,
    pub scalar: Scalar,
    operand: Expression,
    apply: fn(&View) -> i128,
}

impl WaveCall {
    fn new((pattern, apply): Operation, operand: Expression) -> Self {
        Self {
            text: pattern.replace('$', &operand.text),
            scalar: operand.ty.scalar,
            operand,
            apply,
        }
    }

    /// Each active thread, and its result.
    pub fn results(&self, group: &Group, mask: Mask) -> Vec<(usize, i128)> {
        let (active, width, mut results) =
            (Vec::from_iter(threads(mask)), group.wave_width, Vec::new());
        for wave in active.chunk_by(|a, b| a / width == b / width) {
            let values =
                &Vec::from_iter(wave.iter().map(|&it| self.operand.value(&group.lanes[it])));
            let lanes = &Vec::from_iter(wave.iter().map(|thread| thread % width));
            for (rank, &thread) in wave.iter().enumerate() {
                results
                    .push((thread, wrap(self.scalar, (self.apply)(&View { values, lanes, rank }))));
            }
        }
        results
    }
}

impl Maker {
    pub fn wave_number(&mut self) -> WaveCall {
        let scalar = if self.random.bool() { UINT } else { self.scalar() };
        let all = match self.random.u8(..6) {
            0..3 => return WaveCall::new(self.pick(COUNTS), self.bool(0)),
            3 if scalar.kind == Kind::Unsigned && scalar.bits > 16 => ON_UNSIGNED,
            _ => ON_NUMBERS,
        };
        WaveCall::new(self.pick(all), self.expression(scalar.into(), 0))
    }

    pub fn wave_vote(&mut self) -> WaveCall {
        WaveCall::new(self.pick(VOTES), self.bool(0))
    }
}
