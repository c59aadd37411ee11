//! The source files that a module holds, and which of them each `OpLine` names.

use crate::llvm::Line;
use crate::lower::prelude::*;
use crate::shader::SourceFile;

#[derive(Default)]
pub struct Sources {
    /// The main source comes first.
    pub files: Vec<SourceFile>,
    by_name: FxHashMap<Id, u32>,
}

impl Sources {
    pub fn of(spirv: &Spirv) -> Result<Self> {
        let mut sources = Self::default();
        let mut current = None;
        for inst in &spirv.debug_string_source {
            let text = match (inst.op(), inst.id_at(2)) {
                (Op::Source, Ok(name)) => {
                    current = Some(sources.file(spirv, name)?);
                    inst.string_at(3)
                }
                (Op::SourceContinued, _) => inst.string_at(0),
                _ => continue,
            };
            if let Some((file, text)) = current.zip(text.ok()) {
                sources.files[file as usize].text += text;
            }
        }
        Ok(sources)
    }

    pub fn line(&mut self, spirv: &Spirv, inst: &Instruction) -> Result<Line> {
        Ok(Line { file: self.file(spirv, inst.id_at(0)?)?, number: inst.literal_at(1)? })
    }

    /// The index of the file that an `OpString` names.
    fn file(&mut self, spirv: &Spirv, name: Id) -> Result<u32> {
        let next = self.files.len() as u32;
        let index = *self.by_name.entry(name).or_insert(next);
        if index == next {
            self.files.push(SourceFile { name: spirv.string(name)?.into(), text: String::new() });
        }
        Ok(index)
    }
}
