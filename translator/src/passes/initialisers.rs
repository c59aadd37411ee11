//! Turns each output's initialiser into a store at the start of the shader. The later passes and
//! the reflection see only what the code writes, and SPIRV-Cross miswrites a built-in's initialiser.

use bake_interface::Stage;
use rspirv::spirv::{BuiltIn, ExecutionMode, Op, StorageClass::Output};

use crate::diagnostic::{Result, fail};
use crate::reflect::touched_members;
use crate::spirv::{Code, HasId, Id, Inst, Lookup, Shape, Spirv, TypeId, ids};

/// Whether the stage's threads share their outputs, so that a store could undo another thread's.
pub fn shares_outputs(stage: Stage) -> bool {
    matches!(stage, Stage::TessControl | Stage::Mesh)
}

/// Each output that has an initialiser, and that value.
pub fn of_outputs(spirv: &Spirv) -> Vec<(Id, Id)> {
    spirv
        .interface_in(Output)
        .filter_map(|id| Some((id, spirv.global(id)?.id_at(1).ok()?)))
        .collect()
}

pub fn run(spirv: &mut Spirv, stage: Stage) -> Result<()> {
    let outputs = of_outputs(spirv);
    if outputs.is_empty() || shares_outputs(stage) {
        return Ok(());
    }
    let is_depth = |it: &(Id, Id)| spirv.builtin(it.0) == Some(BuiltIn::FragDepth);
    if outputs.iter().any(is_depth) && spirv.mode(ExecutionMode::DepthReplacing).is_none() {
        let help = "declare the execution mode, or remove the initialiser";
        return fail("`FragDepth` has an initialiser, which needs `DepthReplacing`", help);
    }
    let touched = Vec::from_iter(outputs.iter().map(|it| touched_members(spirv, it.0, 0)));
    let variables = Vec::from_iter(outputs.iter().map(|it| it.0));
    spirv.edit(|module| {
        let globals = module.types_global_values.iter_mut();
        globals.filter(|it| it.id().is_in(&variables)).for_each(|it| it.operands.truncate(1));
    });
    spirv.wrap_entry(|code, call| {
        for (&(variable, value), touched) in outputs.iter().zip(touched) {
            let ty = code.spirv.content_type(variable)?;
            let (Shape::Struct(members), Some(_)) =
                (code.spirv.shape(ty), code.spirv.builtin((ty, 0)))
            else {
                code.effect(Op::Store, ids([variable, value]));
                continue;
            };
            // `gl_PerVertex` declares every built-in, and a zero is no reason to turn one on.
            for (at, member) in (0..).zip(members) {
                let part = member_of(code, value, member, at)?;
                let is_null = code.spirv.global(part).is_some_and(|it| it.op() == Op::ConstantNull);
                if !is_null || touched.as_ref().is_none_or(|it| it.contains(&u64::from(at))) {
                    let path = [variable, code.spirv.uint(at)];
                    let place = code.chain(Output, member, path);
                    code.effect(Op::Store, ids([place, part]));
                }
            }
        }
        call(code);
        Ok(())
    })
}

fn member_of(code: &mut Code, constant: Id, ty: TypeId, at: u32) -> Result<Id> {
    Ok(match code.spirv.global(constant).map(|inst| (inst.op(), inst.id_at(at as usize))) {
        Some((Op::ConstantComposite | Op::SpecConstantComposite, member)) => member?,
        Some((Op::ConstantNull, _)) => code.spirv.intern_constant(Op::ConstantNull, ty, Vec::new()),
        _ => code.extract(ty, constant, at),
    })
}
