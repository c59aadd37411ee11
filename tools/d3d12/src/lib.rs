//! Has Direct3D 12 itself judge the DXIL in a folder that `bake export` wrote.
//!
//! Which shaders make a pipeline, and its root signature, are plain data that any system can work
//! out and test. Only `gpu` needs Windows.

pub mod container;
#[cfg(windows)]
pub mod gpu;
pub mod linking;
pub mod pipeline;
pub mod root;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use bake_interface::Reflection;
use walkdir::WalkDir;

use crate::container::Interface;

pub struct Shader {
    /// Its path inside the folder.
    pub name: String,
    pub code: Vec<u8>,
    pub reflection: Reflection,
    pub interface: Interface,
}

/// Every `.dxil` file at any depth, by name.
pub fn read_folder(folder: &Path) -> Result<Vec<Shader>> {
    let mut shaders = Vec::new();
    for entry in WalkDir::new(folder).sort_by_file_name() {
        let path = entry?.into_path();
        if path.is_file() && path.extension().is_some_and(|extension| extension == "dxil") {
            let name = path.strip_prefix(folder)?.to_string_lossy().replace('\\', "/");
            shaders.push(
                read(&path, name).with_context(|| format!("cannot read {}", path.display()))?,
            );
        }
    }
    ensure!(
        !shaders.is_empty(),
        "{} has no .dxil file; fill it with `bake export`",
        folder.display()
    );
    Ok(shaders)
}

fn read(path: &Path, name: String) -> Result<Shader> {
    let json = fs::read(path.with_extension("dxil.json")).context("its reflection is missing")?;
    let reflection: Reflection = serde_json::from_slice(&json)?;
    let code = fs::read(path)?;
    let interface = Interface::read(&code, reflection.stage).context("it is no DXIL container")?;
    Ok(Shader { name, code, reflection, interface })
}
