//! Follows a log's working folder, and the others in which a command may have run.
//!
//! `make -j` mixes the lines of several folders, and `sh -x` does not show where a subshell ends.

use std::rc::Rc;

use super::places::joined;

/// A log that enters folders and never leaves them must not make endless paths.
const MAX_FOLDER_LENGTH: usize = 1024;

/// This bounds the work for each line.
const MAX_OTHERS: usize = 64;

/// A make that has entered a folder and not left it.
struct Make {
    /// The 2 of `make[2]`. ninja has none.
    level: Option<u32>,
    folder: Rc<str>,
    before: Rc<str>,
}

#[derive(Default)]
pub struct Folders {
    /// With `/`. It is relative or empty if the log does not say all of it.
    pub current: Rc<str>,
    /// Where `cd -` goes.
    pub previous: Rc<str>,
    /// Where `popd` goes.
    pub pushed: Vec<Rc<str>>,
    makes: Vec<Make>,
    /// Where a script is again if its `cd` was in a subshell.
    outer: Vec<Rc<str>>,
    /// The command straight after a `cd` is in the same shell.
    has_just_moved: bool,
}

fn level(program: &str) -> Option<u32> {
    let number = program.strip_suffix(']').and_then(|it| it.rsplit_once('[')?.1.parse().ok());
    number.or(program.contains("make").then_some(0))
}

impl Folders {
    pub fn enter(&mut self, folder: &str) {
        let new = match folder {
            "-" => self.previous.clone(),
            _ => joined(&self.current, folder).into(),
        };
        let new = if new.len() > MAX_FOLDER_LENGTH { "".into() } else { new };
        self.previous = std::mem::replace(&mut self.current, new);
    }

    pub fn make_enters(&mut self, program: &str, folder: &str) {
        let before = self.current.clone();
        self.enter(folder);
        self.makes.push(Make { level: level(program), folder: self.current.clone(), before });
    }

    /// Parallel makes leave in any order.
    pub fn make_leaves(&mut self, program: &str, folder: &str) {
        let Some(last) = self.makes.len().checked_sub(1) else { return };
        let (level, folder) = (level(program), joined("", folder));
        let is_it = |&at: &usize| self.makes[at].level == level && *self.makes[at].folder == folder;
        let at = (0..=last).rev().take(MAX_OTHERS).find(is_it).unwrap_or(last);
        let before = self.makes.remove(at).before;
        match self.makes.get_mut(at) {
            Some(next) => next.before = before,
            None => self.current = before,
        }
    }

    /// Takes note of a line of `sh -x`, which began in `before`.
    pub fn traced(&mut self, before: Rc<str>) {
        self.has_just_moved = before != self.current;
        if !self.has_just_moved {
            return;
        }
        let is_above = self.outer.is_empty() || self.current.starts_with(&*before);
        match self.outer.iter().position(|it| *it == self.current) {
            Some(at) => self.outer.truncate(at),
            None if is_above && self.outer.len() < MAX_OTHERS => self.outer.push(before),
            None => {}
        }
    }

    /// The other folders in which the next line may start.
    pub fn others(&self) -> Vec<Rc<str>> {
        let makes = self.makes.iter().rev().take(MAX_OTHERS).filter(|it| it.level.is_some());
        let is_parallel = !makes.clone().is_sorted_by(|inner, outer| inner.level > outer.level);
        let makes = makes.filter(|_| is_parallel).map(|it| &it.folder);
        let outer = self.outer.iter().filter(|_| !self.has_just_moved);
        let mut others = Vec::from_iter(makes.chain(outer).cloned());
        others.retain(|it| *it != self.current);
        others.sort();
        others.dedup();
        others
    }
}
