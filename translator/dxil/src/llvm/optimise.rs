//! The order of the passes, with value numbering and dead-code removal.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::dominators::Dominators;
use super::flow::{sole_value, tidy};
use super::fold::fold;
use super::forward::forward_vertex_inputs;
use super::ir::{BlockId, Effect, Function, Module, Operation, Value, Values};
use super::promote::promote;

/// The code is valid after every round, so stopping early only leaves it a little longer.
const MOST_ROUNDS: usize = 12;

/// Leaves the blocks in reverse postorder, and every operand resolved.
pub fn optimise(module: &mut Module, function: &mut Function) {
    for round in 0..MOST_ROUNDS {
        let tidied = tidy(module, function);
        let dominators = Dominators::new(function);
        forward_vertex_inputs(module, function);
        if !promote(module, function, &dominators) && !tidied && round > 0 {
            break;
        }
        number_values(module, function, &dominators);
        remove_dead_code(module, function);
    }
    spread_precision(module, function);
}

/// Folds each instruction again, and replaces it by an equal one that dominates it.
fn number_values(module: &mut Module, function: &mut Function, dominators: &Dominators) {
    let mut known = FxHashMap::<_, (BlockId, Value)>::default();
    known.reserve(function.blocks.iter().map(|block| block.body.len()).sum());
    for &id in &dominators.preorder {
        let block = &mut function.blocks[id];
        let mut phis = FxHashMap::<Values, Value>::default();
        block.phis.retain(|&phi| {
            module.resolve_operands(phi);
            let same = sole_value(module, phi)
                .unwrap_or_else(|| *phis.entry(module.operands(phi).into()).or_insert(phi));
            if same != phi {
                module.replace(phi, same);
            }
            same == phi
        });
        block.body.retain(|&value| {
            module.resolve_operands(value);
            let Some(mut instruction) = module.instruction(value).cloned() else { return false };
            let ty = module.type_of(value);
            if let Some(simpler) = fold(module, ty, &mut instruction) {
                module.replace(value, simpler);
                return false;
            }
            if instruction.effect == Effect::Pure {
                match known.entry((ty, instruction.operation, instruction.operands.clone())) {
                    Entry::Occupied(seen) if dominators.dominates(seen.get().0, id) => {
                        let earlier = seen.get().1;
                        if let Some(earlier) = module.instruction_mut(earlier) {
                            earlier.precise |= instruction.precise;
                            earlier.relaxed &= instruction.relaxed;
                        }
                        module.replace(value, earlier);
                        return false;
                    }
                    entry => drop(entry.insert_entry((id, value))),
                }
            }
            if let Some(slot) = module.instruction_mut(value) {
                *slot = instruction;
            }
            true
        });
    }
}

fn remove_dead_code(module: &mut Module, function: &mut Function) {
    let mut pending: Vec<_> = function.instructions().filter(|&it| module.writes(it)).collect();
    for block in &mut function.blocks {
        block.exit.resolve(module);
        pending.extend(block.exit.condition());
    }
    let mut live = vec![false; module.value_count()];
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut live[value.index()], true) {
            module.resolve_operands(value);
            pending.extend(module.operands(value));
        }
    }
    for block in &mut function.blocks {
        block.phis.retain(|phi| live[phi.index()]);
        block.body.retain(|value| live[value.index()]);
    }
}

/// Marks as precise everything that feeds a precise store, which writes an `invariant` output.
fn spread_precision(module: &mut Module, function: &Function) {
    let is_root = |&value: &Value| {
        module.instruction(value).is_some_and(|root| root.precise && root.effect == Effect::Writes)
    };
    let mut pending: Vec<_> = function.instructions().filter(is_root).collect();
    if pending.is_empty() {
        return;
    }
    let mut stores = FxHashMap::<Value, Vec<Value>>::default();
    for value in function.instructions() {
        if let Some(store) = module.operands_of(value, Operation::Store) {
            stores.entry(module.array_of(store[0])).or_default().push(value);
        }
    }
    let mut seen = vec![false; module.value_count()];
    while let Some(value) = pending.pop() {
        if std::mem::replace(&mut seen[value.index()], true) {
            continue;
        }
        pending.extend(stores.remove(&value).unwrap_or_default());
        if let Some(instruction) = module.instruction_mut(value) {
            instruction.precise = true;
            pending.extend(&instruction.operands);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::llvm::{Builder, Exit, Intrinsic, Type};

    /// The operations that are left of what `build` makes from an unknown word and then uses.
    fn optimised(build: impl Fn(&Builder, Value) -> Value) -> Vec<Operation> {
        let code = Builder::new(Module::default());
        let result = build(&code, code.call(Intrinsic::Coverage, Type::I32, &[]));
        code.call(Intrinsic::Barrier, Type::VOID, &[result]);
        let mut function = code.finish_function("main".into(), Vec::new());
        let mut module = code.into_module();
        optimise(&mut module, &mut function);
        let all: Vec<_> =
            function.instructions().map(|it| module.instruction(it).unwrap()).collect();
        all.iter().map(|it| it.operation).filter(|it| !matches!(it, Operation::Call(..))).collect()
    }

    #[test]
    fn equal_values_become_one_and_unused_ones_go() {
        let left = optimised(|code, x| {
            code.mul(x, x);
            let (a, b) =
                (code.add(code.add(x, code.int(1)), code.int(2)), code.add(code.int(3), x));
            code.and(a, b)
        });
        assert_eq!(left, [Operation::Binary(crate::llvm::Binary::Add)]);
    }

    #[test]
    fn a_variable_set_on_one_branch_becomes_a_select() {
        let left = optimised(|code, x| {
            let variable = code.element(code.allocate(Type::I32, 1), code.int(0));
            let (then, join) = (code.new_block(), code.new_block());
            code.exit(Exit::Branch(code.equals(x, 7), [then, join]));
            code.move_to(then);
            code.store(variable, x);
            code.exit(Exit::Jump(join));
            code.move_to(join);
            code.load(variable)
        });
        assert!(matches!(left[..], [Operation::Compare(_), Operation::Select]), "{left:?}");
    }

    #[test]
    fn deep_nesting_needs_no_stack() {
        const DEPTH: u32 = 20_000;
        let nest = |code: &Builder, x| {
            let mut joins = Vec::new();
            for depth in 0..DEPTH {
                let (then, join) = (code.new_block(), code.new_block());
                code.exit(Exit::Branch(code.equals(x, depth), [then, join]));
                code.move_to(then);
                code.call(Intrinsic::Barrier, Type::VOID, &[x]);
                joins.push(join);
            }
            for join in joins.into_iter().rev() {
                code.exit(Exit::Jump(join));
                code.move_to(join);
            }
            x
        };
        let thread = std::thread::Builder::new().stack_size(256 << 10);
        let left = thread.spawn(move || optimised(nest)).unwrap().join().unwrap();
        assert_eq!(left.len(), DEPTH as usize);
    }
}
