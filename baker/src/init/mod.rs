//! `bake init`: a first `bake.toml`.
//!
//! A [`Draft`] comes from a folder's files or from a ShaderMake config. It is then baked on trial,
//! to learn which versions and options its shaders need, and written out.

mod classify;
mod draft;
mod folder;
mod globs;
mod includes;
pub mod shadermake;
mod starter;
mod tune;

use std::path::{Path, PathBuf};

use serde_json::json;

use self::draft::{Draft, Key};
use crate::outputs;
use crate::report::{Message, Reporter, Status, unwritable};
use crate::session::Session;

#[derive(clap::Args)]
pub struct Init {
    /// The project's folder [default: the working folder]
    pub folder: Option<PathBuf>,
    /// Convert this ShaderMake config, with ShaderMake's own options after it
    #[arg(long, value_names = ["FILE", "OPTION"], num_args = 1.., allow_hyphen_values = true)]
    from: Vec<String>,
}

type Refusal = Box<Message>;

impl Init {
    pub fn run(&self, session: &mut Session, reporter: &Reporter) -> Status {
        let path = session.options.config.clone();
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
            (_, Some((file, options))) => {
                shadermake::convert(file.as_ref(), options, &session.root)
            }
            _ => session.threads.install(|| folder::survey(&session.root)),
        };
        match drafted.map(|draft| write(draft, &path, session, reporter)) {
            Ok(Ok(())) => Status::Success,
            Ok(Err(refusal)) => reporter.stop(Status::Failed, &refusal),
            Err(refusal) => reporter.stop(Status::BadConfig, &refusal),
        }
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
        starter::write(&session.root, &mut draft).map_err(unwritable)?;
        reporter.note("there are no shaders here yet, so shaders/ now holds a triangle's");
    }
    let mut failing = Vec::new();
    if !draft.shaders.is_empty() {
        failing = tune::run(&mut draft, session, reporter)?;
    }
    draft.left_out.iter().chain(&failing).for_each(|message| reporter.warn(message.clone()));
    if draft.shaders.is_empty() {
        let help = "list a shader yourself, with `[[shader]]`, `path` and `stage`";
        return Err(Message::error("no shader could be placed").with_help(help).into());
    }
    let text = draft.text(&globs::group(&draft.shaders, &session.root));
    outputs::create(path, text.as_bytes()).map_err(unwritable)?;

    for Key { name, value, why } in draft.keys.iter().filter(|key| !key.why.is_empty()) {
        reporter.note(format!("{name} = {value}: {why}"));
    }
    let files =
        |messages: &[Message]| Vec::from_iter(messages.iter().filter_map(|it| it.file.clone()));
    let (shaders, unplaced) = (draft.shaders.len(), files(&draft.left_out));
    let but = match failing.len() {
        0 => String::new(),
        count => format!(", of which {count} do not bake yet"),
    };
    let text = format!("{}: {shaders} shader(s){but}; now run `bake`\n", path.display());
    let fields = json!({
        "type": "init", "path": path.display().to_string(), "shaders": shaders,
        "failing": files(&failing), "unplaced": unplaced,
    });
    reporter.result(&text, fields);
    Ok(())
}
