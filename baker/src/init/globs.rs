//! Folds the blocks of files that are baked alike into globs that match those files and no other.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use indexmap::IndexMap;

use super::draft::Block;
use crate::plan::glob::Globber;

const SPECIAL: [char; 8] = ['*', '?', '[', ']', '{', '}', ',', '\\'];

struct Cover<'a> {
    globber: &'a Globber<'a>,
    /// The files with blocks of their own, which no glob takes.
    named: &'a HashSet<&'a str>,
    wanted: BTreeSet<&'a str>,
    /// The ends of patterns, by their common start.
    patterns: BTreeMap<String, BTreeSet<String>>,
}

pub fn group(blocks: &[Block], root: &Path) -> Vec<Block> {
    let mut alike = IndexMap::<Block, BTreeSet<&str>>::new();
    let mut own = Vec::new();
    for block in blocks {
        if block.name.is_some() || block.path.contains(SPECIAL) {
            own.push(block.clone());
        } else {
            let settings = Block { path: String::new(), ..block.clone() };
            alike.entry(settings).or_default().insert(&block.path);
        }
    }
    let is_exception = |block: &Block, paths: &BTreeSet<&str>| {
        paths.len() < 4
            && (block.stage.is_some() || !block.entries.is_empty() || !block.keys.is_empty())
    };
    for (block, paths) in alike.extract_if(.., |block, paths| is_exception(block, paths)) {
        own.extend(paths.into_iter().map(|path| Block { path: path.into(), ..block.clone() }));
    }

    let named = HashSet::from_iter(own.iter().map(|block| &*block.path));
    let (mut grouped, globber) = (Vec::new(), &Globber::new(root, "bake.toml".as_ref()));
    for (block, wanted) in alike {
        let files = Vec::from_iter(wanted.iter().copied());
        let mut cover = Cover { globber, named: &named, wanted, patterns: BTreeMap::new() };
        cover.add(files);
        let paths = cover.patterns.into_iter().map(|(start, ends)| joined(&start, &ends));
        grouped.extend(paths.map(|path| Block { path, ..block.clone() }));
    }
    [grouped, own].concat()
}

impl<'a> Cover<'a> {
    /// Tries the widest patterns first: by extension, then by the name's last word, then folder by folder.
    fn add(&mut self, mut files: Vec<&'a str>) {
        let (Some(first), Some(last)) = (files.first(), files.last()) else { return };
        let shared = first.bytes().zip(last.bytes()).take_while(|(a, b)| a == b).count();
        let slash = first.as_bytes()[..shared].iter().rposition(|&it| it == b'/');
        let folder = &first[..slash.map_or(0, |at| at + 1)];
        let is_deep = files.iter().any(|file| file[folder.len()..].contains('/'));
        let start = format!("{folder}{}*", if is_deep { "**/" } else { "" });
        for depth in 0..2 {
            for end in BTreeSet::from_iter(files.iter().filter_map(|file| ending(file, depth))) {
                let matched = self.globber.expand(&format!("{start}{end}")).files;
                let free = matched.iter().filter(|file| !self.named.contains(file.as_str()));
                if free.clone().all(|file| self.wanted.contains(file.as_str())) {
                    free.for_each(|file| _ = self.wanted.remove(file.as_str()));
                    self.patterns.entry(start.clone()).or_default().insert(end.into());
                }
            }
            files.retain(|file| self.wanted.contains(file));
        }

        let mut parts = BTreeMap::<_, Vec<_>>::new();
        for file in files {
            let inner = file[folder.len()..].split_once('/').map(|(inner, _)| inner);
            parts.entry(inner).or_default().push(file);
        }
        if is_deep {
            return parts.into_values().for_each(|files| self.add(files));
        }
        for file in parts.into_values().flatten() {
            self.patterns.entry(folder.into()).or_default().insert(file[folder.len()..].into());
        }
    }
}

/// `.hlsl` at depth 0, and at depth 1 `_ps.hlsl`, `.frag.hlsl` or `PS.hlsl`.
pub fn ending(path: &str, depth: usize) -> Option<&str> {
    let name = path.rsplit('/').next()?;
    let dot = name.rfind('.')?;
    let stem = &name[..dot];
    let capitals =
        dot.checked_sub(2).filter(|&at| stem.as_bytes()[at..].iter().all(u8::is_ascii_uppercase));
    let word = stem.rfind(['.', '_', '-']).filter(|at| dot - at <= ".frag".len() + 1);
    Some(&name[if depth == 0 { dot } else { word.or(capitals)? }..])
}

fn joined(start: &str, ends: &BTreeSet<String>) -> String {
    let Some(first) = ends.first().filter(|_| ends.len() > 1) else {
        return format!("{start}{}", String::from_iter(ends.iter().cloned()));
    };
    let is_shared = |part: &str, has: fn(&str, &str) -> bool| {
        ends.iter().all(|end| end.len() > part.len() && has(end, part))
    };
    let tail = first.rfind('.').map(|dot| &first[dot..]);
    let tail = tail.filter(|it| is_shared(it, |end, tail| end.ends_with(tail))).unwrap_or("");
    let head = first.get(..1).filter(|it| matches!(*it, "." | "_"));
    let head = head.filter(|it| is_shared(it, |end, head| end.starts_with(head))).unwrap_or("");
    let middles = ends.iter().map(|end| &end[head.len()..end.len() - tail.len()]);
    format!("{start}{head}{{{}}}{tail}", Vec::from_iter(middles).join(","))
}
