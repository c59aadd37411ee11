//! SPIR-V as plain words, which works also on instructions that rspirv does not know.

use std::collections::HashSet;

use rspirv::spirv::{ExecutionModel, MAGIC_NUMBER, Op};

use super::entries;
use crate::diagnostic::Result;
use crate::spirv::stage_of;
use crate::spirv::words::{all, text_of, whole_length};
use crate::{Diagnostic, Entry, FoundEntry};

/// The words of a SPIR-V file of either byte order, with every instruction whole.
pub(super) fn words(path: &str, bytes: &[u8]) -> Result<Vec<u32>> {
    let (chunks, rest) = bytes.as_chunks::<4>();
    let word = match chunks.first() {
        Some(&magic) if u32::from_le_bytes(magic) == MAGIC_NUMBER => u32::from_le_bytes,
        Some(&magic) if u32::from_be_bytes(magic) == MAGIC_NUMBER => u32::from_be_bytes,
        _ => {
            return Err(Diagnostic::error(format!("`{path}` is not a SPIR-V binary"))
                .with_help(
                    "assemble SPIR-V text with spirv-as first; for GLSL or HLSL, set `language`",
                )
                .into());
        }
    };
    let words: Vec<u32> = chunks.iter().map(|&chunk| word(chunk)).collect();
    let whole = whole_length(&words);
    let ids = |op| all(&words, op).filter_map(|instruction| instruction.get(2));
    let functions: HashSet<&u32> = ids(Op::Function).collect();
    let has_all_functions = !functions.is_empty()
        && functions.len() == all(&words, Op::FunctionEnd).count()
        && ids(Op::EntryPoint).all(|id| functions.contains(id));
    if whole != words.len() || !rest.is_empty() || !has_all_functions {
        let good = bytes.len().min(whole * 4);
        return Err(Diagnostic::error(format!(
            "`{path}` is cut short or damaged after byte {good}"
        ))
        .with_help("make the file again, and copy it as binary data, not as text")
        .into());
    }
    Ok(words)
}

pub(super) fn entry_points(words: &[u32]) -> Vec<FoundEntry> {
    let entry = |instruction: &[u32]| {
        let name = text_of(instruction.get(3..)?);
        Some(FoundEntry {
            name,
            stage: ExecutionModel::from_u32(instruction[1]).and_then(stage_of),
        })
    };
    all(words, Op::EntryPoint).filter_map(entry).collect()
}

pub(super) fn check_entry(path: &str, words: &[u32], entry: &Entry) -> Result<()> {
    let found = entry_points(words);
    let mut named = found.iter().filter(|found| found.name == entry.name);
    if named.clone().any(|found| found.stage == Some(entry.stage)) {
        return Ok(());
    }
    Err(match named.next().map(|found| found.stage) {
        Some(Some(stage)) => entries::wrong_stage(entry, stage).into(),
        Some(None) => {
            Diagnostic::error(format!("`{}` in `{path}` is not a Vulkan shader", entry.name)).into()
        }
        None => {
            let mut names: Vec<String> = found.into_iter().map(|found| found.name).collect();
            names.dedup();
            entries::missing(path, &entry.name, &names)
        }
    })
}
