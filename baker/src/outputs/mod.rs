//! The one owner of all that bake writes outside its caches.
//!
//! It refuses a bake's inputs, two outputs at one path, and a file that is not recognisably bake's.

mod disk;
pub mod export_list;
mod kind;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use rayon::prelude::*;

pub use self::disk::{Draft, create, follow_links, real, replace};
use self::disk::{is_stream, touch};
pub use self::kind::{CODE_HEADING, Kind};
use crate::report::Message;

/// A file that the command line asks for.
pub struct Wanted {
    pub flag: &'static str,
    pub kind: Kind,
    pub path: PathBuf,
}

/// Its paths are compared by [`canonical`].
#[derive(Default)]
pub struct Outputs {
    wanted: Vec<(PathBuf, Wanted)>,
    inputs: HashSet<PathBuf>,
    cache: PathBuf,
}

/// The same for every spelling of a file, be it there or not.
fn canonical(path: &Path) -> PathBuf {
    let real = real(path);
    match cfg!(any(windows, target_os = "macos")) {
        true => real.to_string_lossy().to_lowercase().into(),
        false => real,
    }
}

impl Outputs {
    pub fn new(wanted: Vec<Wanted>, cache: &Path) -> Self {
        let wanted = wanted.into_iter().map(|wanted| (canonical(&wanted.path), wanted));
        Self { wanted: wanted.collect(), inputs: HashSet::new(), cache: canonical(cache) }
    }

    pub fn is_empty(&self) -> bool {
        self.wanted.is_empty()
    }

    /// These are never written. A path that was looked for in vain is an input too.
    pub fn protect(&mut self, inputs: Vec<PathBuf>) {
        self.inputs.par_extend(inputs.par_iter().map(|path| canonical(path)));
    }

    /// Whether every wanted file may be written, as far as the inputs are known.
    pub fn check(&self) -> Result<(), Box<Message>> {
        self.wanted.iter().try_for_each(|(_, Wanted { flag, kind, path })| {
            self.check_one(path, *kind).map_err(|why| {
                let help = format!("give `{flag}` another file");
                let message = format!("`{flag}` would overwrite {}: {why}", path.display());
                Message::error(message).with_help(help).into()
            })
        })
    }

    fn check_one(&self, path: &Path, kind: Kind) -> io::Result<()> {
        if is_stream(path) {
            return Ok(());
        }
        self.check_unclaimed(path, 1)?;
        match fs::metadata(path) {
            Ok(found) if found.is_file() && kind.fits(path)? => Ok(()),
            Ok(found) if found.is_file() => {
                Err(io::Error::other(format!("it is not {} that bake wrote", kind.name())))
            }
            Ok(_) => Err(io::Error::other("it is not an ordinary file")),
            // Writing will say what is wrong, if anything is.
            Err(_) => Ok(()),
        }
    }

    /// Checks a file of an export. The export itself checks that bake wrote any old file there.
    pub fn check_free(&self, path: &Path) -> io::Result<()> {
        self.check_unclaimed(path, 0)
    }

    /// `own` is how many of the wanted files may be there.
    fn check_unclaimed(&self, path: &Path, own: usize) -> io::Result<()> {
        let canonical = canonical(path);
        let sharing = self.wanted.iter().filter(|(other, _)| *other == canonical);
        let flags = Vec::from_iter(sharing.map(|(_, wanted)| wanted.flag));
        let is_in_cache = canonical.parent() == Some(&self.cache)
            && canonical.file_name().is_some_and(bake_cache::write::is_cache_file);
        Err(io::Error::other(match () {
            () if self.inputs.contains(&canonical) => "the bake reads it".into(),
            () if flags.len() > own => format!("it is also the file of `{}`", flags[own]),
            () if is_in_cache => "it belongs to the cache".into(),
            () => return Ok(()),
        }))
    }

    /// Writes a wanted file. If it has these bytes it stays, so that build systems stay idle.
    pub fn write(&self, path: &Path, kind: Kind, bytes: &[u8]) -> io::Result<()> {
        self.check_one(path, kind)?;
        if is_stream(path) { fs::write(path, bytes) } else { replace(path, bytes) }
    }

    /// The same, and leaves it newer than all else that was written, its folder included.
    pub fn write_last(&self, path: &Path, kind: Kind, bytes: &[u8]) -> io::Result<()> {
        self.write(path, kind, bytes)?;
        if is_stream(path) { Ok(()) } else { touch(path, &bytes[..1]) }
    }

    pub fn remove(&self, path: &Path, kind: Kind) -> io::Result<()> {
        self.check_one(path, kind)?;
        if path.is_file() { fs::remove_file(real(path)) } else { Ok(()) }
    }
}
