//! The instructions that need only their operands, and so no state beside the [`Context`].

mod arithmetic;
mod composite;
mod convert;
mod derivative;
mod doubles;
mod extended;
mod integer;
mod matrix;
mod packing;
mod wave;

use self::arithmetic::arithmetic;
use self::composite::{construct, extract_or_insert, swizzle};
pub use self::convert::from_low_bits;
use self::convert::{bitcast, convert};
pub use self::derivative::{derivative, is_helper_lane, require_derivatives};
pub use self::extended::{clamp, extended};
use self::integer::{bit_field, integer_dot, with_overflow};
pub use self::integer::{field, widen};
use self::matrix::linear_algebra;
pub use self::packing::split_float;
pub use self::wave::{wave, wave_built_in};
use super::context::{Context, Item};
use super::prelude::*;

/// Lowers a plain computation, in a function or in an `OpSpecConstantOp`.
pub fn compute(cx: &Context, inst: &Instruction) -> Result<Values> {
    use Op::*;
    match inst.op() {
        CompositeConstruct | CompositeConstructReplicateEXT => construct(cx, inst),
        CompositeExtract | CompositeInsert => extract_or_insert(cx, inst),
        VectorShuffle | VectorExtractDynamic | VectorInsertDynamic => swizzle(cx, inst),
        Dot | Transpose | OuterProduct | MatrixTimesVector | VectorTimesMatrix
        | MatrixTimesMatrix => linear_algebra(cx, inst),
        Bitcast => bitcast(cx, inst),
        ConvertFToU | ConvertFToS | ConvertSToF | ConvertUToF | UConvert | SConvert | FConvert
        | QuantizeToF16 | ConvertUToPtr | ConvertPtrToU => convert(cx, inst),
        IAddCarry | ISubBorrow | UMulExtended | SMulExtended => with_overflow(cx, inst),
        BitFieldInsert | BitFieldSExtract | BitFieldUExtract | BitReverse | BitCount => {
            bit_field(cx, inst)
        }
        SDot | UDot | SUDot => integer_dot(cx, inst),
        _ => arithmetic(cx, inst),
    }
}

/// Declares the module's types and constants. Its variables are set up when they are first used.
pub fn declare_globals(cx: &mut Context) -> Result<()> {
    for inst in &cx.spirv.types_global_values {
        if inst.class.opname.starts_with("Type") {
            cx.declare_type(inst)?;
        } else if inst.ty().is_ok() && !matches!(inst.op(), Op::Variable | Op::ExtInst) {
            cx.define(inst, declare_constant(cx, inst).map_or_else(Item::Refused, Item::Scalars))?;
        }
    }
    Ok(())
}

fn declare_constant(cx: &Context, inst: &Instruction) -> Result<Values> {
    match inst.op() {
        Op::Constant
        | Op::ConstantTrue
        | Op::ConstantFalse
        | Op::SpecConstant
        | Op::SpecConstantTrue
        | Op::SpecConstantFalse => {
            let (ty, bits) = (cx.code_type(inst.ty())?, cx.spirv.value(inst.id()));
            Ok(smallvec![cx.code.scalar(ty, bits.ok_or(Missing("a constant's value"))?)])
        }
        Op::ConstantComposite
        | Op::SpecConstantComposite
        | Op::ConstantCompositeReplicateEXT
        | Op::SpecConstantCompositeReplicateEXT => construct(cx, inst),
        Op::ConstantNull | Op::Undef => cx.zero(inst.ty()),
        Op::SpecConstantOp => {
            let Some(&Operand::LiteralSpecConstantOpInteger(op)) = inst.operands.first() else {
                return refuse(inst);
            };
            let operands = inst.operands[1..].to_vec();
            compute(cx, &Instruction::new(op, inst.result_type, inst.result_id, operands))
        }
        _ => refuse(inst),
    }
}
