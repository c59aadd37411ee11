//! Reads a module's varyings, makes it write them to a buffer, and generates its partners.

mod capture;
mod generate;
mod interface;

pub use capture::capture;
pub use generate::{Direction, copy_samples, triangle};
pub use interface::{Slot, interface};
use rspirv::dr::{Module, Operand};
use rspirv::spirv::{Capability, Op};

use crate::error::{Error, Result};

pub fn words(bytes: &[u8]) -> Result<Vec<u32>> {
    ash::util::read_spv(&mut std::io::Cursor::new(bytes))
        .map_err(|error| Error::Input(format!("the code is not SPIR-V: {error}")))
}

pub fn parse(bytes: &[u8]) -> Result<Module> {
    rspirv::dr::load_words(words(bytes)?)
        .map_err(|error| Error::Unsupported(format!("SPIR-V that rspirv cannot read: {error}")))
}

pub fn declares(module: &Module, capability: Capability) -> bool {
    module.capabilities.iter().any(|it| it.operands == [Operand::Capability(capability)])
}

pub fn discards(module: &Module) -> bool {
    let discards = [Op::Kill, Op::TerminateInvocation, Op::DemoteToHelperInvocation];
    module.all_inst_iter().any(|instruction| discards.contains(&instruction.class.opcode))
}
