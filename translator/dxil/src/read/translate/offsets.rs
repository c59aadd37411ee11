//! Finds the member of a buffer that lies at an offset.
//!
//! An offset is taken apart into a constant and multiples of run-time values. That says which arrays
//! it can step through, but often not which of two alike is meant: DXC folds `b[i - 4]` into an
//! offset that looks like `a[i]`. So every member that fits is a candidate, and none is guessed.

use std::ops::Range;

use smallvec::SmallVec;

use super::prelude::*;
use super::storage::{Shape, Stored};
use crate::llvm::gcd;
use crate::llvm::{Binary, Cast};
use crate::read::bitcode::{Module, Operation};

/// How many instructions deep an offset is followed.
const DEPTH: u32 = 6;

/// In bytes.
#[derive(Clone, Default)]
pub(super) struct Offset {
    pub constant: i64,
    terms: SmallVec<[Term; 2]>,
    /// The number of bytes that DXIL counts as one. It counts in 32 bits, and may wrap.
    unit: u32,
}

/// `factor * (value >> shift)`, where the bits that are shifted out are zero.
#[derive(Clone, Copy)]
struct Term {
    value: Value,
    shift: u32,
    factor: i64,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Step {
    Fixed(u32),
    /// Into an array that starts this far into what holds it, at an index known only at run time.
    Indexed {
        start: u32,
        stride: u32,
        length: u32,
    },
}

/// A number in a buffer.
#[derive(Clone)]
pub(super) struct Member {
    /// To the scalar or vector.
    pub steps: SmallVec<[Step; 4]>,
    pub scalar: Scalar,
    pub length: u32,
    pub component: u32,
}

/// Whether `a | b` is `a + b`, because `b` is a constant below the lowest bit that `a` can have.
pub(super) fn is_sum(module: &Module, a: Value, b: Value) -> bool {
    module.bits(b).is_some_and(|low| Offset::parts(module, a, DEPTH).has_room_for(low as u32))
}

impl Offset {
    pub fn of(module: &Module, value: Value, unit: u32) -> Self {
        let mut offset = Self::parts(module, value, DEPTH);
        // A constant offset is never negative.
        let constant = offset.constant as u32;
        offset.constant =
            if offset.is_fixed() { constant.into() } else { (constant as i32).into() };
        offset.constant *= i64::from(unit);
        offset.terms.iter_mut().for_each(|term| term.factor *= i64::from(unit));
        Self { unit, ..offset }
    }

    fn parts(module: &Module, value: Value, depth: u32) -> Self {
        let whole = |shift: u32| {
            let terms = [Term { value, shift, factor: 1 << shift }].into_iter().collect();
            Self { terms, ..Self::default() }
        };
        let (binary, a, b) =
            match module.instruction(value).map(|it| (&it.operation, &it.operands[..])) {
                Some((&Operation::Binary(binary), &[a, b])) if depth > 0 => (binary, a, b),
                None if !module.is_parameter(value) => {
                    return Self {
                        constant: module.bits(value).unwrap_or(0) as i32 as i64,
                        ..Self::default()
                    };
                }
                _ => return whole(0),
            };
        let part = |value| Self::parts(module, value, depth - 1);
        match (binary, module.bits(b).map(|bits| bits as u32)) {
            (Binary::Add, _) => part(a).plus(part(b)),
            (Binary::Sub, _) => part(a).plus(part(b).times(u32::MAX)),
            (Binary::Mul, Some(factor)) => part(a).times(factor),
            (Binary::ShiftLeft, Some(shift @ ..32)) => part(a).times(1 << shift),
            // LLVM turns a sum into `or` where no bit carries.
            (Binary::Or, Some(low))
                if let left = part(a)
                    && left.has_room_for(low) =>
            {
                left.plus(part(b))
            }
            (Binary::And, Some(mask @ 1..)) => {
                whole(mask.trailing_zeros().max(part(a).zero_bits()).min(30))
            }
            _ => whole(0),
        }
    }

    fn plus(mut self, other: Self) -> Self {
        self.constant = (self.constant + other.constant) as i32 as i64;
        self.terms.extend(other.terms);
        self
    }

    fn times(mut self, factor: u32) -> Self {
        let scaled = |number: i64| i64::from((number as i32).wrapping_mul(factor as i32));
        self.constant = scaled(self.constant);
        self.terms.iter_mut().for_each(|term| term.factor = scaled(term.factor));
        self.terms.retain(|term| term.factor != 0);
        self
    }

    fn zero_bits(&self) -> u32 {
        self.terms.iter().fold(self.constant, |bits, term| bits | term.factor).trailing_zeros()
    }

    fn has_room_for(&self, low: u32) -> bool {
        low >> self.zero_bits().min(31) == 0
    }

    pub fn is_fixed(&self) -> bool {
        self.terms.is_empty()
    }

    /// Every step that the offset can take is a multiple of this.
    fn period(&self) -> u64 {
        self.terms.iter().fold(0, |period, term| gcd(period, term.factor.unsigned_abs()))
    }

    /// Whether LLVM may have merged accesses to several members into one, whose offset is a choice.
    pub fn may_be_merged(&self, module: &Module) -> bool {
        self.terms.iter().any(|term| {
            let operation = module.instruction(term.value).map(|it| &it.operation);
            matches!(operation, Some(Operation::Phi(_) | Operation::Select))
                && !is_counter(module, term.value)
        })
    }

    /// The offsets that it can have, as far as masks and the like show.
    fn range(&self, module: &Module) -> Range<i64> {
        let bounded =
            self.terms.iter().try_fold((self.constant, self.constant), |(least, most), term| {
                let reach = term
                    .factor
                    .checked_mul((greatest(module, term.value)? >> term.shift).into())?;
                Some((least.checked_add(reach.min(0))?, most.checked_add(reach.max(0))?))
            });
        let in_32_bits =
            |&(least, most): &(i64, i64)| least >= i32::MIN.into() && most <= i32::MAX.into();
        bounded.filter(in_32_bits).map_or(0..i64::MAX, |(least, most)| least..most + 1)
    }

    /// The numbers of this size that the offset can be that of. Of the arrays, only those that start
    /// in `indexed` count. It stops looking after `limit`.
    pub fn members(
        &self,
        module: &Module,
        root: &Stored,
        (size, limit): (u32, usize),
        indexed: Option<&[Range<u32>]>,
    ) -> Vec<Member> {
        let (range, steps, found) = (self.range(module), SmallVec::new(), Vec::new());
        let mut search = Search { size, limit, indexed, range, steps, found };
        search.visit(root, 0, self.constant, self.period());
        search.found
    }
}

/// Whether it is a phi to which each turn of a loop adds a constant.
fn is_counter(module: &Module, value: Value) -> bool {
    let mut incoming = module.instruction(value).into_iter().flat_map(|phi| &phi.operands);
    incoming.any(|&next| {
        module.instruction(next).is_some_and(|it| {
            it.operation == Operation::Binary(Binary::Add) && it.operands.first() == Some(&value)
        })
    })
}

fn greatest(module: &Module, value: Value) -> Option<u32> {
    let instruction = module.instruction(value)?;
    let bits = |index: usize| module.bits(*instruction.operands.get(index)?).map(|it| it as u32);
    match instruction.operation {
        Operation::Binary(Binary::And) => bits(1),
        Operation::Binary(Binary::UnsignedRem) => bits(1)?.checked_sub(1),
        Operation::Binary(Binary::ShiftRight) => u32::MAX.checked_shr(bits(1)?),
        Operation::Cast(Cast::ZeroExtend) => {
            Some(module.mask(module.type_of(instruction.operands[0])) as u32)
        }
        Operation::Select => Some(bits(1)?.max(bits(2)?)),
        _ => None,
    }
}

struct Search<'a> {
    size: u32,
    limit: usize,
    indexed: Option<&'a [Range<u32>]>,
    range: Range<i64>,
    steps: SmallVec<[Step; 4]>,
    found: Vec<Member>,
}

impl Search<'_> {
    /// `stored` lies at `start` in the array element or block that holds it. From there, the offset
    /// is `offset` plus any multiple of `period`.
    fn visit(&mut self, stored: &Stored, start: u32, offset: i64, period: u64) {
        let (inside, size) = (offset - i64::from(start), i64::from(stored.size));
        if self.found.len() > self.limit || period == 0 && !(0..size).contains(&inside) {
            return;
        }
        let is_outermost =
            period > 0 && self.steps.iter().all(|step| matches!(step, Step::Fixed(_)));
        let is_reached =
            self.range.start < i64::from(start) + size && i64::from(start) < self.range.end;
        match &stored.shape {
            // A structured buffer's vector can be indexed too. No path leads to a component that is
            // chosen at run time, so all of them count, and the access goes by words.
            &Shape::Numbers(scalar, length) if is_outermost => {
                if scalar.size() == self.size
                    && self.indexed.is_none()
                    && is_reached
                    && period < size as u64
                {
                    let member =
                        |component| Member { steps: self.steps.clone(), scalar, length, component };
                    self.found.extend(Vec::from_iter((0..length.max(2)).map(member)));
                }
            }
            &Shape::Numbers(scalar, length) if scalar.size() == self.size => {
                let is_at = |&component: &u32| {
                    let distance = (inside - i64::from(component * self.size)).unsigned_abs();
                    distance.is_multiple_of(period)
                };
                let member =
                    |component| Member { steps: self.steps.clone(), scalar, length, component };
                self.found.extend(Vec::from_iter((0..length).filter(is_at).map(member)));
            }
            Shape::Numbers(..) => {}
            Shape::Struct(members) => {
                let after =
                    members.partition_point(|&(at, _)| period > 0 || i64::from(at) <= inside);
                // The member before may end in padding that this one lies in, but none before that can.
                let first = if period > 0 { 0 } else { after.saturating_sub(1) };
                for (index, (at, member)) in (0..).zip(members).take(after).skip(first) {
                    self.enter(
                        Step::Fixed(index),
                        member,
                        (start.saturating_add(*at), offset, period),
                    );
                }
            }
            &Shape::Array { ref element, length, stride } => {
                let within = inside.rem_euclid(stride.into());
                if period == 0 {
                    let index = (inside / i64::from(stride)) as u32;
                    return self.enter(Step::Fixed(index), element, (0, within, 0));
                }
                let is_listed =
                    self.indexed.is_none_or(|all| all.iter().any(|it| it.contains(&start)));
                if !is_outermost || is_listed && is_reached {
                    let left = if period.is_multiple_of(stride.into()) {
                        0
                    } else {
                        gcd(period, stride.into())
                    };
                    self.enter(Step::Indexed { start, stride, length }, element, (0, within, left));
                }
            }
        }
    }

    fn enter(&mut self, step: Step, stored: &Stored, (start, offset, period): (u32, i64, u64)) {
        self.steps.push(step);
        self.visit(stored, start, offset, period);
        self.steps.pop();
    }
}

impl Member {
    /// Whether the offset alone says whether this member is meant: whether its one index is in range.
    pub fn is_testable(&self, offset: &Offset) -> bool {
        let mut indexed = self.steps.iter().filter(|step| matches!(step, Step::Indexed { .. }));
        matches!(indexed.next(), Some(&Step::Indexed { stride, .. }) if offset.period().is_multiple_of(stride.into()))
    }
}

impl Translator<'_> {
    /// The indices along `steps`. With `checks`, the first run-time one is kept in range, and the
    /// second result says whether it was.
    pub(super) fn path(
        &mut self,
        offset: &Offset,
        steps: &[Step],
        checks: bool,
    ) -> Result<(Vec<Id>, Option<Id>)> {
        let (mut path, mut is_inside) = (Vec::new(), None);
        // What is left of the offset inside the last array, once that is known only at run time.
        let mut rest = None;
        for &step in steps {
            let Step::Indexed { start, stride, length } = step else {
                path.extend(if let Step::Fixed(index) = step {
                    Some(self.uint(index))
                } else {
                    None
                });
                continue;
            };
            let inside = offset.constant - i64::from(start);
            let mut index = match rest {
                None if offset.period().is_multiple_of(stride.into()) => {
                    let index = self.sum(offset, stride, inside.div_euclid(stride.into()))?;
                    // LLVM drops a mask of the bits that its own multiplication would shift out.
                    let lost = (stride / offset.unit).max(1).trailing_zeros();
                    self.with_constant(Op::BitwiseAnd, index, u32::MAX >> lost)
                }
                _ => {
                    let bytes = match rest {
                        Some(rest) => self.with_constant(Op::IAdd, rest, start.wrapping_neg()),
                        None => self.sum(offset, 1, inside)?,
                    };
                    rest = Some(self.with_constant(Op::UMod, bytes, stride));
                    self.with_constant(Op::UDiv, bytes, stride)
                }
            };
            if checks {
                let (test, zero) = (self.with_constant(Op::ULessThan, index, length), self.uint(0));
                (index, is_inside) =
                    (self.op(Op::Select, Scalar::U32, &[test, index, zero]), Some(test));
            }
            path.push(index);
        }
        Ok((path, is_inside))
    }

    /// The offset's terms, each divided by `divisor`, plus `constant`.
    fn sum(&mut self, offset: &Offset, divisor: u32, constant: i64) -> Result<Id> {
        let mut sum = None;
        for term in &offset.terms {
            let number = self.index(term.value)?;
            let number = self.with_constant(Op::ShiftRightLogical, number, term.shift);
            let scaled =
                self.with_constant(Op::IMul, number, (term.factor / i64::from(divisor)) as u32);
            sum = Some(sum.map_or(scaled, |sum| self.op(Op::IAdd, Scalar::U32, &[sum, scaled])));
        }
        let sum = sum.unwrap_or_else(|| self.uint(0));
        Ok(self.with_constant(Op::IAdd, sum, constant as u32))
    }
}
