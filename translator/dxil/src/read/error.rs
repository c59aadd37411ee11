//! Why no SPIR-V was made from a container.

use std::fmt;

use bake_spirv::Missing;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ReadError {
    /// Valid DXIL that SPIR-V, or this reader, cannot say. Only a debug module has lines.
    Unsupported { what: String, line: Option<u32> },
    /// The source means something else to Vulkan than DXIL can say, so DXC must write the SPIR-V.
    OnlyVulkan,
    /// The bytes are not what DXC writes.
    Damaged(&'static str),
}

pub type Result<T, E = ReadError> = std::result::Result<T, E>;

pub fn unsupported<T>(what: impl Into<String>) -> Result<T> {
    Err(ReadError::Unsupported { what: what.into(), line: None })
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

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unsupported { what, .. } => write!(f, "SPIR-V cannot carry {what}"),
            Self::OnlyVulkan => write!(f, "DXIL cannot say what this source means to Vulkan"),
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
