//! The order of the passes, with value numbering and dead-code removal.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::dominators::Dominators;
use super::flow::{sole_value, tidy};
use super::fold::fold;
use super::ir::{BlockId, Effect, Function, Module, Operation, Value, Values};
use super::promote::promote;

/// Each round is complete in itself, so stopping early only leaves the code a little longer.
const MOST_ROUNDS: usize = 12;

/// Leaves the blocks in reverse postorder, and every operand resolved.
pub fn optimise(module: &mut Module, function: &mut Function) {
    for round in 0..MOST_ROUNDS {
        let tidied = tidy(module, function);
        let dominators = Dominators::new(function);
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
    let writes = |&value: &Value| {
        module.instruction(value).is_some_and(|instruction| instruction.effect == Effect::Writes)
    };
    let mut pending: Vec<_> = function.instructions().filter(writes).collect();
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

/// A precise store, which is that of an invariant output, makes all that it comes from precise.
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
        if let Some(store) = module.instruction(value).filter(|i| i.operation == Operation::Store) {
            stores.entry(module.array_of(store.operands[0])).or_default().push(value);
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
