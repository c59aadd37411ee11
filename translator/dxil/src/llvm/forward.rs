//! Replaces each load from a local copy of the vertices' inputs with a direct read of the input.
//!
//! DXC copies a whole input patch into an array before it indexes that.

use rustc_hash::FxHashMap;

use super::intrinsic::Intrinsic::{LoadControlPoint, LoadInput};
use super::ir::{Function, Instruction, Module, Operation, Value};

/// The local array is then never read, so [`super::promote`] removes it.
pub fn forward_vertex_inputs(module: &mut Module, function: &Function) {
    // For each array: the input read that fills it, if every store puts vertex `i` in element `i`.
    let mut copies = FxHashMap::<Value, Option<Instruction>>::default();
    for store in function.instructions() {
        let Some(&[pointer, stored]) = module.operands_of(store, Operation::Store) else {
            continue;
        };
        let Some((array, index)) = local_element(module, pointer) else { continue };
        let read = module.instruction(module.resolve(stored)).filter(|read| {
            matches!(read.operation, Operation::Call(LoadInput | LoadControlPoint, _))
                && read.operands[3] == index
        });
        let known = copies.entry(array).or_insert_with(|| read.cloned());
        let agree = |(a, b): (&Instruction, &Instruction)| {
            a.operation == b.operation && a.operands[..3] == b.operands[..3]
        };
        if !known.as_ref().zip(read).is_some_and(agree) {
            *known = None;
        }
    }
    copies.retain(|_, read| read.is_some());
    for value in function.instructions().filter(|_| !copies.is_empty()) {
        let load = module.operands_of(value, Operation::Load);
        let element = load.and_then(|load| local_element(module, load[0]));
        let Some((array, index)) = element else { continue };
        if let Some((Some(read), load)) = copies.get(&array).zip(module.instruction_mut(value)) {
            *load = read.clone();
            load.operands[3] = index;
        }
    }
}

fn local_element(module: &Module, pointer: Value) -> Option<(Value, Value)> {
    let &[array, index] = module.operands_of(module.resolve(pointer), Operation::Element)? else {
        return None;
    };
    (module.operation(array)? == Operation::Allocate).then(|| (array, module.resolve(index)))
}
