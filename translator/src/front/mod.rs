//! Steps 1 and 2: from a source file to SPIR-V.

use crate::{Compiled, Diagnostic, Entry, FoundEntry, FrontOptions, Outcome, Preprocessed, Source};

/// The only way by which the translator sees files.
pub trait Files {
    /// The bytes at `path`, or `None` if no file is there. Every call is a dependency of the
    /// result, also one that finds nothing. `path` uses `/`, and has no `.` parts and no `..`
    /// after a name.
    fn read(&mut self, path: &str) -> std::io::Result<Option<Vec<u8>>>;
}

/// The versions of the compilers that are linked in and a hash of the translator's own sources,
/// the same on every platform.
pub fn identity() -> &'static str {
    env!("CARGO_PKG_VERSION")
}

/// The front ends. Keep one for the life of a worker, since they are slow to start.
#[derive(Default)]
pub struct Front {}

impl Front {
    /// The DXC library that `compiler = "auto"` means: `BAKE_DXC`, the Vulkan SDK's or the
    /// system's. It is not loaded. A `BAKE_DXC` that names no file is an error.
    pub fn find_dxc() -> Result<Option<std::path::PathBuf>, Box<Diagnostic>> {
        Ok(None)
    }

    /// The version and commit of the DXC library at `path`.
    pub fn dxc_version(&mut self, _path: &std::path::Path) -> Outcome<String> {
        Outcome::failed(Diagnostic::error("this build has no front end"))
    }

    /// Every `OpEntryPoint`, or every `[shader("…")]` function, or else `main`, whose stage
    /// `#pragma shader_stage` may give.
    pub fn entries(
        &mut self,
        _source: &Source,
        _options: &FrontOptions,
        _files: &mut dyn Files,
    ) -> Outcome<Vec<FoundEntry>> {
        Outcome::failed(Diagnostic::error("this build has no front end"))
    }

    /// Step 1.
    pub fn preprocess(
        &mut self,
        _source: &Source,
        _entry: &Entry,
        _options: &FrontOptions,
        _files: &mut dyn Files,
    ) -> Outcome<Preprocessed> {
        Outcome::failed(Diagnostic::error("this build has no front end"))
    }

    /// Step 2.
    pub fn compile(
        &mut self,
        _preprocessed: &Preprocessed,
        _entry: &Entry,
        _options: &FrontOptions,
    ) -> Outcome<Compiled> {
        Outcome::failed(Diagnostic::error("this build has no front end"))
    }
}
