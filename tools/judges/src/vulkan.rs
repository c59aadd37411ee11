//! Mesa's software Vulkan driver, under Khronos' validation layer.

use std::env;
use std::ffi::OsStr;
use std::path::PathBuf;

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
    /// The variables that lead the loader to the driver and the layer, and set the driver up.
    /// `cargo xtask test` sets them for every test.
    pub fn environment(&self) -> [(&'static str, &OsStr); 3] {
        [
            ("VK_DRIVER_FILES", self.driver.as_ref()),
            ("VK_ADD_LAYER_PATH", self.layers.as_ref()),
            // With one thread, a shader that races on seeded data still gives the same result twice.
            ("LP_NUM_THREADS", "1".as_ref()),
        ]
    }

    /// Sets those that are unset in this process, so that plain `cargo test` finds `.judges` too.
    #[allow(unsafe_code)]
    pub(crate) fn activate(&self) {
        for (name, value) in self.environment() {
            if env::var_os(name).is_none() {
                // SAFETY: Rust's own readers take a lock. The loader and the driver do not, but no
                // test loads them before it has been here, after which nothing more is set.
                unsafe { env::set_var(name, value) };
            }
        }
    }
}
