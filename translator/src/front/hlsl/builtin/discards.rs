//! Makes the built-in compiler's `discard` and `clip` demote for Vulkan 1.0 and 1.1, where glslang
//! writes `OpKill` and drops the code after it.
//!
//! ```text
//! discard;  ->  if (true) discard; else;
//! OpKill    ->  OpDemoteToHelperInvocation, then on to the end of that `if`
//! ```

use hashbrown::HashMap;
use rspirv::spirv::{Capability, Op};

use crate::Diagnostic;
use crate::diagnostic::Result;
use crate::front::hlsl::code::{Code, Edits};
use crate::spirv::{HasId, Inst, Lookup, Spirv, effect, ids};

/// glslang gives `clip` an `if` of its own already.
pub(super) fn isolate(code: &Code, edits: &mut Edits) {
    for token in code.tokens.iter().filter(|token| token.text == "discard") {
        edits.replace(token, "if (true) discard; else".to_owned());
    }
}

pub(super) fn demote(spirv: &mut Spirv) -> Result<()> {
    if !spirv.has_op(Op::Kill) {
        return Ok(());
    }
    spirv.require(Capability::DemoteToHelperInvocation);
    spirv.require_extension("SPV_EXT_demote_to_helper_invocation", (1, 6));
    // By the first block of each `if`, the block after it.
    let mut ends = HashMap::new();
    for block in spirv.functions_mut().iter_mut().flat_map(|function| &mut function.blocks) {
        let end = block.id().look_up(&ends).copied();
        if block.instructions.pop_if(|last| last.op() == Op::Kill).is_some() {
            let end = end.ok_or_else(|| Diagnostic::internal("a `discard` is in no `if`"))?;
            block.instructions.extend([
                effect(Op::DemoteToHelperInvocation, Vec::new()),
                effect(Op::Branch, ids([end])),
            ]);
        } else if let [.., merge, branch] = &block.instructions[..]
            && (merge.op(), branch.op()) == (Op::SelectionMerge, Op::BranchConditional)
        {
            ends.insert(branch.id_at(1)?, merge.id_at(0)?);
        }
    }
    Ok(())
}
