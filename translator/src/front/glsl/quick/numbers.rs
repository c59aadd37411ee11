//! glslang checks every number that it reads, even one that never reaches the compiler.

use crate::front::tokens::Token;

pub fn are_sound(text: &str, tokens: &[Token]) -> bool {
    let mut checked = 0;
    tokens.iter().filter(|token| token.text.as_bytes()[0].is_ascii_digit()).all(|token| {
        if token.start < checked {
            return true;
        }
        let start = token.start - usize::from(text[..token.start].ends_with('.'));
        // In what is joined to a number's end, glslang would see a name or another number.
        let is_joined = |rest: &&str| {
            rest.starts_with(|next: char| next.is_alphanumeric() || "_.".contains(next))
        };
        let rest = after_number(&text[start..]).filter(|rest| !is_joined(rest));
        rest.inspect(|rest| checked = text.len() - rest.len()).is_some()
    })
}

/// What follows the 32-bit literal that `text` starts with.
fn after_number(text: &str) -> Option<&str> {
    let digits = |text, radix| str::trim_start_matches(text, |letter: char| letter.is_digit(radix));
    let integer = |text, radix| {
        let rest = digits(text, radix);
        u32::from_str_radix(&text[..text.len() - rest.len()], radix).ok()?;
        Some(rest.strip_prefix(['u', 'U']).unwrap_or(rest))
    };
    if let Some(text) = text.strip_prefix("0x") {
        return integer(text, 16);
    }
    let mut rest = digits(text, 10);
    if !rest.starts_with(['.', 'e', 'E']) {
        return integer(text, if text.starts_with('0') { 8 } else { 10 });
    }
    rest = rest.strip_prefix('.').map_or(rest, |fraction| digits(fraction, 10));
    if let Some(exponent) = rest.strip_prefix(['e', 'E']) {
        let exponent = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
        rest = Some(digits(exponent, 10)).filter(|rest| rest.len() < exponent.len())?;
    }
    Some(rest.strip_prefix(['f', 'F']).unwrap_or(rest))
}
