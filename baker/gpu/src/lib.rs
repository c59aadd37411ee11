//! Asks a Vulkan driver's compiler what a SPIR-V module costs.
//!
//! It reads only the module and no reflection, so modules from any compiler are treated alike. A
//! driver may crash or hang, so call this in a process that can be spared. This crate is an inner
//! part of bake, and its items may change in any release.

#[allow(unsafe_code)]
mod device;
mod figures;
mod globals;
mod partner;
#[allow(unsafe_code)]
mod pipeline;
mod shader;

pub use device::{Driver, has_name};
pub use figures::Figures;
pub use pipeline::Compiled;
pub use shader::Shader;
