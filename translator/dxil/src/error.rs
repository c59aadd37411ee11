//! Why no container was written.

use std::fmt;

use bake_spirv::Missing;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// A valid construct that Direct3D 12, or this writer, lacks. `line` is a file and a line in it.
    Unsupported { what: String, line: Option<(String, u32)> },
    /// A construct that needs a later shader model, `6.minor`.
    ShaderModel { what: String, minor: u32 },
    /// The module or the options break this crate's contract: a fault in bake, not in the shader.
    Internal(String),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

pub fn unsupported<T>(what: impl Into<String>) -> Result<T> {
    Err(Error::Unsupported { what: what.into(), line: None })
}

pub fn internal<T>(what: impl Into<String>) -> Result<T> {
    Err(Error::Internal(what.into()))
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unsupported { what, .. } => {
                write!(f, "the DXIL back end does not support {what}")
            }
            Self::ShaderModel { what, minor } => write!(f, "{what} needs shader model 6.{minor}"),
            Self::Internal(what) => write!(f, "the DXIL back end went wrong: {what}"),
        }
    }
}

impl From<Missing> for Error {
    fn from(missing: Missing) -> Self {
        Self::Internal(missing.to_string())
    }
}

impl std::error::Error for Error {}
