//! A module as plain words, which also serves for one with instructions that rspirv does not know.

use rspirv::spirv::Op;

pub const HEADER_WORDS: usize = 5;

/// Each instruction's words, up to the first instruction that is not whole.
pub fn instructions(words: &[u32]) -> impl Iterator<Item = &[u32]> {
    let mut rest = words.get(HEADER_WORDS..).unwrap_or_default();
    std::iter::from_fn(move || {
        let length = (rest.first()? >> 16) as usize;
        rest.split_off(..length).filter(|_| length > 0)
    })
}

/// How many words the header and the whole instructions take.
pub fn whole_length(words: &[u32]) -> usize {
    HEADER_WORDS + instructions(words).map(<[u32]>::len).sum::<usize>()
}

pub fn is(instruction: &[u32], op: Op) -> bool {
    instruction[0] & 0xffff == op as u32
}

/// The instructions with this opcode.
pub fn all(words: &[u32], op: Op) -> impl Iterator<Item = &[u32]> {
    instructions(words).filter(move |instruction| is(instruction, op))
}

/// The string that these operands start with.
pub fn text_of(operands: &[u32]) -> String {
    let bytes = operands.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0);
    String::from_utf8_lossy(&Vec::from_iter(bytes)).into()
}

pub fn extensions(words: &[u32]) -> Vec<String> {
    all(words, Op::Extension).map(|instruction| text_of(&instruction[1..])).collect()
}

pub fn to_bytes(words: &[u32]) -> Vec<u8> {
    Vec::from_iter(words.iter().map(|word| word.to_le_bytes())).into_flattened()
}
