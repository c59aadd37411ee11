//! The few folders whose trees hold all that must be watched.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// FSEvents gives a process a twelfth of its limit of open files, which macOS starts at 256.
const MOST_TREES: usize = 16;

/// Folders that hold all of `folders`, none inside another of its own volume. A watch does not
/// reach into another volume.
pub fn holding<V: PartialEq>(
    folders: &BTreeSet<PathBuf>,
    volume: impl Fn(&Path) -> V,
) -> BTreeSet<PathBuf> {
    let mut trees = outermost(folders, &volume);
    while trees.len() > MOST_TREES {
        let mut forks =
            Vec::from_iter(trees.iter().zip(trees.iter().skip(1)).filter_map(|(one, next)| {
                let fork = one.ancestors().find(|above| next.starts_with(above))?;
                (fork.has_root() && !trees.contains(fork)).then_some([fork, one, next])
            }));
        forks.sort_by_key(|[fork, ..]| fork.components().count());
        let is_whole = |[fork, one, next]: &[&Path; 3]| {
            [one, next].iter().all(|it| volume(it) == volume(fork))
        };
        let Some([deepest, ..]) = forks.into_iter().rfind(is_whole) else { break };
        trees.insert(deepest.into());
        trees = outermost(&trees, &volume);
    }
    trees
}

fn outermost<V: PartialEq>(
    folders: &BTreeSet<PathBuf>,
    volume: impl Fn(&Path) -> V,
) -> BTreeSet<PathBuf> {
    let is_held = |folder: &Path| {
        let mut above = folder.ancestors().skip(1).filter(|above| folders.contains(*above));
        above.any(|above| volume(above) == volume(folder))
    };
    folders.iter().filter(|folder| !is_held(folder)).cloned().collect()
}

/// `None` for a folder that cannot be listed, and so cannot be watched for those inside it. On
/// Windows, a resolved path starts with its volume, so that only Unix need be asked.
pub fn volume(folder: &Path) -> Option<u64> {
    folder.read_dir().ok()?;
    #[cfg(unix)]
    return folder.metadata().ok().as_ref().map(std::os::unix::fs::MetadataExt::dev);
    #[cfg(not(unix))]
    Some(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(folders: impl IntoIterator<Item = impl Into<PathBuf>>, expected: &[&str]) {
        let folders = folders.into_iter().map(Into::into).collect();
        let trees = holding(&folders, |folder| folder.starts_with("/game/share"));
        assert_eq!(trees, expected.iter().map(PathBuf::from).collect());
    }

    #[test]
    fn no_tree_lies_in_another_of_its_volume() {
        check(
            ["/game", "/game/a", "/game/a/b", "/game 2", "/sdk/a/b"],
            &["/game", "/game 2", "/sdk/a/b"],
        );
        check(["/game", "/game/share/a", "/game/share/a/b"], &["/game", "/game/share/a"]);
    }

    #[test]
    fn too_many_trees_are_joined_where_they_fork() {
        let many = (0..100).map(|number| format!("/sdk/include/{}/{number}", number % 20));
        check(
            many.chain(["/game".into(), "/sdk/other".into()]),
            &["/game", "/sdk/include", "/sdk/other"],
        );
    }
}
