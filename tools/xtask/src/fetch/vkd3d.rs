//! vkd3d, which is Direct3D 12 on Vulkan.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result};
use bake_judges::{Suite, Vkd3d, find};

use crate::programs;

/// The suite keeps only its newest release, so the pin is to a major version.
/// The last package has Vulkan's registry, `vk.xml`.
const PACKAGES: [&str; 4] =
    ["libvkd3d-utils1=2.*", "libvkd3d-headers=2.*", "libvulkan1", "libvulkan-dev"];

pub fn fetch() -> Result<()> {
    let root = find::fetched_vkd3d();
    if !root.exists() {
        eprintln!("fetching vkd3d");
        super::whole(&root, |root| super::debian::unpack(&PACKAGES, root))?;
    }
    build_reader(&Vkd3d { suite: Suite::at(&root).context("it came without its loader")? })
}

/// Built every time, so that it follows its source.
fn build_reader(vkd3d: &Vkd3d) -> Result<()> {
    fs::create_dir_all(vkd3d.suite.path("bin"))?;
    let mut build = Command::new("cc");
    build.arg(find::repository().join("tools/judges/scripts/vkd3d_read.c"));
    build.arg("-I").arg(vkd3d.suite.path("include/vkd3d"));
    build.arg(vkd3d.suite.library("libvkd3d-shader.so.1")).arg("-Wl,--allow-shlib-undefined");
    programs::run(build.arg("-o").arg(vkd3d.reader()))
}
