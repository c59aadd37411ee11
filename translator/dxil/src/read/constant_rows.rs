//! Finds the constant buffers that DXC's code reads at a computed row, as root constants cannot be.

use bake_interface::{Register, RegisterClass};

use super::bitcode::{Module, Operation, Value};
use super::container::{CODE, Container};
use super::declared::{Record, records};
use crate::llvm::Intrinsic;

impl Container<'_> {
    /// `None` if the container cannot be read.
    pub fn indexes_rows_of(&self, register: Register) -> Option<bool> {
        let module = self.module(CODE).ok()??;
        let is_there = |it: &Record| {
            (it.view.class, it.space, it.index)
                == (RegisterClass::B, Some(register.space), Some(register.index))
        };
        let Some(buffer) = records(&module).ok()?.into_iter().find(is_there) else {
            return Some(false);
        };
        let is_indexed = |load: &[Value]| match *load {
            [_, handle, row] => {
                module.bits(row).is_none() && is_of(&module, handle, &buffer) == Some(true)
            }
            _ => false,
        };
        Some(module.calls("dx.op.cbufferLoadLegacy").any(is_indexed))
    }
}

/// Whether the handle of a constant buffer is one of `buffer`.
fn is_of(module: &Module, handle: Value, buffer: &Record) -> Option<bool> {
    let maker = |value| {
        let call =
            module.instruction(value).filter(|it| matches!(it.operation, Operation::Call(_)))?;
        let (&opcode, arguments) = call.operands.split_first()?;
        Some((Intrinsic::from_opcode(module.bits(opcode)?)?, arguments))
    };
    let (intrinsic, arguments) = match maker(handle)? {
        (Intrinsic::AnnotateHandle, arguments) => maker(*arguments.first()?)?,
        plain => plain,
    };
    Some(match (intrinsic, arguments) {
        (Intrinsic::CreateHandle, &[_, id, ..]) => module.bits(id)? == u64::from(buffer.id),
        (Intrinsic::HandleFromBinding, &[range, ..]) => {
            let [first, space] = [0, 2].map(|at| module.field_bits(range, at).map(|it| it as u32));
            (first, space) == (buffer.index, buffer.space)
        }
        (Intrinsic::HandleForLibrary, &[loaded]) => {
            module.instruction(loaded)?.operands.first() == buffer.symbol.as_ref()
        }
        _ => false,
    })
}
