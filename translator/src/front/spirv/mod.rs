//! SPIR-V binaries, as other compilers made them.

use bake_interface::Language;
use hashbrown::HashSet;
use rspirv::spirv::Op;

use super::{Call, EntryPoints, FrontEnd, Input, LanguageInfo, Module, debug, entries, includes};
use crate::diagnostic::{Result, fail};
use crate::meaning::Meaning;
use crate::options::VULKAN;
use crate::spirv::words::{all, from_bytes, whole_length};
use crate::{Diagnostic, Entry, FoundEntry, Preprocessed};

pub(super) struct Binary;

impl FrontEnd for Binary {
    fn info(&self) -> &'static LanguageInfo {
        &LanguageInfo {
            language: Language::Spirv,
            extensions: &["spv"],
            keys: &[&[VULKAN]],
            entry_points: EntryPoints::SameInEveryVariant,
            entry_marks: &[],
            uses_dxc: false,
            meaning: Meaning { is_binary: true, ..Meaning::VULKAN },
        }
    }

    fn preprocess(&self, _: &mut Call, Input { source, files, .. }: Input) -> Result<Preprocessed> {
        let (path, code) = (source.path.clone(), includes::read_source(&source.path, files)?);
        let (origins, branches) = Default::default();
        Ok(Preprocessed { path, language: source.language, code, origins, branches })
    }

    fn entries(&self, _: &mut Call, file: &Preprocessed) -> Result<Vec<FoundEntry>> {
        let found = entries::of_module(&words(file)?);
        if found.is_empty() { Err(entries::missing(&file.path, "main", &[])) } else { Ok(found) }
    }

    fn compile(
        &self,
        _: &mut Call,
        file: &Preprocessed,
        _: &Entry,
        _: Option<&[u8]>,
    ) -> Result<Module> {
        let words = debug::without_outside_paths(&words(file)?);
        Ok(Module { words, compiler: "none".into(), annotations: Default::default() })
    }
}

/// The words of a SPIR-V file of either byte order, with every instruction whole.
fn words(Preprocessed { path, code: bytes, .. }: &Preprocessed) -> Result<Vec<u32>> {
    let help = "assemble SPIR-V text with spirv-as first; for GLSL or HLSL, set `language`";
    let not_spirv =
        || Diagnostic::error(format!("`{path}` is not a SPIR-V binary")).with_help(help);
    let words = from_bytes(bytes).ok_or_else(not_spirv)?;
    let whole = whole_length(&words);
    let ids = |op| all(&words, op).filter_map(|instruction| instruction.get(2));
    let functions: HashSet<u32> = ids(Op::Function).copied().collect();
    let has_all_functions = !functions.is_empty()
        && functions.len() == all(&words, Op::FunctionEnd).count()
        && ids(Op::EntryPoint).all(|id| functions.contains(id));
    if whole * 4 != bytes.len() || !has_all_functions {
        let good = bytes.len().min(whole * 4);
        let message = format!("`{path}` is cut short or damaged after byte {good}");
        return fail(message, "make the file again, and copy it as binary data, not as text");
    }
    Ok(words)
}
