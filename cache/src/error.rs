//! Why a cache could not be opened or a shader found.

use std::path::{Path, PathBuf};
use std::{fmt, io};

/// Why a cache could not be opened or a shader found. Its text says what to do.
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
    /// A file fails its checksum or is cut short. The next bake mends it.
    #[non_exhaustive]
    Damaged {
        /// The file.
        path: PathBuf,
    },
    /// A file was written by a later bake, in a format that this one cannot read.
    #[non_exhaustive]
    NewerFormat {
        /// The file.
        path: PathBuf,
        /// Its format's major version.
        version: u16,
    },
    /// The project has no such shader, entry point, variant or target.
    #[non_exhaustive]
    NotFound {
        /// What is missing, and what is near it.
        message: String,
    },
    /// The project has this output, but the last bake failed on it or skipped it.
    #[non_exhaustive]
    NotBaked {
        /// Which output, and which of the two.
        message: String,
    },
}

impl Error {
    pub(crate) fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { path: path.into(), source }
    }

    pub(crate) fn damaged(path: &Path) -> Self {
        Self::Damaged { path: path.into() }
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
            Self::Damaged { path } => {
                write!(f, "{} is damaged; run `bake` to mend it", path.display())
            }
            Self::NewerFormat { path, version } => write!(
                f,
                "{} was written by a newer bake (cache format {version}; this one reads format {}); \
                 update, or delete the cache folder and bake again",
                path.display(),
                crate::format::MAJOR,
            ),
            Self::NotFound { message } | Self::NotBaked { message } => f.write_str(message),
        }
    }
}

impl std::error::Error for Error {}
