//! Checks the operands of `OpSpecConstantOp`, which the validator skips and the optimiser trusts.

use rspirv::dr::{Block, Function, Instruction, Operand};
use rspirv::spirv::Op;

use super::validate::validate;
use crate::Version;
use crate::spirv::{HasId, Inst, Invalid, Spirv, effect};

/// Has the validator judge a copy in which a function does the same operations.
pub fn check(spirv: &Spirv, vulkan: Version) -> Result<(), Invalid> {
    let globals = spirv.types_global_values.iter();
    let mut operations = globals.filter(|inst| inst.op() == Op::SpecConstantOp).peekable();
    let mut definitions = spirv.functions.iter().filter_map(|it| it.def.as_ref());
    let entry = definitions.find(|def| def.id() == spirv.entry_function());
    let Some(entry) = operations.peek().and(entry) else { return Ok(()) };
    let mut copy = spirv.clone();
    let mut new = |op, ty, operands: &[Operand]| {
        Instruction::new(op, ty, Some(copy.new_id().0), operands.into())
    };
    let mut instructions = Vec::from_iter(operations.filter_map(|inst| match &inst.operands[..] {
        [Operand::LiteralSpecConstantOpInteger(op), operands @ ..] => {
            Some(new(*op, inst.result_type, operands))
        }
        _ => None,
    }));
    let bare = |op| effect(op, Vec::new());
    instructions.push(bare(Op::Return));
    let function = Function {
        def: Some(new(Op::Function, entry.result_type, &entry.operands)),
        parameters: Vec::new(),
        blocks: vec![Block { label: Some(new(Op::Label, None, &[])), instructions }],
        end: Some(bare(Op::FunctionEnd)),
    };
    copy.functions_mut().push(function);
    validate(&copy.words(), vulkan).map(drop)
}
