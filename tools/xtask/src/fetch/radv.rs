//! Mesa's driver for AMD, with the shim that stands in for the GPU.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use bake_judges::{Suite, find};
use serde_json::json;

/// The suite keeps only its newest release, so the pin is to a year's releases.
const PACKAGES: [&str; 3] = ["mesa-vulkan-drivers=26.*", "mesa-drm-shim=26.*", "libvulkan1"];
/// It is written last, so a fetch that was cut short is begun again.
const MANIFEST: &str = "radv.json";

pub struct Radv(PathBuf);

impl Radv {
    pub fn fetch() -> Result<Self> {
        ensure!(cfg!(target_os = "linux"), "RADV runs only on Linux");
        let radv = Self(find::folder().join("radv"));
        if !radv.0.join(MANIFEST).is_file() {
            eprintln!("fetching RADV");
            fs::create_dir_all(&radv.0)?;
            super::debian::unpack(&PACKAGES, &radv.0).context("cannot fetch RADV")?;
            let driver = json!({ "library_path": "libvulkan_radeon.so", "api_version": "1.3.0" });
            let manifest = json!({ "file_format_version": "1.0.0", "ICD": driver });
            fs::write(radv.0.join(MANIFEST), manifest.to_string())?;
        }
        Ok(radv)
    }

    /// Runs a program through the suite's own loader, with this chip as its only Vulkan device.
    pub fn command(&self, program: &Path, chip: &str) -> Result<Command> {
        let suite = Suite::at(&self.0).context("RADV was fetched without its loader")?;
        let mut command = suite.loader();
        command.arg("--preload").arg(suite.library("libamdgpu_noop_drm_shim.so")).arg(program);
        command.env("VK_DRIVER_FILES", self.0.join(MANIFEST)).env("AMDGPU_GPU_ID", chip);
        command.env("VK_LOADER_LAYERS_DISABLE", "~all~").env("MESA_SHADER_CACHE_DISABLE", "true");
        Ok(command)
    }
}
