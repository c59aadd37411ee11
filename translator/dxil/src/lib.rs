//! Writes a signed DXIL container from SPIR-V.
//!
//! The caller has validated the module, left one entry point in it, inlined every call, frozen
//! every specialisation constant and decided where each resource lives. This crate only spells
//! that out. It is an inner part of bake, and its items may change in any release.

mod error;
mod options;

pub use error::Error;
pub use options::{Binding, Meaning, Normalisation, Options, Slot};

/// A signed container, and what the host must know of it.
#[derive(Clone, Debug, Default)]
pub struct Output {
    pub container: Vec<u8>,
    /// Whether the code reads the constant buffer at [`Options::draw_parameters`].
    pub reads_draw_parameters: bool,
    /// The names of the feature flags that are set.
    pub features: Vec<&'static str>,
    /// Where Direct3D cannot do what the shader says, and what it does instead.
    pub warnings: Vec<String>,
}

pub fn write(_module: &rspirv::dr::Module, _options: &Options) -> Result<Output, Error> {
    Err(Error::Unsupported { what: "any shader".into(), line: None })
}
