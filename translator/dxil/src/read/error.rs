//! Why no SPIR-V was made from a container.

use std::fmt;

use bake_spirv::Missing;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ReadError {
    /// Valid DXIL that SPIR-V, or this reader, cannot say. Only a debug module has lines.
    Unsupported { what: String, line: Option<u32> },
    /// DXIL has lost something that DXC's SPIR-V keeps. The words say what, and follow "since".
    OnlyVulkan(&'static str),
    /// The bytes are not what DXC writes.
    Damaged(&'static str),
}

pub type Result<T, E = ReadError> = std::result::Result<T, E>;

pub fn unsupported<T>(what: impl Into<String>) -> Result<T> {
    Err(ReadError::Unsupported { what: what.into(), line: None })
}

pub fn only_vulkan<T>(reason: &'static str) -> Result<T> {
    Err(ReadError::OnlyVulkan(reason))
}

pub fn damaged<T>(what: &'static str) -> Result<T> {
    Err(ReadError::Damaged(what))
}

pub trait OrDamaged<T> {
    /// `what` names the part that is missing or wrong.
    fn or_damaged(self, what: &'static str) -> Result<T>;
}

impl<T> OrDamaged<T> for Option<T> {
    fn or_damaged(self, what: &'static str) -> Result<T> {
        self.ok_or(ReadError::Damaged(what))
    }
}

impl ReadError {
    pub fn line(&self) -> Option<u32> {
        match *self {
            Self::Unsupported { line, .. } => line,
            _ => None,
        }
    }
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unsupported { what, .. } => write!(f, "SPIR-V cannot carry {what}"),
            Self::OnlyVulkan(reason) => f.write_str(reason),
            Self::Damaged(what) => write!(f, "cannot read {what} in DXC's output"),
        }
    }
}

impl From<Missing> for ReadError {
    fn from(Missing(what): Missing) -> Self {
        Self::Damaged(what)
    }
}

impl std::error::Error for ReadError {}
