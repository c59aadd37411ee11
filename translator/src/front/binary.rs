//! SPIR-V as plain words, which works also on instructions that rspirv does not know.

use std::collections::HashSet;

use bake_interface::Stage;
use rspirv::spirv::{ExecutionModel, MAGIC_NUMBER, Op};

use super::entries;
use crate::diagnostic::Result;
use crate::{Diagnostic, Entry, FoundEntry};

pub(super) const HEADER_WORDS: usize = 5;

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
    let whole = HEADER_WORDS + instructions(&words).map(<[u32]>::len).sum::<usize>();
    let count = |op| instructions(&words).filter(|instruction| is(instruction, op)).count();
    let ids = |op| {
        instructions(&words)
            .filter(move |instruction| is(instruction, op))
            .filter_map(|instruction| instruction.get(2))
    };
    let functions: HashSet<&u32> = ids(Op::Function).collect();
    let has_all_functions = !functions.is_empty()
        && functions.len() == count(Op::FunctionEnd)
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

/// Each instruction up to the first that is not whole.
pub(super) fn instructions(words: &[u32]) -> impl Iterator<Item = &[u32]> {
    let mut rest = words.get(HEADER_WORDS..).unwrap_or_default();
    std::iter::from_fn(move || {
        let length = (rest.first()? >> 16) as usize;
        rest.split_off(..length).filter(|_| length > 0)
    })
}

pub(super) fn is(instruction: &[u32], op: Op) -> bool {
    instruction[0] & 0xffff == op as u32
}

pub(super) fn entry_points(words: &[u32]) -> Vec<FoundEntry> {
    let entry = |instruction: &[u32]| {
        let name = instruction.get(3..)?.iter().flat_map(|word| word.to_le_bytes());
        let name: Vec<u8> = name.take_while(|&byte| byte != 0).collect();
        let stage = ExecutionModel::from_u32(instruction[1]).and_then(stage_of);
        Some(FoundEntry { name: String::from_utf8_lossy(&name).into_owned(), stage })
    };
    instructions(words)
        .filter(|instruction| is(instruction, Op::EntryPoint))
        .filter_map(entry)
        .collect()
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

pub(crate) fn stage_of(model: ExecutionModel) -> Option<Stage> {
    Some(match model {
        ExecutionModel::Vertex => Stage::Vertex,
        ExecutionModel::Fragment => Stage::Fragment,
        ExecutionModel::GLCompute => Stage::Compute,
        ExecutionModel::Geometry => Stage::Geometry,
        ExecutionModel::TessellationControl => Stage::TessControl,
        ExecutionModel::TessellationEvaluation => Stage::TessEval,
        ExecutionModel::TaskEXT | ExecutionModel::TaskNV => Stage::Task,
        ExecutionModel::MeshEXT | ExecutionModel::MeshNV => Stage::Mesh,
        ExecutionModel::RayGenerationKHR => Stage::RayGen,
        ExecutionModel::ClosestHitKHR => Stage::ClosestHit,
        ExecutionModel::AnyHitKHR => Stage::AnyHit,
        ExecutionModel::MissKHR => Stage::Miss,
        ExecutionModel::IntersectionKHR => Stage::Intersection,
        ExecutionModel::CallableKHR => Stage::Callable,
        _ => return None,
    })
}
