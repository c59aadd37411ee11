//! Demotes without Vulkan's feature for it. In a shader that writes no resource, running on to the
//! end and leaving there is the same, unless other invocations can tell.
//!
//! ```text
//! OpDemoteToHelperInvocation   ->  demoted = true
//! OpReturn of the entry point  ->  if (demoted) OpKill; OpReturn
//! ```

use std::mem;

use rspirv::dr::{Block, Instruction};
use rspirv::spirv::{BuiltIn, Capability, Op, SelectionControl, StorageClass, Word};

use crate::diagnostic::Result;
use crate::spirv::{Inst, Spirv, ids};

pub fn run(spirv: &mut Spirv) -> Result<()> {
    let can_tell = |inst: &Instruction| {
        inst.op() == Op::IsHelperInvocationEXT
            || spirv.builtin(inst.id_at(0)) == Some(BuiltIn::HelperInvocation)
            || ["Group", "Subgroup"].iter().any(|prefix| inst.class.opname.starts_with(prefix))
    };
    if spirv.body().any(can_tell) {
        return Ok(());
    }
    spirv.unrequire(Capability::DemoteToHelperInvocation);
    spirv.module.extensions.retain(|it| it.string_at(0) != "SPV_EXT_demote_to_helper_invocation");
    if !spirv.body().any(|inst| inst.op() == Op::DemoteToHelperInvocation) {
        return Ok(());
    }
    let boolean = spirv.bool_type();
    let [no, yes] = [Op::ConstantFalse, Op::ConstantTrue]
        .map(|op| spirv.add_global(op, Some(boolean), Vec::new()));
    let pointer = spirv.pointer_type(StorageClass::Private, boolean);
    let initialised = [vec![StorageClass::Private.into()], ids([no])].concat();
    let demoted = spirv.add_global(Op::Variable, Some(pointer), initialised);
    spirv.rewrite(|_, inst| match inst.op() {
        Op::DemoteToHelperInvocation => Ok(Some(effect(Op::Store, [demoted, yes]))),
        _ => Ok(Some(inst)),
    })?;

    let entry = Some(spirv.entry_function());
    let mut functions = mem::take(&mut spirv.module.functions);
    for function in functions.iter_mut().filter(|function| function.def_id() == entry) {
        for mut block in mem::take(&mut function.blocks) {
            if block.instructions.pop_if(|last| last.op() == Op::Return).is_none() {
                function.blocks.push(block);
                continue;
            }
            let [flag, kill, leave] = [(); 3].map(|()| spirv.new_id());
            let mut merge = effect(Op::SelectionMerge, [leave]);
            merge.operands.push(SelectionControl::NONE.into());
            block.instructions.extend([
                Instruction::new(Op::Load, Some(boolean), Some(flag), ids([demoted])),
                merge,
                effect(Op::BranchConditional, [flag, kill, leave]),
            ]);
            function.blocks.extend([block, ending(kill, Op::Kill), ending(leave, Op::Return)]);
        }
    }
    spirv.module.functions = functions;
    Ok(())
}

fn effect<const N: usize>(op: Op, operands: [Word; N]) -> Instruction {
    Instruction::new(op, None, None, ids(operands))
}

fn ending(label: Word, op: Op) -> Block {
    let label = Some(Instruction::new(Op::Label, None, Some(label), Vec::new()));
    Block { label, instructions: vec![effect(op, [])] }
}
