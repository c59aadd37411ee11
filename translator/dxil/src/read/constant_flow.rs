//! Guesses from the high-level module which values DXC's passes may turn into constants.
//!
//! It errs towards yes: all the parts of a variable count as one, and so do all calls of a function.

use super::bitcode::{Definition, Instruction, Module, Operation, Value};
use crate::llvm::{Binary, TypeKind};

pub(super) struct ConstantFlow<'a> {
    module: &'a Module,
    /// For each value, the rules that wait for it. Each function's result follows the values.
    waiting: Vec<Vec<usize>>,
    /// How many values a rule still waits for, and the value that it then makes constant.
    rules: Vec<(usize, Value)>,
    found: Vec<Value>,
}

impl<'a> ConstantFlow<'a> {
    /// For each value, whether some part of it, or of what it points to, may become a constant.
    pub fn solve(module: &'a Module) -> Vec<bool> {
        let count = module.values.len() + module.functions.len();
        let mut flow =
            Self { module, waiting: vec![Vec::new(); count], rules: Vec::new(), found: Vec::new() };
        (0..module.values.len() as u32).for_each(|value| flow.define(Value(value)));
        for (index, function) in module.functions.iter().enumerate() {
            for own in function.blocks.iter().flat_map(|it| &module.instructions[it.clone()]) {
                flow.instruction(own, flow.result_of(index));
            }
        }
        let mut is_constant = vec![false; count];
        while let Some(Value(value)) = flow.found.pop() {
            if std::mem::replace(&mut is_constant[value as usize], true) {
                continue;
            }
            for &rule in &flow.waiting[value as usize] {
                let (missing, then) = &mut flow.rules[rule];
                *missing -= 1;
                flow.found.extend((*missing == 0).then_some(*then));
            }
        }
        is_constant
    }

    fn result_of(&self, function: usize) -> Value {
        Value((self.module.values.len() + function) as u32)
    }

    fn define(&mut self, value: Value) {
        match self.module.definition(value) {
            &Definition::Variable { initialiser: Some(first), .. } => self.if_all(&[first], value),
            Definition::Expression(_, operands) => self.copy(operands.first(), value),
            Definition::Scalar(_)
            | Definition::Zero
            | Definition::Data(_)
            | Definition::Aggregate(_) => self.found.push(value),
            _ => {}
        }
    }

    fn instruction(&mut self, instruction: &Instruction, returned: Value) {
        let operands = &instruction.operands[..];
        match (&instruction.operation, instruction.result) {
            (&Operation::Call(callee), result) => self.call(callee, operands, result),
            (Operation::Return, _) => self.if_all(operands, returned),
            (Operation::Store, _) => self.store(operands),
            (
                Operation::Binary(Binary::Add | Binary::Sub) | Operation::Compare(_),
                Some(result),
            ) => {
                self.if_all(operands, result);
            }
            (Operation::Binary(_), Some(result)) => self.product(operands, result),
            (Operation::Phi(_), Some(result)) => self.copy(operands, result),
            (Operation::Select, Some(result)) => self.copy(operands.iter().skip(1), result),
            (
                Operation::Insert(_) | Operation::InsertElement | Operation::Shuffle,
                Some(result),
            ) => {
                self.copy(operands.iter().take(2), result);
            }
            (Operation::Allocate, _) | (_, None) => {}
            (_, Some(result)) => self.copy(operands.first(), result),
        }
    }

    fn call(&mut self, callee: Value, operands: &[Value], result: Option<Value>) {
        let module = self.module;
        if let &Definition::Function(Some(index)) = module.definition(callee) {
            let parameters = module.function(callee).into_iter().flat_map(|it| &it.parameters);
            parameters.zip(operands).for_each(|(&to, from)| self.copy([from], to));
            return result.into_iter().for_each(|it| self.if_all(&[self.result_of(index)], it));
        }
        let name = module.name(callee);
        if name.starts_with("llvm.memcpy") {
            return self.store(operands);
        }
        // The first operand says which intrinsic it is.
        let (Some(kind), [_, operands @ ..]) = (name.strip_prefix("dx.hl."), operands) else {
            return;
        };
        if operands.iter().any(|&it| module.struct_name(module.type_of(it)) == "dx.types.Handle") {
            return;
        }
        let written = operands.iter().copied().filter(|&it| is_pointer(module, it));
        match result {
            Some(result) if kind.starts_with("subscript") => self.copy(operands.first(), result),
            Some(result) if kind.starts_with("init") => self.copy(operands, result),
            _ => written.chain(result).for_each(|to| self.product(operands, to)),
        }
    }

    fn store(&mut self, operands: &[Value]) {
        if let &[pointer, value, ..] = operands {
            self.if_all(&[value], pointer);
        }
    }

    /// One operand is enough if it may be zero.
    fn product(&mut self, operands: &[Value], result: Value) {
        let module = self.module;
        let may_be_zero = |&it: &Value| match module.definition(it) {
            &Definition::Scalar(bits) => bits == 0,
            Definition::Data(parts) => parts.contains(&0),
            _ => true,
        };
        let values = Vec::from_iter(operands.iter().copied().filter(|&it| it != result));
        self.if_all(&values, result);
        values.into_iter().filter(may_be_zero).for_each(|it| self.if_all(&[it], result));
    }

    /// What is stored through a copy of a pointer is behind the first pointer too.
    fn copy<'v>(&mut self, sources: impl IntoIterator<Item = &'v Value>, to: Value) {
        for &from in sources {
            self.if_all(&[from], to);
            if is_pointer(self.module, to) {
                self.if_all(&[to], from);
            }
        }
    }

    fn if_all(&mut self, values: &[Value], then: Value) {
        values.iter().for_each(|it| self.waiting[it.0 as usize].push(self.rules.len()));
        self.rules.push((values.len(), then));
    }
}

fn is_pointer(module: &Module, value: Value) -> bool {
    matches!(module.types.kind(module.type_of(value)), TypeKind::Pointer { .. })
}
