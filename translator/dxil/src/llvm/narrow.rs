//! Computes relaxed arithmetic in halves, which DXIL takes as a minimum precision.
//!
//! ```text
//! c = fmul float a, b   →   c = fpext (fmul half (fptrunc a), (fptrunc b))
//! ```
//!
//! [`super::optimise`] then removes the conversions between two such instructions.

use super::ir::{Cast, Function, Instruction, Module, Operation, Value, Values};
use super::types::Type;

/// Says whether any instruction changed.
pub fn narrow_relaxed(module: &mut Module, function: &mut Function) -> bool {
    let mut changed = false;
    for block in &mut function.blocks {
        for value in std::mem::take(&mut block.body) {
            if let Some(wide) = module.instruction(value).filter(|it| fits(module, value, it)) {
                let wide = wide.clone();
                let narrow = in_halves(module, &wide, &mut block.body);
                let extend = wide.turned_into(Operation::Cast(Cast::FloatExtend), &[narrow]);
                module.instruction_mut(value).into_iter().for_each(|it| *it = extend.clone());
                changed = true;
            }
            block.body.push(value);
        }
    }
    changed
}

/// A constant such as an epsilon would become zero or infinite, so its instruction stays wide.
fn fits(module: &Module, value: Value, instruction: &Instruction) -> bool {
    let has_halves = match instruction.operation {
        Operation::Binary(_) => true,
        Operation::Call(intrinsic, _) => intrinsic.is_float_arithmetic(),
        _ => false,
    };
    let normal = f64::from(half::f16::MIN_POSITIVE)..=f64::from(half::f16::MAX);
    let mut constants = instruction.operands.iter().filter_map(|&it| module.number(it));
    instruction.relaxed
        && !instruction.precise
        && has_halves
        && module.type_of(value) == Type::F32
        && constants.all(|it| it == 0.0 || normal.contains(&it.abs()))
}

fn in_halves(module: &mut Module, wide: &Instruction, body: &mut Vec<Value>) -> Value {
    let mut append = |operation, operands: &[Value]| {
        let value = module.add(Type::F16, wide.turned_into(operation, operands));
        body.push(value);
        value
    };
    let truncate = Operation::Cast(Cast::FloatTruncate);
    let operands: Values = wide.operands.iter().map(|&it| append(truncate, &[it])).collect();
    match wide.operation {
        Operation::Call(intrinsic, _) => append(Operation::Call(intrinsic, Type::F16), &operands),
        operation => append(operation, &operands),
    }
}
