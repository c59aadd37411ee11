//! The list of what was exported into a folder, so that what has left a project can be removed.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Component, Path, PathBuf};

use bake_cache::write::EXPORTERS;
use bake_interface::Target;
use relative_path::PathExt;
use serde::{Deserialize, Serialize};

use super::replace;
use crate::files;

pub const FILE: &str = ".bake-export";

/// Each project's files, by its [`key`]. Projects may share a folder.
type Projects = BTreeMap<String, Files>;

pub type Files = BTreeMap<String, Option<Mark>>;

/// What a file would otherwise show by its name, and by the reflection beside it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Mark {
    /// What it is called without a pattern.
    pub output: String,
    pub blake3: String,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Item {
    Plain(String),
    Marked { file: String, mark: Mark },
}

pub struct List {
    path: PathBuf,
    others: Projects,
    key: String,
    pub own: Files,
}

/// The list ships with the folder, so it holds only a hash of the way from there to the project's file.
fn key(folder: &Path, config: &Path) -> io::Result<String> {
    let way = config.relative_to(files::resolve(folder)?);
    Ok(hashed(&way.map_or_else(|_| config.display().to_string(), |way| way.into_string())))
}

fn hashed(way: &str) -> String {
    blake3::hash(way.as_bytes()).to_hex()[..32].into()
}

fn read(folder: &Path) -> io::Result<Projects> {
    let bytes = files::read(&folder.join(FILE))?.unwrap_or_default();
    // A damaged list loses only the knowledge of old files.
    let projects: BTreeMap<String, Vec<Item>> = serde_json::from_slice(&bytes).unwrap_or_default();
    let is_output = |(name, mark): &(String, Option<Mark>)| {
        let path = Path::new(name);
        let has_extension = |it: &Target| path.extension() == Some(it.extension().as_ref());
        path.components().all(|part| matches!(part, Component::Normal(_)))
            && (mark.is_some() || Target::ALL.iter().any(has_extension))
    };
    let file = |item| match item {
        Item::Plain(file) => (file, None),
        Item::Marked { file, mark } => (file, Some(mark)),
    };
    let mut sound = Projects::new();
    for (key, names) in projects {
        // The first form of the list had the way itself.
        let is_hash = key.len() == 32 && key.bytes().all(|byte| byte.is_ascii_hexdigit());
        let key = if is_hash { key } else { hashed(&key) };
        sound.entry(key).or_default().extend(names.into_iter().map(file).filter(is_output));
    }
    Ok(sound)
}

/// The files that the project of `config` has exported into `folder`.
pub fn files_in(folder: &Path, config: &Path) -> Vec<PathBuf> {
    let projects = read(folder).ok().filter(|projects| !projects.is_empty());
    let names = projects.and_then(|mut projects| projects.remove(&key(folder, config).ok()?));
    let names = names.iter().flatten().flat_map(|(name, _)| names_of(name));
    names.map(|name| folder.join(name)).collect()
}

pub fn json_of(name: &str) -> String {
    format!("{name}.json")
}

pub fn library_of(name: &str) -> Option<String> {
    name.ends_with(Target::Msl.extension()).then(|| format!("{name}lib"))
}

/// Each name that a listed output's files may have.
pub fn names_of(name: &str) -> impl Iterator<Item = String> {
    library_of(name).into_iter().chain([name.into()]).flat_map(|code| [json_of(&code), code])
}

/// The project files that have exported from this cache. A project that is moved takes it along.
fn exporters(cache: &Path) -> BTreeSet<PathBuf> {
    let bytes = files::read(&cache.join(EXPORTERS)).ok().flatten();
    serde_json::from_slice(&bytes.unwrap_or_default()).unwrap_or_default()
}

impl List {
    pub fn read(folder: &Path, config: &Path, cache: &Path) -> io::Result<Self> {
        let (mut others, mut own) = (read(folder)?, Files::new());
        let moved = exporters(cache).into_iter().filter(|former| !former.exists());
        for config in moved.chain([config.into()]) {
            own.extend(others.remove(&key(folder, &config)?).unwrap_or_default());
        }
        Ok(Self { path: folder.join(FILE), others, key: key(folder, config)?, own })
    }

    pub fn all(&self) -> Files {
        self.others.values().chain([&self.own]).flat_map(Files::clone).collect()
    }

    /// Makes `written` and `kept` the project's outputs. Gives the remaining outputs of each other
    /// project that had any of `written`.
    pub fn take_over(&mut self, written: Files, kept: Vec<String>) -> Vec<String> {
        let mut left = Vec::new();
        for files in self.others.values_mut() {
            let before = files.len();
            files.retain(|name, _| !written.contains_key(name));
            left.extend(files.keys().filter(|_| files.len() < before).cloned());
        }
        let kept = Files::from_iter(kept.iter().filter_map(|name| self.own.remove_entry(name)));
        self.own = kept.into_iter().chain(written).collect();
        left
    }

    pub fn write(mut self, config: &Path, cache: &Path) -> io::Result<()> {
        self.others.insert(self.key, self.own);
        self.others.retain(|_, files| !files.is_empty());
        let item = |(file, mark)| match mark {
            None => Item::Plain(file),
            Some(mark) => Item::Marked { file, mark },
        };
        let listed = |(key, files): (_, Files)| (key, Vec::from_iter(files.into_iter().map(item)));
        let projects = BTreeMap::from_iter(self.others.into_iter().map(listed));
        replace(&self.path, &serde_json::to_vec_pretty(&projects)?)?;
        let mut exporters = exporters(cache);
        // A failure is ignored: this file matters only after the project moves, and the export warns then.
        if exporters.insert(config.into())
            && let Ok(json) = serde_json::to_vec(&exporters)
        {
            let _ = replace(&cache.join(EXPORTERS), &json);
        }
        Ok(())
    }
}
