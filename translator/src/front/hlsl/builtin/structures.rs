//! Members that glslang lays out wrongly. Its SPIR-V keeps no sign of either fault.
//!
//! It reads `struct More : Base` as a structure with a semantic, and so drops the base's members.
//! It makes a `static` member an ordinary one, which takes room and loses its initialiser.
//! A constant in a `cbuffer` is a global, so that one is moved before the block.

use super::needs_dxc_or;
use crate::Preprocessed;
use crate::diagnostic::Result;
use crate::front::hlsl::code::{Code, Edits};

pub(super) fn check(code: &Code, preprocessed: &Preprocessed, edits: &mut Edits) -> Result<()> {
    for keyword in code.indices() {
        let is_block = matches!(code.at(keyword), "cbuffer" | "tbuffer");
        if !is_block && !matches!(code.at(keyword), "struct" | "class") {
            continue;
        }
        let Some(open) = opening_brace(code, keyword) else { continue };
        let (close, mut shared) = read_body(code, open);
        for start in shared.extract_if(.., |&mut at| is_block && code.at(at + 1) == "const") {
            let declaration = code.tokens[start..close].split_inclusive(|it| it.text == ";").next();
            for token in declaration.unwrap_or_default() {
                let gap = if code.text[token.end()..].starts_with(char::is_whitespace) {
                    " "
                } else {
                    ""
                };
                edits.insert(code.tokens[keyword].start, [token.text, gap].concat());
                edits.blank(token);
            }
        }
        let base = (keyword..open).find(|&at| !is_block && code.at(at) == ":");
        let (at, error) = match (base, shared.first().copied()) {
            (Some(colon), _) => {
                let other_way = "make the base its first member";
                (colon, needs_dxc_or("a structure that derives from another", other_way))
            }
            (_, Some(at)) => {
                let what = format!("a `{}` variable in a `{}`", code.at(at), code.at(keyword));
                (at, needs_dxc_or(&what, "declare it outside"))
            }
            _ => continue,
        };
        // A shared header may define a structure that this shader never names.
        let name = code.at(keyword + 1);
        let is_named = code.indices().any(|at| at != keyword + 1 && code.at(at) == name);
        if is_block || is_named || code.at(close + 1) != ";" {
            return Err(preprocessed.place_at(error, code.tokens[at].start).into());
        }
    }
    Ok(())
}

/// The `{` of a definition. `struct S s;` and `struct S f() {` have none.
fn opening_brace(code: &Code, keyword: usize) -> Option<usize> {
    let has_body = |at| matches!(code.at(at), "{" | ":");
    let start = (keyword + 1..=keyword + 2).find(|&at| has_body(at))?;
    let end = (start..code.tokens.len()).find(|&at| matches!(code.at(at), "{" | ";"))?;
    (code.at(end) == "{").then_some(end)
}

/// The closing brace, and each keyword that makes a variable of the body no member.
fn read_body(code: &Code, open: usize) -> (usize, Vec<usize>) {
    let (mut depth, mut shared) = (0_usize, Vec::new());
    for at in open..code.tokens.len() {
        match code.at(at) {
            "{" => depth += 1,
            "}" if depth == 1 => return (at, shared),
            "}" => depth -= 1,
            "static" | "groupshared" if depth == 1 && !starts_method(code, at) => {
                shared.push(at);
            }
            _ => {}
        }
    }
    (code.tokens.len(), shared)
}

fn starts_method(code: &Code, mut at: usize) -> bool {
    loop {
        match code.at(at) {
            "(" => return true,
            "" | ";" | "=" | "[" | "{" => return false,
            ":" if code.at(at + 1) == ":" => at += 1,
            ":" => return false,
            "<" => at = code.angle_end(at),
            _ => {}
        }
        at += 1;
    }
}
