//! Macros with no pasting, quoting or recursion.

use std::collections::HashMap;
use std::ops::Range;

use crate::front::tokens::Token;

/// Beyond these, a macro may be exploding, which glslang is left to find out.
const MAX_DEPTH: usize = 32;
const MAX_WORK: usize = 1 << 20;

#[derive(Default)]
pub struct Macros(HashMap<String, Macro>);

struct Macro {
    parameters: Option<Vec<String>>,
    /// Each token, and whether a space comes before it.
    body: Vec<(String, bool)>,
}

#[derive(Clone, Copy)]
pub struct Word<'a> {
    pub text: &'a str,
    /// Without a space, it may be one of glslang's tokens with the word before it.
    pub is_spaced: bool,
    /// The index of the token that it is, or whose macro made it.
    pub from: usize,
}

/// glslang has macros of its own with such names, or warns of them.
fn is_reserved(name: &str) -> bool {
    name.starts_with("GL_") || name.contains("__") || matches!(name, "VULKAN" | "defined")
}

fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
}

/// Whether a name after these words may be the end of a number, as `f` is of `1.f`.
fn is_inside_number(before: &[Word]) -> bool {
    matches!(before, [.., number, Word { text: ".", .. }] if number.text.as_bytes()[0].is_ascii_digit())
}

pub fn words<'a>(tokens: &[Token<'a>]) -> Vec<Word<'a>> {
    let word = |(from, token): (usize, &Token<'a>)| {
        let is_spaced =
            from.checked_sub(1).is_none_or(|before| tokens[before].end() != token.start);
        Word { text: token.text, is_spaced, from }
    };
    tokens.iter().enumerate().map(word).collect()
}

impl Macros {
    pub fn has(&self, name: &str) -> Option<bool> {
        // Headers that C++ shares ask for this one.
        (is_name(name) && (!is_reserved(name) || name == "__cplusplus"))
            .then(|| self.0.contains_key(name))
    }

    pub fn takes_arguments(&self, name: &str) -> bool {
        self.0.get(name).is_some_and(|found| found.parameters.is_some())
    }

    pub fn remove(&mut self, name: &str) -> Option<()> {
        (is_name(name) && !is_reserved(name)).then(|| drop(self.0.remove(name)))
    }

    /// `tokens` start with the name.
    pub fn define(&mut self, tokens: &[Token]) -> Option<()> {
        let all = words(tokens);
        let (name, mut body) =
            all.split_first().filter(|(name, _)| is_name(name.text) && !is_reserved(name.text))?;
        let mut parameters = None;
        if body.first().is_some_and(|next| next.text == "(" && !next.is_spaced) {
            let (lists, end) = arguments(body)?;
            let names = parameters.insert(Vec::<String>::new());
            for list in lists {
                let [Word { text, .. }] = body[list] else { return None };
                (is_name(text) && !names.iter().any(|name| name == text))
                    .then(|| names.push(text.into()))?;
            }
            body = &body[end..];
        } else if body.first().is_some_and(|next| !next.is_spaced) {
            // glslang warns, and defines nothing.
            return None;
        }
        body.iter().all(|word| word.text != "#").then_some(())?;
        let body =
            body.iter().enumerate().map(|(at, word)| (word.text.into(), at == 0 || word.is_spaced));
        let new = Macro { parameters, body: body.collect() };
        self.0.insert(name.text.into(), new).is_none().then_some(())
    }

    pub fn expand<'a>(&'a self, tokens: &[Token<'a>]) -> Option<Vec<Word<'a>>> {
        self.expand_words(&words(tokens))
    }

    pub fn expand_words<'a>(&'a self, words: &[Word<'a>]) -> Option<Vec<Word<'a>>> {
        let mut result = Vec::with_capacity(words.len());
        let mut work = MAX_WORK + words.len();
        self.expand_into(words, 0, &mut work, &mut result).map(|()| result)
    }

    /// A macro that uses itself passes the limit of depth, and so is left to glslang.
    fn expand_into<'a>(
        &'a self,
        words: &[Word<'a>],
        depth: usize,
        work: &mut usize,
        result: &mut Vec<Word<'a>>,
    ) -> Option<()> {
        *work = work.checked_sub(words.len()).filter(|_| depth < MAX_DEPTH)?;
        let (mut at, mut follows_macro) = (0, false);
        while let Some(&word) = words.get(at) {
            at += 1;
            let Some(found) = self.0.get(word.text) else {
                (word.text != "#" && !(is_name(word.text) && is_reserved(word.text)))
                    .then_some(())?;
                result.push(Word { is_spaced: word.is_spaced || follows_macro, ..word });
                follows_macro = false;
                continue;
            };
            (!is_inside_number(&words[..at - 1])).then_some(())?;
            let mut values = Vec::new();
            if let Some(parameters) = &found.parameters {
                // What comes after the end of an expansion might be its arguments.
                let (lists, length) =
                    arguments(&words[at..]).filter(|(lists, _)| lists.len() == parameters.len())?;
                for list in lists {
                    let mut value = Vec::new();
                    self.expand_into(&words[at..][list], depth + 1, work, &mut value)?;
                    values.push((!value.is_empty()).then_some(value)?);
                }
                at += length;
            }
            let body = found.body_with(&values, word.from, *work)?;
            self.expand_into(&body, depth + 1, work, result)?;
            follows_macro = true;
        }
        Some(())
    }
}

impl Macro {
    fn body_with<'a>(
        &'a self,
        values: &[Vec<Word<'a>>],
        from: usize,
        limit: usize,
    ) -> Option<Vec<Word<'a>>> {
        let (mut body, mut follows_value) = (Vec::<Word>::new(), false);
        for (text, is_spaced) in &self.body {
            let value = self
                .parameters
                .iter()
                .flatten()
                .position(|name| name == text)
                .map(|at| &values[at]);
            match value {
                Some(_) if body.len() > limit || is_inside_number(&body) => return None,
                Some(value) => {
                    let spaced = |(at, word): (usize, &Word<'a>)| Word {
                        is_spaced: at == 0 || word.is_spaced,
                        from,
                        ..*word
                    };
                    body.extend(value.iter().enumerate().map(spaced));
                }
                None => body.push(Word { text, is_spaced: *is_spaced || follows_value, from }),
            }
            follows_value = value.is_some();
        }
        Some(body)
    }
}

/// The arguments in the parentheses that `words` start with, and the length of all that.
fn arguments(words: &[Word]) -> Option<(Vec<Range<usize>>, usize)> {
    words.first().filter(|first| first.text == "(")?;
    let (mut lists, mut start, mut depth) = (Vec::new(), 1, 0);
    for (at, word) in words.iter().enumerate() {
        match word.text {
            "(" => depth += 1,
            ")" if depth == 1 => {
                lists.extend((at > 1).then_some(start..at));
                return Some((lists, at + 1));
            }
            ")" => depth -= 1,
            "," if depth == 1 => lists.push(std::mem::replace(&mut start, at + 1)..at),
            // glslang keeps the commas between braces inside one argument.
            "{" | "}" => return None,
            _ => {}
        }
    }
    None
}
