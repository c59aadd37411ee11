//! Mends the instructions that mean something else in SPIR-V than their source does in HLSL.

use bake_interface::Scalar;
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{GlslStd450Op as Glsl, GroupOperation, Op, StorageClass};

use crate::diagnostic::Result;
use crate::spirv::{Id, Inst, Shape, Spirv, TypeId, ids, rewrite};

pub fn mend(spirv: &mut Spirv, is_builtin: bool) -> Result<()> {
    for inst in spirv.body_mut() {
        match inst.op() {
            // A remainder has the sign of the dividend, and a NaN differs from everything.
            Op::FMod => inst.set_op(Op::FRem),
            Op::SMod => inst.set_op(Op::SRem),
            Op::FOrdNotEqual => inst.set_op(Op::FUnordNotEqual),
            // `WavePrefix…` leaves the lane's own value out.
            _ if is_builtin
                && inst.operands.get(1) == Some(&GroupOperation::InclusiveScan.into()) =>
            {
                inst.operands[1] = GroupOperation::ExclusiveScan.into();
            }
            _ => {}
        }
    }

    let sets = spirv.instruction_sets("GLSL.std.450");
    let is_wrong = |spirv: &Spirv, inst: &Instruction| {
        let function = inst.glsl_function(&sets)?;
        let scalar = spirv.scalar_of(inst.ty());
        let is_unsigned = matches!(scalar, Some(Scalar::U16 | Scalar::U32 | Scalar::U64));
        let is_signed = matches!(scalar, Some(Scalar::I16 | Scalar::I32 | Scalar::I64));
        match function {
            Glsl::Frexp | Glsl::FrexpStruct => Some(function),
            Glsl::SAbs if is_unsigned => Some(function),
            Glsl::Fma if is_unsigned || is_signed => Some(function),
            _ => None,
        }
    };
    if !spirv.body().any(|inst| is_wrong(spirv, inst).is_some()) {
        return Ok(());
    }
    rewrite(spirv, |code, mut inst| {
        let (ty, first) = (inst.ty(), inst.id_at(2));
        match is_wrong(code.spirv, &inst) {
            Some(Glsl::SAbs) => {
                inst.set_op(Op::CopyObject);
                inst.operands = ids([first?]);
            }
            Some(Glsl::Fma) => {
                let product = code.value(Op::IMul, ty?, ids([first?, inst.id_at(3)?]));
                inst.set_op(Op::IAdd);
                inst.operands = ids([product, inst.id_at(4)?]);
            }
            // The mantissa has no sign.
            Some(_) => {
                let mut operands = inst.operands[..3].to_vec();
                operands[1] = Operand::LiteralExtInstInteger(Glsl::FAbs as u32);
                let size = code.value(Op::ExtInst, code.type_of(first)?, operands);
                inst.operands[2] = Operand::from(size);
            }
            None => {}
        }
        Ok(Some(inst))
    })
}

/// DXC copies a buffer that has a `float1xN` into a private variable, and forgets to convert its
/// booleans, which a buffer holds as integers.
pub fn convert_copied_booleans(spirv: &mut Spirv) -> Result<()> {
    let is_copy = |variable: Id| {
        matches!(spirv.shape(spirv.innermost(spirv.content_type(variable))), Shape::Struct(_))
    };
    if !spirv.variables_in(StorageClass::Private).any(is_copy) {
        return Ok(());
    }
    rewrite(spirv, |code, mut inst| {
        let holds = |ty: TypeId, scalar| code.spirv.scalar_of(ty) == Some(scalar);
        if inst.op() == Op::Store
            && let Shape::Pointer { pointee, .. } = code.spirv.shape(code.type_of(inst.id_at(0)))
            && let Ok(ty) = code.type_of(inst.id_at(1))
            && holds(pointee, Scalar::Bool)
            && holds(ty, Scalar::U32)
        {
            let zero = code.spirv.add_global(Op::ConstantNull, ty, Vec::new());
            let truth = code.value(Op::INotEqual, pointee, ids([inst.id_at(1)?, zero]));
            inst.operands[1] = Operand::from(truth);
        }
        Ok(Some(inst))
    })
}
