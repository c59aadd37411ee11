//! Finds the compilers' command lines in a log or in `compile_commands.json`, and where each ran.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::places::joined;
use super::shell::{self, Command};
use crate::config::{Mistake, Span};

#[derive(Clone, Copy, PartialEq)]
pub enum Tool {
    Dxc,
    Glslc,
    Glslang,
    /// One whose commands are only named: its name, and what to do.
    Other(&'static str, &'static str),
}

const TOOLS: [(&str, Tool); 7] = [
    ("dxc", Tool::Dxc),
    ("glslc", Tool::Glslc),
    ("glslang", Tool::Glslang),
    ("glslangvalidator", Tool::Glslang),
    ("fxc", Tool::Other("fxc", "bake writes no DXBC; plain `bake init` finds the HLSL")),
    ("slangc", Tool::Other("slangc", "bake has no Slang compiler, but takes its .spv files")),
    ("shadercross", Tool::Other("shadercross", "use plain `bake init`, and `preset = \"sdl3\"`")),
];

/// A log that enters folders and never leaves them must not make endless paths.
const MAX_FOLDER_LENGTH: usize = 1024;

pub struct Call {
    pub span: Span,
    pub tool: Tool,
    /// The working folder, with `/`. It is relative or empty if the log does not say all of it.
    pub folder: String,
    /// Without the program's name.
    pub command: Command,
}

#[derive(Default)]
struct Finder {
    calls: Vec<Call>,
    folder: String,
    /// The folders that make or `popd` will go back to.
    earlier: Vec<String>,
}

pub fn find(text: &str) -> Result<Vec<Call>, Mistake> {
    let mut finder = Finder::default();
    match text.trim_start().strip_prefix('[').map(str::trim_start) {
        Some(entries) if entries.starts_with('{') => finder.read_database(text, entries)?,
        _ => finder.read_log(text),
    }
    Ok(finder.calls)
}

fn tool(word: &str) -> Option<Tool> {
    let name = word.rsplit(['/', '\\', '@']).next()?.to_lowercase();
    let name = name.strip_suffix(".exe").unwrap_or(&name);
    TOOLS.iter().find(|(known, _)| *known == name).map(|&(_, tool)| tool)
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
            self.folder = joined("", &directory);
            let commands = match arguments.is_empty() {
                true => shell::commands(&command),
                false => vec![Command { words: arguments, is_cut: false }],
            };
            self.read_commands(commands, start..start);
        }
        Ok(())
    }

    fn read_log(&mut self, text: &str) {
        let (mut whole, mut start, mut end) = (String::new(), 0, 0);
        for line in text.split_inclusive('\n') {
            end += line.len();
            let plain = anstream::adapter::strip_str(line).to_string();
            let plain = plain.trim_end();
            // MSBuild ends each line with its task's number, at its highest verbosity.
            let plain = plain.rsplit_once(" (TaskId:").map_or(plain, |(plain, _)| plain);
            let continued = plain.strip_suffix(['\\', '^', '`']);
            let continued = continued.filter(|it| it.ends_with([' ', '\t']) && end < text.len());
            whole += continued.unwrap_or(plain);
            if continued.is_none() {
                self.read_line(std::mem::take(&mut whole).trim_start(), start..end);
                start = end;
            }
        }
    }

    fn read_line(&mut self, line: &str, span: Span) {
        let first = line.trim_start_matches('@').split_whitespace().next().unwrap_or_default();
        if ["#", "//", "::"].contains(&first) || first.eq_ignore_ascii_case("rem") {
            return;
        }
        if let Some((_, quoted)) = line.split_once(": Entering directory ") {
            self.earlier.push(self.folder.clone());
            return self.enter(quoted.trim_matches(['\'', '`', '"', '‘', '’']));
        }
        if line.contains(": Leaving directory ") {
            return self.leave();
        }
        prompt(line).into_iter().for_each(|folder| self.enter(folder));
        let commands = shell::commands(line).into_iter().flat_map(|it| match &it.words[..] {
            [.., shell, c, script] if c == "-c" && shell.ends_with("sh") => shell::commands(script),
            _ => vec![it],
        });
        self.read_commands(commands.collect(), span);
    }

    /// A `cd` holds for later lines only if it stands alone, as make and ninja give each line a shell.
    fn read_commands(&mut self, commands: Vec<Command>, span: Span) {
        let (before, depth) = (self.folder.clone(), self.earlier.len());
        let mut ends_with_move = false;
        for Command { mut words, is_cut } in commands {
            let at = |verb: &str| {
                words.iter().position(|it| it.trim_start_matches('@').eq_ignore_ascii_case(verb))
            };
            // Prose that names a compiler, as in "Found dxc in /usr/bin", gives it no flag.
            let is_flag = |word: &String| word.starts_with(['-', '/', '@']);
            // An engine may build the compiler too, as in `c++ -I lib/glslc -o glslc`.
            let is_argument = |at: usize| {
                words[at.saturating_sub(1)..=at]
                    .iter()
                    .any(|it| it.starts_with('-') && !it.ends_with('-'))
            };
            let mut programs = words.iter().enumerate().filter(|&(at, _)| !is_argument(at));
            let call = programs.find_map(|(at, word)| Some((at, tool(word)?)));
            ends_with_move = false;
            if let Some((start, tool)) = call.filter(|(at, _)| words[at + 1..].iter().any(is_flag))
            {
                // `cmake -E chdir` names a folder before the program.
                let own = at("chdir").filter(|at| at + 1 < start).map_or("", |at| &words[at + 1]);
                let folder = joined(&self.folder, own);
                let command = Command { words: words.split_off(start + 1), is_cut };
                self.calls.push(Call { span: span.clone(), tool, folder, command });
            } else if let Some(verb) = at("cd").or(at("pushd")) {
                self.earlier.extend(at("pushd").map(|_| self.folder.clone()));
                let names = words.drain(verb + 1..).filter(|it| !it.eq_ignore_ascii_case("/d"));
                self.enter(&Vec::from_iter(names).join(" "));
                ends_with_move = true;
            } else if at("popd").is_some() {
                self.leave();
                ends_with_move = true;
            }
        }
        if !ends_with_move {
            self.folder = before;
            self.earlier.truncate(depth);
        }
    }

    fn enter(&mut self, folder: &str) {
        self.folder = joined(&self.folder, folder);
        if self.folder.len() > MAX_FOLDER_LENGTH {
            self.folder.clear();
        }
    }

    fn leave(&mut self) {
        self.folder = self.earlier.pop().unwrap_or_default();
    }
}
