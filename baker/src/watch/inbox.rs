//! Where games' requests wait for the watcher: as files in the cache, or in memory.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use bake_cache::write::{REQUEST, Use, is_cache_file};

use super::events::Waker;
use crate::files::locked;
use crate::session::parse_requests;

/// No more than this is read of one file of requests.
const MAX_FILE_SIZE: u64 = 64 << 20;

/// The most requests that wait in memory while the watcher is busy.
const MOST_WAITING: usize = 4096;

/// All its clones are one inbox.
#[derive(Clone)]
pub struct Inbox {
    cache: PathBuf,
    sent: Arc<Mutex<Vec<Use>>>,
    /// How many files could not be taken when it was last emptied.
    stuck: Arc<AtomicUsize>,
    waker: Waker,
}

impl Inbox {
    pub(super) fn new(cache: PathBuf, waker: Waker) -> Self {
        Self { cache, sent: Arc::default(), stuck: Arc::default(), waker }
    }

    /// Gives them back if too many wait already.
    #[cfg_attr(not(feature = "listen"), expect(dead_code))]
    pub fn send(&self, requests: Vec<Use>) -> Result<(), Vec<Use>> {
        let mut sent = locked(&self.sent);
        if sent.len() >= MOST_WAITING {
            return Err(requests);
        }
        sent.extend(requests);
        self.waker.tell_of_requests();
        Ok(())
    }

    pub(super) fn take(&self) -> Vec<Use> {
        let mut requests = std::mem::take(&mut *locked(&self.sent));
        let mut stuck = 0;
        for path in self.files() {
            let mut bytes = Vec::new();
            let read =
                File::open(&path).and_then(|it| it.take(MAX_FILE_SIZE).read_to_end(&mut bytes));
            // A file that stays would be answered without end.
            if read.and_then(|_| fs::remove_file(&path)).is_ok() {
                requests.extend(parse_requests(&bytes));
            } else {
                stuck += 1;
            }
        }
        self.stuck.store(stuck, Ordering::Relaxed);
        requests
    }

    pub(super) fn has_files(&self) -> bool {
        self.files().count() > self.stuck.load(Ordering::Relaxed)
    }

    fn files(&self) -> impl Iterator<Item = PathBuf> {
        let found = fs::read_dir(&self.cache).into_iter().flatten().flatten();
        found.map(|found| found.path()).filter(|it| is_request(it) && it.is_file())
    }
}

pub(super) fn is_request(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == REQUEST) && path.file_name().is_some_and(is_cache_file)
}
