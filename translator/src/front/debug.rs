//! Edits the file names and sources in a module's debug information. It works on plain words, so
//! it also serves modules that rspirv cannot load.

use std::collections::HashSet;

use rspirv::spirv::Op;

use super::paths::public_name;
use crate::products::Origins;
use crate::spirv::words::{HEADER_WORDS, all, debug_sets, instructions, is, is_from, text_of};

const BOUND: usize = 3;
/// An instruction holds at most 65,535 words.
const MAX_TEXT_BYTES: usize = 65_000 * 4;

/// `DebugSource`, in each set of debug instructions that has it.
const DEBUG_SOURCE: u32 = 35;
const DEBUG_STORAGE_PATH: u32 = 106;
/// `DebugEntryPoint`, whose last operands are the compiler's arguments and working folder.
const DEBUG_ENTRY_POINT: u32 = 107;

/// Another compiler's module, with its files named as bake names them, and without its command line.
pub(super) fn without_outside_paths(words: &[u32]) -> Vec<u32> {
    let sets = debug_sets(words);
    let file = |inst: &[u32]| match *inst {
        [_, _, _, file, ..] if is(inst, Op::Source) => Some(file),
        [_, file, ..] if is(inst, Op::Line) => Some(file),
        [_, _, _, _, DEBUG_SOURCE, file, ..] if is_from(inst, &sets) => Some(file),
        _ => None,
    };
    let files: HashSet<u32> = instructions(words).filter_map(file).collect();
    let notes = instructions(words).filter(|inst| is_from(inst, &sets));
    let private: HashSet<&u32> = notes
        .flat_map(|inst| match &inst[4..] {
            [DEBUG_ENTRY_POINT, _, _, _, texts @ ..] | [DEBUG_STORAGE_PATH, texts @ ..] => texts,
            _ => &[],
        })
        .collect();
    let mut result = words[..HEADER_WORDS].to_vec();
    for inst in instructions(words).filter(|inst| !is(inst, Op::ModuleProcessed)) {
        let string = inst.get(1).filter(|_| is(inst, Op::String));
        let is_file = string.is_some_and(|id| files.contains(id));
        let path = if is_file { text_of(&inst[2..]).replace('\\', "/") } else { String::new() };
        match public_name(&path) {
            _ if string.is_some_and(|id| private.contains(id)) => {
                push(&mut result, Op::String, &[inst[1]], "")
            }
            name if name != path && name.len() < MAX_TEXT_BYTES => {
                push(&mut result, Op::String, &[inst[1]], name)
            }
            _ => result.extend(inst),
        }
    }
    result
}

/// Embeds the user's files in a module whose `OpLine`s count lines of the preprocessed text.
pub(super) fn embed_sources(words: &[u32], origins: &Origins) -> Vec<u32> {
    let first_id = words[BOUND];
    let mut result = words[..HEADER_WORDS].to_vec();
    result[BOUND] += origins.files.len() as u32;

    let old_names: HashSet<u32> =
        all(words, Op::Source).filter_map(|source| source.get(3).copied()).collect();
    let mut embedded = false;
    for instruction in instructions(words) {
        if is(instruction, Op::Source) {
            if !std::mem::replace(&mut embedded, true) {
                push_files(&mut result, [instruction[1], instruction[2]], first_id, origins);
            }
        } else if is(instruction, Op::Line) {
            match origins.lines.get((instruction[2] as usize).wrapping_sub(1)) {
                Some(at) => {
                    let file = first_id + origins.inclusions[at.inclusion].file as u32;
                    result.extend([instruction[0], file, at.line, 0]);
                }
                None => result.push(1 << 16 | Op::NoLine as u32),
            }
        } else if !(is(instruction, Op::SourceContinued)
            || is(instruction, Op::ModuleProcessed)
            || is(instruction, Op::String) && old_names.contains(&instruction[1]))
        {
            result.extend(instruction);
        }
    }
    result
}

fn push_files(
    words: &mut Vec<u32>,
    [language, version]: [u32; 2],
    first_id: u32,
    origins: &Origins,
) {
    for (id, file) in (first_id..).zip(&origins.files) {
        push(words, Op::String, &[id], public_name(&file.path));
        let (first, mut rest) = split(&file.text);
        push(words, Op::Source, &[language, version, id], first);
        while !rest.is_empty() {
            let next;
            (next, rest) = split(rest);
            push(words, Op::SourceContinued, &[], next);
        }
    }
}

fn split(text: &str) -> (&str, &str) {
    text.split_at(text.floor_char_boundary(MAX_TEXT_BYTES))
}

fn push(words: &mut Vec<u32>, op: Op, operands: &[u32], text: &str) {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize((text.len() / 4 + 1) * 4, 0);
    words.push(((1 + operands.len() + bytes.len() / 4) as u32) << 16 | op as u32);
    words.extend(operands);
    words.extend(bytes.as_chunks().0.iter().map(|&chunk| u32::from_le_bytes(chunk)));
}
