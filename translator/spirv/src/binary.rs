//! Parses words into a module.
//!
//! rspirv's own loader refuses some valid modules (`OpExecutionModeId`, debug information among
//! the globals), so the instructions are sorted into sections here.

use std::borrow::Cow;

use rspirv::binary::{Consumer, ParseAction, parse_words};
use rspirv::dr::{Block, Function, Instruction, Module, ModuleHeader, Operand};
use rspirv::spirv::Op;

use crate::words::{HEADER_WORDS, instructions, is};
use crate::{Inst, decode};

/// Why rspirv could not parse a module.
pub struct Unreadable(pub String);

/// The operations of `OpSpecConstantOp` that take several literals. rspirv reads only the first.
const TAKE_LITERALS: [Op; 3] = [Op::VectorShuffle, Op::CompositeExtract, Op::CompositeInsert];

pub(crate) fn load(words: &[u32]) -> Result<Module, Unreadable> {
    let (plain, mut sorter) = (unwrap_constant_operations(words), Sorter::default());
    if decode::parse(&plain, &mut sorter).is_none() {
        sorter = Sorter::default();
        parse_words(plain, &mut sorter).map_err(|error| Unreadable(error.to_string()))?;
    }
    if let (Some(header), Some(&generator)) = (&mut sorter.module.header, words.get(2)) {
        header.generator = generator;
    }
    Ok(sorter.module)
}

/// Rewrites [`TAKE_LITERALS`] as plain instructions for rspirv. [`Sorter`] wraps them up again.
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
            // Between functions, a line only describes the next `OpFunction`, so it is dropped.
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
