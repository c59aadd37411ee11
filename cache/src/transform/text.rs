//! ASCII text whose names are numbers, such as the `_123` of MSL. Each name becomes a token.
//!
//! ```text
//! form = run((ascii | token)*) ids
//! ```

use super::{ids, room, varint};

/// A name's first use, which takes the next of the ids.
const NEW: u8 = 0x80;
/// The tokens between these two are the newest name, the one before it, and so on.
/// After this one, a varint gives a name's place among the ids.
const PLACE: u8 = 0xff;
/// A name must fit in eight bytes, with its underscore.
const MAX_ID: u32 = 9_999_999;

#[cfg(feature = "write")]
pub fn apply(mut code: &[u8]) -> Option<Vec<u8>> {
    const FAR: u32 = (PLACE - NEW - 1) as u32;
    if !code.is_ascii() {
        return None;
    }
    let (mut tokens, mut ids) = (Vec::with_capacity(code.len()), Vec::new());
    let mut places = std::collections::HashMap::new();
    while let Some(&byte) = code.split_off_first() {
        let digits = || code.iter().take(7).take_while(|it| it.is_ascii_digit());
        if byte != b'_' || !matches!(code, [b'1'..=b'9', ..]) {
            tokens.push(byte);
            continue;
        }
        let id = digits().fold(0, |id, digit| id * 10 + u32::from(digit - b'0'));
        code = &code[digits().count()..];
        let next = ids.len() as u32;
        match *places.entry(id).or_insert(next) {
            place if place == next => {
                tokens.push(NEW);
                ids.push(id);
            }
            place if next - place <= FAR => tokens.push(NEW + (next - place) as u8),
            place => {
                tokens.push(PLACE);
                varint::put(&mut tokens, place);
            }
        }
    }
    let mut form = Vec::new();
    varint::put_run(&mut form, &tokens);
    form.extend(ids::write(&ids));
    (!ids.is_empty()).then_some(form)
}

pub fn restore(mut form: &[u8], size: usize) -> Option<Vec<u8>> {
    let mut code = room(form, size)?;
    let mut tokens = varint::take_run(&mut form)?;
    let mut names = Vec::with_capacity(ids::most(form, size)?);
    ids::read(form, |id| names.push(name(id)))?;

    let (mut end, mut next) = (0, 0_usize);
    while !tokens.is_empty() {
        // Copy eight bytes, and keep those before the first token.
        let bytes = tokens
            .first_chunk()
            .copied()
            .unwrap_or_else(|| std::array::from_fn(|at| tokens.get(at).copied().unwrap_or(NEW)));
        *code.get_mut(end..)?.first_chunk_mut()? = bytes;
        let marks = u64::from_le_bytes(bytes) & 0x8080_8080_8080_8080;
        if marks == 0 {
            (end, tokens) = (end + 8, &tokens[8..]);
            continue;
        }
        let plain = marks.trailing_zeros() as usize / 8;
        (end, tokens) = (end + plain, &tokens[plain..]);
        let place = match tokens.split_off_first() {
            None => break,
            Some(&PLACE) => varint::take(&mut tokens)? as usize,
            Some(&token) => next.checked_sub(usize::from(token - NEW))?,
        };
        next += usize::from(place == next);
        let name: u64 = *names.get(place)?;
        *code.get_mut(end..)?.first_chunk_mut()? = name.to_le_bytes();
        end += 8 - name.leading_zeros() as usize / 8;
    }
    code.truncate(end);
    Some(code)
}

/// An id's text, with its first byte lowest.
fn name(id: u32) -> u64 {
    let (mut rest, mut text) = (id.min(MAX_ID), 0);
    while rest > 0 {
        text = text << 8 | u64::from(b'0' + (rest % 10) as u8);
        rest /= 10;
    }
    text << 8 | u64::from(b'_')
}
