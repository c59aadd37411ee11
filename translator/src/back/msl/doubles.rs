//! Metal has no 64-bit floats. One that is only declared becomes padding, and one that is read is
//! refused.

use bake_interface::{Scalar, Type};
use hashbrown::HashMap;
use rspirv::dr::Instruction;
use rspirv::spirv::{Decoration, Op};

use super::support::unsupported;
use crate::Diagnostic;
use crate::diagnostic::Result;
use crate::passes::retype::part;
use crate::reflect::Declared;
use crate::spirv::{HasId, Id, Inst, Lookup, Shape, Spirv, TypeId, literal};

const WHAT: &str = "64-bit floats, which Metal lacks";

pub fn check(spirv: &Spirv, declared: &Declared) -> Result<()> {
    if !declares_any(spirv) {
        return Ok(());
    }
    let is_double = |ty| spirv.scalar_of(ty) == Some(Scalar::F64);
    let by_id =
        HashMap::from_iter(spirv.all_inst_iter().filter_map(|it| Some((it.id().ok()?, it))));
    let gives_one = |inst: &&Instruction| is_double(inst.ty());
    let read = |inst: &Instruction| match inst.op() {
        Op::Bitcast => member_of_words(&by_id, declared, inst),
        _ => member_read(spirv, &by_id, inst)
            .map(|it| [spirv.name(it.0), spirv.name(it)].map(String::from)),
    };
    if let Some(member) = spirv.body().filter(gives_one).find_map(read) {
        let help =
            "make it a float, or hide the read from Metal; a double that no code reads is padding";
        let error =
            unsupported(format!("{WHAT}, and the code reads `{}`", member[1])).with_help(help);
        return Err(Diagnostic { member: Some(member), ..error }.into());
    }
    let takes_one = |inst: &Instruction| inst.ids().any(|id| by_id.get(&id).is_some_and(gives_one));
    let varyings = spirv.interface().filter(|&id| spirv.has(id, Decoration::Location));
    let is_used = spirv.body().any(|inst| gives_one(&inst) || takes_one(inst))
        || varyings.into_iter().any(|id| is_double(spirv.innermost(spirv.content_type(id))))
        || spirv.types_global_values.iter().any(|it| it.is_specialisable() && gives_one(&it));
    if is_used { Err(unsupported(WHAT).into()) } else { Ok(()) }
}

fn is_the_type(inst: &Instruction) -> bool {
    inst.op() == Op::TypeFloat && inst.literal_at(0) == Ok(64)
}

fn declares_any(spirv: &Spirv) -> bool {
    spirv.types_global_values.iter().any(is_the_type)
}

/// The named member of a structure that a load or an extraction ends in.
fn member_read(
    spirv: &Spirv,
    by_id: &HashMap<Id, &Instruction>,
    inst: &Instruction,
) -> Option<(TypeId, u32)> {
    let mut path = match inst.op() {
        Op::Load => *inst.id_at(0).look_up(by_id)?,
        _ => inst,
    };
    while path.is_access_chain() || path.op() == Op::CompositeExtract {
        let base = *path.id_at(0).look_up(by_id)?;
        let (mut ty, mut found) = (spirv.pointee(base.ty()).or(base.ty()).ok()?, None);
        for at in 1..path.operands.len() {
            let index =
                path.literal_at(at).ok().or(spirv.value(path.id_at(at)).map(|it| it as u32));
            if let Shape::Struct(_) = spirv.shape(ty) {
                found = Some((ty, index?));
            }
            ty = part(spirv, ty, index.map(u64::from));
        }
        if found.is_some() {
            return found.filter(|&member| !spirv.name(member).is_empty());
        }
        path = base;
    }
    None
}

/// HLSL's buffers may be read as words. Then this gives the double of the buffer that a cast's
/// words come from, if it has only one.
fn member_of_words(
    by_id: &HashMap<Id, &Instruction>,
    declared: &Declared,
    cast: &Instruction,
) -> Option<[String; 2]> {
    let mut sources = std::iter::successors(cast.id_at(0).ok(), |id| {
        by_id.get(id).filter(|it| it.op() != Op::Phi)?.id_at(0).ok()
    });
    let resource =
        &sources.find_map(|id| declared.resources.iter().find(|it| it.variable == id))?.resource;
    let (mut found, mut blocks) = (Vec::new(), vec![resource.block.as_ref()?]);
    while let Some(block) = blocks.pop() {
        for member in &block.members {
            let mut ty = &member.ty;
            while let Type::Array { element, .. } = ty {
                ty = element;
            }
            match ty {
                Type::Struct(inner) => blocks.push(inner),
                Type::Scalar { scalar: Scalar::F64 } | Type::Vector { scalar: Scalar::F64, .. } => {
                    found.push([block.name.clone(), member.name.clone()]);
                }
                _ => {}
            }
        }
    }
    found.pop().filter(|_| found.is_empty())
}

/// Makes the doubles integers of the same size. A matrix becomes one, and padding takes the rest.
pub fn make_padding(spirv: &mut Spirv) -> Result<()> {
    if !declares_any(spirv) {
        return Ok(());
    }
    let is_matrix = |ty| {
        matches!(spirv.shape(ty), Shape::Matrix { .. }) && spirv.scalar_of(ty) == Some(Scalar::F64)
    };
    let globals = spirv.types_global_values.iter();
    let matrices = Vec::from_iter(globals.flat_map(HasId::id).filter(|id| is_matrix(TypeId(id.0))));
    let holds_one = |ty| spirv.innermost(ty).is_ok_and(|it| matrices.contains(&it.into()));
    if spirv
        .all_inst_iter()
        .flat_map(Inst::ty)
        .any(|ty| !matches!(spirv.shape(ty), Shape::Pointer { .. }) && holds_one(ty))
    {
        return Err(unsupported(format!("copying a matrix of {WHAT}")).into());
    }
    spirv.edit(|module| {
        for inst in &mut module.types_global_values {
            if is_the_type(inst) || inst.id().is_in(&matrices) {
                inst.set_op(Op::TypeInt);
                inst.operands = vec![literal(64), literal(0)];
            }
        }
    });
    Ok(())
}
