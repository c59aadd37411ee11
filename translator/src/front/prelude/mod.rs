//! Shortens what glslang parses before a shader.
//!
//! glslang builds its tables from 800 kB of built-in functions, once for each GLSL version, which
//! takes as long as 200 small shaders do. It then reads its constants and macros before each shader.
//! A declaration matters only to a shader that has its name, and that of any sampler or image
//! that it takes. So the seldom used ones are left out,
//! and the tables are built again when a shader names one.
//!
//! This needs the [hook](crate::hook_glslang). Without it glslang reads all, to the same result.

pub(super) mod hook;
mod trim;

use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock};

/// By then the short tables have cost as much as the whole ones do.
const MOST_REBUILDS: u32 = 10;

/// Longer texts are those of the tables, which glslang reads once.
const LONGEST_REMEMBERED: usize = 32 << 10;

/// glslang's tables belong to the process, and so does this.
static NAMES: Mutex<Names> = Mutex::new(Names::NONE);

/// Each call of glslang shares this, and a rebuild takes it alone.
static TABLES: RwLock<()> = RwLock::new(());

thread_local! {
    static READING: Cell<Reading> = const { Cell::new(Reading::Hlsl) };
}

/// What glslang is to do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reading {
    /// Nothing is left out.
    Hlsl,
    /// Preprocess GLSL, which needs no function. An include may test any macro.
    Source,
    /// Compile GLSL that has no includes.
    Preprocessed,
}

struct Names {
    /// The seldom used words that any shader so far has had.
    wanted: BTreeSet<String>,
    wants_all: bool,
    /// The names that a table lacks.
    left_out: BTreeSet<String>,
    rebuilds: u32,
    /// Texts that come before each shader, and their short forms, since `wanted` or a table changed.
    recent: Vec<(String, String)>,
}

impl Names {
    const NONE: Self = Self {
        wanted: BTreeSet::new(),
        wants_all: false,
        left_out: BTreeSet::new(),
        rebuilds: 0,
        recent: Vec::new(),
    };

    /// From now on, nothing that `text` may name is left out.
    fn want(&mut self, text: &str) {
        if !self.wants_all && trim::may_join_words(text) {
            self.wants_all = true;
            self.recent.clear();
        }
        for word in trim::words(text).filter(|word| trim::is_seldom(word)) {
            if !self.wanted.contains(word) {
                self.wanted.insert(word.into());
                self.recent.clear();
            }
        }
    }

    fn is_wanted(&self, name: &str) -> bool {
        self.wants_all || self.wanted.contains(name)
    }

    fn leave_out(&mut self, name: &str) -> bool {
        let is_left_out = !self.is_wanted(name);
        if is_left_out && !self.left_out.contains(name) {
            self.left_out.insert(name.into());
        }
        is_left_out
    }

    fn shorten(&mut self, text: &str, is_alone: bool) -> String {
        if let Some((_, short)) = self.recent.iter().find(|(long, _)| long == text) {
            return short.clone();
        }
        let short = match is_alone {
            true => trim::declarations(text, |name| self.leave_out(name)),
            false => trim::macros(text, |name| !self.is_wanted(name)),
        };
        if text.len() <= LONGEST_REMEMBERED {
            self.recent.push((text.into(), short.clone()));
        }
        short
    }

    fn lacks_any(&self) -> bool {
        match self.wants_all {
            true => !self.left_out.is_empty(),
            false => !self.left_out.is_disjoint(&self.wanted),
        }
    }

    fn note_rebuild(&mut self) {
        self.left_out.clear();
        self.recent.clear();
        self.rebuilds += 1;
        self.wants_all |= self.rebuilds >= MOST_REBUILDS;
    }
}

fn names() -> MutexGuard<'static, Names> {
    NAMES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `call` with tables that have every name in `texts`. No other thread is in its `call` while
/// `drop_tables` runs.
pub(super) fn with_tables<T>(
    reading: Reading,
    texts: [&str; 2],
    drop_tables: impl FnOnce(),
    call: impl FnOnce() -> T,
) -> T {
    if reading == Reading::Preprocessed {
        // A table that another thread is building has either seen these names, or noted their lack.
        texts.iter().for_each(|text| names().want(text));
        if names().lacks_any() {
            let _alone = TABLES.write().unwrap_or_else(PoisonError::into_inner);
            let mut names = names();
            if names.lacks_any() {
                drop_tables();
                names.note_rebuild();
            }
        }
    }
    let _shared = TABLES.read().unwrap_or_else(PoisonError::into_inner);
    READING.set(reading);
    call()
}

/// What glslang is to read in place of the first of its texts. Built-ins come alone, and the
/// predefined macros come before a shader.
fn shortened(first: &str, is_alone: bool) -> Option<String> {
    match (READING.get(), is_alone) {
        (Reading::Hlsl, _) | (Reading::Source, false) => None,
        _ => Some(names().shorten(first, is_alone)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tables_are_built_again_only_for_a_name_that_they_lack() {
        let mut names = Names::NONE;
        names.want("x=subgroupAdd(colourEXT);");
        assert_eq!([names.leave_out("subgroupAdd"), names.leave_out("subgroupOr")], [false, true]);
        names.want("subgroupOrange(subgroupAdd)");
        assert!(!names.lacks_any());
        names.want("1+subgroupOr (");
        assert!(names.lacks_any());
        names.note_rebuild();
        assert!(!names.lacks_any() && !names.leave_out("subgroupOr"));
    }

    #[test]
    fn a_short_text_is_remembered_only_while_it_is_right() {
        let (mut names, text) = (Names::NONE, "int a;void bNV();void cNV();");
        assert_eq!(names.shorten(text, true), "int a;");
        names.want("bNV");
        assert_eq!(names.shorten(text, true), "int a;void bNV();");
        names.note_rebuild();
        names.shorten(text, true);
        assert_eq!(Vec::from_iter(&names.left_out), ["cNV"]);
        names.want("##");
        assert_eq!(names.shorten(text, true), text);
    }

    #[test]
    fn joined_words_and_many_rebuilds_bring_the_whole_tables() {
        for joined in ["sub##groupOr", "sub\\\ngroupOr", "sub\\\r\ngroupOr"] {
            let mut names = Names::NONE;
            names.leave_out("subgroupOr");
            names.want(joined);
            assert!(names.lacks_any() && !names.leave_out("subgroupXor"));
        }
        let mut names = Names::NONE;
        for _ in 0..MOST_REBUILDS {
            assert!(names.leave_out("subgroupOr"));
            names.note_rebuild();
        }
        assert!(!names.leave_out("subgroupOr"));
    }
}
