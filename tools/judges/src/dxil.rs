//! The validator inside Microsoft's DXC.

use std::path::PathBuf;
use std::process::Command;

use crate::Verdict;
use crate::process::{run, script, script_verdicts, temporary, text};

/// Checks DXIL containers, and the hash without which Direct3D 12 refuses them.
#[derive(Clone, Debug)]
pub struct DxilValidator {
    pub(crate) python: PathBuf,
    pub(crate) dxc: PathBuf,
}

impl DxilValidator {
    pub fn validate(&self, container: &[u8]) -> Verdict {
        self.validate_files(&[temporary(container).to_path_buf()]).remove(0)
    }

    /// The verdict on each file, in order.
    pub fn validate_files(&self, paths: &[PathBuf]) -> Vec<Verdict> {
        script_verdicts(&|| self.command("--signed"), paths)
    }

    /// DXC's listing of a container, followed by the validator's verdict.
    pub fn disassemble(&self, container: &[u8]) -> String {
        let output = run(self.command("--disassemble").arg(temporary(container).as_os_str()));
        assert!(!output.stdout.is_empty(), "cannot disassemble: {}", text(&output.stderr));
        text(&output.stdout)
    }

    fn command(&self, flag: &str) -> Command {
        let mut command = script(&self.python, "dxil_validate.py");
        command.env("BAKE_DXC", &self.dxc).arg(flag);
        command
    }
}
