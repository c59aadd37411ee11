//! Appends instructions to a function, folding what it can on the way.

use std::cell::{Cell, RefCell, RefMut};

use super::fold::fold;
use super::intrinsic::Intrinsic;
use super::ir::{
    Atomic, Binary, Block, BlockId, BranchHint, Cast, Constant, Effect, Exit, Function,
    Instruction, Line, LoopHint, Module, Operation, Predicate, Value, Values,
};
use super::types::{Type, TypeKind};

/// The methods take `&self`, so that calls can nest: `b.add(b.mul(x, y), z)`.
pub struct Builder {
    module: RefCell<Module>,
    blocks: RefCell<Vec<Block>>,
    current: Cell<BlockId>,
    /// Whether new instructions must be computed just as they are written.
    pub precise: Cell<bool>,
    /// Whether they may be computed with the precision of a half.
    pub relaxed: Cell<bool>,
    /// The source line that they come from.
    pub line: Cell<Option<Line>>,
    /// Set by a call that DXIL cannot make on doubles, for the caller to report.
    pub missing_overload: Cell<Option<Intrinsic>>,
}

macro_rules! binary_methods {
    ($($method:ident => $operator:ident,)*) => {$(
        pub fn $method(&self, left: Value, right: Value) -> Value {
            self.binary(Binary::$operator, left, right)
        }
    )*};
}

impl Builder {
    pub fn new(module: Module) -> Self {
        Self {
            module: RefCell::new(module),
            blocks: RefCell::new(vec![Block::default()]),
            current: Cell::new(0),
            precise: Cell::new(false),
            relaxed: Cell::new(false),
            line: Cell::new(None),
            missing_overload: Cell::new(None),
        }
    }

    /// Ends the function, and starts another.
    pub fn finish_function(&self, name: String, parameters: Vec<Value>) -> Function {
        self.current.set(0);
        Function { name, parameters, blocks: self.blocks.replace(vec![Block::default()]) }
    }

    pub fn into_module(self) -> Module {
        self.module.into_inner()
    }

    /// The borrow must end before the next call on this builder.
    pub fn module(&self) -> RefMut<'_, Module> {
        self.module.borrow_mut()
    }

    pub fn new_block(&self) -> BlockId {
        let mut blocks = self.blocks.borrow_mut();
        blocks.push(Block::default());
        blocks.len() - 1
    }

    pub fn current_block(&self) -> BlockId {
        self.current.get()
    }

    pub fn move_to(&self, block: BlockId) {
        self.current.set(block);
    }

    /// Runs `build` at the end of the entry block, whose values every other block can use.
    pub fn in_entry<T>(&self, build: impl FnOnce() -> T) -> T {
        let block = self.current.replace(0);
        let result = build();
        self.current.set(block);
        result
    }

    pub fn exit(&self, exit: Exit) {
        let mut blocks = self.blocks.borrow_mut();
        for &target in exit.targets() {
            blocks[target].predecessors.push(self.current.get());
        }
        blocks[self.current.get()].exit = exit;
    }

    pub fn hint_branch(&self, hint: Option<BranchHint>) {
        self.blocks.borrow_mut()[self.current.get()].branch_hint = hint;
    }

    pub fn hint_loop(&self, header: BlockId, hint: Option<LoopHint>) {
        self.blocks.borrow_mut()[header].loop_hint = hint;
    }

    /// Continues in a new block, and returns the old one so that code can be added to it later.
    pub fn leave_gap(&self) -> BlockId {
        let (gap, next) = (self.current.get(), self.new_block());
        self.exit(Exit::Jump(next));
        self.move_to(next);
        gap
    }

    /// Builds code that runs only if `condition` holds.
    pub fn when<T>(&self, condition: Value, build: impl FnOnce() -> T) -> T {
        let (then, join) = (self.new_block(), self.new_block());
        self.exit(Exit::Branch(condition, [then, join]));
        self.move_to(then);
        let result = build();
        self.exit(Exit::Jump(join));
        self.move_to(join);
        result
    }

    pub fn predecessors(&self, block: BlockId) -> Vec<BlockId> {
        self.blocks.borrow()[block].predecessors.clone()
    }

    pub fn phi(&self, ty: Type) -> Value {
        let phi = self.module().add_instruction(ty, Operation::Phi, &[]);
        self.blocks.borrow_mut()[self.current.get()].phis.push(phi);
        phi
    }

    /// Gives a phi its value for the next of its block's predecessors.
    pub fn add_incoming(&self, phi: Value, value: Value) {
        if let Some(phi) = self.module().instruction_mut(phi) {
            phi.operands.push(value);
        }
    }

    fn push(&self, ty: Type, operation: Operation, operands: &[Value]) -> Value {
        let mut instruction = Instruction::new(operation, operands);
        (instruction.precise, instruction.relaxed) = (self.precise.get(), self.relaxed.get());
        instruction.line = self.line.get();
        let mut module = self.module();
        fold(&mut module, ty, &mut instruction).unwrap_or_else(|| {
            let value = module.add(ty, instruction);
            self.blocks.borrow_mut()[self.current.get()].body.push(value);
            value
        })
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.module().type_of(value)
    }

    /// A type's size in bytes.
    pub fn size_of(&self, ty: Type) -> u32 {
        self.module().types.layout(ty).0
    }

    pub fn bits(&self, value: Value) -> Option<u64> {
        self.module().bits(value)
    }

    pub fn scalar(&self, ty: Type, bits: u64) -> Value {
        self.module().scalar(ty, bits)
    }

    pub fn int(&self, number: u32) -> Value {
        self.scalar(Type::I32, number.into())
    }

    pub fn byte(&self, number: u32) -> Value {
        self.scalar(Type::I8, number.into())
    }

    pub fn boolean(&self, truth: bool) -> Value {
        self.scalar(Type::I1, truth.into())
    }

    pub fn float(&self, number: f64) -> Value {
        self.module().float(Type::F32, number)
    }

    /// A constant of the type that `model` has.
    pub fn like(&self, model: Value, number: f64) -> Value {
        match self.type_of(model) {
            ty if ty.is_float() => self.module().float(ty, number),
            ty => self.scalar(ty, number as i64 as u64),
        }
    }

    pub fn undefined(&self, ty: Type) -> Value {
        self.module().constant(ty, Constant::Undefined)
    }

    pub fn constant_struct(&self, name: &str, fields: &[Value]) -> Value {
        let types: Vec<_> = fields.iter().map(|&field| self.type_of(field)).collect();
        let mut module = self.module();
        let ty = module.types.structure(name, &types);
        module.constant(ty, Constant::Aggregate(fields.into()))
    }

    /// `values`, and then undefined values of type `ty` up to `length`.
    pub fn padded(&self, values: &[Value], length: usize, ty: Type) -> Values {
        let mut values = Values::from_slice(values);
        values.resize(length, self.undefined(ty));
        values
    }

    pub fn binary(&self, operator: Binary, left: Value, right: Value) -> Value {
        self.push(self.type_of(left), Operation::Binary(operator), &[left, right])
    }

    binary_methods! {
        add => Add,
        sub => Sub,
        mul => Mul,
        div => Div,
        and => And,
        or => Or,
        xor => Xor,
        shift_left => ShiftLeft,
        shift_right => ShiftRight,
        signed_shift_right => SignedShiftRight,
    }

    pub fn negate(&self, value: Value) -> Value {
        self.sub(self.like(value, -0.0), value)
    }

    pub fn not(&self, value: Value) -> Value {
        self.xor(value, self.like(value, -1.0))
    }

    pub fn compare(&self, predicate: Predicate, left: Value, right: Value) -> Value {
        self.push(Type::I1, Operation::Compare(predicate), &[left, right])
    }

    pub fn is_set(&self, value: Value) -> Value {
        self.compare(Predicate::Ne, value, self.like(value, 0.0))
    }

    pub fn equals(&self, value: Value, number: u32) -> Value {
        self.compare(Predicate::Eq, value, self.like(value, number.into()))
    }

    pub fn select(&self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.push(self.type_of(then), Operation::Select, &[condition, then, otherwise])
    }

    /// Selects `choices[index]`, or the first choice if `index` is out of range.
    pub fn pick(&self, index: Value, choices: &[Value]) -> Value {
        let others = (1..).zip(&choices[1..]);
        others.fold(choices[0], |rest, (at, &one)| self.select(self.equals(index, at), one, rest))
    }

    pub fn cast(&self, cast: Cast, value: Value, ty: Type) -> Value {
        if self.type_of(value) == ty {
            return value;
        }
        self.push(ty, Operation::Cast(cast), &[value])
    }

    /// Converts between two widths of integer, taken as unsigned, or of float.
    pub fn resize(&self, value: Value, ty: Type) -> Value {
        let cast = match (ty.is_float(), ty.bits() < self.type_of(value).bits()) {
            (true, true) => Cast::FloatTruncate,
            (true, false) => Cast::FloatExtend,
            (false, true) => Cast::Truncate,
            (false, false) => Cast::ZeroExtend,
        };
        self.cast(cast, value, ty)
    }

    pub fn resize_signed(&self, value: Value, ty: Type) -> Value {
        if !ty.is_float() && ty.bits() > self.type_of(value).bits() {
            return self.cast(Cast::SignExtend, value, ty);
        }
        self.resize(value, ty)
    }

    /// The low and high words of a 64-bit scalar.
    pub fn split(&self, value: Value) -> [Value; 2] {
        if let Some(bits) = self.bits(value) {
            return [bits, bits >> 32].map(|word| self.scalar(Type::I32, word));
        }
        if self.type_of(value) == Type::F64 {
            let halves = self.apply(Intrinsic::SplitDouble, &[value]);
            return [0, 1].map(|half| self.extract(halves, half));
        }
        if let Some(words) = joined_words(&self.module(), value) {
            return words;
        }
        let high = self.shift_right(value, self.like(value, 32.0));
        [value, high].map(|word| self.resize(word, Type::I32))
    }

    /// The 64-bit scalar with these low and high words.
    pub fn join(&self, ty: Type, words: [Value; 2]) -> Value {
        if ty == Type::F64 {
            return self.call(Intrinsic::MakeDouble, ty, &words);
        }
        let [low, high] = words.map(|word| self.resize(word, ty));
        self.or(self.shift_left(high, self.like(high, 32.0)), low)
    }

    /// The same bits, as another scalar of the same width.
    pub fn reinterpret(&self, value: Value, ty: Type) -> Value {
        if ty.bits() == 64 && self.type_of(value) != ty {
            return self.join(ty, self.split(value));
        }
        self.cast(Cast::Bits, value, ty)
    }

    pub fn extract(&self, structure: Value, field: u32) -> Value {
        let ty = self.type_of(structure);
        let ty = self.module().types.part(ty, field as usize);
        self.push(ty, Operation::Extract(field), &[structure])
    }

    /// `overload` is [`Type::VOID`] for a function that has only one.
    pub fn call(&self, intrinsic: Intrinsic, overload: Type, arguments: &[Value]) -> Value {
        if overload == Type::F64 && intrinsic.lacks_doubles() {
            self.missing_overload.set(Some(intrinsic));
        }
        let ty = intrinsic.result(overload, &mut self.module().types);
        self.push(ty, Operation::Call(intrinsic, overload), arguments)
    }

    /// Calls the overload for the first argument's type.
    pub fn apply(&self, intrinsic: Intrinsic, arguments: &[Value]) -> Value {
        self.call(intrinsic, self.type_of(arguments[0]), arguments)
    }

    /// Says that what `load` reads cannot change, so that equal loads become one.
    pub fn mark_unchanging(&self, load: Value) {
        if let Some(load) = self.module().instruction_mut(load) {
            load.effect = Effect::Pure;
        }
    }

    /// A pointer to an array that belongs to this thread.
    pub fn allocate(&self, element: Type, length: u32) -> Value {
        let array = self.module().types.array(element, length);
        self.allocate_one(array)
    }

    pub fn allocate_one(&self, ty: Type) -> Value {
        let pointer = self.module().types.pointer(ty, 0);
        self.in_entry(|| self.push(pointer, Operation::Allocate, &[]))
    }

    /// The address of a part of what `base` points at.
    pub fn member(&self, base: Value, path: &[Value], non_uniform: bool) -> Value {
        let ty = {
            let mut module = self.module();
            let (whole, space) = module.pointee(base);
            let step = |ty, &at| module.types.part(ty, module.bits(at).unwrap_or(0) as usize);
            let part = path.iter().fold(whole, step);
            module.types.pointer(part, space)
        };
        self.push(ty, Operation::Member { non_uniform }, &[&[base], path].concat())
    }

    pub fn element(&self, array: Value, index: Value) -> Value {
        let pointer = self.type_of(array);
        let ty = {
            let types = &mut self.module().types;
            types.pointer(types.array_behind(pointer).0, types.pointee(pointer).1)
        };
        self.push(ty, Operation::Element, &[array, index])
    }

    pub fn pointee(&self, pointer: Value) -> Type {
        self.module().pointee(pointer).0
    }

    pub fn load(&self, pointer: Value) -> Value {
        self.push(self.pointee(pointer), Operation::Load, &[pointer])
    }

    pub fn store(&self, pointer: Value, value: Value) {
        self.push(Type::VOID, Operation::Store, &[pointer, value]);
    }

    pub fn atomic(&self, atomic: Atomic, pointer: Value, value: Value) -> Value {
        self.push(self.type_of(value), Operation::Atomic(atomic), &[pointer, value])
    }

    /// Gives the value that the memory held before.
    pub fn compare_exchange(&self, pointer: Value, expected: Value, new: Value) -> Value {
        let fields = vec![self.type_of(new), Type::I1];
        let ty = self.module().types.intern(TypeKind::Struct { name: None, fields });
        self.extract(self.push(ty, Operation::CompareExchange, &[pointer, expected, new]), 0)
    }
}

/// Undoes a [`Builder::join`] of two words, so that an address needs no 64-bit instructions.
fn joined_words(module: &Module, value: Value) -> Option<[Value; 2]> {
    let word = |wide| {
        let narrow = module.operands_of(wide, Operation::Cast(Cast::ZeroExtend))?[0];
        (module.type_of(narrow) == Type::I32).then_some(narrow)
    };
    let &[a, b] = module.operands_of(value, Operation::Binary(Binary::Or))? else { return None };
    [(a, b), (b, a)].into_iter().find_map(|(low, high)| {
        let shift = module.operands_of(high, Operation::Binary(Binary::ShiftLeft))?;
        (module.bits(shift[1]) == Some(32)).then_some([word(low)?, word(shift[0])?])
    })
}
