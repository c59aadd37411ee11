//! Mesa's Vulkan drivers, with the shims that stand in for their GPUs.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use bake_judges::{Suite, find};

/// The suite keeps only its newest release, so the pin is to a year's releases.
const PACKAGES: [&str; 3] = ["mesa-vulkan-drivers=26.*", "mesa-drm-shim=26.*", "libvulkan1"];

#[derive(Clone, Copy)]
pub struct Chip<'a> {
    shim: &'a str,
    driver: &'a str,
    /// The variable that tells the shim which chip to be, and its value.
    choice: Option<(&'a str, &'a str)>,
}

impl<'a> Chip<'a> {
    pub const NVIDIA: Self =
        Self { shim: "nouveau", driver: "nouveau", choice: Some(("NOUVEAU_CHIPSET", "192")) };
    pub const ADRENO: Self =
        Self { shim: "freedreno", driver: "freedreno", choice: Some(("FD_GPU_ID", "740")) };
    pub const APPLE: Self = Self { shim: "asahi", driver: "asahi", choice: None };

    pub const fn amd(name: &'a str) -> Self {
        Self { shim: "amdgpu", driver: "radeon", choice: Some(("AMDGPU_GPU_ID", name)) }
    }
}

pub struct Mesa(Suite);

impl Mesa {
    pub fn fetch() -> Result<Self> {
        ensure!(cfg!(target_os = "linux"), "Mesa's shims run only on Linux");
        let root = find::folder().join("mesa");
        if !root.exists() {
            eprintln!("fetching Mesa");
            fs::create_dir_all(find::folder())?;
            super::whole(&root, |root| super::debian::unpack(&PACKAGES, root))
                .context("cannot fetch Mesa")?;
        }
        Suite::at(&root).map(Self).context("Mesa was fetched without its loader")
    }

    /// Runs a program through the suite's own loader, with this chip as its only Vulkan device. The
    /// program and its arguments come next.
    pub fn command(&self, Chip { shim, driver, choice }: Chip) -> Command {
        let mut command = self.0.loader();
        command.arg("--preload").arg(self.0.library(&format!("lib{shim}_noop_drm_shim.so")));
        let manifests = self.0.path("share/vulkan/icd.d");
        command.env("VK_DRIVER_FILES", manifests.join(format!("{driver}_icd.json"))).envs(choice);
        command.env("VK_LOADER_LAYERS_DISABLE", "~all~").env("MESA_SHADER_CACHE_DISABLE", "true");
        command
    }
}
