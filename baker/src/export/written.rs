//! The list of what was exported into a folder, so that what has left a project can be removed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path};
use std::{fs, io};

use bake_interface::Target;
use relative_path::PathExt;

use crate::{Options, Round, Session, Status, files};

pub const FILE: &str = ".bake-export";

pub struct Written<'a> {
    folder: &'a Path,
    /// Each project's outputs, by the way from the folder to its file. Projects may share a folder.
    projects: BTreeMap<String, BTreeSet<String>>,
    project: String,
    /// The targets that this export does not speak for.
    others: Vec<Target>,
}

impl<'a> Written<'a> {
    pub fn read(folder: &'a Path, session: &Session, round: &Round) -> io::Result<Self> {
        let config = session.root.join(session.config_file());
        let way = config.relative_to(dunce::canonicalize(folder)?);
        let baked = round.entries.iter().flat_map(|entry| &entry.targets);
        let is_other = |target: &Target| match &session.options {
            // A mistake in `bake.toml` may hide shaders that are still wanted.
            _ if round.status == Status::BadConfig => true,
            Options { targets, .. } if !targets.is_empty() => !targets.contains(target),
            Options { system, .. } => {
                system.is_some() && baked.clone().all(|list| list.target != target.name())
            }
        };
        // A damaged list loses only the knowledge of old files.
        let list = files::read(&folder.join(FILE))?.unwrap_or_default();
        Ok(Self {
            folder,
            projects: serde_json::from_slice(&list).unwrap_or_default(),
            project: way.map_or_else(|_| config.display().to_string(), |way| way.into_string()),
            others: Target::ALL.iter().copied().filter(is_other).collect(),
        })
    }

    /// Removes the outputs that are not among `names`, and the folders that this leaves empty.
    pub fn replace(mut self, mut names: BTreeSet<String>) -> io::Result<()> {
        for old in self.projects.remove(&self.project).unwrap_or_default() {
            let path = Path::new(&old);
            let is_for =
                |target: &Target| path.extension().is_some_and(|it| it == target.extension());
            let is_inside = path.components().all(|part| matches!(part, Component::Normal(_)));
            let is_wanted = self.projects.values().chain([&names]).any(|list| list.contains(&old));
            if self.others.iter().any(is_for) {
                names.insert(old);
            } else if !is_wanted && is_inside && Target::ALL.iter().any(is_for) {
                super::remove_output(&self.folder.join(path))?;
                let inner = path.ancestors().skip(1).filter(|it| *it != Path::new(""));
                let _ = { inner }.try_for_each(|inner| fs::remove_dir(self.folder.join(inner)));
            }
        }
        self.projects.insert(self.project, names);
        files::replace(&self.folder.join(FILE), &serde_json::to_vec_pretty(&self.projects)?)
    }
}
