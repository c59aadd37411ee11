//! Finds a log's files here, though it may come from another folder, machine or system.

use std::path::{Path, PathBuf};

use relative_path::RelativePath;

use crate::files::{self, spelling::Speller};
use crate::init::conversion::in_project;

pub struct Places<'a> {
    root: &'a Path,
    /// Where a relative path may start: the log's folder, the working one and the project's.
    starts: [PathBuf; 3],
    speller: Speller,
}

/// A folder as the log spells it, and where that is here. One file's tells where its neighbours are.
pub struct Anchor {
    logged: String,
    local: PathBuf,
}

/// By the rules of any system, since the log may be another's.
fn is_absolute(path: &str) -> bool {
    path.starts_with('/') || path.get(1..2) == Some(":")
}

/// `path` from `folder`, with `/` and with no needless `..`.
pub fn joined(folder: &str, path: &str) -> String {
    let path = path.replace('\\', "/");
    let is_whole = is_absolute(&path) || folder.is_empty();
    let whole = if is_whole { path } else { format!("{folder}/{path}") };
    let (slashes, rest) = whole.split_at(whole.len() - whole.trim_start_matches('/').len());
    format!("{slashes}{}", RelativePath::new(rest).normalize())
}

impl Anchor {
    fn place(&self, path: &str) -> Option<PathBuf> {
        if self.logged.is_empty() {
            let is_foreign = is_absolute(path) && !Path::new(path).is_absolute();
            return (!is_foreign).then(|| self.local.join(path));
        }
        let (own, parts) = (self.logged.split_terminator('/'), Vec::from_iter(path.split('/')));
        let shared = own.clone().zip(&parts).take_while(|(a, b)| a.eq_ignore_ascii_case(b)).count();
        let ups = Vec::from_iter(own.skip(shared));
        let is_related = shared > 0 || !is_absolute(path) && !is_absolute(&self.logged);
        let way = "../".repeat(ups.len()) + &parts[shared..].join("/");
        (is_related && !ups.contains(&"..")).then(|| self.local.join(way))
    }
}

impl<'a> Places<'a> {
    pub fn new(log: &Path, root: &'a Path) -> Self {
        let real = |folder: &Path| files::resolve(&Path::new(".").join(folder)).unwrap_or_default();
        let starts = [real(log.parent().unwrap_or(log)), real("".as_ref()), root.into()];
        Self { root, starts, speller: Speller::default() }
    }

    /// A file's path from the project's folder.
    pub fn file(&self, path: &str) -> Option<(String, Anchor)> {
        self.search(path, |start, path| {
            let any_case = || Some(start.join(self.speller.locate(start, path)?.spelt));
            Some(start.join(path)).filter(|it| it.is_file()).or_else(any_case)
        })
    }

    pub fn read(&self, path: &str) -> Option<Vec<u8>> {
        files::read(&self.root.join(self.file(path)?.0)).ok()?
    }

    pub fn folder(&self, path: &str, anchor: &Anchor) -> Option<String> {
        let near = anchor.place(path).map(|it| self.spell(&it));
        let is_there = |start: &Path, path: &str| Some(start.join(path)).filter(|it| it.is_dir());
        near.filter(|it| self.root.join(it).is_dir())
            .or_else(|| Some(self.search(path, is_there)?.0))
    }

    /// An output need not exist. One that cannot be placed keeps the log's spelling.
    pub fn output(&self, path: &str, anchor: &Anchor) -> String {
        anchor.place(path).map_or_else(|| path.into(), |it| in_project(self.root, &it))
    }

    /// Tries the whole path, and then ever shorter ends of it in the project's folder.
    fn search(
        &self,
        path: &str,
        look: impl Fn(&Path, &str) -> Option<PathBuf>,
    ) -> Option<(String, Anchor)> {
        let whole = self.starts.iter().map(|start| (start.as_path(), ("", path)));
        let ends = path.match_indices('/').take(64).map(|(at, _)| path.split_at(at + 1));
        let ends = ends.filter(|(_, end)| !end.starts_with('/') && !end.starts_with("../"));
        whole.chain(ends.map(|end| (self.root, end))).find_map(|(start, (logged, end))| {
            let found = self.spell(&look(start, end)?);
            Some((found, Anchor { logged: logged.into(), local: start.into() }))
        })
    }

    /// A path that seems to leave the project may come back through a link.
    fn spell(&self, path: &Path) -> String {
        let plain = in_project(self.root, path);
        let real = plain.starts_with("..").then(|| files::resolve(path).ok()).flatten();
        real.filter(|it| it.starts_with(self.root)).map_or(plain, |it| in_project(self.root, &it))
    }
}
