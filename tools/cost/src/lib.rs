//! Asks a Vulkan driver's compiler what a SPIR-V module costs, for `cargo xtask cost`.
//!
//! It reads only the module and no reflection, so modules from any compiler are treated alike.

#[allow(unsafe_code)]
mod driver;
mod shader;

pub use driver::{Compiled, Driver};
pub use shader::Shader;
