//! Words to a module and back.
//!
//! rspirv's own loader refuses some valid modules (`OpExecutionModeId`, debug information among
//! the globals), so the instructions are sorted into sections here.

use std::borrow::Cow;

use rspirv::binary::{Assemble, Consumer, ParseAction, parse_words};
use rspirv::dr::{Block, Function, Instruction, Module, ModuleHeader, Operand};
use rspirv::spirv::{Decoration, Op};

use super::Inst;
use crate::Diagnostic;
use crate::diagnostic::Result;

const HEADER_WORDS: usize = 5;

/// What `OpSpecConstantOp` may do with a list of literals, of which rspirv reads only the first.
const TAKE_LITERALS: [Op; 3] = [Op::VectorShuffle, Op::CompositeExtract, Op::CompositeInsert];

pub fn load(words: &[u32]) -> Result<Module> {
    let mut sorter = Sorter::default();
    parse_words(unwrap_constant_operations(words), &mut sorter).map_err(|error| {
        Diagnostic::unsupported(format!("bake cannot read this SPIR-V module: {error}"))
    })?;
    if let (Some(header), Some(&generator)) = (&mut sorter.module.header, words.get(2)) {
        header.generator = generator;
    }
    Ok(sorter.module)
}

pub fn store(module: &Module) -> Vec<u32> {
    module.assemble()
}

/// The string that these operands start with.
pub fn text_of(operands: &[u32]) -> String {
    let bytes = operands.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0);
    String::from_utf8_lossy(&Vec::from_iter(bytes)).into()
}

/// The string that each `op` starts with, also in a module that cannot be loaded.
pub fn strings_of(words: &[u32], op: Op) -> Vec<String> {
    instructions(words).filter(|inst| is(inst, op)).map(|inst| text_of(&inst[1..])).collect()
}

/// The descriptor sets that a module names, also if it cannot be loaded.
pub fn sets_of(words: &[u32]) -> impl Iterator<Item = u32> {
    instructions(words).filter(|inst| is(inst, Op::Decorate)).filter_map(|inst| match *inst {
        [_, _, decoration, set] if decoration == Decoration::DescriptorSet as u32 => Some(set),
        _ => None,
    })
}

/// SPIRV-Tools starts to fold a `mix` of 16-bit constants with a 64-bit one, gives up, and leaves
/// that constant behind, unused and too long for its type.
pub(super) fn without_overlong_constants(words: Vec<u32>) -> Vec<u32> {
    let declarations = || instructions(&words).take_while(|inst| !is(inst, Op::Function));
    let halves = declarations().filter(|inst| is(inst, Op::TypeFloat) && inst.get(2) == Some(&16));
    let halves = Vec::from_iter(halves.map(|inst| inst[1]));
    let is_overlong =
        |inst: &[u32]| is(inst, Op::Constant) && inst.len() > 4 && halves.contains(&inst[1]);
    if !declarations().any(is_overlong) {
        return words;
    }
    let kept = instructions(&words).filter(|inst| !is_overlong(inst)).flatten();
    words[..HEADER_WORDS].iter().chain(kept).copied().collect()
}

fn is(instruction: &[u32], op: Op) -> bool {
    instruction[0] & 0xffff == op as u32
}

/// Each instruction's words. One with a wrong length takes all that is left.
fn instructions(words: &[u32]) -> impl Iterator<Item = &[u32]> {
    let mut rest = words.get(HEADER_WORDS..).unwrap_or_default();
    std::iter::from_fn(move || {
        let length = (*rest.first()? >> 16) as usize;
        let instruction;
        (instruction, rest) =
            rest.split_at_checked(length).filter(|_| length > 0).unwrap_or((rest, &[]));
        Some(instruction)
    })
}

/// Spells those of [`TAKE_LITERALS`] as plain instructions, which [`Sorter`] wraps up again.
fn unwrap_constant_operations(words: &[u32]) -> Cow<'_, [u32]> {
    let is_wrapped = |inst: &[u32]| {
        is(inst, Op::SpecConstantOp)
            && inst.get(3).is_some_and(|&inner| TAKE_LITERALS.iter().any(|&op| op as u32 == inner))
    };
    if !instructions(words).any(is_wrapped) {
        return words.into();
    }
    let mut plain = words[..HEADER_WORDS].to_vec();
    for inst in instructions(words) {
        if is_wrapped(inst) {
            plain.extend([(inst.len() as u32 - 1) << 16 | inst[3], inst[1], inst[2]]);
            plain.extend(&inst[4..]);
        } else {
            plain.extend(inst);
        }
    }
    plain.into()
}

#[derive(Default)]
struct Sorter {
    module: Module,
    function: Option<Function>,
}

impl Sorter {
    fn global(&mut self, mut inst: Instruction) {
        let module = &mut self.module;
        let section = match inst.op() {
            Op::MemoryModel => return module.memory_model = Some(inst),
            Op::Function => {
                return self.function = Some(Function { def: Some(inst), ..Function::new() });
            }
            // After the first function these only describe the next one's heading.
            Op::Line | Op::NoLine if !module.functions.is_empty() => return,
            Op::Capability => &mut module.capabilities,
            Op::Extension => &mut module.extensions,
            Op::ExtInstImport => &mut module.ext_inst_imports,
            Op::EntryPoint => &mut module.entry_points,
            Op::ExecutionMode | Op::ExecutionModeId => &mut module.execution_modes,
            Op::String | Op::SourceExtension | Op::Source | Op::SourceContinued => {
                &mut module.debug_string_source
            }
            Op::Name | Op::MemberName => &mut module.debug_names,
            Op::ModuleProcessed => &mut module.debug_module_processed,
            op if op.is_annotation() => &mut module.annotations,
            op if TAKE_LITERALS.contains(&op) => {
                inst.operands.insert(0, Operand::LiteralSpecConstantOpInteger(op));
                inst.set_op(Op::SpecConstantOp);
                &mut module.types_global_values
            }
            _ => &mut module.types_global_values,
        };
        section.push(inst);
    }
}

impl Consumer for Sorter {
    fn initialize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn finalize(&mut self) -> ParseAction {
        match self.function {
            Some(_) => ParseAction::Error("its last function has no end".into()),
            None => ParseAction::Continue,
        }
    }

    fn consume_header(&mut self, header: ModuleHeader) -> ParseAction {
        self.module.header = Some(header);
        ParseAction::Continue
    }

    fn consume_instruction(&mut self, inst: Instruction) -> ParseAction {
        let Some(function) = &mut self.function else {
            self.global(inst);
            return ParseAction::Continue;
        };
        let is_open = |block: &&mut Block| {
            let last = block.instructions.last();
            !last.is_some_and(|last| rspirv::grammar::reflect::is_block_terminator(last.op()))
        };
        match inst.op() {
            Op::FunctionParameter => function.parameters.push(inst),
            Op::Label => function.blocks.push(Block { label: Some(inst), ..Block::new() }),
            Op::FunctionEnd => {
                function.end = Some(inst);
                self.module.functions.extend(self.function.take());
            }
            op => match function.blocks.last_mut().filter(is_open) {
                Some(block) => block.instructions.push(inst),
                None if matches!(op, Op::Line | Op::NoLine) => {}
                None => return ParseAction::Error(format!("Op{op:?} is outside a block").into()),
            },
        }
        ParseAction::Continue
    }
}
