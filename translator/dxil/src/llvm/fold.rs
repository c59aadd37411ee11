//! Constant folding and algebra on one instruction.
//!
//! Some of this is needed, not just nice: the validator rejects a division by a constant zero, the
//! arcsine of a constant above one, and a constant index outside its array.

use std::cmp::Ordering;

use super::intrinsic::Intrinsic;
use super::ir::{
    Binary, Cast, Constant, Definition, Instruction, Module, Operation, Predicate, Value,
};
use super::types::Type;

/// Gives an existing value or constant that equals `instruction`, or else may simplify it in place.
pub fn fold(module: &mut Module, ty: Type, instruction: &mut Instruction) -> Option<Value> {
    let precise = instruction.precise;
    match (instruction.operation, &instruction.operands[..]) {
        (Operation::Binary(operator), &[mut left, mut right]) => {
            use Binary::{Add, And, Mul, Or, Xor};
            let commutes = matches!(operator, Add | Mul | And | Or | Xor);
            let rank = |value| (module.bits(value).is_some(), value);
            if commutes && rank(left) > rank(right) {
                (left, right) = (right, left);
                instruction.operands.swap(0, 1);
            }
            if ty.is_float() {
                float_binary(module, ty, operator, [left, right], precise)
            } else {
                int_binary(module, ty, operator, [left, right])
                    .or_else(|| regroup(module, ty, operator, instruction))
            }
        }
        (Operation::Cast(kind), &[value]) => cast(module, ty, kind, value),
        (Operation::Compare(predicate), &[left, right]) => compare(module, predicate, left, right),
        (Operation::Select, &[condition, then, otherwise]) => {
            match (module.bits(condition), module.bits(then), module.bits(otherwise)) {
                (Some(truth), ..) => Some(if truth == 1 { then } else { otherwise }),
                (_, Some(1), Some(0)) if ty == Type::I1 => Some(condition),
                _ => (then == otherwise).then_some(then),
            }
        }
        (Operation::Element, &[array, index]) => {
            let length = module.types.array_behind(module.type_of(array)).1;
            let index = if length == 1 { 0 } else { module.bits(index)? };
            let index = module.int((index as u32).min(length.saturating_sub(1)));
            instruction.operands[1] = index;
            let zero = module.int(0);
            matches!(module.definition(array), Definition::Global(_))
                .then(|| module.constant(ty, Constant::Element([array, zero, index])))
        }
        // The validator takes only a constant address for a constant index into an unsized array.
        (Operation::Member { .. }, &[array, index]) => {
            let is_global = matches!(module.definition(array), Definition::Global(_));
            let (element, length) = module.types.array_behind(module.type_of(array));
            let index = module.bits(index).filter(|_| is_global && element != Type::VOID)?;
            let [zero, index] =
                [0, (index as u32).min(length.wrapping_sub(1))].map(|it| module.int(it));
            Some(module.constant(ty, Constant::Element([array, zero, index])))
        }
        (Operation::Call(function, _), arguments) => call(module, ty, function, arguments, precise),
        _ => None,
    }
}

fn float_binary(
    module: &mut Module,
    ty: Type,
    operator: Binary,
    [left, right]: [Value; 2],
    precise: bool,
) -> Option<Value> {
    let b = module.number(right)?;
    if let Some(a) = module.number(left) {
        let result = match operator {
            Binary::Add => a + b,
            Binary::Sub => a - b,
            Binary::Mul => a * b,
            _ => a / b,
        };
        return Some(module.float(ty, result));
    }
    match operator {
        _ if precise => None,
        Binary::Mul | Binary::Div if b == 1.0 => Some(left),
        Binary::Add | Binary::Sub if b == 0.0 => Some(left),
        Binary::Mul if b == 0.0 => Some(right),
        _ => None,
    }
}

fn int_binary(
    module: &mut Module,
    ty: Type,
    operator: Binary,
    [left, right]: [Value; 2],
) -> Option<Value> {
    use Binary::*;
    if left == right && matches!(operator, And | Or) {
        return Some(left);
    }
    let b = module.bits(right)?;
    if b == 0 && matches!(operator, Div | UnsignedDiv | SignedRem | UnsignedRem) {
        return Some(module.scalar(ty, u64::MAX));
    }
    let Some(a) = module.bits(left) else {
        return match (operator, b) {
            (Add | Sub | Or | Xor | ShiftLeft | ShiftRight | SignedShiftRight, 0) => Some(left),
            (Mul | Div | UnsignedDiv, 1) => Some(left),
            (Mul | And, 0) => Some(right),
            (And, _) if b == ty.mask() => Some(left),
            (Or, _) if b == ty.mask() => Some(right),
            _ => None,
        };
    };
    let (signed_a, signed_b) = (module.signed(left)?, module.signed(right)?);
    let shift = b % u64::from(ty.bits());
    let result = match operator {
        Add => a.wrapping_add(b),
        Sub => a.wrapping_sub(b),
        Mul => a.wrapping_mul(b),
        UnsignedDiv => a / b,
        Div => signed_a.wrapping_div(signed_b) as u64,
        UnsignedRem => a % b,
        SignedRem => signed_a.wrapping_rem(signed_b) as u64,
        ShiftLeft => a << shift,
        ShiftRight => a >> shift,
        SignedShiftRight => (signed_a >> shift) as u64,
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
    };
    Some(module.scalar(ty, result))
}

/// Joins the constants of chains such as `(x + 1) + 2`, and turns powers of two into shifts.
fn regroup(
    module: &mut Module,
    ty: Type,
    operator: Binary,
    instruction: &mut Instruction,
) -> Option<Value> {
    use Binary::*;
    let left = instruction.operands[0];
    let b = module.bits(instruction.operands[1])?;
    let inner = module.instruction(left).and_then(|inner| match inner.operation {
        Operation::Binary(first) => {
            Some((first, module.resolve(inner.operands[0]), module.bits(inner.operands[1])?))
        }
        _ => None,
    });
    let width = u64::from(ty.bits());
    let (operator, left, right) = match (inner, operator) {
        (_, Sub) => (Add, left, b.wrapping_neg()),
        (_, Mul) if b.is_power_of_two() => (ShiftLeft, left, b.ilog2().into()),
        (_, UnsignedDiv) if b.is_power_of_two() => (ShiftRight, left, b.ilog2().into()),
        (_, UnsignedRem) if b.is_power_of_two() => (And, left, b - 1),
        (_, ShiftLeft | ShiftRight | SignedShiftRight) if b >= width => (operator, left, b % width),
        (Some((Add, x, a)), Add) => (Add, x, a.wrapping_add(b)),
        (Some((And, x, a)), And) => (And, x, a & b),
        (Some((Xor, x, a)), Xor) => (Xor, x, a ^ b),
        (Some((ShiftLeft, x, a)), ShiftLeft) if a < width - b => (ShiftLeft, x, a + b),
        (Some((ShiftRight, x, a)), ShiftLeft) if a == b => (And, x, u64::MAX << b),
        (Some((ShiftLeft, _, a)), And)
            if a < width && b | ty.mask() >> (width - a) == ty.mask() =>
        {
            return Some(left);
        }
        _ => return None,
    };
    instruction.operation = Operation::Binary(operator);
    instruction.operands.copy_from_slice(&[left, module.scalar(ty, right)]);
    fold(module, ty, instruction)
}

fn cast(module: &mut Module, ty: Type, kind: Cast, value: Value) -> Option<Value> {
    let Some(bits) = module.bits(value) else {
        let inner = module.instruction(value)?;
        let undone = matches!(
            (inner.operation, kind),
            (Operation::Cast(Cast::Bits), Cast::Bits)
                | (Operation::Cast(Cast::ZeroExtend | Cast::SignExtend), Cast::Truncate)
                | (Operation::Cast(Cast::FloatExtend), Cast::FloatTruncate)
        );
        let original = module.resolve(*inner.operands.first()?);
        return (undone && module.type_of(original) == ty).then_some(original);
    };
    let (signed, number) = (module.signed(value)?, module.number(value));
    Some(match kind {
        Cast::Truncate | Cast::ZeroExtend | Cast::Bits => module.scalar(ty, bits),
        Cast::SignExtend => module.scalar(ty, signed as u64),
        Cast::FloatToUnsigned => module.scalar(ty, (number? as u64).min(ty.mask())),
        Cast::FloatToSigned => {
            let most = (ty.mask() >> 1) as i64;
            module.scalar(ty, (number? as i64).clamp(-most - 1, most) as u64)
        }
        // Going through a double would round a large integer twice.
        Cast::UnsignedToFloat if ty == Type::F32 => module.float(ty, (bits as f32).into()),
        Cast::SignedToFloat if ty == Type::F32 => module.float(ty, (signed as f32).into()),
        Cast::UnsignedToFloat => module.float(ty, bits as f64),
        Cast::SignedToFloat => module.float(ty, signed as f64),
        Cast::FloatTruncate | Cast::FloatExtend => module.float(ty, number?),
    })
}

fn compare(module: &mut Module, predicate: Predicate, left: Value, right: Value) -> Option<Value> {
    use Predicate::*;
    let b = module.bits(right)?;
    let Some(a) = module.bits(left) else {
        let inner = module.instruction(left)?;
        let truth = module.resolve(*inner.operands.first()?);
        let is_that_truth = match inner.operation {
            Operation::Cast(Cast::ZeroExtend) => module.type_of(truth) == Type::I1,
            Operation::Select => {
                [1, 2].map(|at| module.bits(inner.operands[at])) == [Some(1), Some(0)]
            }
            _ => false,
        };
        return (is_that_truth && matches!((predicate, b), (Ne, 0) | (Eq, 1))).then_some(truth);
    };
    let (signed_a, signed_b) = (module.signed(left)?, module.signed(right)?);
    let truth = match predicate {
        Eq => a == b,
        Ne => a != b,
        UnsignedGt => a > b,
        UnsignedGe => a >= b,
        UnsignedLt => a < b,
        UnsignedLe => a <= b,
        SignedGt => signed_a > signed_b,
        SignedGe => signed_a >= signed_b,
        SignedLt => signed_a < signed_b,
        SignedLe => signed_a <= signed_b,
        _ => {
            let outcome = match module.number(left)?.partial_cmp(&module.number(right)?) {
                Some(Ordering::Equal) => 1,
                Some(Ordering::Greater) => 2,
                Some(Ordering::Less) => 4,
                None => 8,
            };
            predicate as u32 & outcome != 0
        }
    };
    Some(module.scalar(Type::I1, truth.into()))
}

fn call(
    module: &mut Module,
    ty: Type,
    intrinsic: Intrinsic,
    arguments: &[Value],
    precise: bool,
) -> Option<Value> {
    use Intrinsic::*;
    let number = |at: usize| module.number(*arguments.get(at)?);
    let bits = |at: usize| module.bits(*arguments.get(at)?);
    let signed = |at: usize| module.signed(*arguments.get(at)?);
    let integer = match intrinsic {
        SignedMax => signed(0)?.max(signed(1)?) as u64,
        SignedMin => signed(0)?.min(signed(1)?) as u64,
        UnsignedMax => bits(0)?.max(bits(1)?),
        UnsignedMin => bits(0)?.min(bits(1)?),
        CountBits => bits(0)?.count_ones().into(),
        MakeDouble => bits(0)? | bits(1)? << 32,
        IsNan => number(0)?.is_nan().into(),
        IsInfinite => number(0)?.is_infinite().into(),
        MultiplyAdd if !precise && (number(0) == Some(0.0) || number(1) == Some(0.0)) => {
            return Some(arguments[2]);
        }
        _ => return evaluate(intrinsic, number).map(|result| module.float(ty, result)),
    };
    Some(module.scalar(ty, integer))
}

/// `libm` gives the same bits on every system, which the standard library does not promise.
fn evaluate(intrinsic: Intrinsic, argument: impl Fn(usize) -> Option<f64>) -> Option<f64> {
    use Intrinsic::*;
    let x = argument(0)?;
    let dot = |n: usize| (0..n).map(|at| Some(argument(at)? * argument(n + at)?)).sum();
    Some(match intrinsic {
        Abs => x.abs(),
        Saturate => libm::fmin(libm::fmax(x, 0.0), 1.0),
        Cos => libm::cos(x),
        Sin => libm::sin(x),
        Tan => libm::tan(x),
        Acos => libm::acos(x),
        Asin => libm::asin(x),
        Atan => libm::atan(x),
        Exp2 => libm::exp2(x),
        Log2 => libm::log2(x),
        Fraction => x - x.floor(),
        Sqrt => x.sqrt(),
        InverseSqrt => 1.0 / x.sqrt(),
        RoundEven => x.round_ties_even(),
        Floor => x.floor(),
        Ceil => x.ceil(),
        Truncate => x.trunc(),
        FloatMax => libm::fmax(x, argument(1)?),
        FloatMin => libm::fmin(x, argument(1)?),
        MultiplyAdd => x * argument(1)? + argument(2)?,
        Dot2 => return dot(2),
        Dot3 => return dot(3),
        Dot4 => return dot(4),
        CoarseDerivativeX | CoarseDerivativeY | FineDerivativeX | FineDerivativeY => 0.0,
        _ => return None,
    })
}

pub fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}
