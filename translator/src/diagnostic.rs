//! What a step says to the user.

use serde::{Deserialize, Serialize};

use crate::{ConstantKey, Reserved};

const PLEASE_REPORT: &str = "this is a fault in bake; please report it with the shader";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Severity {
    Error,
    /// The shader is valid, but the target or bake lacks something that it uses. This is an error
    /// unless the project says `unsupported = "skip"`.
    Unsupported,
    Warning,
}

/// A place in a source file. Lines and columns count from 1, and columns count characters.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Location {
    /// The path as it was given to [`Files::read`](crate::Files::read).
    pub file: String,
    pub line: u32,
    pub column: Option<u32>,
    /// That line's text, from the bytes that were compiled.
    pub text: Option<String>,
}

/// A part of the options, so that the caller can point at the line that it came from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Setting {
    Constant(ConstantKey),
    HeapSet,
    /// An entry of the layout's `places`.
    Reserved(Reserved),
    Set(u32),
    /// The rule at `index` in a set's `bindings`.
    Binding {
        set: u32,
        index: usize,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    pub location: Option<Location>,
    /// The `#include` lines that led to `location`, innermost first.
    pub included_from: Vec<Location>,
    /// The option that is at fault, if one is.
    pub setting: Option<Setting>,
    /// The names of a structure and of its member that is at fault. Step 4 has no source, so the
    /// caller finds the line, with [`Preprocessed::place_member`](crate::Preprocessed::place_member).
    pub member: Option<[String; 2]>,
    /// The cure, or further facts.
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn new(severity: Severity, message: impl Into<String>) -> Self {
        let (location, included_from, setting, member, help) = Default::default();
        Self { severity, message: message.into(), location, included_from, setting, member, help }
    }

    pub fn error(message: impl Into<String>) -> Self {
        Self::new(Severity::Error, message)
    }

    pub fn unsupported(message: impl Into<String>) -> Self {
        Self::new(Severity::Unsupported, message)
    }

    pub fn warning(message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, message)
    }

    /// An error that is bake's fault, not the user's.
    pub fn internal(message: impl Into<String>) -> Self {
        Self::error(message).with_help(PLEASE_REPORT)
    }

    pub fn is_internal(&self) -> bool {
        self.help.as_deref() == Some(PLEASE_REPORT)
    }

    #[must_use]
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    #[must_use]
    pub fn about(mut self, setting: Setting) -> Self {
        self.setting = Some(setting);
        self
    }
}

/// A step's result. Without a value, at least one diagnostic is more than a warning.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outcome<T> {
    pub value: Option<T>,
    pub diagnostics: Vec<Diagnostic>,
}

impl<T> Outcome<T> {
    pub fn failed(diagnostic: Diagnostic) -> Self {
        Self { value: None, diagnostics: vec![diagnostic] }
    }

    pub(crate) fn errors(&self) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics.iter().filter(|said| said.severity != Severity::Warning)
    }

    /// Runs `step`, which may push warnings and ends at its first error.
    pub(crate) fn of(step: impl FnOnce(&mut Vec<Diagnostic>) -> Result<T>) -> Self {
        let mut diagnostics = Vec::new();
        let value = step(&mut diagnostics).map_err(|error| diagnostics.push(*error)).ok();
        Self { value, diagnostics }
    }
}

/// Ends a step with an error and its cure.
pub(crate) fn fail<T>(message: impl Into<String>, help: impl Into<String>) -> Result<T> {
    Err(Diagnostic::error(message).with_help(help).into())
}

/// Ends a step because the target or bake lacks something, and says what to do instead.
pub(crate) fn refuse<T>(message: impl Into<String>, help: impl Into<String>) -> Result<T> {
    Err(Diagnostic::unsupported(message).with_help(help).into())
}

pub(crate) type Result<T, E = Box<Diagnostic>> = std::result::Result<T, E>;
