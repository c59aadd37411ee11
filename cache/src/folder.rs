//! A cache folder, as a source of bakes and a place for requests.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, io};

use crate::Error;
use crate::format::HEADER_SIZE;
use crate::format::blob::{Blob, Pack};
use crate::format::index::{self, Index};
use crate::format::partial::{REQUEST, REQUEST_DRAFT};
use crate::live::{Bake, Blobs, Feed};
use crate::used::Use;

/// An index file's header and hash, which differ whenever its contents do.
type IndexStamp = [u8; HEADER_SIZE + 32];

/// How many times an index is read, if bakes keep replacing it meanwhile.
const ATTEMPTS: usize = 16;

/// How long to wait before retrying an index that could not be opened.
const RETRY_INTERVAL: Duration = Duration::from_millis(250);

pub struct Folder {
    folder: PathBuf,
    index_path: PathBuf,
    /// The stamp of the last index file seen, whether or not it could be used.
    stamp: Option<IndexStamp>,
    /// When to retry that file, if it could not be opened.
    retry: Option<Instant>,
}

struct Packs(BTreeMap<u32, Pack>);

impl Folder {
    /// Its next bake is the first one after this call.
    pub fn follow(folder: &Path) -> Self {
        let index_path = folder.join(index::FILE);
        Self { folder: folder.into(), stamp: stamp(&index_path), index_path, retry: None }
    }

    /// The bake that is there now.
    pub fn open(&mut self) -> Result<Bake, Error> {
        // A bake may replace the index and remove its packs before they have been opened.
        for _ in 1..ATTEMPTS {
            self.stamp = stamp(&self.index_path);
            let bake = self.read();
            if bake.is_ok() || stamp(&self.index_path) == self.stamp {
                return bake;
            }
        }
        self.read()
    }

    fn read(&mut self) -> Result<Bake, Error> {
        let Self { folder, index_path: path, .. } = &*self;
        let bytes = fs::read(path).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => {
                Error::NoCache { path: folder.clone() }
            }
            _ => Error::io(path)(error),
        })?;
        let index = Index::decode(&bytes, path)?;
        let numbers: BTreeSet<u32> = index.blobs.iter().map(|blob| blob.pack).collect();
        let packs = numbers.into_iter().map(|number| Ok((number, Pack::open(folder, number)?)));
        let blobs = Box::new(Packs(packs.collect::<Result<_, Error>>()?));
        self.stamp = bytes.first_chunk().copied();
        Ok(Bake { index, blobs, path: self.index_path.clone() })
    }
}

impl Feed for Folder {
    fn next(&mut self) -> Option<Result<Bake, Error>> {
        let now = stamp(&self.index_path)?;
        if Some(now) == self.stamp && self.retry.is_none_or(|retry| retry > Instant::now()) {
            return None;
        }
        self.retry = None;
        match self.open() {
            result @ (Ok(_) | Err(Error::NewerFormat { .. })) => Some(result),
            Err(_) => {
                self.retry = Some(Instant::now() + RETRY_INTERVAL);
                None
            }
        }
    }

    /// Each batch is a file of its own, so games need no lock, even on a network folder.
    fn ask(&self, uses: &[Use]) -> Result<(), Error> {
        let name = RandomState::new().hash_one(std::process::id());
        let draft = self.folder.join(format!("{name:016x}.{REQUEST_DRAFT}"));
        let write = || {
            fs::create_dir_all(&self.folder)?;
            fs::write(&draft, String::from_iter(uses.iter().map(Use::line)))?;
            fs::rename(&draft, draft.with_extension(REQUEST))
        };
        write().map_err(|error| {
            let _ = fs::remove_file(&draft);
            Error::io(&self.folder)(error)
        })
    }
}

impl Blobs for Packs {
    fn read(&self, blob: &Blob) -> Result<Vec<u8>, Error> {
        self.0[&blob.pack].read(blob)
    }

    fn check(&self, blob: &Blob) -> Result<(), Error> {
        self.0[&blob.pack].stored(blob).map(drop)
    }
}

fn stamp(index: &Path) -> Option<IndexStamp> {
    let mut stamp = [0; size_of::<IndexStamp>()];
    File::open(index).and_then(|mut file| file.read_exact(&mut stamp)).ok().map(|()| stamp)
}
