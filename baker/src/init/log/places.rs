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
    pub logged: String,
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

/// What is left of a relative path after the `..`s that it starts with.
fn below_parents(path: &str) -> Option<&str> {
    (!is_absolute(path)).then(|| path.trim_start_matches("../"))
}

impl Anchor {
    /// Whether it stands for another machine's folder.
    pub fn is_foreign(&self) -> bool {
        is_absolute(&self.logged)
    }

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
    pub fn file(&self, folder: &str, path: &str) -> Option<(String, Anchor)> {
        self.search(folder, path, |start, path| {
            let any_case = || Some(start.join(self.speller.locate(start, path)?.spelt));
            Some(start.join(path)).filter(|it| it.is_file()).or_else(any_case)
        })
    }

    pub fn read(&self, folder: &str, path: &str) -> Option<Vec<u8>> {
        files::read(&self.root.join(self.file(folder, path)?.0)).ok()?
    }

    /// Also gives whether only its end matched, and at another place than the source's did.
    pub fn folder(&self, folder: &str, path: &str, anchor: &Anchor) -> Option<(String, bool)> {
        let near = anchor.place(&joined(folder, path)).map(|it| self.spell(&it));
        let is_there = |start: &Path, path: &str| Some(start.join(path)).filter(|it| it.is_dir());
        let far = || self.search(folder, path, is_there).map(|(it, own)| (it, own.is_foreign()));
        near.filter(|it| self.root.join(it).is_dir()).map(|it| (it, false)).or_else(far)
    }

    /// An output need not exist. One that cannot be placed keeps the log's spelling.
    pub fn output(&self, path: &str, anchor: &Anchor) -> String {
        anchor.place(path).map_or_else(|| path.into(), |it| in_project(self.root, &it))
    }

    /// Tries the whole path, and then ever shorter ends of it in the project's folder.
    /// The folders that a relative path names are never dropped, or `gen/a.frag` would find `a.frag`.
    fn search(
        &self,
        folder: &str,
        path: &str,
        look: impl Fn(&Path, &str) -> Option<PathBuf>,
    ) -> Option<(String, Anchor)> {
        let shortest = below_parents(&joined("", path)).map_or(0, str::len);
        let path = &*joined(folder, path);
        let is_here = Path::new(path).starts_with(self.root);
        let shortest =
            if is_here { path.len() } else { below_parents(path).map_or(shortest, str::len) };
        let whole = self.starts.iter().map(|start| (start.as_path(), ("", path)));
        let ends = path.match_indices('/').take(64).map(|(at, _)| path.split_at(at + 1));
        let ends = ends.filter(|(_, end)| !end.starts_with('/') && !end.starts_with("../"));
        let ends = ends.filter(|(_, end)| end.len() >= shortest);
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
