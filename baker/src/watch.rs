//! `bake watch`.
//!
//! An event is only a reason to look. A round runs when a file that the last round read, or looked
//! for, differs in content, or a glob matches other files. So it does not matter how an editor
//! saves, and neither bake's own writes nor anyone's reads start a round.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use notify::event::ModifyKind;
use notify::{
    Config, ErrorKind, Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher,
};

use crate::plan::glob;
use crate::session::CACHE_FOLDER;
use crate::{Reporter, Session, Status};

/// A save is several events, and is taken to be over after this long without one.
const QUIET: Duration = Duration::from_millis(20);

/// A file that is written without pause must not hold up every round.
const LONGEST_WAIT: Duration = Duration::from_millis(300);

/// Returns only if there is no project to watch, or the system will not watch it.
pub fn watch(session: &mut Session, reporter: &Reporter) -> notify::Result<Status> {
    let mut folders = Folders::new(session.root.clone())?;
    let mut round = session.bake(reporter);
    if !session.has_config() {
        return Ok(Status::BadConfig);
    }
    reporter.note("watching for changes; press Ctrl-C to stop");
    loop {
        if let Ok(round) = &round {
            reporter.summary(&round.summary);
        }
        while !has_changed(session, &mut folders)? {
            folders.wait()?;
        }
        round = session.bake(reporter);
    }
}

/// Watches come before the look, so any change is either seen now or sends an event.
fn has_changed(session: &Session, folders: &mut Folders) -> notify::Result<bool> {
    loop {
        let mut wanted = Vec::new();
        for (pattern, earlier) in &session.globs {
            let now = glob::expand(&session.root, pattern);
            if (&now.files, &now.error) != (&earlier.files, &earlier.error) {
                return Ok(true);
            }
            wanted.extend(now.folders);
        }
        for file in session.snapshot.paths() {
            let link_target = file.is_symlink().then(|| dunce::canonicalize(&file).ok()).flatten();
            wanted.extend(
                link_target.iter().chain([&file]).filter_map(|file| Some(file.parent()?.into())),
            );
        }
        if !folders.cover(wanted)? {
            return Ok(session.threads.install(|| session.snapshot.is_outdated()));
        }
    }
}

/// Folders are watched one by one, since a project's root may hold a whole engine's build.
struct Folders {
    root: PathBuf,
    watcher: RecommendedWatcher,
    events: Receiver<notify::Result<Event>>,
    watched: BTreeSet<PathBuf>,
}

impl Folders {
    fn new(root: PathBuf) -> notify::Result<Self> {
        let (sender, events) = mpsc::channel();
        let watcher = RecommendedWatcher::new(
            sender,
            Config::default().with_event_kinds(EventKindMask::CORE),
        )?;
        Ok(Self { root, watcher, events, watched: BTreeSet::new() })
    }

    /// Watches each folder, or where it would appear. Says whether any watch is new.
    fn cover(&mut self, wanted: Vec<PathBuf>) -> notify::Result<bool> {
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

    /// Sleeps until something has happened and then stopped happening.
    fn wait(&mut self) -> notify::Result<()> {
        let stopped = |_| notify::Error::generic("the file watcher stopped");
        loop {
            let event = self.events.recv().map_err(stopped)?;
            if self.take(event) {
                break;
            }
        }
        let first = Instant::now();
        while first.elapsed() < LONGEST_WAIT
            && let Ok(event) = self.events.recv_timeout(QUIET)
        {
            self.take(event);
        }
        Ok(())
    }

    /// Says whether the event is a reason to look.
    fn take(&mut self, event: notify::Result<Event>) -> bool {
        let Some(event) = event.ok().filter(|event| !event.need_rescan()) else {
            self.forget(Path::new(""));
            return true;
        };
        if matches!(event.kind, EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_))) {
            event.paths.iter().for_each(|path| self.forget(path));
        }
        let cache = self.root.join(CACHE_FOLDER);
        !event.paths.iter().all(|path| path.starts_with(&cache))
    }

    /// Drops the watches at and below `path`, which may now be on other folders than they name.
    fn forget(&mut self, path: &Path) {
        for folder in self.watched.extract_if(.., |folder| folder.starts_with(path)) {
            // It fails if the folder is gone, and its watch with it.
            let _ = self.watcher.unwatch(&folder);
        }
    }
}
