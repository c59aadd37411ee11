//! Wine's Direct3D 12 on Vulkan. Its DXIL reader shares no code with DXC, dxil-spirv or bake.

use std::path::Path;

use crate::process::{run, temporary, text};
use crate::{Rejection, Suite, Verdict};

/// vkd3d's libraries, headers and compiler.
#[derive(Clone, Debug)]
pub struct Vkd3d {
    pub suite: Suite,
}

impl Vkd3d {
    /// Whether it can turn a container into SPIR-V. A rejection is its first error.
    pub fn read(&self, container: &[u8]) -> Verdict {
        self.read_file(&temporary(container))
    }

    pub fn read_file(&self, container: &Path) -> Verdict {
        let output = temporary(&[]);
        let mut command = self.suite.loader();
        command.arg(self.suite.path("bin/vkd3d-compiler"));
        command.args(["-x", "dxbc-dxil", "-b", "spirv-binary", "-o"]).arg(&output).arg(container);
        let finished = run(command.env("VKD3D_SHADER_DEBUG", "none"));
        if finished.status.success() {
            return Ok(());
        }
        let said = text(&finished.stderr);
        let error = said.lines().find_map(|line| Some(&line[line.find(": E")? + 2..]));
        Err(Rejection(error.map_or_else(|| format!("{} {said}", finished.status), String::from)))
    }
}
