//! The comments in a `[layout.NAME]`, each with the line of the proposed table that it belongs to.

use std::collections::BTreeMap;
use std::ops::Range;

use toml::Spanned;
use toml::de::{DeTable, DeValue};
use toml_parser::Source;
use toml_parser::lexer::TokenKind;

/// Each comment has its `#`.
#[derive(Clone, Default)]
pub struct Comments {
    pub above: Vec<String>,
    pub beside: Vec<String>,
    pub below: Vec<String>,
}

#[derive(Default)]
pub struct Commentary {
    /// By the path inside the layout, such as `set`, `0`, `bindings`, `2`.
    by_line: BTreeMap<Vec<String>, Comments>,
    /// The list of varyings as it is written, if it has comments inside. bake never changes it.
    pub varyings: Option<String>,
}

/// Where a table's header, a key or an item of a list starts, and its path.
type Anchor = (usize, Vec<String>);

impl Commentary {
    /// `text` is the whole file that has the layout.
    pub fn read(text: &str, layout: &str) -> Self {
        let Ok(document) = DeTable::parse(text) else { return Self::default() };
        let (mut anchors, mut all) = (Vec::new(), Self::default());
        add_table(text, document.get_ref(), &[], &mut anchors);
        // `[[a]]` starts both a list and its first item.
        anchors.sort_by_key(|(start, path)| (*start, std::cmp::Reverse(path.len())));
        let own = document.get_ref().get("layout").and_then(|it| it.get_ref().get(layout));
        let varyings = own.and_then(|it| it.get_ref().get("varyings")).map_or(0..0, Spanned::span);

        let comments = Source::new(text).lex().filter(|token| token.kind() == TokenKind::Comment);
        for span in comments.map(|token| token.span().start()..token.span().end()) {
            if varyings.contains(&span.start) {
                all.varyings = Some(text[varyings.clone()].replace("\r\n", "\n"));
            } else if let Some((path, side)) = owner(text, &span, &anchors)
                && let [first, second, inside @ ..] = path
                && (first == "layout" && second == layout)
            {
                let comments = all.by_line.entry(line_of(inside)).or_default();
                side(comments).push(text[span].trim_end().into());
            }
        }
        all
    }

    pub fn of(&self, path: &[&str]) -> Comments {
        let path = Vec::from_iter(path.iter().map(|&part| part.to_owned()));
        self.by_line.get(&path).cloned().unwrap_or_default()
    }
}

fn add_table(text: &str, table: &DeTable, path: &[String], anchors: &mut Vec<Anchor>) {
    for (key, value) in table {
        let path = [path, &[key.get_ref().to_string()]].concat();
        let opening = text[value.span().start..].chars().next();
        // A table that only a longer name implies has no line of its own.
        if !value.get_ref().is_table() || matches!(opening, Some('[' | '{')) {
            let is_header = value.get_ref().is_table() && opening == Some('[');
            let start = if is_header { value.span().start } else { key.span().start };
            anchors.push((start.min(value.span().start), path.clone()));
        }
        add_parts(text, value.get_ref(), &path, anchors);
    }
}

fn add_parts(text: &str, value: &DeValue, path: &[String], anchors: &mut Vec<Anchor>) {
    value.as_table().into_iter().for_each(|table| add_table(text, table, path, anchors));
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        let path = [path, &[index.to_string()]].concat();
        anchors.push((item.span().start, path.clone()));
        add_parts(text, item.get_ref(), &path, anchors);
    }
}

type Side = fn(&mut Comments) -> &mut Vec<String>;

/// The path that a comment speaks of, and on which side of it the comment stands.
fn owner<'a>(
    text: &str,
    span: &Range<usize>,
    anchors: &'a [Anchor],
) -> Option<(&'a [String], Side)> {
    let line_start = text[..span.start].rfind('\n').map_or(0, |end| end + 1);
    let (before, after) = anchors.split_at(anchors.partition_point(|it| it.0 < span.start));
    let on_line = before.get(before.partition_point(|it| it.0 < line_start));
    if !text[line_start..span.start].trim().is_empty() {
        return Some((&on_line.or(before.last())?.1, |it| &mut it.beside));
    }
    let is_no_comment = |line: &&str| !line.starts_with('#');
    let previous = text[..line_start].lines().rev().map(str::trim).find(is_no_comment);
    let mut later = text[span.start..].lines().map(str::trim).filter(is_no_comment).peekable();
    // A run of comments that touches only the line before it is about that one.
    let trails = later.peek() == Some(&"") && previous != Some("");
    let closes = later.find(|line| !line.is_empty()).is_none_or(|it| it.starts_with([']', '}']));
    match trails || closes {
        true => Some((&before.last()?.1, |it| &mut it.below)),
        false => Some((&after.first()?.1, |it| &mut it.above)),
    }
}

/// The part of a path that has a line of its own in the proposed table.
fn line_of(path: &[String]) -> Vec<String> {
    let parts = Vec::from_iter(path.iter().map(String::as_str));
    let length = match parts[..] {
        ["set"] => 0,
        ["set", _, "bindings", ..] => 4,
        ["set", ..] => 3,
        ["places", ..] => 2,
        _ => 1,
    };
    let mut line = path[..length.min(path.len())].to_vec();
    if let [set, number, ..] = &mut line[..]
        && let Some(plain) = number.parse::<u32>().ok().filter(|_| set == "set")
    {
        *number = plain.to_string();
    }
    line
}
