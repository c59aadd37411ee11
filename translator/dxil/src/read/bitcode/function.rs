//! A function's body.

use smallvec::{SmallVec, smallvec};

use super::ir::{Definition, Function, Instruction, Operation, Value, Values};
use super::stream::{Item, signed};
use super::{CONSTANT_BLOCK, Parser};
use crate::llvm::{Atomic, Binary, Cast, Type, TypeKind};
use crate::read::error::{OrDamaged, Result, damaged, unsupported};

const ATTACHMENT_BLOCK: u64 = 16;

const DECLARE_BLOCKS: u64 = 1;
const BINARY: u64 = 2;
const CAST: u64 = 3;
const EXTRACT_ELEMENT: u64 = 6;
const INSERT_ELEMENT: u64 = 7;
const SHUFFLE: u64 = 8;
const RETURN: u64 = 10;
const BRANCH: u64 = 11;
const SWITCH: u64 = 12;
const UNREACHABLE: u64 = 15;
const PHI: u64 = 16;
const ALLOCATE: u64 = 19;
const LOAD: u64 = 20;
const EXTRACT: u64 = 26;
const INSERT: u64 = 27;
const COMPARE: u64 = 28;
const SELECT: u64 = 29;
const SAME_LINE: u64 = 33;
const CALL: u64 = 34;
const LINE: u64 = 35;
const ATOMIC: u64 = 38;
const ADDRESS: u64 = 43;
const STORE: u64 = 44;
const COMPARE_EXCHANGE: u64 = 46;

pub(super) fn binary(code: u64) -> Result<Operation> {
    use Binary::*;
    let arithmetic = [Add, Sub, Mul, UnsignedDiv, Div, UnsignedRem, SignedRem];
    let mut all =
        arithmetic.into_iter().chain([ShiftLeft, ShiftRight, SignedShiftRight, And, Or, Xor]);
    all.find(|&it| it as u64 == code).map(Operation::Binary).or_damaged("an operator")
}

pub(super) fn cast(code: u64) -> Operation {
    use Cast::*;
    let of_integers = [Truncate, ZeroExtend, SignExtend, UnsignedToFloat, SignedToFloat, Bits];
    let of_floats = [FloatToUnsigned, FloatToSigned, FloatTruncate, FloatExtend];
    let found = of_integers.into_iter().chain(of_floats).find(|&it| it as u64 == code);
    found.map_or(Operation::PointerCast, Operation::Cast)
}

fn atomic(code: u64) -> Result<Operation> {
    use Atomic::*;
    let all = [Exchange, Add, And, Or, Xor, SignedMax, SignedMin, UnsignedMax, UnsignedMin];
    all.into_iter().find(|&it| it as u64 == code).map(Operation::Atomic).or_damaged("an atomic")
}

/// Takes one instruction's fields in order.
struct Record<'p, 'a> {
    parser: &'p mut Parser<'a>,
    next: usize,
    operands: Values,
}

impl Parser<'_> {
    pub(super) fn function(&mut self, ty: Type) -> Result<()> {
        let TypeKind::Function { parameters, .. } = self.module.types.kind(ty).clone() else {
            return damaged("a function's type");
        };
        let parameters = parameters.iter().map(|&ty| self.define(ty, Definition::Parameter));
        let mut function = Function { parameters: parameters.collect(), blocks: Vec::new() };
        let first = self.module.instructions.len();
        let (mut start, mut line) = (first, 0);
        while let Some(item) = self.stream.next()? {
            match item {
                Item::Block(CONSTANT_BLOCK) => {
                    self.stream.enter(CONSTANT_BLOCK)?;
                    self.constants()?;
                }
                Item::Block(ATTACHMENT_BLOCK) => self.attachments(first)?,
                Item::Block(_) => self.stream.skip()?,
                Item::Record(DECLARE_BLOCKS) => {}
                Item::Record(code @ (LINE | SAME_LINE)) => {
                    line = if code == LINE { self.stream.field(0)? as u32 } else { line };
                    self.module.instructions.last_mut().or_damaged("a line")?.line = line;
                }
                Item::Record(code) => {
                    let record = Record { parser: self, next: 0, operands: Values::new() };
                    let instruction = record.instruction(code)?;
                    let ends_block = instruction.operation.ends_block();
                    self.module.instructions.push(instruction);
                    let end = self.module.instructions.len();
                    if ends_block {
                        function.blocks.push(std::mem::replace(&mut start, end)..end);
                    }
                }
            }
        }
        let is_sound = |instruction: &Instruction| {
            let blocks = match &instruction.operation {
                Operation::Phi(sources) => sources,
                other => other.targets(),
            };
            blocks.iter().all(|&block| block < function.blocks.len())
        };
        if function.blocks.is_empty() || !self.module.instructions[first..].iter().all(is_sound) {
            return damaged("a function's blocks");
        }
        self.module.functions.push(function);
        self.check_mentions()
    }

    fn attachments(&mut self, first: usize) -> Result<()> {
        self.stream.enter(ATTACHMENT_BLOCK)?;
        while self.stream.next_record()?.is_some() {
            // A record with no instruction's number is about the function.
            if let [index, pairs @ ..] = &self.stream.fields[..]
                && let (pairs, []) = pairs.as_chunks()
            {
                let instruction = self.module.instructions[first..].get_mut(*index as usize);
                instruction.or_damaged("an attachment")?.attachments =
                    pairs.iter().map(|&[kind, node]| (kind as u32, node as u32)).collect();
            }
        }
        Ok(())
    }
}

impl Record<'_, '_> {
    fn has_more(&self) -> bool {
        self.next < self.parser.stream.fields.len()
    }

    fn number(&mut self) -> Result<u64> {
        self.next += 1;
        self.parser.stream.field(self.next - 1)
    }

    fn ty(&mut self) -> Result<Type> {
        let number = self.number()?;
        self.parser.types.get(number)
    }

    /// Adds the operand that was defined `distance` values ago. A later one wraps around.
    fn behind(&mut self, distance: u64) -> Value {
        let (globals, start) = self.parser.locals;
        let next = globals + (self.parser.module.values.len() as u32 - start);
        let value = self.parser.value(u64::from(next).wrapping_sub(distance));
        self.operands.push(value);
        value
    }

    fn operand(&mut self) -> Result<Value> {
        self.number().map(|distance| self.behind(distance))
    }

    /// Adds an operand and gives its type, which follows it if it is not yet defined.
    fn typed_operand(&mut self) -> Result<Type> {
        let value = self.operand()?;
        let known = self.parser.module.values.get(value.0 as usize).map(|&(ty, _)| ty);
        known.map_or_else(|| self.ty(), Ok)
    }

    fn indices(&mut self) -> SmallVec<[u32; 2]> {
        self.parser.stream.fields.iter().skip(self.next).map(|&index| index as u32).collect()
    }

    fn block(&mut self) -> Result<usize> {
        self.number().map(|block| block as usize)
    }

    /// A vector of `element` if `shape` is a vector, and as long.
    fn shaped_like(&mut self, shape: Type, element: Type) -> Type {
        let types = &mut self.parser.module.types;
        match *types.kind(shape) {
            TypeKind::Vector { length, .. } => types.intern(TypeKind::Vector { element, length }),
            _ => element,
        }
    }

    fn instruction(mut self, code: u64) -> Result<Instruction> {
        let (operation, ty) = self.operation(code)?;
        let is_fast = matches!(code, BINARY | COMPARE) && self.number().is_ok_and(|it| it != 0);
        let definition = Definition::Result(self.parser.module.instructions.len());
        let result = (ty != Type::VOID).then(|| self.parser.define(ty, definition));
        let (operands, attachments) = (self.operands, SmallVec::new());
        Ok(Instruction { operation, operands, result, is_fast, line: 0, attachments })
    }

    /// The operation, and the type of its result.
    fn operation(&mut self, code: u64) -> Result<(Operation, Type)> {
        Ok(match code {
            BINARY => {
                let (ty, _) = (self.typed_operand()?, self.operand()?);
                (binary(self.number()?)?, ty)
            }
            CAST => {
                let (_, ty) = (self.typed_operand()?, self.ty()?);
                (cast(self.number()?), ty)
            }
            COMPARE => {
                let (ty, _) = (self.typed_operand()?, self.operand()?);
                (Operation::Compare(self.number()? as u32), self.shaped_like(ty, Type::I1))
            }
            SELECT => {
                let (ty, ..) = (self.typed_operand()?, self.operand()?, self.typed_operand()?);
                self.operands.rotate_right(1);
                (Operation::Select, ty)
            }
            EXTRACT => {
                let (whole, indices) = (self.typed_operand()?, self.indices());
                let ty =
                    indices.iter().try_fold(whole, |ty, &at| self.parser.module.part(ty, at))?;
                (Operation::Extract(indices), ty)
            }
            INSERT => {
                let (ty, _) = (self.typed_operand()?, self.typed_operand()?);
                (Operation::Insert(self.indices()), ty)
            }
            EXTRACT_ELEMENT => {
                let (vector, _) = (self.typed_operand()?, self.typed_operand()?);
                (Operation::ExtractElement, self.parser.module.part(vector, 0)?)
            }
            INSERT_ELEMENT => {
                let (ty, ..) = (self.typed_operand()?, self.operand()?, self.typed_operand()?);
                (Operation::InsertElement, ty)
            }
            SHUFFLE => {
                let (vector, _, mask) =
                    (self.typed_operand()?, self.operand()?, self.typed_operand()?);
                let element = self.parser.module.part(vector, 0)?;
                (Operation::Shuffle, self.shaped_like(mask, element))
            }
            PHI => {
                let (ty, mut sources) = (self.ty()?, Vec::new());
                while self.has_more() {
                    let distance = signed(self.number()?);
                    self.behind(distance);
                    sources.push(self.block()?);
                }
                (Operation::Phi(sources), ty)
            }
            CALL => self.call()?,
            RETURN | UNREACHABLE | BRANCH | SWITCH => (self.exit(code)?, Type::VOID),
            _ => self.memory_operation(code)?,
        })
    }

    fn memory_operation(&mut self, code: u64) -> Result<(Operation, Type)> {
        Ok(match code {
            ALLOCATE => {
                const IS_POINTEE: u64 = 1 << 6;
                let (ty, flags) = (self.ty()?, self.parser.stream.field(3)?);
                let types = &mut self.parser.module.types;
                (
                    Operation::Allocate,
                    if flags & IS_POINTEE == 0 { ty } else { types.pointer(ty, 0) },
                )
            }
            ADDRESS => {
                self.next = 2;
                let pointer = self.typed_operand()?;
                let (mut ty, space) = self.parser.module.types.pointee(pointer);
                while self.has_more() {
                    self.typed_operand()?;
                }
                let module = &mut self.parser.module;
                for index in self.operands.iter().skip(2) {
                    let is_known = (index.0 as usize) < module.values.len();
                    let field = is_known.then(|| module.bits(*index)).flatten();
                    ty = module.part(ty, field.unwrap_or(0) as u32)?;
                }
                (Operation::Address, module.types.pointer(ty, space))
            }
            LOAD => {
                let pointer = self.typed_operand()?;
                (Operation::Load, self.parser.module.types.pointee(pointer).0)
            }
            STORE => {
                self.typed_operand()?;
                self.typed_operand()?;
                (Operation::Store, Type::VOID)
            }
            ATOMIC => {
                let (pointer, _) = (self.typed_operand()?, self.operand()?);
                (atomic(self.number()?)?, self.parser.module.types.pointee(pointer).0)
            }
            COMPARE_EXCHANGE => {
                let (_, ty, _) = (self.typed_operand()?, self.typed_operand()?, self.operand()?);
                let pair = TypeKind::Struct { name: None, fields: vec![ty, Type::I1] };
                (Operation::CompareExchange, self.parser.module.types.intern(pair))
            }
            _ => return unsupported(format!("LLVM's instruction {code}")),
        })
    }

    fn call(&mut self) -> Result<(Operation, Type)> {
        const HAS_TYPE: u64 = 1 << 15;
        self.next = 1;
        self.next += usize::from(self.number()? & HAS_TYPE != 0);
        let pointer = self.typed_operand()?;
        let callee = self.operands.pop().or_damaged("a call")?;
        let types = &self.parser.module.types;
        let TypeKind::Function { result, parameters } = types.kind(types.pointee(pointer).0) else {
            return damaged("a call");
        };
        // The arguments of `llvm.dbg.value` and the like are metadata.
        let count = if parameters.contains(&Type::VOID) { 0 } else { parameters.len() };
        let result = *result;
        for _ in 0..count {
            self.operand()?;
        }
        Ok((Operation::Call(callee), result))
    }

    fn exit(&mut self, code: u64) -> Result<Operation> {
        Ok(match code {
            RETURN => {
                if self.has_more() {
                    self.typed_operand()?;
                }
                Operation::Return
            }
            BRANCH => {
                let mut targets = smallvec![self.block()?];
                if self.has_more() {
                    targets.push(self.block()?);
                    self.operand()?;
                }
                Operation::Branch(targets)
            }
            SWITCH => {
                self.next = 1;
                self.operand()?;
                let mut targets = vec![self.block()?];
                while self.has_more() {
                    let case = self.number()?;
                    self.operands.push(self.parser.value(case));
                    targets.push(self.block()?);
                }
                Operation::Switch(targets)
            }
            _ => Operation::Unreachable,
        })
    }
}
