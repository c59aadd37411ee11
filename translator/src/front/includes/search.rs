//! Which file an include's name means.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use super::Loader;
use crate::Diagnostic;
use crate::diagnostic::{Result, fail};
use crate::front::Files;
use crate::front::paths::{candidates, candidates_by, normalise};
use crate::products::{Origin, SourceFile};

/// As many warnings as a compiler may give.
const MAX_WARNINGS: usize = 50;

/// What has been found out about the files so far.
#[derive(Default)]
pub(super) struct Search {
    /// Each path that was tried, and which file it is.
    tried: HashMap<String, Option<usize>>,
    /// For each file, the first that is the same one on disk.
    originals: Vec<usize>,
    /// The originals whose `#pragma once` was reached.
    once: HashSet<usize>,
    /// Only files with one text can be one file, so only their real paths are asked for.
    by_text: HashMap<u64, usize>,
    by_real_path: HashMap<String, usize>,
    hasher: RandomState,
    /// The spelling on disk of each file that was found only because the system ignores case.
    respelt: HashMap<usize, String>,
    /// Each folder that a `..` has left, and where it leads if it is a link.
    links: HashMap<String, Option<String>>,
}

impl Search {
    pub fn original(&self, file: usize) -> usize {
        self.originals[file]
    }

    pub fn mark_once(&mut self, file: usize) {
        self.once.insert(self.originals[file]);
    }

    pub fn forget_once(&mut self) {
        self.once.clear();
    }

    pub fn is_once(&self, file: usize) -> bool {
        self.once.contains(&self.originals[file])
    }
}

impl Loader<'_> {
    pub(super) fn find(&mut self, name: &str, angled: bool, at: Origin) -> Result<usize> {
        if let Some(file) = self.look_for(name, angled, at)? {
            return Ok(file);
        }
        let paths = candidates(name, angled, self.includer(at), &self.source.include);
        let help = if paths.is_empty() {
            "`<…>` searches only the `include` folders, and there are none".into()
        } else {
            format!("looked for {}; add its folder to `include`", paths.join(", "))
        };
        fail(format!("cannot find the included file `{name}`"), help)
    }

    /// Tries the name as it is written, then in any case, then from where a link really leads.
    pub(super) fn look_for(
        &mut self,
        name: &str,
        angled: bool,
        at: Origin,
    ) -> Result<Option<usize>> {
        let includer = self.includer(at).to_owned();
        let (files, links) = (&mut self.files, &mut self.search.links);
        let follow = |folder: &str| {
            links.entry(folder.into()).or_insert_with(|| files.follow_link(folder)).clone()
        };
        // As in the system, `..` leaves a link's target. The link's own parent is tried second.
        let mut paths = candidates_by(name, angled, &includer, &self.source.include, follow);
        let as_written = candidates(name, angled, &includer, &self.source.include);
        if as_written != paths {
            paths.extend(as_written);
        }
        if let Some(file) = self.first_found(&paths)? {
            if let Some(spelt) = self.search.respelt.get(&file).cloned() {
                self.warn_of_case(name, &spelt, at);
            }
            return Ok(Some(file));
        }
        if let Some(found) = paths.iter().find_map(|path| self.files.locate(path)) {
            self.warn_of_case(name, &found.spelt, at);
            return self.try_path(&found.spelt);
        }
        match self.files.locate(&includer) {
            Some(found) => self.first_found(&candidates(name, angled, &found.real, &[])),
            None => Ok(None),
        }
    }

    fn includer(&self, at: Origin) -> &str {
        &self.origins.files[self.origins.inclusions[at.inclusion].file].path
    }

    fn warn_of_case(&mut self, name: &str, spelt: &str, at: Origin) {
        let message = format!("`{name}` differs from `{spelt}` in the case of its letters");
        if self.warnings.len() < MAX_WARNINGS
            && self.warnings.iter().all(|earlier| earlier.message != message)
        {
            let warning = Diagnostic::warning(message)
                .with_help("spell it as the file is spelt, so that every tool finds it");
            self.warnings.push(self.origins.place_directive(warning, at));
        }
    }

    fn first_found(&mut self, paths: &[String]) -> Result<Option<usize>> {
        paths.iter().find_map(|path| self.try_path(path).transpose()).transpose()
    }

    fn try_path(&mut self, path: &str) -> Result<Option<usize>> {
        if let Some(&known) = self.search.tried.get(path) {
            return Ok(known);
        }
        match read(path, self.files)? {
            Some(bytes) => self.add_file(path.into(), &bytes).map(Some),
            None => Ok(*self.search.tried.entry(path.into()).or_default()),
        }
    }

    pub(super) fn add_file(&mut self, path: String, bytes: &[u8]) -> Result<usize> {
        let (search, files) = (&mut self.search, &mut self.origins.files);
        let (file, text) = (files.len(), decode(&path, bytes)?);
        let twin = *search.by_text.entry(search.hasher.hash_one(&text)).or_insert(file);
        search.tried.insert(path.clone(), Some(file));
        search.originals.push(file);
        files.push(SourceFile { text, path });
        for each in [twin, file].into_iter().filter(|_| twin != file) {
            let Some(found) = self.files.locate(&files[each].path) else { continue };
            search.originals[each] = *search.by_real_path.entry(found.real).or_insert(each);
            if found.spelt != files[each].path {
                search.respelt.insert(each, found.spelt);
            }
        }
        Ok(file)
    }
}

fn read(path: &str, files: &mut dyn Files) -> Result<Option<Vec<u8>>> {
    files
        .read(path)
        .map_err(|error| Diagnostic::error(format!("cannot read `{path}`: {error}")).into())
}

pub(in crate::front) fn read_source(path: &str, files: &mut dyn Files) -> Result<Vec<u8>> {
    read(&normalise(path), files)?
        .ok_or_else(|| Diagnostic::error(format!("cannot find the source file `{path}`")).into())
}

pub(in crate::front) fn decode(path: &str, bytes: &[u8]) -> Result<String> {
    let (text, _, is_other_encoding) = encoding_rs::UTF_8.decode(bytes);
    if text.contains('\0') {
        let help = "save it as UTF-8, or as UTF-16 with a byte order mark";
        return fail(format!("`{path}` is not text: it holds a zero byte"), help);
    }
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    Ok(if is_other_encoding { text.split_inclusive('\n').map(uncontinued).collect() } else { text })
}

/// In Shift-JIS, GBK and Big5 a character's second byte may be that of `\`, which at the end of a
/// comment would swallow the next line.
fn uncontinued(line: &str) -> String {
    match line.trim_ascii_end().strip_suffix('\\') {
        Some(before) if before.ends_with(|last: char| !last.is_ascii()) => format!("{before}\n"),
        _ => line.into(),
    }
}
