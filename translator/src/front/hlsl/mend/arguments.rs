//! HLSL copies an `out` or `inout` argument in and out. DXC's SPIR-V passes its address, which
//! differs when the function can also reach that variable in another way.

use hashbrown::HashMap;
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Op, StorageClass};

use super::resources::used_from;
use crate::front::hlsl::declarations::{Declaration, Declarations, Kind};
use crate::spirv::{HasId, Id, Inst, Lookup, Missing, Spirv, TypeId, definition, effect, ids};

/// Whether any function but the entry point has an output parameter.
pub fn may_alias(declarations: &Declarations, entry: &str) -> bool {
    let has_output = |it: &Declaration| {
        let mut words = it.members.iter().flat_map(|parameter| &parameter.ty);
        it.kind == Kind::Function
            && it.name.text != entry
            && words.any(|&it| it == "out" || it == "inout")
    };
    declarations.0.iter().any(|declaration| declaration.any(&has_output))
}

/// Gives such arguments copies, in a module whose calls are not inlined. Says whether it had any.
pub fn copy_aliased(spirv: &mut Spirv) -> Result<bool, Missing> {
    let mut roots = HashMap::<Id, Id>::new();
    let mut pointees = HashMap::<Id, TypeId>::new();
    let mut parameters = HashMap::<Id, Vec<Id>>::new();
    for inst in spirv.all_inst_iter() {
        if let (Ok(id), Ok(pointee)) = (inst.id(), spirv.pointee(inst.ty())) {
            let base = inst.id_at(0).look_up(&roots).filter(|_| inst.is_access_chain());
            roots.insert(id, base.copied().unwrap_or(id));
            pointees.insert(id, pointee);
        }
    }
    for function in &spirv.functions {
        let own = function.parameters.iter().flat_map(HasId::id).collect();
        parameters.insert(function.id()?, own);
    }

    // For each call, the operands to copy.
    let mut reached = HashMap::new();
    let mut copied = HashMap::<Id, Vec<usize>>::new();
    for call in spirv.body().filter(|inst| inst.op() == Op::FunctionCall) {
        let callee = call.id_at(0)?;
        let reached = reached.entry(callee).or_insert_with(|| used_from(spirv, callee));
        for (at, parameter) in (1..).zip(parameters.get(&callee).into_iter().flatten()) {
            let argument = call.id_at(at)?;
            let Some(root) = roots.get(&argument) else { continue };
            let is_shared = call.ids().filter(|other| roots.get(other) == Some(root)).count() > 1;
            let is_data = spirv.class_of(*root) != Some(StorageClass::UniformConstant)
                && pointees.get(parameter) == pointees.get(&argument);
            let is_reached = spirv.class_of(*root).is_some() && reached.contains(root);
            if is_data && (is_shared || is_reached) {
                copied.entry(call.id()?).or_default().push(at);
            }
        }
    }

    let mut functions = std::mem::take(spirv.functions_mut());
    for function in &mut functions {
        let mut variables = Vec::new();
        for block in &mut function.blocks {
            for mut call in std::mem::take(&mut block.instructions) {
                let mut after = Vec::new();
                for &at in call.id().look_up(&copied).into_iter().flatten() {
                    let (argument, copy) = (call.id_at(at)?, spirv.new_id());
                    let (ty, class) = (pointees[&argument], StorageClass::Function);
                    let pointer = spirv.pointer_type(class, ty);
                    variables.push(definition(Op::Variable, pointer, copy, vec![class.into()]));
                    block.instructions.extend(transfer(spirv, ty, argument, copy));
                    after.extend(transfer(spirv, ty, copy, argument));
                    call.operands[at] = Operand::from(copy);
                }
                block.instructions.push(call);
                block.instructions.append(&mut after);
            }
        }
        if let Some(first) = function.blocks.first_mut() {
            first.instructions.splice(0..0, variables);
        }
    }
    *spirv.functions_mut() = functions;
    Ok(!copied.is_empty())
}

fn transfer(spirv: &mut Spirv, ty: TypeId, from: Id, to: Id) -> [Instruction; 2] {
    let value = spirv.new_id();
    [definition(Op::Load, ty, value, ids([from])), effect(Op::Store, ids([to, value]))]
}
