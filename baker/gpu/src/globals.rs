//! A module's types, constants and variables by id, with their decorations.

use std::collections::HashMap;

use rspirv::dr::{Instruction, Module, Operand};
use rspirv::spirv::{Decoration, Word};

pub struct Globals<'a> {
    definitions: HashMap<Word, &'a Instruction>,
    decorations: HashMap<(Word, Decoration), &'a [Operand]>,
}

impl<'a> Globals<'a> {
    pub fn of(module: &'a Module) -> Self {
        let definitions =
            module.types_global_values.iter().filter_map(|inst| Some((inst.result_id?, inst)));
        let decorations = module.annotations.iter().filter_map(|inst| match &inst.operands[..] {
            [Operand::IdRef(id), Operand::Decoration(which), rest @ ..] => {
                Some(((*id, *which), rest))
            }
            _ => None,
        });
        Self { definitions: definitions.collect(), decorations: decorations.collect() }
    }

    pub fn get(&self, id: Word) -> Option<&'a Instruction> {
        self.definitions.get(&id).copied()
    }

    /// The operands of a decoration, if `id` has it.
    pub fn decoration(&self, id: Word, decoration: Decoration) -> Option<&'a [Operand]> {
        self.decorations.get(&(id, decoration)).copied()
    }

    pub fn number(&self, id: Word, decoration: Decoration) -> Option<u32> {
        literal(self.decoration(id, decoration)?)
    }

    /// The definition of an instruction's operand.
    pub fn operand(&self, inst: &Instruction, index: usize) -> Option<&'a Instruction> {
        self.get(inst.operands.get(index)?.id_ref_any()?)
    }

    /// The type that a variable holds.
    pub fn pointee(&self, variable: &Instruction) -> Option<&'a Instruction> {
        self.operand(self.get(variable.result_type?)?, 1)
    }

    /// `None` if the length is computed from specialisation constants.
    pub fn length(&self, array: &Instruction) -> Option<u32> {
        literal(&self.operand(array, 1)?.operands)
    }
}

pub fn literal(operands: &[Operand]) -> Option<u32> {
    match operands {
        [Operand::LiteralBit32(number)] => Some(*number),
        _ => None,
    }
}
