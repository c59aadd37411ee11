//! A module with its globals, names and decorations at hand.

use hashbrown::{HashMap, HashSet};
use rspirv::dr::{Instruction, Module, Operand};
use rspirv::spirv::{BuiltIn, Capability, Decoration, Op, StorageClass, Word};

use super::{Inst, constants, load, store};
use crate::diagnostic::Result;

/// An id, or one member of the structure type with that id.
pub type Subject = (Word, Option<u32>);

#[derive(Clone)]
pub struct Spirv {
    /// After a change to its globals, names or decorations, call [`Spirv::reindex`].
    pub module: Module,
    pub(super) globals: HashMap<Word, usize>,
    pub(super) decorations: HashMap<Subject, Vec<usize>>,
    pub(super) names: HashMap<Subject, usize>,
    pub(super) values: HashMap<Word, u64>,
    /// Types and constants by their contents. Filled when first needed.
    pub(super) interned: HashMap<Instruction, Word>,
}

/// What a name or decoration is about, and the index of the operand that follows that.
pub(super) fn subject(inst: &Instruction) -> (Subject, usize) {
    match inst.op() {
        Op::MemberName | Op::MemberDecorate | Op::MemberDecorateString => {
            ((inst.id_at(0), Some(inst.literal_at(1))), 2)
        }
        _ => ((inst.id_at(0), None), 1),
    }
}

impl Spirv {
    pub fn load(words: &[u32]) -> Result<Self> {
        let mut spirv = Self {
            module: load(words)?,
            globals: HashMap::new(),
            decorations: HashMap::new(),
            names: HashMap::new(),
            values: HashMap::new(),
            interned: HashMap::new(),
        };
        spirv.reindex();
        Ok(spirv)
    }

    pub fn words(&self) -> Vec<u32> {
        store(&self.module)
    }

    pub fn reindex(&mut self) {
        let module = &self.module;
        let globals = module.types_global_values.iter().enumerate();
        self.globals = globals.filter_map(|(at, inst)| Some((inst.result_id?, at))).collect();
        let names = module.debug_names.iter().enumerate();
        self.names = names.map(|(at, inst)| (subject(inst).0, at)).collect();
        self.decorations.clear();
        for (at, inst) in module.annotations.iter().enumerate() {
            self.decorations.entry(subject(inst).0).or_default().push(at);
        }
        self.interned.clear();
        self.values.clear();
        for at in 0..self.module.types_global_values.len() {
            let inst = &self.module.types_global_values[at];
            if let Some(value) = constants::evaluate(self, inst) {
                self.values.insert(inst.id(), value);
            }
        }
    }

    pub fn version(&self) -> (u8, u8) {
        self.module.header.as_ref().map_or((1, 0), |header| header.version())
    }

    pub fn global(&self, id: Word) -> Option<&Instruction> {
        self.module.types_global_values.get(*self.globals.get(&id)?)
    }

    pub fn variables(&self) -> impl Iterator<Item = &Instruction> {
        self.module.types_global_values.iter().filter(|inst| inst.op() == Op::Variable)
    }

    /// The storage class of a global variable.
    pub fn class_of(&self, variable: Word) -> Option<StorageClass> {
        self.global(variable).filter(|inst| inst.op() == Op::Variable)?.class()
    }

    /// The type of what a global variable holds.
    pub fn content_type(&self, variable: Word) -> Word {
        let pointer = self.global(variable).and_then(|inst| self.global(inst.ty()));
        pointer.map_or(0, |pointer| pointer.id_at(1))
    }

    /// The bits of a scalar constant, or of a specialisation constant at its default.
    pub fn value(&self, id: Word) -> Option<u64> {
        self.values.get(&id).copied()
    }

    /// The bits of a scalar constant that the host cannot change.
    pub fn fixed_value(&self, id: Word) -> Option<u64> {
        self.value(id)
            .filter(|_| self.global(id).is_some_and(|c| !Self::is_specialisable_op(c.op())))
    }

    pub fn is_specialisable_op(op: Op) -> bool {
        matches!(
            op,
            Op::SpecConstant
                | Op::SpecConstantTrue
                | Op::SpecConstantFalse
                | Op::SpecConstantComposite
                | Op::SpecConstantOp
        )
    }

    pub fn name(&self, subject: impl Into<About>) -> &str {
        let name = self.names.get(&subject.into().0).map(|&at| &self.module.debug_names[at]);
        name.map_or("", |inst| inst.string_at(inst.operands.len() - 1))
    }

    /// The decoration's own operands, if the subject has it.
    pub fn decoration(&self, about: impl Into<About>, wanted: Decoration) -> Option<&[Operand]> {
        self.decorations.get(&about.into().0)?.iter().find_map(|&at| {
            let inst = &self.module.annotations[at];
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
        self.module.annotations.iter().any(|inst| inst.operands.contains(&wanted))
    }

    pub fn capabilities(&self) -> impl Iterator<Item = Capability> {
        self.module.capabilities.iter().filter_map(|inst| match inst.operands.first() {
            Some(&Operand::Capability(capability)) => Some(capability),
            _ => None,
        })
    }

    /// The ids of the imported instruction sets whose names start with `prefix`.
    pub fn instruction_sets(&self, prefix: &str) -> Vec<Word> {
        let sets = self.module.ext_inst_imports.iter();
        sets.filter(|inst| inst.string_at(0).starts_with(prefix)).map(Inst::id).collect()
    }

    /// The function of the first entry point, which is the only one once it is isolated.
    pub fn entry_function(&self) -> Word {
        self.module.entry_points.first().map_or(0, |entry| entry.id_at(1))
    }

    /// The variables that the first entry point lists.
    pub fn interface(&self) -> impl Iterator<Item = Word> {
        self.module.entry_points.iter().take(1).flat_map(|entry| entry.ids().skip(1))
    }

    /// Every instruction in every block.
    pub fn body(&self) -> impl Iterator<Item = &Instruction> {
        let blocks = self.module.functions.iter().flat_map(|function| &function.blocks);
        blocks.flat_map(|block| &block.instructions)
    }

    pub fn body_mut(&mut self) -> impl Iterator<Item = &mut Instruction> {
        let blocks = self.module.functions.iter_mut().flat_map(|function| &mut function.blocks);
        blocks.flat_map(|block| &mut block.instructions)
    }

    /// Every id that an instruction in a block has as an operand.
    pub fn used(&self) -> HashSet<Word> {
        self.body().flat_map(Inst::ids).collect()
    }

    /// `roots`, and the globals that they are made of.
    pub fn with_parts(&self, roots: impl IntoIterator<Item = Word>) -> HashSet<Word> {
        let mut found = HashSet::new();
        let mut pending: Vec<Word> = roots.into_iter().collect();
        while let Some(id) = pending.pop() {
            if found.insert(id)
                && let Some(inst) = self.global(id)
            {
                pending.extend(inst.ids().chain(inst.result_type));
            }
        }
        found
    }
}

/// An id, or a structure type's id with a member's index.
pub struct About(pub(super) Subject);

impl From<Word> for About {
    fn from(id: Word) -> Self {
        Self((id, None))
    }
}

impl From<(Word, u32)> for About {
    fn from((structure, member): (Word, u32)) -> Self {
        Self((structure, Some(member)))
    }
}
