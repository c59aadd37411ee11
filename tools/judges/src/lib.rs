//! Finds and runs the outside programs that judge bake's output.
//!
//! A test asks for each judge that it needs, and returns if one is missing:
//!
//! ```no_run
//! # fn test(code: &[u8]) {
//! let Some(validator) = bake_judges::dxil_validator() else { return };
//! validator.validate(code).unwrap();
//! # }
//! ```
//!
//! That records the test as skipped, for `cargo xtask test` to list. Under `CI=true` it fails the
//! test instead. Programs that are not tests use [`find`], which records nothing.

mod dxil;
pub mod find;
mod msl;
mod msl_compiler;
mod process;
mod skip;
mod spirv;
mod suite;
mod vkd3d;
mod vulkan;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Once;

pub use dxil::DxilValidator;
pub use find::Missing;
pub use msl::MslChecker;
pub use msl_compiler::MslCompiler;
pub use process::{Rejection, Verdict};
pub use skip::{SKIP_LOG, in_ci};
pub use spirv::SpirvTools;
pub use suite::Suite;
pub use vkd3d::Vkd3d;
pub use vulkan::Vulkan;

/// Microsoft's compiler library, to give to bake as `BAKE_DXC`.
pub fn dxc() -> Option<PathBuf> {
    skip::unless(find::dxc())
}

/// `spirv-val`, `spirv-as` and `spirv-dis`.
pub fn spirv_tools() -> Option<SpirvTools> {
    skip::unless(find::spirv_tools())
}

/// The validator inside DXC.
pub fn dxil_validator() -> Option<DxilValidator> {
    skip::unless(find::dxil_validator())
}

/// clang with a stand-in for Metal's library.
pub fn msl_checker() -> Option<MslChecker> {
    skip::unless(find::msl_checker())
}

/// lavapipe, with a Vulkan loader and the validation layer, ready for use in this process.
pub fn vulkan() -> Option<Vulkan> {
    static ACTIVATION: Once = Once::new();
    skip::unless(find::vulkan()).inspect(|vulkan| ACTIVATION.call_once(|| vulkan.activate()))
}

/// The program that turns DXIL back into SPIR-V with dxil-spirv.
pub fn dxil_readback() -> Option<PathBuf> {
    skip::unless(find::dxil_readback())
}

/// Direct3D 12 on Vulkan.
pub fn vkd3d() -> Option<Vkd3d> {
    skip::unless(find::vkd3d())
}

/// The TOML checker that editors use, which reads JSON Schemas.
pub fn taplo() -> Option<PathBuf> {
    skip::unless(find::taplo())
}

/// A `PATH` that has the build systems which read bake's depfiles.
pub fn build_tools() -> Option<OsString> {
    skip::unless(find::build_tools())
}

/// The program `clang`.
pub fn clang() -> Option<PathBuf> {
    skip::unless(find::clang())
}

/// The prefix in which SDL3 is installed.
pub fn sdl3() -> Option<PathBuf> {
    skip::unless(find::sdl3())
}

/// An X server that needs no screen.
pub fn xvfb() -> Option<PathBuf> {
    skip::unless(find::xvfb())
}

/// The programs of a Remote Execution server.
pub struct RemoteServer {
    /// The folder with `buildbox-casd`, `buildbox-worker` and `buildbox-run-hosttools`.
    pub buildbox: PathBuf,
    /// A prefix with BuildGrid and PostgreSQL, if that is to be the server.
    pub buildgrid: Option<PathBuf>,
}

pub fn remote_server() -> Option<RemoteServer> {
    skip::unless(find::remote_server())
}
