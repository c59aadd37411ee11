//! A mistake in `bake.toml`, and where it is.

use std::ops::Range;

/// A range of bytes in `bake.toml`. The files that it imports count on from its end.
pub type Span = Range<usize>;

#[derive(Clone, Debug)]
pub struct Mistake {
    pub message: String,
    pub span: Span,
    pub help: Option<String>,
    /// The offset from which the mistake's line is hidden, because it may hold a secret.
    pub shown_until: Option<usize>,
}

pub type Result<T> = std::result::Result<T, Mistake>;

impl Mistake {
    pub fn new(span: &Span, message: impl Into<String>) -> Self {
        Self { message: message.into(), span: span.clone(), help: None, shown_until: None }
    }

    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    pub(super) fn moved_by(self, start: usize) -> Self {
        let shown_until = self.shown_until.map(|offset| offset + start);
        Self { span: moved(self.span, start), shown_until, ..self }
    }

    /// Suggests the word of `known` that `given` may be a typo for, or else lists them all.
    pub fn suggesting(self, given: &str, known: &[&str]) -> Self {
        let likeness =
            |word: &str| strsim::jaro_winkler(&given.to_lowercase(), &word.to_lowercase());
        let nearest = known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
        match nearest {
            Some(word) if likeness(word) > 0.8 => self.with_help(format!("did you mean `{word}`?")),
            Some(_) => self.with_help(format!("use one of: {}", known.join(", "))),
            None => self,
        }
    }
}

pub(super) fn moved(span: Span, by: usize) -> Span {
    span.start + by..span.end + by
}
