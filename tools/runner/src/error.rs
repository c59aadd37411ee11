//! Why a shader gave no result.

use serde::{Deserialize, Serialize};

/// Why a shader gave no result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file is missing or malformed, or the data does not suit the shader.
    #[error("{0}")]
    Input(String),
    /// The runner or the device lacks something that the shader needs.
    #[error("cannot run {0}")]
    Unsupported(String),
    /// dxil-spirv could not read the container.
    #[error("the DXIL could not be read back: {0}")]
    Readback(String),
    /// The validation layer spoke.
    #[error("the validation layer says: {}", .0.join("\n"))]
    Validation(Vec<String>),
    /// By Vulkan's registry, no device can be created with what the loader lists.
    #[error("the requirements are incomplete: {0}")]
    Requirements(String),
    /// Vulkan is missing, or one of its calls failed.
    #[error("Vulkan failed: {0}")]
    Vulkan(String),
    /// vkd3d or DXC is missing, or one of their calls failed.
    #[error("Direct3D 12 failed: {0}")]
    Direct3d(String),
    /// A texture's level is chosen in a quad that some lanes have left, which has no defined result.
    #[error("cannot run a choice of level in a quad whose lanes have parted")]
    PartedQuad,
    /// clang rejected the MSL, or the code did what Metal does not allow.
    #[error("as Metal, {0}")]
    Metal(String),
    /// The shader did not finish in time.
    #[error("it did not finish in time")]
    Hung,
    /// The process that ran the shader died.
    #[error("the driver crashed ({0})")]
    Crashed(String),
}

impl From<ash::vk::Result> for Error {
    fn from(result: ash::vk::Result) -> Self {
        Self::Vulkan(format!("{result:?}"))
    }
}

impl From<rspirv::dr::Error> for Error {
    fn from(error: rspirv::dr::Error) -> Self {
        Self::Unsupported(format!("it, since a partner shader could not be built: {error}"))
    }
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

pub(crate) fn unsupported<T>(what: impl Into<String>) -> Result<T> {
    Err(Error::Unsupported(what.into()))
}
