//! HLSL copies an `out` or `inout` argument in and out. DXC's SPIR-V passes its address, which
//! differs when the function can also reach that variable in another way.

use std::collections::{HashMap, HashSet};

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Op, StorageClass, Word};

use super::code::Code;
use super::declarations::{Declarations, Kind};
use super::resources::used_from;
use crate::spirv::{Inst, Shape, Spirv, ids};

/// Whether a call gives an output parameter a global, or a variable that it gives to another too.
pub(super) fn may_alias(code: &Code, declarations: &Declarations) -> bool {
    let mut outputs = HashMap::<&str, HashSet<usize>>::new();
    let methods = declarations.of_kind(Kind::Struct).flat_map(|structure| &structure.members);
    for function in declarations.0.iter().chain(methods).filter(|it| it.kind == Kind::Function) {
        for (index, parameter) in function.members.iter().enumerate() {
            if parameter.ty.iter().any(|word| matches!(*word, "out" | "inout")) {
                outputs.entry(function.name.text).or_default().insert(index);
            }
        }
    }
    let globals: HashSet<&str> =
        declarations.of_kind(Kind::Variable).map(|global| global.name.text).collect();
    code.indices().filter(|&at| code.at(at + 1) == "(").any(|at| {
        let Some(outputs) = outputs.get(code.at(at)) else { return false };
        let arguments = code.arguments(at + 1);
        let mut seen = HashSet::new();
        outputs.iter().filter_map(|&index| arguments.get(index)).any(|argument| {
            let (root, next) = (code.at(argument.start), code.at(argument.start + 1));
            matches!(next, "," | ")" | "." | "[") && (globals.contains(root) || !seen.insert(root))
        })
    })
}

/// Gives such arguments copies, in a module whose calls are not inlined. Says whether it had any.
pub(super) fn copy_aliased(spirv: &mut Spirv) -> bool {
    let mut roots = HashMap::<Word, Word>::new();
    let mut pointees = HashMap::<Word, Word>::new();
    let mut parameters = HashMap::<Word, Vec<Word>>::new();
    for inst in spirv.module.all_inst_iter() {
        if let Shape::Pointer { pointee, .. } = spirv.shape(inst.ty()) {
            let base = roots.get(&inst.id_at(0)).filter(|_| inst.is_access_chain());
            roots.insert(inst.id(), base.copied().unwrap_or(inst.id()));
            pointees.insert(inst.id(), pointee);
        }
    }
    for function in &spirv.module.functions {
        let own = function.parameters.iter().map(Inst::id).collect();
        parameters.insert(function.def_id().unwrap_or(0), own);
    }

    // For each call, the operands to copy.
    let mut reached = HashMap::new();
    let mut copied = HashMap::<Word, Vec<usize>>::new();
    for call in spirv.body().filter(|inst| inst.op() == Op::FunctionCall) {
        let callee = call.id_at(0);
        let reached = reached.entry(callee).or_insert_with(|| used_from(spirv, callee));
        for (at, parameter) in (1..).zip(parameters.get(&callee).into_iter().flatten()) {
            let argument = call.id_at(at);
            let Some(root) = roots.get(&argument) else { continue };
            let is_shared = call.ids().filter(|other| roots.get(other) == Some(root)).count() > 1;
            let is_data = spirv.class_of(*root) != Some(StorageClass::UniformConstant)
                && pointees.get(parameter) == pointees.get(&argument);
            let is_reached = spirv.class_of(*root).is_some() && reached.contains(root);
            if is_data && (is_shared || is_reached) {
                copied.entry(call.id()).or_default().push(at);
            }
        }
    }

    let mut functions = std::mem::take(&mut spirv.module.functions);
    for function in &mut functions {
        let mut variables = Vec::new();
        for block in &mut function.blocks {
            for mut call in std::mem::take(&mut block.instructions) {
                let mut after = Vec::new();
                for &at in copied.get(&call.id()).into_iter().flatten() {
                    let (argument, copy) = (call.id_at(at), spirv.new_id());
                    let (ty, class) = (pointees[&argument], StorageClass::Function);
                    let pointer = Some(spirv.pointer_type(class, ty));
                    let operands = vec![class.into()];
                    variables.push(Instruction::new(Op::Variable, pointer, Some(copy), operands));
                    block.instructions.extend(transfer(spirv, ty, argument, copy));
                    after.extend(transfer(spirv, ty, copy, argument));
                    call.operands[at] = Operand::IdRef(copy);
                }
                block.instructions.push(call);
                block.instructions.append(&mut after);
            }
        }
        if let Some(first) = function.blocks.first_mut() {
            first.instructions.splice(0..0, variables);
        }
    }
    spirv.module.functions = functions;
    !copied.is_empty()
}

fn transfer(spirv: &mut Spirv, ty: Word, from: Word, to: Word) -> [Instruction; 2] {
    let value = spirv.new_id();
    [
        Instruction::new(Op::Load, Some(ty), Some(value), ids([from])),
        Instruction::new(Op::Store, None, None, ids([to, value])),
    ]
}
