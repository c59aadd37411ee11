//! Mesa's software Vulkan driver, under Khronos' validation layer.

use std::path::{Path, PathBuf};

/// The three parts of a Vulkan that needs no GPU.
#[derive(Clone, Debug)]
pub struct Vulkan {
    /// The loader library, for `ash::Entry::load_from`. A bare name means the system's.
    pub loader: PathBuf,
    /// lavapipe's manifest.
    pub driver: PathBuf,
    /// The folder with the validation layer's manifest.
    pub layers: PathBuf,
}

impl Vulkan {
    /// The variables that lead the loader to the driver and the layer. `cargo xtask test` sets
    /// them for every test.
    pub fn environment(&self) -> [(&'static str, &Path); 2] {
        [("VK_DRIVER_FILES", &self.driver), ("VK_ADD_LAYER_PATH", &self.layers)]
    }
}
