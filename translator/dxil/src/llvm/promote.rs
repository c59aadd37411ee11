//! Takes local arrays out of memory.
//!
//! An array that is only indexed by constants becomes SSA values. An array that only ever holds
//! constants becomes a global table. An element that was never written reads as zero, because the
//! validator rejects arithmetic on undefined values.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::dominators::Dominators;
use super::ir::{BlockId, Function, Global, Instruction, Module, Operation, Value};

#[derive(Default)]
struct Uses {
    read: bool,
    /// Whether an index is only known at run time.
    indexed: bool,
    /// Whether anything but a load or a store uses the array's address.
    escapes: bool,
    /// Whether any store has a run-time index or value, or gives an element a second value.
    varies: bool,
    contents: BTreeMap<u64, u64>,
}

/// An array and a constant index.
type Cell = (Value, u64);

/// Says whether any array was removed.
pub fn promote(module: &mut Module, function: &mut Function, dominators: &Dominators) -> bool {
    let mut arrays = survey(module, function);
    arrays.retain(|_, uses| !(uses.escapes || uses.read && uses.indexed && uses.varies));
    if arrays.is_empty() {
        return false;
    }
    let is_table = |uses: &Uses| uses.read && uses.indexed;
    let mut cells: BTreeMap<Cell, Vec<BlockId>> = BTreeMap::new();
    for (id, block) in function.blocks.iter_mut().enumerate() {
        block.body.retain(|&value| {
            let Some((Operation::Store, pointer)) = access(module, value) else { return true };
            let Some(uses) = arrays.get(&module.array_of(pointer)) else { return true };
            let kept = cell(module, pointer).filter(|_| uses.read && !uses.indexed);
            kept.map(|cell| cells.entry(cell).or_default().push(id)).is_some()
        });
    }
    let phis = place_phis(module, function, dominators, &cells);
    rename(module, function, dominators, &phis, |array| {
        arrays.get(&array).is_some_and(|uses| !uses.indexed)
    });
    for (&array, uses) in arrays.iter().filter(|(_, uses)| is_table(uses)) {
        let pointer = module.type_of(array);
        let (ty, (element, length)) = (module.pointee(array).0, module.types.array_behind(pointer));
        let contents = (0..length.into()).map(|at| uses.contents.get(&at).copied().unwrap_or(0));
        let contents = Some(module.table(element, contents.collect()));
        let table =
            module.global(ty, 0, Global { name: format!("table{}", array.index()), contents });
        module.replace(array, table);
    }
    true
}

fn access(module: &Module, value: Value) -> Option<(Operation, Value)> {
    let instruction = module.instruction(value)?;
    matches!(instruction.operation, Operation::Load | Operation::Store)
        .then(|| (instruction.operation, instruction.operands[0]))
}

fn cell(module: &Module, pointer: Value) -> Option<Cell> {
    let &[array, index] = module.operands(pointer) else { return None };
    Some((array, module.bits(index)?))
}

fn survey(module: &Module, function: &Function) -> BTreeMap<Value, Uses> {
    let mut arrays = BTreeMap::<Value, Uses>::new();
    for value in function.instructions() {
        let Some(Instruction { operation, operands, .. }) = module.instruction(value) else {
            continue;
        };
        match operation {
            Operation::Allocate => drop(arrays.insert(value, Uses::default())),
            Operation::Load | Operation::Store => {
                let Some(uses) = arrays.get_mut(&module.array_of(operands[0])) else { continue };
                let index = cell(module, operands[0]).map(|(_, index)| index);
                uses.indexed |= index.is_none();
                let Some(&stored) = operands.get(1) else {
                    uses.read = true;
                    continue;
                };
                uses.varies |= index.zip(module.bits(stored)).is_none_or(|(index, bits)| {
                    *uses.contents.entry(index).or_insert(bits) != bits
                });
            }
            Operation::Call(..)
            | Operation::Member { .. }
            | Operation::Atomic(_)
            | Operation::CompareExchange => {
                for &operand in operands {
                    arrays.entry(module.array_of(operand)).and_modify(|uses| uses.escapes = true);
                }
            }
            _ => {}
        }
    }
    arrays
}

/// For each block, the new phis and the cells that they stand for.
fn place_phis(
    module: &mut Module,
    function: &mut Function,
    dominators: &Dominators,
    cells: &BTreeMap<Cell, Vec<BlockId>>,
) -> Vec<Vec<(Cell, Value)>> {
    let frontiers = dominators.frontiers(function);
    let mut phis = vec![Vec::<(Cell, Value)>::new(); function.blocks.len()];
    for (&cell, stores) in cells {
        let ty = module.types.array_behind(module.type_of(cell.0)).0;
        let zero = module.scalar(ty, 0);
        let mut pending = stores.clone();
        pending.dedup();
        while let Some(block) = pending.pop() {
            for &join in &frontiers[block] {
                if phis[join].last().is_some_and(|&(last, _)| last == cell) {
                    continue;
                }
                let incoming = vec![zero; function.blocks[join].predecessors.len()];
                let phi = module.add_instruction(ty, Operation::Phi, &incoming);
                function.blocks[join].phis.push(phi);
                phis[join].push((cell, phi));
                pending.push(join);
            }
        }
    }
    phis
}

fn rename(
    module: &mut Module,
    function: &mut Function,
    dominators: &Dominators,
    phis: &[Vec<(Cell, Value)>],
    promoted: impl Fn(Value) -> bool,
) {
    // A stack for each cell of the values stored to it, with their blocks. Entries from blocks that
    // do not dominate the current one are popped only when they are next looked at.
    let mut histories = FxHashMap::<Cell, Vec<(BlockId, Value)>>::default();
    let latest = |history: &mut Vec<(BlockId, Value)>, block| {
        while history.pop_if(|(origin, _)| !dominators.dominates(*origin, block)).is_some() {}
        history.last().map(|&(_, value)| value)
    };
    for &block in &dominators.preorder {
        for &(cell, phi) in &phis[block] {
            histories.entry(cell).or_default().push((block, phi));
        }
        function.blocks[block].body.retain(|&value| {
            let Some((operation, pointer)) = access(module, value) else { return true };
            let Some(cell) = cell(module, pointer).filter(|cell| promoted(cell.0)) else {
                return true;
            };
            let history = histories.entry(cell).or_default();
            if operation == Operation::Store {
                history.push((block, module.resolve(module.operands(value)[1])));
            } else {
                let held = latest(history, block);
                let held = held.unwrap_or_else(|| module.scalar(module.type_of(value), 0));
                module.replace(value, held);
            }
            false
        });
        for &target in function.blocks[block].exit.targets() {
            let edges = function.blocks[target].predecessors.iter().enumerate();
            for (edge, _) in edges.filter(|&(_, &from)| from == block) {
                for &(cell, phi) in &phis[target] {
                    if let Some(held) = latest(histories.entry(cell).or_default(), block) {
                        module.set_operand(phi, edge, held);
                    }
                }
            }
        }
    }
}
