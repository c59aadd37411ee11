//! Preprocessed HLSL as tokens with their brackets paired, and edits that keep each line's number.

use std::ops::Range;

use hashbrown::HashSet;

use crate::front::tokens::{Token, tokens};

pub(super) struct Code<'a> {
    pub text: &'a str,
    pub tokens: Vec<Token<'a>>,
    /// For a bracket, the index of its partner; for any other token, its own.
    partners: Vec<usize>,
}

/// Replacements of byte ranges that do not overlap.
#[derive(Clone, Default)]
pub(super) struct Edits(Vec<(Range<usize>, String)>);

impl<'a> Code<'a> {
    pub fn read(text: &'a str) -> Self {
        let tokens: Vec<Token> = tokens(text).collect();
        let mut partners: Vec<usize> = (0..tokens.len()).collect();
        let mut open = Vec::new();
        for (at, token) in tokens.iter().enumerate() {
            if matches!(token.text, "(" | "[") {
                open.push(at);
            } else if matches!(token.text, ")" | "]")
                && let Some(opener) = open.pop()
            {
                partners.swap(opener, at);
            }
        }
        Self { text, tokens, partners }
    }

    /// The text of a token; empty past either end.
    pub fn at(&self, index: usize) -> &'a str {
        self.tokens.get(index).map_or("", |token| token.text)
    }

    pub fn before(&self, index: usize) -> &'a str {
        self.at(index.wrapping_sub(1))
    }

    pub fn partner(&self, index: usize) -> usize {
        self.partners.get(index).copied().unwrap_or(index)
    }

    /// The `>` that closes the `<` at `at`, or else the end of the statement.
    pub fn angle_end(&self, mut at: usize) -> usize {
        let mut depth = 0;
        loop {
            match self.at(at) {
                "" | ";" => return at,
                ">" if depth <= 1 => return at,
                ">" => depth -= 1,
                "<" => depth += 1,
                _ => at = self.partner(at).max(at),
            }
            at += 1;
        }
    }

    pub fn indices(&self) -> Range<usize> {
        0..self.tokens.len()
    }

    /// Where `name(` stands.
    pub fn calls(&self, name: &'a str) -> impl Iterator<Item = usize> {
        self.indices().filter(move |&at| self.at(at) == name && self.at(at + 1) == "(")
    }

    /// The tokens of each argument of the call whose `(` is at `open`.
    pub fn arguments(&self, open: usize) -> Vec<Range<usize>> {
        let (mut found, mut start) = (Vec::new(), open + 1);
        while start < self.partner(open) {
            let end = self.expression_end(start);
            found.push(start..end);
            start = end + 1;
        }
        found
    }

    /// The first token after the assignment expression that starts at `at`.
    pub fn expression_end(&self, mut at: usize) -> usize {
        let mut conditions = 0;
        loop {
            match self.at(at) {
                "" | ";" | "," | ")" | "]" | "}" => return at,
                ":" if self.at(at + 1) == ":" => at += 1,
                ":" if conditions == 0 => return at,
                ":" => conditions -= 1,
                "?" => conditions += 1,
                _ => at = self.partner(at),
            }
            at += 1;
        }
    }

    /// Every name declared with a type that `is_type` picks, in any scope, and a few that are not.
    /// A buffer of that type counts, and so does a `typedef`.
    pub fn names_of_type(&self, is_type: impl Fn(&str) -> bool) -> HashSet<&'a str> {
        let mut names = HashSet::new();
        let mut in_declaration = false;
        for (at, token) in self.tokens.iter().enumerate() {
            let before = self.before(at);
            if token.text == ";" {
                in_declaration = false;
            } else if is_type(token.text) {
                in_declaration |= self.at(at + 1) != "(";
            } else if token.is_name()
                && (is_type(before)
                    || names.contains(before)
                    || in_declaration && matches!(before, ">" | ","))
            {
                in_declaration = true;
                names.insert(token.text);
            }
        }
        names
    }
}

impl Edits {
    pub fn replace(&mut self, token: &Token, with: impl Into<String>) {
        self.replace_range(token.start..token.end(), with.into());
    }

    pub fn blank(&mut self, token: &Token) {
        self.replace(token, " ".repeat(token.text.len()));
    }

    /// Blanks a part of `text`, but for its line endings.
    pub fn blank_range(&mut self, text: &str, range: Range<usize>) {
        let blanks = text[range.clone()].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' });
        self.replace_range(range, blanks.collect());
    }

    pub fn replace_range(&mut self, range: Range<usize>, with: String) {
        self.0.push((range, with));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn insert(&mut self, offset: usize, text: impl Into<String>) {
        self.replace_range(offset..offset, text.into());
    }

    pub fn apply(mut self, text: &str) -> String {
        self.0.sort_by_key(|(range, _)| (range.start, range.end));
        let (mut result, mut copied) = (String::new(), 0);
        for (range, new) in &self.0 {
            result.extend([&text[copied.min(range.start)..range.start], new]);
            copied = copied.max(range.end);
        }
        result + &text[copied..]
    }
}

/// The scalar type, rows and columns in a name such as `float4x3`.
pub(super) fn matrix_type(word: &str) -> Option<(&str, u8, u8)> {
    let &[.., rows @ b'1'..=b'4', b'x', columns @ b'1'..=b'4'] = word.as_bytes() else {
        return None;
    };
    let scalar = &word[..word.len() - 3];
    (is_float(scalar) || is_integer(scalar) || scalar == "bool").then_some((
        scalar,
        rows - b'0',
        columns - b'0',
    ))
}

pub(super) fn is_matrix(word: &str) -> bool {
    word == "matrix" || matrix_type(word).is_some()
}

pub(super) fn is_float(scalar: &str) -> bool {
    matches!(scalar, "float" | "half" | "double" | "min16float" | "min10float")
        || matches!(scalar, "float16_t" | "float32_t" | "float64_t")
}

/// A scalar or a vector.
pub(super) fn is_integer(word: &str) -> bool {
    let scalar = word.strip_suffix(['1', '2', '3', '4']).unwrap_or(word);
    matches!(scalar, "dword" | "min16int" | "min12int" | "min16uint")
        || matches!(
            scalar.strip_prefix('u').unwrap_or(scalar),
            "int" | "int16_t" | "int32_t" | "int64_t"
        )
}
