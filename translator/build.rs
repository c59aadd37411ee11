//! Hashes the translator's sources, so that a cache never serves what another build of it wrote.

use std::error::Error;
use std::fs;
use std::path::Path;

use walkdir::WalkDir;

const SOURCES: [&str; 6] =
    ["Cargo.toml", "src", "dxil/Cargo.toml", "dxil/src", "interface/Cargo.toml", "interface/src"];

/// The crates whose versions change what the translator writes. The manifest pins each exactly.
const COMPILERS: [&str; 3] = ["glslang-sys", "spirv-tools-sys", "spirv-cross-sys"];

fn main() -> Result<(), Box<dyn Error>> {
    let mut hasher = blake3::Hasher::new();
    // A package lacks the inner crates. Its manifest names them by exact version instead.
    for root in SOURCES.into_iter().filter(|root| Path::new(root).exists()) {
        println!("cargo::rerun-if-changed={root}");
        for entry in WalkDir::new(root).sort_by_file_name() {
            let path = entry?.into_path();
            // Editors and file managers leave other files about, which differ between machines.
            if path.extension().is_some_and(|extension| extension == "rs" || extension == "toml") {
                let name = path.to_string_lossy().replace('\\', "/");
                let text = fs::read_to_string(&path)?.replace("\r\n", "\n");
                hasher.update(format!("{name}\0{text}\0").as_bytes());
            }
        }
    }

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
    println!(
        "cargo::rustc-env=BAKE_IDENTITY={identity}sources {}",
        &hasher.finalize().to_hex()[..32]
    );
    Ok(())
}
