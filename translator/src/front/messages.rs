//! Reads the compilers' logs.

use super::includes::Loader;
use super::tokens::Token;
use crate::diagnostic::Result;
use crate::products::Origin;
use crate::{Diagnostic, Preprocessed, Severity};

/// Later errors mostly follow from the first.
const MAX_MESSAGES: usize = 50;

/// A diagnostic at a place as the compiler sees it.
pub(super) struct Message {
    pub diagnostic: Diagnostic,
    position: Option<Position>,
    /// The token that the message is about.
    token: Option<String>,
}

struct Position {
    file: String,
    line: u32,
    /// In bytes, from 1.
    column: usize,
}

impl Position {
    /// Splits `FILE:LINE:COLUMN: ` off the start of a message, if it is there.
    fn split(text: &str) -> (Option<Self>, &str) {
        let placed = text.split_once(": ").and_then(|(at, rest)| Some((Self::parse(at)?, rest)));
        placed.map_or((None, text), |(position, rest)| (Some(position), rest))
    }

    fn parse(text: &str) -> Option<Self> {
        let mut parts = text.rsplitn(3, ':');
        let column = parts.next()?.parse::<isize>().ok()?.max(0).unsigned_abs();
        Some(Self { column, line: parts.next()?.parse().ok()?, file: parts.next()?.into() })
    }
}

impl Message {
    pub fn has_position(&self) -> bool {
        self.position.is_some()
    }

    /// The token of `line` that is nearest the column, among those that the message names if any.
    fn pick(&self, line: &[Token]) -> Option<usize> {
        let column = self.position.as_ref()?.column.saturating_sub(1);
        let named = |token: &Token| self.token.as_deref() == Some(token.text);
        (0..line.len()).min_by_key(|&index| {
            let token = &line[index];
            let distance =
                token.start.saturating_sub(column) + (column + 1).saturating_sub(token.end());
            (!named(token), distance)
        })
    }
}

/// Reads lines such as `ERROR: 0:3:9: 'x' : undeclared identifier`.
pub(super) fn from_glslang(log: &str) -> Vec<Message> {
    let mut messages = Vec::new();
    for line in log.lines() {
        let (severity, rest) = match line.split_once(": ") {
            Some(("WARNING" | "warning", rest)) => (Severity::Warning, rest),
            Some(("ERROR" | "INTERNAL ERROR" | "UNIMPLEMENTED" | "error", rest)) => {
                (Severity::Error, rest)
            }
            Some(("Missing functionality", _)) => (Severity::Error, line),
            // This follows "Recursion detected:". A name ends with its parameters' codes.
            _ => {
                if let Some((caller, callee)) = line.trim().split_once(" calling ")
                    && let Some(Message { diagnostic, .. }) = messages.last_mut()
                {
                    let [caller, callee] =
                        [caller, callee].map(|name| name.split('(').next().unwrap_or(name));
                    diagnostic.message += &format!(" `{caller}` calls `{callee}`");
                }
                continue;
            }
        };
        if !messages.is_empty() && rest.contains("No code generated") {
            continue;
        }
        let (position, rest) = Position::split(rest);
        // glslang stops reading at its first error, and then complains of the text's early end.
        let is_last = position.is_some() && severity == Severity::Error;
        let (token, text) = match rest.strip_prefix('\'').and_then(|rest| rest.split_once("' : ")) {
            Some(("", text)) => (None, text.trim().to_owned()),
            Some((token, text)) => (
                Some(token.trim_start_matches('#').to_owned()),
                format!("`{token}`: {}", text.trim()),
            ),
            None => (None, rest.trim().to_owned()),
        };
        messages.push(Message { diagnostic: Diagnostic::new(severity, text), position, token });
        if is_last {
            break;
        }
    }
    messages
}

/// Reads the log of glslang's preprocessor, less the warnings that step 2 repeats.
pub(super) fn from_glslang_preprocessor(log: &str) -> Vec<Message> {
    let mut messages = from_glslang(log);
    messages.retain(|said| {
        said.diagnostic.severity != Severity::Warning || said.token.as_deref() != Some("extension")
    });
    messages
}

/// Reads lines such as `name:3:9: error: use of undeclared identifier 'x'`.
pub(super) fn from_dxc(log: &str) -> Vec<Message> {
    let mut messages: Vec<Message> = Vec::new();
    for line in log.lines() {
        let (position, rest) = Position::split(line);
        let (severity, text) = match rest.split_once(": ") {
            Some(("warning", text)) => (Severity::Warning, text),
            Some(("error" | "fatal error", text)) => (Severity::Error, text),
            // This one is about an argument that the user never gave.
            Some(("note", text)) if text.contains("-fdisable-loc-tracking") => continue,
            Some(("note", text)) => {
                if let Some(last) = messages.last_mut() {
                    last.diagnostic.help.get_or_insert_with(|| text.into());
                }
                continue;
            }
            _ => continue,
        };
        let diagnostic = Diagnostic::new(severity, text);
        messages.push(Message { diagnostic, position, token: None });
    }
    messages
}

/// Places messages about the files that `loader` handed out.
pub(super) fn in_files(messages: Vec<Message>, loader: &Loader) -> Vec<Diagnostic> {
    let place = |message: Message| {
        let at = message.position.as_ref().and_then(|Position { file, line, .. }| {
            let inclusion = if file == "0" { 0 } else { loader.inclusion_named(file)? };
            Some(Origin { inclusion, line: *line })
        });
        match at {
            Some(at) => {
                loader.origins.place(message.diagnostic.clone(), at, |line| message.pick(line))
            }
            None => message.diagnostic,
        }
    };
    shortened(messages).map(place).collect()
}

/// Places messages about a preprocessed text.
pub(super) fn in_text(messages: Vec<Message>, preprocessed: &Preprocessed) -> Vec<Diagnostic> {
    let place = |message: Message| match &message.position {
        Some(Position { line: line @ 1.., .. }) => {
            preprocessed.place(message.diagnostic.clone(), *line, |line| message.pick(line))
        }
        _ => message.diagnostic,
    };
    shortened(messages).map(place).collect()
}

fn shortened(messages: Vec<Message>) -> impl Iterator<Item = Message> {
    let mut counts = [0; 2];
    messages.into_iter().filter(move |message| {
        let count = &mut counts[usize::from(message.diagnostic.severity == Severity::Warning)];
        *count += 1;
        *count <= MAX_MESSAGES
    })
}

/// What a compiler made, if it succeeded, and what it said.
#[derive(Clone)]
pub(super) struct Run<T> {
    pub value: Option<T>,
    pub log: String,
}

impl<T> Run<T> {
    /// Gives the value, or else the last error. `said` are the messages from the log, and all but
    /// that error go to `diagnostics`.
    pub fn conclude(
        self,
        mut said: Vec<Diagnostic>,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Result<T> {
        said.dedup();
        said.iter_mut().for_each(super::cures::add);
        let last_error = said.iter().rposition(|said| said.severity != Severity::Warning);
        let error = last_error.map(|index| said.remove(index));
        diagnostics.append(&mut said);
        match (self.value, error) {
            (_, Some(error)) => Err(error.into()),
            (Some(value), None) => Ok(value),
            (None, None) => {
                Err(Diagnostic::error(format!("the compiler failed: {}", self.log.trim())).into())
            }
        }
    }
}
