//! Blobs of code, reflection or other data. They are appended to pack files, and never changed.
//!
//! ```text
//! pack = header("BAKEPACK") zstd-frame*
//! ```

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};
use zstd::zstd_safe::DCtx;

use super::Hash;
use crate::Error;

/// The most that a blob may hold, and so the most that a damaged index can make us allocate.
pub const MAX_SIZE: u32 = 256 << 20;

/// Where a blob lies, and how to check it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Blob {
    /// The hash of the unpacked bytes.
    pub hash: Hash,
    pub size: u32,
    pub pack: u32,
    pub offset: u64,
    pub stored_size: u32,
    /// The checksum of the stored bytes, so that a bake can check them without unpacking.
    pub check: [u8; 8],
}

pub fn check(stored: &[u8]) -> [u8; 8] {
    let hash = blake3::hash(stored);
    std::array::from_fn(|index| hash.as_bytes()[index])
}

pub fn pack_path(folder: &Path, number: u32) -> PathBuf {
    folder.join(format!("{number}.pack"))
}

/// A pack that is open for reading. It stays readable if the file is deleted.
#[derive(Debug)]
pub struct Pack {
    path: PathBuf,
    file: Mutex<File>,
}

impl Pack {
    pub fn open(folder: &Path, number: u32) -> Result<Self, Error> {
        let path = pack_path(folder, number);
        match File::open(&path) {
            Ok(file) => Ok(Self { path, file: Mutex::new(file) }),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Err(Error::damaged(&path)),
            Err(source) => Err(Error::Io { path, source }),
        }
    }

    /// The blob's bytes as stored, checked.
    pub fn stored(&self, blob: &Blob) -> Result<Vec<u8>, Error> {
        if blob.size.max(blob.stored_size) > MAX_SIZE {
            return Err(Error::damaged(&self.path));
        }
        let mut stored = vec![0; blob.stored_size as usize];
        let read = {
            let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
            file.seek(SeekFrom::Start(blob.offset)).and_then(|_| file.read_exact(&mut stored))
        };
        match read {
            Ok(()) if check(&stored) == blob.check => Ok(stored),
            Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => {
                Err(Error::io(&self.path)(error))
            }
            _ => Err(Error::damaged(&self.path)),
        }
    }

    /// The blob's bytes, unpacked and checked.
    pub fn read(&self, blob: &Blob) -> Result<Vec<u8>, Error> {
        unpack(blob, &self.stored(blob)?).ok_or_else(|| Error::damaged(&self.path))
    }
}

/// The bytes of a blob, if `stored` unpacks to its hash.
pub fn unpack(blob: &Blob, stored: &[u8]) -> Option<Vec<u8>> {
    let mut bytes = Vec::with_capacity((blob.size <= MAX_SIZE).then_some(blob.size as usize)?);
    with_context(|context| context.decompress(&mut bytes, stored)).ok()?;
    (blake3::hash(&bytes) == blob.hash).then_some(bytes)
}

thread_local! {
    static CONTEXT: RefCell<DCtx<'static>> = RefCell::new(DCtx::create());
}

/// Runs `work` with this thread's zstd context, or with a new one if that is already destroyed, as
/// it may be when a thread-local's destructor looks a shader up.
pub fn with_context<T>(mut work: impl FnMut(&mut DCtx<'static>) -> T) -> T {
    let kept = CONTEXT.try_with(|context| work(&mut context.borrow_mut()));
    kept.unwrap_or_else(|_| work(&mut DCtx::create()))
}
