//! Finds a file whatever the case of its path, and where its links lead.

use std::fs;
use std::path::{Component, Path, PathBuf};

use bake_translator::Located;
use relative_path::PathExt;

use super::FileState;

/// In a manifest, a path after this stands for the answer of [`locate`], and not for any bytes.
pub const MARK: char = '\0';

pub fn locate(root: &Path, path: &str) -> Option<Located> {
    let mut spelt = PathBuf::new();
    for part in Path::new(path).components() {
        match part {
            Component::Normal(name) => spelt.push(entry(&root.join(&spelt), name.to_str()?)?),
            other => spelt.push(other),
        }
    }
    let real = dunce::canonicalize(root.join(&spelt)).ok().filter(|real| real.is_file())?;
    let text = |path: &Path| Some(path.to_str()?.replace(std::path::MAIN_SEPARATOR, "/"));
    let from_root = real.relative_to(root).ok().map(|path| path.into_string());
    Some(Located { spelt: text(&spelt)?, real: from_root.or_else(|| text(&real))? })
}

/// `name` itself if the folder has it, or else the only name that differs from it in case alone.
fn entry(folder: &Path, name: &str) -> Option<String> {
    let names = fs::read_dir(folder).ok()?.flatten().flat_map(|it| it.file_name().into_string());
    let lower = name.to_lowercase();
    let mut alike: Vec<_> = names.filter(|other| other.to_lowercase() == lower).collect();
    if alike.len() > 1 {
        alike.retain(|other| other == name);
    }
    alike.pop()
}

pub fn state(found: Option<&Located>) -> FileState {
    let both = found.map(|Located { spelt, real }| format!("{spelt}{MARK}{real}").into_bytes());
    FileState::of(&Ok(both))
}
