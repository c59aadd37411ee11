//! Finds what the module's code and metadata use, and gives each thing its number in the bitcode.
//!
//! Globals come first, then defined functions, declared ones, and the constants that globals and
//! metadata hold. Each function goes on from there, with its parameters, its own constants and its
//! instructions. That is DXC's order, outside which vkd3d cannot read a constant address.
//! The validator rejects an unused global or declaration, so nothing else gets a number.

use rustc_hash::FxHashMap;

use super::intrinsic::{Access, Intrinsic};
use super::ir::{Constant, Definition, Exit, Function, Module, Operation, Value};
use super::types::{Type, TypeKind};

const UNNUMBERED: u32 = u32::MAX;

pub struct Declaration {
    pub name: String,
    pub ty: Type,
    pub access: Access,
}

/// How one overload of one intrinsic is called.
#[derive(Clone, Copy)]
pub struct Callee {
    pub declaration: usize,
    pub opcode: Value,
}

pub struct Numbering {
    pub globals: Vec<Value>,
    pub declarations: Vec<Declaration>,
    pub callees: FxHashMap<(Intrinsic, Type), Callee>,
    /// Those of the module as a whole.
    pub constants: Vec<Value>,
    /// The constants 0 and 1, which addresses and allocations need.
    pub zero_and_one: [Value; 2],
    function_count: usize,
    numbers: Vec<u32>,
}

impl Numbering {
    pub fn new(module: &mut Module, functions: &[Function], in_metadata: &[Value]) -> Self {
        let mut numbering = Self {
            globals: Vec::new(),
            declarations: Vec::new(),
            callees: FxHashMap::default(),
            constants: Vec::new(),
            zero_and_one: [0, 1].map(|number| module.int(number)),
            function_count: functions.len(),
            numbers: Vec::new(),
        };
        for call in functions.iter().flat_map(Function::instructions) {
            numbering.declare(module, call);
        }
        let in_code = functions.iter().flat_map(|function| numbering.operands(module, function));
        (numbering.globals, _) = reachable(module, in_code.chain(in_metadata.iter().copied()));
        (_, numbering.constants) =
            reachable(module, in_metadata.iter().chain(&numbering.globals).copied());

        numbering.numbers = vec![UNNUMBERED; module.value_count()];
        let first_constant = numbering.declaration(numbering.declarations.len()) as u32;
        let constants = numbering.constants.iter().zip(first_constant..);
        for (value, number) in numbering.globals.iter().zip(0..).chain(constants) {
            numbering.numbers[value.index()] = number;
        }
        numbering
    }

    /// Declares the function that `call` needs.
    fn declare(&mut self, module: &mut Module, call: Value) {
        let Some(Operation::Call(intrinsic, overload)) = module.operation(call) else { return };
        if self.callees.contains_key(&(intrinsic, overload)) {
            return;
        }
        let name = format!("dx.op.{}{}", intrinsic.class(), module.types.suffix(overload));
        let known = self.declarations.iter().position(|declaration| declaration.name == name);
        let declaration = known.unwrap_or_else(|| {
            let arguments = module.operands(call).iter().map(|&value| module.type_of(value));
            let parameters = std::iter::once(Type::I32).chain(arguments).collect();
            let result = module.type_of(call);
            let ty = module.types.intern(TypeKind::Function { result, parameters });
            module.types.pointer(ty, 0);
            self.declarations.push(Declaration { name, ty, access: intrinsic.access() });
            self.declarations.len() - 1
        });
        let opcode = module.int(intrinsic as u32);
        self.callees.insert((intrinsic, overload), Callee { declaration, opcode });
    }

    /// Every value that the function's records name.
    fn operands(&self, module: &Module, function: &Function) -> Vec<Value> {
        let mut used = self.zero_and_one.to_vec();
        for instruction in function.instructions().filter_map(|it| module.instruction(it)) {
            used.extend(&instruction.operands);
            if let Operation::Call(intrinsic, overload) = instruction.operation {
                used.push(self.callees[&(intrinsic, overload)].opcode);
            }
        }
        for block in &function.blocks {
            used.extend(block.exit.condition());
            if let Exit::Switch { cases, .. } = &block.exit {
                used.extend(cases);
            }
        }
        used
    }

    /// Numbers a function's own values. Gives its constants, and its first instruction's number.
    pub fn enter(&mut self, module: &Module, function: &Function) -> (Vec<Value>, u64) {
        let first = self.declaration(self.declarations.len()) as u32 + self.constants.len() as u32;
        let (_, mut constants) = reachable(module, self.operands(module, function));
        constants.retain(|constant| self.numbers[constant.index()] >= first);
        let results = function.instructions().filter(|&it| module.type_of(it) != Type::VOID);
        let own = function.parameters.iter().chain(&constants).copied().chain(results);
        for (value, number) in own.zip(first..) {
            self.numbers[value.index()] = number;
        }
        let before_code = function.parameters.len() + constants.len();
        (constants, u64::from(first) + before_code as u64)
    }

    pub fn value(&self, value: Value) -> u64 {
        self.numbers[value.index()].into()
    }

    pub fn function(&self, index: usize) -> u64 {
        (self.globals.len() + index) as u64
    }

    pub fn declaration(&self, index: usize) -> u64 {
        self.function(self.function_count + index)
    }
}

/// The globals and the constants among these values and their parts. A constant comes after the
/// constants that it is made of.
fn reachable(module: &Module, from: impl IntoIterator<Item = Value>) -> (Vec<Value>, Vec<Value>) {
    let (mut globals, mut constants, mut used) = (Vec::new(), Vec::new(), Vec::from_iter(from));
    let mut seen = vec![false; module.value_count()];
    while let Some(value) = used.pop() {
        if std::mem::replace(&mut seen[value.index()], true) {
            continue;
        }
        match module.definition(value) {
            Definition::Global(global) => {
                used.extend(global.contents);
                globals.push(value);
            }
            Definition::Constant(constant) => {
                match constant {
                    Constant::Aggregate(parts) => used.extend(parts),
                    Constant::Element(parts) => used.extend(parts),
                    Constant::Cast(global) => used.push(*global),
                    _ => {}
                }
                constants.push(value);
            }
            _ => {}
        }
    }
    globals.sort_unstable();
    // Only scalars are parts of other constants, and their types sort first.
    constants.sort_unstable_by_key(|&value| (module.type_of(value), value));
    (globals, constants)
}
