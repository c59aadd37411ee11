//! Embeds the user's files in a module whose `OpLine`s count lines of the preprocessed text.

use std::collections::HashSet;

use rspirv::spirv::Op;

use super::binary::{HEADER_WORDS, instructions, is};
use super::paths::is_absolute;
use crate::products::Origins;

const BOUND: usize = 3;
/// An instruction holds at most 65,535 words.
const MAX_TEXT_BYTES: usize = 65_000 * 4;

pub(super) fn embed_sources(words: &[u32], origins: &Origins) -> Vec<u32> {
    let first_id = words[BOUND];
    let mut result = words[..HEADER_WORDS].to_vec();
    result[BOUND] += origins.files.len() as u32;

    let sources = || instructions(words).filter(|instruction| is(instruction, Op::Source));
    let old_names: HashSet<u32> = sources().filter_map(|source| source.get(3).copied()).collect();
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
        let name = file.path.rsplit('/').next().filter(|_| is_absolute(&file.path));
        push(words, Op::String, &[id], name.unwrap_or(&file.path));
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
