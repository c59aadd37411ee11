//! Leaves helper lanes out of a pixel shader's wave operations, as Direct3D does. On Vulkan and
//! Metal they may take part.
//!
//! ```text
//! WaveActiveSum(x)       ->  sum(counts ? x : 0)
//! WaveReadLaneFirst(x)   ->  shuffle(x, the lowest lane that counts)
//! ```
//!
//! Where only helpers are active, they count. Otherwise a loop that takes one lane's value at a time
//! would never end for them.

use bake_interface::Scalar;
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{BuiltIn, Capability, Decoration, Op, Scope};

use crate::diagnostic::Result;
use crate::spirv::{Code, HasId, Id, Inst, Missing, Shape, Spirv, TypeId, ids, literal, rewrite};

pub fn run(spirv: &mut Spirv) -> Result<()> {
    if !spirv.body().any(Inst::is_wave) {
        return Ok(());
    }
    rewrite(spirv, |code, mut inst| {
        let last = inst.operands.len().saturating_sub(1);
        match inst.op() {
            Op::GroupNonUniformElect => {
                let (first, boolean) = (first_lane(code), code.spirv.bool_type());
                let uint = code.spirv.uint_type();
                let own = builtin(code, BuiltIn::SubgroupLocalInvocationId, uint)?;
                code.value(Op::IEqual, boolean, ids([own, first]));
            }
            Op::GroupNonUniformBroadcastFirst => _ = first_value(code, inst.id_at(last)?)?,
            Op::GroupNonUniformAllEqual => {
                let first = first_value(code, inst.id_at(last)?)?;
                inst.operands[last] = counted(code, inst.id_at(last)?, first)?.into();
                return Ok(Some(inst));
            }
            _ => {
                if let Some(identity) = identity(code, &inst)? {
                    inst.operands[last] = counted(code, inst.id_at(last)?, identity)?.into();
                }
                return Ok(Some(inst));
            }
        }
        code.define_last_as(inst.id()?);
        Ok(None)
    })
}

fn builtin(code: &mut Code, builtin: BuiltIn, ty: TypeId) -> Result<Id, Missing> {
    let variable = code.spirv.builtin_input(builtin, ty);
    match builtin {
        BuiltIn::HelperInvocation if code.spirv.version() < (1, 6) => {}
        BuiltIn::HelperInvocation => code.spirv.decorate(variable, Decoration::Volatile, &[]),
        _ => code.spirv.decorate(variable, Decoration::Flat, &[]),
    }
    Ok(code.load(code.spirv.content_type(variable)?, variable))
}

fn group(code: &mut Code, capability: Capability, op: Op, ty: TypeId, operands: &[Id]) -> Id {
    code.spirv.require(capability);
    let scope = code.spirv.uint(Scope::Subgroup as u32);
    code.value(op, ty, ids([&[scope], operands].concat()))
}

/// Whether this lane takes part.
fn counts(code: &mut Code) -> Id {
    let boolean = code.spirv.bool_type();
    // The built-in may miss a lane that `discard` has made a helper.
    let is_helper = match code.spirv.has_capability(Capability::DemoteToHelperInvocation) {
        true => None,
        false => builtin(code, BuiltIn::HelperInvocation, boolean).ok(),
    };
    let is_helper =
        is_helper.unwrap_or_else(|| code.value(Op::IsHelperInvocationEXT, boolean, Vec::new()));
    let are_all =
        group(code, Capability::GroupNonUniformVote, Op::GroupNonUniformAll, boolean, &[is_helper]);
    code.value(Op::LogicalEqual, boolean, ids([is_helper, are_all]))
}

fn first_lane(code: &mut Code) -> Id {
    let (counts, uint, ballots) =
        (counts(code), code.spirv.uint_type(), Capability::GroupNonUniformBallot);
    let mask = code.spirv.vector_type(uint, 4);
    let lanes = group(code, ballots, Op::GroupNonUniformBallot, mask, &[counts]);
    group(code, ballots, Op::GroupNonUniformBallotFindLSB, uint, &[lanes])
}

fn first_value(code: &mut Code, value: Id) -> Result<Id> {
    let (lane, ty) = (first_lane(code), code.type_of(value)?);
    Ok(group(
        code,
        Capability::GroupNonUniformShuffle,
        Op::GroupNonUniformShuffle,
        ty,
        &[value, lane],
    ))
}

/// `value` in a lane that takes part, and `other` in the rest.
fn counted(code: &mut Code, value: Id, other: Id) -> Result<Id> {
    let (mut counts, ty) = (counts(code), code.type_of(value)?);
    if let Shape::Vector { length, .. } = code.spirv.shape(ty) {
        let boolean = code.spirv.bool_type();
        let booleans = code.spirv.vector_type(boolean, length);
        counts = code.value(Op::CompositeConstruct, booleans, ids(vec![counts; length as usize]));
    }
    Ok(code.value(Op::Select, ty, ids([counts, value, other])))
}

/// The operand that leaves the result of a vote, ballot, reduction or scan as it is.
fn identity(code: &mut Code, inst: &Instruction) -> Result<Option<Id>> {
    use Op::*;
    // For numbers of 16, 32 and 64 bits.
    let bits: [u64; 3] = match inst.op() {
        GroupNonUniformAny
        | GroupNonUniformBallot
        | GroupNonUniformLogicalOr
        | GroupNonUniformLogicalXor => [0; 3],
        GroupNonUniformIAdd
        | GroupNonUniformUMax
        | GroupNonUniformBitwiseOr
        | GroupNonUniformBitwiseXor => [0; 3],
        GroupNonUniformAll | GroupNonUniformLogicalAnd | GroupNonUniformIMul => [1; 3],
        GroupNonUniformUMin | GroupNonUniformBitwiseAnd => [0xffff, u32::MAX.into(), u64::MAX],
        GroupNonUniformSMin => [0x7fff, i32::MAX as u64, i64::MAX as u64],
        GroupNonUniformSMax | GroupNonUniformFAdd => [1 << 15, 1 << 31, 1 << 63],
        GroupNonUniformFMul => [0x3c00, 1.0_f32.to_bits().into(), 1.0_f64.to_bits()],
        GroupNonUniformFMin => [0x7c00, f32::INFINITY.to_bits().into(), f64::INFINITY.to_bits()],
        GroupNonUniformFMax => {
            [0xfc00, f32::NEG_INFINITY.to_bits().into(), f64::NEG_INFINITY.to_bits()]
        }
        _ => return Ok(None),
    };
    let ty = code.type_of(inst.id_at(inst.operands.len() - 1))?;
    let (element, length) = code.spirv.shape(ty).elements().unwrap_or((ty, None));
    let number = match code.spirv.scalar_of(ty).ok_or(Missing("a number"))? {
        Scalar::Bool => code.spirv.boolean(bits[0] != 0),
        Scalar::I16 => code.spirv.constant(element, bits[0] as i16 as u32),
        scalar => {
            let operand = match scalar.size() {
                8 => Operand::LiteralBit64(bits[2]),
                size => literal(bits[usize::from(size == 4)] as u32),
            };
            code.spirv.intern_constant(Constant, element, vec![operand])
        }
    };
    Ok(Some(length.map_or(number, |it| {
        code.spirv.intern_constant(ConstantComposite, ty, ids(vec![number; it as usize]))
    })))
}
