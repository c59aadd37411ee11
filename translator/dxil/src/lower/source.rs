//! Look-ups in the SPIR-V module: operands, decorations, modes and strings.

use rspirv::dr::{self, Operand};
use rspirv::spirv::{
    BuiltIn, Decoration, ExecutionMode, ExecutionModel, MemoryModel, Op, StorageClass, Word,
};
use rustc_hash::FxHashMap;

use super::{Result, internal, unsupported};

/// An instruction. An operand that it lacks reads as 0, which is no valid id.
#[derive(Clone, Copy)]
pub struct Inst<'a>(pub &'a dr::Instruction);

impl<'a> Inst<'a> {
    pub fn op(self) -> Op {
        self.0.class.opcode
    }

    pub fn id(self) -> Word {
        self.0.result_id.unwrap_or(0)
    }

    pub fn ty(self) -> Word {
        self.0.result_type.unwrap_or(0)
    }

    pub fn len(self) -> usize {
        self.0.operands.len()
    }

    pub fn operand(self, at: usize) -> Option<&'a Operand> {
        self.0.operands.get(at)
    }

    /// An operand that is an id or a literal number.
    pub fn word(self, at: usize) -> Word {
        self.literal(at) as Word
    }

    pub fn literal(self, at: usize) -> u64 {
        match self.operand(at) {
            Some(
                &(Operand::IdRef(word)
                | Operand::IdScope(word)
                | Operand::IdMemorySemantics(word)
                | Operand::LiteralBit32(word)
                | Operand::LiteralExtInstInteger(word)),
            ) => word.into(),
            Some(&Operand::LiteralBit64(bits)) => bits,
            _ => 0,
        }
    }

    pub fn words(self, from: usize) -> impl Iterator<Item = Word> + use<'a> {
        (from..self.len()).map(move |at| self.word(at))
    }

    pub fn ids(self) -> impl Iterator<Item = Word> + use<'a> {
        self.0.operands.iter().filter_map(Operand::id_ref_any)
    }

    pub fn is_access_chain(self) -> bool {
        matches!(self.op(), Op::AccessChain | Op::InBoundsAccessChain)
    }

    pub fn is_wave(self) -> bool {
        ["Group", "Subgroup"].iter().any(|prefix| self.0.class.opname.starts_with(prefix))
    }

    pub fn text(self, at: usize) -> &'a str {
        match self.operand(at) {
            Some(Operand::LiteralString(text)) => text,
            _ => "",
        }
    }

    pub fn storage_class(self) -> StorageClass {
        match self.operand(0) {
            Some(&Operand::StorageClass(class)) => class,
            _ => StorageClass::Generic,
        }
    }

    pub fn refuse<T>(self) -> Result<T> {
        unsupported(format!("the instruction Op{}", self.0.class.opname))
    }
}

/// An id, or a member of a struct.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target(Word, Option<u32>);

impl From<Word> for Target {
    fn from(id: Word) -> Self {
        Self(id, None)
    }
}

impl From<(Word, u32)> for Target {
    fn from((structure, member): (Word, u32)) -> Self {
        Self(structure, Some(member))
    }
}

pub struct Source<'a> {
    pub module: &'a dr::Module,
    pub model: ExecutionModel,
    pub entry_name: &'a str,
    pub function: &'a dr::Function,
    pub interface: Vec<Word>,
    /// With each decoration's first operand.
    decorations: FxHashMap<(Target, Decoration), Option<&'a Operand>>,
}

impl<'a> Source<'a> {
    pub fn new(module: &'a dr::Module) -> Result<Self> {
        let [entry] = &module.entry_points[..] else {
            return internal("the module must have one entry point");
        };
        let entry = Inst(entry);
        let (Some(&Operand::ExecutionModel(model)), Some(function)) =
            (entry.operand(0), find_function(module, entry.word(1)))
        else {
            return internal("the entry point has no function");
        };
        let mut decorations = FxHashMap::default();
        for annotation in module.annotations.iter().map(Inst) {
            let (target, at) = match annotation.op() {
                Op::MemberDecorate => ((annotation.word(0), annotation.word(1)).into(), 2),
                Op::GroupDecorate | Op::GroupMemberDecorate => return annotation.refuse(),
                _ => (annotation.word(0).into(), 1),
            };
            if let Some(&Operand::Decoration(decoration)) = annotation.operand(at) {
                decorations.insert((target, decoration), annotation.operand(at + 1));
            }
        }
        let (entry_name, interface) = (entry.text(2), entry.words(3).collect());
        Ok(Self { module, model, entry_name, function, interface, decorations })
    }

    pub fn has(&self, target: impl Into<Target>, decoration: Decoration) -> bool {
        self.decorations.contains_key(&(target.into(), decoration))
    }

    pub fn number(&self, target: impl Into<Target>, decoration: Decoration) -> Option<u32> {
        match self.decorations.get(&(target.into(), decoration))? {
            Some(Operand::LiteralBit32(number)) => Some(*number),
            _ => None,
        }
    }

    pub fn built_in(&self, target: impl Into<Target>) -> Option<BuiltIn> {
        match self.decorations.get(&(target.into(), Decoration::BuiltIn))? {
            Some(Operand::BuiltIn(built_in)) => Some(*built_in),
            _ => None,
        }
    }

    /// The mode's own operands start at 2.
    pub fn mode(&self, mode: ExecutionMode) -> Option<Inst<'a>> {
        let mut modes = self.module.execution_modes.iter().map(Inst);
        modes.find(|it| matches!(it.operand(1), Some(&Operand::ExecutionMode(m)) if m == mode))
    }

    pub fn has_mode(&self, mode: ExecutionMode) -> bool {
        self.mode(mode).is_some()
    }

    /// The first number of a mode that has one.
    pub fn mode_number(&self, mode: ExecutionMode) -> Option<u32> {
        self.mode(mode).map(|mode| mode.word(2))
    }

    /// What goes with the first of these modes that the entry point has.
    pub fn choose<T: Copy>(&self, choices: &[(ExecutionMode, T)]) -> Option<T> {
        choices.iter().find(|&&(mode, _)| self.has_mode(mode)).map(|&(_, choice)| choice)
    }

    pub fn body(&self) -> impl Iterator<Item = Inst<'a>> + use<'a> {
        self.function.blocks.iter().flat_map(|block| &block.instructions).map(Inst)
    }

    pub fn decorates_any_member(&self, wanted: Decoration) -> bool {
        self.decorations.keys().any(|&(target, it)| target.1.is_some() && it == wanted)
    }

    pub fn uses_vulkan_memory_model(&self) -> bool {
        let mut operands = self.module.memory_model.iter().flat_map(|model| &model.operands);
        operands.any(|operand| matches!(operand, Operand::MemoryModel(MemoryModel::Vulkan)))
    }

    /// The text of an `OpString`, or the name of an extended instruction set.
    pub fn string(&self, id: Word) -> &'a str {
        let strings = self.module.ext_inst_imports.iter().chain(&self.module.debug_string_source);
        strings.map(Inst).find(|string| string.id() == id).map_or("", |string| string.text(0))
    }
}

pub fn find_function(module: &dr::Module, id: Word) -> Option<&dr::Function> {
    module.functions.iter().find(|function| function.def_id() == Some(id))
}
