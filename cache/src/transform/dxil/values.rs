//! Follows how LLVM 3.7 numbers values. It is near enough for compression, and no more.

use std::ops::Range;

use super::super::slots::{Value, mix};
use super::bits::Field;

const MODULE_BLOCK: u64 = 8;
const CONSTANTS_BLOCK: u64 = 11;
pub const FUNCTION_BLOCK: u64 = 12;
const TYPE_BLOCK: u64 = 17;
const CALL: u64 = 34;

#[derive(Clone, Copy, Default)]
struct Type {
    meaning: u64,
    /// Whether it is `void`, or a function that returns that.
    is_void: bool,
}

#[derive(Default)]
pub struct Values {
    types: Vec<Type>,
    /// Variables, functions and constants: all values that no instruction makes.
    pub globals: Vec<Value>,
    constant_type: u64,
}

impl Values {
    fn ty(&self, id: u64) -> Type {
        self.types.get(id as usize).copied().unwrap_or_default()
    }

    /// Takes note of a record that is not an instruction.
    pub fn declare(&mut self, block: u64, code: u64, operands: &[Field]) {
        const VOID: u64 = 2;
        const FUNCTION: u64 = 21;
        let operand = |at: usize| operands.get(at).map_or(0, |field| field.value);
        // The operands in `types` are types, whose ids differ from one module to the next.
        let hash = |seed, types: Range<usize>| {
            operands.iter().enumerate().fold(mix(seed, code), |hash, (at, &Field { value, .. })| {
                mix(hash, if types.contains(&at) { self.ty(value).meaning } else { value })
            })
        };
        let meaning = match (block, code) {
            // The number of types, and a structure's name.
            (TYPE_BLOCK, 1 | 19) => return,
            (TYPE_BLOCK, _) => {
                let types = match code {
                    8 => 0..1,
                    11 | 12 | 18 | 20 | FUNCTION => 1..operands.len(),
                    _ => 0..0,
                };
                let is_void = code == VOID || code == FUNCTION && self.ty(operand(1)).is_void;
                return self.types.push(Type { meaning: hash(0, types), is_void });
            }
            (MODULE_BLOCK, 7 | 8) => mix(code, self.ty(operand(0)).meaning),
            (CONSTANTS_BLOCK, 1) => return self.constant_type = self.ty(operand(0)).meaning,
            (CONSTANTS_BLOCK, _) => hash(self.constant_type, 0..0),
            _ => return,
        };
        self.globals.push(Value { meaning, uses: 0 });
    }

    /// Which of an instruction's operands are distances to values, and whether it makes a value.
    pub fn instruction(&self, code: u64, operands: &[Field]) -> (Range<usize>, bool) {
        match code {
            CALL => {
                (3..operands.len(), operands.get(2).is_some_and(|it| !self.ty(it.value).is_void))
            }
            // A cast, a load and the extraction of a member.
            3 | 20 | 26 => (0..1, true),
            // Arithmetic, comparisons, atomics and the like.
            2 | 6 | 27 | 28 | 38 => (0..2, true),
            7 | 8 | 29 | 46 => (0..3, true),
            // An element's address.
            43 => (2..operands.len(), true),
            // A phi, and a local variable.
            16 | 19 => (0..0, true),
            // A store.
            44 => (0..2, false),
            _ => (0..0, false),
        }
    }
}
