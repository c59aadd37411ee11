//! Where DXC's library is looked for, and what to say when it is missing.

use std::env::{self, consts};
use std::path::{Path, PathBuf};

use crate::Diagnostic;
use crate::diagnostic::Result;

pub const INSTALL_DXC: &str = "install DXC, from the Vulkan SDK or from Microsoft's \
    DirectXShaderCompiler releases, and set BAKE_DXC to its dxcompiler library";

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
    let mut folders =
        Vec::from_iter(env::var_os("VULKAN_SDK").map(|sdk| Path::new(&sdk).join(sdk_folder)));
    let listed = env::var_os(search_path).unwrap_or_default();
    folders.extend(env::split_paths(&listed).filter(|folder| !is_in_windows_sdk(folder)));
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

/// Visual Studio's prompt puts that on `PATH`, and its DXC writes no SPIR-V.
fn is_in_windows_sdk(folder: &Path) -> bool {
    folder.iter().any(|part| part.eq_ignore_ascii_case("Windows Kits"))
}
