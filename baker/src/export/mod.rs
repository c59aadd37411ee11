//! `bake export`: each output and its reflection as files.

mod files;
mod folder;
mod shadermake;

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use bake_interface::Target;
use rayon::iter::Either;
use rayon::prelude::*;

use self::files::Planned;
use self::folder::{File, Folder};
use crate::outputs::Outputs;
use crate::outputs::export_list::{FILE as LIST, Files, List};
use crate::pattern::{Pattern, shader_path, stem};
use crate::report::{Message, Reporter, Status, first_few, unwritable};
use crate::session::{Options, Round, Session};

/// How many files a warning names.
const MOST_NAMED: usize = 10;

#[derive(clap::Args)]
pub struct Export {
    /// The folder to write into
    pub dir: PathBuf,
    /// What to call each file, from {name}, {entry}, {stage}, {target}, {variant} and {ext} [default: {name}.{entry}.{variant}.{ext}]
    #[arg(long)]
    pattern: Option<Pattern>,
    /// What a file holds
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Leave out the reflections
    #[arg(long)]
    no_json: bool,
    /// Keep a blob's macros in the order written, for ShaderMake's loaders from before April 2025
    #[arg(long, requires = "format")]
    unsorted_keys: bool,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    /// One output, with its reflection beside it
    #[default]
    Files,
    /// All variants of an entry point, for ShaderMake's loader
    Shadermake,
    /// The same, as an array in a C header
    ShadermakeHeader,
}

impl Export {
    /// Gives the names of the files that are now the project's.
    pub fn write(
        &self,
        session: &Session,
        round: &Round,
        outputs: &Outputs,
        reporter: &Reporter,
    ) -> (Status, Vec<String>) {
        let (path, mut errors) = (&self.dir, Vec::new());
        let names = open(session, path, outputs).map(|list| {
            let (store, listed, writes_reflections) = (session.store(), list.all(), !self.no_json);
            let folder = Folder { path, store, outputs, listed, writes_reflections };
            let planned = files::plan(self, round, &mut errors);
            let update =
                || update(&folder, list, &planned, (session, round), &mut errors, reporter);
            session.threads.install(update)
        });
        let names = names.map_err(|error| errors.push(error)).unwrap_or_default();
        (errors.into_iter().fold(Status::Success, |_, error| reporter.fail(error)), names)
    }
}

fn open(session: &Session, folder: &Path, outputs: &Outputs) -> Result<List, String> {
    fs::create_dir_all(folder)
        .map_err(|error| format!("cannot make the folder {}: {error}", folder.display()))?;
    let read = |()| List::read(folder, &session.config_path(), &session.cache);
    let list = outputs.check_free(&folder.join(LIST)).and_then(read);
    list.map_err(|error| format!("cannot use {}: {error}", folder.join(LIST).display()))
}

fn update(
    folder: &Folder,
    mut list: List,
    planned: &[Planned],
    (session, round): (&Session, &Round),
    errors: &mut Vec<String>,
    reporter: &Reporter,
) -> Vec<String> {
    let unwritable = |name: &str, error| unwritable(&folder.path.join(name), error);
    let baked = planned.par_iter().filter_map(|it| Some((it, it.content.as_ref()?)));
    let (files, refusals): (Vec<_>, Vec<_>) =
        baked.partition_map(|(planned, content)| match folder.check(planned, content) {
            Ok(file) => Either::Left(file),
            Err(error) => Either::Right(unwritable(&planned.name, error)),
        });
    errors.extend(refusals);
    let names = Files::from_iter(files.iter().map(|it| (it.listed_as.clone(), it.mark.clone())));

    // Old files are removed before any is written, because a name that changed only in case may
    // mean the old file.
    let failed = Vec::from_iter(planned.iter().filter(|it| it.content.is_none()));
    let old = list.own.iter().filter(|(name, _)| !names.contains_key(*name));
    let old = old.map(|(name, mark)| (name, mark.as_ref().map_or(name, |mark| &mark.output)));
    let Fates { kept, doubtful, gone } = fates(old, &failed, session, round);
    let mut unremoved = Vec::new();
    for name in gone.iter().chain(failed.iter().map(|it| &it.name)) {
        if let Err(error) = folder.remove(name) {
            errors.push(format!("cannot remove {}: {error}", folder.path.join(name).display()));
        }
        let listed = list.own.contains_key(name).then_some(name);
        unremoved.extend(listed.filter(|name| folder.path.join(name).is_file()).cloned());
    }
    let help = "bake removes no file that it reads, that has lost its reflection, or that was edited; delete them if they are not wanted";
    warn_of(&unremoved, folder, "are of no shader that baked", help, reporter);
    let help = "the next export with a sound bake.toml removes those that are not wanted";
    warn_of(&doubtful, folder, "may be stale", help, reporter);
    let left = list.take_over(names, [kept, doubtful, unremoved].concat());
    let help = "delete them if that project is this one under its old name, or else give each its own folder";
    let fault = "stay from another project, which exported some of the same names";
    warn_of(&left, folder, fault, help, reporter);
    if let Err(error) = list.write(&session.config_path(), &session.cache) {
        errors.push(unwritable(LIST, error));
        return Vec::new();
    }

    let write = |file: &File| Some(unwritable(&file.listed_as, folder.write(file).err()?));
    errors.par_extend(files.par_iter().filter_map(write));
    files.iter().flat_map(File::names).chain([LIST.into()]).collect()
}

/// What becomes of an earlier export's files that this one does not write.
#[derive(Default)]
struct Fates {
    /// Files of a source without errors, for a target that this export leaves out.
    kept: Vec<String>,
    /// Files whose shaders a mistake in `bake.toml` may hide.
    doubtful: Vec<String>,
    gone: Vec<String>,
}

/// `old` gives each file's name, and what it is called without a pattern.
fn fates<'a>(
    old: impl Iterator<Item = (&'a String, &'a String)>,
    failed: &[&Planned],
    session: &Session,
    round: &Round,
) -> Fates {
    let lists = round.entries.iter().flat_map(|entry| &entry.targets);
    let baked: HashSet<&str> = lists.map(|list| &*list.target).collect();
    let is_other = |target: &Target| match &session.options {
        Options { targets, .. } if !targets.is_empty() => !targets.contains(target),
        Options { system, .. } => system.is_some() && !baked.contains(target.name()),
    };
    let others =
        Vec::from_iter(Target::ALL.iter().filter(|it| is_other(it)).map(|it| it.extension()));
    let failed_names = HashSet::<_>::from_iter(failed.iter().map(|it| &it.name));
    let mut old = old.filter(|(name, _)| !failed_names.contains(name)).peekable();
    let mut fates = Fates::default();
    if old.peek().is_none() {
        return fates;
    }
    let variants = round.entries.iter().zip(&round.sound_variants);
    let sound: HashSet<_> =
        variants.flat_map(|(entry, all)| all.iter().map(|&it| stem(entry, it))).collect();
    let failed_stems: HashSet<_> =
        failed.iter().filter_map(|it| Some(it.output.rsplit_once('.')?.0)).collect();
    let unplanned: HashSet<_> = round.unplanned.iter().map(|name| shader_path(name)).collect();
    for (name, output) in old {
        let (stem, extension) = output.rsplit_once('.').unwrap_or_default();
        let has_failed = || {
            failed_stems.contains(stem)
                || stem.match_indices('.').any(|(dot, _)| unplanned.contains(&stem[..dot]))
        };
        match sound.contains(stem) {
            true if others.contains(&extension) => &mut fates.kept,
            false if round.status == Status::BadConfig && !has_failed() => &mut fates.doubtful,
            _ => &mut fates.gone,
        }
        .push(name.clone());
    }
    fates
}

fn warn_of(names: &[String], folder: &Folder, fault: &str, help: &str, reporter: &Reporter) {
    let names = Vec::from_iter(names.iter().filter(|name| folder.holds(name)).map(String::as_str));
    if names.is_empty() {
        return;
    }
    let list = first_few(&names, MOST_NAMED);
    let message = format!("these files in {} {fault}: {list}", folder.path.display());
    reporter.warn(Message::error(message).with_help(help));
}
