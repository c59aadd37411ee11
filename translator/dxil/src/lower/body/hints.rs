//! What the source says about precision, branches and loops without changing its results.

use rspirv::spirv::{GlslStd450Op as Glsl, LoopControl, SelectionControl};

use crate::llvm::{BranchHint, LoopHint};
use crate::lower::prelude::*;

/// Whether an instruction is `mediump` arithmetic, whose formula needs no bit of a 32-bit float.
pub fn is_relaxed(spirv: &Spirv, inst: &Instruction) -> bool {
    use Glsl::*;
    let is_arithmetic = match inst.op() {
        Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FNegate | Op::Dot => true,
        Op::VectorTimesScalar | Op::MatrixTimesScalar | Op::OuterProduct => true,
        Op::VectorTimesMatrix | Op::MatrixTimesVector | Op::MatrixTimesMatrix => true,
        // Lengths and powers stay wide, since their squares and logarithms leave a half's range
        // where their results do not.
        Op::ExtInst => matches!(
            inst.literal_at(1).ok().and_then(Glsl::from_u32),
            Some(FAbs | FMin | FMax | FClamp | NMin | NMax | NClamp | FMix | Fma | Cross | Reflect)
                | Some(Floor | Ceil | Trunc | RoundEven | Fract | Sin | Cos | Tan)
                | Some(Sqrt | InverseSqrt | Exp2 | Log2)
        ),
        _ => false,
    };
    is_arithmetic && spirv.has(inst.id(), Decoration::RelaxedPrecision)
}

pub fn loop_hint(merge: &Instruction) -> Option<LoopHint> {
    match *merge.operands.get(2)? {
        Operand::LoopControl(it) if it.contains(LoopControl::UNROLL) => Some(LoopHint::Unroll),
        Operand::LoopControl(it) if it.contains(LoopControl::DONT_UNROLL) => Some(LoopHint::Keep),
        _ => None,
    }
}

pub fn branch_hint(merge: &Instruction) -> Option<BranchHint> {
    match *merge.operands.get(1)? {
        Operand::SelectionControl(SelectionControl::FLATTEN) => Some(BranchHint::Flatten),
        Operand::SelectionControl(SelectionControl::DONT_FLATTEN) => Some(BranchHint::Keep),
        _ => None,
    }
}
