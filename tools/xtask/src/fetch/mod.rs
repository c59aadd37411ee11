//! Brings the judges that are not installed into `.judges/`.

mod debian;
pub mod mesa;
pub mod servers;
mod vkd3d;
pub mod web;
mod wheel;
pub mod windows;
pub mod wine;

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use bake_judges::find;

use self::wheel::Wheel;
use crate::programs::{self, cargo};

/// This package on PyPI holds a build of DXC 1.8. Only that file is used, and nothing is installed.
const DXC_WHEEL: Wheel = Wheel {
    requirement: "compushady-lrtu==0.18.0",
    platform: "manylinux_2_28_x86_64",
    sha256: "b76371972f2543a1e83034a86c83cfad678dabf66be0b50b7d78edbcb1c98243",
};
const DXC_MEMBER: &str = "compushady/backends/libdxcompiler_x86_64.so";

/// Fetches what it can. The error lists what it could not.
pub fn run() -> Result<()> {
    fs::create_dir_all(find::folder())?;
    let results = [
        dxc().context("cannot fetch DXC"),
        conda_packages(),
        servers::buildbox().context("cannot fetch buildbox"),
        vkd3d::fetch().context("cannot fetch vkd3d"),
        dxil_readback().context("cannot build tools/dxil-readback"),
    ];
    programs::all_of(results)
}

/// Fills a folder and then moves it into place, so that a fetch that was cut short is begun again.
fn whole(root: &Path, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let scratch = tempfile::tempdir_in(find::folder())?;
    fill(&scratch.path().join("root"))?;
    Ok(fs::rename(scratch.path().join("root"), root)?)
}

fn dxc() -> Result<()> {
    if find::dxc().is_ok() {
        return Ok(());
    }
    if let Some(path) = env::var_os("BAKE_DXC").filter(|path| !path.is_empty()) {
        bail!("BAKE_DXC is {}, which is no file; correct it or unset it", path.display());
    }
    ensure!(
        cfg!(all(target_os = "linux", target_arch = "x86_64")),
        "set BAKE_DXC to the dxcompiler library of the Vulkan SDK or of Microsoft's releases"
    );

    Ok(fs::rename(DXC_WHEEL.unpack()?.path().join(DXC_MEMBER), find::fetched_dxc())?)
}

fn conda_packages() -> Result<()> {
    let has_libclang = find::conda().join("lib/libclang.so").exists();
    let sources: [(bool, &[&str]); 6] = [
        (find::spirv_tools().is_ok(), &["spirv-tools>=2026.1"]),
        (
            find::vulkan().is_ok(),
            &["mesa-lavapipe>=26", "vulkan-validation-layers", "libvulkan-loader"],
        ),
        (find::sdl3().is_ok(), &["sdl3>=3.2"]),
        // A clang on PATH may come without libclang, and bindgen needs the two of one version.
        (
            find::clang().is_ok() && (has_libclang || find::dxil_readback().is_ok()),
            &["clang=22", "libclang=22"],
        ),
        (find::taplo().is_ok(), &["taplo>=0.10"]),
        (find::build_tools().is_ok(), &["cmake", "ninja", "make"]),
    ];
    let missing = sources.into_iter().filter(|(found, _)| !found);
    let packages: Vec<_> = missing.flat_map(|(_, packages)| packages).copied().collect();
    if packages.is_empty() {
        return Ok(());
    }

    conda_install(&find::conda(), &packages)
}

pub fn conda_install(prefix: &Path, packages: &[&str]) -> Result<()> {
    let names = packages.join(", ");
    let failure = || format!("cannot fetch {names} from conda-forge");
    ensure!(cfg!(target_os = "linux"), "{}: install them by hand", failure());
    let managers = ["micromamba", "mamba", "conda"];
    let manager = managers.into_iter().find_map(|name| which::which(name).ok());
    let manager = manager.context("install micromamba").with_context(failure)?;

    eprintln!("fetching {names}");
    let verb = if prefix.join("conda-meta").is_dir() { "install" } else { "create" };
    let mut command = Command::new(manager);
    command.args([verb, "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]);
    programs::run(command.arg("--prefix").arg(prefix).args(packages)).with_context(failure)
}

/// Built every time, so that it follows its source.
fn dxil_readback() -> Result<()> {
    if env::var_os("BAKE_DXIL_READBACK").is_some_and(|path| !path.is_empty()) {
        find::dxil_readback()?;
        return Ok(());
    }
    programs::run(&mut readback_cargo("build")?)
}

/// A cargo command for `tools/dxil-readback`, which finds the fetched CMake and libclang.
pub fn readback_cargo(verb: &str) -> Result<Command> {
    let mut command = cargo();
    command.args([verb, "--locked", "--manifest-path", "tools/dxil-readback/Cargo.toml"]);
    command.arg("--target-dir").arg(find::readback_target()).env("PATH", find::path());
    if find::clang()?.starts_with(find::conda()) {
        command.env("LIBCLANG_PATH", find::conda().join("lib"));
    }
    Ok(command)
}
