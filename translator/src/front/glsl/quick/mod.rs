//! A preprocessor for everyday GLSL. glslang sets up its built-ins before each run of its own, which
//! costs ten times the work, and a tenth of a second more for a process's first.
//!
//! This one never reports anything. It gives up on each mistake and on all that is unusual, and
//! glslang then starts afresh. Where it does not give up, its tokens are those of glslang's.

pub mod agreement;
mod condition;
mod macros;
mod numbers;
#[cfg(test)]
mod tests;

use self::macros::{Macros, Word};
use crate::front::includes::Loader;
use crate::front::tokens::{Token, newlines, texts, tokens};
use crate::products::Origin;

/// Earlier versions and ES have other rules for continued lines and undefined macros.
const VERSIONS: [&str; 4] = ["430", "440", "450", "460"];
/// Deeper conditions are left to glslang, which has a limit.
const MAX_CONDITIONS: usize = 32;

struct Preprocessor<'a, 'b> {
    loader: &'a mut Loader<'b>,
    macros: Macros,
    code: String,
}

/// An open `#if`.
struct Condition {
    is_active: bool,
    /// Whether no later branch can be active.
    is_decided: bool,
    has_else: bool,
}

/// `defines` are `#define` lines.
pub(super) fn preprocess(text: &str, defines: &str, loader: &mut Loader) -> Option<String> {
    let first: Vec<_> =
        tokens(text).enumerate().take_while(|(at, token)| *at == 0 || !token.opens_line).collect();
    let (["#", "version", number] | ["#", "version", number, "core"]) =
        Vec::from_iter(first.iter().map(|it| it.1.text))[..]
    else {
        return None;
    };
    let mut preprocessor = Preprocessor { loader, macros: Macros::default(), code: String::new() };
    VERSIONS.contains(&number).then_some(())?;
    preprocessor.file(defines, 0)?;
    preprocessor.file(text, 0)?;
    Some(preprocessor.code)
}

impl Preprocessor<'_, '_> {
    fn file(&mut self, text: &str, inclusion: usize) -> Option<()> {
        let all: Vec<Token> = tokens(text).collect();
        is_plain(text, &all).then_some(())?;
        let (mut conditions, mut counted, mut line) = (Vec::<Condition>::new(), 0, 1);
        let mut line_of = |token: &Token| {
            (counted, line) = (token.start, line + newlines(&text[counted..token.start]));
            Origin { inclusion, line }
        };
        let mut lines = all.chunk_by(|_, next| !next.opens_line).peekable();
        while let Some(first) = lines.next() {
            let is_active = conditions.iter().all(|condition| condition.is_active);
            if first[0].text == "#" {
                self.directive(first, line_of(&first[0]), is_active, &mut conditions)?;
                continue;
            }
            // A macro's arguments may run on over the lines.
            let mut run = first.to_vec();
            std::iter::from_fn(|| lines.next_if(|line| line[0].text != "#"))
                .for_each(|line| run.extend(line));
            if is_active {
                let words = self.macros.expand(&run)?;
                (!words.array_windows().any(is_dot_beside_number)).then_some(())?;
                for word in words {
                    let at = line_of(&run[word.from]);
                    write(&mut self.code, self.loader, word.text, word.is_spaced, at);
                }
            }
        }
        conditions.is_empty().then_some(())
    }

    fn directive(
        &mut self,
        line: &[Token],
        at: Origin,
        is_active: bool,
        conditions: &mut Vec<Condition>,
    ) -> Option<()> {
        let words = texts(line);
        let open = |holds| Condition {
            is_active: holds,
            is_decided: holds || !is_active,
            has_else: false,
        };
        match words[1..] {
            ["if" | "ifdef" | "ifndef", ..] if conditions.len() >= MAX_CONDITIONS => return None,
            ["if" | "ifdef" | "ifndef", ..] if !is_active => conditions.push(open(false)),
            ["if", ..] => conditions.push(open(condition::holds(&line[2..], &self.macros)?)),
            ["ifdef", name] => conditions.push(open(self.macros.has(name)?)),
            ["ifndef", name] => conditions.push(open(!self.macros.has(name)?)),
            ["elif", _, ..] | ["else"] => {
                let condition = conditions.last_mut().filter(|condition| !condition.has_else)?;
                condition.has_else = words[1] == "else";
                condition.is_active = !condition.is_decided
                    && (condition.has_else || condition::holds(&line[2..], &self.macros)?);
                condition.is_decided |= condition.is_active;
            }
            ["endif"] => _ = conditions.pop()?,
            ["elif" | "else" | "endif", ..] => return None,
            _ if !is_active => {}
            ["define", _, ..] => self.macros.define(&line[2..])?,
            ["undef", name] => self.macros.remove(name)?,
            ["include", name] => {
                let name = name.strip_prefix('"')?.strip_suffix('"')?;
                let text = self.loader.load(name)?;
                if let Some(inclusion) = self.loader.inclusion_named(name) {
                    self.file(&text, inclusion)?;
                }
            }
            ["version", ..] if self.code.is_empty() => self.keep(line, at),
            // These define macros, or change what the preprocessor takes.
            ["extension", "all", ..] | ["extension", _, ":", "disable" | "warn"] => return None,
            ["extension", _, ":", _] => self.keep(line, at),
            _ => return None,
        }
        Some(())
    }

    /// Hands a directive on to the compiler, on a line of its own.
    fn keep(&mut self, line: &[Token], at: Origin) {
        self.code += &format!("#{}\n", texts(&line[1..]).join(" "));
        self.loader.origins.lines.push(at);
    }
}

/// Finds tokens that glslang writes with no space between, so that they may read as one number.
fn is_dot_beside_number([first, second]: &[Word; 2]) -> bool {
    let is_number = |word: &Word| word.text.as_bytes()[0].is_ascii_digit();
    second.is_spaced
        && (first.text == "." && is_number(second) || is_number(first) && second.text == ".")
}

/// The code always ends with a line ending, and has a line for each source line that gave a token.
fn write(code: &mut String, loader: &mut Loader, word: &str, is_spaced: bool, at: Origin) {
    let lines = &mut loader.origins.lines;
    if lines.last() == Some(&at) {
        code.pop();
        let stands_apart = code.ends_with(['(', '[']) || matches!(word, ")" | "]" | "," | ";");
        code.extend((is_spaced && !stands_apart).then_some(' '));
    } else {
        lines.push(at);
    }
    code.extend([word, "\n"]);
}

/// Whether bake's tokens are surely glslang's too.
fn is_plain(text: &str, tokens: &[Token]) -> bool {
    let is_odd = |token: &Token| {
        let is_quoted = token.text.starts_with('"');
        !token.text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
            || token.text.contains(['\'', '\\', '$', '@', '`']) && !is_quoted
            || is_quoted && (token.text.len() == 1 || !token.text.ends_with('"'))
            || token.text.len() > 256
    };
    // A continued line joins what stands on its two sides.
    let joins = |(at, _): (usize, &str)| {
        !text[..at].ends_with([' ', '\t']) && !text[at + 2..].starts_with([' ', '\t'])
    };
    let tail = &text[tokens.last().map_or(0, Token::end)..];
    !tokens.iter().any(is_odd)
        && numbers::are_sound(text, tokens)
        && !text.match_indices("\\\n").any(joins)
        // glslang warns of a comment that is continued.
        && !text.lines().any(|line| line.ends_with('\\') && line.contains("//"))
        && !text.contains(['\x0b', '\x0c'])
        && tail.rfind("/*").is_none_or(|open| tail[open + 2..].contains("*/"))
}
