//! Where each judge is: in the environment, in the repository's `.judges` folder, or on `PATH`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::{env, fmt};

use crate::{DxilValidator, MslChecker, RemoteServer, SpirvTools, Suite, Vkd3d, Vulkan};

/// Older validators reject extensions that glslang writes.
const OLDEST_SPIRV_TOOLS: (u32, u32) = (2026, 1);

/// A judge that is not installed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Missing {
    pub judge: &'static str,
    pub cure: &'static str,
}

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is missing; {}", self.judge, self.cure)
    }
}

impl std::error::Error for Missing {}

/// The root of the repository.
pub fn repository() -> PathBuf {
    // Cargo sets this for the tests and programs that it runs, which may have been built elsewhere.
    let package = variable("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into());
    let root = package.ancestors().find(|folder| folder.join("tools/judges/scripts").is_dir());
    root.unwrap_or(&package).to_owned()
}

/// The ignored folder into which `cargo xtask test` fetches judges. Tests under Wine are given
/// another, since they cannot use those of Linux.
pub fn folder() -> PathBuf {
    variable("BAKE_JUDGES").unwrap_or_else(|| repository().join(".judges"))
}

/// The conda environment inside [`folder`].
pub fn conda() -> PathBuf {
    folder().join("conda")
}

/// Where a fetched DXC is kept.
pub fn fetched_dxc() -> PathBuf {
    folder().join("libdxcompiler.so")
}

/// The cargo target folder in which `tools/dxil-readback` is built.
pub fn readback_target() -> PathBuf {
    folder().join("dxil-readback")
}

pub fn dxc() -> Result<PathBuf, Missing> {
    let path = variable("BAKE_DXC").unwrap_or_else(fetched_dxc);
    existing(path).ok_or(Missing {
        judge: "DXC",
        cure: "run `cargo xtask fetch`, or set BAKE_DXC to the dxcompiler library",
    })
}

pub fn spirv_tools() -> Result<SpirvTools, Missing> {
    static FOUND: OnceLock<Option<PathBuf>> = OnceLock::new();
    let found = FOUND.get_or_init(|| {
        let mut validators = programs("spirv-val");
        let newest = validators.find(|path| spirv_version(path) >= Some(OLDEST_SPIRV_TOOLS))?;
        Some(newest.parent()?.to_owned())
    });
    found.clone().map(|folder| SpirvTools { folder }).ok_or(Missing {
        judge: "spirv-val",
        cure: "run `cargo xtask fetch`, or put SPIRV-Tools 2026.1 or later on PATH",
    })
}

pub fn dxil_validator() -> Result<DxilValidator, Missing> {
    Ok(DxilValidator { dxc: dxc()?, python: python()? })
}

pub fn msl_checker() -> Result<MslChecker, Missing> {
    Ok(MslChecker { clang: clang()?, python: python()?, version: None })
}

pub fn clang() -> Result<PathBuf, Missing> {
    let name = env::var_os("CLANG").unwrap_or("clang".into());
    programs(name).next().ok_or(Missing {
        judge: "clang",
        cure: "run `cargo xtask fetch`, or put it on PATH, or set CLANG",
    })
}

pub fn xvfb() -> Result<PathBuf, Missing> {
    which::which("Xvfb").map_err(|_| Missing { judge: "Xvfb", cure: "install it, and libXcursor" })
}

pub fn taplo() -> Result<PathBuf, Missing> {
    let cure = "run `cargo xtask fetch`, or put it on PATH";
    programs("taplo").next().ok_or(Missing { judge: "Taplo", cure })
}

/// `PATH`, with the fetched programs at its end.
pub fn path() -> OsString {
    let own = env::var_os("PATH").unwrap_or_default();
    env::join_paths(env::split_paths(&own).chain([conda().join("bin")])).unwrap_or(own)
}

/// A `PATH` that has CMake, ninja and, outside Windows, make.
pub fn build_tools() -> Result<OsString, Missing> {
    let needed = ["cmake", "ninja"].into_iter().chain(cfg!(unix).then_some("make"));
    let has_all = { needed }.all(|name| programs(name).next().is_some());
    has_all.then(path).ok_or(Missing {
        judge: "CMake, ninja or make",
        cure: "run `cargo xtask fetch`, or put them on PATH",
    })
}

pub fn python() -> Result<PathBuf, Missing> {
    let name = if cfg!(windows) { "python" } else { "python3" };
    which::which(name).map_err(|_| Missing { judge: "Python", cure: "install 3.10 or later" })
}

/// lavapipe comes with a prefix, `PREFIX/share/vulkan/icd.d/*.json`, in which the loader and the
/// layer are looked for first.
pub fn vulkan() -> Result<Vulkan, Missing> {
    let cure = "run `cargo xtask fetch`, or set VK_DRIVER_FILES and VK_ADD_LAYER_PATH";
    let manifest = format!("share/vulkan/icd.d/lvp_icd.{}.json", env::consts::ARCH);
    let driver = variable("VK_DRIVER_FILES").unwrap_or_else(|| conda().join(manifest));
    let driver = existing(driver).ok_or(Missing { judge: "lavapipe", cure })?;
    let prefix = driver.ancestors().nth(4).unwrap_or(Path::new(""));

    let layers = variable("VK_ADD_LAYER_PATH");
    let layers = layers.unwrap_or_else(|| prefix.join("share/vulkan/explicit_layer.d"));
    existing(layers.join("VkLayer_khronos_validation.json"))
        .ok_or(Missing { judge: "the validation layer", cure })?;

    let name = match env::consts::OS {
        "windows" => "vulkan-1.dll",
        "macos" => "libvulkan.1.dylib",
        _ => "libvulkan.so.1",
    };
    let loader = existing(prefix.join("lib").join(name)).unwrap_or(name.into());
    Ok(Vulkan { loader, driver, layers })
}

/// The prefix that holds SDL3's `include` and `lib`.
pub fn sdl3() -> Result<PathBuf, Missing> {
    let prefix = variable("BAKE_SDL3").unwrap_or_else(conda);
    existing(prefix.join("include/SDL3/SDL_gpu.h")).map(|_| prefix).ok_or(Missing {
        judge: "SDL3",
        cure: "run `cargo xtask fetch`, or set BAKE_SDL3 to the folder with its include and lib",
    })
}

/// Where fetched buildbox programs are unpacked.
pub fn fetched_buildbox() -> PathBuf {
    folder().join("buildbox")
}

pub fn remote_server() -> Result<RemoteServer, Missing> {
    let fetched = existing(fetched_buildbox().join("bin/buildbox-casd"));
    let casd = fetched.or_else(|| which::which("buildbox-casd").ok());
    let cure = "run `cargo xtask fetch` on Debian, or put it on PATH";
    let buildbox = casd.and_then(|casd| Some(casd.parent()?.into()));
    let buildbox = buildbox.ok_or(Missing { judge: "buildbox-casd", cure })?;
    Ok(RemoteServer { buildbox, buildgrid: variable("BAKE_BUILDGRID") })
}

pub fn dxil_readback() -> Result<PathBuf, Missing> {
    let built = format!("debug/dxil-readback{}", env::consts::EXE_SUFFIX);
    let path = variable("BAKE_DXIL_READBACK").unwrap_or_else(|| readback_target().join(built));
    existing(path).ok_or(Missing {
        judge: "dxil-readback",
        cure: "run `cargo xtask fetch`, or set BAKE_DXIL_READBACK",
    })
}

/// Where a fetched vkd3d is unpacked.
pub fn fetched_vkd3d() -> PathBuf {
    folder().join("vkd3d")
}

pub fn vkd3d() -> Result<Vkd3d, Missing> {
    let found = Suite::at(&fetched_vkd3d()).map(|suite| Vkd3d { suite });
    let found = found.filter(|vkd3d| vkd3d.reader().is_file());
    found.ok_or(Missing { judge: "vkd3d", cure: "run `cargo xtask fetch` on Debian" })
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn existing(path: PathBuf) -> Option<PathBuf> {
    path.is_file().then_some(path)
}

/// Each program of this name: the fetched one, then those on `PATH`.
fn programs(name: impl Into<OsString>) -> impl Iterator<Item = PathBuf> {
    let name = name.into();
    let fetched = existing(conda().join("bin").join(&name));
    fetched.into_iter().chain(which::which_all(name).into_iter().flatten())
}

/// The year and number in a banner such as `SPIRV-Tools v2026.4 unknown hash`, with or without `v`.
fn spirv_version(program: &Path) -> Option<(u32, u32)> {
    let banner = Command::new(program).arg("--version").output().ok()?.stdout;
    let banner = String::from_utf8_lossy(&banner);
    let version = banner.strip_prefix("SPIRV-Tools ")?.trim_start_matches('v');
    let mut numbers = version.split(|c: char| !c.is_ascii_digit());
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}
