//! Holds booleans and buffer addresses as integers where SPIRV-Cross mishandles them: in arrays, in
//! threadgroup variables and, for booleans, in structures.
//!
//! ```text
//! shared bvec2 flags;  flags.y = b;   ->   shared uvec2 flags;  flags.y = b ? 1 : 0;
//! ```

use bake_interface::Scalar;
use hashbrown::{HashMap, HashSet};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Op, StorageClass};

use super::addresses::long_type;
use super::support::unsupported;
use crate::diagnostic::Result;
use crate::passes::retype::part;
use crate::spirv::{Code, HasId, Id, Inst, Lookup, Shape, Spirv, TypeId, definition, ids, rewrite};

pub fn run(spirv: &mut Spirv) -> Result<()> {
    if !change_declarations(spirv)? {
        return Ok(());
    }
    rewrite(spirv, |code, mut inst| {
        let first = code.type_of(inst.id_at(0));
        let literals = |from| (from..inst.operands.len()).flat_map(|at| inst.literal_at(at));
        match inst.op() {
            _ if inst.is_access_chain() => {
                let (base, indices) = (code.spirv.pointee(first)?, inst.ids().skip(1));
                let pointee =
                    indices.fold(base, |ty, index| part(code.spirv, ty, code.spirv.value(index)));
                if let Shape::Pointer { class, pointee: old } = code.spirv.shape(inst.ty())
                    && old != pointee
                {
                    let (id, ty) = (inst.id()?, code.spirv.pointer_type(class, pointee));
                    code.value(inst.op(), ty, inst.operands);
                    code.define_last_as(id);
                    return Ok(None);
                }
            }
            Op::Load => return read(code, code.spirv.pointee(first)?, inst),
            Op::CompositeExtract => {
                return read(code, inside(code.spirv, first?, literals(1)), inst);
            }
            Op::Store => {
                inst.operands[1] = convert(code, inst.id_at(1)?, code.spirv.pointee(first)?)?.into()
            }
            Op::CompositeInsert => {
                let held = inside(code.spirv, inst.ty()?, literals(2));
                inst.operands[0] = convert(code, inst.id_at(0)?, held)?.into();
            }
            Op::CompositeConstruct
                if matches!(
                    code.spirv.shape(inst.ty()),
                    Shape::Struct(_) | Shape::Array { .. }
                ) =>
            {
                for at in 0..inst.operands.len() {
                    let held = part(code.spirv, inst.ty()?, Some(at as u64));
                    inst.operands[at] = convert(code, inst.id_at(at)?, held)?.into();
                }
            }
            Op::CopyMemory
                if let [to, from] =
                    [0, 1].map(|at| code.spirv.pointee(code.type_of(inst.id_at(at))))
                    && to != from =>
            {
                let value = code.load(from?, inst.id_at(1)?);
                let value = convert(code, value, to?)?;
                code.effect(Op::Store, ids([inst.id_at(0)?, value]));
                return Ok(None);
            }
            _ => {}
        }
        Ok(Some(inst))
    })
}

fn inside(spirv: &Spirv, ty: TypeId, indices: impl Iterator<Item = u32>) -> TypeId {
    indices.fold(ty, |ty, index| part(spirv, ty, Some(index.into())))
}

/// Has an instruction give a `held`, and converts that to its old result.
fn read(code: &mut Code, held: TypeId, inst: Instruction) -> Result<Option<Instruction>> {
    if inst.ty() == Ok(held) {
        return Ok(Some(inst));
    }
    let value = code.value(inst.op(), held, inst.operands.clone());
    convert(code, value, inst.ty()?)?;
    code.define_last_as(inst.id()?);
    Ok(None)
}

fn convert(code: &mut Code, value: Id, to: TypeId) -> Result<Id> {
    let from = code.type_of(value)?;
    let is_address = |ty| matches!(code.spirv.shape(ty), Shape::Pointer { .. });
    let is_boolean = |ty| code.spirv.scalar_of(ty) == Some(Scalar::Bool);
    let (op, operands) = match [from, to].map(|ty| (is_address(ty), is_boolean(ty))) {
        [one, other] if one == other => return Ok(value),
        [(true, _), _] => (Op::ConvertPtrToU, vec![value]),
        [_, (true, _)] => (Op::ConvertUToPtr, vec![value]),
        [(_, true), _] => {
            (Op::Select, vec![value, code.spirv.splat(to, 1), code.spirv.splat(to, 0)])
        }
        _ => (Op::INotEqual, vec![value, code.spirv.splat(from, 0)]),
    };
    Ok(code.value(op, to, ids(operands)))
}

/// The integers that stand for a boolean, a vector of them or an address.
fn integer_type(spirv: &mut Spirv, ty: TypeId) -> Option<TypeId> {
    let length = match spirv.shape(ty) {
        Shape::Pointer { class: StorageClass::PhysicalStorageBuffer, .. } => {
            return Some(long_type(spirv));
        }
        _ if spirv.scalar_of(ty) != Some(Scalar::Bool) => return None,
        Shape::Vector { length, .. } => length,
        _ => 1,
    };
    let uint = spirv.uint_type();
    Some(spirv.vector_type(uint, length))
}

/// Changes the types, variables and constants. Returns whether there were any to change.
fn change_declarations(spirv: &mut Spirv) -> Result<bool> {
    // A mesh's flags for culling are built in.
    let outputs = spirv.variables_in(StorageClass::Output).flat_map(|it| spirv.content_type(it));
    let built_in = spirv.with_parts(outputs);
    let mut holders = Vec::new();
    for inst in spirv.types_global_values.iter().filter(|it| !it.id().is_in(&built_in)) {
        let is_boolean = |at: &usize| spirv.scalar_of(inst.type_at(*at)) == Some(Scalar::Bool);
        let operands = match inst.op() {
            Op::TypeArray | Op::TypeRuntimeArray => vec![0],
            Op::TypeStruct => (0..inst.operands.len()).filter(is_boolean).collect(),
            _ => continue,
        };
        for at in operands {
            holders.push(((inst.id()?, at), inst.type_at(at)?));
        }
    }
    let changes = holders.into_iter().filter_map(|(at, ty)| Some((at, integer_type(spirv, ty)?)));
    let changes = HashMap::<(Id, usize), TypeId>::from_iter(changes);
    let mut has_variables = false;
    for variable in Vec::from_iter(spirv.variables_in(StorageClass::Workgroup)) {
        let Some(held) = integer_type(spirv, spirv.content_type(variable)?) else { continue };
        if spirv
            .body()
            .any(|inst| inst.op() == Op::FunctionCall && inst.ids().any(|id| id == variable))
        {
            return Err(
                unsupported(format!("passing `{}` to a function", spirv.name(variable))).into()
            );
        }
        spirv.set_content_type(variable, held);
        has_variables = true;
    }
    if changes.is_empty() {
        return Ok(has_variables);
    }

    // The integers for the booleans in a constant are declared just before it.
    let mut constants = HashMap::<(Id, usize), Instruction>::new();
    let is_composite = |inst: &&Instruction| {
        matches!(inst.op(), Op::ConstantComposite | Op::SpecConstantComposite)
    };
    for inst in Vec::from_iter(spirv.types_global_values.iter().filter(is_composite).cloned()) {
        let is_array = matches!(spirv.shape(inst.ty()), Shape::Array { .. });
        for (at, boolean) in inst.ids().enumerate() {
            let Some(&held) = changes.get(&(Id::from(inst.ty()?), if is_array { 0 } else { at }))
            else {
                continue;
            };
            constants.insert((inst.id()?, at), integer_constant(spirv, boolean, held));
        }
    }
    let numbers = [Op::TypeBool, Op::TypeInt, Op::TypeFloat, Op::TypeVector, Op::Constant];
    let mut is_early = HashSet::<Id>::new();
    for inst in &spirv.types_global_values {
        let is_vector = inst.op() == Op::ConstantComposite
            && inst.ids().all(|id| is_early.contains(&id))
            && inst.ty().is_ok_and(|it| is_early.contains(&Id::from(it)));
        is_early.extend(inst.id().ok().filter(|_| is_vector || numbers.contains(&inst.op())));
    }
    spirv.edit(|module| {
        let mut globals = std::mem::take(&mut module.types_global_values);
        globals.sort_by_key(|inst| !inst.id().is_in(&is_early));
        for mut inst in globals {
            for at in 0..inst.operands.len() {
                let Ok(id) = inst.id() else { break };
                if let Some(&held) = changes.get(&(id, at)) {
                    inst.operands[at] = held.into();
                } else if let Some(constant) = constants.remove(&(id, at)) {
                    inst.operands[at] = Id(constant.result_id.unwrap_or_default()).into();
                    module.types_global_values.push(constant);
                }
            }
            module.types_global_values.push(inst);
        }
    });
    Ok(true)
}

/// A constant of the type `held` for a constant boolean, or a vector of them.
fn integer_constant(spirv: &mut Spirv, boolean: Id, held: TypeId) -> Instruction {
    let id = spirv.new_id();
    if spirv.global(boolean).is_some_and(|it| matches!(it.op(), Op::ConstantNull | Op::Undef)) {
        return definition(Op::ConstantNull, held, id, Vec::new());
    }
    let select = Operand::LiteralSpecConstantOpInteger(Op::Select);
    let operands = ids([boolean, spirv.splat(held, 1), spirv.splat(held, 0)]);
    definition(Op::SpecConstantOp, held, id, [vec![select], operands].concat())
}
