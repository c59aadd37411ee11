//! LLVM's bitstream: nested blocks of records, in fields that ignore byte boundaries.

/// The bits of an abbreviation id. Two are enough, since bake defines no abbreviations of its own.
const ENTRY_WIDTH: u32 = 2;
const END_BLOCK: u64 = 0;
const ENTER_BLOCK: u64 = 1;
const RECORD: u64 = 3;

pub struct Bitstream {
    words: Vec<u32>,
    pending: u64,
    pending_bits: u32,
}

impl Bitstream {
    pub fn new() -> Self {
        Self { words: vec![u32::from_le_bytes(*b"BC\xC0\xDE")], pending: 0, pending_bits: 0 }
    }

    pub fn into_words(self) -> Vec<u32> {
        self.words
    }

    fn fixed(&mut self, value: u64, width: u32) {
        self.pending |= value << self.pending_bits;
        self.pending_bits += width;
        if self.pending_bits >= 32 {
            self.words.push(self.pending as u32);
            self.pending >>= 32;
            self.pending_bits -= 32;
        }
    }

    /// Writes LLVM's VBR form: chunks of `width` bits, whose top bit says that another follows.
    fn variable(&mut self, mut value: u64, width: u32) {
        let more = 1 << (width - 1);
        while value >= more {
            self.fixed(value & (more - 1) | more, width);
            value >>= width - 1;
        }
        self.fixed(value, width);
    }

    fn align(&mut self) {
        self.fixed(0, (32 - self.pending_bits) % 32);
    }

    pub fn block(&mut self, id: u64, contents: impl FnOnce(&mut Self)) {
        self.fixed(ENTER_BLOCK, ENTRY_WIDTH);
        self.variable(id, 8);
        self.variable(ENTRY_WIDTH.into(), 4);
        self.align();
        self.words.push(0);
        let start = self.words.len();
        contents(self);
        self.fixed(END_BLOCK, ENTRY_WIDTH);
        self.align();
        self.words[start - 1] = (self.words.len() - start) as u32;
    }

    pub fn record(&mut self, code: u64, fields: &[u64]) {
        self.fixed(RECORD, ENTRY_WIDTH);
        self.variable(code, 6);
        self.variable(fields.len() as u64, 6);
        for &field in fields {
            self.variable(field, 6);
        }
    }

    /// A record of `fields` and then the bytes of `text`.
    pub fn text(&mut self, code: u64, fields: &[u64], text: &str) {
        let fields: Vec<_> = fields.iter().copied().chain(text.bytes().map(u64::from)).collect();
        self.record(code, &fields);
    }
}

/// A signed field keeps its sign in the lowest bit.
pub fn signed(number: i64) -> u64 {
    number.unsigned_abs() << 1 | u64::from(number < 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_states_its_length_in_words() {
        let mut stream = Bitstream::new();
        stream.block(8, |stream| stream.record(1, &[33]));
        // 33 takes two chunks: 1 with the continuation bit, then 1.
        let record = 3 | 1 << 2 | 1 << 8 | 0b10_0001 << 14 | 1 << 20;
        assert_eq!(stream.into_words(), [0xDEC0_4342, 1 | 8 << 2 | 2 << 10, 1, record]);
    }

    #[test]
    fn the_most_negative_number_is_a_negative_zero() {
        assert_eq!([5, -5, i64::MIN].map(signed), [10, 11, 1]);
    }
}
