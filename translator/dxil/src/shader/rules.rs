//! Checks whether a hull or mesh shader can be lowered directly, or needs its fallback form.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::{Program, Stage, SystemValue};
use crate::llvm::{Dominators, Effect, Intrinsic, Operation, Value};

impl Program {
    /// `repeated` is code that both hull functions run. If it writes a UAV, this makes its UAV
    /// accesses removable, and gives them. None may survive, as a second run could read other data.
    pub fn drop_effects(&mut self, repeated: &Range<usize>) -> FxHashSet<Value> {
        let effect = |value| self.module.instruction(value).map(|call| call.effect);
        let touches_view = |arguments: &[Value]| {
            let handle = arguments.first().and_then(|first| self.handles.get(first));
            handle.is_some_and(|handle| handle.view.is_writable())
        };
        let calls = self.calls().filter(|(call, ..)| repeated.contains(&call.index()));
        let calls = calls.filter(|(.., arguments)| touches_view(arguments)).map(|(call, ..)| call);
        let accesses = FxHashSet::from_iter(calls.filter(|&it| effect(it) != Some(Effect::Pure)));
        if !accesses.iter().any(|&call| self.module.writes(call)) {
            return FxHashSet::default();
        }
        for &call in &accesses {
            if let Some(call) = self.module.instruction_mut(call) {
                call.effect = Effect::Reads;
            }
        }
        accesses
    }

    /// Whether one call sets the counts before any store, and each system value is written whole.
    pub fn follows_mesh_rules(&self) -> bool {
        use Intrinsic::{EmitIndices, SetMeshCounts, StorePrimitive, StoreVertex};
        if !matches!(self.stage, Stage::Mesh(_)) {
            return true;
        }
        let function = &self.functions[0];
        let dominators = Dominators::new(function);
        let mut counted_in = None;
        for (id, block) in function.blocks.iter().enumerate() {
            for instruction in block.body.iter().filter_map(|&it| self.module.instruction(it)) {
                let holds = match instruction.operation {
                    Operation::Call(SetMeshCounts, _) => counted_in.replace(id).is_none(),
                    Operation::Call(StoreVertex | StorePrimitive | EmitIndices, _) => {
                        counted_in.is_some_and(|first| dominators.dominates(first, id))
                    }
                    _ => true,
                };
                if !holds {
                    return false;
                }
            }
        }
        let mut outputs = self.outputs.elements.iter();
        outputs.all(|it| it.system_value == SystemValue::None || it.used == (1 << it.columns) - 1)
    }
}
