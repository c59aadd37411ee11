//! The types of a module's variables, as trees that a partner can declare again.

use std::collections::HashMap;

use rspirv::dr::{Instruction, Module, Operand};
use rspirv::spirv::{Op, StorageClass, Word};

use super::interface::literal;
use crate::error::{Error, Result, unsupported};
use crate::number::{Encoding, Kind};

const DEEPEST: u32 = 64;
const MOST_NUMBERS: u64 = 1 << 16;

/// Every number in it takes one 32-bit word.
#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Scalar(Kind),
    Vector(Box<Shape>, u32),
    Matrix(Box<Shape>, u32),
    Array(Box<Shape>, u32),
    Struct(Vec<Shape>),
}

impl Shape {
    pub fn vector(kind: Kind, length: u32) -> Self {
        Self::Vector(Box::new(Self::Scalar(kind)), length)
    }

    pub fn parts(&self) -> Vec<&Self> {
        match self {
            Self::Scalar(_) => Vec::new(),
            Self::Vector(part, count) | Self::Matrix(part, count) | Self::Array(part, count) => {
                vec![part; *count as usize]
            }
            Self::Struct(members) => members.iter().collect(),
        }
    }

    /// How many numbers it holds.
    pub fn words(&self) -> u32 {
        match self {
            Self::Scalar(_) => 1,
            Self::Vector(part, count) | Self::Matrix(part, count) | Self::Array(part, count) => {
                part.words().saturating_mul(*count)
            }
            Self::Struct(members) => members.iter().map(Self::words).fold(0, u32::saturating_add),
        }
    }

    /// Its numbers in order. DXIL's integers have no sign and its booleans are integers, so all of
    /// those are read as signed.
    pub fn encodings(&self) -> Vec<Encoding> {
        match self {
            Self::Scalar(Kind::Float) => vec![Encoding::F32],
            Self::Scalar(_) => vec![Encoding { kind: Kind::Signed, size: 4 }],
            _ => self.parts().into_iter().flat_map(Self::encodings).collect(),
        }
    }
}

/// A module's types, constants and global variables.
pub struct Types(HashMap<Word, Instruction>);

fn malformed() -> Error {
    Error::Input("a variable's type is malformed".into())
}

impl Types {
    pub fn new(module: &Module) -> Self {
        let globals = module.types_global_values.iter();
        Self(globals.filter_map(|global| Some((global.result_id?, global.clone()))).collect())
    }

    fn operand(&self, of: &Instruction, index: usize) -> Result<&Instruction> {
        let id = of.operands.get(index).and_then(Operand::id_ref_any);
        id.and_then(|id| self.0.get(&id)).ok_or_else(malformed)
    }

    pub fn constant(&self, id: Word) -> Option<u32> {
        literal(self.0.get(&id)?.operands.first())
    }

    /// The global variables of a class, by id.
    pub fn variables(&self, class: StorageClass) -> Vec<Word> {
        let is_wanted = |it: &&Instruction| {
            it.class.opcode == Op::Variable
                && it.operands.first() == Some(&Operand::StorageClass(class))
        };
        let mut ids: Vec<Word> =
            self.0.values().filter(is_wanted).filter_map(|it| it.result_id).collect();
        ids.sort_unstable();
        ids
    }

    /// What the first variable of a class holds.
    pub fn first(&self, class: StorageClass) -> Result<Option<Shape>> {
        self.variables(class).first().map(|&variable| self.held_by(variable)).transpose()
    }

    pub fn held_by(&self, variable: Word) -> Result<Shape> {
        let pointer = self.0.get(&variable).and_then(|it| self.0.get(&it.result_type?));
        self.shape(self.operand(pointer.ok_or_else(malformed)?, 1)?, 0)
    }

    fn shape(&self, ty: &Instruction, depth: u32) -> Result<Shape> {
        if depth > DEEPEST {
            return Err(malformed());
        }
        let number = |of: &Instruction, at| literal(of.operands.get(at)).ok_or_else(malformed);
        let part = |index| self.shape(self.operand(ty, index)?, depth + 1);
        let shape = match ty.class.opcode {
            Op::TypeBool => Shape::Scalar(Kind::Bool),
            Op::TypeFloat if number(ty, 0)? == 32 => Shape::Scalar(Kind::Float),
            Op::TypeInt if number(ty, 0)? == 32 => {
                Shape::Scalar(if number(ty, 1)? == 1 { Kind::Signed } else { Kind::Unsigned })
            }
            Op::TypeVector => Shape::Vector(part(0)?.into(), number(ty, 1)?),
            Op::TypeMatrix => Shape::Matrix(part(0)?.into(), number(ty, 1)?),
            Op::TypeArray => Shape::Array(part(0)?.into(), number(self.operand(ty, 1)?, 0)?),
            Op::TypeStruct => {
                Shape::Struct((0..ty.operands.len()).map(part).collect::<Result<_>>()?)
            }
            _ => return unsupported("a payload or output that holds other than 32-bit numbers"),
        };
        match u64::from(shape.words()) {
            0..=MOST_NUMBERS => Ok(shape),
            _ => unsupported(format!("a payload or output of more than {MOST_NUMBERS} numbers")),
        }
    }
}
