//! A module with its globals, names and decorations at hand.

use std::ops::Deref;

use hashbrown::{HashMap, HashSet};
use rspirv::binary::Assemble;
use rspirv::dr::{Function, Instruction, Module, Operand};
use rspirv::spirv::{BuiltIn, Capability, Decoration, ExecutionMode, Op, StorageClass};

use crate::flow::reachable;
use crate::{HasId, Id, Inst, Maybe, Missing, Result, TypeId, Unreadable, binary, constants};

/// An indexed module. It derefs to [`Module`] for reading, and every edit keeps the index current.
#[derive(Clone, Default)]
pub struct Spirv {
    pub(crate) module: Module,
    pub(crate) globals: HashMap<Id, usize>,
    pub(crate) decorations: HashMap<About, Vec<usize>>,
    pub(crate) names: HashMap<About, usize>,
    pub(crate) values: HashMap<Id, u64>,
    /// Types and constants by their contents. Filled when first needed.
    pub(crate) interned: HashMap<Instruction, Id>,
}

impl Deref for Spirv {
    type Target = Module;

    fn deref(&self) -> &Module {
        &self.module
    }
}

/// What a name or decoration is about: an id, or one member of a structure type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct About(pub(crate) Option<Id>, pub(crate) Option<u32>);

impl<T: Maybe<Id>> From<T> for About {
    fn from(id: T) -> Self {
        Self(id.found().ok(), None)
    }
}

impl<T: Maybe<TypeId>> From<(T, u32)> for About {
    fn from((structure, member): (T, u32)) -> Self {
        Self(structure.found().ok().map(Id::from), Some(member))
    }
}

/// What a name or decoration is about, and the index of the operand that follows that.
pub(crate) fn subject(inst: &Instruction) -> (About, usize) {
    let is_member =
        matches!(inst.op(), Op::MemberName | Op::MemberDecorate | Op::MemberDecorateString);
    let member = inst.literal_at(1).ok().filter(|_| is_member);
    (About(inst.id_at(0).ok(), member), 1 + usize::from(is_member))
}

impl Spirv {
    pub fn load(words: &[u32]) -> Result<Self, Unreadable> {
        let (mut spirv, loaded) = (Self::default(), binary::load(words)?);
        spirv.edit(|module| *module = loaded);
        Ok(spirv)
    }

    pub fn words(&self) -> Vec<u32> {
        self.module.assemble()
    }

    /// Changes any section, and then indexes the module again.
    pub fn edit<T>(&mut self, change: impl FnOnce(&mut Module) -> T) -> T {
        let result = change(&mut self.module);
        let module = &self.module;
        let globals = module.types_global_values.iter().enumerate();
        self.globals.clear();
        self.globals.reserve(globals.len());
        self.globals.extend(globals.filter_map(|(at, inst)| Some((inst.id().ok()?, at))));
        let names = module.debug_names.iter().enumerate();
        self.names = names.map(|(at, inst)| (subject(inst).0, at)).collect();
        self.decorations.clear();
        self.decorations.reserve(module.annotations.len());
        for (at, inst) in module.annotations.iter().enumerate() {
            self.decorations.entry(subject(inst).0).or_default().push(at);
        }
        self.interned.clear();
        self.values.clear();
        for inst in &self.module.types_global_values {
            let value = inst.id().ok().zip(constants::evaluate(self, inst));
            self.values.extend(value);
        }
        result
    }

    /// The index does not cover functions, so changing them costs nothing more.
    pub fn functions_mut(&mut self) -> &mut Vec<Function> {
        &mut self.module.functions
    }

    pub fn version(&self) -> (u8, u8) {
        self.header.as_ref().map_or((1, 0), |header| header.version())
    }

    pub fn global(&self, id: impl Maybe<Id>) -> Option<&Instruction> {
        self.types_global_values.get(*self.globals.get(&id.found().ok()?)?)
    }

    pub fn has_global(&self, id: Id) -> bool {
        self.globals.contains_key(&id)
    }

    /// The global variables.
    pub fn variables(&self) -> impl Iterator<Item = Id> {
        self.types_global_values.iter().filter(|inst| inst.op() == Op::Variable).flat_map(HasId::id)
    }

    pub fn variables_in(&self, class: StorageClass) -> impl Iterator<Item = Id> {
        self.variables().filter(move |&variable| self.class_of(variable) == Some(class))
    }

    /// The storage class of a global variable.
    pub fn class_of(&self, variable: impl Maybe<Id>) -> Option<StorageClass> {
        self.global(variable).filter(|inst| inst.op() == Op::Variable)?.class()
    }

    /// The type of what a global variable holds.
    pub fn content_type(&self, variable: impl Maybe<Id>) -> Result<TypeId> {
        self.pointee(self.global(variable).ok_or(Missing("a global variable"))?.ty())
    }

    /// The bits of a scalar constant, or of a specialisation constant at its default.
    pub fn value(&self, id: impl Maybe<Id>) -> Option<u64> {
        self.values.get(&id.found().ok()?).copied()
    }

    /// The bits of a scalar constant that the host cannot change.
    pub fn fixed_value(&self, id: impl Maybe<Id>) -> Option<u64> {
        self.value(id).filter(|_| self.global(id).is_some_and(|it| !it.is_specialisable()))
    }

    /// The name from `OpName` or `OpMemberName`, or an empty string.
    pub fn name(&self, about: impl Into<About>) -> &str {
        let name = self.names.get(&about.into()).map(|&at| &self.debug_names[at]);
        name.and_then(|inst| inst.string_at(subject(inst).1).ok()).unwrap_or_default()
    }

    /// The decoration's own operands, if the subject has it.
    pub fn decoration(&self, about: impl Into<About>, wanted: Decoration) -> Option<&[Operand]> {
        self.decorations.get(&about.into())?.iter().find_map(|&at| {
            let inst = &self.annotations[at];
            match inst.operands.get(subject(inst).1..)? {
                [Operand::Decoration(found), rest @ ..] if *found == wanted => Some(rest),
                _ => None,
            }
        })
    }

    pub fn has(&self, about: impl Into<About>, decoration: Decoration) -> bool {
        self.decoration(about, decoration).is_some()
    }

    /// The number that a decoration such as `Binding` or `Offset` gives.
    pub fn number(&self, about: impl Into<About>, decoration: Decoration) -> Option<u32> {
        match self.decoration(about, decoration)? {
            [Operand::LiteralBit32(number)] => Some(*number),
            _ => None,
        }
    }

    pub fn builtin(&self, about: impl Into<About>) -> Option<BuiltIn> {
        match self.decoration(about, Decoration::BuiltIn)? {
            [Operand::BuiltIn(builtin)] => Some(*builtin),
            _ => None,
        }
    }

    pub fn decorates_any(&self, decoration: Decoration) -> bool {
        let wanted = Operand::Decoration(decoration);
        self.annotations.iter().any(|inst| inst.operands.contains(&wanted))
    }

    pub fn has_capability(&self, capability: Capability) -> bool {
        self.capabilities.iter().any(|inst| inst.operands == [Operand::Capability(capability)])
    }

    /// Whether it declares a type of buffer address.
    pub fn has_addresses(&self) -> bool {
        let class = Some(StorageClass::PhysicalStorageBuffer);
        self.types_global_values.iter().any(|inst| inst.class() == class)
    }

    /// The instruction that sets this execution mode. The mode's own operands start at 2.
    pub fn mode(&self, mode: ExecutionMode) -> Option<&Instruction> {
        self.execution_modes.iter().find(|inst| inst.operands.get(1) == Some(&mode.into()))
    }

    /// The ids of the imported instruction sets whose names start with `prefix`.
    pub fn instruction_sets(&self, prefix: &str) -> Vec<Id> {
        let is_wanted =
            |set: &&Instruction| set.string_at(0).is_ok_and(|it| it.starts_with(prefix));
        self.ext_inst_imports.iter().filter(is_wanted).flat_map(HasId::id).collect()
    }

    /// The text of an `OpString`, or the name of an imported instruction set.
    pub fn string(&self, id: Id) -> Result<&str> {
        let mut strings = self.ext_inst_imports.iter().chain(&self.debug_string_source);
        strings.find(|inst| inst.id() == Ok(id)).ok_or(Missing("a string"))?.string_at(0)
    }

    /// The function of the first entry point, which is the only one once it is isolated.
    pub fn entry_function(&self) -> Result<Id> {
        self.entry_points.first().ok_or(Missing("an entry point"))?.id_at(1)
    }

    /// The variables that the first entry point lists.
    pub fn interface(&self) -> impl Iterator<Item = Id> {
        self.entry_points.iter().take(1).flat_map(|entry| entry.ids().skip(1))
    }

    /// The first entry point's variables of one storage class.
    pub fn interface_in(&self, class: StorageClass) -> impl Iterator<Item = Id> {
        self.interface().filter(move |&variable| self.class_of(variable) == Some(class))
    }

    pub fn functions_by_id(&self) -> HashMap<Id, &Function> {
        self.functions.iter().filter_map(|it| Some((it.id().ok()?, it))).collect()
    }

    /// Every instruction in every block.
    pub fn body(&self) -> impl Iterator<Item = &Instruction> {
        let blocks = self.functions.iter().flat_map(|function| &function.blocks);
        blocks.flat_map(|block| &block.instructions)
    }

    pub fn body_mut(&mut self) -> impl Iterator<Item = &mut Instruction> {
        let blocks = self.module.functions.iter_mut().flat_map(|function| &mut function.blocks);
        blocks.flat_map(|block| &mut block.instructions)
    }

    /// Whether an instruction in a block has this opcode.
    pub fn has_op(&self, op: Op) -> bool {
        self.body().any(|inst| inst.op() == op)
    }

    /// Every id that an instruction in a block has as an operand.
    pub fn used(&self) -> HashSet<Id> {
        self.body().flat_map(Inst::ids).collect()
    }

    /// `roots`, and the globals that they are made of.
    pub fn with_parts(&self, roots: impl IntoIterator<Item: Into<Id>>) -> HashSet<Id> {
        reachable(roots.into_iter().map(Into::into), |id| {
            self.global(id).map(|inst| inst.ids().chain(inst.ty().map(Id::from)))
        })
    }
}
