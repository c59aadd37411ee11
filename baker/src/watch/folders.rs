//! The folders that the system watches for us.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use notify::{
    Config, ErrorKind, EventHandler, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher,
};

/// Folders are watched one by one, since a project's root may hold a whole engine's build.
pub struct Folders {
    root: PathBuf,
    watcher: RecommendedWatcher,
    watched: BTreeSet<PathBuf>,
}

impl Folders {
    pub fn new(root: PathBuf, handler: impl EventHandler) -> notify::Result<Self> {
        let watcher = RecommendedWatcher::new(
            handler,
            Config::default().with_event_kinds(EventKindMask::CORE),
        )?;
        Ok(Self { root, watcher, watched: BTreeSet::new() })
    }

    /// Watches each folder, or where it would appear. Says whether any watch is new.
    pub fn cover(&mut self, wanted: Vec<PathBuf>) -> notify::Result<bool> {
        let mut folders = BTreeSet::new();
        for folder in BTreeSet::from_iter(wanted) {
            // Those between it and the root may be renamed, and take it along.
            let mut existing = folder.ancestors().filter(|folder| folder.is_dir());
            let nearest = existing.next();
            let above = existing.filter(|folder| folder.starts_with(&self.root));
            folders.extend(
                nearest.into_iter().chain(above).filter_map(|path| dunce::canonicalize(path).ok()),
            );
        }
        let mut is_any_new = false;
        for folder in folders {
            if self.watched.contains(&folder) {
                continue;
            }
            match self.watcher.watch(&folder, RecursiveMode::NonRecursive) {
                Ok(()) => drop(self.watched.insert(folder)),
                Err(error) if matches!(error.kind, ErrorKind::PathNotFound) || !folder.is_dir() => {
                }
                Err(error) => return Err(error),
            }
            is_any_new = true;
        }
        Ok(is_any_new)
    }

    /// Drops the watches at and below `path`, which may now be on other folders than they name.
    pub fn forget(&mut self, path: &Path) {
        for folder in self.watched.extract_if(.., |folder| folder.starts_with(path)) {
            // It fails if the folder is gone, and its watch with it.
            let _ = self.watcher.unwatch(&folder);
        }
    }
}
