//! Writes includes into the text, for DXC, which asks for only so many files in one run.
//!
//! Each file is written in where it is first named, whether or not the preprocessor will reach that
//! line. Where it is named again, its guard stands around the request, so that DXC seldom asks. What
//! it does ask for is written in for the next run.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use super::{Loader, ROOT_NAME, SITE_PREFIX, Site};
use crate::front::requests::{Request, requests};
use crate::front::tokens::{Token, directives, newlines, texts, tokens};
use crate::products::{Inclusion, Origins};

/// The files that have been written in, or looked at for that.
pub(super) type Outlines = HashMap<usize, Rc<Outline>>;

#[derive(Default)]
pub(super) struct Outline {
    /// The macro that `#pragma once` becomes.
    once: Option<String>,
    /// The macro of an `#ifndef` around the whole file.
    guard: Option<String>,
    has_includes: bool,
    /// Whether it leaves no condition or comment open, which would swallow the includer's text.
    is_closed: bool,
    /// The offset and line at which each `#elif`, `#else` and `#endif` ends. Skipped text may hold
    /// an inclusion's lines, so they are numbered anew from there.
    branches: Vec<(usize, u32)>,
    /// The line after each `#line` of the file's own, and the number that it is given.
    renumbered: Vec<(u32, u32)>,
}

impl Outline {
    fn of(text: &str, original: usize, is_once: bool) -> Self {
        let once = || format!("BAKE_ONCE_{original}");
        let mut outline = Self { once: is_once.then(once), ..Self::default() };
        for (request, _) in requests(text) {
            match request {
                Request::Once => outline.once = Some(once()),
                _ => outline.has_includes = true,
            }
        }
        let (start, end) =
            (tokens(text).next(), tokens(text).last().as_ref().map_or(0, Token::end));
        let (mut depth, mut counted, mut line) = (0, 0, 1);
        for directive in directives(text) {
            let (words, last) = (texts(&directive), directive[directive.len() - 1].end());
            (counted, line) = (last, line + newlines(&text[counted..last]));
            match words[1..] {
                ["line", number, ..] => {
                    outline.renumbered.extend(number.parse().map(|it| (line + 1, it)))
                }
                ["ifndef", name]
                | ["if", "!", "defined", name]
                | ["if", "!", "defined", "(", name, ")"]
                    if start.is_some_and(|first| first.start == directive[0].start) =>
                {
                    (outline.guard, depth) = (Some(name.into()), 1);
                }
                ["if" | "ifdef" | "ifndef", ..] => depth += 1,
                ["elif" | "else" | "endif", ..] if depth == 0 => return outline,
                [word @ ("elif" | "else" | "endif"), ..] => {
                    outline.branches.push((last, line));
                    outline.guard.take_if(|_| depth == 1 && (word != "endif" || last != end));
                    depth -= usize::from(word == "endif");
                }
                _ => {}
            }
        }
        let ends_in_comment = tokens(&format!("{}\n\n;", &text[end..])).next().is_none();
        outline.is_closed = depth == 0 && !ends_in_comment;
        outline
    }

    /// The value of `__LINE__` on this line of the file.
    fn number_of(&self, line: u32) -> u32 {
        let earlier =
            &self.renumbered[..self.renumbered.partition_point(|&(from, _)| from <= line)];
        earlier.last().map_or(line, |&(from, number)| number.saturating_add(line - from))
    }
}

impl Loader<'_> {
    /// The source again, in a form that asks for fewer files than the last.
    pub fn flat_text(&mut self) -> String {
        if self.outlines.is_none() {
            self.restart();
        }
        self.computing = None;
        self.flat_inclusion(0, ROOT_NAME)
    }

    /// `name` is what the compiler calls this inclusion.
    pub(super) fn flat_inclusion(&mut self, inclusion: usize, name: &str) -> String {
        let mut result = String::new();
        self.write_flat(inclusion, name, &mut result);
        result
    }

    /// Takes back the files and the warnings of what was written in and never reached. `named` are
    /// the inclusions that the preprocessor's output names. No file may be asked for afterwards.
    pub fn keep_reached(&mut self, named: &HashSet<usize>) {
        if self.outlines.is_none() {
            return;
        }
        self.warnings.clear();
        for site in 0..self.sites.len() {
            if let Site {
                at, request: Request::File { name, angled }, inclusion: Some(inner), ..
            } = self.sites[site].clone()
                && named.contains(&inner)
            {
                let _ = self.look_for(&name, angled, at);
            }
        }
        let Origins { files, inclusions, .. } = &mut self.origins;
        let reached = BTreeSet::from_iter(named.iter().map(|&it| inclusions[it].file).chain([0]));
        let reached = Vec::from_iter(reached);
        *files = reached.iter().map(|&file| files[file].clone()).collect();
        for inclusion in inclusions {
            inclusion.file = reached.binary_search(&inclusion.file).unwrap_or(0);
        }
    }

    /// The file's outline, and whether this is the first look at the file.
    fn outline(&mut self, file: usize) -> (Rc<Outline>, bool) {
        let (outlines, text) =
            (self.outlines.get_or_insert_default(), &self.origins.files[file].text);
        let is_new = !outlines.contains_key(&file);
        let read =
            || Outline::of(text, self.search.original(file), self.source.include_once).into();
        (outlines.entry(file).or_insert_with(read).clone(), is_new)
    }

    fn write_flat(&mut self, inclusion: usize, name: &str, result: &mut String) {
        let file = self.origins.inclusions[inclusion].file;
        let (outline, text) = (self.outline(file).0, self.origins.files[file].text.clone());
        let renumber = |line: u32| format!("\n#line {} \"{name}\"\n", outline.number_of(line));
        let (mut branches, mut copied) = (outline.branches.iter().peekable(), 0);
        let mut copy = |result: &mut String, until: usize, resume: usize| {
            while let Some(&(end, line)) = branches.next_if(|branch| branch.0 <= until) {
                result.extend([&text[copied.min(end)..end], &renumber(line)]);
                copied = copied.max(end);
            }
            *result += &text[copied..until];
            copied = resume;
        };

        result.extend(outline.once.iter().map(|once| format!("#ifndef {once}")));
        let from_start = outline.once.iter().filter(|_| self.source.include_once);
        result.extend(from_start.map(|once| format!("\n#define {once}")));
        *result += &renumber(1);
        for number in self.sites_of(inclusion) {
            let Site { at, bytes, request, .. } = self.sites[number].clone();
            copy(result, bytes.start, bytes.end);
            match request {
                Request::Once => {
                    result.extend(outline.once.iter().map(|it| format!("#define {it}")))
                }
                Request::File { name, angled } => {
                    let guards = self.load_ahead(number, &name, angled);
                    if let Some(inner) = self.sites[number].inclusion {
                        self.write_flat(inner, &format!("{SITE_PREFIX}{number}"), result);
                    } else {
                        result.extend(guards.iter().map(|guard| format!("#ifndef {guard}\n")));
                        result.extend([renumber(at.line), self.directive(number)]);
                        *result += &"\n#endif".repeat(guards.len());
                    }
                    *result += &renumber(at.line);
                }
                _ => *result += &self.directive(number),
            }
            *result += &"\n".repeat(newlines(&text[bytes]) as usize);
        }
        copy(result, text.len(), text.len());
        *result += if outline.once.is_some() { "\n\n#endif\n" } else { "\n\n" };
    }

    /// Enters the site's file if that is cheap and safe. Gives the macros that make a request needless.
    fn load_ahead(&mut self, site: usize, name: &str, angled: bool) -> Vec<String> {
        let Site { at, inclusion: None, .. } = self.sites[site] else { return Vec::new() };
        // A failure is reported if the preprocessor comes to ask.
        let Ok(Some(file)) = self.look_for(name, angled, at) else { return Vec::new() };
        let (outline, is_new) = self.outline(file);
        let guard = outline.guard.iter().filter(|_| outline.is_closed);
        let guards = Vec::from_iter(outline.once.iter().chain(guard).cloned());
        let is_cheap = is_new || guards.is_empty() && !outline.has_includes;
        if is_cheap && outline.is_closed && self.check_limits(file, at).is_ok() {
            self.sites[site].inclusion = Some(self.enter(Inclusion { file, from: Some(at) }));
        }
        guards
    }
}
