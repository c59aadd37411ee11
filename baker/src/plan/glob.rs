//! From a `path` to the files that it names.

use std::io;
use std::path::{Path, PathBuf};

use globset::GlobBuilder;
use walkdir::WalkDir;

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

#[derive(Clone, Default)]
pub struct Matches {
    /// From the project's folder, with `/`, sorted.
    pub files: Vec<String>,
    /// The folders in which a new file could match.
    pub folders: Vec<PathBuf>,
    /// Why `files` may be short.
    pub error: Option<String>,
}

/// A file that is really called `blur[2].frag` is not a glob.
pub fn is_glob(root: &Path, path: &str) -> bool {
    path.contains(WILDCARDS) && !root.join(path).is_file()
}

pub fn expand(root: &Path, pattern: &str) -> Matches {
    let fixed = pattern.find(WILDCARDS).unwrap_or(pattern.len());
    let (base, rest) = pattern.split_at(pattern[..fixed].rfind('/').map_or(0, |slash| slash + 1));
    let start = root.join(base);
    let mut matches = Matches { folders: vec![start.clone()], ..Matches::default() };
    let matcher = match GlobBuilder::new(rest).literal_separator(true).build() {
        Ok(glob) => glob.compile_matcher(),
        Err(error) => return Matches { error: Some(error.kind().to_string()), ..matches },
    };
    let depth = if rest.contains("**") { usize::MAX } else { rest.split('/').count() };

    // As in a shell, wildcards pass over hidden files: `.bake`, and editors' and macOS's litter.
    let walk = WalkDir::new(&start).min_depth(1).max_depth(depth).follow_links(true);
    let is_shown =
        |found: &walkdir::DirEntry| !found.file_name().as_encoded_bytes().starts_with(b".");
    for found in walk.into_iter().filter_entry(is_shown) {
        match found {
            Ok(found) if found.file_type().is_dir() => {
                matches.folders.extend((found.depth() < depth).then(|| found.into_path()));
            }
            Ok(found) => {
                let inside = found.path().strip_prefix(&start).unwrap_or(found.path());
                if matcher.is_match(inside) {
                    let parts: Vec<_> = inside.iter().map(|part| part.to_string_lossy()).collect();
                    matches.files.push(format!("{base}{}", parts.join("/")));
                }
            }
            // A link that dangles or loops hides no file.
            Err(error)
                if error.io_error().is_none_or(|cause| cause.kind() == io::ErrorKind::NotFound) => {
            }
            Err(error) => matches.error = Some(error.to_string()),
        }
    }
    matches.files.sort();
    matches
}
