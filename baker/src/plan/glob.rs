//! From a `path` to the files that it names.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use globset::{GlobBuilder, GlobSet};
use walkdir::WalkDir;

use crate::files::locked;
use crate::outputs::export_list;

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

#[derive(Clone, Default)]
pub struct Matches {
    /// Sorted paths from the project's folder, with `/`.
    pub files: Vec<String>,
    /// The folders in which a new file could match. Patterns with the same [`base`] share the list.
    folders: Arc<[PathBuf]>,
    /// The error that may have kept some files out of `files`.
    pub error: Option<String>,
}

/// A file that is really called `blur[2].frag` is not a glob.
pub fn is_glob(root: &Path, path: &str) -> bool {
    path.contains(WILDCARDS) && !root.join(path).is_file()
}

/// The folders before the first wildcard, with their last `/`.
pub fn base(pattern: &str) -> &str {
    let fixed = pattern.find(WILDCARDS).unwrap_or(pattern.len());
    &pattern[..pattern[..fixed].rfind('/').map_or(0, |slash| slash + 1)]
}

/// The folders in which a new file could match.
pub fn folders<'a>(all: impl IntoIterator<Item = &'a Matches>) -> BTreeSet<PathBuf> {
    let mut seen = HashSet::new();
    let distinct = all.into_iter().filter(|matches| seen.insert(matches.folders.as_ptr()));
    distinct.flat_map(|matches| matches.folders.iter().cloned()).collect()
}

/// Files and globs that paths are tested against, with no look at the disk.
pub struct PathSet<'a> {
    /// A pattern always matches its own text, since a file may be called `blur[2].frag`.
    exact: HashMap<&'a str, Vec<usize>>,
    globs: GlobSet,
    /// The pattern that each of `globs` is.
    indices: Vec<usize>,
}

impl<'a> PathSet<'a> {
    pub fn new(patterns: impl Iterator<Item = &'a str>) -> Self {
        let (mut exact, mut globs, mut indices) = (HashMap::new(), Vec::new(), Vec::new());
        for (index, pattern) in patterns.enumerate() {
            exact.entry(pattern).or_insert_with(Vec::new).push(index);
            if pattern.contains(WILDCARDS)
                && let Ok(glob) = GlobBuilder::new(pattern).literal_separator(true).build()
            {
                globs.push(glob);
                indices.push(index);
            }
        }
        Self { exact, globs: GlobSet::new(globs).unwrap_or_default(), indices }
    }

    /// The indices of the patterns that match.
    pub fn matches(&self, path: &str) -> BTreeSet<usize> {
        let globs = self.globs.matches(path).into_iter().map(|glob| self.indices[glob]);
        globs.chain(self.exact.get(path).into_iter().flatten().copied()).collect()
    }
}

/// Every file below one [`base`] folder, listed on first use.
type Walk = Arc<OnceLock<Matches>>;

/// Expands globs. It lists each folder only once, so make a new one to see changes.
pub struct Globber<'a> {
    root: &'a Path,
    /// The path of `bake.toml`. Files that this project has exported never count as its sources.
    config: PathBuf,
    /// The folders listed so far, by base and depth.
    walks: Mutex<HashMap<(String, usize), Walk>>,
}

impl<'a> Globber<'a> {
    pub fn new(root: &'a Path, config: &Path) -> Self {
        Self { root, config: root.join(config), walks: Mutex::default() }
    }

    pub fn expand(&self, pattern: &str) -> Matches {
        let (base, rest) = pattern.split_at(base(pattern).len());
        let matcher = match GlobBuilder::new(rest).literal_separator(true).build() {
            Ok(glob) => glob.compile_matcher(),
            Err(error) => {
                let (folders, error) =
                    ([self.root.join(base)].into(), Some(error.kind().to_string()));
                return Matches { files: Vec::new(), folders, error };
            }
        };
        let depth = if rest.contains("**") { usize::MAX } else { rest.split('/').count() };
        let walk = locked(&self.walks).entry((base.into(), depth)).or_default().clone();
        let Matches { files, folders, error } = walk.get_or_init(|| self.walk(base, depth));

        // The pattern's plain start and end rule out most files, far more cheaply than the matcher.
        let start = &rest[..rest.find(WILDCARDS).unwrap_or(rest.len())];
        let end = rest.rsplit(['*', '?', ']', '}', '/']).next().unwrap_or_default();
        let near = files[files.partition_point(|file| **file < *start)..].iter();
        let near = near.take_while(|file| file.starts_with(start));
        let files = near.filter(|file| file.ends_with(end) && matcher.is_match(file));
        let files = files.map(|file| format!("{base}{file}")).collect();
        Matches { files, folders: folders.clone(), error: error.clone() }
    }

    /// Lists the files below `base`, by their paths from `base`.
    fn walk(&self, base: &str, depth: usize) -> Matches {
        let start = self.root.join(base);
        let (mut files, mut folders, mut error) = (Vec::new(), vec![start.clone()], None);
        let exported_into = |folder: &Path| export_list::files_in(folder, &self.config);
        let mut exported: HashSet<PathBuf> = start.ancestors().flat_map(exported_into).collect();
        // As in a shell, wildcards pass over hidden files: `.bake`, and editors' and macOS's litter.
        let is_shown = |found: &walkdir::DirEntry| {
            if found.file_name() == export_list::FILE {
                exported.extend(found.path().parent().into_iter().flat_map(exported_into));
            }
            !found.file_name().as_encoded_bytes().starts_with(b".")
        };
        let walk = WalkDir::new(&start).min_depth(1).max_depth(depth).follow_links(true);
        for found in walk.into_iter().filter_entry(is_shown) {
            match found {
                Ok(found) if found.file_type().is_dir() => {
                    folders.extend((found.depth() < depth).then(|| found.into_path()));
                }
                Ok(found) => files.push(found.into_path()),
                // A link that dangles or loops hides no file.
                Err(fault)
                    if fault.io_error().is_none_or(|it| it.kind() == io::ErrorKind::NotFound) => {}
                Err(fault) => error = Some(fault.to_string()),
            }
        }
        let inside = |file: &PathBuf| {
            let parts = file.strip_prefix(&start).unwrap_or(file).iter();
            Vec::from_iter(parts.map(|part| part.to_string_lossy())).join("/")
        };
        let mut files =
            Vec::from_iter(files.iter().filter(|it| !exported.contains(*it)).map(inside));
        files.sort();
        Matches { files, folders: folders.into(), error }
    }
}
