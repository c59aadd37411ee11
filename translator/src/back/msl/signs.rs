//! In SPIR-V the opcode decides whether an operation is signed, and in MSL the operands' type does.
//! Sums and products wrap around, which C++ promises only for unsigned ones, and `OpSMod` is signed.
//!
//! ```text
//! int c = a * b + 1;   ->   int c = int(uint(a) * uint(b) + 1u);
//! ```

use bake_interface::Scalar;
use hashbrown::HashMap;
use rspirv::dr::Instruction;
use rspirv::spirv::Op;

use crate::diagnostic::Result;
use crate::spirv::{Code, HasId, Id, Inst, Shape, Spirv, TypeId, ids, literal, rewrite};

pub fn run(spirv: &mut Spirv) -> Result<()> {
    // The result that each cast one came from, so that a chain of operations is cast only at its ends.
    let mut uncast = HashMap::<Id, Id>::new();
    rewrite(spirv, |code, inst| {
        let bytes = |code: &Code| code.spirv.scalar_of(inst.ty()).map_or(0, Scalar::size);
        let is_signed = match inst.op() {
            Op::SMod => true,
            Op::SMulExtended | Op::SDot | Op::SUDot => return products(code, inst),
            // C++ widens small integers to `int`, which holds any product of two signed ones.
            Op::IMul if bytes(code) == 2 => true,
            Op::IAdd | Op::ISub | Op::IMul | Op::SNegate if bytes(code) >= 4 => false,
            _ => return Ok(Some(inst)),
        };
        let (id, result) = (inst.id()?, inst.ty()?);
        let ty = with_sign(code.spirv, result, is_signed);
        if result == ty
            && inst.op() != Op::SNegate
            && inst.ids().all(|it| code.type_of(it) == Ok(ty))
        {
            return Ok(Some(inst));
        }
        let operands = inst.ids().map(|it| uncast.get(&it).copied().unwrap_or(it));
        let mut operands = Vec::from_iter(operands.map(|it| cast(code, it, ty)));
        let mut op = inst.op();
        if op == Op::SNegate {
            op = Op::ISub;
            operands.insert(0, code.spirv.intern_constant(Op::ConstantNull, ty, Vec::new()));
        }
        let value = code.value(op, ty, ids(operands));
        if cast(code, value, result) != value {
            uncast.insert(id, value);
        }
        code.define_last_as(id);
        Ok(None)
    })?;
    let used = spirv.used();
    rewrite(spirv, |_, inst| {
        let is_idle = inst.id().is_ok_and(|id| uncast.contains_key(&id) && !used.contains(&id));
        Ok((!is_idle).then_some(inst))
    })
}

/// Unsigned products have the same low bits. The high word of a signed one is less by each factor
/// whose partner is negative.
fn products(code: &mut Code, inst: Instruction) -> Result<Option<Instruction>> {
    let (factors, result) = ([inst.id_at(0)?, inst.id_at(1)?], inst.ty()?);
    let given = code.type_of(factors[0])?;
    let bits = |code: &Code, ty| 8 * code.spirv.scalar_of(ty).map_or(0, Scalar::size);
    if inst.op() != Op::SMulExtended {
        // Packed bytes, and narrower numbers, have room for their products.
        if inst.operands.len() > 2 || bits(code, given) != bits(code, result) {
            return Ok(Some(inst));
        }
        let [vector, scalar] = [given, result].map(|ty| with_sign(code.spirv, ty, false));
        let factors = factors.map(|it| cast(code, it, vector));
        let sum = code.value(Op::UDot, scalar, ids(factors));
        cast(code, sum, result);
    } else {
        let unsigned = with_sign(code.spirv, given, false);
        let pair = code.spirv.find_or_add_type(Op::TypeStruct, ids([unsigned; 2]));
        let [a, b] = factors.map(|it| cast(code, it, unsigned));
        let product = code.value(Op::UMulExtended, pair, ids([a, b]));
        let [low, mut high] = [0, 1].map(|index| code.extract(unsigned, product, index));
        let words = with_sign(code.spirv, given, true);
        let last_bit = code.spirv.splat(unsigned, bits(code, given) - 1);
        for (factor, partner) in [(a, b), (b, a)] {
            let partner = cast(code, partner, words);
            let sign = code.value(Op::ShiftRightArithmetic, unsigned, ids([partner, last_bit]));
            let excess = code.value(Op::BitwiseAnd, unsigned, ids([factor, sign]));
            high = code.value(Op::ISub, unsigned, ids([high, excess]));
        }
        let halves = [low, high].map(|it| cast(code, it, given));
        code.value(Op::CompositeConstruct, result, ids(halves));
    }
    code.define_last_as(inst.id()?);
    Ok(None)
}

pub fn cast(code: &mut Code, value: Id, ty: TypeId) -> Id {
    match code.spirv.fixed_value(value) {
        _ if code.type_of(value) == Ok(ty) => value,
        Some(bits) if code.spirv.shape(ty) == Shape::Scalar(Scalar::U32) => {
            code.spirv.uint(bits as u32)
        }
        _ => code.value(Op::Bitcast, ty, ids([value])),
    }
}

pub fn with_sign(spirv: &mut Spirv, ty: TypeId, is_signed: bool) -> TypeId {
    let bits = 8 * spirv.scalar_of(ty).unwrap_or_default().size();
    let scalar = spirv.intern_type(Op::TypeInt, vec![literal(bits), literal(is_signed.into())]);
    match spirv.shape(ty) {
        Shape::Vector { length, .. } => spirv.vector_type(scalar, length),
        _ => scalar,
    }
}
