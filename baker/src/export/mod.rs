//! `bake export`: each output and its reflection as files.

mod folder;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::Path;

use bake_cache::write::{Hash, State};
use bake_interface::Target;
use rayon::iter::Either;
use rayon::prelude::*;

use self::folder::Folder;
use crate::outputs::Outputs;
use crate::outputs::export_list::{FILE as LIST, List};
use crate::pattern::{shader_path, stem, suits_windows};
use crate::report::{Message, Reporter, Status, first_few, unwritable};
use crate::session::{Options, Round, Session};

/// How many files a warning names.
const MOST_NAMED: usize = 10;

/// Gives the names of the files that are now the project's.
pub fn export(
    session: &Session,
    round: &Round,
    path: &Path,
    outputs: &Outputs,
    reporter: &Reporter,
) -> (Status, Vec<String>) {
    let mut errors = Vec::new();
    let names = open(session, path, outputs).map(|list| {
        let folder = Folder { path, store: session.store(), outputs, listed: list.all() };
        session.threads.install(|| update(&folder, list, (session, round), &mut errors, reporter))
    });
    let names = names.map_err(|error| errors.push(error)).unwrap_or_default();
    (errors.into_iter().fold(Status::Success, |_, error| reporter.fail(error)), names)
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
    (session, round): (&Session, &Round),
    errors: &mut Vec<String>,
    reporter: &Reporter,
) -> Vec<String> {
    let unwritable = |name: &str, error| unwritable(&folder.path.join(name), error);
    let (baked, failed): (Vec<_>, Vec<_>) =
        planned(round, errors).into_iter().partition(|(_, state)| state.blobs().is_some());
    let (files, refusals): (Vec<_>, Vec<_>) =
        baked.into_par_iter().partition_map(|(name, state)| match folder.check(&name, state) {
            Ok(file) => Either::Left((name, file)),
            Err(error) => Either::Right(unwritable(&name, error)),
        });
    errors.extend(refusals);
    let names = BTreeSet::from_iter(files.iter().map(|(name, _)| name.clone()));

    // Old files are removed before any is written, because a name that changed only in case may
    // mean the old file.
    let failed = HashSet::from_iter(failed.into_iter().map(|(name, _)| name));
    let Fates { kept, doubtful, gone } =
        fates(list.own.difference(&names), &failed, session, round);
    let mut unremoved = Vec::new();
    for name in gone.iter().chain(&failed) {
        if let Err(error) = folder.remove(name) {
            errors.push(format!("cannot remove {}: {error}", folder.path.join(name).display()));
        }
        let listed = list.own.get(name);
        unremoved.extend(listed.filter(|name| folder.path.join(name).is_file()).cloned());
    }
    let help = "bake removes no file that it reads, or that has lost its reflection; delete them if they are not wanted";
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

    let write = |(name, file): &(String, _)| Some(unwritable(name, folder.write(file).err()?));
    errors.par_extend(files.par_iter().filter_map(write));
    files.into_iter().flat_map(|(_, file)| file.names()).chain([LIST.into()]).collect()
}

/// Each output's file name and state.
fn planned(round: &Round, errors: &mut Vec<String>) -> Vec<(String, State<Hash>)> {
    let (mut files, mut owners) = (Vec::new(), HashMap::new());
    let lists = round.entries.iter().flat_map(|it| it.targets.iter().map(move |list| (it, list)));
    for (entry, list) in lists {
        let target: Target = list.target.parse().expect("this build wrote the name");
        for &(variant, state) in &list.variants {
            let name = format!("{}.{}", stem(entry, variant), target.extension());
            // Windows and macOS take names that differ only in case for one.
            match owners.insert(name.to_lowercase(), &entry.name) {
                None if cfg!(windows) && !suits_windows(&name) => errors.push(format!(
                    "Windows cannot have a file called {name}; give {} another `name`",
                    entry.name
                )),
                None => files.push((name, state)),
                Some(other) => errors.push(format!(
                    "outputs of {other} and {} would share the file {name}, letter case aside; \
                     rename one",
                    entry.name
                )),
            }
        }
    }
    files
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

fn fates<'a>(
    old: impl Iterator<Item = &'a String>,
    failed: &HashSet<String>,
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
    let mut old = old.filter(|name| !failed.contains(*name)).peekable();
    let mut fates = Fates::default();
    if old.peek().is_none() {
        return fates;
    }
    let variants = round.entries.iter().zip(&round.sound_variants);
    let sound: HashSet<_> =
        variants.flat_map(|(entry, all)| all.iter().map(|&it| stem(entry, it))).collect();
    let failed_stems: HashSet<_> =
        failed.iter().filter_map(|name| Some(name.rsplit_once('.')?.0)).collect();
    let unplanned: HashSet<_> = round.unplanned.iter().map(|name| shader_path(name)).collect();
    for name in old {
        let (stem, extension) = name.rsplit_once('.').unwrap_or_default();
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
