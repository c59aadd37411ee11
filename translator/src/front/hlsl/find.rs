//! Where DXC's library is looked for, and what to say when it is missing.

use std::env::{self, consts};
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

use crate::Diagnostic;
use crate::diagnostic::Result;

/// The same on every system, since a team's cache shares the messages that hold it.
pub const INSTALL_DXC: &str = "install DXC with `bake install dxc` (on macOS, with the Vulkan \
    SDK), or set BAKE_DXC to its dxcompiler library";

/// It names the release, so that two versions of bake each keep the DXC that they pin.
const INSTALLED_NAME: &str = "dxc-1.9.2602";

pub(in crate::front) fn install_folder() -> Option<PathBuf> {
    let user = etcetera::choose_base_strategy().ok()?;
    // On Windows these are `%LOCALAPPDATA%`, and the folder that roams between machines.
    let data = if cfg!(windows) { user.cache_dir() } else { user.data_dir() };
    Some(data.join("bake").join(format!("{INSTALLED_NAME}-{}", consts::ARCH)))
}

pub(in crate::front) fn find() -> Result<Option<PathBuf>> {
    if let Some(path) = env::var_os("BAKE_DXC").filter(|path| !path.is_empty()).map(PathBuf::from) {
        if !path.is_file() {
            let message = format!("BAKE_DXC names `{}`, which is not a file", path.display());
            return Err(Diagnostic::error(message).with_help(INSTALL_DXC).into());
        }
        return Ok(Some(std::path::absolute(&path).unwrap_or(path)));
    }
    let (sdk_folder, search_path) = match consts::OS {
        "windows" => ("Bin", "PATH"),
        "macos" => ("lib", "DYLD_LIBRARY_PATH"),
        _ => ("lib", "LD_LIBRARY_PATH"),
    };
    // The user asked for bake's own copy, while an SDK may have come for another reason.
    let mut folders = Vec::from_iter(install_folder());
    folders.extend(env::var_os("VULKAN_SDK").map(|sdk| Path::new(&sdk).join(sdk_folder)));
    let listed = env::var_os(search_path).unwrap_or_default();
    folders.extend(env::split_paths(&listed));
    folders.sort_by_key(|folder| is_in_windows_sdk(folder));
    if cfg!(unix) {
        let multiarch = format!("/usr/lib/{}-linux-gnu", consts::ARCH);
        folders.extend(
            ["/usr/local/lib", "/opt/homebrew/lib", &multiarch, "/usr/lib64", "/usr/lib"]
                .map(PathBuf::from),
        );
    }
    let name = format!("{}dxcompiler{}", consts::DLL_PREFIX, consts::DLL_SUFFIX);
    Ok(folders
        .iter()
        .map(|folder| folder.join(&name))
        .find(|path| path.is_absolute() && path.is_file()))
}

/// Visual Studio's prompt puts that on `PATH`, and its DXC knows no `vk::`, so it comes last.
fn is_in_windows_sdk(folder: &Path) -> bool {
    folder.iter().any(|part| part.eq_ignore_ascii_case("Windows Kits"))
}
