//! The list of what was exported into a folder, so that what has left a project can be removed.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io;
use std::path::{Component, Path, PathBuf};

use bake_cache::write::EXPORTERS;
use bake_interface::Target;
use relative_path::PathExt;

use super::replace;
use crate::files;

pub const FILE: &str = ".bake-export";

/// Each project's outputs, by its [`key`]. Projects may share a folder.
type Projects = BTreeMap<String, BTreeSet<String>>;

pub struct List {
    path: PathBuf,
    others: Projects,
    key: String,
    pub own: BTreeSet<String>,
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
    let projects: Projects = serde_json::from_slice(&bytes).unwrap_or_default();
    let is_output = |name: &String| {
        let path = Path::new(name);
        let has_extension = |it: &Target| path.extension() == Some(it.extension().as_ref());
        path.components().all(|part| matches!(part, Component::Normal(_)))
            && Target::ALL.iter().any(has_extension)
    };
    let mut sound = Projects::new();
    for (key, names) in projects {
        // The first form of the list had the way itself.
        let is_hash = key.len() == 32 && key.bytes().all(|byte| byte.is_ascii_hexdigit());
        let key = if is_hash { key } else { hashed(&key) };
        sound.entry(key).or_default().extend(names.into_iter().filter(is_output));
    }
    Ok(sound)
}

/// The files that the project of `config` has exported into `folder`.
pub fn files_in(folder: &Path, config: &Path) -> Vec<PathBuf> {
    let projects = read(folder).ok().filter(|projects| !projects.is_empty());
    let names = projects.and_then(|mut projects| projects.remove(&key(folder, config).ok()?));
    names.iter().flatten().flat_map(|name| names_of(name)).map(|name| folder.join(name)).collect()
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
        let (mut others, mut own) = (read(folder)?, BTreeSet::new());
        let moved = exporters(cache).into_iter().filter(|former| !former.exists());
        for config in moved.chain([config.into()]) {
            own.extend(others.remove(&key(folder, &config)?).unwrap_or_default());
        }
        Ok(Self { path: folder.join(FILE), others, key: key(folder, config)?, own })
    }

    pub fn all(&self) -> HashSet<String> {
        self.others.values().chain([&self.own]).flatten().cloned().collect()
    }

    /// Makes `written` and `kept` the project's outputs. Gives the remaining outputs of each other
    /// project that had any of `written`.
    pub fn take_over(&mut self, written: BTreeSet<String>, kept: Vec<String>) -> Vec<String> {
        let mut left = Vec::new();
        for names in self.others.values_mut().filter(|names| !names.is_disjoint(&written)) {
            names.retain(|name| !written.contains(name));
            left.extend(names.iter().cloned());
        }
        self.own = written.into_iter().chain(kept).collect();
        left
    }

    pub fn write(mut self, config: &Path, cache: &Path) -> io::Result<()> {
        self.others.insert(self.key, self.own);
        self.others.retain(|_, names| !names.is_empty());
        replace(&self.path, &serde_json::to_vec_pretty(&self.others)?)?;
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
