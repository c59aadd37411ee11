//! A module as DXC wrote it. Its types and operations are the writer's, and it also has what only
//! DXC writes: vectors, calls with results, and metadata to look things up in.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::llvm::{Atomic, Binary, BlockId, Cast, Type, TypeKind, Types};
use crate::read::error::{OrDamaged, Result};

/// An index into [`Module::values`]. Every value that a parsed module mentions is there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(pub u32);

pub type Values = SmallVec<[Value; 4]>;

pub enum Definition {
    Variable {
        initialiser: Option<Value>,
        is_constant: bool,
    },
    /// An index into [`Module::functions`], unless the function is only declared.
    Function(Option<usize>),
    Parameter,
    /// An index into [`Module::instructions`].
    Result(usize),
    /// The bits of an integer or a float, zero-extended.
    Scalar(u64),
    Zero,
    Undefined,
    Aggregate(Values),
    /// The bits of each scalar in an array or vector.
    Data(Vec<u64>),
    Expression(Operation, Values),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Operation {
    Binary(Binary),
    Cast(Cast),
    /// A cast from, to or between pointers, other than of their bits.
    PointerCast,
    /// LLVM's number for the predicate.
    Compare(u32),
    /// Condition, then, else.
    Select,
    Extract(SmallVec<[u32; 2]>),
    Insert(SmallVec<[u32; 2]>),
    ExtractElement,
    InsertElement,
    Shuffle,
    /// The block that each operand comes from.
    Phi(Vec<BlockId>),
    Allocate,
    /// A pointer, and an index for each step from it.
    Address,
    Load,
    /// Pointer, value.
    Store,
    Atomic(Atomic),
    /// Pointer, expected value, new value.
    CompareExchange,
    Call(Value),
    /// This and those below end a block.
    Return,
    Unreachable,
    /// With one target it has no condition.
    Branch(SmallVec<[BlockId; 2]>),
    /// The operands are the selector and each case's value. The first target is the default.
    Switch(Vec<BlockId>),
}

impl Operation {
    pub fn ends_block(&self) -> bool {
        matches!(self, Self::Return | Self::Unreachable | Self::Branch(_) | Self::Switch(_))
    }

    pub fn targets(&self) -> &[BlockId] {
        match self {
            Self::Branch(targets) => targets,
            Self::Switch(targets) => targets,
            _ => &[],
        }
    }
}

pub struct Instruction {
    pub operation: Operation,
    pub operands: Values,
    pub result: Option<Value>,
    /// Whether it has fast-math flags.
    pub is_fast: bool,
    /// Its line in the source, or 0.
    pub line: u32,
    /// Pairs of a kind's number and an index into [`Module::metadata`].
    pub attachments: SmallVec<[(u32, u32); 1]>,
}

pub struct Function {
    pub parameters: Vec<Value>,
    /// Each block's part of [`Module::instructions`]. None is empty, and every target exists.
    pub blocks: Vec<std::ops::Range<usize>>,
}

pub enum Metadata {
    Text(String),
    Value(Value),
    /// Each item is one more than an index into [`Module::metadata`], or 0 for null.
    Node(Vec<u32>),
    /// Debug information.
    Other,
}

#[derive(Default)]
pub struct Module {
    pub types: Types,
    pub values: Vec<(Type, Definition)>,
    /// The global variables, in order.
    pub variables: Vec<Value>,
    pub functions: Vec<Function>,
    pub instructions: Vec<Instruction>,
    /// The names of variables and functions.
    pub names: FxHashMap<Value, String>,
    pub metadata: Vec<Metadata>,
    pub named_metadata: FxHashMap<String, u32>,
    pub attachment_kinds: FxHashMap<String, u32>,
    /// The names and values of the attributes that functions have beside LLVM's own.
    pub attributes: Vec<(String, String)>,
    /// Without this, a 16-bit type stands for `min16float` and its kin, and takes 32 bits.
    pub has_native_halves: bool,
}

impl Module {
    pub fn type_of(&self, value: Value) -> Type {
        self.values[value.0 as usize].0
    }

    pub fn definition(&self, value: Value) -> &Definition {
        &self.values[value.0 as usize].1
    }

    pub fn name(&self, value: Value) -> &str {
        self.names.get(&value).map_or("", |name| name)
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    pub fn instruction(&self, value: Value) -> Option<&Instruction> {
        match self.definition(value) {
            &Definition::Result(index) => self.instructions.get(index),
            _ => None,
        }
    }

    pub fn function(&self, value: Value) -> Option<&Function> {
        match self.definition(value) {
            &Definition::Function(index) => self.functions.get(index?),
            _ => None,
        }
    }

    /// The operands of each call of a function whose name starts with `prefix`.
    pub fn calls(&self, prefix: &str) -> impl Iterator<Item = &[Value]> {
        let is_wanted = move |it: &&Instruction| matches!(it.operation, Operation::Call(callee) if self.name(callee).starts_with(prefix));
        self.instructions.iter().filter(is_wanted).map(|it| &it.operands[..])
    }

    /// The bits of a scalar constant.
    pub fn bits(&self, value: Value) -> Option<u64> {
        match self.definition(value) {
            &Definition::Scalar(bits) => Some(bits),
            _ => None,
        }
    }

    pub fn is_undefined(&self, value: Value) -> bool {
        matches!(self.definition(value), Definition::Undefined)
    }

    pub fn is_parameter(&self, value: Value) -> bool {
        matches!(self.definition(value), Definition::Parameter)
    }

    /// The bits of a field of a constant structure.
    pub fn field_bits(&self, value: Value, index: usize) -> Option<u64> {
        match self.definition(value) {
            Definition::Zero => Some(0),
            Definition::Aggregate(fields) => self.bits(*fields.get(index)?),
            _ => None,
        }
    }

    /// The global that a constant is a cast of, or the value itself.
    pub fn uncast(&self, value: Value) -> Value {
        match self.definition(value) {
            Definition::Expression(Operation::Cast(_), operands) => operands[0],
            _ => value,
        }
    }

    /// The bits in a scalar, and 0 for any other type. LLVM may count a loop's turns in an odd number.
    pub fn width(&self, ty: Type) -> u32 {
        match *self.types.kind(ty) {
            TypeKind::Int(bits @ ..=64) => bits,
            _ => ty.bits(),
        }
    }

    pub fn mask(&self, ty: Type) -> u64 {
        u64::MAX.checked_shr(64 - self.width(ty)).unwrap_or(0)
    }

    /// The number of fields, elements or components of an aggregate or vector.
    pub fn part_count(&self, ty: Type) -> Option<u32> {
        match self.types.kind(ty) {
            &(TypeKind::Array { length, .. } | TypeKind::Vector { length, .. }) => Some(length),
            TypeKind::Struct { fields, .. } => Some(fields.len() as u32),
            _ => None,
        }
    }

    /// The type of a field, element or component.
    pub fn part(&self, ty: Type, index: u32) -> Result<Type> {
        let part = match self.types.kind(ty) {
            TypeKind::Array { element, .. } | TypeKind::Vector { element, .. } => Some(element),
            TypeKind::Struct { fields, .. } => fields.get(index as usize),
            _ => None,
        };
        part.copied().or_damaged("a part of a type")
    }

    pub fn struct_name(&self, ty: Type) -> &str {
        match self.types.kind(ty) {
            TypeKind::Struct { name: Some(name), .. } => name,
            _ => "",
        }
    }

    /// What is left of `ty` without its arrays.
    pub fn innermost(&self, mut ty: Type) -> Type {
        while let &TypeKind::Array { element, .. } = self.types.kind(ty) {
            ty = element;
        }
        ty
    }

    /// The number of elements in all of `ty`'s array dimensions.
    pub fn element_count(&self, ty: Type) -> u32 {
        match *self.types.kind(ty) {
            TypeKind::Array { element, length } => {
                length.saturating_mul(self.element_count(element))
            }
            _ => 1,
        }
    }

    pub fn exit(&self, function: &Function, block: BlockId) -> &Instruction {
        &self.instructions[function.blocks[block].end - 1]
    }

    /// The reachable blocks, each before those that it leads to, except along back edges.
    pub fn block_order(&self, function: &Function) -> Vec<BlockId> {
        let targets = |block| self.exit(function, block).operation.targets();
        crate::llvm::reverse_postorder(function.blocks.len(), targets)
    }
}
