//! Why an install failed, and what to do about it.

use std::path::PathBuf;
use std::{fmt, io};

#[derive(Debug)]
pub enum Error {
    Unreadable { source: String, reason: String },
    WrongHash { source: String, file: String, found: String, pinned: String },
    Unpack { file: String, reason: String },
    Unwritable(PathBuf, io::Error),
}

impl Error {
    pub fn help(&self) -> &'static str {
        match self {
            Self::Unreadable { .. } => {
                "`--from` takes a mirror's address or a downloaded copy; HTTPS_PROXY names a proxy"
            }
            Self::WrongHash { .. } => {
                "nothing was installed; try again, or give `--from` an unchanged copy of that file"
            }
            Self::Unpack { .. } => {
                "unpack it yourself, and name its dxcompiler library in BAKE_DXC"
            }
            Self::Unwritable(..) => {
                "check the folder's permissions and free space, and close programs that use its DXC"
            }
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreadable { source, reason } => write!(f, "cannot read {source}: {reason}"),
            Self::WrongHash { source, file, found, pinned } => {
                write!(
                    f,
                    "{source} is not Microsoft's {file}: its SHA-256 is {found}, not {pinned}"
                )
            }
            Self::Unpack { file, reason } => write!(f, "cannot unpack {file}: {reason}"),
            Self::Unwritable(folder, error) => {
                write!(f, "cannot write {}: {error}", folder.display())
            }
        }
    }
}

impl std::error::Error for Error {}
