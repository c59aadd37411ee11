//! SPIRV-Cross leaves out a `continue` that is a whole branch of an `if` or a `switch`, and the rest
//! of the loop's body then runs. It writes one that has a block of its own.

use hashbrown::{HashMap, HashSet};
use rspirv::dr::Block;
use rspirv::spirv::Op;

use crate::diagnostic::Result;
use crate::spirv::{HasId, Id, Inst, Spirv, effect, ids, label};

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
