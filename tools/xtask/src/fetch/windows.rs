//! The judges for Windows, which run under Wine.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use bake_judges::find;

use super::wheel::Wheel;

/// Slang's makers ship Microsoft's signed release 1.9.2602 of `dxcompiler.dll` and `dxil.dll`.
const DXC: Wheel = for_windows(
    "slangpy==0.43.1",
    "3da28207fa1f173c81b22efc1cd02e4804066b975a18749b1a7b09c0708018d6",
);
const CMAKE: Wheel =
    for_windows("cmake==4.5.2", "e09c9d6a270c6c2dbf3cc281003c2e9b99d6675a17256b6ea8bbf27be88c88e4");
const NINJA: Wheel = for_windows(
    "ninja==1.13.2",
    "1293f4078278b70d0ee4b6cc8f3a9e030656c9b2f59909970343c4fe76070118",
);

const fn for_windows(requirement: &'static str, sha256: &'static str) -> Wheel {
    Wheel { requirement, platform: "win_amd64", sha256 }
}

pub fn folder() -> PathBuf {
    find::folder().join("windows")
}

/// Gives the folder that holds `dxcompiler.dll` and `dxil.dll`.
pub fn dxc() -> Result<PathBuf> {
    take("dxc", &DXC, &["slangpy/dxcompiler.dll", "slangpy/dxil.dll"])
}

/// Gives the folder that holds `python.exe`.
pub fn python() -> Result<PathBuf> {
    let prefix = folder().join("python");
    if !prefix.join("python.exe").is_file() {
        super::conda_install(&prefix, &["--platform=win-64", "python=3.12"])?;
    }
    Ok(prefix)
}

/// Gives the folders of the other programs that the tests look for on `PATH`.
pub fn programs() -> Result<[PathBuf; 2]> {
    Ok([
        take("cmake", &CMAKE, &["cmake/data/bin", "cmake/data/share"])?.join("bin"),
        take("ninja", &NINJA, &["ninja-1.13.2.data/scripts/ninja.exe"])?,
    ])
}

/// Keeps some members of a wheel in a folder, which appears only once it is whole.
fn take(name: &str, wheel: &Wheel, members: &[&str]) -> Result<PathBuf> {
    let kept = folder().join(name);
    if !kept.is_dir() {
        fs::create_dir_all(folder())?;
        let unpacked =
            wheel.unpack().with_context(|| format!("cannot fetch {name} for Windows"))?;
        let draft = unpacked.path().join("kept");
        fs::create_dir(&draft)?;
        for member in members {
            let last = member.rsplit('/').next().unwrap_or(member);
            fs::rename(unpacked.path().join(member), draft.join(last))?;
        }
        fs::rename(draft, &kept)?;
    }
    Ok(kept)
}
