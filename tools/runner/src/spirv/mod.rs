//! Reads a module's varyings, makes it write them to a buffer, and generates its partners.

mod capture;
mod domain_point;
pub mod idle;
mod interface;
pub mod partners;
pub mod rays;
mod samples;
mod shape;
mod tap;
mod writer;

pub use capture::{Captured, capture};
pub use domain_point::expose_domain_point;
pub use interface::{Interface, Slot, interface};
use rspirv::dr::{Instruction, Module, Operand};
use rspirv::spirv::{BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, Op};
pub use samples::{Direction, copy_samples};
pub use shape::{Shape, Types};
pub use tap::{COUNTS, tap};

use crate::error::{Error, Result};

pub fn words(bytes: &[u8]) -> Result<Vec<u32>> {
    ash::util::read_spv(&mut std::io::Cursor::new(bytes))
        .map_err(|error| Error::Input(format!("the code is not SPIR-V: {error}")))
}

pub fn parse(bytes: &[u8]) -> Result<Module> {
    let mut module = rspirv::dr::load_words(loadable(&words(bytes)?))
        .map_err(|error| Error::Unsupported(format!("SPIR-V that rspirv cannot read: {error}")))?;
    for mode in &mut module.execution_modes {
        if matches!(mode.operands.get(2), Some(Operand::IdRef(_))) {
            *mode = Instruction::new(Op::ExecutionModeId, None, None, mode.operands.clone());
        }
    }
    Ok(module)
}

/// rspirv reads no extended instruction outside a function, where debug information has some. It
/// reads an `OpExecutionModeId` only as an `OpExecutionMode`.
fn loadable(words: &[u32]) -> Vec<u32> {
    let (header, mut rest) = words.split_at(words.len().min(5));
    let (mut kept, mut sets) = (header.to_vec(), Vec::new());
    while let Some(&first) = rest.first() {
        let inst;
        (inst, rest) = rest.split_at((first as usize >> 16).clamp(1, rest.len()));
        match (Op::from_u32(first & 0xffff), inst) {
            (Some(Op::ExtInstImport), [_, set, name @ ..]) => {
                let name = Vec::from_iter(name.iter().flat_map(|word| word.to_le_bytes()));
                sets.extend(name.starts_with(b"NonSemantic.Shader.").then_some(set));
            }
            (Some(Op::ExtInst), [_, _, _, set, ..]) if sets.contains(&set) => continue,
            (Some(Op::ExecutionModeId), [_, operands @ ..]) => {
                kept.push(first & !0xffff | Op::ExecutionMode as u32);
                kept.extend(operands);
                continue;
            }
            _ => {}
        }
        kept.extend(inst);
    }
    kept
}

pub fn declares(module: &Module, capability: Capability) -> bool {
    module.capabilities.iter().any(|it| it.operands == [Operand::Capability(capability)])
}

pub fn discards(module: &Module) -> bool {
    let discards = [Op::Kill, Op::TerminateInvocation, Op::DemoteToHelperInvocation];
    module.all_inst_iter().any(|instruction| discards.contains(&instruction.class.opcode))
}

pub fn model(module: &Module) -> Option<ExecutionModel> {
    match module.entry_points.first()?.operands.first()? {
        &Operand::ExecutionModel(model) => Some(model),
        _ => None,
    }
}

fn is_mode(instruction: &Instruction, mode: ExecutionMode) -> bool {
    instruction.operands.get(1) == Some(&Operand::ExecutionMode(mode))
}

/// The first value of an execution mode that the module has, or 0 if that takes none.
pub fn mode(module: &Module, mode: ExecutionMode) -> Option<u32> {
    let found = module.execution_modes.iter().find(|it| is_mode(it, mode))?;
    Some(interface::literal(found.operands.get(2)).unwrap_or(0))
}

pub fn remove_modes(module: &mut Module, modes: &[ExecutionMode]) {
    module.execution_modes.retain(|it| !modes.iter().any(|&mode| is_mode(it, mode)));
}

/// Turns a built-in input into an ordinary one, which a partner can feed.
pub fn move_builtin(module: &mut Module, builtin: BuiltIn, location: u32) {
    for annotation in &mut module.annotations {
        if let [_, decoration, value] = &mut annotation.operands[..]
            && *value == Operand::BuiltIn(builtin)
        {
            *decoration = Operand::Decoration(Decoration::Location);
            *value = Operand::LiteralBit32(location);
        }
    }
}

pub fn shift_bindings(module: &mut Module, distance: u32) {
    for annotation in &mut module.annotations {
        if let [_, Operand::Decoration(Decoration::Binding), Operand::LiteralBit32(binding)] =
            &mut annotation.operands[..]
        {
            *binding = binding.saturating_add(distance);
        }
    }
}
