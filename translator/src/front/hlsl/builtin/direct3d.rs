//! Gives Direct3D's result to common code for which glslang's SPIR-V defines none.

use bake_interface::Scalar;
use hashbrown::{HashMap, HashSet};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, GlslStd450Op as Glsl, Op, StorageClass};

use crate::diagnostic::Result;
use crate::spirv::{
    HasId, Id, Inst, Lookup, Shape, Spirv, TypeId, definition, ids, literal, rewrite,
};

/// A `static` variable with no initialiser starts as zero.
pub(super) fn zero_statics(spirv: &mut Spirv) -> Result<()> {
    // glslang runs the initialisers at the start of the entry point, before it calls the source's.
    let entry = spirv.entry_function()?;
    let start = spirv.functions.iter().filter(|it| it.id() == Ok(entry)).flat_map(|it| &it.blocks);
    let start = start.take(1).flat_map(|block| &block.instructions);
    let (mut seen, mut initialised) = (HashSet::new(), HashSet::new());
    for inst in start.take_while(|inst| inst.op() != Op::FunctionCall) {
        if inst.op() == Op::Store && !inst.id_at(0).is_in(&seen) {
            initialised.insert(inst.id_at(0)?);
        }
        seen.extend(inst.ids());
    }

    let mut zeros = HashMap::new();
    for variable in Vec::from_iter(spirv.variables_in(StorageClass::Private)) {
        let ty = spirv.content_type(variable)?;
        let has_value = spirv.global(variable).is_some_and(|it| it.id_at(1).is_ok());
        if !has_value && !initialised.contains(&variable) && holds_only_numbers(spirv, ty) {
            spirv.require_arithmetic(ty);
            zeros.insert(variable, definition(Op::ConstantNull, ty, spirv.new_id(), Vec::new()));
        }
    }
    spirv.edit(|module| {
        for mut inst in std::mem::take(&mut module.types_global_values) {
            if let Some(zero) = inst.id().ok().and_then(|id| zeros.remove(&id)) {
                inst.operands.extend(ids(zero.id()));
                module.types_global_values.push(zero);
            }
            module.types_global_values.push(inst);
        }
    });
    Ok(())
}

fn holds_only_numbers(spirv: &Spirv, ty: TypeId) -> bool {
    spirv.with_parts([ty]).into_iter().filter_map(|id| spirv.global(id)).all(|part| {
        !matches!(
            part.op(),
            Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage | Op::TypeRuntimeArray
        )
    })
}

/// A shift uses only the low bits of its count: five for a 32-bit number.
pub(super) fn wrap_shifts(spirv: &mut Spirv) -> Result<()> {
    rewrite(spirv, |code, mut inst| {
        if matches!(
            inst.op(),
            Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic
        ) && let Some(shifted) = code.spirv.scalar_of(inst.ty())
        {
            let (count, most) = (inst.id_at(1)?, 8 * shifted.size() - 1);
            if !is_constant(code.spirv, count, |value| value <= most.into()) {
                let ty = code.type_of(count)?;
                let mask = repeated(code.spirv, ty, most);
                inst.operands[1] = code.value(Op::BitwiseAnd, ty, ids([count, mask])).into();
            }
        }
        Ok(Some(inst))
    })
}

/// Whether `id` is a fixed scalar or vector, and `test` holds for the bits of each component.
fn is_constant(spirv: &Spirv, id: Id, test: impl Fn(u64) -> bool) -> bool {
    let passes = |part| spirv.fixed_value(part).is_some_and(&test);
    match spirv.global(id) {
        Some(vector) if vector.op() == Op::ConstantComposite => vector.ids().all(passes),
        _ => passes(id),
    }
}

/// An integer constant that has `value` in each component.
fn repeated(spirv: &mut Spirv, ty: TypeId, value: u32) -> Id {
    match spirv.shape(ty) {
        Shape::Vector { element, length } => {
            let component = repeated(spirv, element, value);
            spirv.add_global(Op::ConstantComposite, ty, ids((0..length).map(|_| component)))
        }
        Shape::Scalar(Scalar::I64 | Scalar::U64) => {
            spirv.add_global(Op::Constant, ty, vec![Operand::LiteralBit64(value.into())])
        }
        Shape::Scalar(Scalar::I32 | Scalar::U32) => spirv.constant(ty, value),
        _ => {
            spirv.require_arithmetic(ty);
            spirv.add_global(Op::Constant, ty, vec![literal(value)])
        }
    }
}

/// DXC multiplies for `pow(x, 2)`, so a negative `x` has a square.
pub(super) fn multiply_squares(spirv: &mut Spirv) {
    let sets = spirv.instruction_sets("GLSL.std.450");
    let is_square = |inst: &&Instruction| {
        let two = match spirv.scalar_of(inst.ty()) {
            Some(Scalar::F16) => 0x4000,
            _ => 2_f32.to_bits().into(),
        };
        inst.glsl_function(&sets) == Some(Glsl::Pow)
            && inst.id_at(3).is_ok_and(|exponent| is_constant(spirv, exponent, |bits| bits == two))
    };
    let squares: HashSet<Id> = spirv.body().filter(is_square).flat_map(HasId::id).collect();
    for inst in spirv.body_mut().filter(|inst| inst.id().is_in(&squares)) {
        inst.set_op(Op::FMul);
        inst.operands = vec![inst.operands[2].clone(); 2];
    }
}

/// `precise` covers all that a value comes from, but glslang does not follow it through calls or
/// members. So all of a shader that has the keyword is made precise, which is slower at worst.
pub(super) fn make_precise(spirv: &mut Spirv) {
    let is_arithmetic = |inst: &&Instruction| {
        matches!(spirv.scalar_of(inst.ty()), Some(Scalar::F16 | Scalar::F32 | Scalar::F64))
            && matches!(
                inst.op(),
                Op::FNegate
                    | Op::FAdd
                    | Op::FSub
                    | Op::FMul
                    | Op::FDiv
                    | Op::FRem
                    | Op::FMod
                    | Op::Dot
                    | Op::VectorTimesScalar
                    | Op::MatrixTimesScalar
                    | Op::VectorTimesMatrix
                    | Op::MatrixTimesVector
                    | Op::MatrixTimesMatrix
                    | Op::OuterProduct
                    | Op::ExtInst
            )
    };
    for result in Vec::from_iter(spirv.body().filter(is_arithmetic).flat_map(HasId::id)) {
        spirv.decorate(result, Decoration::NoContraction, &[]);
    }
}
