//! vkd3d, which is Direct3D 12 on Vulkan.

use std::fs;

use anyhow::Result;
use bake_judges::find;

/// The suite keeps only its newest release, so the pin is to a major version.
const PACKAGES: [&str; 4] =
    ["libvkd3d-utils1=2.*", "libvkd3d-headers=2.*", "vkd3d-compiler=2.*", "libvulkan1"];

pub fn fetch() -> Result<()> {
    if find::vkd3d().is_ok() {
        return Ok(());
    }
    eprintln!("fetching vkd3d");
    // It is moved into place whole, so a fetch that was cut short is begun again.
    let scratch = tempfile::tempdir_in(find::folder())?;
    let root = scratch.path().join("root");
    super::debian::unpack(&PACKAGES, &root)?;
    Ok(fs::rename(root, find::fetched_vkd3d())?)
}
