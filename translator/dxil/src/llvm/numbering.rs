//! Finds what the module's code and metadata use, and gives each thing its number in the bitcode.
//!
//! Globals come first, then defined functions, declared ones, constants, parameters and
//! instructions. The validator rejects an unused global or declaration, so nothing else gets a number.

use rustc_hash::FxHashMap;

use super::intrinsic::{Access, Intrinsic};
use super::ir::{Constant, Definition, Exit, Function, Module, Operation, Value};
use super::types::{Type, TypeKind};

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
    /// A constant comes after the constants that it is made of.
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
        let mut used = [in_metadata, &numbering.zero_and_one].concat();
        for function in functions {
            for value in function.instructions() {
                used.extend(module.operands(value));
                used.extend(numbering.declare(module, value));
            }
            for block in &function.blocks {
                used.extend(block.exit.condition());
                if let Exit::Switch { cases, .. } = &block.exit {
                    used.extend(cases);
                }
            }
        }
        numbering.collect(module, used);
        numbering.assign(module, functions);
        numbering
    }

    /// Declares the function that `call` needs. Gives the opcode's constant, on its first use only.
    fn declare(&mut self, module: &mut Module, call: Value) -> Option<Value> {
        let Operation::Call(intrinsic, overload) = module.operation(call)? else { return None };
        if self.callees.contains_key(&(intrinsic, overload)) {
            return None;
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
        Some(opcode)
    }

    fn collect(&mut self, module: &Module, mut used: Vec<Value>) {
        let mut seen = vec![false; module.value_count()];
        while let Some(value) = used.pop() {
            if std::mem::replace(&mut seen[value.index()], true) {
                continue;
            }
            match module.definition(value) {
                Definition::Global(global) => {
                    used.extend(global.contents);
                    self.globals.push(value);
                }
                Definition::Constant(constant) => {
                    match constant {
                        Constant::Struct(parts) => used.extend(parts),
                        Constant::Element(parts) => used.extend(parts),
                        Constant::Cast(global) => used.push(*global),
                        _ => {}
                    }
                    self.constants.push(value);
                }
                _ => {}
            }
        }
        self.globals.sort_unstable();
        // Only scalars are parts of other constants, and their types sort first.
        self.constants.sort_unstable_by_key(|&value| (module.type_of(value), value));
    }

    fn assign(&mut self, module: &Module, functions: &[Function]) {
        self.numbers = vec![0; module.value_count()];
        let first_constant = self.declaration(self.declarations.len()) as u32;
        let constants = self.constants.iter().zip(first_constant..);
        for (value, number) in self.globals.iter().zip(0..).chain(constants) {
            self.numbers[value.index()] = number;
        }
        for function in functions {
            let results = function.instructions().filter(|&v| module.type_of(v) != Type::VOID);
            let results = function.parameters.iter().copied().chain(results);
            for (value, number) in results.zip(self.first_instruction() as u32..) {
                self.numbers[value.index()] = number;
            }
        }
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

    pub fn first_instruction(&self) -> u64 {
        self.declaration(self.declarations.len()) + self.constants.len() as u64
    }
}
