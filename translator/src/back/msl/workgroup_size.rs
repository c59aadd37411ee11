//! SPIRV-Cross shares out a mesh's outputs, and the zeroing of shared memory, by the size of the
//! workgroup. It finds that size only in some of the ways that a module can state it.
//!
//! ```text
//! OpExecutionModeId %main LocalSizeId %x %y %z  ->  OpExecutionMode %main LocalSize 8 4 1
//!                                                   OpDecorate %size BuiltIn WorkgroupSize
//! ```

use rspirv::dr::Operand;
use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, Op};

use crate::diagnostic::Result;
use crate::reflect::workgroup_size;
use crate::spirv::{HasId, Inst, Spirv, ids, literal};

/// Any specialisation constant in the size must be frozen.
pub fn run(spirv: &mut Spirv) -> Result<()> {
    let Some(size) = workgroup_size(spirv) else { return Ok(()) };
    let states_size = [ExecutionMode::LocalSize, ExecutionMode::LocalSizeId].map(Operand::from);
    spirv.edit(|module| {
        let modes = module.execution_modes.iter_mut();
        for mode in modes.filter(|it| states_size.contains(&it.operands[1])) {
            mode.set_op(Op::ExecutionMode);
            mode.operands.truncate(1);
            mode.operands.push(ExecutionMode::LocalSize.into());
            mode.operands.extend(size.map(literal));
        }
    });
    let mut globals = spirv.types_global_values.iter();
    if !globals.any(|inst| spirv.builtin(inst.id()) == Some(BuiltIn::WorkgroupSize)) {
        let (uint, parts) = (spirv.uint_type(), size.map(|length| spirv.uint(length)));
        let ty = spirv.vector_type(uint, 3);
        let constant = spirv.add_global(Op::ConstantComposite, ty, ids(parts));
        spirv.decorate(constant, Decoration::BuiltIn, &[BuiltIn::WorkgroupSize.into()]);
    }
    Ok(())
}
