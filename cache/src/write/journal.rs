//! The journal: where every blob is, and every step's record. Only bake reads it, under the lock.
//!
//! ```text
//! journal = header("BAKEJRNL") frame*
//! frame   = length:u64 hash[32] postcard(Batch)      hash = BLAKE3 of the batch
//! ```

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::disk::{self, FileStamp};
use crate::Error;
use crate::format::blob::Blob;
use crate::format::{self, Hash};

pub const FILE: &str = "journal";
pub const MAGIC: &[u8; 8] = b"BAKEJRNL";

/// A later blob or record replaces an earlier one with the same hash or key.
#[derive(Default, Serialize, Deserialize)]
pub struct Batch {
    pub blobs: Vec<Blob>,
    pub records: Vec<(Hash, Record)>,
    /// The records whose last use has changed, so none if a bake used the same ones as the last.
    pub uses: Vec<(Hash, LastUse)>,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    pub value: Box<[u8]>,
    /// The blobs that stay for as long as the record does.
    pub blobs: Box<[Hash]>,
}

/// When a record was last used. It counts bakes, since machines that share a folder differ in time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum LastUse {
    /// A higher number is later.
    Earlier(u64),
    LatestBake,
}

/// The journal file. It is not kept open, since outside NTFS Windows could then not replace it.
pub struct Journal {
    path: PathBuf,
    length: u64,
    stamp: Option<FileStamp>,
}

impl Journal {
    /// Gives each sound batch to `take`, and cuts off what follows the first unsound one. Also
    /// says whether anything was cut.
    pub fn open(folder: &Path, mut take: impl FnMut(Batch)) -> Result<(Self, bool), Error> {
        let path = folder.join(FILE);
        let mut bytes = Vec::new();
        let mut options = File::options();
        let opened = options.read(true).write(true).create(true).truncate(false).open(&path);
        let mut file = opened.map_err(Error::io(&path))?;
        file.read_to_end(&mut bytes).map_err(Error::io(&path))?;

        let mut sound = 0;
        if let Ok(mut rest) = format::after_header(&bytes, MAGIC, &path) {
            while let Some(batch) = take_frame(&mut rest) {
                take(batch);
            }
            sound = bytes.len() - rest.len();
        }
        let cut = sound < bytes.len();
        let mut journal = Self { path, length: sound as u64, stamp: None };
        if cut {
            file.set_len(journal.length).map_err(Error::io(&journal.path))?;
        }
        drop(file);
        if sound == 0 {
            journal.write(&format::header(MAGIC))?;
        }
        journal.stamp = FileStamp::of(journal.path.metadata());
        Ok((journal, cut))
    }

    pub fn append(&mut self, batch: &Batch) -> Result<(), Error> {
        self.write(&frame(batch))
    }

    /// Makes `batch` the whole of the folder's journal.
    pub fn replace(folder: &Path, batch: &Batch) -> Result<(), Error> {
        disk::replace(&folder.join(FILE), &[format::header(MAGIC), frame(batch)].concat())
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    /// Whether the file on disk is as we left it.
    pub fn is_untouched(&self) -> bool {
        self.stamp.is_some() && FileStamp::of(self.path.metadata()) == self.stamp
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.stamp = None;
        let write = |mut file: File| {
            file.seek(SeekFrom::Start(self.length))?;
            file.write_all(bytes)
        };
        // If it was deleted meanwhile, the next bake finds no header and starts it again.
        let file = File::options().write(true).create(true).truncate(false).open(&self.path);
        file.and_then(write).map_err(Error::io(&self.path))?;
        self.length += bytes.len() as u64;
        self.stamp = FileStamp::of(self.path.metadata());
        Ok(())
    }
}

fn frame(batch: &Batch) -> Vec<u8> {
    let body = postcard::to_stdvec(batch).expect("plain data serialises");
    let length = (body.len() as u64).to_le_bytes();
    [&length[..], blake3::hash(&body).as_bytes(), &body].concat()
}

fn take_frame(bytes: &mut &[u8]) -> Option<Batch> {
    let (length, rest) = bytes.split_first_chunk()?;
    let (hash, rest) = rest.split_first_chunk::<32>()?;
    let (body, rest) = rest.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
    if blake3::hash(body) != *hash {
        return None;
    }
    let batch = postcard::from_bytes(body).ok()?;
    *bytes = rest;
    Some(batch)
}
