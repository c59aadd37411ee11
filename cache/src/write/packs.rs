//! A folder's packs, and the end of the last one, where new blobs go.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::ops::RangeBounds;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::disk::{self, FileStamp};
use crate::Error;
use crate::format::blob::{Blob, Pack, pack_path};
use crate::format::{self, HEADER_SIZE};

pub const MAGIC: &[u8; 8] = b"BAKEPACK";

/// Once a pack has this size, new blobs go to a new pack.
const FULL_SIZE: u64 = 256 << 20;

/// Blobs are buffered up to this size, since every other thread waits while one writes.
const MAX_UNWRITTEN: usize = 64 << 10;

pub struct Packs {
    folder: PathBuf,
    open: BTreeMap<u32, OpenPack>,
    /// The last pack, once this process has appended to it.
    tail: Option<File>,
    /// Bytes that are yet to be appended to the last pack.
    unwritten: Vec<u8>,
    /// The first failed write. It makes the offsets from `append` wrong, so all later writes fail.
    failure: Option<Arc<io::Error>>,
}

struct OpenPack {
    pack: Arc<Pack>,
    /// `None` if the file's metadata cannot be read. No more blobs are then added to this pack.
    stamp: Option<FileStamp>,
}

impl OpenPack {
    fn new(folder: &Path, number: u32) -> Result<Self, Error> {
        let stamp = FileStamp::of(pack_path(folder, number).metadata());
        Ok(Self { pack: Arc::new(Pack::open(folder, number)?), stamp })
    }

    fn length(&self) -> u64 {
        self.stamp.map_or(0, |stamp| stamp.length)
    }
}

/// The numbers of the packs in `folder`.
pub fn numbers(folder: &Path) -> Result<Vec<u32>, Error> {
    let mut numbers = Vec::new();
    for file in fs::read_dir(folder).map_err(Error::io(folder))? {
        let path = file.map_err(Error::io(folder))?.path();
        let number = path.file_stem().and_then(|stem| stem.to_str()?.parse::<u32>().ok());
        let number = number.filter(|&number| number < u32::MAX / 2);
        numbers.extend(number.filter(|&number| pack_path(folder, number) == path));
    }
    Ok(numbers)
}

impl Packs {
    pub fn open(folder: &Path) -> Result<Self, Error> {
        let mut open = BTreeMap::new();
        let numbers = numbers(folder)?;
        let last = numbers.iter().max();
        for number in &numbers {
            match OpenPack::new(folder, *number) {
                // Outside NTFS, a removed pack is listed until the last game closes it.
                Err(Error::Io { source, .. })
                    if disk::is_denied_by_windows(&source) && Some(number) != last => {}
                // That game may close it between the listing and now.
                Err(Error::Damaged { .. }) if Some(number) != last => {}
                pack => drop(open.insert(*number, pack?)),
            }
        }
        Ok(Self { folder: folder.into(), open, tail: None, unwritten: Vec::new(), failure: None })
    }

    pub fn get(&self, number: u32) -> Option<Arc<Pack>> {
        self.open.get(&number).map(|open| open.pack.clone())
    }

    pub fn size(&self) -> u64 {
        self.open.values().map(OpenPack::length).sum::<u64>() + self.unwritten.len() as u64
    }

    /// The packs with a damaged header. One too short for a header was left by a kill, and is fine.
    pub fn with_damaged_header(&self) -> impl Iterator<Item = u32> {
        self.open.keys().copied().filter(|&number| {
            let (path, mut header) = (pack_path(&self.folder, number), [0; HEADER_SIZE]);
            File::open(&path).and_then(|mut file| file.read_exact(&mut header)).is_ok()
                && format::after_header(&header, MAGIC, &path).is_err()
        })
    }

    /// Whether the folder has these packs and no others, each as we left it.
    pub fn are_untouched(&self) -> bool {
        self.failure.is_none()
            && self.unwritten.is_empty()
            && numbers(&self.folder).is_ok_and(|numbers| numbers.len() == self.open.len())
            && self.open.iter().all(|(&number, OpenPack { stamp, .. })| {
                stamp.is_some()
                    && FileStamp::of(pack_path(&self.folder, number).metadata()) == *stamp
            })
    }

    /// Gives the pack and the offset at which `stored` lies once it is [written](Self::write_out).
    pub fn append(&mut self, stored: &[u8]) -> Result<(u32, u64), Error> {
        let end = |open: &OpenPack| open.length() + self.unwritten.len() as u64;
        let place = match self.open.last_key_value() {
            Some((&last, open)) if (HEADER_SIZE as u64..FULL_SIZE).contains(&end(open)) => {
                (last, end(open))
            }
            _ => (self.start()?, HEADER_SIZE as u64),
        };
        self.unwritten.extend(stored);
        if self.unwritten.len() > MAX_UNWRITTEN {
            self.write_out()?;
        }
        Ok(place)
    }

    /// Writes out the buffered blobs, if `blob` is one of them.
    pub fn write_out_for(&mut self, blob: &Blob) -> Result<(), Error> {
        let is_written = self.open.get(&blob.pack).is_none_or(|open| blob.offset < open.length());
        if is_written { Ok(()) } else { self.write_out() }
    }

    pub fn write_out(&mut self) -> Result<(), Error> {
        let Some(mut last) = self.open.last_entry() else { return Ok(()) };
        let (path, bytes) =
            (pack_path(&self.folder, *last.key()), std::mem::take(&mut self.unwritten));
        if self.failure.is_none() && !bytes.is_empty() {
            let tail =
                self.tail.take().map_or_else(|| File::options().append(true).open(&path), Ok);
            let written = tail.and_then(|tail| {
                let written = self.tail.insert(tail).write_all(&bytes);
                last.get_mut().stamp =
                    self.tail.as_ref().and_then(|tail| FileStamp::of(tail.metadata()));
                written
            });
            self.failure = written.err().map(Arc::new);
        }
        let failure = self.failure.clone().map(|failure| io::Error::new(failure.kind(), failure));
        failure.map(Error::io(&path)).map_or(Ok(()), Err)
    }

    /// Starts a pack after the last, so that a number never comes to mean another file.
    pub fn start(&mut self) -> Result<u32, Error> {
        self.write_out()?;
        let number = self.open.last_key_value().map_or(1, |(last, _)| last + 1);
        let path = pack_path(&self.folder, number);
        let written =
            File::create_new(&path).map_err(Error::io(&path))?.write_all(&format::header(MAGIC));
        // The next try would otherwise fail for this file, and hide the cause.
        written.inspect_err(|_| _ = fs::remove_file(&path)).map_err(Error::io(&path))?;
        self.open.insert(number, OpenPack::new(&self.folder, number)?);
        self.tail = None;
        Ok(number)
    }

    /// Waits until the packs that hold `blobs` are on the disk, whichever bake wrote them.
    pub fn sync<'a>(&mut self, blobs: impl IntoIterator<Item = &'a Blob>) -> Result<(), Error> {
        self.write_out()?;
        for number in BTreeSet::from_iter(blobs.into_iter().map(|blob| blob.pack)) {
            let path = pack_path(&self.folder, number);
            // Windows syncs only a file that was opened for writing, and not just for appending.
            let file = File::options().write(true).open(&path);
            file.and_then(|file| disk::sync(&file)).map_err(Error::io(&path))?;
        }
        Ok(())
    }

    /// Deletes packs, which games can still read if open. A later collection retries any failure.
    pub fn remove(&mut self, numbers: impl RangeBounds<u32>) {
        if self.open.last_key_value().is_some_and(|(last, _)| numbers.contains(last)) {
            self.unwritten.clear();
        }
        self.tail = None;
        for (number, open) in self.open.extract_if(numbers, |_, _| true) {
            drop(open);
            let _ = fs::remove_file(pack_path(&self.folder, number));
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    /// A link that leads nowhere is listed and cannot be opened, as a pack that has just gone.
    #[test]
    fn an_old_pack_that_goes_after_it_was_listed_is_no_damage() {
        let folder = tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink("nowhere", pack_path(folder.path(), 1)).unwrap();
        fs::write(pack_path(folder.path(), 2), format::header(MAGIC)).unwrap();
        let packs = Packs::open(folder.path()).unwrap();
        assert!(packs.get(1).is_none() && packs.get(2).is_some());
    }
}
