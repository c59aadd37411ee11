//! The folders that the system watches for us.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use notify::{
    Config, ErrorKind, EventHandler, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher,
};

/// More links in a row than any system follows.
const MOST_LINKS: usize = 64;

/// Folders are watched one by one, since a project's root may hold a whole engine's build.
pub struct Folders {
    root: PathBuf,
    watcher: RecommendedWatcher,
    watched: BTreeSet<PathBuf>,
}

impl Folders {
    pub fn new(root: PathBuf, handler: impl EventHandler) -> notify::Result<Self> {
        // A write through a mapping shows only when the file is closed.
        let kinds = EventKindMask::CORE | EventKindMask::ACCESS_CLOSE;
        let watcher = RecommendedWatcher::new(handler, Config::default().with_event_kinds(kinds))?;
        Ok(Self { root, watcher, watched: BTreeSet::new() })
    }

    /// Watches each folder, or where it would appear. Says whether any watch is new.
    pub fn cover(&mut self, wanted: Vec<PathBuf>) -> notify::Result<bool> {
        let mut folders = BTreeSet::new();
        let mut links = Vec::new();
        let wanted = BTreeSet::from_iter(wanted).into_iter();
        let wanted = Vec::from_iter(wanted.map(|folder| follow_links(folder, &mut links)));
        for folder in wanted.into_iter().chain(links) {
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
                Err(error) if is_forbidden(&error) => continue,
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

/// Where `path` leads, whether or not anything is there. Each link on the way may be turned
/// elsewhere, so its folder is added to `folders`.
pub fn follow_links(mut path: PathBuf, folders: &mut Vec<PathBuf>) -> PathBuf {
    for _ in 0..MOST_LINKS {
        let first = path.ancestors().filter_map(|part| Some((part, part.read_link().ok()?))).last();
        let Some((link, target)) = first else { break };
        let (Some(folder), Ok(rest)) = (link.parent(), path.strip_prefix(link)) else { break };
        folders.push(folder.into());
        path = folder.join(target).join(rest).components().collect();
    }
    path
}

/// Bake cannot read such a folder either, and hears from its parent when that changes.
fn is_forbidden(error: &notify::Error) -> bool {
    matches!(&error.kind, ErrorKind::Io(error) if error.kind() == io::ErrorKind::PermissionDenied)
}
