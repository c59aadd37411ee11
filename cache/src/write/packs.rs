//! A folder's packs, and the end of the last one, where new blobs go.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::Error;
use crate::format::blob::{Pack, pack_path};
use crate::format::{self, HEADER_SIZE};

pub const MAGIC: &[u8; 8] = b"BAKEPACK";

/// A pack of this size takes no more, so that collecting can go a pack at a time.
const FULL: u64 = 256 << 20;

pub struct Packs {
    folder: PathBuf,
    /// Each with its length.
    open: BTreeMap<u32, (Arc<Pack>, u64)>,
    /// The last pack, once this process has appended to it.
    tail: Option<File>,
}

/// The numbers of the packs in `folder`.
pub fn numbers(folder: &Path) -> Result<Vec<u32>, Error> {
    let mut numbers = Vec::new();
    for file in fs::read_dir(folder).map_err(Error::io(folder))? {
        let path = file.map_err(Error::io(folder))?.path();
        let number = path.file_stem().and_then(|stem| stem.to_str()?.parse::<u16>().ok());
        numbers.extend(number.map(u32::from).filter(|&number| pack_path(folder, number) == path));
    }
    Ok(numbers)
}

impl Packs {
    pub fn open(folder: &Path) -> Result<Self, Error> {
        let mut open = BTreeMap::new();
        for number in numbers(folder)? {
            let path = pack_path(folder, number);
            let length = path.metadata().map_err(Error::io(&path))?.len();
            open.insert(number, (Arc::new(Pack::open(folder, number)?), length));
        }
        Ok(Self { folder: folder.into(), open, tail: None })
    }

    pub fn get(&self, number: u32) -> Option<Arc<Pack>> {
        self.open.get(&number).map(|(pack, _)| pack.clone())
    }

    /// Whether each pack on disk still ends where we left it.
    pub fn are_untouched(&self) -> bool {
        self.open.iter().all(|(&number, &(_, length))| {
            pack_path(&self.folder, number).metadata().is_ok_and(|found| found.len() == length)
        })
    }

    /// Gives the pack and the offset at which `stored` now lies.
    pub fn append(&mut self, stored: &[u8]) -> Result<(u32, u64), Error> {
        let number = match self.open.last_key_value() {
            Some((&last, (_, length))) if (HEADER_SIZE as u64..FULL).contains(length) => last,
            last => self.start(last.map_or(1, |(last, _)| last + 1))?,
        };
        let path = pack_path(&self.folder, number);
        let mut tail = match self.tail.take() {
            Some(tail) => tail,
            None => File::options().append(true).open(&path).map_err(Error::io(&path))?,
        };
        let written = tail.write_all(stored);
        let length = &mut self.open.get_mut(&number).expect("the last pack is open").1;
        let offset = *length;
        // A full disk may have taken a part, which the next blob must come after.
        *length = match written {
            Ok(()) => offset + stored.len() as u64,
            Err(_) => tail.metadata().map_or(FULL, |found| found.len()),
        };
        self.tail = Some(tail);
        written.map(|()| (number, offset)).map_err(Error::io(&path))
    }

    fn start(&mut self, number: u32) -> Result<u32, Error> {
        let path = pack_path(&self.folder, number);
        let created = File::create_new(&path);
        created
            .and_then(|mut file| file.write_all(&format::header(MAGIC)))
            .map_err(Error::io(&path))?;
        self.open.insert(number, (Arc::new(Pack::open(&self.folder, number)?), HEADER_SIZE as u64));
        self.tail = None;
        Ok(number)
    }
}
