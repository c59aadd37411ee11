//! `bake export`: each output and its reflection as files.

mod written;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use bake_cache::write::{EntryPoint, Hash, State, Store, named_choices};
use bake_interface::{Reflection, Target};
use rayon::prelude::*;

pub use self::written::FILE as LIST;
use self::written::Written;
use crate::{Reporter, Round, Session, Status};

/// What some file system gives a meaning to, or forbids in a name.
const RESERVED: [char; 10] = ['/', '\\', ':', '*', '?', '"', '<', '>', '|', '%'];

pub fn export(session: &Session, round: &Round, folder: &Path, reporter: &Reporter) -> Status {
    let store = session.store.as_ref().expect("a round leaves its store open");
    if let Err(error) = fs::create_dir_all(folder) {
        reporter.error(format!("cannot make the folder {}: {error}", folder.display()));
        return Status::Failed;
    }
    let (mut files, mut errors) = (Vec::new(), Vec::new());
    let mut owners = HashMap::new();
    for entry in &round.entries {
        for (name, state) in outputs(entry) {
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
    // This comes first, since a name that changed only in case may mean the old file.
    let names = files.iter().filter(|(_, state)| state.blobs().is_some()).map(|(name, _)| name);
    let swept = Written::read(folder, session, round)
        .and_then(|list| list.replace(names.cloned().collect()));
    errors.extend(swept.err().map(|error| format!("cannot update {}: {error}", folder.display())));
    let written = files.par_iter().filter_map(|(name, state)| {
        let path = folder.join(name);
        let failed = write_output(store, &path, *state).err();
        failed.map(|error| format!("cannot write {}: {error}", path.display()))
    });
    errors.extend(session.threads.install(|| written.collect::<Vec<_>>()));
    let status = if errors.is_empty() { Status::Success } else { Status::Failed };
    errors.into_iter().for_each(|error| reporter.error(error));
    status
}

/// Each output's file name and state.
fn outputs(entry: &EntryPoint<Hash>) -> impl Iterator<Item = (String, State<Hash>)> {
    entry.targets.iter().flat_map(move |list| {
        let target: Target = list.target.parse().expect("this build wrote the name");
        list.variants
            .iter()
            .map(move |&(variant, state)| (file_name(entry, variant, target), state))
    })
}

/// A shader's name as a path that cannot lead out of the folder.
fn shader_path(name: &str) -> String {
    let parts = name.split('/').filter(|part| !part.is_empty()).map(|part| {
        // Windows drops a name's last dots and spaces, so `.. ` leads up too.
        let is_dots = part.chars().all(|letter| letter == '.' || letter == ' ');
        if is_dots { "_".repeat(part.len()) } else { escaped(part) }
    });
    parts.collect::<Vec<_>>().join("/")
}

/// `NAME.ENTRY[.AXIS=VALUE…].EXTENSION`
fn file_name(entry: &EntryPoint<Hash>, variant: u32, target: Target) -> String {
    let mut name = format!("{}.{}", shader_path(&entry.name), escaped(&entry.entry));
    for (axis, value) in named_choices(&entry.axes, variant) {
        name += &format!(".{}={}", escaped(axis), escaped(value));
    }
    format!("{name}.{}", target.extension())
}

/// Windows keeps some names for devices, whatever follows a dot, and drops a name's last dots and spaces.
fn suits_windows(path: &str) -> bool {
    path.split('/').all(|name| {
        let stem = name.split('.').next().unwrap_or(name).trim_end().to_ascii_lowercase();
        let is_port = matches!(
            stem.as_bytes(),
            [b'c', b'o', b'm', b'1'..=b'9'] | [b'l', b'p', b't', b'1'..=b'9']
        );
        !is_port && !["con", "prn", "aux", "nul"].contains(&&*stem) && !name.ends_with(['.', ' '])
    })
}

fn escaped(text: &str) -> String {
    let escape = |letter: char| match letter.is_ascii_control() || RESERVED.contains(&letter) {
        true => format!("%{:02X}", letter as u32),
        false => letter.into(),
    };
    text.chars().map(escape).collect()
}

fn write_output(store: &Store, path: &Path, state: State<Hash>) -> io::Result<()> {
    let State::Baked { code, reflection } = state else { return remove_output(path) };
    let library = library_of(path);
    let blob =
        |hash| store.blob(hash).ok_or_else(|| io::Error::other("the cache is damaged; bake again"));
    let reflection: Reflection = serde_json::from_slice(&blob(&reflection)?)?;
    let (path, other_form) = match library.as_deref() {
        Some(library) if reflection.metallib.is_some() => (library, Some(path)),
        library => (path, library),
    };
    other_form.filter(|old| is_ours(old)).map_or(Ok(()), remove)?;
    let json_path = path.with_added_extension("json");
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    write_if_changed(path, &blob(&code)?)?;
    write_if_changed(&json_path, (serde_json::to_string_pretty(&reflection)? + "\n").as_bytes())
}

/// An earlier export's file would pass for this source's code.
fn remove_output(path: &Path) -> io::Result<()> {
    let forms = library_of(path).into_iter().chain([path.into()]);
    forms.filter(|code| is_ours(code)).try_for_each(|code| remove(&code))
}

fn remove(code: &Path) -> io::Result<()> {
    let files = [code.to_owned(), code.with_added_extension("json")];
    files.into_iter().filter(|old| old.is_file()).try_for_each(fs::remove_file)
}

fn library_of(path: &Path) -> Option<PathBuf> {
    (path.extension()? == Target::Msl.extension()).then(|| path.with_extension("metallib"))
}

/// A user's own file, such as a library compiled from the text, has no reflection beside it.
fn is_ours(code: &Path) -> bool {
    code.with_added_extension("json").is_file()
}

/// An unchanged file keeps its time, so that build systems downstream stay idle.
fn write_if_changed(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if fs::read(path).is_ok_and(|old| old == bytes) { Ok(()) } else { fs::write(path, bytes) }
}

#[cfg(test)]
mod tests {
    #[test]
    fn devices_and_trailing_dots_do_not_suit_windows() {
        let names =
            ["aux.frag.main.spv", "s/COM1/a.spv", "s./a.spv", "auxiliary.spv", "s/com10.spv"];
        assert_eq!(names.map(super::suits_windows), [false, false, false, true, true]);
    }
}
