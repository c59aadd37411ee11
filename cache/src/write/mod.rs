//! The half of the cache that bake uses: blobs by content, records by key, and the index.
//!
//! One bake at a time holds the folder's lock, and writes in this order:
//!
//! 1. blobs, at the end of a pack;
//! 2. their places and the steps' records, at the end of the journal;
//! 3. the index, under another name and then renamed.
//!
//! A kill before 3 leaves the old index, all of whose blobs are where they were. Games take no
//! lock, since no byte that an index names is ever written again. The packs and the new index are
//! synced before the rename, so a power cut is as safe. The journal is not synced, because losing
//! it only costs work.

pub mod archive;
mod collect;
mod disk;
mod extents;
mod forget;
mod journal;
mod ownership;
mod packs;
mod publish;
mod verify;

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

pub use self::collect::Collected;
pub use self::disk::{read, rename, sync};
pub use self::extents::Extent;
use self::journal::{Batch, Journal, LastUse, Record};
pub use self::ownership::{EXPORTERS, SETTLED, USE_LOG, is_cache_file};
use self::packs::Packs;
pub use self::verify::Verified;
use crate::Error;
pub use crate::format::Hash;
use crate::format::blob::{self, Blob, Pack};
use crate::format::index;
pub use crate::format::index::{
    Axis, EntryPoint, Notes, State, TargetOutputs, VariantNumber, choices, find_entry,
    named_choices, variant_count, variant_number,
};
pub use crate::format::partial::{Cause, Exclusion, Partial, REQUEST, WatcherMark};
pub use crate::used::Use;

/// How often the journal is written, and so the most work that a killed bake loses.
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
        ownership::check(folder)?;
        let path = folder.join(ownership::LOCK);
        let opened = File::options().write(true).create(true).truncate(false).open(&path);
        let file = opened.map_err(Error::io(&path))?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                on_wait();
                file.lock().map_err(Error::io(&path))?;
                ownership::check(folder)?;
            }
            Err(TryLockError::Error(source)) => return Err(Error::Io { path, source }),
        }
        Ok(Self { folder: folder.into(), _file: file })
    }
}

/// A cache folder's contents, shared by a bake's threads. Use it only while a [`Lock`] is held.
pub struct Store {
    folder: PathBuf,
    contents: Mutex<Contents>,
}

struct Contents {
    blobs: HashMap<Hash, BlobInfo>,
    records: HashMap<Hash, RecordInfo>,
    packs: Packs,
    journal: Journal,
    pending: Batch,
    flushed: Instant,
    damaged_pieces: usize,
    has_published: bool,
    /// Whether the journal has records that were dropped from memory.
    is_partial: bool,
}

struct RecordInfo {
    record: Record,
    last_use: LastUse,
    /// Whether it was read or put since the last index was published.
    used: bool,
    /// Whether this process made it.
    is_own: bool,
}

#[derive(Clone, Copy)]
struct BlobInfo {
    place: Blob,
    /// Whether this process wrote it or has read it whole.
    checked: bool,
}

impl From<Blob> for BlobInfo {
    fn from(place: Blob) -> Self {
        Self { place, checked: false }
    }
}

impl Store {
    /// Reads the journal, or reuses `earlier` if no one else has written to the folder since.
    pub fn open(lock: &Lock, earlier: Option<Self>) -> Result<Self, Error> {
        if let Some(earlier) = earlier.filter(Self::is_untouched) {
            return Ok(earlier);
        }
        let contents = Mutex::new(Contents::read(&lock.folder)?);
        Ok(Self { folder: lock.folder.clone(), contents })
    }

    pub fn record(&self, key: &Hash) -> Option<Box<[u8]>> {
        let mut contents = self.contents();
        let info = contents.records.get_mut(key)?;
        info.used = true;
        Some(info.record.value.clone())
    }

    /// The blobs that a record names.
    pub fn blobs_of(&self, key: &Hash) -> Vec<Hash> {
        self.contents().records.get(key).map_or(Vec::new(), |info| info.record.blobs.to_vec())
    }

    /// Stores a step's record. `value` refers to `blobs`, which must have been stored first.
    pub fn put_record(&self, key: Hash, value: Vec<u8>, blobs: &[Hash]) -> Result<(), Error> {
        let record = Record { value: value.into(), blobs: blobs.into() };
        let mut contents = self.contents();
        match contents.records.get_mut(&key).filter(|info| info.record == record) {
            Some(info) => info.used = true,
            None => {
                contents.pending.records.push((key, record.clone()));
                let last_use = LastUse::LatestBake;
                contents
                    .records
                    .insert(key, RecordInfo { record, last_use, used: true, is_own: true });
            }
        }
        if contents.flushed.elapsed() > FLUSH_INTERVAL { contents.flush() } else { Ok(()) }
    }

    /// Whether the blob is on disk and sound. A damaged one is forgotten, to be made again.
    pub fn has_blob(&self, hash: &Hash) -> bool {
        let checked = self.contents().is_checked(hash);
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
        contents.blobs.insert(hash, BlobInfo { place, checked: true });
        contents.pending.blobs.push(place);
        Ok(hash)
    }

    /// Writes out what has been put, for a bake that will not publish.
    pub fn flush(&self) -> Result<(), Error> {
        self.contents().flush()
    }

    /// Whether an index was published since the last call.
    pub fn take_published(&self) -> bool {
        std::mem::take(&mut self.contents().has_published)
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
            let mut contents = self.contents();
            let place = contents.blobs.get(hash)?.place;
            // The error is dropped here, because the next write fails with it and reports it.
            contents.packs.write_out_for(&place).ok()?;
            (place, contents.packs.get(place.pack))
        };
        let bytes = pack.and_then(|pack| how(&pack, &place).ok());
        let mut contents = self.contents();
        // Another thread may have stored the blob again meanwhile, and that copy was not read.
        let same = |info: &&mut BlobInfo| {
            (info.place.pack, info.place.offset) == (place.pack, place.offset)
        };
        match contents.blobs.get_mut(hash).filter(same) {
            Some(info) if bytes.is_some() => info.checked = true,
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
    fn read(folder: &Path) -> Result<Self, Error> {
        let (mut blobs, mut records) = (HashMap::new(), HashMap::<_, RecordInfo>::new());
        let exists = |file| folder.join(file).exists();
        let is_lost = exists(index::FILE) && !exists(journal::FILE);
        let (journal, cut) = Journal::open(folder, |batch| {
            blobs.extend(batch.blobs.into_iter().map(|place| (place.hash, place.into())));
            // A killed bake logs no uses. Its records count as the latest, so that they are kept.
            let last_use = LastUse::LatestBake;
            let info =
                |(key, record)| (key, RecordInfo { record, last_use, used: false, is_own: false });
            records.extend(batch.records.into_iter().map(info));
            for (key, last_use) in batch.uses {
                records.entry(key).and_modify(|info| info.last_use = last_use);
            }
        })?;
        let mut pending = Batch::default();
        if cut || is_lost {
            // The index also locates its blobs, which `bake watch` may need as last good code.
            let named = publish::current(folder).map_or(Vec::new(), |index| index.blobs);
            pending.blobs.extend(named.into_iter().filter(|blob| !blobs.contains_key(&blob.hash)));
            blobs.extend(pending.blobs.iter().map(|&place| (place.hash, place.into())));
        }
        Ok(Self {
            blobs,
            records,
            packs: Packs::open(folder)?,
            journal,
            pending,
            flushed: Instant::now(),
            damaged_pieces: (cut || is_lost).into(),
            has_published: false,
            is_partial: false,
        })
    }

    fn is_checked(&self, hash: &Hash) -> bool {
        self.blobs.get(hash).is_some_and(|info| info.checked)
    }

    /// Ends a bake, and notes which records it began or ceased to use. Gives the bake's number.
    fn note_uses(&mut self) -> u64 {
        self.has_published = true;
        let earlier = self.records.values().filter_map(|info| match info.last_use {
            LastUse::Earlier(number) => Some(number.saturating_add(1)),
            LastUse::LatestBake => None,
        });
        let number = earlier.max().unwrap_or(0);
        for (key, info) in &mut self.records {
            info.last_use = match (std::mem::take(&mut info.used), info.last_use) {
                (true, LastUse::Earlier(_)) => LastUse::LatestBake,
                (false, LastUse::LatestBake) => LastUse::Earlier(number),
                _ => continue,
            };
            self.pending.uses.push((*key, info.last_use));
        }
        number
    }

    fn flush(&mut self) -> Result<(), Error> {
        self.flushed = Instant::now();
        self.packs.write_out()?;
        let batch = std::mem::take(&mut self.pending);
        if batch.blobs.is_empty() && batch.records.is_empty() && batch.uses.is_empty() {
            return Ok(());
        }
        self.journal.append(&batch)
    }
}

fn compress(bytes: &[u8]) -> io::Result<Vec<u8>> {
    // Below level 1 zstd builds no Huffman tables, which on blobs this small is most of its work.
    const QUICK_LEVEL: i32 = -1;
    thread_local! {
        static COMPRESSOR: RefCell<zstd::bulk::Compressor<'static>> = RefCell::new(zstd::bulk::Compressor::new(QUICK_LEVEL).unwrap_or_default());
    }
    if zstd::zstd_safe::compress_bound(bytes.len()) > blob::MAX_SIZE as usize {
        return Err(io::Error::other("an output is larger than the limit of 255 MiB"));
    }
    COMPRESSOR.with_borrow_mut(|compressor| compressor.compress(bytes))
}
