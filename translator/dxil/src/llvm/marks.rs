//! The metadata that a function's instructions carry.

use super::ir::{BlockId, BranchHint, Exit, Function, LoopHint, Module, Operation};
use super::metadata::Metadata::{self, Node, Scalar, Text, Unique};
use super::metadata::{Attachment, MetadataTable};
use super::types::Type;

/// Each attachment's record: its instruction's position, its kind and its node's index.
pub fn attachments(
    table: &mut MetadataTable,
    module: &mut Module,
    function: &Function,
) -> Vec<[u64; 3]> {
    let mut add = |module: &mut Module, node| table.add(module, node) - 1;
    let one = add(module, Node(vec![Scalar(Type::I32, 1)]));
    let hints = function.blocks.iter().map(|block| block.loop_hint);
    let loops = Vec::from_iter(hints.map(|hint| Some(add(module, loop_node(hint?)))));
    let (mut marks, mut position) = (Vec::new(), 0);
    for (id, block) in function.blocks.iter().enumerate() {
        let mut mark = |position, kind: Attachment, node| marks.push([position, kind as u64, node]);
        for &value in block.phis.iter().chain(&block.body) {
            let Some(instruction) = module.instruction(value) else { continue };
            let is_marked = instruction.precise && module.type_of(value).is_float();
            match instruction.operation {
                Operation::Call(..) if is_marked => mark(position, Attachment::Precise, one),
                Operation::Member { non_uniform: true } => {
                    mark(position, Attachment::NonUniform, one);
                }
                _ => {}
            }
            position += 1;
        }
        // In reverse postorder, only a loop's back edge leads to an earlier block.
        let mut headers = block.exit.targets().iter().filter(|&&target| target <= id);
        if let Some(node) = headers.find_map(|&header: &BlockId| loops[header]) {
            mark(position, Attachment::Loop, node);
        }
        if let (Some(hint), Exit::Branch(..) | Exit::Switch { .. }) =
            (block.branch_hint, &block.exit)
        {
            mark(position, Attachment::Branch, add(module, branch_node(hint)));
        }
        position += 1;
    }
    marks
}

fn loop_node(hint: LoopHint) -> Metadata {
    let name = match hint {
        LoopHint::Unroll => "llvm.loop.unroll.full",
        LoopHint::Keep => "llvm.loop.unroll.disable",
    };
    Unique(vec![Node(vec![Text(name.into())])])
}

fn branch_node(hint: BranchHint) -> Metadata {
    Unique(vec![Text("dx.controlflow.hints".into()), Scalar(Type::I32, hint as u64)])
}
