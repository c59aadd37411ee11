//! Keeps SPIRV-Cross from losing a `continue`, after which the rest of the loop's body would run.

use hashbrown::{HashMap, HashSet};
use rspirv::dr::{Block, Instruction};
use rspirv::spirv::Op;

use crate::diagnostic::Result;
use crate::spirv::{HasId, Id, Inst, Spirv, effect, ids, label, literal};

/// A switch with only a default would become `do … while (false)`, which catches the `continue`.
pub fn give_switches_a_case(spirv: &mut Spirv) -> Result<()> {
    let has_no_case = |inst: &Instruction| inst.op() == Op::Switch && inst.operands.len() == 2;
    if !spirv.has_op(Op::LoopMerge) || !spirv.body().any(has_no_case) {
        return Ok(());
    }
    let zero = spirv.uint(0);
    let all = spirv.functions_mut().iter_mut().flat_map(|function| function.all_inst_iter_mut());
    for switch in all.filter(|inst| has_no_case(inst)) {
        let default = switch.id_at(1)?;
        switch.operands = vec![zero.into(), default.into(), literal(0), default.into()];
    }
    Ok(())
}

/// One that is a whole branch of an `if` or a `switch` is written only if it has a block of its own.
pub fn give_blocks(spirv: &mut Spirv) -> Result<()> {
    let loops = spirv.body().filter(|inst| inst.op() == Op::LoopMerge);
    let continue_targets = HashSet::<Id>::from_iter(loops.flat_map(|inst| inst.id_at(1)));
    let mut functions = std::mem::take(spirv.functions_mut());
    for function in &mut functions {
        // The new block on each edge, by the edge's two ends.
        let mut detours = HashMap::<(Id, Id), Id>::new();
        for mut block in std::mem::take(&mut function.blocks) {
            let (from, mut added) = (block.id()?, Vec::new());
            if let [.., merge, branch] = &mut block.instructions[..]
                && merge.op() == Op::SelectionMerge
            {
                let merge = merge.id_at(0)?;
                branch.replace_ids(|to| match to != merge && continue_targets.contains(&to) {
                    true => *detours.entry((from, to)).or_insert_with(|| {
                        let (id, instructions) =
                            (spirv.new_id(), vec![effect(Op::Branch, ids([to]))]);
                        added.push(Block { label: Some(label(id)), instructions });
                        id
                    }),
                    false => to,
                });
            }
            function.blocks.extend([block].into_iter().chain(added));
        }
        for block in &mut function.blocks {
            let to = block.id()?;
            for phi in block.instructions.iter_mut().filter(|inst| inst.op() == Op::Phi) {
                phi.replace_ids(|from| detours.get(&(from, to)).copied().unwrap_or(from));
            }
        }
    }
    *spirv.functions_mut() = functions;
    Ok(())
}
