//! Warns of the lines that gave no shader, or perhaps the wrong one.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use super::compiles::Compile;
use super::lines::Call;
use super::places::{Anchor, Places, joined};
use super::words::{file_name, is_shader_file};
use crate::config::{Mistake, Span};
use crate::report::{ConfigText, Message};

/// Later lines with the same kind of doubt are only counted.
const MAX_SHOWN: usize = 10;

const ONE_FOLDER: &str =
    "log with `make -j1` or `make -O`, and in a script give full paths in place of `cd`";

#[derive(Default)]
pub struct Doubts {
    /// By their help: the first few, and how many there were.
    found: IndexMap<&'static str, (Vec<Mistake>, usize)>,
    /// The index of the first compile that writes each file.
    writers: HashMap<String, usize>,
    /// Each foreign folder that was taken for the project's: its first source, and how many it has.
    roots: IndexMap<String, (Mistake, usize)>,
}

impl Doubts {
    pub fn add(&mut self, span: &Span, message: String, help: &'static str) {
        let (shown, count) = self.found.entry(help).or_default();
        shown.extend((*count < MAX_SHOWN).then(|| Mistake::new(span, message).with_help(help)));
        *count += 1;
    }

    /// A line such as "Compiling a.frag with glslc" is harmless if a command compiles that file.
    pub fn check_idle(&mut self, idle: &[Call], compiles: &[Compile]) {
        let paths = compiles.iter().flat_map(|it| it.file.iter().chain([&it.recipe.source]));
        let known = HashSet::<&str>::from_iter(paths.map(|it| file_name(it)));
        for call in idle {
            let is_option = |word: &String| word.starts_with(['-', '@']) && !word.ends_with('-');
            let is_prose = call.tool.is_none() && !call.words.iter().any(is_option);
            let mut files = call.words.iter().filter(|it| is_shader_file(it));
            if let Some(file) = files.find(|it| !is_prose || !known.contains(file_name(it))) {
                let message = format!("this line names a compiler and {file}, but gave no shader");
                let help =
                    "if it compiles one, write it as a plain command, such as `ninja -v` prints";
                self.add(&call.span, message, help);
            }
        }
    }

    /// `written` is the source as the command has it, and `found` the file that was taken for it.
    pub fn check_source(
        &mut self,
        call: &Call,
        written: &str,
        (found, anchor): &(String, Anchor),
        places: &Places,
    ) {
        let (others, way) = &call.others;
        let logged = joined(&call.folder, written);
        let others = others.iter().map(|it| joined(it, way));
        let others = others.filter(|it| joined(it, written) != logged);
        let mut files = others.filter_map(|it| places.file(&it, written));
        if let Some((other, _)) = files.find(|(other, _)| other != found) {
            let message = format!(
                "took {found}, but the log does not show this command's folder, and it may mean {other}"
            );
            self.add(&call.span, message, ONE_FOLDER);
        }
        if anchor.is_foreign() {
            let first = || {
                let message = format!(
                    "took {found} for {logged}, which is not where the log has the other sources"
                );
                let help = "if that is another file, correct its `path`";
                (Mistake::new(&call.span, message).with_help(help), 0)
            };
            self.roots.entry(anchor.logged.to_lowercase()).or_insert_with(first).1 += 1;
        }
    }

    /// Two commands that write one file are often in two folders, which the log does not tell apart.
    pub fn check_output(&mut self, span: &Span, new: &Compile, earlier: &[Compile]) {
        let Some(file) = &new.file else { return };
        let first = earlier.get(*self.writers.entry(file.clone()).or_insert(earlier.len()));
        if first.is_some_and(|it| it.recipe != new.recipe || it.defines != new.defines) {
            let help = "both are kept, without that name; if they ran in two folders, log with `make -j1` or `make -O`, or use full paths";
            self.add(span, format!("a different command also writes {file}"), help);
        }
    }

    pub fn messages(mut self, text: &ConfigText) -> Vec<Message> {
        // The project's folder is the one with the most sources, or else the outermost.
        self.roots.sort_by(|a, (_, in_a), b, (_, in_b)| (in_b, a.len()).cmp(&(in_a, b.len())));
        let strays = self.roots.into_values().skip(1).map(|(first, count)| (vec![first], count));
        let mut messages = Vec::new();
        for (shown, count) in self.found.into_values().chain(strays) {
            let more = count - shown.len();
            messages.extend(shown.into_iter().map(|it| text.message(it)));
            if let Some(last) = messages.last_mut().filter(|_| more > 0) {
                last.note = Some(format!("the log has {more} more like it"));
            }
        }
        messages
    }
}
