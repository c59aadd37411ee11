//! Turns specialisation constants into plain ones. The optimiser folds their expressions.

use std::collections::{BTreeMap, BTreeSet};

use bake_interface::{Constant, Scalar};
use hashbrown::{HashMap, HashSet};
use rspirv::dr::{Module, Operand};
use rspirv::spirv::{BuiltIn, Decoration, Op};

use crate::diagnostic::{Result, fail};
use crate::spirv::{HasId, Id, Inst, Lookup, Spirv, TypeId, literal};
use crate::{ConstantKey, ConstantValue, Diagnostic, Setting};

/// Each specialisation constant's own id in the module, and the id by which a host sets it.
fn declarations(spirv: &Spirv) -> impl Iterator<Item = (Id, u32)> {
    let ids = spirv.types_global_values.iter().flat_map(HasId::id);
    ids.filter_map(|id| Some((id, spirv.number(id, Decoration::SpecId)?)))
}

/// The module's constants at their defaults, by id. Several declarations may share an id.
pub fn declared(spirv: &Spirv) -> Vec<Constant> {
    let mut constants = BTreeMap::<u32, Constant>::new();
    for (declaration, id) in declarations(spirv) {
        let constant = constants.entry(id).or_default();
        if constant.name.is_empty() {
            constant.name = spirv.name(declaration).into();
            constant.id = id;
            constant.scalar = scalar(spirv, declaration);
            constant.bits = spirv.value(declaration).unwrap_or(0);
        }
    }
    constants.into_values().collect()
}

/// The ids of the constants that the module still has.
pub fn remaining(spirv: &Spirv) -> BTreeSet<u32> {
    declarations(spirv).map(|(_, id)| id).collect()
}

/// The ids of the constants that the length of an array in any of `roots` depends on.
pub fn sizing(spirv: &Spirv, roots: impl IntoIterator<Item = Id>) -> BTreeSet<u32> {
    let parts = spirv.with_parts(roots).into_iter();
    parts.filter_map(|part| spirv.number(part, Decoration::SpecId)).collect()
}

/// The ids of the constants that any array's length or the workgroup's size depends on.
pub fn sizing_anything(spirv: &Spirv) -> BTreeSet<u32> {
    let globals = spirv.types_global_values.iter().filter(|inst| {
        inst.op() == Op::TypeArray || spirv.builtin(inst.id()) == Some(BuiltIn::WorkgroupSize)
    });
    let modes = spirv.execution_modes.iter().flat_map(Inst::ids);
    sizing(spirv, globals.flat_map(HasId::id).chain(modes))
}

/// Gives the listed constants their values and freezes them. Returns the keys that name none.
pub fn apply(
    spirv: &mut Spirv,
    constants: &mut [Constant],
    listed: &[(ConstantKey, ConstantValue)],
) -> Result<Vec<Setting>> {
    let mut unmatched = Vec::new();
    let mut values = BTreeMap::new();
    for (key, value) in listed {
        let setting = Setting::Constant(key.clone());
        let found = declarations(spirv).find(|&(declaration, id)| match key {
            ConstantKey::Name(name) => spirv.name(declaration) == name,
            ConstantKey::Id(wanted) => id == *wanted,
        });
        let Some(constant) = found.and_then(|(_, id)| constants.iter_mut().find(|c| c.id == id))
        else {
            unmatched.push(setting);
            continue;
        };
        let refuse = |why: String| {
            Diagnostic::error(format!("{} {why}", describe(constant))).about(setting.clone())
        };
        let bits = encode(*value, constant.scalar).ok_or_else(|| {
            let ty = format!("{:?}", constant.scalar).to_lowercase();
            refuse(format!("has the type {ty}, which cannot hold this value"))
        })?;
        if values.insert(constant.id, Some(bits)).is_some_and(|earlier| earlier != Some(bits)) {
            return Err(refuse("is given two values".into()).with_help("list it once").into());
        }
        (constant.bits, constant.frozen) = (bits, true);
    }
    freeze(spirv, &values);
    Ok(unmatched)
}

/// glslang leaves an array in a block the room of one element if an expression of constants sizes
/// it. The validator cannot see that the next member then lies inside the array.
pub fn check_room(spirv: &Spirv) -> Result<()> {
    let structures = spirv.types_global_values.iter().filter(|it| it.op() == Op::TypeStruct);
    for structure in structures {
        let offset =
            |index| spirv.number((TypeId(structure.result_id?), index), Decoration::Offset);
        for (index, member) in (0..).zip(structure.ids()) {
            let overlaps = || {
                spirv
                    .global(spirv.global(member)?.id_at(1))
                    .filter(|it| it.op() == Op::SpecConstantOp)?;
                let last = spirv.shape(TypeId(member.0)).elements()?.1?.checked_sub(1)?;
                let stride = spirv.number(member, Decoration::ArrayStride)?;
                Some(offset(index + 1)?.checked_sub(offset(index)?)? <= last.saturating_mul(stride))
            };
            if overlaps() == Some(true) {
                let name = spirv.name((TypeId(structure.id()?.0), index));
                let message = format!("the member after `{name}` lies inside that array");
                let help = "an expression of specialisation constants sizes it, so make it the last member";
                return fail(message, help);
            }
        }
    }
    Ok(())
}

pub fn describe(constant: &Constant) -> String {
    match constant.name.as_str() {
        "" => format!("the constant with id {}", constant.id),
        name => format!("the constant `{name}`"),
    }
}

fn scalar(spirv: &Spirv, declaration: Id) -> Scalar {
    spirv.global(declaration).and_then(|inst| spirv.scalar_of(inst.ty())).unwrap_or_default()
}

fn encode(value: ConstantValue, scalar: Scalar) -> Option<u64> {
    let (whole, real) = match value {
        ConstantValue::Bool(value) => (Some(i64::from(value)), None),
        ConstantValue::Int(value) => (Some(value), Some(value as f64)),
        ConstantValue::Float(value) => (None, Some(value)),
    };
    // A finite number must stay finite.
    let fits = |rounded: f64| real.is_some_and(|real| real.is_finite() == rounded.is_finite());
    Some(match scalar {
        Scalar::Bool => u64::try_from(whole?).ok().filter(|&bit| bit < 2)?,
        Scalar::I8 => i8::try_from(whole?).ok()?.cast_unsigned().into(),
        Scalar::U8 => u8::try_from(whole?).ok()?.into(),
        Scalar::I16 => i16::try_from(whole?).ok()?.cast_unsigned().into(),
        Scalar::U16 => u16::try_from(whole?).ok()?.into(),
        Scalar::I32 => i32::try_from(whole?).ok()?.cast_unsigned().into(),
        Scalar::U32 => u32::try_from(whole?).ok()?.into(),
        Scalar::I64 => whole?.cast_unsigned(),
        Scalar::U64 => u64::try_from(whole?).ok()?,
        Scalar::F16 => {
            Some(half::f16::from_f64(real?)).filter(|&v| fits(v.into()))?.to_bits().into()
        }
        Scalar::F32 => Some(real? as f32).filter(|&v| fits(v.into()))?.to_bits().into(),
        Scalar::F64 => real?.to_bits(),
        _ => return None,
    })
}

/// Freezes the constants with these ids at these bits, or each declaration at its own default.
pub fn freeze(spirv: &mut Spirv, values: &BTreeMap<u32, Option<u64>>) {
    if values.is_empty() {
        return;
    }
    let chosen = HashMap::from_iter(declarations(spirv).filter_map(|(constant, id)| {
        let bits = values.get(&id)?.or(spirv.value(constant))?;
        Some((constant, (scalar(spirv, constant), bits)))
    }));
    spirv.edit(|module| make_constant(module, &chosen));
}

fn make_constant(module: &mut Module, chosen: &HashMap<Id, (Scalar, u64)>) {
    let mut open = HashSet::new();
    for inst in &mut module.types_global_values {
        if let Some(&(scalar, bits)) = inst.id().look_up(chosen) {
            // A narrow signed literal is extended to a whole word.
            let (op, operand) = match scalar {
                Scalar::Bool if bits == 0 => (Op::ConstantFalse, None),
                Scalar::Bool => (Op::ConstantTrue, None),
                Scalar::I8 => (Op::Constant, Some(literal(bits as i8 as u32))),
                Scalar::I16 => (Op::Constant, Some(literal(bits as i16 as u32))),
                _ if scalar.size() == 8 => (Op::Constant, Some(Operand::LiteralBit64(bits))),
                _ => (Op::Constant, Some(literal(bits as u32))),
            };
            inst.set_op(op);
            inst.operands = operand.into_iter().collect();
        }
        match inst.op() {
            Op::SpecConstantComposite if !inst.ids().any(|id| open.contains(&id)) => {
                inst.set_op(Op::ConstantComposite);
            }
            _ if inst.is_specialisable() => open.extend(inst.id()),
            _ => {}
        }
    }
    let spec_id = Operand::Decoration(Decoration::SpecId);
    let is_spec_id = |operands: &[Operand]| operands.get(1) == Some(&spec_id);
    let annotations = &mut module.annotations;
    annotations.retain(|inst| !(is_spec_id(&inst.operands) && inst.id_at(0).is_in(chosen)));
}
