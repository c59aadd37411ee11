//! Adds transform feedback to a module. Only decorations are added: its code stays as baked.

use std::collections::{BTreeMap, BTreeSet};

use rspirv::dr::{Instruction, Module, Operand};
use rspirv::spirv::{Capability, Decoration, ExecutionMode, Op, StorageClass};

use super::{Slot, interface};
use crate::error::{Result, unsupported};

#[derive(Default)]
pub struct Captured {
    /// The bytes of one vertex.
    pub stride: usize,
    /// Each output that the code writes, and its offset in a vertex.
    pub slots: Vec<(Slot, usize)>,
}

impl Captured {
    pub fn push(&mut self, slot: Slot) {
        let offset = self.stride;
        self.stride += 4 * slot.width as usize;
        self.slots.push((slot, offset));
    }
}

/// By stream, which is also the number of its buffer.
pub fn capture(module: &mut Module) -> Result<BTreeMap<u32, Captured>> {
    let xfb = Operand::ExecutionMode(ExecutionMode::Xfb);
    if module.execution_modes.iter().any(|mode| mode.operands.contains(&xfb)) {
        return unsupported("a shader with transform feedback of its own");
    }
    let outputs = interface(module, StorageClass::Output)?;
    let mut decorate = |target: &[Operand], decoration, value: usize| {
        let opcode = if target.len() == 1 { Op::Decorate } else { Op::MemberDecorate };
        let rest = [Operand::Decoration(decoration), Operand::LiteralBit32(value as u32)];
        module.annotations.push(Instruction::new(opcode, None, None, [target, &rest].concat()));
    };

    let mut streams = BTreeMap::<u32, Captured>::new();
    for slot in outputs.builtins.into_iter().chain(outputs.slots).filter(|slot| slot.used) {
        if slot.encoding.size != 4 {
            return unsupported("a shader with 16-bit outputs to capture");
        }
        let captured = streams.entry(slot.stream).or_default();
        let offset = captured.stride;
        match slot.owner {
            _ if slot.row > 0 => {}
            (variable, None) => decorate(&[Operand::IdRef(variable)], Decoration::Offset, offset),
            (_, Some((block, index))) => {
                let member = [Operand::IdRef(block), Operand::LiteralBit32(index)];
                decorate(&member, Decoration::Offset, offset);
            }
        }
        captured.push(slot);
    }
    for (&stream, captured) in &streams {
        let variables: BTreeSet<_> = captured.slots.iter().map(|(slot, _)| slot.owner.0).collect();
        for variable in variables {
            decorate(&[Operand::IdRef(variable)], Decoration::XfbBuffer, stream as usize);
            decorate(&[Operand::IdRef(variable)], Decoration::XfbStride, captured.stride);
        }
    }

    let capability = vec![Operand::Capability(Capability::TransformFeedback)];
    module.capabilities.push(Instruction::new(Op::Capability, None, None, capability));
    for function in module.entry_points.iter().filter_map(|entry| entry.operands.get(1)) {
        let mode = vec![function.clone(), xfb.clone()];
        module.execution_modes.push(Instruction::new(Op::ExecutionMode, None, None, mode));
    }
    Ok(streams)
}
