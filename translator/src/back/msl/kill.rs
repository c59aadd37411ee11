//! From MSL 2.3 `discard_fragment()` only demotes, and the shader runs on. GLSL's `discard` must
//! leave it, or a loop that it guards may never end.
//!
//! ```text
//! OpKill  ->  OpDemoteToHelperInvocation
//!             OpReturn
//! ```

use rspirv::dr::{Function, Instruction};
use rspirv::spirv::{Capability, Op};

use crate::diagnostic::{Result, refuse};
use crate::spirv::{HasId, Inst, Spirv, rewrite};

fn is_kill(inst: &Instruction) -> bool {
    matches!(inst.op(), Op::Kill | Op::TerminateInvocation)
}

/// The instructions of every function but the entry point's.
pub fn in_callees(spirv: &Spirv) -> impl Iterator<Item = &Instruction> {
    let is_callee = |function: &&Function| function.id() != spirv.entry_function();
    spirv.functions.iter().filter(is_callee).flat_map(Function::all_inst_iter)
}

/// Whether a function other than the entry point kills, so that returning would not be enough.
pub fn needs_inlining(spirv: &Spirv) -> bool {
    in_callees(spirv).any(is_kill)
}

pub fn run(spirv: &mut Spirv) -> Result<()> {
    if needs_inlining(spirv) {
        let message = "the MSL back end does not support `discard` in a loop's increment";
        return refuse(message, "move it into the body");
    }
    if !spirv.body().any(is_kill) {
        return Ok(());
    }
    spirv.require(Capability::DemoteToHelperInvocation);
    spirv.require_extension("SPV_EXT_demote_to_helper_invocation", (1, 6));
    rewrite(spirv, |code, mut inst| {
        if is_kill(&inst) {
            code.effect(Op::DemoteToHelperInvocation, Vec::new());
            inst.set_op(Op::Return);
        }
        Ok(Some(inst))
    })
}
