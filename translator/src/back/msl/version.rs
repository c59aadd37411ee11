//! The version of MSL. Unless `bake.toml` sets one, a shader gets the lowest that is right for it.

use super::VERSION;
use crate::back::Emission;
use crate::diagnostic::Result;
use crate::{Diagnostic, Version};

/// Where that search starts. It has argument buffers that a host can write directly, and meshes.
pub const USUAL: Version = Version(3, 0);

/// Raises the shader's version to the one that `what` needs, or refuses if the user chose a lower one.
pub fn require(shader: &mut Emission, needed: Version, what: &str) -> Result<()> {
    if shader.options.values.list(VERSION).is_empty() {
        shader.version = shader.version.max(needed);
    }
    check(shader.version, needed, what)
}

pub fn check(version: Version, needed: Version, what: &str) -> Result<()> {
    if version >= needed {
        return Ok(());
    }
    let error = Diagnostic::unsupported(format!("{what} needs MSL {needed}"));
    Err(error.with_help(format!("{}, or leave it out", VERSION.advice(needed))).into())
}
