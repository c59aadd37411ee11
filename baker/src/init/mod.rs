//! `bake init`: a first `bake.toml`.
//!
//! A [`Draft`] comes from a folder's files, a build log or a ShaderMake config. It is then baked on
//! trial, to learn which versions and options its shaders need, and written out.

mod axes;
mod classify;
mod common;
mod conversion;
mod draft;
mod folder;
mod globs;
mod grouping;
mod holes;
mod includes;
pub mod log;
mod macros;
mod remedies;
pub mod shadermake;
mod starter;
mod trial;
mod tune;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use self::draft::{Draft, Key};
use self::log::Export;
use self::trial::Trial;
use self::tune::Failures;
use crate::outputs;
use crate::report::{Message, Reporter, Status, unwritable};
use crate::session::Session;

#[derive(clap::Args)]
pub struct Init {
    /// The project's folder [default: the working folder]
    pub folder: Option<PathBuf>,
    /// Search this folder for headers; repeatable
    #[arg(short = 'I', long, value_name = "DIR")]
    include: Vec<String>,
    /// With a log, give each output a shader of its own, in place of variants
    #[arg(long, requires = "from")]
    keep_names: bool,
    /// Convert this build log or compile_commands.json, or this ShaderMake config with ShaderMake's own options after it
    #[arg(long, value_names = ["FILE", "OPTION"], num_args = 1.., allow_hyphen_values = true)]
    from: Vec<String>,
}

type Refusal = Box<Message>;

impl Init {
    pub fn run(&self, session: &mut Session, reporter: &Reporter) -> Status {
        let path = session.options.config.clone();
        // They go into the file, so the trial must not get them a second time.
        let defines = std::mem::take(&mut session.options.defines);
        let drafted = match (path.symlink_metadata(), self.from.split_first()) {
            (Ok(_), _) => Err(Box::new(
                Message::error(format!("{} exists already", path.display()))
                    .with_help("run `bake` to use it, or move it away to start again"),
            )),
            // One new folder is a new project, but a missing parent folder is likely a typing mistake.
            _ if let Some(parent) = session.root.parent().filter(|it| !it.is_dir()) => {
                let parent = parent.strip_prefix(".").unwrap_or(parent).display();
                let help = "correct the path, or make that folder first";
                Err(Message::error(format!("there is no folder {parent}")).with_help(help).into())
            }
            (_, Some((file, after))) => {
                let words = [&self.as_options(&defines), after].concat();
                conversion::convert(file.as_ref(), &words, &session.root)
            }
            _ => session.threads.install(|| self.survey(&session.root, defines)),
        };
        match drafted.map(|draft| write(draft, &path, session, reporter)) {
            Ok(Ok(())) => Status::Success,
            Ok(Err(refusal)) => reporter.stop(Status::Failed, &refusal),
            Err(refusal) => reporter.stop(Status::BadConfig, &refusal),
        }
    }

    /// The flags before `--from` mean the same as after it.
    fn as_options(&self, defines: &[(String, String)]) -> Vec<String> {
        let defines = defines.iter().map(|(name, text)| match &**text {
            "1" => format!("-D{name}"),
            _ => format!("-D{name}={text}"),
        });
        let include = self.include.iter().map(|folder| format!("--include={folder}"));
        defines.chain(include).chain(self.keep_names.then(|| "--keep-names".into())).collect()
    }

    fn survey(&self, root: &Path, defines: Vec<(String, String)>) -> Result<Draft, Refusal> {
        let folders =
            Vec::from_iter(self.include.iter().map(|it| PathBuf::from(it.replace('\\', "/"))));
        if let Some(missing) = folders.iter().find(|folder| !folder.is_dir()) {
            let message = Message::error(format!("there is no folder {}", missing.display()));
            return Err(message.with_help("`-I` starts at the working folder").into());
        }
        let folders = folders.iter().map(|folder| conversion::in_project(root, folder));
        let mut draft = folder::survey(root, folders.collect())?;
        draft.keys.extend(axes::defines_key(&defines.into_iter().collect()));
        Ok(draft)
    }
}

fn write(
    mut draft: Draft,
    path: &Path,
    session: &mut Session,
    reporter: &Reporter,
) -> Result<(), Refusal> {
    let unwritable = |error| Message::error(unwritable(path, error));
    if !session.options.targets.is_empty() {
        let names = session.options.targets.iter().map(|target| target.name());
        draft.set(Key::new("targets", Vec::from_iter(names), ""));
    }
    if draft.shaders.is_empty() && draft.left_out.is_empty() {
        starter::write(&session.root, &mut draft)?;
        reporter.note("there are no shaders here yet, so shaders/ now holds a triangle's");
    }
    let Failures { errors: failing, lacking } = match draft.shaders.is_empty() {
        true => Failures::default(),
        false => Trial { session, reporter: reporter.quiet() }.tune(&mut draft)?,
    };
    let warnings = draft.left_out.iter().chain(&failing).chain(lacking.iter().map(|it| &it.1));
    warnings.for_each(|message| reporter.warn(message.clone()));
    if draft.shaders.is_empty() {
        let help = "list a shader yourself, with `[[shader]]`, `path` and `stage`";
        return Err(Message::error("no shader could be placed").with_help(help).into());
    }
    let text = draft.grouped_text(&grouping::group(&draft.shaders, &session.root));
    outputs::create(path, text.as_bytes()).map_err(unwritable)?;

    for Key { name, value, why, .. } in draft.keys.iter().filter(|key| !key.why.is_empty()) {
        reporter.note(format!("{name} = {value}: {why}"));
    }
    let shaders = draft.shaders.len();
    // A message with a location is about a line of the log, and not about a shader.
    let unplaced = draft.left_out.iter().filter(|it| it.location.is_none());
    let but = match failing.len() {
        0 => String::new(),
        count => format!(", of which {count} do not bake yet"),
    };
    let (lines, exports): (String, Vec<_>) = draft.exports.iter().map(advice).unzip();
    let text = format!("{}: {shaders} shader(s){but}; now run `bake`\n{lines}", path.display());
    let fields = json!({
        "type": "init", "path": path.display().to_string(), "shaders": shaders,
        "failing": Vec::from_iter(failing.iter().filter_map(|it| it.file.as_ref())),
        "unplaced": Vec::from_iter(unplaced.filter_map(|it| it.file.as_ref())),
        "missing_macro": lacking.map(|(name, _)| name), "exports": exports,
    });
    reporter.result(&text, fields);
    Ok(())
}

/// The commands that check a log's files and write them again, to be run in the project's folder.
fn advice(Export { folder, pattern, target, is_exact }: &Export) -> (String, Value) {
    let folder = folder.strip_suffix('/').unwrap_or(".");
    let only = target.map_or(String::new(), |target| format!(" --target {}", target.name()));
    let named = format!(" --pattern \"{pattern}\"");
    let paired = if *is_exact { &named } else { "" };
    let lines = format!(
        "  check the old files:  bake compare \"{folder}\"{only}{paired}\n  \
           write new ones:       bake export \"{folder}\"{only}{named} --no-json\n"
    );
    (lines, json!({ "folder": folder, "pattern": pattern, "target": target, "exact": is_exact }))
}
