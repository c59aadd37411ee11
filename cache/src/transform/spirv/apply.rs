//! Turns SPIR-V into tokens.

use std::collections::HashMap;

use super::super::slots::{self, Value, mix};
use super::grammar::{FUNCTION, is_literal, result};
use super::{BACK, BIND, DEFINE, HEAD, HEADS, NUMBER, ONWARD, OPCODE, PLACE, SLOT, SLOTS, STEP};
use super::{WORD, head, ids, varint};

pub const MAGIC: [u8; 4] = [3, 2, 0x23, 7];
const HEADER_WORDS: usize = 5;

/// A word of the module. An id is given by its place among the definitions.
#[derive(Clone, Copy)]
enum Word {
    Head(u32),
    Literal(u32),
    Definition,
    Use(u32),
}

struct Module {
    words: Vec<Word>,
    ids: Vec<u32>,
    /// The types, constants and variables that come before the first function.
    globals: Vec<Value>,
}

pub fn apply(code: &[u8]) -> Option<Vec<u8>> {
    let words = Vec::from_iter(code.as_chunks().0.iter().map(|&it| u32::from_le_bytes(it)));
    let Module { words, ids, globals } = parse(&words)?;
    let slots = slots::assign(&globals, SLOTS);
    let slot = |place: u32| Some(SLOT + (*slots.get(place as usize)?)?);
    let (mut tokens, mut next, mut onward) = (Vec::with_capacity(2 * words.len()), 0, 0);
    let with = |tokens: &mut Vec<u8>, token, number| {
        tokens.push(token);
        varint::put(tokens, number);
    };
    for word in words {
        match word {
            Word::Head(word) => match HEADS.iter().position(|&it| head(it) == word) {
                Some(at) => tokens.push(HEAD + at as u8),
                None => {
                    with(&mut tokens, OPCODE, word & 0xffff);
                    varint::put(&mut tokens, word >> 16);
                }
            },
            Word::Literal(word) if word < HEAD.into() => tokens.push(word as u8),
            Word::Literal(word @ ..0x4000) => with(&mut tokens, NUMBER, word),
            Word::Literal(word) => tokens.extend([WORD].into_iter().chain(word.to_le_bytes())),
            Word::Definition => {
                match slot(next) {
                    Some(slot) => tokens.extend([BIND, slot]),
                    None => tokens.push(DEFINE),
                }
                next += 1;
            }
            // Names and decorations come before what they describe, and mostly in its order.
            Word::Use(place) if place >= next && (next as usize) < globals.len() => {
                with(&mut tokens, ONWARD, varint::step(onward, place));
                onward = place;
            }
            Word::Use(place) => match (slot(place), next.checked_sub(place + 1)) {
                (Some(slot), _) => tokens.push(slot),
                _ if (place as usize) < globals.len() => with(&mut tokens, PLACE, place),
                (_, Some(back)) if back < (DEFINE - BACK).into() => tokens.push(BACK + back as u8),
                _ => with(&mut tokens, STEP, varint::step(next, place)),
            },
        }
    }
    let mut form = Vec::new();
    varint::put_run(&mut form, &tokens);
    form.extend(ids::write(&ids));
    Some(form)
}

fn parse(words: &[u32]) -> Option<Module> {
    let (header, mut rest) = words.split_at_checked(HEADER_WORDS)?;
    let (mut instructions, mut ids) = (Vec::new(), Vec::new());
    while let Some(&first) = rest.first() {
        let operands = rest.split_off(..first as usize >> 16)?.get(1..)?;
        ids.extend(result(first & 0xffff).and_then(|at| operands.get(at)));
        instructions.push((first, operands));
    }
    let places: HashMap<u32, u32> = ids.iter().copied().zip(0..).collect();

    let mut words = Vec::from_iter(header.iter().copied().map(Word::Literal));
    let (mut globals, mut in_functions) = (Vec::<Value>::new(), false);
    for (first, operands) in instructions {
        let (opcode, mut meaning) = (first & 0xffff, mix(0, first.into()));
        in_functions |= opcode == FUNCTION;
        words.push(Word::Head(first));
        let defined = result(opcode).filter(|&at| at < operands.len());
        for (at, &word) in operands.iter().enumerate() {
            if defined == Some(at) {
                words.push(Word::Definition);
            } else if !is_literal(opcode, at)
                && let Some(&place) = places.get(&word)
            {
                words.push(Word::Use(place));
                if let Some(global) = globals.get_mut(place as usize) {
                    global.uses += 1;
                    meaning = mix(meaning, global.meaning);
                }
            } else {
                words.push(Word::Literal(word));
                meaning = mix(meaning, word.into());
            }
        }
        globals.extend((defined.is_some() && !in_functions).then_some(Value { meaning, uses: 0 }));
    }
    Some(Module { words, ids, globals })
}
