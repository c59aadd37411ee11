//! The value of an `#if`, in 32-bit integers that never overflow.

use super::macros::{Macros, Word, words};
use crate::front::tokens::Token;

/// The binary operators, from the lowest precedence to the highest.
const OPERATORS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<=", ">=", "<", ">"],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

/// A longer condition is left to glslang. This limit also bounds the depth of recursion.
const MAX_WORDS: usize = 256;

pub fn holds(tokens: &[Token], macros: &Macros) -> Option<bool> {
    let (all, mut plain) = (words(tokens), Vec::new());
    let mut rest = &all[..];
    while let Some(&first) = rest.first() {
        let (name, length) = match Vec::from_iter(rest.iter().take(4).map(|word| word.text))[..] {
            ["defined", "(", name, ")"] => (Some(name), 4),
            ["defined", name, ..] => (Some(name), 2),
            _ => (None, 1),
        };
        plain.push(match name {
            Some(name) => {
                Word { text: if macros.has(name)? { "1" } else { "0" }, is_spaced: true, ..first }
            }
            None => first,
        });
        rest = &rest[length..];
    }
    // A `defined` among a macro's arguments is not evaluated first.
    let may_call = plain.iter().any(|word| macros.takes_arguments(word.text))
        || plain
            .array_windows()
            .any(|[name, next]| next.text == "(" && macros.has(name.text) == Some(true));
    (!may_call || plain.len() == all.len()).then_some(())?;
    let expanded = macros.expand_words(&plain).filter(|words| words.len() <= MAX_WORDS)?;

    // An operator is all the signs that stand together, so `--` and `+=` match no operator.
    let is_sign = |word: &Word| word.text.len() == 1 && "|&^=<>+-*/%".contains(word.text);
    let runs = expanded.chunk_by(|a, b| {
        (is_sign(a) || a.text == "!" && b.text == "=") && is_sign(b) && !b.is_spaced
    });
    let joined =
        Vec::from_iter(runs.map(|run| String::from_iter(run.iter().map(|word| word.text))));
    let mut rest = &joined[..];
    let value = binary(&mut rest, 0)?;
    rest.is_empty().then_some(value != 0)
}

fn binary(rest: &mut &[String], level: usize) -> Option<i32> {
    let Some(operators) = OPERATORS.get(level) else { return unary(rest) };
    let mut left = binary(rest, level + 1)?;
    while let Some(operator) = rest.first().filter(|next| operators.contains(&next.as_str())) {
        *rest = &rest[1..];
        let right = binary(rest, level + 1)?;
        left = match operator.as_str() {
            "||" => (left != 0 || right != 0).into(),
            "&&" => (left != 0 && right != 0).into(),
            "|" => left | right,
            "^" => left ^ right,
            "&" => left & right,
            "==" => (left == right).into(),
            "!=" => (left != right).into(),
            "<=" => (left <= right).into(),
            ">=" => (left >= right).into(),
            "<" => (left < right).into(),
            ">" => (left > right).into(),
            "<<" => left.checked_mul(2_i32.checked_pow(right.try_into().ok()?)?)?,
            ">>" => left.checked_shr(right.try_into().ok()?)?,
            "+" => left.checked_add(right)?,
            "-" => left.checked_sub(right)?,
            "*" => left.checked_mul(right)?,
            "/" => left.checked_div(right)?,
            _ => left.checked_rem(right)?,
        };
    }
    Some(left)
}

fn unary(rest: &mut &[String]) -> Option<i32> {
    let word = rest.split_off_first()?.as_str();
    match word.as_bytes() {
        b"!" => Some((unary(rest)? == 0).into()),
        b"~" => Some(!unary(rest)?),
        b"-" => unary(rest)?.checked_neg(),
        b"+" => unary(rest),
        b"(" => binary(rest, 0).filter(|_| rest.split_off_first().is_some_and(|next| next == ")")),
        [b'0', b'x', ..] => i32::from_str_radix(&word[2..], 16).ok(),
        b"0" | [b'1'..=b'9', ..] => word.parse().ok(),
        [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => Some(0),
        _ => None,
    }
}
