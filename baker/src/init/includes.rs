//! Finds the folders that make a folder's `#include`s work.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::sync::{Arc, Mutex};

use bake_translator::{Outline, include_candidates};
use indexmap::{IndexMap, IndexSet};

use super::draft::{Draft, Key};
use crate::files::{self, locked};
use crate::report::Message;

/// Where headers lie when the project's folder is only a part of a source tree.
const OUTER_FOLDERS: [&str; 4] = ["..", "../include", "../..", "../../include"];

pub struct Tree<'a> {
    root: &'a Path,
    /// Sorted.
    pub files: Vec<String>,
    /// The folders of `-I`, which are searched before any that is guessed.
    given: Vec<String>,
    /// Indices into `files`, by file name in lower case.
    by_name: HashMap<String, Vec<usize>>,
    outlines: Mutex<HashMap<String, Option<Arc<Outline>>>>,
}

/// All that one source includes.
#[derive(Default)]
pub struct Reach {
    pub headers: IndexMap<String, Arc<Outline>>,
    folders: IndexSet<String>,
    /// Each name that needed one of `folders`, and the file that it means.
    searched: BTreeMap<String, String>,
    /// Names that two folders have, equally near.
    ambiguous: BTreeSet<String>,
}

impl Reach {
    pub fn outlines(&self) -> Vec<&Outline> {
        self.headers.values().map(Arc::as_ref).collect()
    }
}

fn file_name(path: &str) -> String {
    path.rsplit(['/', '\\']).next().unwrap_or(path).to_lowercase()
}

impl<'a> Tree<'a> {
    pub fn new(root: &'a Path, files: Vec<String>, given: Vec<String>) -> Self {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for (index, path) in files.iter().enumerate() {
            by_name.entry(file_name(path)).or_default().push(index);
        }
        Self { root, files, given, by_name, outlines: Mutex::default() }
    }

    pub fn outline(&self, path: &str) -> Option<Arc<Outline>> {
        if let Some(known) = locked(&self.outlines).get(path) {
            return known.clone();
        }
        let bytes = files::read(&self.root.join(path)).ok().flatten();
        let outline = bytes.and_then(|bytes| Outline::read(&bytes)).map(Arc::new);
        locked(&self.outlines).insert(path.into(), outline.clone());
        outline
    }

    pub fn reach(&self, source: &str) -> Reach {
        let (mut reach, mut unread) = (Reach::default(), vec![source.to_owned()]);
        while let Some(includer) = unread.pop() {
            for (name, angled) in self.outline(&includer).iter().flat_map(|file| &file.includes) {
                let found =
                    self.first_of(include_candidates(name, *angled, &includer, &self.given));
                let Some(path) = found.or_else(|| self.search(name, source, &mut reach)) else {
                    continue;
                };
                if let Some(outline) = self.outline(&path).filter(|_| path != source)
                    && reach.headers.insert(path.clone(), outline).is_none()
                {
                    unread.push(path);
                }
            }
        }
        reach
    }

    fn first_of(&self, paths: Vec<String>) -> Option<String> {
        paths.into_iter().find_map(|path| {
            let alike =
                self.namesakes(&path).find(|file| file.eq_ignore_ascii_case(&path)).cloned();
            Some(path).filter(|path| self.root.join(path).is_file()).or(alike)
        })
    }

    fn namesakes(&self, path: &str) -> impl Iterator<Item = &String> + use<'_, 'a> {
        self.by_name.get(&file_name(path)).into_iter().flatten().map(|&index| &self.files[index])
    }

    fn in_folders(&self, name: &str, folders: &[String]) -> Option<String> {
        self.first_of(include_candidates(name, true, "", folders))
    }

    /// Takes a folder that `reach` has already, or else the nearest to `source`.
    fn search(&self, name: &str, source: &str, reach: &mut Reach) -> Option<String> {
        if self.in_folders(name, &Vec::from_iter(reach.folders.iter().cloned())).is_none() {
            let above = |file: &'_ String| {
                let folders = file.match_indices('/').map(|(end, _)| file[..end].to_owned());
                Vec::from_iter(folders.chain([".".into()]))
            };
            let has_it =
                |folder: &String| self.in_folders(name, std::slice::from_ref(folder)).is_some();
            let mut folders =
                BTreeSet::from_iter(self.namesakes(name).flat_map(above).filter(has_it));
            if folders.is_empty() {
                folders.extend(OUTER_FOLDERS.map(String::from).into_iter().find(has_it));
            }
            let distance = |folder: &String| {
                let shared =
                    folder.split('/').zip(source.split('/')).take_while(|(a, b)| a == b).count();
                (std::cmp::Reverse(shared), folder.split('/').count() - shared)
            };
            let least = folders.iter().map(distance).min()?;
            folders.retain(|folder| distance(folder) == least);
            if folders.len() > 1 {
                reach.ambiguous.insert(name.into());
                return None;
            }
            reach.folders.extend(folders);
        }
        let path = self.in_folders(name, &Vec::from_iter(reach.folders.iter().cloned()))?;
        reach.searched.insert(name.into(), path.clone());
        Some(path)
    }
}

/// One list serves the project, if it gives every shader the headers that its own list would.
pub fn choose_folders(draft: &mut Draft, reaches: &BTreeMap<&String, Reach>, tree: &Tree) {
    let used = Vec::from_iter(draft.shaders.iter().map(|block| &reaches[&block.path]));
    let all = IndexSet::<_>::from_iter(used.iter().flat_map(|reach| reach.folders.iter().cloned()));
    let all = Vec::from_iter(tree.given.iter().cloned().chain(all));
    let is_served = |reach: &&Reach| {
        reach.searched.iter().all(|(name, path)| tree.in_folders(name, &all).as_ref() == Some(path))
            && reach.ambiguous.iter().all(|name| tree.in_folders(name, &all).is_none())
    };
    if !used.iter().all(is_served) {
        let blocks = draft.shaders.iter_mut().zip(&used);
        for (block, reach) in blocks.filter(|(_, it)| !it.folders.is_empty()) {
            let folders = Vec::from_iter(tree.given.iter().chain(&reach.folders));
            block.set(Key::new("include", folders, ""));
        }
        draft.keys.extend((!tree.given.is_empty()).then(|| Key::new("include", &tree.given, "")));
    } else if !all.is_empty() {
        draft.set(Key::new("include", all, ""));
    }
    for name in BTreeSet::from_iter(used.iter().flat_map(|reach| &reach.ambiguous)) {
        let has = Vec::from_iter(tree.namesakes(name).map(String::as_str)).join(", ");
        let message = format!("cannot tell which file `#include \"{name}\"` means, of {has}");
        let help = "add the right folder to `include`";
        draft.left_out.push(Message::error(message).with_help(help));
    }
}
