//! Short ways into an instruction.

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Op, StorageClass, Word};

/// A part that an instruction lacks reads as 0, which is no id. Validation rules that out.
pub trait Inst {
    fn op(&self) -> Op;
    fn set_op(&mut self, op: Op);
    fn id(&self) -> Word;
    fn ty(&self) -> Word;
    fn id_at(&self, index: usize) -> Word;
    fn literal_at(&self, index: usize) -> u32;
    fn string_at(&self, index: usize) -> &str;
    /// The storage class of a variable or pointer type.
    fn class(&self) -> Option<StorageClass>;
    /// The ids among the operands.
    fn ids(&self) -> impl Iterator<Item = Word>;
    fn is_access_chain(&self) -> bool;
}

impl Inst for Instruction {
    fn op(&self) -> Op {
        self.class.opcode
    }

    fn set_op(&mut self, op: Op) {
        self.class = Instruction::new(op, None, None, Vec::new()).class;
    }

    fn id(&self) -> Word {
        self.result_id.unwrap_or(0)
    }

    fn ty(&self) -> Word {
        self.result_type.unwrap_or(0)
    }

    fn id_at(&self, index: usize) -> Word {
        self.operands.get(index).and_then(Operand::id_ref_any).unwrap_or(0)
    }

    fn literal_at(&self, index: usize) -> u32 {
        match self.operands.get(index) {
            Some(&(Operand::LiteralBit32(value) | Operand::LiteralExtInstInteger(value))) => value,
            _ => 0,
        }
    }

    fn string_at(&self, index: usize) -> &str {
        match self.operands.get(index) {
            Some(Operand::LiteralString(text)) => text,
            _ => "",
        }
    }

    fn class(&self) -> Option<StorageClass> {
        match self.operands.first() {
            Some(&Operand::StorageClass(class)) => Some(class),
            _ => None,
        }
    }

    fn ids(&self) -> impl Iterator<Item = Word> {
        self.operands.iter().filter_map(Operand::id_ref_any)
    }

    fn is_access_chain(&self) -> bool {
        matches!(self.op(), Op::AccessChain | Op::InBoundsAccessChain)
    }
}

pub fn ids(ids: impl IntoIterator<Item = Word>) -> Vec<Operand> {
    ids.into_iter().map(Operand::IdRef).collect()
}

pub fn literal(value: u32) -> Operand {
    Operand::LiteralBit32(value)
}
