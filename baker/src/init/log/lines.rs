//! Finds the compilers' command lines in a log or in `compile_commands.json`, and where each ran.

use std::rc::Rc;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::folders::Folders;
use super::places::joined;
use super::shell::{self, Command};
use super::words::{Tool, hints_at_tool, is_flag, is_shader_file, is_wrapper, tool};
use crate::config::{Mistake, Span};

pub struct Call {
    pub span: Span,
    /// `None` if the line names a compiler and a shader, but is no command that can be read.
    pub tool: Option<Tool>,
    /// The working folder, with `/`. It is relative or empty if the log does not say all of it.
    pub folder: String,
    /// Other folders in which the line may have started, and the way that it went from there.
    pub others: (Rc<[Rc<str>]>, String),
    /// Without the program's name.
    pub words: Vec<String>,
    /// Whether the line ends inside its quotes.
    pub is_cut: bool,
    /// A word that the shell would have expanded.
    pub variable: Option<String>,
}

#[derive(Default)]
struct Finder {
    calls: Vec<Call>,
    folders: Folders,
}

pub fn find(text: &str) -> Result<Vec<Call>, Mistake> {
    let mut finder = Finder::default();
    match text.trim_start().strip_prefix('[').map(str::trim_start) {
        Some(entries) if entries.starts_with('{') => finder.read_database(text, entries)?,
        _ => finder.read_log(text),
    }
    Ok(finder.calls)
}

/// The compiler that these words run, and its index.
fn program(words: &[String]) -> Option<(usize, Tool)> {
    let is_option = |word: &String| word.starts_with('-') && !word.ends_with('-');
    // An engine may build the compiler too, as in `c++ -I lib/glslc -o glslc`.
    let (mut is_wrapped, mut is_value) = (false, false);
    let (at, tool) = words.iter().enumerate().find_map(|(at, word)| {
        let found = tool(word).filter(|_| !is_value && !is_option(word));
        is_wrapped = is_wrapper(word) || is_wrapped && is_option(word);
        is_value = is_option(word) && !is_wrapped;
        Some((at, found?))
    })?;
    // Prose that names a compiler, as in "Found dxc in /usr/bin", gives it no flag.
    let is_prose = |word: &String| word.chars().all(char::is_alphabetic) && !is_wrapper(word);
    let is_bare = matches!(&words[at + 1..], [source] if is_shader_file(source))
        && !words[..at].iter().any(is_prose);
    (is_bare || words[at + 1..].iter().any(|it| is_flag(it))).then_some((at, tool))
}

fn names_tool(line: &str) -> bool {
    line.split([' ', '\t', '"', '>', ';', '&']).any(hints_at_tool)
}

/// The line without its last letter, if that joins it to `next`.
fn continued<'a>(line: &'a str, next: &str, is_command: bool) -> Option<&'a str> {
    let start = line.strip_suffix(['\\', '^', '`'])?;
    // With no space before it, the letter may end a Windows folder or a backquoted command.
    let is_mark = match &line[start.len()..] {
        "\\" => !shell::is_from_windows(start) || next.trim_start().starts_with('-'),
        "`" => !start.contains('`'),
        _ => true,
    };
    let is_apart = start.ends_with([' ', '\t', '&', ';', '|']);
    (is_apart || is_mark && is_command && !names_tool(next)).then_some(start)
}

/// The folder of a prompt such as `C:\game>` or `PS C:\game>`.
fn prompt(line: &str) -> Option<&str> {
    let (folder, _) = line.strip_prefix("PS ").unwrap_or(line).split_once('>')?;
    let is_folder = folder.get(1..3) == Some(":\\") && !folder.contains(['"', '/', '&']);
    Some(folder).filter(|_| is_folder && !folder.contains(" -") && !folder.contains(".exe"))
}

impl Finder {
    /// `entries` is the end of `text`, from its first object.
    fn read_database(&mut self, text: &str, mut entries: &str) -> Result<(), Mistake> {
        #[derive(Deserialize)]
        struct Entry {
            #[serde(default)]
            directory: String,
            #[serde(default)]
            command: String,
            #[serde(default)]
            arguments: Vec<String>,
        }
        let all: Vec<Entry> = serde_json::from_str(text).map_err(|error| {
            let before = text.split_inclusive('\n').take(error.line().saturating_sub(1));
            let at = before.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
            Mistake::new(&(at..at), format!("this is no compilation database: {error}"))
                .with_help("have the build system write it again")
        })?;
        for Entry { directory, command, arguments } in all {
            let start = text.len() - entries.len();
            let mut stream = serde_json::Deserializer::from_str(entries).into_iter::<IgnoredAny>();
            stream.next();
            entries = entries[stream.byte_offset()..].trim_start_matches([',', ' ', '\t', '\n']);
            self.folders.current = joined("", &directory).into();
            let commands = match arguments.is_empty() {
                true => shell::commands(&command),
                false => vec![Command { words: arguments, ..Command::default() }],
            };
            self.read_commands(commands, start..start);
        }
        Ok(())
    }

    fn read_log(&mut self, text: &str) {
        let (mut whole, mut start, mut end) = (String::new(), 0, 0);
        let (mut lines, mut is_command) = (text.split_inclusive('\n').peekable(), false);
        while let Some(line) = lines.next() {
            end += line.len();
            let plain = anstream::adapter::strip_str(line).to_string();
            let plain = plain.trim_end();
            // MSBuild ends each line with its task's number, at its highest verbosity.
            let plain = plain.rsplit_once(" (TaskId:").map_or(plain, |(plain, _)| plain);
            is_command |= plain.ends_with(['\\', '^', '`']) && names_tool(plain);
            let continued = lines.peek().and_then(|next| continued(plain, next, is_command));
            whole += continued.unwrap_or(plain);
            if continued.is_none() {
                self.read_line(std::mem::take(&mut whole).trim_start(), start..end);
                (start, is_command) = (end, false);
            }
        }
    }

    fn read_line(&mut self, line: &str, span: Span) {
        let first = line.trim_start_matches('@').split_whitespace().next().unwrap_or_default();
        if ["#", "//", "::"].contains(&first) || first.eq_ignore_ascii_case("rem") {
            return;
        }
        let quotes = ['\'', '`', '"', '‘', '’'];
        if let Some((program, folder)) = line.split_once(": Entering directory ") {
            return self.folders.make_enters(program, folder.trim_matches(quotes));
        }
        if let Some((program, folder)) = line.split_once(": Leaving directory ") {
            return self.folders.make_leaves(program, folder.trim_matches(quotes));
        }
        prompt(line).into_iter().for_each(|folder| self.folders.enter(folder));
        let commands = shell::commands(line).into_iter().flat_map(|it| match &it.words[..] {
            [.., shell, c, script] if c == "-c" && shell.ends_with("sh") && !it.is_comment => {
                shell::commands(script)
            }
            _ => vec![it],
        });
        let before = self.folders.current.clone();
        self.read_commands(commands.collect(), span);
        if line.starts_with('+') {
            self.folders.traced(before);
        }
    }

    /// A `cd` holds for later lines only if it stands alone, as make and ninja give each line a shell.
    fn read_commands(&mut self, commands: Vec<Command>, span: Span) {
        let folders = &mut self.folders;
        let (before, depth) = (folders.current.clone(), folders.pushed.len());
        let (mut others, mut way) = (None::<Rc<[Rc<str>]>>, Folders::default());
        let mut ends_with_move = false;
        for Command { mut words, is_cut, variable, is_comment } in commands {
            let at = |verb: &str| {
                let is_it = |it: &String| it.trim_start_matches('@').eq_ignore_ascii_case(verb);
                words.iter().position(is_it).filter(|_| !is_comment)
            };
            let call = |tool, words| {
                let (span, folder, others) = (span.clone(), String::new(), Default::default());
                Call { span, tool, folder, others, words, is_cut, variable: None }
            };
            // A quoted word may be a whole command, as in `ssh host "glslc a.frag"`.
            let parts = || words.iter().flat_map(|it| it.split_whitespace());
            ends_with_move &= is_comment;
            if let Some((start, tool)) = program(&words).filter(|_| !is_comment) {
                // `cmake -E chdir` names a folder before the program.
                let own = at("chdir").filter(|at| at + 1 < start).map_or("", |at| &words[at + 1]);
                let others = others.get_or_insert_with(|| Rc::from(folders.others())).clone();
                self.calls.push(Call {
                    folder: joined(&folders.current, own),
                    others: (others, joined(&way.current, own)),
                    variable: variable
                        .filter(|&at| at > start)
                        .and_then(|at| words.get(at).cloned()),
                    ..call(Some(tool), words.split_off(start + 1))
                });
            } else if parts().any(hints_at_tool) && parts().any(is_shader_file) {
                self.calls.push(call(None, parts().map(String::from).collect()));
            } else if let Some(verb) = at("cd").or(at("pushd")) {
                folders.pushed.extend(at("pushd").map(|_| folders.current.clone()));
                let names = words.drain(verb + 1..).filter(|it| !it.eq_ignore_ascii_case("/d"));
                let name = Vec::from_iter(names).join(" ");
                folders.enter(&name);
                way.enter(&name);
                ends_with_move = true;
            } else if at("popd").is_some() {
                folders.current = folders.pushed.pop().unwrap_or_default();
                ends_with_move = true;
            }
        }
        if !ends_with_move {
            folders.current = before;
            folders.pushed.truncate(depth);
        }
    }
}
