//! What bake says, as data. These fields are the JSON that tools read.

use std::time::Duration;

use bake_cache::write::VariantNumber;
use bake_interface::Target;
use bake_translator::{Diagnostic, Location, Severity};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::config::{Documents, Mistake, Span};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    #[default]
    Error,
    Warning,
    Note,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Message {
    #[serde(rename = "severity")]
    pub level: Level,
    /// Whether it refuses a valid shader, be that an error or a skip.
    pub unsupported: bool,
    pub message: String,
    /// The location's file, or else the source that the message is about.
    pub file: Option<String>,
    pub location: Option<Location>,
    pub included_from: Vec<Location>,
    /// The line of `bake.toml` that bears on it.
    pub setting: Option<Location>,
    pub help: Option<String>,
    pub note: Option<String>,
    pub affected: Vec<Affected>,
}

/// The outputs of one entry point that have a message.
#[derive(Clone, Serialize, Deserialize)]
pub struct Affected {
    pub name: String,
    /// `None` if the shader failed before its entry points were known.
    pub entry: Option<String>,
    pub targets: Vec<Target>,
    #[serde(rename = "every_target")]
    pub is_every_target: bool,
    pub variants: usize,
    pub of_variants: usize,
    /// The first such variant.
    pub first: IndexMap<String, String>,
    /// The values that all such variants share.
    pub common: IndexMap<String, String>,
    /// All such variants, in order.
    #[serde(skip)]
    pub numbers: Vec<VariantNumber>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Summary {
    pub outputs: usize,
    pub compiled: usize,
    pub cached: usize,
    pub failed: usize,
    pub skipped: usize,
    #[serde(skip)]
    pub elapsed: Duration,
    /// For a bake with a team's cache or a farm.
    #[serde(skip)]
    pub remote: Option<RemoteCounts>,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct RemoteCounts {
    /// These two add up to `cached`.
    pub local_hits: usize,
    pub remote_hits: usize,
    /// A part of `compiled`.
    pub remote_runs: usize,
}

impl Message {
    pub fn error(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    pub fn of(level: Level, diagnostic: &Diagnostic) -> Self {
        let Diagnostic { message, location, included_from, help, .. } = diagnostic.clone();
        let file = location.as_ref().map(|location| location.file.clone());
        let unsupported = diagnostic.severity == Severity::Unsupported;
        Self { level, unsupported, message, file, location, included_from, help, ..Self::default() }
    }

    /// As the index keeps it, for `Library::poll`.
    pub fn for_games(&self) -> bake_cache::Diagnostic {
        let mut diagnostic = bake_cache::Diagnostic::default();
        diagnostic.message = self.message.clone();
        diagnostic.file = self.file.clone();
        diagnostic.line = self.location.as_ref().map(|location| location.line);
        diagnostic.column = self.location.as_ref().and_then(|location| location.column);
        diagnostic.rendered = super::render::render(self, &annotate_snippets::Renderer::plain());
        diagnostic
    }
}

/// The text of `bake.toml`, for pointing into.
pub struct ConfigText {
    file: String,
    pub text: String,
    line_starts: Vec<usize>,
    /// The imported files, each after the offset at which its spans start.
    imports: Vec<(usize, Self)>,
}

impl ConfigText {
    pub fn new(file: String, text: String) -> Self {
        let later_lines = text.match_indices('\n').map(|(end, _)| end + 1);
        let line_starts = std::iter::once(0).chain(later_lines).collect();
        Self { file, line_starts, text, imports: Vec::new() }
    }

    pub fn of(Documents(all): Documents) -> Self {
        let mut all = all.into_iter().map(|it| (it.origin.start, Self::new(it.file, it.text)));
        let (_, project) = all.next().expect("the project's own file is the first");
        Self { imports: all.collect(), ..project }
    }

    /// The file that the span is in, and the offset at which that file's spans start.
    pub fn holder(&self, span: &Span) -> (&Self, usize) {
        let import = self.imports.iter().rfind(|(start, _)| *start <= span.start);
        import.map_or((self, 0), |(start, file)| (file, *start))
    }

    pub fn locate(&self, span: &Span) -> Location {
        let (file, start) = self.holder(span);
        file.locate_own(span.start - start)
    }

    fn locate_own(&self, offset: usize) -> Location {
        let offset = self.text.floor_char_boundary(offset);
        let line = self.line_starts.partition_point(|&start| start <= offset);
        let start = self.line_starts[line - 1];
        Location {
            file: self.file.clone(),
            line: line as u32,
            column: Some(self.text[start..offset].chars().count() as u32 + 1),
            text: Some(self.text[start..].lines().next().unwrap_or_default().into()),
        }
    }

    pub fn message(&self, mistake: Mistake) -> Message {
        let mut location = self.locate(&mistake.span);
        if let Some(until) = mistake.shown_until {
            let (file, start) = self.holder(&mistake.span);
            let shown = file.line_starts[location.line as usize - 1]..until - start;
            location.text = file.text.get(shown).filter(|it| !it.is_empty()).map(String::from);
        }
        let (file, help) = (Some(location.file.clone()), mistake.help);
        Message { file, location: Some(location), help, ..Message::error(mistake.message) }
    }
}
