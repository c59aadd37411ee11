//! From each command to the output that it made, with its files found here.

use bake_interface::{Language, Stage, Target};
use bake_translator::Entry;
use indexmap::{IndexMap, IndexSet};

use super::flags::{Remark, Request};
use super::lines::{Call, Tool};
use super::places::{Places, joined};
use super::{dxc, glsl, libraries, shell};
use crate::config::{Mistake, Span};
use crate::files;
use crate::init::Refusal;
use crate::init::axes::Defines;
use crate::init::conversion::not_carried_over;
use crate::init::draft::{Draft, Key};
use crate::report::{ConfigText, Message, first_few};

/// All of a command but its macros and its output's name.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Recipe {
    pub source: String,
    pub language: Language,
    /// `None` if the source marks its entry points, or its stage.
    pub entry: Option<Entry>,
    pub target: Target,
    pub include: Vec<String>,
    pub arguments: Vec<Vec<String>>,
    pub keys: Vec<Key>,
}

#[derive(Clone)]
pub struct Compile {
    pub recipe: Recipe,
    pub defines: Defines,
    /// The output's path from the project's folder, if the log tells it.
    pub file: Option<String>,
    /// Its value of the switch, if its family has one in place of axes.
    pub switch: Option<String>,
}

/// A flag that is a profile's key in bake: where it first stands, and how many commands have it.
type Vote = Option<(String, Span, usize)>;

struct Reader<'a> {
    places: Places<'a>,
    compiles: Vec<Compile>,
    /// The first remark on each subject, and how many there were.
    remarks: IndexMap<String, (Mistake, usize)>,
    missing: IndexMap<String, Span>,
    debug: Vote,
    unoptimised: Vote,
}

pub fn read(
    calls: Vec<Call>,
    text: &ConfigText,
    places: Places,
    draft: &mut Draft,
) -> Result<Vec<Compile>, Refusal> {
    let (compiles, remarks, missing) = Default::default();
    let mut reader = Reader { places, compiles, remarks, missing, debug: None, unoptimised: None };
    for call in calls {
        reader.read_call(&call).map_err(|message| {
            let help = "correct this line, or remove it from the log";
            text.message(Mistake::new(&call.span, message).with_help(help))
        })?;
    }
    for (vote, key) in [
        (reader.debug.take(), Key::new("profile.dev.debug", true, "")),
        (reader.unoptimised.take(), Key::new("profile.dev.optimize", false, "")),
    ] {
        match vote {
            Some((.., count)) if count * 2 > reader.compiles.len() => draft.set(key),
            Some((flag, span, _)) => {
                let help = "few commands have it, and a profile sets it for all shaders or none";
                reader.remark(
                    &span,
                    Remark { message: not_carried_over(&flag), subject: flag, help },
                );
            }
            None => {}
        }
    }
    if let Some((_, span)) = reader.missing.first() {
        let files = first_few(&Vec::from_iter(reader.missing.keys().map(String::as_str)), 3);
        let help =
            "put the log in the folder where the build ran, or run `bake init` above the sources";
        let mistake = Mistake::new(span, format!("cannot find {files}")).with_help(help);
        draft.left_out.push(text.message(mistake));
    }
    for (mistake, count) in reader.remarks.into_values() {
        let note = (count > 1).then(|| format!("the log has {} more like it", count - 1));
        draft.left_out.push(Message { note, ..text.message(mistake) });
    }
    Ok(reader.compiles)
}

impl Reader<'_> {
    fn remark(&mut self, span: &Span, Remark { subject, message, help }: Remark) {
        let first = || (Mistake::new(span, message).with_help(help), 0);
        self.remarks.entry(subject).or_insert_with(first).1 += 1;
    }

    fn read_call(&mut self, call: &Call) -> Result<(), String> {
        let Some(words) = self.with_response_files(call) else { return Ok(()) };
        let requests = match call.tool {
            Tool::Dxc => vec![dxc::read(&words)?],
            Tool::Glslc | Tool::Glslang => glsl::read(call.tool, &words)?,
            Tool::Other(name, help) => {
                let message = format!("the commands of {name} were passed over");
                self.remark(&call.span, Remark { subject: name.into(), message, help });
                Vec::new()
            }
        };
        for mut request in requests {
            request.remarks.drain(..).for_each(|remark| self.remark(&call.span, remark));
            match (request.target, request.sources.pop()) {
                (None, _) => {}
                _ if call.command.is_cut => return Err("a quote here is never closed".into()),
                (_, None) => return Err("this command names no source".into()),
                (Some(target), Some(source)) => self.add(call, request, target, &source),
            }
        }
        Ok(())
    }

    /// `None` if one is gone, since the command's flags are then unknown.
    fn with_response_files(&mut self, call: &Call) -> Option<Vec<String>> {
        let mut words = Vec::new();
        for word in &call.command.words {
            let Some(name) = word.strip_prefix('@') else {
                words.push(word.clone());
                continue;
            };
            let Some(bytes) = self.places.read(&joined(&call.folder, name)) else {
                let message = format!("cannot read `{word}`, so this command was passed over");
                let help = "keep the response files, as `ninja -d keeprsp` does";
                self.remark(&call.span, Remark { subject: "@".into(), message, help });
                return None;
            };
            words.extend(shell::words(&files::text(&bytes)));
        }
        Some(words)
    }

    fn add(&mut self, call: &Call, request: Request, target: Target, source: &str) {
        let logged = |path: &str| joined(&call.folder, path);
        let logged_source = logged(source);
        let Some((source, anchor)) = self.places.file(&logged_source) else {
            self.missing.entry(logged_source).or_insert_with(|| call.span.clone());
            return;
        };
        let mut include = IndexSet::new();
        for folder in &request.include {
            match self.places.folder(&logged(folder), &anchor) {
                Some(found) => _ = include.insert(found),
                None => {
                    let message = not_carried_over(&format!("-I {folder}"));
                    let help =
                        "there is no such folder here; if the build makes it, add it to `include`";
                    self.remark(&call.span, Remark { subject: "-I".into(), message, help });
                }
            }
        }
        for (vote, flag) in
            [(&mut self.debug, request.debug), (&mut self.unoptimised, request.unoptimised)]
        {
            flag.into_iter().for_each(|it| vote.get_or_insert((it, call.span.clone(), 0)).2 += 1);
        }
        let entry = match request.stage {
            Some(Stage::Library) if target == Target::Spirv => request.entry.and_then(|name| {
                libraries::marked_entry(&files::text(&self.places.read(&logged_source)?), &name)
            }),
            Some(stage @ Stage::Library) => Some(Entry { name: stage.name().into(), stage }),
            stage => {
                stage.map(|stage| Entry { name: request.entry.unwrap_or("main".into()), stage })
            }
        };
        let recipe = Recipe {
            source,
            language: request.language.unwrap_or_default(),
            entry,
            target,
            include: include.into_iter().collect(),
            arguments: request.arguments,
            keys: request.keys,
        };
        let file = request.output.map(|file| self.places.output(&logged(&file), &anchor));
        self.compiles.push(Compile { recipe, defines: request.defines, file, switch: None });
    }
}
