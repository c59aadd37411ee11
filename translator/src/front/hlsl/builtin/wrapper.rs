//! glslang calls the source's entry point from a function that gathers its arguments. This supplies
//! the arguments that it leaves undefined.

use bake_interface::{Scalar, Stage};
use hashbrown::{HashMap, HashSet};
use rspirv::dr::Instruction;
use rspirv::spirv::{BuiltIn, Decoration, Op, StorageClass};

use super::needs_dxc;
use crate::Preprocessed;
use crate::diagnostic::Result;
use crate::front::hlsl::declarations::{Declaration, Declarations};
use crate::spirv::{Code, HasId, Id, Inst, Lookup, Shape, Spirv, TypeId, ids, literal, rewrite};

/// Refuses what would crash glslang as it writes that function.
pub(super) fn check(
    preprocessed: &Preprocessed,
    declarations: &Declarations,
    entry: &Declaration,
) -> Result<()> {
    if inputs(declarations, entry, "SV_OutputControlPointID").iter().any(|(_, path)| path.len() > 1)
    {
        let error = needs_dxc("an `SV_OutputControlPointID` that is in a structure");
        return Err(preprocessed.place_at(error, entry.name.start).into());
    }
    Ok(())
}

pub(super) fn mend(
    spirv: &mut Spirv,
    preprocessed: &Preprocessed,
    declarations: &Declarations,
    entry: &Declaration,
    stage: Stage,
) -> Result<()> {
    let refuse = |what| Err(preprocessed.place_at(needs_dxc(what), entry.name.start).into());
    let is_call = |inst: &&Instruction| {
        inst.op() == Op::FunctionCall && spirv.name(inst.id_at(0)).starts_with('@')
    };
    let calls: Vec<Instruction> = spirv.body().filter(is_call).cloned().collect();
    match (stage, &calls[..]) {
        (Stage::Fragment, [call]) => {
            for (index, path) in inputs(declarations, entry, "SV_Coverage") {
                if !pass_coverage(spirv, call.id()?, index, &path)? {
                    return refuse("an `SV_Coverage` input that is not a `uint`");
                }
            }
            Ok(())
        }
        (Stage::TessControl, [first, again @ ..]) if !again.is_empty() => {
            if has_effects(spirv, first.id_at(0)?) {
                refuse(
                    "an `OutputPatch` parameter when this function writes a global or a resource",
                )
            } else {
                repeat_arguments(spirv, first, again)
            }
        }
        _ => Ok(()),
    }
}

/// Each input with this semantic: its parameter's index, and the names from that parameter down.
fn inputs<'a>(
    declarations: &Declarations<'a>,
    entry: &Declaration<'a>,
    semantic: &str,
) -> Vec<(usize, Vec<&'a str>)> {
    let parameters = entry.members.iter().enumerate();
    let mut pending: Vec<_> = parameters
        .filter(|(_, it)| !it.ty.contains(&"out") || it.ty.contains(&"in"))
        .map(|(index, it)| (index, it, vec![it.name.text]))
        .collect();
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    while let Some((index, part, path)) = pending.pop() {
        let stem = part.semantic.map(|own| own.trim_end_matches('0'));
        if stem.is_some_and(|stem| stem.eq_ignore_ascii_case(semantic)) {
            found.push((index, path));
        } else if seen.insert(part.name.start) {
            for field in declarations.structures(part).into_iter().flat_map(|it| &it.members) {
                pending.push((index, field, [&path[..], &[field.name.text]].concat()));
            }
        }
    }
    found
}

/// SPIR-V's sample mask is an array, which glslang fails to assign to a scalar. False if the input
/// has a type that cannot take the mask.
fn pass_coverage(spirv: &mut Spirv, call: Id, index: usize, path: &[&str]) -> Result<bool> {
    let mut is_passed = false;
    let mask = sample_mask(spirv, &path.join("."));
    rewrite(spirv, |code, mut inst| {
        if inst.id() != Ok(call) {
            return Ok(Some(inst));
        }
        let argument = inst.id_at(1 + index)?;
        let pointee = code.spirv.pointee(code.type_of(argument)).ok();
        let whole = pointee.unwrap_or(code.type_of(argument)?);
        let Some((ty, members)) = scalar_at(code.spirv, whole, &path[1..]) else {
            return Ok(Some(inst));
        };
        let array = code.spirv.content_type(mask);
        let (element, zero) = (code.spirv.innermost(array)?, code.spirv.uint(0));
        let first = code.chain(StorageClass::Input, element, [mask, zero]);
        let mut value = code.load(element, first);
        if element != ty {
            value = code.value(Op::Bitcast, ty, ids([value]));
        }
        if !members.is_empty() {
            let old = pointee.map_or(argument, |ty| code.load(ty, argument));
            let operands = ids([value, old]).into_iter().chain(members.into_iter().map(literal));
            value = code.value(Op::CompositeInsert, whole, operands.collect());
        }
        pass(code, &mut inst, 1 + index, value);
        is_passed = true;
        Ok(Some(inst))
    })?;
    Ok(is_passed)
}

/// The 32-bit integer type that `fields` lead to, and the indices that do.
fn scalar_at(spirv: &Spirv, mut ty: TypeId, fields: &[&str]) -> Option<(TypeId, Vec<u32>)> {
    let mut indices = Vec::new();
    for &field in fields {
        let Shape::Struct(members) = spirv.shape(ty) else { return None };
        let (index, member) = (0..).zip(members).find(|&(at, _)| spirv.name((ty, at)) == field)?;
        indices.push(index);
        ty = member;
    }
    if let Shape::Array { element, length: Some(1) } = spirv.shape(ty) {
        indices.push(0);
        ty = element;
    }
    matches!(spirv.shape(ty), Shape::Scalar(Scalar::U32 | Scalar::I32)).then_some((ty, indices))
}

/// The input, declared and listed if it is not yet.
fn sample_mask(spirv: &mut Spirv, name: &str) -> Id {
    let known = spirv.variables().find(|&variable| {
        spirv.class_of(variable) == Some(StorageClass::Input)
            && spirv.builtin(variable) == Some(BuiltIn::SampleMask)
    });
    let mask = known.unwrap_or_else(|| {
        let uint = spirv.uint_type();
        let array = spirv.array_type(uint, 1);
        let mask = spirv.add_variable(StorageClass::Input, array, name);
        spirv.decorate(mask, Decoration::BuiltIn, &[BuiltIn::SampleMask.into()]);
        spirv.decorate(mask, Decoration::Flat, &[]);
        mask
    });
    let others: Vec<Id> = spirv.interface().filter(|&listed| listed != mask).collect();
    spirv.set_interface(others.into_iter().chain([mask]));
    mask
}

/// To fill an `OutputPatch`, glslang calls the entry point again for each control point. It passes
/// that point's number, a constant, and nothing for the other parameters.
fn repeat_arguments(spirv: &mut Spirv, first: &Instruction, again: &[Instruction]) -> Result<()> {
    let (mut stored, mut values) = (HashMap::new(), Vec::new());
    rewrite(spirv, |code, mut inst| {
        if inst.op() == Op::Store {
            stored.insert(inst.id_at(0)?, inst.id_at(1)?);
        }
        let value_of = |argument| stored.get(&argument).copied().unwrap_or(argument);
        if inst.id() == first.id() {
            values = inst.ids().map(value_of).collect();
        } else if again.iter().any(|call| call.id() == inst.id()) {
            for (at, &value) in values.iter().enumerate().skip(1) {
                if code.spirv.global(value_of(inst.id_at(at)?)).is_none() {
                    pass(code, &mut inst, at, value);
                }
            }
        }
        Ok(Some(inst))
    })
}

/// Whether calling `function` once more could change anything but its result.
fn has_effects(spirv: &Spirv, function: Id) -> bool {
    let (mut pending, mut seen) = (vec![function], HashSet::new());
    while let Some(id) = pending.pop() {
        let function = spirv.functions.iter().find(|it| it.id() == Ok(id));
        let mut globals = HashSet::<Id>::new();
        for inst in function.into_iter().flat_map(|it| it.all_inst_iter()) {
            let first = inst.id_at(0);
            let class = spirv.global(inst.ty()).and_then(Inst::class);
            let is_global = spirv.class_of(first).is_some() || first.is_in(&globals);
            match inst.op() {
                Op::FunctionCall => {
                    pending.extend(first.ok().filter(|&callee| seen.insert(callee)))
                }
                Op::Store if is_global => return true,
                Op::ImageWrite => return true,
                _ if inst.is_atomic() => return true,
                _ if class.is_some_and(|class| class != StorageClass::Function) => {
                    globals.extend(inst.id());
                }
                _ => {}
            }
        }
    }
    false
}

/// Makes `value` the call's argument, or stores it there if the argument is a pointer.
fn pass(code: &mut Code, call: &mut Instruction, operand: usize, value: Id) {
    match code.spirv.pointee(code.type_of(call.id_at(operand))) {
        Ok(_) => code.effect(Op::Store, vec![call.operands[operand].clone(), value.into()]),
        Err(_) => call.operands[operand] = value.into(),
    }
}
