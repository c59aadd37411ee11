//! Wine's Direct3D 12 on Vulkan. Its DXIL reader shares no code with DXC, dxil-spirv or bake.

use std::fs::File;
use std::path::{Path, PathBuf};

use crate::process::{run, temporary, text};
use crate::{Rejection, Suite, Verdict};

/// vkd3d's libraries and headers.
#[derive(Clone, Debug)]
pub struct Vkd3d {
    pub suite: Suite,
}

impl Vkd3d {
    /// Where `cargo xtask fetch` puts the program that it builds from `scripts/vkd3d_read.c`.
    pub fn reader(&self) -> PathBuf {
        self.suite.path("bin/vkd3d-read")
    }

    /// Whether it can turn a container into SPIR-V. A rejection is its first error.
    pub fn read(&self, container: &[u8]) -> Verdict {
        self.read_file(&temporary(container))
    }

    pub fn read_file(&self, container: &Path) -> Verdict {
        let input = File::open(container).expect("cannot open the container");
        let finished = run(self.suite.loader().arg(self.reader()).stdin(input));
        match finished.status.code() {
            Some(0) => Ok(()),
            Some(1) => {
                let said = text(&finished.stdout);
                let error = said.lines().find_map(|line| Some(&line[line.find(": E")? + 2..]));
                Err(Rejection(error.unwrap_or("it gives no reason").into()))
            }
            Some(_) => panic!("vkd3d's reader failed: {}", text(&finished.stderr)),
            None => Err(Rejection(format!("the judge crashed: {}", finished.status))),
        }
    }
}
