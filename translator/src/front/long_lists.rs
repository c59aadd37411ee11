//! Explains a constant with more elements than one SPIR-V instruction holds.

use super::tokens::{Token, tokens};
use crate::diagnostic::Result;
use crate::spirv::words::whole_length;
use crate::{Diagnostic, Preprocessed};

/// An instruction has at most 65,535 words, of which a composite needs three for itself.
const MOST_ELEMENTS: usize = 65_532;

/// Hands on a compiler's module, unless an instruction's length has overflowed.
pub(super) fn check(words: Vec<u32>, preprocessed: &Preprocessed) -> Result<Vec<u32>> {
    if whole_length(&words) == words.len() { Ok(words) } else { Err(explain(preprocessed).into()) }
}

pub(super) fn explain(preprocessed: &Preprocessed) -> Diagnostic {
    let all = Vec::from_iter(tokens(preprocessed.text()));
    let name = long_list(&all).and_then(|start| declared_name(&all[..start]));
    let array = name.map_or("an array".into(), |name| format!("the array `{}`", name.text));
    let message = format!("{array} has more than the 65,532 elements that SPIR-V can list");
    let help = "split it into rows, as in [256][256], or put it in a buffer";
    let error = Diagnostic::error(message).with_help(help);
    match name {
        Some(name) => preprocessed.place_at(error, name.start),
        None => error,
    }
}

/// The index of the bracket that opens the first list with too many elements.
fn long_list(all: &[Token]) -> Option<usize> {
    let mut open = Vec::new();
    for (at, token) in all.iter().enumerate() {
        match (token.text, open.last_mut()) {
            ("(" | "{", _) => open.push((at, 1)),
            (")" | "}", _) => _ = open.pop(),
            (",", Some(&mut (start, MOST_ELEMENTS))) => return Some(start),
            (",", Some((_, elements))) => *elements += 1,
            _ => {}
        }
    }
    None
}

/// The name before the last `=`, and before any sizes.
fn declared_name<'a>(before: &[Token<'a>]) -> Option<Token<'a>> {
    let (sign, mut depth) = (before.iter().rposition(|token| token.text == "=")?, 0);
    before[..sign].iter().copied().rfind(|token| {
        depth += i32::from(token.text == "]") - i32::from(token.text == "[");
        depth == 0 && token.is_name()
    })
}
