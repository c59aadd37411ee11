//! The half of the cache that bake uses: blobs by content, records by key, and the index.
//!
//! One bake at a time holds the folder's lock, and writes in this order:
//!
//! 1. blobs, at the end of a pack;
//! 2. their places and the steps' records, at the end of the journal;
//! 3. the index, under another name and then renamed.
//!
//! A kill before 3 leaves the old index, all of whose blobs are where they were. Games take no
//! lock, since no byte that an index names is ever written again.

mod journal;
mod packs;
mod publish;

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use self::journal::{Batch, Journal};
use self::packs::Packs;
use crate::Error;
pub use crate::format::Hash;
use crate::format::blob::{self, Blob, Pack};
pub use crate::format::index::{Axis, EntryPoint, State, TargetOutputs, choices, named_choices};
use crate::format::{self, HEADER_SIZE, index};

/// The most work that a killed bake loses.
const FLUSH_INTERVAL: Duration = Duration::from_secs(1);

/// The right to write a cache folder. The system takes it back if the process dies.
pub struct Lock {
    folder: PathBuf,
    _file: File,
}

impl Lock {
    /// Creates `folder` if need be. Calls `on_wait` and then waits, if another bake has the lock.
    pub fn take(folder: &Path, on_wait: impl FnOnce()) -> Result<Self, Error> {
        fs::create_dir_all(folder).map_err(Error::io(folder))?;
        refuse_newer(folder)?;
        let path = folder.join("lock");
        let opened = File::options().write(true).create(true).truncate(false).open(&path);
        let file = opened.map_err(Error::io(&path))?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                on_wait();
                file.lock().map_err(Error::io(&path))?;
                refuse_newer(folder)?;
            }
            Err(TryLockError::Error(source)) => return Err(Error::Io { path, source }),
        }
        Ok(Self { folder: folder.into(), _file: file })
    }
}

fn refuse_newer(folder: &Path) -> Result<(), Error> {
    let packs = packs::numbers(folder)?.into_iter();
    let files =
        [(folder.join(index::FILE), index::MAGIC), (folder.join(journal::FILE), journal::MAGIC)]
            .into_iter()
            .chain(packs.map(|number| (blob::pack_path(folder, number), packs::MAGIC)));
    for (path, magic) in files {
        let mut header = [0; HEADER_SIZE];
        if File::open(&path).and_then(|mut file| file.read_exact(&mut header)).is_ok()
            && let Err(newer @ Error::NewerFormat { .. }) =
                format::after_header(&header, magic, &path)
        {
            return Err(newer);
        }
    }
    Ok(())
}

/// A cache folder's contents, shared by a bake's threads. Use it only while a [`Lock`] is held.
pub struct Store {
    folder: PathBuf,
    contents: Mutex<Contents>,
}

struct Contents {
    blobs: HashMap<Hash, KnownBlob>,
    records: HashMap<Hash, Arc<[u8]>>,
    packs: Packs,
    journal: Journal,
    pending: Batch,
    flushed: Instant,
    damaged_pieces: usize,
}

#[derive(Clone, Copy)]
struct KnownBlob {
    place: Blob,
    /// Whether this process wrote it or has read it whole.
    checked: bool,
}

impl Store {
    /// Reads the journal, unless nothing has been written since `earlier` was last used.
    pub fn open(lock: &Lock, earlier: Option<Self>) -> Result<Self, Error> {
        if let Some(earlier) = earlier.filter(Self::is_untouched) {
            return Ok(earlier);
        }
        let (mut blobs, mut records) = (HashMap::new(), HashMap::new());
        let (journal, cut) = Journal::open(&lock.folder, |batch| {
            let unchecked = |place: Blob| (place.hash, KnownBlob { place, checked: false });
            blobs.extend(batch.blobs.into_iter().map(unchecked));
            records.extend(batch.records.into_iter().map(|(key, value)| (key, value.into())));
        })?;
        let contents = Contents {
            blobs,
            records,
            packs: Packs::open(&lock.folder)?,
            journal,
            pending: Batch::default(),
            flushed: Instant::now(),
            damaged_pieces: cut.into(),
        };
        Ok(Self { folder: lock.folder.clone(), contents: Mutex::new(contents) })
    }

    pub fn record(&self, key: &Hash) -> Option<Arc<[u8]>> {
        self.contents().records.get(key).cloned()
    }

    /// Put the blobs that a record names before the record.
    pub fn put_record(&self, key: Hash, value: Vec<u8>) -> Result<(), Error> {
        let mut contents = self.contents();
        if contents.records.insert(key, value[..].into()).is_none_or(|old| *old != *value) {
            contents.pending.records.push((key, value));
        }
        if contents.flushed.elapsed() > FLUSH_INTERVAL { contents.flush() } else { Ok(()) }
    }

    /// Whether the blob is on disk and sound. A damaged one is forgotten, to be made again.
    pub fn has_blob(&self, hash: &Hash) -> bool {
        let checked = self.contents().blobs.get(hash).is_some_and(|known| known.checked);
        checked || self.read(hash, Pack::stored).is_some()
    }

    pub fn blob(&self, hash: &Hash) -> Option<Vec<u8>> {
        self.read(hash, Pack::read)
    }

    /// Stores `bytes` unless they are there already, and gives their hash.
    pub fn put_blob(&self, bytes: &[u8]) -> Result<Hash, Error> {
        let hash = blake3::hash(bytes).into();
        if self.has_blob(&hash) {
            return Ok(hash);
        }
        let stored = compress(bytes).map_err(Error::io(&self.folder))?;
        let (size, stored_size, check) =
            (bytes.len() as u32, stored.len() as u32, blob::check(&stored));
        let mut contents = self.contents();
        let (pack, offset) = contents.packs.append(&stored)?;
        let place = Blob { hash, size, pack, offset, stored_size, check };
        contents.blobs.insert(hash, KnownBlob { place, checked: true });
        contents.pending.blobs.push(place);
        Ok(hash)
    }

    /// Writes out what has been put, for a bake that will not publish.
    pub fn flush(&self) -> Result<(), Error> {
        self.contents().flush()
    }

    /// How many damaged pieces were dropped since the last call.
    pub fn take_damage(&self) -> usize {
        std::mem::take(&mut self.contents().damaged_pieces)
    }

    fn read(
        &self,
        hash: &Hash,
        how: fn(&Pack, &Blob) -> Result<Vec<u8>, Error>,
    ) -> Option<Vec<u8>> {
        let (place, pack) = {
            let contents = self.contents();
            let place = contents.blobs.get(hash)?.place;
            (place, contents.packs.get(place.pack))
        };
        let bytes = pack.and_then(|pack| how(&pack, &place).ok());
        let mut contents = self.contents();
        // Another thread may have stored it anew meanwhile.
        let same = |known: &&mut KnownBlob| {
            (known.place.pack, known.place.offset) == (place.pack, place.offset)
        };
        match contents.blobs.get_mut(hash).filter(same) {
            Some(known) if bytes.is_some() => known.checked = true,
            Some(_) => {
                contents.blobs.remove(hash);
                contents.damaged_pieces += 1;
            }
            None => {}
        }
        bytes
    }

    fn is_untouched(&self) -> bool {
        let contents = self.contents();
        contents.journal.is_untouched() && contents.packs.are_untouched()
    }

    fn contents(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Contents {
    fn flush(&mut self) -> Result<(), Error> {
        self.flushed = Instant::now();
        let batch = std::mem::take(&mut self.pending);
        if batch.blobs.is_empty() && batch.records.is_empty() {
            return Ok(());
        }
        self.journal.append(&batch)
    }
}

fn compress(bytes: &[u8]) -> io::Result<Vec<u8>> {
    thread_local! {
        static COMPRESSOR: RefCell<zstd::bulk::Compressor<'static>> = RefCell::default();
    }
    if zstd::zstd_safe::compress_bound(bytes.len()) > blob::MAX_SIZE as usize {
        return Err(io::Error::other("an output is larger than the limit of 255 MiB"));
    }
    COMPRESSOR.with_borrow_mut(|compressor| compressor.compress(bytes))
}
