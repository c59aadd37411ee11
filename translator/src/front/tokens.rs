//! Splits GLSL or HLSL into tokens, finely enough to find directives, declarations and columns.

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    /// A word, a number, a string with its quotes, or one other character.
    pub text: &'a str,
    /// Its byte offset.
    pub start: usize,
    /// Whether it is the first of a line that does not continue another.
    pub opens_line: bool,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn is_name(&self) -> bool {
        self.text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
    }
}

/// The tokens of `text`, whose lines end in `\n`.
pub(super) fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    let mut at = 0;
    let mut opens_line = true;
    std::iter::from_fn(move || {
        loop {
            let rest = &text[at..];
            let length = match rest.as_bytes() {
                [] => return None,
                [b'\n', ..] => {
                    opens_line = true;
                    1
                }
                [b' ' | b'\t' | b'\x0b' | b'\x0c', ..] => 1,
                [b'\\', b'\n', ..] => 2,
                [b'/', b'/', ..] => line_length(rest),
                [b'/', b'*', ..] => rest[2..].find("*/").map_or(rest.len(), |end| end + 4),
                _ => {
                    let token = Token { text: &rest[..token_length(rest)], start: at, opens_line };
                    (at, opens_line) = (token.end(), false);
                    return Some(token);
                }
            };
            at += length;
        }
    })
}

/// The length up to the first line ending that no backslash continues.
fn line_length(text: &str) -> usize {
    let mut endings = text.match_indices('\n').map(|(at, _)| at);
    endings.find(|&at| !text[..at].ends_with('\\')).unwrap_or(text.len())
}

fn token_length(text: &str) -> usize {
    if text.starts_with('"') {
        let mut escaped = false;
        for (at, byte) in text.bytes().enumerate().skip(1) {
            match byte {
                b'"' if !escaped => return at + 1,
                b'\n' if !escaped => return at,
                _ => escaped = !escaped && byte == b'\\',
            }
        }
        return text.len();
    }
    match text.bytes().take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'_').count() {
        0 => text.chars().next().map_or(0, char::len_utf8),
        word => word,
    }
}

/// The tokens of each preprocessor directive, its `#` first.
pub(super) fn directives(text: &str) -> impl Iterator<Item = Vec<Token<'_>>> {
    let mut tokens = tokens(text).peekable();
    std::iter::from_fn(move || {
        let mut directive = vec![tokens.find(|token| token.opens_line && token.text == "#")?];
        directive.extend(std::iter::from_fn(|| tokens.next_if(|token| !token.opens_line)));
        Some(directive)
    })
}

pub(super) fn texts<'a>(tokens: &[Token<'a>]) -> Vec<&'a str> {
    tokens.iter().map(|token| token.text).collect()
}

/// `text` with each token that `rename` picks replaced.
pub(super) fn replace<'a>(text: &str, rename: impl Fn(&str) -> Option<&'a str>) -> String {
    let (mut result, mut copied) = (String::new(), 0);
    for token in tokens(text) {
        if let Some(new) = rename(token.text) {
            result.extend([&text[copied..token.start], new]);
            copied = token.end();
        }
    }
    result + &text[copied..]
}

/// The number of line endings in `text`.
pub(super) fn newlines(text: &str) -> u32 {
    text.bytes().filter(|&byte| byte == b'\n').count() as u32
}
