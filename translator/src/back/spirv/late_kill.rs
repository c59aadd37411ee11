//! Demotes without Vulkan's feature for it. In a shader that writes no resource, running on to the
//! end and leaving there is the same, unless other invocations can tell.
//!
//! ```text
//! OpDemoteToHelperInvocation   ->  demoted = true
//! OpReturn of the entry point  ->  if (demoted) OpKill; OpReturn
//! ```

use std::mem;

use rspirv::dr::{Block, Instruction};
use rspirv::spirv::{BuiltIn, Capability, Op, SelectionControl, StorageClass};

use crate::diagnostic::Result;
use crate::spirv::{HasId, Id, Inst, Spirv, definition, effect, ids, label, rewrite};

pub fn run(spirv: &mut Spirv) -> Result<()> {
    let can_tell = |inst: &Instruction| {
        inst.op() == Op::IsHelperInvocationEXT
            || spirv.builtin(inst.id_at(0)) == Some(BuiltIn::HelperInvocation)
            || inst.is_wave()
    };
    if spirv.body().any(can_tell) {
        return Ok(());
    }
    spirv.unrequire(Capability::DemoteToHelperInvocation);
    spirv.remove_extensions(|name| name == "SPV_EXT_demote_to_helper_invocation");
    if !spirv.has_op(Op::DemoteToHelperInvocation) {
        return Ok(());
    }
    let boolean = spirv.bool_type();
    let [no, yes] =
        [Op::ConstantFalse, Op::ConstantTrue].map(|op| spirv.add_global(op, boolean, Vec::new()));
    let pointer = spirv.pointer_type(StorageClass::Private, boolean);
    let initialised = [vec![StorageClass::Private.into()], ids([no])].concat();
    let demoted = spirv.add_global(Op::Variable, pointer, initialised);
    rewrite(spirv, |_, inst| match inst.op() {
        Op::DemoteToHelperInvocation => Ok(Some(effect(Op::Store, ids([demoted, yes])))),
        _ => Ok(Some(inst)),
    })?;

    let entry = spirv.entry_function();
    let mut functions = mem::take(spirv.functions_mut());
    for function in functions.iter_mut().filter(|function| function.id() == entry) {
        for mut block in mem::take(&mut function.blocks) {
            if block.instructions.pop_if(|last| last.op() == Op::Return).is_none() {
                function.blocks.push(block);
                continue;
            }
            let [flag, kill, leave] = [(); 3].map(|()| spirv.new_id());
            let mut merge = effect(Op::SelectionMerge, ids([leave]));
            merge.operands.push(SelectionControl::NONE.into());
            block.instructions.extend([
                definition(Op::Load, boolean, flag, ids([demoted])),
                merge,
                effect(Op::BranchConditional, ids([flag, kill, leave])),
            ]);
            function.blocks.extend([block, ending(kill, Op::Kill), ending(leave, Op::Return)]);
        }
    }
    *spirv.functions_mut() = functions;
    Ok(())
}

fn ending(id: Id, op: Op) -> Block {
    Block { label: Some(label(id)), instructions: vec![effect(op, Vec::new())] }
}
