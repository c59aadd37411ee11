//! SPIR-V as one token for each word, most of them one byte.
//!
//! ```text
//! form = run(token*) ids
//! ```
//!
//! A definition takes the next of the ids. Other tokens name an id by its place among them.

#[cfg(feature = "write")]
mod apply;
#[cfg(feature = "write")]
mod grammar;

#[cfg(feature = "write")]
pub use self::apply::{MAGIC, apply};
use super::{ids, room, varint};

/// The tokens below this are the words 0 to 19.
const HEAD: u8 = 20;
/// From `HEAD`, the tokens are [`HEADS`]. From here, they are slots.
const SLOT: u8 = HEAD + HEADS.len() as u8;
const SLOTS: u8 = 112;
/// From here, the tokens are the id that was last defined, the one before it, and so on.
const BACK: u8 = SLOT + SLOTS;
const DEFINE: u8 = 248;
/// A definition that also fills a slot, whose token follows.
const BIND: u8 = 249;
/// A varint follows each of these four. This one is a word.
const NUMBER: u8 = 250;
/// The place of an id.
const PLACE: u8 = 251;
/// The step to an id's place from that of the next definition.
const STEP: u8 = 252;
/// The step to an id's place from where the last such token led.
const ONWARD: u8 = 253;
/// An instruction's first word, as varints of its opcode and its length.
const OPCODE: u8 = 254;
/// Four bytes follow.
const WORD: u8 = 255;

/// The opcodes and lengths of the commonest instructions.
#[rustfmt::skip]
const HEADS: [(u16, u16); 64] = [
    (5, 4), (12, 6), (12, 7), (12, 8), (17, 2), (21, 4), (23, 4), (28, 4), (32, 4), (43, 4),
    (44, 5), (44, 6), (44, 7), (59, 4), (61, 4), (62, 3), (65, 5), (65, 6), (65, 7), (65, 8),
    (71, 3), (71, 4), (72, 4), (72, 5), (79, 7), (79, 8), (80, 5), (80, 6), (80, 7), (81, 5),
    (82, 6), (83, 4), (86, 5), (87, 5), (88, 7), (95, 7), (111, 4), (124, 4), (127, 4), (128, 5),
    (129, 5), (131, 5), (132, 5), (133, 5), (136, 5), (142, 5), (145, 5), (146, 5), (148, 5), (167, 5),
    (169, 6), (170, 5), (171, 5), (184, 5), (186, 5), (194, 5), (196, 5), (199, 5), (245, 7), (246, 4),
    (247, 3), (248, 2), (249, 2), (250, 4),
];

const fn head((opcode, length): (u16, u16)) -> u32 {
    (length as u32) << 16 | opcode as u32
}

/// The words of the tokens below [`BACK`], with every slot empty.
const FIXED: [u32; BACK as usize] = {
    let (mut words, mut token) = ([0; BACK as usize], 0);
    while token < SLOT as usize {
        words[token] =
            if token < HEAD as usize { token as u32 } else { head(HEADS[token - HEAD as usize]) };
        token += 1;
    }
    words
};

/// For each token of one byte: where its word is among the known words, and a mask that is all ones
/// if that place counts from the next definition. A table spares the loop a branch that it cannot predict.
const PLACES: [(u32, u32); BIND as usize] = {
    let (mut places, mut token) = ([(0, 0); BIND as usize], 0);
    while token < BIND {
        places[token as usize] = match token {
            ..BACK => (token as u32, 0),
            DEFINE => (0, !0),
            _ => (!((token - BACK) as u32), !0),
        };
        token += 1;
    }
    places
};

pub fn restore(mut form: &[u8], size: usize) -> Option<Vec<u8>> {
    const FIRST_ID: u32 = FIXED.len() as u32;
    let mut code = room(form, size)?;
    code.truncate(size);
    let mut tokens = varint::take_run(&mut form)?;
    let mut known = Vec::with_capacity(FIXED.len() + ids::most(form, size)?);
    known.extend(FIXED);
    ids::read(form, |id| known.push(id))?;

    let (mut next, mut onward) = (FIRST_ID, FIRST_ID);
    for word in code.as_chunks_mut().0 {
        let token = *tokens.split_off_first()?;
        let at = |place: u32| known.get(place as usize).copied();
        let number = if let Some(&(place, mask)) = PLACES.get(usize::from(token)) {
            let number = at(place.wrapping_add(next & mask))?;
            next += u32::from(token == DEFINE);
            number
        } else {
            match token {
                BIND => {
                    let id = at(next)?;
                    *known.get_mut(usize::from(*tokens.split_off_first()?))? = id;
                    next += 1;
                    id
                }
                NUMBER => varint::take(&mut tokens)?,
                PLACE => at(varint::take(&mut tokens)?.checked_add(FIRST_ID)?)?,
                STEP => at(varint::after_step(next, varint::take(&mut tokens)?))?,
                ONWARD => {
                    onward = varint::after_step(onward, varint::take(&mut tokens)?);
                    at(onward)?
                }
                OPCODE => varint::take(&mut tokens)? | varint::take(&mut tokens)? << 16,
                WORD => u32::from_le_bytes(*tokens.split_off(..4)?.first_chunk()?),
                ..BIND => return None,
            }
        };
        *word = number.to_le_bytes();
    }
    (tokens.is_empty() && size.is_multiple_of(4)).then_some(code)
}
