//! From each command to the output that it made, with its files found here.

use bake_interface::{Language, Stage, Target};
use bake_translator::Entry;
use indexmap::{IndexMap, IndexSet};

use super::doubts::Doubts;
use super::flags::{Remark, Request};
use super::lines::Call;
use super::places::{Places, joined};
use super::words::Tool;
use super::{dxc, glsl, libraries, shell};
use crate::config::{Mistake, Span};
use crate::files;
use crate::init::Refusal;
use crate::init::axes::Defines;
use crate::init::conversion::not_carried_over;
use crate::init::draft::{Draft, Key};
use crate::report::{ConfigText, Message, first_few};

/// Response files may name each other in a circle.
const MAX_RESPONSE_FILES: usize = 64;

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
    doubts: Doubts,
    debug: Vote,
    unoptimised: Vote,
}

pub fn read(
    calls: Vec<Call>,
    text: &ConfigText,
    places: Places,
    draft: &mut Draft,
) -> Result<Vec<Compile>, Refusal> {
    let (compiles, remarks, missing, doubts) = Default::default();
    let mut reader =
        Reader { places, compiles, remarks, missing, doubts, debug: None, unoptimised: None };
    let mut idle = Vec::new();
    for mut call in calls {
        let is_told = reader.read_call(&mut call).map_err(|message| {
            let help = "correct this line, or remove it from the log";
            text.message(Mistake::new(&call.span, message).with_help(help))
        })?;
        idle.extend((!is_told).then_some(call));
    }
    reader.doubts.check_idle(&idle, &reader.compiles);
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
        let help = "put the log in the folder where the build ran, or run `bake init` above the sources; `make -j` needs `-O`";
        let mistake = Mistake::new(span, format!("cannot find {files}")).with_help(help);
        draft.left_out.push(text.message(mistake));
    }
    draft.left_out.extend(reader.doubts.messages(text));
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

    /// Gives whether the command led to a shader or to a warning.
    fn read_call(&mut self, call: &mut Call) -> Result<bool, String> {
        let Some(tool) = call.tool else { return Ok(false) };
        if let Some(word) = &call.variable {
            let message = format!("`{word}` is not expanded, so this command was passed over");
            let help = "log the commands as they run, with `sh -x` or `echo on`";
            self.doubts.add(&call.span, message, help);
            return Ok(true);
        }
        let Some(words) = self.with_response_files(call) else { return Ok(true) };
        let requests = match tool {
            Tool::Dxc => vec![dxc::read(&words)?],
            Tool::Glslc | Tool::Glslang => glsl::read(tool, &words)?,
            Tool::Other(name, help) => {
                let message = format!("the commands of {name} were passed over");
                self.remark(&call.span, Remark { subject: name.into(), message, help });
                return Ok(true);
            }
        };
        let is_told = requests.iter().any(|it| it.target.is_some() || !it.remarks.is_empty());
        for mut request in requests {
            request.remarks.drain(..).for_each(|remark| self.remark(&call.span, remark));
            match (request.target, request.sources.pop()) {
                (None, _) => {}
                _ if call.is_cut => return Err("a quote here is never closed".into()),
                (_, None) => return Err("this command names no source".into()),
                (Some(target), Some(source)) => self.add(call, request, target, &source),
            }
        }
        call.words = words;
        Ok(is_told)
    }

    /// `None` if one is gone, since the command's flags are then unknown.
    fn with_response_files(&mut self, call: &Call) -> Option<Vec<String>> {
        let mut unread = Vec::from_iter(call.words.iter().rev().cloned());
        let (mut words, mut count) = (Vec::new(), 0);
        while let Some(word) = unread.pop() {
            let Some(name) = word.strip_prefix('@') else {
                words.push(word);
                continue;
            };
            count += 1;
            if count > MAX_RESPONSE_FILES {
                let message = format!(
                    "this command reads over {MAX_RESPONSE_FILES} response files, so it was passed over"
                );
                self.doubts.add(&call.span, message, "see whether one of them names itself");
                return None;
            }
            let Some(bytes) = self.places.read(&call.folder, name) else {
                let message = format!("cannot read `{word}`, so this command was passed over");
                let help = "keep the response files, as `ninja -d keeprsp` does";
                self.doubts.add(&call.span, message, help);
                return None;
            };
            unread.extend(shell::words(&files::text(&bytes)).into_iter().rev());
        }
        Some(words)
    }

    fn add(&mut self, call: &Call, request: Request, target: Target, written: &str) {
        let logged = |path: &str| joined(&call.folder, path);
        let Some(found) = self.places.file(&call.folder, written) else {
            self.missing.entry(logged(written)).or_insert_with(|| call.span.clone());
            return;
        };
        self.doubts.check_source(call, written, &found, &self.places);
        let (source, anchor) = found;
        let mut include = IndexSet::new();
        for folder in &request.include {
            match self.places.folder(&call.folder, folder, &anchor) {
                Some((found, is_doubtful)) => {
                    if is_doubtful {
                        let message = format!("took {found} for `-I {folder}`, by its end alone");
                        let help = "if that is another folder, correct `include`";
                        self.remark(&call.span, Remark { subject: message.clone(), message, help });
                    }
                    include.insert(found);
                }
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
                libraries::marked_entry(
                    &files::text(&self.places.read(&call.folder, written)?),
                    &name,
                )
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
        let compile = Compile { recipe, defines: request.defines, file, switch: None };
        self.doubts.check_output(&call.span, &compile, &self.compiles);
        self.compiles.push(compile);
    }
}
