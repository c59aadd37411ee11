//! Repeats a module's sources, lines and named variables as `NonSemantic.Shader.DebugInfo.100`,
//! without which RenderDoc steps through disassembly and not through source.
//!
//! It runs last, since the optimiser cannot be trusted with these instructions.

mod types;
mod variables;

use hashbrown::HashMap;
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Op, SourceLanguage};

use self::variables::Locals;
use crate::diagnostic::Result;
use crate::passes::watched::function_name;
use crate::spirv::{HasId, Id, Inst, Lookup, Spirv, TypeId, definition, ids};

const SET: &str = "NonSemantic.Shader.DebugInfo.100";

const COMPILATION_UNIT: u32 = 1;
const FUNCTION_TYPE: u32 = 8;
const FUNCTION: u32 = 20;
const SCOPE: u32 = 23;
const SOURCE: u32 = 35;
const FUNCTION_DEFINITION: u32 = 101;
const SOURCE_CONTINUED: u32 = 102;
const LINE: u32 = 103;
const NO_LINE: u32 = 104;
const ENTRY_POINT: u32 = 107;

/// A `DebugSource`, and a line in it.
type Line = (Id, u32);

struct Writer<'a> {
    spirv: &'a mut Spirv,
    set: Id,
    void: TypeId,
    strings: Vec<Instruction>,
    /// By the `OpString` that names the file.
    sources: HashMap<Id, Id>,
    /// By the `DebugSource`.
    line_counts: HashMap<Id, usize>,
    /// The description of each type that has one so far.
    types: HashMap<TypeId, Id>,
}

/// The `DebugCompilationUnit`, and the `DebugSource` of its main file.
#[derive(Clone, Copy)]
struct Unit {
    id: Id,
    source: Id,
}

pub fn run(spirv: &mut Spirv) -> Result<()> {
    let has_text = |inst: &&Instruction| inst.op() == Op::Source && inst.operands.len() > 3;
    let Some(main) = spirv.debug_string_source.iter().find(has_text).cloned() else {
        return Ok(());
    };
    if !spirv.instruction_sets(SET).is_empty() {
        return Ok(());
    }
    spirv.require_extension("SPV_KHR_non_semantic_info", (1, 6));
    let (set, void) = (spirv.new_id(), spirv.find_or_add_type(Op::TypeVoid, Vec::new()));
    let (strings, sources, line_counts, types) = Default::default();
    let mut writer = Writer { spirv, set, void, strings, sources, line_counts, types };
    writer.describe_sources()?;
    let language = match main.operands[0] {
        Operand::SourceLanguage(language) => language,
        _ => SourceLanguage::Unknown,
    };
    writer.describe_functions(writer.sources[&main.id_at(2)?], language)?;

    let Writer { strings, .. } = writer;
    let import = Instruction::new(Op::ExtInstImport, None, Some(set.0), vec![SET.into()]);
    spirv.edit(|module| {
        module.ext_inst_imports.push(import);
        module.debug_string_source.extend(strings);
    });
    Ok(())
}

impl Writer<'_> {
    fn operands(&self, number: u32, arguments: &[Id]) -> Vec<Operand> {
        let head = vec![self.set.into(), Operand::LiteralExtInstInteger(number)];
        [head, ids(arguments.iter().copied())].concat()
    }

    fn global(&mut self, number: u32, arguments: &[Id]) -> Id {
        self.spirv.add_global(Op::ExtInst, self.void, self.operands(number, arguments))
    }

    fn local(&mut self, number: u32, arguments: &[Id]) -> Instruction {
        definition(Op::ExtInst, self.void, self.spirv.new_id(), self.operands(number, arguments))
    }

    fn string(&mut self, text: &str) -> Id {
        let id = self.spirv.new_id();
        self.strings.push(Instruction::new(Op::String, None, Some(id.0), vec![text.into()]));
        id
    }

    fn describe_sources(&mut self) -> Result<()> {
        let mut texts = Vec::<(Id, String)>::new();
        for inst in self.spirv.debug_string_source.clone() {
            match (inst.op(), inst.string_at(3)) {
                (Op::Source, Ok(text)) => {
                    let arguments = [inst.id_at(2)?, self.string(text)];
                    let source = self.global(SOURCE, &arguments);
                    self.sources.insert(arguments[0], source);
                    texts.push((source, text.into()));
                }
                (Op::SourceContinued, _) => {
                    let text = inst.string_at(0)?;
                    texts.last_mut().into_iter().for_each(|(_, whole)| *whole += text);
                    let text = self.string(text);
                    self.global(SOURCE_CONTINUED, &[text]);
                }
                _ => {}
            }
        }
        self.line_counts = texts.iter().map(|(id, text)| (*id, text.lines().count())).collect();
        Ok(())
    }

    fn describe_functions(&mut self, main: Id, language: SourceLanguage) -> Result<()> {
        let [zero, version, dwarf, language] =
            [0, 100, 4, language as u32].map(|number| self.spirv.uint(number));
        let unit = self.global(COMPILATION_UNIT, &[version, dwarf, main, language]);
        let whole = Unit { id: unit, source: main };
        self.describe_globals(whole)?;
        let ty = self.global(FUNCTION_TYPE, &[zero, Id(self.void.0)]);
        let entry = self.spirv.entry_function()?;
        let mut functions = std::mem::take(self.spirv.functions_mut());
        for function in &mut functions {
            let (id, all) = (function.id()?, function.all_inst_iter());
            let start @ (source, line) =
                { all }.find_map(|it| self.line_of(it)).unwrap_or((main, 1));
            let name = function_name(self.spirv, id).to_owned();
            let (name, line) = (self.string(&name), self.spirv.uint(line));
            let own =
                self.global(FUNCTION, &[name, ty, source, line, zero, unit, name, zero, line]);
            if id == entry {
                let [compiler, arguments] = ["bake", ""].map(|text| self.string(text));
                self.global(ENTRY_POINT, &[own, unit, compiler, arguments]);
            }
            let mut locals = Locals::new(self.spirv, function, (whole, own), start);
            for (index, block) in function.blocks.iter_mut().enumerate() {
                let mut opening = vec![self.local(SCOPE, &[own])];
                if index == 0 {
                    opening.push(self.local(FUNCTION_DEFINITION, &[own, id]));
                    opening.extend(locals.declare(
                        self,
                        function.parameters.iter().flat_map(HasId::id),
                        None,
                    ));
                }
                let code = std::mem::take(&mut block.instructions);
                block.instructions = self.with_lines(code, opening, &mut locals);
            }
        }
        *self.spirv.functions_mut() = functions;
        Ok(())
    }

    /// A `#line` directive can name a line that the text does not have, and that would be invalid.
    fn line_of(&self, inst: &Instruction) -> Option<Line> {
        let source = inst.id_at(0).look_up(&self.sources).filter(|_| inst.op() == Op::Line)?;
        let line = inst.literal_at(1).ok()?;
        (1..=self.line_counts[source]).contains(&(line as usize)).then_some((*source, line))
    }

    /// Nothing may stand before a block's variables and phis, or between a merge and its branch.
    fn with_lines(
        &mut self,
        block: Vec<Instruction>,
        mut opening: Vec<Instruction>,
        locals: &mut Locals,
    ) -> Vec<Instruction> {
        let (mut all, mut line, mut written, mut has_merged) = (Vec::new(), None, None, false);
        for inst in block {
            match inst.op() {
                Op::Line | Op::NoLine => line = self.line_of(&inst),
                Op::Variable | Op::Phi => {}
                _ if has_merged => {}
                op => {
                    all.append(&mut opening);
                    if std::mem::replace(&mut written, line) != line {
                        all.push(self.line_instruction(line));
                    }
                    all.extend(locals.declare(self, inst.ids(), line));
                    has_merged = matches!(op, Op::LoopMerge | Op::SelectionMerge);
                }
            }
            all.push(inst);
        }
        all
    }

    fn line_instruction(&mut self, line: Option<Line>) -> Instruction {
        let Some((source, line)) = line else { return self.local(NO_LINE, &[]) };
        let [line, column] = [line, 0].map(|number| self.spirv.uint(number));
        self.local(LINE, &[source, line, line, column, column])
    }
}
