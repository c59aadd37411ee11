//! The folders that the system watches for us.

use std::collections::BTreeSet;
use std::io;
use std::ops::Bound::{Included, Unbounded};
use std::path::{Path, PathBuf};

use notify::{
    Config, ErrorKind, EventHandler, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher,
};

use super::trees;
use crate::files::resolve_verbatim;
use crate::outputs::follow_links;

/// Linux watches folders one by one, since it pays for each and a project's root may hold a whole
/// engine's build. The others watch a tree at no cost. Windows also refuses to rename a folder
/// above a watched one, and macOS allows few watches.
pub const NATIVE_MODE: RecursiveMode = match cfg!(any(windows, target_os = "macos")) {
    true => RecursiveMode::Recursive,
    false => RecursiveMode::NonRecursive,
};

/// Its paths are resolved, and so verbatim on Windows whatever their length.
pub struct Folders {
    root: PathBuf,
    watcher: RecommendedWatcher,
    mode: RecursiveMode,
    /// The folders whose own files matter.
    wanted: BTreeSet<PathBuf>,
    watched: BTreeSet<PathBuf>,
}

impl Folders {
    pub fn new(
        root: PathBuf,
        mode: RecursiveMode,
        handler: impl EventHandler,
    ) -> notify::Result<Self> {
        // A write through a mapping shows only when the file is closed.
        let kinds = EventKindMask::CORE | EventKindMask::ACCESS_CLOSE;
        let watcher = RecommendedWatcher::new(handler, Config::default().with_event_kinds(kinds))?;
        Ok(Self { root, watcher, mode, wanted: BTreeSet::new(), watched: BTreeSet::new() })
    }

    /// Watches each folder, or where it would appear, and the files that have names elsewhere too.
    /// Says whether any watch is new.
    pub fn cover(&mut self, wanted: Vec<PathBuf>, shared: Vec<PathBuf>) -> notify::Result<bool> {
        let mut folders = BTreeSet::new();
        let mut links = Vec::new();
        let wanted = BTreeSet::from_iter(wanted).into_iter();
        let wanted = Vec::from_iter(wanted.map(|folder| follow_links(folder, &mut links)));
        for folder in wanted.into_iter().chain(links) {
            // The folders between it and the root are watched too, because renaming one moves it.
            let mut existing = folder.ancestors().filter(|folder| folder.is_dir());
            let nearest = existing.next();
            let above = existing.filter(|folder| folder.starts_with(&self.root));
            let chain = nearest.into_iter().chain(above);
            folders.extend(chain.filter_map(|path| resolve_verbatim(path).ok()));
        }
        // Events from a folder that was not yet wanted have been passed over.
        let mut is_any_new = !folders.is_subset(&self.wanted);
        self.wanted.extend(folders.iter().cloned());
        self.wanted.retain(|folder| folder.is_dir());
        if self.mode == RecursiveMode::NonRecursive {
            // A watch follows its folder when one above is renamed, and hears nothing of that.
            folders = folders.iter().flat_map(|it| it.ancestors()).map(PathBuf::from).collect();
            folders.extend(shared.iter().filter_map(|file| resolve_verbatim(file).ok()));
        } else {
            folders = trees::holding(&self.wanted, trees::volume);
            for outgrown in self.watched.extract_if(.., |tree| !folders.contains(tree)) {
                let _ = self.watcher.unwatch(&outgrown);
            }
        }
        for folder in folders {
            if self.watched.contains(&folder) {
                continue;
            }
            match self.watcher.watch(&folder, self.mode) {
                Ok(()) => drop(self.watched.insert(folder)),
                Err(error) if matches!(error.kind, ErrorKind::PathNotFound) || !folder.exists() => {
                }
                Err(error) if is_forbidden(&error) => continue,
                Err(error) => return Err(error),
            }
            is_any_new = true;
        }
        Ok(is_any_new)
    }

    /// Whether an event at `path` may matter. Trees and the folders above also report the rest.
    pub fn concerns(&self, path: &Path) -> bool {
        let holds_wanted = || {
            let next = self.wanted.range::<Path, _>((Included(path), Unbounded)).next();
            next.is_some_and(|folder| folder.starts_with(path))
        };
        // An event may spell a name otherwise: with its accents apart, or in Windows' short form.
        let is_wanted = |folder: &Path| {
            self.wanted.contains(folder)
                || resolve_verbatim(folder).map_or(true, |real| self.wanted.contains(&real))
        };
        holds_wanted() || path.parent().is_none_or(is_wanted)
    }

    /// Drops the watches at and below `path`, which may now be on other folders than they name.
    pub fn forget(&mut self, path: &Path) {
        for folder in self.watched.extract_if(.., |folder| folder.starts_with(path)) {
            // It fails if the folder is gone, and its watch with it.
            let _ = self.watcher.unwatch(&folder);
        }
    }
}

/// Bake cannot read such a folder either, and hears from its parent when that changes.
fn is_forbidden(error: &notify::Error) -> bool {
    matches!(&error.kind, ErrorKind::Io(error) if error.kind() == io::ErrorKind::PermissionDenied)
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::sync::mpsc;
    use std::time::Duration;

    use super::*;

    #[test]
    fn one_tree_serves_its_folders_and_leaves_them_free_to_be_renamed() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        let [deep, late, build] = ["a/b/c", "late", "build"].map(|folder| root.join(folder));
        [&deep, &late, &build].into_iter().try_for_each(fs::create_dir_all).unwrap();
        let (sender, events) = mpsc::channel();
        let mut folders = Folders::new(deep.clone(), RecursiveMode::Recursive, sender).unwrap();
        assert!(folders.cover(vec![deep.clone()], Vec::new()).unwrap());
        assert!(folders.cover(vec![root.clone()], Vec::new()).unwrap());
        assert!(!folders.cover(vec![root.clone(), deep.clone()], Vec::new()).unwrap());
        assert_eq!(folders.watched, [root.clone()].into());

        assert!(!folders.concerns(&late.join("x.h")));
        assert!(folders.cover(vec![late.clone()], Vec::new()).unwrap());
        assert!(folders.concerns(&late.join("x.h")) && folders.concerns(&root.join("a/b")));
        assert!(!folders.concerns(&build.join("x.h")) && !folders.concerns(&root.join("a/x.h")));

        let hear_of = |path: PathBuf| {
            let next = || events.recv_timeout(Duration::from_secs(120)).unwrap().unwrap();
            while !next().paths.contains(&path) {}
            assert!(folders.concerns(&path));
        };
        fs::write(deep.join("x.h"), "").unwrap();
        hear_of(deep.join("x.h"));
        fs::rename(root.join("a"), root.join("moved")).unwrap();
        hear_of(root.join("a"));
    }
}
