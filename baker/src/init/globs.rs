//! Finds short globs that match some files and no other.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use indexmap::IndexMap;

use super::common::{common_folder, common_start};
use crate::plan::glob::Globber;
use crate::plan::naming;

const SPECIAL: [char; 8] = ['*', '?', '[', ']', '{', '}', ',', '\\'];

/// A block's `path` and `except`.
#[derive(Clone, Default)]
pub struct Cover {
    pub paths: Vec<String>,
    pub except: Vec<String>,
}

pub struct Coverer<'a> {
    globber: Globber<'a>,
    /// The files that some block lists in full, which no glob takes.
    listed: HashSet<&'a str>,
    /// Each glob's files: all of them, and those that are not listed.
    known: HashMap<String, [Rc<[String]>; 2]>,
}

#[derive(Clone, Copy)]
enum Use<'a> {
    /// With all of the block's files, which no exception may match.
    Path(&'a HashSet<&'a str>),
    /// An exception has none of its own, and it matches listed files too.
    Except,
}

impl Cover {
    fn len(&self) -> usize {
        self.paths.len() + self.except.len()
    }

    fn add(&mut self, other: Self) {
        self.paths.extend(other.paths);
        self.except.extend(other.except);
    }
}

impl<'a> Coverer<'a> {
    pub fn new(globber: Globber<'a>, listed: HashSet<&'a str>) -> Self {
        Self { globber, listed, known: HashMap::new() }
    }

    pub fn cover(&mut self, files: &[&str]) -> Cover {
        self.by_extension(files, Use::Path(&files.iter().copied().collect()))
    }

    fn by_extension(&mut self, files: &[&str], used: Use) -> Cover {
        let (mut cover, mut kinds) = (Cover::default(), BTreeMap::<_, Vec<_>>::new());
        for &file in files {
            let is_plain = !file.contains(SPECIAL) && !self.listed.contains(file);
            match extension(file).filter(|_| is_plain) {
                Some(extension) => kinds.entry(extension).or_default().push(file),
                None => cover.paths.push(file.into()),
            }
        }
        // Globs with one start are joined later, so that start is tried first.
        let (_, start) = start(&Vec::from_iter(kinds.values().flatten().copied()));
        for (extension, mut files) in kinds {
            files.sort_unstable();
            let wide = start
                .as_ref()
                .and_then(|it| self.with_exceptions(format!("{it}*{extension}"), &files, used));
            let wide =
                wide.filter(|(cover, taken)| cover.except.is_empty() && taken.len() == files.len());
            cover.add(
                wide.map_or_else(|| self.shortest(&files, extension, used), |(cover, _)| cover),
            );
        }
        cover
    }

    /// One glob with its exceptions, or else a glob for each stage and then folder by folder.
    /// `files` are sorted, and all have the `extension`.
    fn shortest(&mut self, files: &[&str], extension: &str, used: Use) -> Cover {
        let (folder, start) = start(files);
        let globs = start.iter().flat_map(|start| {
            ["", first_words(files)].map(|it| format!("{start}{it}*{extension}"))
        });
        let wholes = globs.filter_map(|glob| self.with_exceptions(glob, files, used));
        let whole = wholes
            .filter(|(_, taken)| taken.len() == files.len())
            .map(|it| it.0)
            .min_by_key(Cover::len);
        if let Some(whole) = whole.as_ref().filter(|it| it.except.is_empty()) {
            return whole.clone();
        }
        let (mut parts, mut rest) = (Cover::default(), files.to_vec());
        let mut stages =
            Vec::from_iter(BTreeSet::from_iter(files.iter().filter_map(|it| stage_glob(it))));
        // `*CS.hlsl` takes what `*_CS.hlsl` would.
        stages.sort_by_key(String::len);
        for glob in
            start.iter().flat_map(|start| stages.iter().map(move |it| format!("{start}{it}")))
        {
            let found = self.with_exceptions(glob, &rest, used);
            if let Some((cover, taken)) = found.filter(|(cover, taken)| cover.len() < taken.len()) {
                rest.retain(|file| !taken.contains(file));
                parts.add(cover);
            }
        }
        let mut folders = BTreeMap::<_, Vec<_>>::new();
        for file in rest {
            let inner = file[folder.len()..].split_once('/').map(|(inner, _)| inner);
            folders.entry(inner).or_default().push(file);
        }
        for (inner, own) in folders {
            match inner.is_none() && own.len() == files.len() || own.len() == 1 {
                true => parts.paths.extend(own.into_iter().map(String::from)),
                false => parts.add(self.shortest(&own, extension, used)),
            }
        }
        whole.filter(|whole| whole.len() < parts.len()).unwrap_or(parts)
    }

    /// The glob, and which of the sorted `files` it takes. `None` if it mostly matches others.
    fn with_exceptions<'f>(
        &mut self,
        glob: String,
        files: &[&'f str],
        used: Use,
    ) -> Option<(Cover, HashSet<&'f str>)> {
        let Self { globber, listed, known } = self;
        let [all, free] = known.entry(glob.clone()).or_insert_with(|| {
            let all = globber.expand(&glob).files;
            let free = all.iter().filter(|file| !listed.contains(file.as_str())).cloned().collect();
            [all.into(), free]
        });
        let matched = if let Use::Except = used { all.clone() } else { free.clone() };
        if matched.len() > files.len() * 2 {
            return None;
        }
        let (mut taken, mut strays) = (HashSet::new(), Vec::new());
        for file in matched.iter().map(String::as_str) {
            match (files.binary_search(&file), used) {
                (Ok(at), _) => _ = taken.insert(files[at]),
                (_, Use::Path(wanted)) if !wanted.contains(file) => strays.push(file),
                _ => return None,
            }
        }
        let except =
            (strays.len() <= taken.len()).then(|| self.by_extension(&strays, Use::Except))?;
        Some((Cover { paths: vec![glob], except: except.paths }, taken))
    }
}

/// The words that the names of three or more files start with, such as `ffx_fsr3_`.
fn first_words<'f>(files: &[&'f str]) -> &'f str {
    let start = common_start(files.iter().filter_map(|file| file.rsplit('/').next()));
    &start[..start.rfind(['_', '-']).filter(|_| files.len() > 2).map_or(0, |at| at + 1)]
}

/// The files' common folder, and a glob's start that reaches them all. There is none if it
/// would search all that lies above the project.
fn start<'f>(files: &[&'f str]) -> (&'f str, Option<String>) {
    let folder = common_folder(files.iter().copied());
    let is_deep = files.iter().any(|file| file[folder.len()..].contains('/'));
    let start = format!("{folder}{}", if is_deep { "**/" } else { "" });
    (folder, Some(start).filter(|_| !(is_deep && folder.ends_with("../"))))
}

fn extension(path: &str) -> Option<&str> {
    let name = path.rsplit('/').next()?;
    Some(&name[name.rfind('.')?..])
}

/// `_ps.hlsl`, `.frag.hlsl` or `PS.hlsl`, if that word is a stage.
pub fn stage_ending(path: &str) -> Option<&str> {
    let name = path.rsplit('/').next()?;
    let dot = name.rfind('.')?;
    let is_stage = |&at: &usize| {
        name.get(at..dot).is_some_and(|word| naming::stage(&format!("x{word}.x")).is_some())
    };
    let word = name[..dot].rfind(['.', '_', '-']).filter(|at| dot - at <= ".rchit".len());
    Some(&name[word.filter(is_stage).or(dot.checked_sub(2).filter(is_stage))?..])
}

/// `*_ps.hlsl` for `sky_ps.hlsl`, and `*PS_*.hlsl` for `skyPS_night.hlsl`.
fn stage_glob(path: &str) -> Option<String> {
    let (name, extension) = (path.rsplit('/').next()?, extension(path)?);
    let inner = name.match_indices('_').filter_map(|(at, _)| name.get(at.checked_sub(2)?..at));
    let mut inner = inner.filter(|word| naming::stage(&format!("x{word}.x")).is_some());
    let last = stage_ending(path).map(|ending| format!("*{ending}"));
    last.or_else(|| inner.next().map(|word| format!("*{word}_*{extension}")))
}

/// Joins globs that differ only in an extension or a stage: `*.{frag,vert}`, `*_{ps,vs}.hlsl`.
pub fn joined(paths: Vec<String>) -> Vec<String> {
    let mut alike = IndexMap::<_, Vec<_>>::new();
    for path in &paths {
        let end = path.rsplit_once('*').map(|(_, end)| end).filter(|it| it.contains('.'));
        let end = end.filter(|it| !it.contains(SPECIAL) && !it.contains('/')).unwrap_or_default();
        let word = end.strip_prefix(['.', '_', '-']).unwrap_or(end);
        let (word, tail) = word.split_at(word.find('.').unwrap_or(word.len()));
        alike.entry((&path[..path.len() - word.len() - tail.len()], tail)).or_default().push(word);
    }
    let join = |((head, tail), words): ((&str, &str), Vec<&str>)| match &words[..] {
        [word] => format!("{head}{word}{tail}"),
        _ => format!("{head}{{{}}}{tail}", words.join(",")),
    };
    alike.into_iter().map(join).collect()
}
