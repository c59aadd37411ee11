//! The loader's own errors, and the errors of a bake that it passes on to a game.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use serde::{Deserialize, Serialize};

/// Why a cache or archive could not be opened or a shader found. Its text says what to do.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written.
    #[non_exhaustive]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// Nothing has been baked into this folder.
    #[non_exhaustive]
    NoCache {
        /// The folder.
        path: PathBuf,
    },
    /// A file fails its checksum or is cut short. The next bake mends a cache.
    #[non_exhaustive]
    Damaged {
        /// The file.
        path: PathBuf,
        /// Whether it is an archive, and not part of a cache.
        is_archive: bool,
    },
    /// A file was written by a later bake, in a format that this one cannot read.
    #[non_exhaustive]
    NewerFormat {
        /// The file.
        path: PathBuf,
        /// Its format's major version.
        version: u16,
        /// Whether it is an archive, and not part of a cache.
        is_archive: bool,
    },
    /// This file was not written by `bake pack`.
    #[non_exhaustive]
    NotAnArchive {
        /// The file.
        path: PathBuf,
    },
    /// A patch was opened alone, or mounted on other shaders than it was made for.
    #[non_exhaustive]
    WrongBase {
        /// The patch.
        path: PathBuf,
    },
    /// A whole archive was mounted.
    #[non_exhaustive]
    NotAPatch {
        /// The archive.
        path: PathBuf,
    },
    /// The project has no such shader, entry point, variant or target.
    #[non_exhaustive]
    NotFound {
        /// What is missing, and what is near it.
        message: String,
    },
    /// The project has this output, but the last bake failed on it, skipped it or left it for later.
    #[non_exhaustive]
    NotBaked {
        /// Which output it is, and what became of it.
        message: String,
    },
    /// A watcher on the network cannot be reached, refuses the game, or is not understood.
    #[non_exhaustive]
    Connection {
        /// Its address, and what went wrong.
        message: String,
    },
    /// [`Library::wait`](crate::Library::wait) gave up, and the request stands. Or a watcher on the
    /// network gave no first bake in time.
    #[non_exhaustive]
    TimedOut {
        /// Which output it is, and the likely cause.
        message: String,
    },
}

impl Error {
    pub(crate) fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { path: path.into(), source }
    }

    pub(crate) fn damaged(path: &Path) -> Self {
        Self::Damaged { path: path.into(), is_archive: false }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io { path, source } => write!(f, "cannot use {}: {source}", path.display()),
            Self::NoCache { path } => write!(
                f,
                "{} holds no baked shaders; run `bake`, and open the `.bake` folder beside bake.toml",
                path.display()
            ),
            Self::Damaged { path, is_archive: false } => {
                write!(f, "{} is damaged; run `bake` to mend it", path.display())
            }
            Self::Damaged { path, is_archive: true } => {
                write!(f, "{} is damaged or cut short; install or pack it again", path.display())
            }
            &Self::NewerFormat { ref path, version, is_archive } => {
                let (kind, cure) = match is_archive {
                    true => ("archive", "pack it with the bake that matches this loader"),
                    false => ("cache", "delete the cache folder and bake again"),
                };
                write!(
                    f,
                    "{} was written by a newer bake ({kind} format {version}; this one reads \
                     format {}); update, or {cure}",
                    path.display(),
                    crate::version::major(is_archive),
                )
            }
            Self::NotAnArchive { path } => write!(
                f,
                "{} is not a shader archive; open a file from `bake pack`, or a `.bake` folder",
                path.display()
            ),
            Self::WrongBase { path } => write!(
                f,
                "{} is a patch for an archive that is not open; open the one that `bake pack \
                 --base` was given, and mount its patches in order",
                path.display()
            ),
            Self::NotAPatch { path } => write!(
                f,
                "{} is a whole archive; open it as a library of its own, or make a patch with \
                 `bake pack --base`",
                path.display()
            ),
            Self::NotFound { message }
            | Self::NotBaked { message }
            | Self::Connection { message }
            | Self::TimedOut { message } => f.write_str(message),
        }
    }
}

impl std::error::Error for Error {}

/// An error of a bake. It displays as `bake` prints it, without colour.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Diagnostic {
    /// What is wrong.
    pub message: String,
    /// The file that it is about, from the folder of `bake.toml`.
    pub file: Option<String>,
    /// Its line, from 1.
    pub line: Option<u32>,
    /// Its column, from 1, in characters.
    pub column: Option<u32>,
    /// The whole message as `bake` prints it, with the source line and the advice.
    pub rendered: String,
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.rendered)
    }
}
