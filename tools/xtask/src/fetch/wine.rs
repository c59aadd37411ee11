//! Wine, made to run from the folder into which it is unpacked.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use bake_judges::find;

use crate::{programs, sources};

/// The suite keeps only its newest release, so the pin is to a year's releases.
const PACKAGES: [&str; 2] = ["wine64=10.*", "patchelf"];
const LIBRARIES: &str = "usr/lib/x86_64-linux-gnu";
/// It is written last, so a fetch that was cut short is begun again.
const ZLIB: &str = "wine/x86_64-windows/zlib1.dll";

/// Gives the folder that holds `wine` and `wineserver`.
pub fn fetch() -> Result<PathBuf> {
    ensure!(cfg!(all(target_os = "linux", target_arch = "x86_64")), "Wine needs Linux on x86-64");
    let root = find::folder().join("wine");
    if !root.join(LIBRARIES).join(ZLIB).is_file() {
        eprintln!("fetching Wine");
        if root.exists() {
            fs::remove_dir_all(&root)?;
        }
        fs::create_dir_all(&root)?;
        super::debian::unpack(&PACKAGES, &root).context("cannot fetch Wine")?;
        settle(&sources::real(&root)?).context("cannot set Wine up")?;
    }
    Ok(root.join(LIBRARIES).join("wine"))
}

fn settle(root: &Path) -> Result<()> {
    let libraries = root.join(LIBRARIES);
    fs::remove_dir_all(libraries.join("wine/i386-windows"))?;

    // Wine starts its own programs, so they must name their suite's loader themselves.
    let loader = libraries.join("ld-linux-x86-64.so.2");
    for program in ["wine/wine", "wine/wineserver"] {
        let mut patch = Command::new(&loader);
        patch.arg("--library-path").arg(&libraries).arg(root.join("usr/bin/patchelf"));
        patch.arg("--set-interpreter").arg(&loader);
        patch.args(["--force-rpath", "--set-rpath"]).arg(&libraries);
        programs::run(patch.arg(libraries.join(program)))?;
    }
    // Outside `/usr`, Debian's server looks for its code pages one folder too deep.
    programs::run(Command::new("ln").args(["-s", "."]).arg(root.join("usr/share/wine/wine")))?;

    // Debian's install script marks mingw's zlib as one of Wine's own libraries in this way.
    let mut zlib = fs::read(root.join("usr/x86_64-w64-mingw32/lib/zlib1.dll"))?;
    zlib[64..96].copy_from_slice(format!("{:\0<32}", "Wine builtin DLL").as_bytes());
    Ok(fs::write(libraries.join(ZLIB), zlib)?)
}
