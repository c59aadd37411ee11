//! Hashes the translator's code, so that a cache never serves what another version of it wrote.

use std::error::Error;
use std::fs;
use std::path::Path;

/// The translator's own folder, and those of its inner crates.
const CRATES: [&str; 4] = ["", "dxil/", "interface/", "spirv/"];

/// The crates whose versions change what the translator writes. The manifest pins each exactly.
const COMPILERS: [&str; 3] = ["glslang-sys", "spirv-tools-sys", "spirv-cross-sys"];

fn main() -> Result<(), Box<dyn Error>> {
    // A package lacks the inner crates. Its manifest names them by exact version instead.
    let paths = CRATES.map(|folder| ["Cargo.toml", "src"].map(|name| format!("{folder}{name}")));
    let present = paths.iter().flatten().map(String::as_str).filter(|it| Path::new(it).exists());
    let sources = bake_fingerprint::hash(Path::new(""), &Vec::from_iter(present))?;

    // `cargo package` rewrites the manifest, and keeps ours beside it.
    let manifest =
        fs::read_to_string("Cargo.toml.orig").or_else(|_| fs::read_to_string("Cargo.toml"))?;
    let mut identity = String::new();
    for name in COMPILERS {
        let version = manifest
            .lines()
            .find_map(|line| line.strip_prefix(name)?.split_once("\"=")?.1.split('"').next())
            .ok_or_else(|| format!("Cargo.toml must pin {name} to one version, with `=`"))?;
        identity += &format!("{name} {version}, ");
    }
    println!("cargo::rustc-env=BAKE_IDENTITY={identity}sources {sources}");
    Ok(())
}
