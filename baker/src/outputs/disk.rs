//! Writes that leave a file old or new, and always whole.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use bake_cache::write;
use tempfile::NamedTempFile;

use crate::files::resolve;

/// More links in a row than any system follows.
const MOST_LINKS: usize = 64;

/// A file's next bytes, beside it. Dropping it leaves the file as it was.
pub struct Draft {
    file: NamedTempFile,
    path: PathBuf,
}

impl Draft {
    /// `None` if the file has these bytes. A link stays, and the draft is for what it leads to.
    pub fn new(path: &Path, bytes: &[u8]) -> io::Result<Option<Self>> {
        let is_as_long =
            path.metadata().is_ok_and(|old| old.is_file() && old.len() == bytes.len() as u64);
        if is_as_long && fs::read(path).is_ok_and(|old| old == bytes) {
            return Ok(None);
        }
        let path = if path.is_symlink() { real(path) } else { path.into() };
        if path.is_symlink() {
            return Err(io::Error::other("its links lead in a circle"));
        }
        let folder = Path::new(".").join(path.parent().unwrap_or(Path::new("")));
        fs::create_dir_all(&folder)?;
        // A plain temporary file would be readable by its owner alone.
        let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        file.as_file_mut().write_all(bytes)?;
        // Some file systems have no modes. On Windows, a read-only file could not be replaced again.
        if let Some(old) = path.metadata().ok().filter(|_| cfg!(unix)) {
            let _ = file.as_file().set_permissions(old.permissions());
        }
        Ok(Some(Self { file, path }))
    }

    /// A game that has the old file mapped, or a hard link to it, keeps the old bytes.
    pub fn finish(self) -> io::Result<()> {
        // On Windows, `persist` takes no long path and replaces no file that is open.
        let mut draft = self.file.into_temp_path();
        write::rename(&draft, &self.path)?;
        draft.disable_cleanup(true);
        Ok(())
    }
}

/// Puts a new file in the old one's place, whole even after a power cut.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let Some(draft) = Draft::new(path, bytes)? else { return Ok(()) };
    write::sync(draft.file.as_file())?;
    draft.finish()
}

/// Never overwrites.
pub fn create(path: &Path, bytes: &[u8]) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let written = File::create_new(path)?.write_all(bytes);
    written.inspect_err(|_| _ = fs::remove_file(path))
}

/// Writes the file's `start` again, so that its own file system gives it the time.
pub(super) fn touch(path: &Path, start: &[u8]) -> io::Result<()> {
    File::options().write(true).open(path)?.write_all(start)
}

/// Whether it is a pipe or a terminal or the like, which is written to and never replaced.
pub(super) fn is_stream(path: &Path) -> bool {
    #[cfg(unix)]
    return path.metadata().is_ok_and(|found| {
        use std::os::unix::fs::FileTypeExt;
        found.file_type().is_char_device() || found.file_type().is_fifo()
    });
    #[cfg(not(unix))]
    path.as_os_str().eq_ignore_ascii_case("nul")
}

/// The absolute path with no links in it, whether or not anything is there.
pub fn real(path: &Path) -> PathBuf {
    resolve(path).unwrap_or_else(|_| {
        let absolute = std::path::absolute(path).unwrap_or(path.into());
        let path = follow_links(absolute, &mut Vec::new());
        let known = path.ancestors().find_map(|part| Some((part, resolve(part).ok()?)));
        let Some((part, mut real)) = known else { return path };
        for name in path.iter().skip(part.iter().count()) {
            if name == ".." { _ = real.pop() } else { real.push(name) }
        }
        real
    })
}

/// Where `path` leads, whether or not anything is there. Each link on the way may be turned
/// elsewhere, so its folder is added to `folders`.
pub fn follow_links(mut path: PathBuf, folders: &mut Vec<PathBuf>) -> PathBuf {
    for _ in 0..MOST_LINKS {
        let first = path.ancestors().filter_map(|part| Some((part, part.read_link().ok()?))).last();
        let Some((link, target)) = first else { break };
        let (Some(folder), Ok(rest)) = (link.parent(), path.strip_prefix(link)) else { break };
        folders.push(folder.into());
        path = folder.join(target).join(rest).components().collect();
    }
    path
}
