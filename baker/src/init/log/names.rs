//! Names each shader so that one pattern gives as many of the log's file names as it can.
//!
//! The file `out/spirv/post/blur_1_0.spv` is a target's folder, the name `post/blur`, a tail such as
//! `_{variant:A}_{variant:B}` that all shaders share, and the target's ending.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::HashSet;

use bake_interface::Target;
use indexmap::{IndexMap, IndexSet};

use super::compiles::Compile;
use super::exports::{Export, SEPARATORS, path};
use super::families::{Family, SWITCH};
use crate::init::common::{common_start, most_common};
use crate::pattern::Pattern;
use crate::plan::naming;

/// Stands for the name while that is unknown. No path has it.
const MARK: &str = "\u{E000}";

/// It tells any variants apart.
const USUAL_TAIL: &str = ".{variant}";

pub struct Named<'a> {
    pub name: String,
    pub family: Cow<'a, Family>,
}

type Exports = IndexMap<Target, Export>;

/// Gives `exports` their patterns.
pub fn choose(families: &[Family], mut exports: Exports) -> (Vec<Named<'_>>, Exports) {
    let total: usize = families.iter().map(|family| family.compiles.len()).sum();
    let tried = tails(families, &exports).into_iter().filter_map(|tail| {
        let (named, matched) = arrange(families, &tail, &exports, is_sparse)?;
        Some((tail, named, matched))
    });
    let best = tried.min_by_key(|(_, named, matched)| (Reverse(*matched), named.len()));
    let (tail, mut named, matched) = best.expect("the usual tail suits any shader");
    // A few more blocks are a small price for a loader that needs no change.
    if matched < total && matched * 10 >= total * 9 {
        named = arrange(families, &tail, &exports, |_| true).map_or(named, |(named, _)| named);
    }
    let has_axes = named.iter().any(|it| !it.family.axes.names.is_empty());
    let tail = if tail == USUAL_TAIL && !has_axes { "" } else { &tail };
    exports.values_mut().for_each(|it| it.pattern = format!("{{name}}{tail}{}", it.pattern));
    (named, exports)
}

/// A file without its target's folder and ending.
fn label<'a>(compile: &'a Compile, exports: &Exports) -> Option<&'a str> {
    exports.get(&compile.recipe.target)?.label(compile.file.as_ref()?)
}

/// The tails that are worth a try, the usual one first.
fn tails(families: &[Family], exports: &Exports) -> IndexSet<String> {
    let found = Vec::from_iter(families.iter().filter_map(|family| own_tail(family, exports)));
    // An absent axis takes its separator along, so one list of them all may suit every shader.
    let mut all = Vec::<&String>::new();
    for pieces in found.iter().map(|(pieces, _)| pieces).take(1000) {
        for (index, piece) in pieces.iter().enumerate() {
            if !all.contains(&piece) && all.len() < 64 {
                let next = all.iter().position(|known| pieces[index..].contains(known));
                all.insert(next.unwrap_or(all.len()), piece);
            }
        }
    }
    let end = most_common(found.iter().map(|(_, end)| end)).map_or("", |(end, _)| end);
    let joint = String::from_iter(all.into_iter().map(String::as_str)) + end;
    let own = most_common(found.iter().map(|(pieces, end)| pieces.concat() + end));
    let others = [own.map(|(tail, _)| tail), Some(joint), Some("_{variant}".into())];
    let others = others
        .into_iter()
        .flatten()
        .chain(SEPARATORS.map(|it| format!("{it}{{variant:{SWITCH}}}")));
    [USUAL_TAIL.into()].into_iter().chain(others).collect()
}

/// Reads all of a family's files in step. Where they differ, each must have its value of one axis.
/// Gives each axis with the text before it, and the text after the last.
fn own_tail(family: &Family, exports: &Exports) -> Option<(Vec<String>, String)> {
    let labels =
        family.compiles.iter().map(|it| label(it, exports).filter(|_| it.switch.is_none()));
    let mut rests: Vec<&str> = labels.collect::<Option<_>>()?;
    let variants = Vec::from_iter(family.compiles.iter().map(|it| family.variant(it)));
    let (mut pieces, mut text) = (Vec::new(), String::new());
    let mut unread = Vec::from_iter(0..family.axes.names.len());
    while !unread.is_empty() {
        let is_next = |&axis: &usize| {
            rests.iter().zip(&variants).all(|(rest, variant)| rest.starts_with(variant[axis].1))
        };
        let Some(axis) = unread.iter().position(is_next).map(|at| unread.remove(at)) else {
            let letter = rests[0].chars().next()?;
            rests = rests.iter().map(|rest| rest.strip_prefix(letter)).collect::<Option<_>>()?;
            text.push(letter);
            continue;
        };
        let name = &family.axes.names[axis];
        let start =
            if pieces.is_empty() { end_of_name(&text, name, &family.recipe().source) } else { 0 };
        pieces.push(format!("{}{{variant:{name}}}", &std::mem::take(&mut text)[start..]));
        rests.iter_mut().zip(&variants).for_each(|(rest, it)| *rest = &rest[it[axis].1.len()..]);
    }
    let entry = family.recipe().entry.as_ref();
    let end = rests[0].split_inclusive(SEPARATORS).map(|piece| {
        let word = piece.trim_end_matches(SEPARATORS);
        let placeholder = match entry.map(|entry| entry.stage) {
            Some(stage) if word == naming::hlsl_word(stage) => "{stage:hlsl}",
            Some(stage) if word == naming::glsl_word(stage) => "{stage:glsl}",
            _ => word,
        };
        format!("{placeholder}{}", &piece[word.len()..])
    });
    let end = match entry.and_then(|entry| rests[0].split_once(&entry.name)) {
        Some((before, after)) => format!("{before}{{entry}}{after}"),
        None => end.collect(),
    };
    (!pieces.is_empty()).then_some((pieces, end))
}

/// Where the name ends in the text before an axis's value: `blur` in `blur_`, `blur_q` or `blur_MAX_Q=`.
fn end_of_name(text: &str, axis: &str, source: &str) -> usize {
    let bare = text.trim_end_matches(['=', '_', '-', '.']).to_ascii_lowercase();
    // `fog.frag` may have an axis `FOG`.
    let stem = source.rsplit('/').next().and_then(|file| file.split('.').next());
    if stem.is_some_and(|stem| bare.rsplit('/').next() == Some(&stem.to_ascii_lowercase())) {
        return bare.len();
    }
    let end = bare.strip_suffix(&axis.to_ascii_lowercase()).map_or(text.len(), str::len);
    let separator = text[..end].rfind(['.', '_', '-', '/']);
    separator.filter(|&at| at > 0).unwrap_or(end)
}

/// With a macro or a rule for each command, as in `blur_h` and `blur_v`, variants would save nothing.
fn is_sparse(Family { compiles, axes }: &Family) -> bool {
    compiles.len() <= axes.names.len() + axes.rules + 1
}

/// The shaders, and how many files they get right. `None` if two variants would share a file.
/// A family whose files the tail cannot give becomes a shader for each, if `splits` says so.
fn arrange<'a>(
    families: &'a [Family],
    tail: &str,
    exports: &Exports,
    splits: fn(&Family) -> bool,
) -> Option<(Vec<Named<'a>>, usize)> {
    let pattern: Pattern = format!("{{name}}{tail}").parse().ok()?;
    let (mut named, mut matched) = (Vec::new(), 0);
    for family in families {
        let fits = |family: &Family| fitting_name(family, &pattern, exports).is_some();
        let switched = || Family::switched(&family.compiles).filter(fits);
        let parts = if fits(family) {
            vec![Cow::Borrowed(family)]
        } else if let Some(switched) = tail.contains(SWITCH).then(switched).flatten() {
            vec![Cow::Owned(switched)]
        } else if splits(family) && family.compiles.iter().all(|it| it.file.is_some()) {
            family.compiles.iter().map(|it| Cow::Owned(Family::alone(it.clone()))).collect()
        } else {
            vec![Cow::Borrowed(family)]
        };
        for family in parts {
            let fitting = fitting_name(&family, &pattern, exports);
            matched += fitting.iter().len() * family.compiles.len();
            let mut paths = HashSet::new();
            let is_new = |it| paths.insert(path(&pattern, MARK, &family, it));
            if fitting.is_none() && tail != USUAL_TAIL && !family.compiles.iter().all(is_new) {
                return None;
            }
            named.push(Named {
                name: fitting.unwrap_or_else(|| shared_name(&family, exports)),
                family,
            });
        }
    }
    Some((named, matched))
}

/// The name with which the pattern gives every one of the family's files.
fn fitting_name(family: &Family, pattern: &Pattern, exports: &Exports) -> Option<String> {
    let mut names = family.compiles.iter().map(|compile| {
        let tail = path(pattern, MARK, family, compile);
        label(compile, exports)?.strip_suffix(tail.strip_prefix(MARK)?)
    });
    let first = names.next()?.filter(|name| is_name(name))?;
    names.all(|name| name == Some(first)).then(|| first.into())
}

/// The words that all of the family's files start with, or else its source's path.
fn shared_name(family: &Family, exports: &Exports) -> String {
    let labels = Vec::from_iter(family.compiles.iter().filter_map(|it| label(it, exports)));
    let start = common_start(labels.iter().copied());
    let ends_word =
        |label: &&str| label[start.len()..].chars().take(1).all(|it| SEPARATORS.contains(&it));
    let words = match labels.iter().all(ends_word) {
        true => start,
        false => start.rfind(SEPARATORS).map_or("", |end| &start[..end]),
    };
    Some(words).filter(|it| is_name(it)).unwrap_or(&family.recipe().source).into()
}

/// Braces would be taken for placeholders.
fn is_name(text: &str) -> bool {
    !text.is_empty()
        && !text.ends_with('/')
        && !text.contains(|it: char| it == '{' || it.is_control())
}
