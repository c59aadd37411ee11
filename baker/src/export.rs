//! `bake export`: each output and its reflection as files.

use std::collections::HashMap;
use std::path::Path;
use std::{fs, io};

use bake_cache::write::{EntryPoint, Hash, State, Store, named_choices};
use bake_interface::{Reflection, Target};
use rayon::prelude::*;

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
        for list in &entry.targets {
            let target: Target = list.target.parse().expect("this build wrote the name");
            for &(variant, state) in &list.variants {
                let name = file_name(entry, variant, target);
                // Windows and macOS take names that differ only in case for one.
                match owners.insert(name.to_lowercase(), &entry.name) {
                    None => files.push((name, state)),
                    Some(other) => errors.push(format!(
                        "outputs of {other} and {} would share the file {name}, letter case aside; \
                         rename one",
                        entry.name
                    )),
                }
            }
        }
    }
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

/// `NAME.ENTRY[.AXIS=VALUE…].EXTENSION`, which cannot lead out of the folder.
fn file_name(entry: &EntryPoint<Hash>, variant: u32, target: Target) -> String {
    let parts = entry.name.split('/').filter(|part| !part.is_empty()).map(|part| {
        // Windows drops a name's last dots and spaces, so `.. ` leads up too.
        let is_dots = part.chars().all(|letter| letter == '.' || letter == ' ');
        if is_dots { "_".repeat(part.len()) } else { escaped(part) }
    });
    let mut name = format!("{}.{}", parts.collect::<Vec<_>>().join("/"), escaped(&entry.entry));
    for (axis, value) in named_choices(&entry.axes, variant) {
        name += &format!(".{}={}", escaped(axis), escaped(value));
    }
    format!("{name}.{}", target.extension())
}

fn escaped(text: &str) -> String {
    let escape = |letter: char| match letter.is_ascii_control() || RESERVED.contains(&letter) {
        true => format!("%{:02X}", letter as u32),
        false => letter.into(),
    };
    text.chars().map(escape).collect()
}

fn write_output(store: &Store, path: &Path, state: State<Hash>) -> io::Result<()> {
    let json_path = path.with_added_extension("json");
    let State::Baked { code, reflection } = state else {
        // An earlier export's file would pass for this source's code.
        return [path, &json_path]
            .into_iter()
            .filter(|old| old.is_file())
            .try_for_each(fs::remove_file);
    };
    let blob =
        |hash| store.blob(hash).ok_or_else(|| io::Error::other("the cache is damaged; bake again"));
    let reflection: Reflection = serde_json::from_slice(&blob(&reflection)?)?;
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    write_if_changed(path, &blob(&code)?)?;
    write_if_changed(&json_path, (serde_json::to_string_pretty(&reflection)? + "\n").as_bytes())
}

/// An unchanged file keeps its time, so that build systems downstream stay idle.
fn write_if_changed(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if fs::read(path).is_ok_and(|old| old == bytes) { Ok(()) } else { fs::write(path, bytes) }
}
