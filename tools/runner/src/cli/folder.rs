//! Finds the shaders in exported folders, and pairs them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use bake_interface::Target;
use bake_runner::Error;

pub fn is_for(target: Target, path: &Path) -> bool {
    path.extension().is_some_and(|it| it == target.extension())
}

/// The shaders in a folder, by their paths within it. Finding none is an error.
pub fn list(folder: &Path, target: Option<Target>, only: &str) -> Result<BTreeSet<PathBuf>, Error> {
    let is_wanted = |path: &Path| {
        let mut targets = Target::ALL.iter().filter(|&&one| target.is_none_or(|just| just == one));
        targets.any(|&target| is_for(target, path))
            && path.to_string_lossy().replace('\\', "/").contains(only)
    };
    let mut files = BTreeSet::new();
    for entry in walkdir::WalkDir::new(folder) {
        let entry = entry.map_err(|error| Error::Input(error.to_string()))?;
        let within = entry.path().strip_prefix(folder).ok().filter(|path| is_wanted(path));
        files.extend(within.map(PathBuf::from));
    }
    if files.is_empty() {
        let folder = folder.display();
        return Err(Error::Input(format!(
            "{folder} has no such shader; `bake export` writes them"
        )));
    }
    Ok(files)
}

/// The files to compare, by a name for each pair. One of a pair may not exist.
pub fn pairs(
    left: &Path,
    right: Option<&Path>,
    target: Option<Target>,
    only: &str,
) -> Result<BTreeMap<PathBuf, [PathBuf; 2]>, Error> {
    match right {
        Some(right) if left.is_file() => Ok([(left.into(), [left.into(), right.into()])].into()),
        Some(right) => {
            let files = list(left, target, only)?.into_iter().chain(list(right, target, only)?);
            Ok(files.map(|file| (file.clone(), [left, right].map(|it| it.join(&file)))).collect())
        }
        None => {
            let targets =
                [Target::Spirv, target.filter(|&it| it != Target::Spirv).unwrap_or(Target::Dxil)];
            let pair = |file: PathBuf| {
                let both =
                    targets.map(|target| left.join(&file).with_extension(target.extension()));
                (file.with_extension(""), both)
            };
            let is_compared = |file: &PathBuf| targets.iter().any(|&it| is_for(it, file));
            Ok(list(left, None, only)?.into_iter().filter(is_compared).map(pair).collect())
        }
    }
}
