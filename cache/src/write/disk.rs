//! File operations that survive a crash, and that retry while another Windows program holds a file.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::Path;
use std::thread;
use std::time::{Duration, SystemTime};

use crate::Error;

/// Windows' `ERROR_ACCESS_DENIED`, which is also what it says of a file that is open.
const DENIED: i32 = 5;

/// Windows' `ERROR_SHARING_VIOLATION` and `ERROR_LOCK_VIOLATION`.
const HELD: [i32; 2] = [32, 33];

/// The waits between tries at a file that another program holds. They come to a second.
const WAITS_MS: [u64; 10] = [1, 2, 4, 8, 16, 32, 64, 128, 256, 512];

/// A file's length and time, by which a long-running bake sees that another process wrote to it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct FileStamp {
    pub length: u64,
    modified: Option<SystemTime>,
}

impl FileStamp {
    pub fn of(metadata: io::Result<Metadata>) -> Option<Self> {
        metadata.ok().map(|found| Self { length: found.len(), modified: found.modified().ok() })
    }
}

/// Whatever happens, `path` holds either its old bytes or all the new ones.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    let draft = path.with_extension("new");
    let write = |mut file: File| file.write_all(bytes).and_then(|()| sync(&file));
    let replaced = File::create(&draft).and_then(write).and_then(|()| rename(&draft, path));
    if replaced.is_err() {
        // The disk may be full, so free the draft's space.
        let _ = fs::remove_file(&draft);
    }
    replaced.map_err(Error::io(path))
}

/// Renames `draft` to `path`, with retries. On Windows, virus scanners and indexers hold each new
/// file for a moment, and outside NTFS any reader blocks a rename.
pub fn rename(draft: &Path, path: &Path) -> io::Result<()> {
    let is_open =
        |error: &io::Error| is_held(error) || is_denied_by_windows(error) && !path.is_dir();
    retry(is_open, || fs::rename(draft, path)).map_err(|error| match is_open(&error) {
        true => {
            io::Error::new(error.kind(), format!("{error}; close any program that has it open"))
        }
        false => error,
    })
}

/// Reads a file, with retries, because on Windows an editor may lock readers out while it saves.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    retry(is_held, || fs::read(path))
}

pub fn is_denied_by_windows(error: &io::Error) -> bool {
    cfg!(windows) && error.raw_os_error() == Some(DENIED)
}

fn is_held(error: &io::Error) -> bool {
    cfg!(windows) && error.raw_os_error().is_some_and(|code| HELD.contains(&code))
}

fn retry<T>(
    is_transient: impl Fn(&io::Error) -> bool,
    mut attempt: impl FnMut() -> io::Result<T>,
) -> io::Result<T> {
    for wait in WAITS_MS {
        match attempt() {
            Err(error) if is_transient(&error) => thread::sleep(Duration::from_millis(wait)),
            result => return result,
        }
    }
    attempt()
}

/// Waits until the file is on the disk. A file system that cannot sync is no error: on macOS this
/// asks the drive itself to flush, which network shares refuse.
pub fn sync(file: &File) -> io::Result<()> {
    /// `ENOTTY` and `ENOTSUP`.
    const MACOS_REFUSALS: [i32; 2] = [25, 45];
    let is_refusal = |error: &io::Error| {
        matches!(error.kind(), io::ErrorKind::Unsupported | io::ErrorKind::InvalidInput)
            || cfg!(target_os = "macos")
                && error.raw_os_error().is_some_and(|code| MACOS_REFUSALS.contains(&code))
    };
    file.sync_data().or_else(|error| if is_refusal(&error) { Ok(()) } else { Err(error) })
}

/// Waits until the renames in `folder` are on the disk. Windows has no such call, and some network
/// file systems refuse it; both keep renames and removals in order themselves.
pub fn sync_folder(folder: &Path) {
    if cfg!(unix) {
        let _ = File::open(folder).and_then(|folder| folder.sync_all());
    }
}

#[cfg(test)]
mod tests {
    use std::io::ErrorKind::{NotFound, ResourceBusy};

    use super::*;

    #[test]
    fn only_a_fault_that_may_pass_is_tried_again_and_not_for_ever() {
        for (kind, failures, outcome) in [
            (ResourceBusy, 3, (Ok(()), 4)),
            (ResourceBusy, usize::MAX, (Err(ResourceBusy), WAITS_MS.len() + 1)),
            (NotFound, 3, (Err(NotFound), 1)),
        ] {
            let mut tries = 0;
            let attempt = || {
                tries += 1;
                if tries > failures { Ok(()) } else { Err(kind.into()) }
            };
            let result = retry(|error| error.kind() == ResourceBusy, attempt);
            assert_eq!((result.map_err(|error| error.kind()), tries), outcome);
        }
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn a_file_that_cannot_be_synced_is_no_fault() {
        let file = File::options().write(true).open("/dev/null").unwrap();
        assert!(file.sync_data().is_err());
        sync(&file).unwrap();
    }

    #[cfg(windows)]
    #[test]
    fn a_file_that_is_held_for_good_is_refused_with_the_cure() {
        use std::os::windows::fs::OpenOptionsExt;

        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("index");
        replace(&path, b"old").unwrap();
        let held = File::options().read(true).share_mode(0).open(&path).unwrap();
        assert!(is_held(&read(&path).unwrap_err()));
        assert!(replace(&path, b"new").unwrap_err().to_string().contains("close any program"));
        drop(held);
        assert_eq!(read(&path).unwrap(), b"old");
    }
}
