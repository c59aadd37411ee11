//! Finds a file whatever the case of its path, and where its links lead.

use std::collections::HashMap;
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::Mutex;

use bake_translator::Located;
use relative_path::PathExt;

use super::{FileState, locked, resolve};

/// In a manifest, a path after this stands for the answer of [`Speller::locate`], not for any bytes.
pub const MARK: char = '\0';

/// The same for [`follow_link`].
pub const LINK_MARK: &str = "\0\0";

/// A folder's names, by their lower case.
type Listing = HashMap<String, Vec<String>>;

/// It lists each folder once, so it serves one look at the files.
#[derive(Default)]
pub struct Speller(Mutex<HashMap<PathBuf, Listing>>);

impl Speller {
    pub fn forget(&self) {
        locked(&self.0).clear();
    }

    pub fn locate(&self, root: &Path, path: &str) -> Option<Located> {
        let mut spelt = PathBuf::new();
        for part in Path::new(path).components() {
            match part {
                Component::Normal(name) => {
                    spelt.push(self.entry(root.join(&spelt), name.to_str()?)?)
                }
                other => spelt.push(other),
            }
        }
        let real = resolve(&root.join(&spelt)).ok().filter(|real| real.is_file())?;
        Some(Located { spelt: text(&spelt)?, real: from_root(root, &real)? })
    }

    /// `name` itself if the folder has it, or else the only name that differs from it in case alone.
    fn entry(&self, folder: PathBuf, name: &str) -> Option<String> {
        let mut listings = locked(&self.0);
        let listing = listings.entry(folder).or_insert_with_key(|folder| list(folder));
        let alike = listing.get(&name.to_lowercase())?;
        alike.iter().find(|&other| alike.len() == 1 || other == name).cloned()
    }
}

fn list(folder: &Path) -> Listing {
    let mut listing = Listing::new();
    let found = fs::read_dir(folder).into_iter().flatten().flatten();
    for name in found.flat_map(|it| it.file_name().into_string()) {
        listing.entry(name.to_lowercase()).or_default().push(name);
    }
    listing
}

/// Where a folder really is, if its last part is a link.
pub fn follow_link(root: &Path, folder: &str) -> Option<String> {
    let link = Some(root.join(folder)).filter(|path| path.is_symlink())?;
    from_root(root, &resolve(&link).ok()?)
}

fn text(path: &Path) -> Option<String> {
    Some(path.to_str()?.replace(std::path::MAIN_SEPARATOR, "/"))
}

fn from_root(root: &Path, real: &Path) -> Option<String> {
    real.relative_to(root).ok().map(|path| path.into_string()).or_else(|| text(real))
}

pub fn state(found: Option<&Located>) -> FileState {
    link_state(found.map(|Located { spelt, real }| format!("{spelt}{MARK}{real}")).as_deref())
}

pub fn link_state(real: Option<&str>) -> FileState {
    FileState::of(&Ok(real.map(Vec::from)))
}
