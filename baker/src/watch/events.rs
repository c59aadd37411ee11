//! All that wakes a watcher: the system's file events, games' requests, Ctrl-C, and the end of a round.

use std::collections::HashSet;
use std::error::Error;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};
use std::{process, thread};

use bake_cache::write::is_cache_file;
use notify::event::{AccessKind, AccessMode, ModifyKind};
use notify::{Event, EventKind};

use super::folders::{Folders, NATIVE_MODE};
use super::inbox::is_request;
use crate::files::resolve_verbatim;
use crate::job::Cancel;
use crate::outputs::follow_links;

/// A save is several events, and is taken to be over after this long without one.
const QUIET: Duration = Duration::from_millis(10);

/// Where the system tells that a written file was closed, an eager wait ends this long after that.
const QUIET_AFTER_CLOSE: Duration = Duration::from_millis(1);

/// A file that is written without pause must not hold up every round.
const LONGEST_WAIT: Duration = Duration::from_millis(300);

/// How long Ctrl-C waits for a round, which may be waiting for another bake's lock.
const LONGEST_STOP: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wake {
    Files,
    Requests,
    Time,
    RoundOver,
    Stop,
}

enum Signal {
    Files(notify::Result<Event>),
    Requests,
    RoundOver,
    Stop,
}

pub struct Events {
    pub poll: Option<Duration>,
    /// The paths of the events that were reasons to look.
    pub touched: HashSet<PathBuf>,
    /// Whether there was such an event since the sources were last compared.
    pub must_look: bool,
    /// Whether a request has come since the inbox was last emptied.
    pub has_requests: bool,
    /// Spelt as events spell it, once it exists. On macOS, `/tmp` is `/private/tmp`.
    cache: PathBuf,
    /// `None` when polling.
    folders: Option<Folders>,
    /// The extensions of the sources. Whole names would not do, because systems respell their accents.
    extensions: HashSet<OsString>,
    sender: Sender<Signal>,
    signals: Receiver<Signal>,
    is_stopped: Arc<AtomicBool>,
}

/// Dropping it wakes [`Events::wait`], also after a panic.
pub struct RoundEnd(Sender<Signal>);

impl Drop for RoundEnd {
    fn drop(&mut self) {
        let _ = self.0.send(Signal::RoundOver);
    }
}

/// Wakes [`Events::wait`] from another thread.
#[derive(Clone)]
pub struct Waker(Sender<Signal>);

impl Waker {
    pub fn tell_of_requests(&self) {
        let _ = self.0.send(Signal::Requests);
    }
}

impl Events {
    pub fn new(
        root: PathBuf,
        cache: PathBuf,
        poll: Option<Duration>,
    ) -> Result<Self, Box<dyn Error>> {
        let (sender, signals) = mpsc::channel();
        let files = sender.clone();
        let forward = move |event| drop(files.send(Signal::Files(event)));
        let folders = poll.is_none().then(|| Folders::new(root, NATIVE_MODE, forward));
        let folders = folders.transpose().map_err(unwatchable)?;
        Ok(Self {
            poll,
            touched: HashSet::new(),
            must_look: false,
            has_requests: false,
            cache,
            folders,
            extensions: HashSet::new(),
            sender,
            signals,
            is_stopped: Arc::default(),
        })
    }

    pub fn stop_on_ctrl_c(&self, cancel: Cancel) -> Result<(), ctrlc::Error> {
        let (sender, is_stopped) = (self.sender.clone(), self.is_stopped.clone());
        ctrlc::set_handler(move || {
            is_stopped.store(true, Ordering::SeqCst);
            cancel.set();
            let _ = sender.send(Signal::Stop);
            thread::sleep(LONGEST_STOP);
            process::exit(0);
        })
    }

    pub fn is_stopped(&self) -> bool {
        self.is_stopped.load(Ordering::SeqCst)
    }

    pub fn waker(&self) -> Waker {
        Waker(self.sender.clone())
    }

    pub fn begin_round(&self) -> RoundEnd {
        RoundEnd(self.sender.clone())
    }

    /// Watches `folders`, and those of `files`. Says whether any watch is new.
    pub fn cover(
        &mut self,
        mut folders: Vec<PathBuf>,
        files: Vec<PathBuf>,
    ) -> Result<bool, Box<dyn Error>> {
        let Some(watched) = &mut self.folders else { return Ok(false) };
        if let Ok(real) = resolve_verbatim(&self.cache) {
            self.cache = real;
        }
        let shared = files.iter().filter(|file| has_other_names(file)).cloned().collect();
        for file in files {
            let target = file.is_symlink().then(|| follow_links(file.clone(), &mut folders));
            for file in target.iter().chain([&file]) {
                self.extensions.insert(extension(file));
                folders.extend(file.parent().map(PathBuf::from));
            }
        }
        watched.cover(folders, shared).map_err(unwatchable)
    }

    /// Sleeps until something has happened and then stopped happening, or for `limit`.
    /// With `is_eager`, other files may still be about to be saved.
    pub fn wait(&mut self, limit: Option<Duration>, is_eager: bool) -> Wake {
        let mut deadline = limit.map(|limit| Instant::now() + limit);
        let mut first = None;
        loop {
            let signal = match deadline {
                Some(deadline) => deadline
                    .checked_duration_since(Instant::now())
                    .and_then(|left| self.signals.recv_timeout(left).ok()),
                None => self.signals.recv().ok(),
            };
            let mut is_asked = false;
            match signal {
                None if first.is_some() => return Wake::Files,
                None => return Wake::Time,
                Some(Signal::Stop) => return Wake::Stop,
                Some(Signal::RoundOver) => return Wake::RoundOver,
                Some(Signal::Requests) => is_asked = true,
                Some(Signal::Files(Ok(event))) if self.is_about_requests(&event) => {
                    is_asked = !matches!(event.kind, EventKind::Access(_))
                        && event.paths.iter().any(|it| is_request(it) && it.exists());
                }
                Some(Signal::Files(event)) => {
                    let closing = EventKind::Access(AccessKind::Close(AccessMode::Write));
                    let is_over = is_eager && event.as_ref().is_ok_and(|it| it.kind == closing);
                    let quiet = if is_over { QUIET_AFTER_CLOSE } else { QUIET };
                    if self.take(event) {
                        self.must_look = true;
                        let latest = *first.get_or_insert_with(Instant::now) + LONGEST_WAIT;
                        deadline = Some(latest.min(Instant::now() + quiet));
                    }
                }
            }
            self.has_requests |= is_asked;
            // In the middle of a save, requests wait for its end.
            if is_asked && first.is_none() {
                return Wake::Requests;
            }
        }
    }

    /// Sleeps for `time`, or until Ctrl-C.
    pub fn rest(&mut self, time: Duration) {
        let start = Instant::now();
        while let Some(left) = time.checked_sub(start.elapsed())
            && self.wait(Some(left), false) != Wake::Stop
        {}
    }

    fn is_about_requests(&self, event: &Event) -> bool {
        event.paths.iter().any(|path| path.parent() == Some(&self.cache) && is_request(path))
    }

    /// Says whether the event is a reason to look.
    fn take(&mut self, event: notify::Result<Event>) -> bool {
        let Some(folders) = &mut self.folders else { return false };
        let Some(event) = event.ok().filter(|event| !event.need_rescan()) else {
            folders.forget(Path::new(""));
            return true;
        };
        if !event.paths.iter().any(|path| folders.concerns(path)) {
            return false;
        }
        let is_removal = matches!(event.kind, EventKind::Remove(_));
        let is_renaming = matches!(event.kind, EventKind::Modify(ModifyKind::Name(_)));
        if is_removal || is_renaming {
            event.paths.iter().for_each(|path| folders.forget(path));
        }
        // A write to a file that cannot be a source, such as a game's log, is ignored.
        let is_write = matches!(
            event.kind,
            EventKind::Modify(ModifyKind::Data(_) | ModifyKind::Any) | EventKind::Access(_)
        );
        if is_write && !event.paths.iter().any(|path| self.extensions.contains(&extension(path))) {
            return false;
        }
        // Bakes append to the cache's files and rename them all the time.
        let is_routine = |path: &PathBuf| {
            path.parent() == Some(&self.cache) && path.file_name().is_some_and(is_cache_file)
                || *path == self.cache && !is_renaming
        };
        let is_reason = is_removal || !event.paths.iter().all(is_routine);
        self.touched.extend(event.paths.into_iter().filter(|_| is_reason));
        is_reason
    }
}

/// A write through another hard link sends no event to this name's folder.
#[cfg(unix)]
fn has_other_names(file: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    file.metadata().is_ok_and(|found| found.is_file() && found.nlink() > 1)
}

#[cfg(not(unix))]
fn has_other_names(_: &Path) -> bool {
    false
}

fn extension(file: &Path) -> OsString {
    file.extension().unwrap_or_default().to_ascii_lowercase()
}

fn unwatchable(error: notify::Error) -> Box<dyn Error> {
    format!("cannot watch for changes: {error}; `--poll` needs no events from the system").into()
}
