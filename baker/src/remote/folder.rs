//! The team's cache as a folder, which many machines may write at once without locks.
//!
//! ```text
//! bake-1/blobs/XX/HASH-SIZE       a bundle or a listing, renamed into place when whole
//! bake-1/shelves/SHELF/HASH-SIZE  an empty file for each of the shelf's listings
//! ```
//!
//! A writer adds a listing before it removes those that it has merged, so none loses another's work.

use std::ffi::OsStr;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant, SystemTime};
use std::{fs, io, thread};

use super::blob::{Blob, Digest};
use super::shelf::{FORMAT, Shelf};
use super::site::{Fault, Relisting, Result, Service};
use crate::config::Remote;
use crate::job::Cancel;
use crate::outputs;

/// How soon a wait ends once it is stopped.
const TICK: Duration = Duration::from_millis(2);

/// A blob's time of use is renewed no more often than this, to spare a file server the writes.
const USE_STEP: Duration = Duration::from_secs(60 * 60);

pub struct Folder {
    root: PathBuf,
    /// Set for a bake that only reads, where a missing folder most likely means an unmounted share.
    must_exist: bool,
    timeout: Duration,
    stop: Cancel,
}

impl Folder {
    pub fn new(root: &Path, settings: &Remote, stop: Cancel) -> Self {
        let (must_exist, timeout) = (!settings.writes(), settings.timeout());
        Self { root: root.into(), must_exist, timeout, stop }
    }

    /// Does `work` for each item on a thread that can be left behind, since a call to a network
    /// file system can hang.
    fn each<I: Send + 'static, T: Send + 'static>(
        &self,
        verb: &str,
        items: Vec<I>,
        work: fn(&Path, I) -> io::Result<T>,
    ) -> Result<Vec<T>> {
        let (root, must_exist) = (self.root.clone(), self.must_exist);
        let (results, heard) = mpsc::channel();
        let failed = |error: io::Error| Fault::Unusable(format!("cannot be {verb}: {error}"));
        let run = move || {
            if must_exist && let Err(error) = fs::metadata(&root) {
                return results.send(Err(error));
            }
            items.into_iter().try_for_each(|item| results.send(work(&root.join(FORMAT), item)))
        };
        thread::Builder::new().spawn(run).map_err(failed)?;
        let (mut all, mut last) = (Vec::new(), Instant::now());
        loop {
            match heard.recv_timeout(TICK) {
                Ok(result) => {
                    all.push(result.map_err(failed)?);
                    last = Instant::now();
                }
                Err(RecvTimeoutError::Disconnected) => return Ok(all),
                Err(_) if self.stop.is_set() => return Err(Fault::Stopped),
                Err(_) if last.elapsed() > self.timeout => {
                    return Err(Fault::no_answer(self.timeout));
                }
                Err(_) => {}
            }
        }
    }
}

pub(super) fn blob_path(root: &Path, digest: Digest) -> PathBuf {
    root.join("blobs").join(hex::encode(&digest.hash[..1])).join(digest.to_string())
}

fn shelf_path(root: &Path, shelf: Shelf) -> PathBuf {
    root.join("shelves").join(shelf.name())
}

/// Another machine may remove a file at any moment.
pub(super) fn if_there<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    use io::ErrorKind::{NotFound, StaleNetworkFileHandle};
    match result {
        Err(error) if matches!(error.kind(), NotFound | StaleNetworkFileHandle) => Ok(None),
        result => result.map(Some),
    }
}

/// The digest that a file is named after.
pub(super) fn digest_of(name: &OsStr) -> Option<Digest> {
    let (hash, size) = name.to_str()?.split_once('-')?;
    Digest::parse(hash, size.parse().ok()?).filter(|digest| *name == *digest.to_string())
}

pub(super) fn listings_in(shelf: &Path) -> io::Result<Vec<Digest>> {
    let files = if_there(fs::read_dir(shelf))?.into_iter().flatten();
    files.filter_map(|file| file.map(|it| digest_of(&it.file_name())).transpose()).collect()
}

pub(super) fn relist(
    root: &Path,
    shelf: &Path,
    new: Option<Digest>,
    old: &[Digest],
) -> io::Result<()> {
    if let Some(new) = new {
        fs::create_dir_all(shelf)?;
        fs::write(shelf.join(new.to_string()), [])?;
    }
    // An old listing stays if it is another user's, or open on Windows. That does no harm.
    for &old in old.iter().filter(|&&old| Some(old) != new) {
        let _ = fs::remove_file(shelf.join(old.to_string()))
            .and_then(|()| fs::remove_file(blob_path(root, old)));
    }
    Ok(())
}

pub(super) fn read(root: &Path, digest: Digest) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    let read = |file: fs::File| file.take(digest.size.saturating_add(1)).read_to_end(&mut bytes);
    Ok(if_there(fs::File::open(blob_path(root, digest)).and_then(read))?.map(|_| bytes))
}

pub(super) fn last_use(file: &fs::Metadata) -> SystemTime {
    let times = [file.accessed(), file.modified()].into_iter().flatten();
    times.max().unwrap_or(SystemTime::UNIX_EPOCH)
}

/// Sets the access time, which many file systems leave alone on a read. A user who may not set it
/// still gets the blob.
fn note_use(blob: &Path) {
    let is_stale = |file: fs::Metadata| last_use(&file).elapsed().is_ok_and(|age| age > USE_STEP);
    if fs::metadata(blob).is_ok_and(is_stale) {
        // Windows sets times only through a handle that may write.
        let file = fs::File::options().read(true).write(cfg!(windows)).open(blob);
        let _ =
            file.and_then(|it| it.set_times(fs::FileTimes::new().set_accessed(SystemTime::now())));
    }
}

impl Service for Folder {
    fn listings(&self, shelves: &[Shelf]) -> Result<Vec<Vec<Digest>>> {
        self.each("read", shelves.to_vec(), |root, shelf| listings_in(&shelf_path(root, shelf)))
    }

    fn relist(&self, changes: &[Relisting]) -> Result<()> {
        self.each("written", changes.to_vec(), |root, (shelf, new, old)| {
            relist(root, &shelf_path(root, shelf), Some(new), &old)
        })
        .map(drop)
    }

    fn download(&self, digests: &[Digest]) -> Result<Vec<Option<Vec<u8>>>> {
        self.each("read", digests.to_vec(), |root, digest| {
            note_use(&blob_path(root, digest));
            read(root, digest)
        })
    }

    fn upload(&self, blobs: &[Blob]) -> Result<()> {
        let write =
            |root: &Path, blob: Blob| outputs::replace(&blob_path(root, blob.digest), &blob.bytes);
        self.each("written", blobs.to_vec(), write).map(drop)
    }

    fn find_missing(&self, digests: &[Digest]) -> Result<Vec<Digest>> {
        let missing = self.each("read", digests.to_vec(), |root, digest| {
            note_use(&blob_path(root, digest));
            let size = if_there(fs::metadata(blob_path(root, digest)))?.map(|file| file.len());
            Ok((size != Some(digest.size)).then_some(digest))
        });
        Ok(missing?.into_iter().flatten().collect())
    }
}
