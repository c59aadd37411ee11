//! Khronos' SPIRV-Tools.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::process::{run, temporary, text};
use crate::{Rejection, Verdict};

/// A recent `spirv-val`, with the assembler and disassembler beside it.
#[derive(Clone, Debug)]
pub struct SpirvTools {
    pub(crate) folder: PathBuf,
}

impl SpirvTools {
    /// Validates a module for Vulkan 1.2, bake's default.
    pub fn validate(&self, module: &[u8]) -> Verdict {
        self.validate_with(module, &["--target-env", "vulkan1.2"])
    }

    /// Validates a module with these arguments, such as `--scalar-block-layout`.
    pub fn validate_with(&self, module: &[u8], arguments: &[&str]) -> Verdict {
        self.validate_file(&temporary(module), arguments)
    }

    pub fn validate_file(&self, path: &Path, arguments: &[&str]) -> Verdict {
        self.run("spirv-val", path, arguments).map(drop)
    }

    /// Assembles text for an environment such as `vulkan1.2` or `spv1.0`.
    pub fn assemble(&self, source: &str, environment: &str) -> Result<Vec<u8>, Rejection> {
        let arguments = ["--target-env", environment, "-o", "-"];
        self.run("spirv-as", &temporary(source.as_bytes()), &arguments)
    }

    pub fn disassemble(&self, module: &[u8]) -> Result<String, Rejection> {
        self.run("spirv-dis", &temporary(module), &["--no-color"]).map(|bytes| text(&bytes))
    }

    fn run(&self, program: &str, path: &Path, arguments: &[&str]) -> Result<Vec<u8>, Rejection> {
        let output = run(Command::new(self.folder.join(program)).args(arguments).arg(path));
        if output.status.success() {
            return Ok(output.stdout);
        }
        Err(Rejection(text(&[output.stderr, output.stdout].concat())))
    }
}
