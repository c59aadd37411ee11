//! Finds the places in a file where the preprocessor would need to know about files.

use std::ops::Range;

use super::tokens::{Token, directives, texts};

#[derive(Clone)]
pub(super) enum Request {
    File {
        name: String,
        angled: bool,
    },
    /// `#include MACRO`, with the text after `include`.
    Computed(String),
    /// The name in `__has_include(…)`.
    Probe {
        name: String,
        angled: bool,
    },
    Once,
}

/// Each request and the bytes that make it, in order.
pub(super) fn requests(text: &str) -> Vec<(Request, Range<usize>)> {
    let mut found = Vec::new();
    for directive in directives(text) {
        let whole = directive[0].start..directive[directive.len() - 1].end();
        match texts(&directive)[1..] {
            ["pragma", "once"] => found.push((Request::Once, whole)),
            ["include", _, ..] => {
                let request = match header_name(text, &directive[2..]) {
                    Some((name, angled, _)) => Request::File { name, angled },
                    None => Request::Computed(text[directive[2].start..whole.end].into()),
                };
                found.push((request, whole));
            }
            _ => {
                let mut rest = &directive[..];
                while let Some(at) =
                    rest.windows(2).position(|pair| texts(pair) == ["__has_include", "("])
                {
                    rest = &rest[at + 2..];
                    if let Some((name, angled, bytes)) = header_name(text, rest) {
                        rest = &rest[rest.partition_point(|token| token.start < bytes.end)..];
                        found.push((Request::Probe { name, angled }, bytes));
                    }
                }
            }
        }
    }
    found
}

/// The `"name"` or `<name>` that `tokens` start with, whether it is the latter, and its bytes.
fn header_name(text: &str, tokens: &[Token]) -> Option<(String, bool, Range<usize>)> {
    let start = tokens.first()?.start;
    let rest = &text[start..tokens.last()?.end()];
    let angled = rest.starts_with('<');
    let (name, _) = rest.strip_prefix(['"', '<'])?.split_once(if angled { '>' } else { '"' })?;
    Some((name.replace("\\\n", ""), angled, start..start + name.len() + 2))
}
