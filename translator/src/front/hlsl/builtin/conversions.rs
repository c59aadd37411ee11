//! Where glslang gives a number another type than DXC does.

use super::needs_dxc;
use crate::diagnostic::Result;
use crate::front::hlsl::code::{Code, Edits, is_integer};
use crate::{Diagnostic, Preprocessed};

/// Spells `n *= x` as `n = n * (x)` for an integer `n`, since glslang would first convert `x`.
pub(super) fn expand_assignments(code: &Code, edits: &mut Edits) {
    let mut integers = None;
    for at in code.indices() {
        let operator = code.at(at);
        if !matches!(operator, "*" | "/" | "%" | "+" | "-") || code.at(at + 1) != "=" {
            continue;
        }
        let Some(start) = place_start(code, at) else { continue };
        let end = code.expression_end(at + 2);
        let place = &code.tokens[start..at];
        let is_plain = end == at + 3 && code.at(at + 2).parse::<i32>().is_ok();
        let has_effects = (start..at).any(|at| match code.at(at) {
            "+" | "-" => code.at(at + 1) == code.at(at),
            "(" => code.tokens[at - 1].is_name() && !is_integer(code.before(at)),
            word => word == "=",
        });
        let integers = integers.get_or_insert_with(|| code.names_of_type(is_integer));
        if is_plain || has_effects || !place.iter().any(|token| integers.contains(token.text)) {
            continue;
        }
        let place = code.text[place[0].start..code.tokens[at].start].replace('\n', " ");
        edits.replace(&code.tokens[at], format!("= {place}{operator}"));
        edits.replace(&code.tokens[at + 1], "(");
        edits.insert(code.tokens[end - 1].end(), ")");
    }
}

/// Where the `a.b[c].d` that ends before `at` starts.
fn place_start(code: &Code, mut at: usize) -> Option<usize> {
    loop {
        at = at.checked_sub(1)?;
        match code.at(at) {
            "]" => at = code.partner(at),
            _ if !code.tokens[at].is_name() => return None,
            _ if code.before(at) == "." => at -= 1,
            _ if code.before(at) == ":" && code.before(at - 1) == ":" => at -= 2,
            _ => return Some(at),
        }
    }
}

/// An integer literal with no suffix.
fn literal(code: &Code, at: usize) -> Option<u64> {
    let word = code.at(at);
    let value = match word.strip_prefix("0x").or(word.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16),
        None => word.parse(),
    };
    value.ok().filter(|_| code.before(at) != "." && code.at(at + 1) != ".")
}

/// To DXC a literal with no suffix has 64 bits until it meets a type. To glslang it is an `int`.
///
/// Gives the literals from 2³¹ up, and those that make such a number. If a `u` after each changes
/// nothing in the module, then the difference does not matter.
pub(super) fn large_literals(code: &Code, preprocessed: &Preprocessed) -> Result<Vec<usize>> {
    let mut large = Vec::new();
    for at in code.indices() {
        let Some(left) = literal(code, at) else { continue };
        let (value, after) = match [1, 2].map(|next| code.at(at + next)) {
            // In `x * 2 * 3` the literals never meet.
            _ if matches!(code.before(at), "*" | "/" | "%") => (left, at + 1),
            ["<", "<"] if let Some(by @ ..64) = literal(code, at + 3) => {
                (left.saturating_mul(1 << by), at + 4)
            }
            ["*", _] if let Some(by) = literal(code, at + 2) => (left.saturating_mul(by), at + 3),
            _ => (left, at + 1),
        };
        // These give the same bits either way.
        let (before, next) = (code.before(at), code.at(after));
        let is_mask = [before, next].iter().any(|word| matches!(*word, "&" | "|" | "^" | "~"))
            && code.at(after + 1) != next
            && code.before(at.saturating_sub(1)) != before;
        if value > u32::MAX.into() {
            return Err(too_large(code, preprocessed, at).into());
        } else if value > i32::MAX as u64 && !is_mask {
            large.push(at);
        }
    }
    Ok(large)
}

pub(super) fn too_large(code: &Code, preprocessed: &Preprocessed, at: usize) -> Diagnostic {
    let mut error = needs_dxc("this number, which is too large for an `int`");
    error.help = error.help.map(|help| format!("give it a suffix such as `u` or `.0`, or {help}"));
    preprocessed.place_at(error, code.tokens[at].start)
}

/// glslang folds `5.5 % 2` to its left side.
pub(super) fn check_remainders(code: &Code, preprocessed: &Preprocessed) -> Result<()> {
    let is_number = |word: &str| word.starts_with(|c: char| c.is_ascii_digit());
    for at in code.indices().filter(|&at| code.at(at) == "%" && at >= 3) {
        let is_float = code.at(at - 2) == "." || code.at(at + 2) == ".";
        let is_whole_operand = |at: usize| !matches!(code.before(at), "*" | "/" | "%");
        let start = if code.at(at - 2) == "." { at - 3 } else { at - 1 };
        if is_float
            && [at - 1, at + 1].iter().all(|&at| is_number(code.at(at)))
            && is_whole_operand(start)
        {
            let error = needs_dxc("`%` between floating-point literals");
            return Err(preprocessed.place_at(error, code.tokens[at].start).into());
        }
    }
    Ok(())
}
