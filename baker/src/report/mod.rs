//! Writes messages, progress and the summary, for people or as JSON.

mod message;
mod progress;
mod render;
mod text;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use annotate_snippets::Renderer;
use serde::Serialize;

pub use self::message::{Affected, ConfigText, Level, Message, RemoteCounts, Summary};
use self::progress::Progress;
pub use self::text::{aligned, first_few, label, unwritable};
use crate::files::locked;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Text, on standard error
    #[default]
    Human,
    /// One line a message, as FILE:LINE:COLUMN, on standard error
    Short,
    /// One object a line, on standard output
    Json,
}

/// The exit status. A later one outranks an earlier.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    #[default]
    Success = 0,
    Failed = 1,
    BadConfig = 2,
}

/// No failed write stops a bake.
#[derive(Default)]
pub struct Reporter {
    format: Format,
    /// From the working folder to the project's, so that editors can follow the paths shown.
    project: PathBuf,
    /// The JSON, if that is not to be printed.
    captured: Option<Mutex<String>>,
    last_error: Mutex<Option<Message>>,
    shows_progress: bool,
    /// The first failure to write to standard output.
    unwritten: Mutex<Option<io::Error>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Line<'a> {
    Diagnostic {
        #[serde(flatten)]
        message: &'a Message,
        rendered: String,
    },
    Summary {
        #[serde(flatten)]
        summary: &'a Summary,
        #[serde(flatten)]
        remote: Option<RemoteCounts>,
    },
}

impl Reporter {
    pub fn new(format: Format, config: &Path) -> Self {
        let project = config.parent().unwrap_or(Path::new("")).into();
        Self { format, project, shows_progress: format != Format::Json, ..Self::default() }
    }

    pub(crate) fn capturing(config: &Path) -> Self {
        Self { captured: Some(Mutex::default()), ..Self::new(Format::Json, config) }
    }

    /// One that shows only progress, and keeps the last error.
    pub(crate) fn quiet(&self) -> Self {
        Self { shows_progress: self.shows_progress, ..Self::capturing(Path::new("")) }
    }

    pub(crate) fn into_captured(self) -> String {
        self.captured.and_then(|captured| captured.into_inner().ok()).unwrap_or_default()
    }

    pub(crate) fn last_error(&self) -> Option<Message> {
        locked(&self.last_error).clone()
    }

    pub fn error(&self, text: String) {
        self.message(&Message::error(text));
    }

    /// Reports an error that fails the command.
    pub(crate) fn fail(&self, text: String) -> Status {
        self.stop(Status::Failed, &Message::error(text))
    }

    /// Reports the message that gives a command its `status`.
    pub(crate) fn stop(&self, status: Status, message: &Message) -> Status {
        self.message(message);
        status
    }

    pub(crate) fn note(&self, text: impl Into<String>) {
        self.message(&Message { level: Level::Note, ..Message::error(text) });
    }

    pub(crate) fn warn(&self, message: Message) {
        self.message(&Message { level: Level::Warning, ..message });
    }

    pub(crate) fn message(&self, message: &Message) {
        if message.level == Level::Error {
            *locked(&self.last_error) = Some(message.clone());
        }
        let mut message = message.clone();
        let others = message.included_from.iter_mut().chain(&mut message.setting);
        let locations = message.location.iter_mut().chain(others);
        for file in locations.map(|location| &mut location.file).chain(&mut message.file) {
            *file = self.project.join(&*file).display().to_string();
        }
        if self.format == Format::Json {
            let rendered = render::render(&message, &Renderer::plain());
            return self.write_json(&Line::Diagnostic { message: &message, rendered });
        }
        if self.format == Format::Short {
            return drop(anstream::stderr().write_all(render::short(&message).as_bytes()));
        }
        let gap = if message.level == Level::Note { "" } else { "\n" };
        let rendered = render::render(&message, &Renderer::styled());
        let _ = writeln!(anstream::stderr(), "{rendered}{gap}");
    }

    /// What a command was asked for, on standard output.
    pub(crate) fn result(&self, text: &str, json: serde_json::Value) {
        match self.format {
            Format::Json => self.write_json(&json),
            _ => self.print(text.as_bytes()),
        }
    }

    pub fn summary(&self, summary: &Summary) {
        if self.format == Format::Json {
            return self.write_json(&Line::Summary { summary, remote: summary.remote });
        }
        let Summary { outputs, compiled, cached, failed, skipped, elapsed, remote } = summary;
        let remote = remote.map_or(String::new(), |RemoteCounts { local_hits, remote_hits, remote_runs }| {
            format!(" (local hits {local_hits}, remote hits {remote_hits}, remote runs {remote_runs})")
        });
        let _ = writeln!(
            anstream::stderr(),
            "{outputs} output{}: {compiled} compiled, {cached} cached, {failed} failed, {skipped} skipped in {:.2} s{remote}",
            if *outputs == 1 { "" } else { "s" },
            elapsed.as_secs_f64(),
        );
    }

    pub(crate) fn progress(&self, outputs: u64) -> Progress {
        Progress::new(outputs, self.shows_progress)
    }

    fn write_json(&self, line: &impl Serialize) {
        let line = serde_json::to_string(line).expect("plain data serialises") + "\n";
        if let Some(captured) = &self.captured {
            return locked(captured).push_str(&line);
        }
        self.print(line.as_bytes());
    }

    /// A reader that has closed its pipe, as `head` does, has all that it wants.
    pub(crate) fn print(&self, bytes: &[u8]) {
        let mut output = io::stdout().lock();
        if let Err(error) = output.write_all(bytes).and_then(|()| output.flush())
            && error.kind() != io::ErrorKind::BrokenPipe
        {
            locked(&self.unwritten).get_or_insert(error);
        }
    }

    /// Fails a command whose output was lost, and says so on standard error.
    pub(crate) fn conclude(&self, status: Status) -> Status {
        let Some(error) = locked(&self.unwritten).take() else { return status };
        Self::new(Format::Human, Path::new(""))
            .error(format!("cannot write to standard output: {error}"));
        status.max(Status::Failed)
    }
}
