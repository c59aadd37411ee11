//! Values, instructions, blocks and functions.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::intrinsic::Intrinsic;
use super::types::{Type, Types};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(u32);

impl Value {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

pub type Values = SmallVec<[Value; 4]>;

/// A block's index in its function. The entry block is 0.
pub type BlockId = usize;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    /// The bits of an integer or a float, zero-extended.
    Scalar(u64),
    Undefined,
    Aggregate(Values),
    /// The bits of each scalar in an array. LLVM 3.7 has no such form for halves.
    Array(Vec<u64>),
    /// The address of an element of a global array: the array, zero and the index.
    Element([Value; 3]),
    /// A global, as a pointer of another type.
    Cast(Value),
}

#[derive(Clone, Debug)]
pub struct Global {
    pub name: String,
    /// A global with contents is a constant table. One without is shared memory or a resource.
    pub contents: Option<Value>,
}

/// The discriminants of this enum and the next three are the bitcode's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add = 0,
    Sub = 1,
    Mul = 2,
    UnsignedDiv = 3,
    /// Of signed integers or of floats.
    Div = 4,
    UnsignedRem = 5,
    SignedRem = 6,
    ShiftLeft = 7,
    ShiftRight = 8,
    SignedShiftRight = 9,
    And = 10,
    Or = 11,
    Xor = 12,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cast {
    Truncate = 0,
    ZeroExtend = 1,
    SignExtend = 2,
    FloatToUnsigned = 3,
    FloatToSigned = 4,
    UnsignedToFloat = 5,
    SignedToFloat = 6,
    FloatTruncate = 7,
    FloatExtend = 8,
    Bits = 11,
}

/// A float predicate's bits say whether it holds for equal (1), greater (2), less (4) and NaN (8).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Predicate {
    OrderedEq = 1,
    OrderedGt = 2,
    OrderedGe = 3,
    OrderedLt = 4,
    OrderedLe = 5,
    OrderedNe = 6,
    UnorderedEq = 9,
    UnorderedGt = 10,
    UnorderedGe = 11,
    UnorderedLt = 12,
    UnorderedLe = 13,
    UnorderedNe = 14,
    Eq = 32,
    Ne = 33,
    UnsignedGt = 34,
    UnsignedGe = 35,
    UnsignedLt = 36,
    UnsignedLe = 37,
    SignedGt = 38,
    SignedGe = 39,
    SignedLt = 40,
    SignedLe = 41,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atomic {
    Exchange = 0,
    Add = 1,
    And = 3,
    Or = 5,
    Xor = 6,
    SignedMax = 7,
    SignedMin = 8,
    UnsignedMax = 9,
    UnsignedMin = 10,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    Binary(Binary),
    Cast(Cast),
    Compare(Predicate),
    /// Condition, then, else.
    Select,
    Extract(u32),
    /// A `dx.op` function and its overload. The operands leave out the opcode.
    Call(Intrinsic, Type),
    /// One operand for each of its block's predecessors, in their order.
    Phi,
    Allocate,
    /// A pointer to an array, and an index.
    Element,
    /// A pointer to any aggregate, and an index for each step into it.
    Member {
        non_uniform: bool,
    },
    Load,
    /// Pointer, value.
    Store,
    Atomic(Atomic),
    /// Pointer, expected value, new value.
    CompareExchange,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Equal operands give an equal result.
    Pure,
    /// It can be removed when unused, but not moved or merged with an equal one.
    Reads,
    Writes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line {
    /// An index into the shader's source files.
    pub file: u32,
    pub number: u32,
}

#[derive(Clone, Debug)]
pub struct Instruction {
    pub operation: Operation,
    pub operands: Values,
    pub effect: Effect,
    pub precise: bool,
    /// Whether it may be computed with the precision of a half.
    pub relaxed: bool,
    pub line: Option<Line>,
}

impl Instruction {
    pub fn new(operation: Operation, operands: &[Value]) -> Self {
        let effect = match operation {
            Operation::Call(intrinsic, _) => intrinsic.effect(),
            Operation::Phi | Operation::Allocate | Operation::Load => Effect::Reads,
            Operation::Store | Operation::Atomic(_) | Operation::CompareExchange => Effect::Writes,
            _ => Effect::Pure,
        };
        let operands = Values::from_slice(operands);
        Self { operation, operands, effect, precise: false, relaxed: false, line: None }
    }

    /// Another instruction on the same line.
    pub fn turned_into(&self, operation: Operation, operands: &[Value]) -> Self {
        Self { line: self.line, ..Self::new(operation, operands) }
    }
}

#[derive(Clone, Debug)]
pub(super) enum Definition {
    Constant(Constant),
    Global(Global),
    Parameter,
    Instruction(Instruction),
    /// An instruction that a pass found equal to another value.
    Replaced(Value),
}

#[derive(Clone, Debug, Default)]
pub enum Exit {
    #[default]
    Return,
    /// After a call that never returns.
    Unreachable,
    Jump(BlockId),
    Branch(Value, [BlockId; 2]),
    /// The first target is the default, and the others go with `cases`.
    Switch {
        selector: Value,
        cases: Vec<Value>,
        targets: Vec<BlockId>,
    },
}

impl Exit {
    pub fn targets(&self) -> &[BlockId] {
        match self {
            Self::Return | Self::Unreachable => &[],
            Self::Jump(target) => std::slice::from_ref(target),
            Self::Branch(_, targets) => targets,
            Self::Switch { targets, .. } => targets,
        }
    }

    pub(super) fn targets_mut(&mut self) -> &mut [BlockId] {
        match self {
            Self::Return | Self::Unreachable => &mut [],
            Self::Jump(target) => std::slice::from_mut(target),
            Self::Branch(_, targets) => targets,
            Self::Switch { targets, .. } => targets,
        }
    }

    pub fn condition(&self) -> Option<Value> {
        match *self {
            Self::Branch(value, _) | Self::Switch { selector: value, .. } => Some(value),
            _ => None,
        }
    }

    pub(super) fn resolve(&mut self, module: &Module) {
        if let Self::Branch(value, _) | Self::Switch { selector: value, .. } = self {
            *value = module.resolve(*value);
        }
    }
}

/// The discriminants are DXIL's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BranchHint {
    Keep = 1,
    Flatten = 2,
}

#[derive(Clone, Copy, Debug)]
pub enum LoopHint {
    Keep,
    Unroll,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub phis: Vec<Value>,
    pub body: Vec<Value>,
    pub exit: Exit,
    /// About `exit`.
    pub branch_hint: Option<BranchHint>,
    /// About the loop that starts here.
    pub loop_hint: Option<LoopHint>,
    /// One for each edge, so a block may be here twice.
    pub predecessors: Vec<BlockId>,
}

/// A function without a result, as every entry point is.
#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub parameters: Vec<Value>,
    pub blocks: Vec<Block>,
}

impl Function {
    pub fn instructions(&self) -> impl Iterator<Item = Value> {
        self.blocks.iter().flat_map(|block| block.phis.iter().chain(&block.body).copied())
    }
}

/// The types and values that functions share.
#[derive(Default)]
pub struct Module {
    pub types: Types,
    values: Vec<(Type, Definition)>,
    constants: FxHashMap<(Type, Constant), Value>,
}

impl Module {
    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    fn define(&mut self, ty: Type, definition: Definition) -> Value {
        self.values.push((ty, definition));
        Value(self.values.len() as u32 - 1)
    }

    pub fn add_instruction(&mut self, ty: Type, operation: Operation, operands: &[Value]) -> Value {
        self.add(ty, Instruction::new(operation, operands))
    }

    pub(super) fn add(&mut self, ty: Type, instruction: Instruction) -> Value {
        self.define(ty, Definition::Instruction(instruction))
    }

    pub(super) fn definition(&self, value: Value) -> &Definition {
        &self.values[value.index()].1
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.values[value.index()].0
    }

    /// The type that a pointer points at, and its address space.
    pub fn pointee(&self, pointer: Value) -> (Type, u32) {
        self.types.pointee(self.type_of(pointer))
    }

    pub fn constant(&mut self, ty: Type, constant: Constant) -> Value {
        *self.constants.entry((ty, constant)).or_insert_with_key(|(_, constant)| {
            self.values.push((ty, Definition::Constant(constant.clone())));
            Value(self.values.len() as u32 - 1)
        })
    }

    pub fn scalar(&mut self, ty: Type, bits: u64) -> Value {
        self.constant(ty, Constant::Scalar(bits & ty.mask()))
    }

    pub fn int(&mut self, number: u32) -> Value {
        self.scalar(Type::I32, number.into())
    }

    pub fn float(&mut self, ty: Type, number: f64) -> Value {
        // Processors disagree on the sign of a NaN that they make.
        let number = if number.is_nan() { f64::from_bits(0x7ff8 << 48) } else { number };
        let bits = match ty {
            Type::F16 => half::f16::from_f64_const(number).to_bits().into(),
            Type::F32 => (number as f32).to_bits().into(),
            _ => number.to_bits(),
        };
        self.scalar(ty, bits)
    }

    /// An array of scalars with these bits.
    pub fn table(&mut self, element: Type, bits: Vec<u64>) -> Value {
        let ty = self.types.array(element, bits.len() as u32);
        let constant = match element {
            Type::F16 => {
                Constant::Aggregate(bits.into_iter().map(|it| self.scalar(element, it)).collect())
            }
            _ => Constant::Array(bits),
        };
        self.constant(ty, constant)
    }

    pub fn global(&mut self, pointee: Type, space: u32, global: Global) -> Value {
        let ty = self.types.pointer(pointee, space);
        self.define(ty, Definition::Global(global))
    }

    pub fn parameter(&mut self, pointee: Type) -> Value {
        let ty = self.types.pointer(pointee, 0);
        self.define(ty, Definition::Parameter)
    }

    /// The bits of a scalar constant.
    pub fn bits(&self, value: Value) -> Option<u64> {
        match self.definition(value) {
            Definition::Constant(Constant::Scalar(bits)) => Some(*bits),
            _ => None,
        }
    }

    /// The value of a float constant.
    pub fn number(&self, value: Value) -> Option<f64> {
        let bits = self.bits(value)?;
        match self.type_of(value) {
            Type::F16 => Some(half::f16::from_bits(bits as u16).to_f64_const()),
            Type::F32 => Some(f32::from_bits(bits as u32).into()),
            Type::F64 => Some(f64::from_bits(bits)),
            _ => None,
        }
    }

    /// The value of an integer constant, taken as signed.
    pub fn signed(&self, value: Value) -> Option<i64> {
        let bits = self.bits(value)?;
        let spare = 64 - self.type_of(value).bits();
        Some((bits << spare) as i64 >> spare)
    }

    pub fn is_undefined(&self, value: Value) -> bool {
        matches!(self.definition(value), Definition::Constant(Constant::Undefined))
    }

    pub fn instruction(&self, value: Value) -> Option<&Instruction> {
        match self.definition(value) {
            Definition::Instruction(instruction) => Some(instruction),
            _ => None,
        }
    }

    pub fn instruction_mut(&mut self, value: Value) -> Option<&mut Instruction> {
        match &mut self.values[value.index()].1 {
            Definition::Instruction(instruction) => Some(instruction),
            _ => None,
        }
    }

    pub fn operation(&self, value: Value) -> Option<Operation> {
        Some(self.instruction(value)?.operation)
    }

    pub fn writes(&self, value: Value) -> bool {
        self.instruction(value).is_some_and(|instruction| instruction.effect == Effect::Writes)
    }

    /// The operands of `value`, if `operation` makes it.
    pub fn operands_of(&self, value: Value, operation: Operation) -> Option<&[Value]> {
        self.instruction(value).filter(|it| it.operation == operation).map(|it| &it.operands[..])
    }

    pub fn operands(&self, value: Value) -> &[Value] {
        self.instruction(value).map_or(&[], |instruction| &instruction.operands)
    }

    pub fn set_operand(&mut self, value: Value, at: usize, operand: Value) {
        if let Some(instruction) = self.instruction_mut(value) {
            instruction.operands[at] = operand;
        }
    }

    /// The array or struct that a pointer points into.
    pub fn array_of(&self, pointer: Value) -> Value {
        use Operation::{Element, Member};
        match self.definition(pointer) {
            Definition::Constant(Constant::Element([array, ..])) => *array,
            Definition::Instruction(it) if matches!(it.operation, Element | Member { .. }) => {
                it.operands[0]
            }
            _ => pointer,
        }
    }

    /// Makes `old` stand for `new`. Operands still name `old` until a pass calls [`Self::resolve`].
    pub(super) fn replace(&mut self, old: Value, new: Value) {
        self.values[old.index()].1 = Definition::Replaced(new);
    }

    pub(super) fn resolve(&self, mut value: Value) -> Value {
        while let Definition::Replaced(next) = self.definition(value) {
            value = *next;
        }
        value
    }

    pub(super) fn resolve_operands(&mut self, value: Value) {
        for at in 0..self.operands(value).len() {
            self.set_operand(value, at, self.resolve(self.operands(value)[at]));
        }
    }
}
