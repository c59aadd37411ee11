//! Which of an instruction's words are ids. It is near enough for compression, and no more.

pub const FUNCTION: u32 = 54;

/// Where an instruction has the id that it defines, counted from its first operand.
pub fn result(opcode: u32) -> Option<usize> {
    match opcode {
        7 | 11 | 19..=38 | 73 | 248 | 322 | 327 | 4456 | 4472 | 5341 => Some(0),
        0 | 2..=6 | 8 | 10 | 14..=17 | 39 | 56 | 62..=64 | 71 | 72 | 74 | 75 | 99 => None,
        218..=221 | 224 | 225 | 228 | 246 | 247 | 249..=257 | 317 | 330..=332 => None,
        4416 | 4445 | 4446 | 4448 | 4449 | 4473..=4476 | 5294 | 5295 | 5364 | 5365 => None,
        5380 | 5632 | 5633 => None,
        _ => Some(1),
    }
}

/// Whether the operand at `place` is a number or text, and not an id.
pub fn is_literal(opcode: u32, place: usize) -> bool {
    match opcode {
        2..=4 | 10 | 14 | 17 | 330 => true,
        5..=8 | 11 | 16 | 21 | 22 | 39 | 71 | 72 | 247 | 5632 | 5633 => place >= 1,
        23..=25 | 43 | 50 | 62 | 246 => place >= 2,
        61 | 68 | 81 | 250 => place >= 3,
        79 | 82 => place >= 4,
        15 => matches!(place, 0 | 2 | 3),
        32 => place == 1,
        52 | 54 | 59 => place == 2,
        12 | 99 | 342 | 349..=364 => place == 3,
        87 | 88 | 91 | 92 | 95 | 98 => place == 4,
        89 | 90 | 93 | 94 | 96 | 97 => place == 5,
        251 => place >= 2 && place.is_multiple_of(2),
        _ => false,
    }
}
