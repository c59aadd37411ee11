//! Parses LLVM 3.7 bitcode. It knows nothing of shaders.

mod constants;
mod function;
mod ir;
mod metadata;
mod stream;
mod types;

pub use self::ir::{Definition, Function, Instruction, Module, Operation, Value};
pub use self::metadata::Node;
use self::stream::{Item, Stream};
use self::types::TypeTable;
use crate::llvm::{Type, TypeKind};
use crate::read::error::{OrDamaged, Result, damaged};

const MODULE_BLOCK: u64 = 8;
const ATTRIBUTE_BLOCK: u64 = 10;
const CONSTANT_BLOCK: u64 = 11;
const FUNCTION_BLOCK: u64 = 12;
const SYMBOL_BLOCK: u64 = 14;
const METADATA_BLOCK: u64 = 15;
const TYPE_BLOCK: u64 = 17;

const DATA_LAYOUT: u64 = 3;
const VARIABLE: u64 = 7;
const FUNCTION: u64 = 8;

struct Parser<'a> {
    stream: Stream<'a>,
    module: Module,
    types: TypeTable,
    /// The number of values outside functions, and where the current function's own start.
    locals: (u32, u32),
    /// One more than the highest value that the current function, or the module, has mentioned.
    mentioned: u32,
}

pub fn parse(bytes: &[u8]) -> Result<Module> {
    let mut stream = Stream::new(bytes)?;
    let Some(Item::Block(MODULE_BLOCK)) = stream.next()? else { return damaged("the module") };
    stream.enter(MODULE_BLOCK)?;
    let (module, types) = Default::default();
    let mut parser = Parser { stream, module, types, locals: (0, 0), mentioned: 0 };
    parser.module()?;
    Ok(parser.module)
}

impl Parser<'_> {
    fn module(&mut self) -> Result<()> {
        let (mut defined, mut named, mut globals) = (Vec::new(), Vec::new(), None);
        while let Some(item) = self.stream.next()? {
            let id = match item {
                Item::Block(id) => id,
                Item::Record(code) if globals.is_none() => {
                    self.record(code, &mut defined)?;
                    continue;
                }
                Item::Record(_) => continue,
            };
            self.stream.enter(id)?;
            match id {
                TYPE_BLOCK => self.types.read(&mut self.stream, &mut self.module.types)?,
                CONSTANT_BLOCK => self.constants()?,
                METADATA_BLOCK => metadata::read(&mut self.stream, &mut self.module, &mut named)?,
                SYMBOL_BLOCK => self.symbols()?,
                ATTRIBUTE_BLOCK => self.attributes()?,
                FUNCTION_BLOCK => {
                    self.check_mentions()?;
                    let count = self.module.values.len() as u32;
                    self.locals = (*globals.get_or_insert(count), count);
                    let ty = defined.get(self.module.functions.len()).or_damaged("a function")?;
                    self.function(*ty)?;
                }
                _ => while self.stream.next_record()?.is_some() {},
            }
        }
        for (name, node) in named {
            self.module.named_metadata.insert(name, self.module.metadata.len() as u32);
            self.module.metadata.push(node);
        }
        self.check_mentions()
    }

    /// `defined` gets the type of each function that has a body, in the order of the bodies.
    fn record(&mut self, code: u64, defined: &mut Vec<Type>) -> Result<()> {
        match code {
            DATA_LAYOUT => self.module.has_native_halves = self.stream.text(0).contains("f16:16"),
            VARIABLE => {
                let (ty, flags) = (self.type_at(0)?, self.stream.field(1)?);
                let is_pointee = flags & 2 != 0;
                let ty =
                    if is_pointee { self.module.types.pointer(ty, flags as u32 >> 2) } else { ty };
                let initialiser = self.stream.field(2)?.checked_sub(1).map(|id| self.value(id));
                let is_constant = flags & 1 != 0;
                let variable = self.define(ty, Definition::Variable { initialiser, is_constant });
                self.module.variables.push(variable);
            }
            FUNCTION => {
                let ty = match *self.module.types.kind(self.type_at(0)?) {
                    TypeKind::Pointer { pointee, .. } => pointee,
                    _ => self.type_at(0)?,
                };
                let index = (self.stream.field(2)? == 0).then_some(defined.len());
                defined.extend(index.map(|_| ty));
                let pointer = self.module.types.pointer(ty, 0);
                self.define(pointer, Definition::Function(index));
            }
            _ => {}
        }
        Ok(())
    }

    /// After a group's number and subject, each attribute is a kind and then numbers or texts.
    fn attributes(&mut self) -> Result<()> {
        while self.stream.next_record()?.is_some() {
            let mut fields = self.stream.fields.iter().skip(2);
            while let Some(&kind) = fields.next() {
                let mut text = || {
                    String::from_iter(
                        fields.by_ref().take_while(|&&it| it != 0).map(|&it| it as u8 as char),
                    )
                };
                match kind {
                    3 => self.module.attributes.push((text(), String::new())),
                    4 => self.module.attributes.push((text(), text())),
                    _ => _ = fields.nth(kind as usize),
                }
            }
        }
        Ok(())
    }

    fn symbols(&mut self) -> Result<()> {
        const ENTRY: u64 = 1;
        while let Some(code) = self.stream.next_record()? {
            if code == ENTRY {
                self.module.names.insert(Value(self.stream.field(0)? as u32), self.stream.text(1));
            }
        }
        Ok(())
    }

    fn type_at(&self, field: usize) -> Result<Type> {
        self.types.get(self.stream.field(field)?)
    }

    fn define(&mut self, ty: Type, definition: Definition) -> Value {
        self.module.values.push((ty, definition));
        Value(self.module.values.len() as u32 - 1)
    }

    /// The value with this number in the bitcode, which may be defined later. Each function numbers
    /// its own from the same start, and here they follow those of the function before.
    fn value(&mut self, number: u64) -> Value {
        let ((globals, start), number) = (self.locals, number as u32);
        let index = if number < globals { number } else { start.saturating_add(number - globals) };
        self.mentioned = self.mentioned.max(index.saturating_add(1));
        Value(index)
    }

    fn check_mentions(&self) -> Result<()> {
        let are_defined = self.mentioned as usize <= self.module.values.len();
        if are_defined { Ok(()) } else { damaged("a value") }
    }
}
