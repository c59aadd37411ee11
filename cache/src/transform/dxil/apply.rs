//! Turns the bit streams of a DXIL container into tokens, and copies the rest.

use std::collections::HashMap;
use std::ops::Range;

use super::super::slots;
use super::bits::{Bits, Encoding, Field, USUAL};
use super::values::{FUNCTION_BLOCK, Values};
use super::{COUNT, PHRASE, PHRASES, PLACES, SLOT, varint};

const INFO_BLOCK: u64 = 0;
const MAX_DEPTH: usize = 8;

pub fn apply(code: &[u8]) -> Option<Vec<u8>> {
    let word = |at: usize| Some(u32::from_le_bytes(*code.get(at..)?.first_chunk()?) as usize);
    let (mut form, mut copied) = (Vec::with_capacity(2 * code.len()), 0);
    for part in 0..word(28)? {
        // After a part's tag, size and program header come its stream's offset and size.
        let part = code.get(word(32 + 4 * part)?..)?;
        if !matches!(part.first_chunk()?, b"DXIL" | b"ILDB" | b"STAT") {
            continue;
        }
        let header = code.len() - part.len() + 16;
        let start = header.checked_add(word(header + 8)?)?;
        let stream = code.get(start..)?.get(..word(header + 12)?)?;
        varint::put_run(&mut form, code.get(copied..start)?);
        let mut walk = Walk::new(stream, &mut form);
        walk.module()?;
        copied = start + walk.bits.position / 8;
    }
    varint::put_run(&mut form, &code[copied..]);
    form.extend([0, 0]);
    Some(form)
}

struct Walk<'a> {
    bits: Bits<'a>,
    form: &'a mut Vec<u8>,
    /// The abbreviations that every block of one kind starts with.
    shared: HashMap<u64, Vec<Vec<Encoding>>>,
    values: Values,
    /// How many values this function's instructions have made.
    made: usize,
    /// The tokens in this function that name a global value, and which one.
    uses: Vec<(Range<usize>, usize)>,
    /// How many more slots may be listed. Each function lists all global values anew.
    spare: usize,
}

impl<'a> Walk<'a> {
    fn new(stream: &'a [u8], form: &'a mut Vec<u8>) -> Self {
        let (shared, values, uses) = Default::default();
        Self { bits: Bits::new(stream), form, shared, values, made: 0, uses, spare: stream.len() }
    }

    fn module(&mut self) -> Option<()> {
        // The magic number, and the entry that opens the module's block.
        self.bits.fixed(32)?;
        self.bits.fixed(2)?;
        self.block(0)?;
        self.end_part();
        Some(())
    }

    fn block(&mut self, depth: usize) -> Option<()> {
        let block = self.bits.chunks(8).filter(|_| depth < MAX_DEPTH)?;
        let width = self.bits.chunks(4).filter(|width| (2..=32).contains(width))? as u32;
        self.bits.align()?;
        self.bits.fixed(32)?;
        let outer_globals = self.values.globals.len();
        if block == FUNCTION_BLOCK {
            self.end_part();
            self.form.push(0);
        }
        let inherited = self.shared.get(&block).map_or(0, Vec::len);
        let (mut own, mut described, mut fields) = (Vec::new(), 0, Vec::new());
        loop {
            match self.bits.fixed(width)? as usize {
                0 => break,
                1 => self.block(depth + 1)?,
                2 if block == INFO_BLOCK => {
                    self.shared.entry(described).or_default().push(self.bits.abbreviation()?);
                }
                2 => own.push(self.bits.abbreviation()?),
                entry => {
                    let encodings: &[Encoding] = match entry.checked_sub(4) {
                        None => &[USUAL, Encoding::Array, USUAL],
                        Some(at) if at < inherited => &self.shared[&block][at],
                        Some(at) => own.get(at - inherited)?,
                    };
                    self.bits.record(encodings, &mut fields)?;
                    let (code, operands) = fields.split_first()?;
                    match block {
                        INFO_BLOCK if code.value == 1 => described = operands.first()?.value,
                        FUNCTION_BLOCK => self.instruction(code.value, operands),
                        _ => self.values.declare(block, code.value, operands),
                    }
                }
            }
        }
        self.bits.align()?;
        if block == FUNCTION_BLOCK {
            self.end_part();
            self.form.push(0);
            self.values.globals.truncate(outer_globals);
        }
        Some(())
    }

    fn instruction(&mut self, code: u64, operands: &[Field]) {
        let (distances, makes_value) = self.values.instruction(code, operands);
        let count = self.values.globals.len() + self.made;
        for field in operands.get(distances).unwrap_or_default() {
            if field.value < (PLACES - usize::from(SLOT)) as u64
                && let Some(tokens) = &field.usual
                && let Some(at) = count.checked_sub(field.value as usize)
                && let Some(global) = self.values.globals.get_mut(at)
            {
                global.uses += 1;
                self.uses.push((tokens.clone(), at));
            }
        }
        if makes_value {
            self.made += 1;
            self.bits.tokens.push(COUNT);
        }
    }

    /// Writes the slots and tokens of all that was read since the last part.
    fn end_part(&mut self) {
        let globals = &mut self.values.globals;
        let mut slots = Vec::new();
        if !self.uses.is_empty() && globals.len() <= self.spare {
            self.spare -= globals.len();
            let token = |slot: Option<u8>| slot.map_or(0, |slot| SLOT + slot);
            slots.extend(slots::assign(globals, SLOT).into_iter().map(token));
            globals.iter_mut().for_each(|global| global.uses = 0);
        }
        let (read, mut done) = (&self.bits.tokens, 0);
        let mut tokens = Vec::with_capacity(read.len());
        for (range, global) in self.uses.drain(..) {
            if let Some(&slot @ SLOT..) = slots.get(global) {
                push_phrased(&mut tokens, &read[done..range.start]);
                tokens.push(slot);
                done = range.end;
            }
        }
        push_phrased(&mut tokens, &read[done..]);
        varint::put_run(self.form, &slots);
        varint::put_run(self.form, &tokens);
        self.bits.tokens.clear();
        self.made = 0;
    }
}

/// For each token, a bit for each phrase that starts with it.
const STARTS: [u32; 256] = {
    let (mut starts, mut phrase) = ([0; 256], 0);
    while phrase < PHRASES.len() {
        starts[PHRASES[phrase][0] as usize] |= 1 << phrase;
        phrase += 1;
    }
    starts
};

/// Appends `read`, with the first phrase that fits at each point in place of its tokens.
fn push_phrased(tokens: &mut Vec<u8>, mut read: &[u8]) {
    while let Some(&first) = read.first() {
        let (mut starts, mut token, mut length) = (STARTS[usize::from(first)], first, 1);
        while starts != 0 {
            let phrase = PHRASES[starts.trailing_zeros() as usize];
            if read.iter().take(phrase.len()).eq(phrase) {
                (token, length) = (PHRASE + starts.trailing_zeros() as u8, phrase.len());
                break;
            }
            starts &= starts - 1;
        }
        tokens.push(token);
        read = &read[length..];
    }
}
