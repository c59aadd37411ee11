//! A folder's packs, and the end of the last one, where new blobs go.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{Read, Write};
use std::ops::RangeBounds;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::disk::{self, Stamp};
use crate::Error;
use crate::format::blob::{Blob, Pack, pack_path};
use crate::format::{self, HEADER_SIZE};

pub const MAGIC: &[u8; 8] = b"BAKEPACK";

/// A pack of this size takes no more.
const FULL: u64 = 256 << 20;

pub struct Packs {
    folder: PathBuf,
    open: BTreeMap<u32, OpenPack>,
    /// The last pack, once this process has appended to it.
    tail: Option<File>,
}

struct OpenPack {
    pack: Arc<Pack>,
    /// `None` if the system will not say, and then the pack takes no more.
    stamp: Option<Stamp>,
}

impl OpenPack {
    fn new(folder: &Path, number: u32) -> Result<Self, Error> {
        let stamp = Stamp::of(pack_path(folder, number).metadata());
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
                pack => drop(open.insert(*number, pack?)),
            }
        }
        Ok(Self { folder: folder.into(), open, tail: None })
    }

    pub fn get(&self, number: u32) -> Option<Arc<Pack>> {
        self.open.get(&number).map(|open| open.pack.clone())
    }

    pub fn size(&self) -> u64 {
        self.open.values().map(OpenPack::length).sum()
    }

    /// A pack that is shorter than a header was cut short by a kill, and holds nothing.
    pub fn with_damaged_header(&self) -> impl Iterator<Item = u32> {
        self.open.keys().copied().filter(|&number| {
            let (path, mut header) = (pack_path(&self.folder, number), [0; HEADER_SIZE]);
            File::open(&path).and_then(|mut file| file.read_exact(&mut header)).is_ok()
                && format::after_header(&header, MAGIC, &path).is_err()
        })
    }

    /// Whether the folder has these packs and no others, each as we left it.
    pub fn are_untouched(&self) -> bool {
        numbers(&self.folder).is_ok_and(|numbers| numbers.len() == self.open.len())
            && self.open.iter().all(|(&number, OpenPack { stamp, .. })| {
                stamp.is_some() && Stamp::of(pack_path(&self.folder, number).metadata()) == *stamp
            })
    }

    /// Gives the pack and the offset at which `stored` now lies.
    pub fn append(&mut self, stored: &[u8]) -> Result<(u32, u64), Error> {
        let number = match self.open.last_key_value() {
            Some((&last, open)) if (HEADER_SIZE as u64..FULL).contains(&open.length()) => last,
            _ => self.start()?,
        };
        let path = pack_path(&self.folder, number);
        let mut tail = match self.tail.take() {
            Some(tail) => tail,
            None => File::options().append(true).open(&path).map_err(Error::io(&path))?,
        };
        let open = self.open.get_mut(&number).expect("the last pack is open");
        let offset = open.length();
        let written = tail.write_all(stored);
        // A full disk may have taken a part, which the next blob must come after.
        open.stamp = Stamp::of(tail.metadata());
        self.tail = Some(tail);
        written.map(|()| (number, offset)).map_err(Error::io(&path))
    }

    /// Starts a pack after the last, so that a number never comes to mean another file.
    pub fn start(&mut self) -> Result<u32, Error> {
        let number = self.open.last_key_value().map_or(1, |(last, _)| last + 1);
        let path = pack_path(&self.folder, number);
        let created = File::create_new(&path);
        created
            .and_then(|mut file| file.write_all(&format::header(MAGIC)))
            .map_err(Error::io(&path))?;
        self.open.insert(number, OpenPack::new(&self.folder, number)?);
        self.tail = None;
        Ok(number)
    }

    /// Waits until the packs that hold `blobs` are on the disk, whichever bake wrote them.
    pub fn sync<'a>(&self, blobs: impl IntoIterator<Item = &'a Blob>) -> Result<(), Error> {
        for number in BTreeSet::from_iter(blobs.into_iter().map(|blob| blob.pack)) {
            let path = pack_path(&self.folder, number);
            // Windows flushes only what was opened with the whole right to write.
            let file = File::options().write(true).open(&path);
            file.and_then(|file| disk::sync(&file)).map_err(Error::io(&path))?;
        }
        Ok(())
    }

    /// A game that has one open goes on reading it. If the system refuses, a later collection tries again.
    pub fn remove(&mut self, numbers: impl RangeBounds<u32>) {
        self.tail = None;
        for (number, open) in self.open.extract_if(numbers, |_, _| true) {
            drop(open);
            let _ = fs::remove_file(pack_path(&self.folder, number));
        }
    }
}
