//! Which `[[settings]]` blocks each file has.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::glob::PathSet;
use crate::config::{Block, Config, Mistake, PathPattern, Written};

pub struct Additions<'a> {
    config: &'a Config,
    paths: Patterns<'a>,
    except: Patterns<'a>,
    /// The indices of the `paths` that have matched a shader.
    matched: HashSet<usize>,
    /// Files with the same `[[shader]]` and `[[settings]]` blocks share the result.
    merged: HashMap<(usize, Vec<usize>), Arc<Block>>,
}

struct Patterns<'a> {
    /// Each pattern, and the index of its block.
    all: Vec<(&'a PathPattern, usize)>,
    set: PathSet<'a>,
}

impl<'a> Patterns<'a> {
    fn new(config: &'a Config, key: fn(&Written) -> &Vec<PathPattern>) -> Self {
        let blocks = config.additions.iter().enumerate();
        let all = blocks.flat_map(|(index, block)| key(block).iter().map(move |it| (it, index)));
        let all = Vec::from_iter(all);
        Self { set: PathSet::new(all.iter().map(|(pattern, _)| &*pattern.text)), all }
    }
}

impl<'a> Additions<'a> {
    pub fn new(config: &'a Config) -> Self {
        Self {
            config,
            paths: Patterns::new(config, |block| &block.paths),
            except: Patterns::new(config, |block| &block.except),
            matched: HashSet::new(),
            merged: HashMap::new(),
        }
    }

    /// The `[[shader]]` block at `index`, as it is for this file.
    pub fn apply(&mut self, index: usize, path: &str) -> Arc<Block> {
        let (config, block) = (self.config, &self.config.blocks[index]);
        let spared = self.except.set.matches(path).into_iter().map(|it| self.except.all[it].1);
        let (spared, mut found) = (Vec::from_iter(spared), Vec::new());
        for pattern in self.paths.set.matches(path) {
            let addition = self.paths.all[pattern].1;
            if config.reaches(addition, block) && !spared.contains(&addition) {
                self.matched.insert(pattern);
                found.push(addition);
            }
        }
        found.dedup();
        if found.is_empty() {
            return block.clone();
        }
        let merged = self.merged.entry((index, found));
        merged.or_insert_with_key(|(_, found)| config.with_additions(block, found).into()).clone()
    }

    /// A pattern that matches nothing is most likely misspelt, and some shader then lacks its keys.
    pub fn unmatched(&self) -> impl Iterator<Item = Mistake> {
        let all = self.paths.all.iter().enumerate();
        all.filter(|(index, _)| !self.matched.contains(index)).map(|(_, (pattern, _))| {
            Mistake::new(&pattern.span, format!("`{}` matches no shader's file", pattern.text))
                .with_help("`[[settings]]` only adds to the files that a `[[shader]]` lists")
        })
    }
}
